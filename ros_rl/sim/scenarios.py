"""What happens to a simulated rig: how its base moves, what hits it, and what it is told to do."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from math import pi, radians

import numpy as np

from ros_rl.errors import UserError
from ros_rl.geometry.reference import Reference
from ros_rl.geometry.rotation import IDENTITY, from_euler
from ros_rl.geometry.vector import ZERO, Array, Vec3, vec3
from ros_rl.settings.rig import Rig

DURATION_S = 30.0
# Motion repeats after this long, so that a live run can last for ever.
PERIOD_S = 120.0
TABLE_STEP_S = 0.01
FADE_IN_S = 1.0

Cue = tuple[float, Reference]
"""From this time on, follow this reference. Both count from the scenario's start."""


def _level() -> Iterator[Cue]:
    yield 0.0, Reference.hold(IDENTITY)


@dataclass(frozen=True)
class Scenario:
    name: str = "still"
    duration_s: float = DURATION_S
    start: Vec3 = ZERO
    """Roll, pitch and yaw: of a servo rig's base, or of a body that is let go at time zero."""
    base: Array = field(default_factory=lambda: np.zeros((1, 3)))
    """Roll, pitch and yaw added to the base, a row every TABLE_STEP_S. It fades in, and repeats."""
    kicks: Array = field(default_factory=lambda: np.zeros((0, 4)))
    """Rows of a time, then the step in a body's rate that a knock gives. They repeat too."""
    cues: Callable[[], Iterator[Cue]] = lambda: iter(())


def make_scenario(name: str, rig: Rig, seed: int) -> Scenario:
    """`still` leaves the rig alone, and sets no target."""
    name = name.lower()
    if name not in SCENARIOS:
        raise UserError(f"there is no scenario '{name}'; use one of {', '.join(SCENARIOS)}")
    if name == "swing_up" and rig.plant != "pendulum":
        raise UserError(f"'{rig.name}' cannot do swing_up: only a pendulum can")
    if name in ("step", "track") and rig.plant == "pendulum":
        raise UserError(
            f"'{rig.name}' cannot do {name}: its wheel saturates anywhere but straight down or up"
        )
    return replace(SCENARIOS[name](rig, np.random.default_rng([seed, 2])), name=name)


def _driven(rig: Rig) -> Array:
    return np.array([float(axis in rig.axes) for axis in range(3)])


def _base_axes(rig: Rig) -> Array:
    """A body on one axle is moved only about it; any other base moves on every axis."""
    return _driven(rig) if len(rig.wheels) == 1 else np.ones(3)


def _table_times() -> Array:
    return np.arange(round(PERIOD_S / TABLE_STEP_S)) * TABLE_STEP_S


def fade_in(time: float) -> float:
    share = min(max(time / FADE_IN_S, 0.0), 1.0)
    return share * share * (3.0 - 2.0 * share)


def _hold(rig: Rig, random: np.random.Generator) -> Scenario:
    # Heading starts at zero by definition, so the error that there is to remove is all tilt.
    direction = random.normal(size=3) * _driven(rig) * (1, 1, 0)
    if not direction.any():
        raise UserError(f"'{rig.name}' cannot do hold: it has no joint that corrects a tilt")
    tilt = radians(random.uniform(20, 45))
    x, y, _ = np.sin(tilt) * direction / np.linalg.norm(direction)
    start = (float(np.arctan2(x, np.cos(tilt))), float(np.arcsin(y)), 0.0)
    return Scenario(start=start, cues=_level)


def _step(rig: Rig, random: np.random.Generator) -> Scenario:
    targets = radians(15) * random.uniform(-1, 1, (round(PERIOD_S / 2), 3)) * _driven(rig)

    def cues() -> Iterator[Cue]:
        yield from _level()
        for index in count():
            yield 1.0 + 2.0 * index, Reference.hold(from_euler(*targets[index % len(targets)]))

    return Scenario(cues=cues)


def _sway(rig: Rig, random: np.random.Generator) -> Scenario:
    cycles = random.integers(round(0.2 * PERIOD_S), round(PERIOD_S) + 1, (3, 3))
    phases = 2 * pi * (_table_times()[:, None, None] * cycles / PERIOD_S + random.random((3, 3)))
    return Scenario(base=radians(3.3) * np.sin(phases).sum(axis=2) * _base_axes(rig), cues=_level)


def _handheld(rig: Rig, random: np.random.Generator) -> Scenario:
    rows = len(_table_times())
    s = 1j * np.fft.rfftfreq(rows, TABLE_STEP_S)[:, None]
    white = np.fft.rfft(random.normal(size=(rows, 3)), axis=0)
    base = np.fft.irfft(white / (s * s + np.sqrt(2) * s + 1), rows, axis=0)
    base *= radians(8) / np.sqrt(np.mean(base**2, axis=0))
    return Scenario(base=base * _base_axes(rig), cues=_level)


def _track(rig: Rig, random: np.random.Generator) -> Scenario:
    amplitudes = np.radians(random.uniform(10, 20, 3)) * _driven(rig)
    frequencies, phases = random.uniform(0.2, 1.5, 3), random.random(3)

    def cues() -> Iterator[Cue]:
        # Overlapping pieces, so that a controller always sees at least a second ahead.
        for start in count(0.0, 10.0):
            times = start + np.arange(1101) * TABLE_STEP_S
            angles = amplitudes * np.sin(2 * pi * (frequencies * times[:, None] + phases))
            angles *= [[fade_in(time)] for time in times.tolist()]
            yield start, Reference(times, np.array([from_euler(*row) for row in angles.tolist()]))

    return Scenario(cues=cues)


def _push(rig: Rig, random: np.random.Generator) -> Scenario:
    times = np.arange(1.0, PERIOD_S - 3, 3.0)
    times += random.random(len(times))
    directions = random.normal(size=(len(times), 3)) * _base_axes(rig)
    sizes = np.radians(random.uniform(40, 90, (len(times), 1)))
    rates = sizes * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    if rig.wheels:
        return Scenario(kicks=np.column_stack([times, rates]), cues=_level)
    # A knocked base springs back, critically damped, within about a second.
    since = np.maximum(_table_times()[:, None] - times, 0.0)
    return Scenario(base=since * np.exp(-5.0 * since) @ rates, cues=_level)


def _swing_up(rig: Rig, random: np.random.Generator) -> Scenario:
    start = vec3((radians(random.uniform(-2, 2)), 0.0, 0.0))
    return Scenario(start=start, cues=lambda: iter([(0.0, Reference.hold(from_euler(pi, 0, 0)))]))


SCENARIOS: dict[str, Callable[[Rig, np.random.Generator], Scenario]] = {
    "still": lambda _rig, _random: Scenario(),
    "hold": _hold,
    "step": _step,
    "sway": _sway,
    "handheld": _handheld,
    "track": _track,
    "push": _push,
    "swing_up": _swing_up,
}
