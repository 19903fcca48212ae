"""Gaussian bumps of a joint's angle and rate, and the tables that are linear in them."""

from math import exp, floor, pi

from ros_rl.geometry.vector import Array, clip

ANGLES, RATES = 36, 9
SPACING = 2 * pi / ANGLES
# A bump's standard deviation, in spacings. Its tail is cut where it has fallen to 0.4%.
WIDTH, TAIL = 0.6, 2.0

# A joint's tables, each with an entry for every feature.
MEAN, SIGMA, USUAL, VISITS = range(4)
TABLES = 4


def _bump(distance: float) -> float:
    return exp(-0.5 * (distance / WIDTH) ** 2) if abs(distance) < TAIL else 0.0


def activate(features: Array, angle: float, rate: float) -> None:
    """Fills the ANGLES x RATES (or x 1) `features` so that they sum to 1.

    Row i peaks at i·10°, and the rows wrap at ±180°. `rate` is ±1 at the outermost columns.
    """
    middle = (features.shape[1] - 1) / 2
    column = middle * (1.0 + clip(rate, -1.0, 1.0))
    total = 0.0
    for i in range(ANGLES):
        distance = angle / SPACING - i
        height = _bump(distance - ANGLES * floor(distance / ANGLES + 0.5))
        for j in range(features.shape[1]):
            features[i, j] = height * _bump(column - j) if height else 0.0
            total += features[i, j]
    for i in range(ANGLES):
        for j in range(features.shape[1]):
            features[i, j] *= 1.0 / total


def weigh(table: Array, features: Array) -> float:
    """Σ wᵢvᵢ."""
    total = 0.0
    for i in range(ANGLES):
        for j in range(features.shape[1]):
            if features[i, j]:
                total += table[i, j] * features[i, j]
    return total
