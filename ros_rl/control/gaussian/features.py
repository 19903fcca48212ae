"""Gaussian bumps of a joint's angle and rate, and the tables that are linear in them."""

from math import exp, floor, pi
from typing import NamedTuple

from ros_rl.geometry.vector import Array, clip

ANGLES, RATES = 36, 9
SPACING = 2 * pi / ANGLES
# A bump's standard deviation, in spacings. Its tail, under 0.4%, is taken off, so that only the
# nearest four are ever active.
WIDTH, NEAR = 0.6, 4
TAIL = exp(-0.5 * (0.5 * NEAR / WIDTH) ** 2)

# A joint's tables, each with an entry for every feature.
MEAN, SIGMA, USUAL, VISITS = range(4)
TABLES = 4

Heights = tuple[float, float, float, float]


class Features(NamedTuple):
    """The active ones: `by_angle[a] * by_rate[b]` at row `row + a` and column `column + b`.

    They sum to 1. Row i peaks at i·10°, and rows wrap; columns outside the table have no height.
    """

    row: int
    by_angle: Heights
    column: int
    by_rate: Heights


def _bumps(place: float, low: float, high: float) -> tuple[int, Heights]:
    first = floor(place) - 1

    def bump(index: int) -> float:
        height = max(exp(-0.5 * ((place - index) / WIDTH) ** 2) - TAIL, 0.0)
        return height if low <= index <= high else 0.0

    a, b, c, d = bump(first), bump(first + 1), bump(first + 2), bump(first + 3)
    total = a + b + c + d
    return first, (a / total, b / total, c / total, d / total)


def activate(angle: float, rate: float, columns: int) -> Features:
    """`rate` is ±1 at the outermost columns. With one column, only the angle counts."""
    row, by_angle = _bumps(angle / SPACING, -1e9, 1e9)
    place = 0.5 * (columns - 1) * (1.0 + clip(rate, -1.0, 1.0))
    column, by_rate = _bumps(place, 0.0, columns - 1.0)
    return Features(row, by_angle, column, by_rate)


def entry(features: Features, index: int) -> tuple[int, int, float]:
    """The row, column and activation of each of the NEAR² features in turn."""
    a, b = index // NEAR, index % NEAR
    share = features.by_angle[a] * features.by_rate[b]
    return (features.row + a) % ANGLES, features.column + b, share


def weigh(table: Array, features: Features) -> float:
    """Σ wᵢvᵢ."""
    total = 0.0
    for index in range(NEAR * NEAR):
        i, j, share = entry(features, index)
        if share:
            total += table[i, j] * share
    return total
