"""Leaves a servo alone once it is near enough, so that it does not hunt across its dead band.

A row for each joint remembers how long its wanted angle has stayed put.
"""

from math import radians

from ros_rl.geometry.vector import Array

ANCHOR, CALM_FOR, WIDENING, STEPPING_FOR, COLUMNS = range(5)
CALM, CALM_AFTER_S = radians(1.0), 0.6
# A base at rest does not turn this far in a frame, so it is a new target. While the servo moves to
# it, the base still counts as calm: the model's errors would look like motion, and set it ringing.
JUMP, STEP_S = radians(3.0), 0.45
NEAR = radians(0.15)
# Near enough gets wider while the servo tries and fails, up to this share of its slack.
WIDENING_PER_S, WIDEST = radians(0.4), 0.45


def start_calm(rows: Array, angles: Array) -> None:
    """So that a planner that restarts on its target does not kick servos that are at rest."""
    rows[:, ANCHOR], rows[:, CALM_FOR], rows[:, WIDENING] = angles, CALM_AFTER_S, 2.0 * NEAR
    rows[:, STEPPING_FOR] = 0.0


def is_calm(row: Array, wanted: float, dt: float) -> bool:
    moved = abs(wanted - row[ANCHOR])
    if moved > JUMP and row[CALM_FOR] > CALM_AFTER_S:
        row[STEPPING_FOR], row[WIDENING] = STEP_S, 0.0
    row[CALM_FOR] += dt
    row[STEPPING_FOR] -= dt
    if row[STEPPING_FOR] > 0.0:
        row[ANCHOR] = wanted
    elif moved > CALM:
        row[ANCHOR], row[CALM_FOR], row[WIDENING] = wanted, 0.0, 0.0
    return row[CALM_FOR] > CALM_AFTER_S


def is_near_enough(row: Array, error: float, slack: float, dt: float) -> bool:
    """For a calm joint. `slack` is its dead band and backlash together."""
    if row[STEPPING_FOR] > 0.0:
        return False
    if abs(error) < NEAR + row[WIDENING]:
        return True
    row[WIDENING] = min(row[WIDENING] + WIDENING_PER_S * dt, WIDEST * slack)
    return False
