"""Draws action sequences from a Gaussian and scores them, for `shooting` and `cem`."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple, cast

import numpy as np

from ros_rl.control.planning.rollout import rollout_many
from ros_rl.control.planning.task import Problem, Task
from ros_rl.geometry.vector import Array, clip
from ros_rl.jit import LANES, load, scratch, store
from ros_rl.settings.control import SearchSettings

MIN_NOISE_BLOCKS = 61
# Seeded samples lie between the mean and the law's sequence. The second lane is the mean's end.
_BLEND = np.clip(np.linspace(-0.5, 1.5, LANES), 0.0, 1.0).astype(np.float32)


class Batch(NamedTuple):
    best: Array
    """By part, step and component, like `law`."""
    law: Array
    mean: Array
    deviation: Array
    noise: Array
    """Drawn once, by block, knot, component and lane."""
    cursor: Array
    actions: Array
    """By block, step, component and lane."""
    costs: Array
    spread: float

    @classmethod
    def of(cls, best: Array, law: Array, settings: SearchSettings, seed: int) -> "Batch":
        horizon, width = best.shape[1:]
        blocks, random = -(-settings.samples // LANES), np.random.default_rng(seed)
        # An odd count, so that each plan starts somewhere else in the bank.
        bank = max(MIN_NOISE_BLOCKS, 2 * blocks * settings.iterations + 1)
        noise = random.standard_normal((bank, min(settings.knots, horizon), width, LANES))
        noise *= 10 ** -random.uniform(0, settings.scale_decades, (bank, 1, 1, LANES))
        return cls(
            best,
            law,
            mean=np.zeros_like(best[0]),
            deviation=np.zeros_like(best[0]),
            noise=noise.astype(np.float32),
            cursor=np.zeros(1, np.int64),
            actions=np.zeros((blocks, horizon, width, LANES), np.float32),
            costs=np.zeros(blocks * LANES, np.float32),
            spread=cast(float, np.float32(settings.spread)),
        )


def centre(problem: Problem, batch: Batch, part: int) -> None:
    """Starts the Gaussian at the plan so far."""
    horizon, width = batch.mean.shape
    for t in range(horizon):
        for k in range(width):
            batch.mean[t, k] = batch.best[part, t, k]
            span = problem.high[part, k] - problem.low[part, k]
            batch.deviation[t, k] = 0.5 * batch.spread * span


def _draw(problem: Problem, batch: Batch, part: int, block: int, blended: bool) -> None:
    """Fills a block with the mean plus noise, which runs straight from knot to knot."""
    horizon, width = batch.mean.shape
    knots = batch.noise.shape[1]
    source = batch.cursor[0] = (batch.cursor[0] + 1) % len(batch.noise)
    drawn = scratch(LANES)
    for t in range(horizon):
        place = np.float32(t * (knots - 1)) / np.float32(horizon - 1)
        knot = min(int(place), knots - 2)
        for k in range(width):
            mean, later = batch.mean[t, k], batch.deviation[t, k] * (place - np.float32(knot))
            earlier = batch.deviation[t, k] - later
            to_law = batch.law[part, t, k] - mean if blended else 0.0
            low, high = problem.low[part, k], problem.high[part, k]
            first = ((source * knots + knot) * width + k) * LANES
            for lane in range(LANES):
                before, after = load(batch.noise, first + lane, 2, width * LANES)
                middle = mean + to_law * _BLEND[lane]
                drawn[lane] = clip(middle + earlier * before + later * after, low, high)
            first = ((block * horizon + t) * width + k) * LANES
            for lane in range(LANES):
                store(batch.actions, first + lane, (drawn[lane],), 1)


def _add_known(problem: Problem, batch: Batch, part: int, seeded: bool) -> None:
    """Puts sequences worth trying as they are in the first lanes. Ties go to the first."""
    horizon, width = batch.mean.shape
    for t in range(horizon):
        for k in range(width):
            batch.actions[0, t, k, 1] = batch.best[part, t, k]
            batch.actions[0, t, k, 2] = batch.mean[t, k]
            if seeded:
                batch.actions[0, t, k, 0] = problem.previous[part, k]
                batch.actions[0, t, k, 3] = batch.law[part, t, k]


@cache
def sampler(task: Task) -> Callable[[Problem, Batch, int, bool, bool, bool], None]:
    """`sample(problem, batch, part, seeded, wide, keep)` fills the batch's actions and costs.

    A `wide` draw spans from the mean to the law's sequence. With `keep`, the best so far is tried.
    """
    rollout = rollout_many(task)

    def sample(
        problem: Problem, batch: Batch, part: int, seeded: bool, wide: bool, keep: bool
    ) -> None:
        for block in range(len(batch.actions)):
            _draw(problem, batch, part, block, seeded and wide)
            if block == 0 and keep:
                _add_known(problem, batch, part, seeded)
            rollout(problem, part, batch.actions, block, batch.costs)

    return sample
