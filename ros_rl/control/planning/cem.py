"""The cross-entropy method, with warm starts, smooth noise of mixed sizes, and seeded samples."""

from collections.abc import Callable
from functools import cache
from math import sqrt
from typing import NamedTuple

import numpy as np

from ros_rl import jit
from ros_rl.control.planning.rollout import rollout_law, rollout_many
from ros_rl.control.planning.task import Problem, Task
from ros_rl.geometry.vector import Array, clip
from ros_rl.jit import LANES, load, scratch, store
from ros_rl.settings.control import SearchSettings

MIN_NOISE_BLOCKS = 61


class _Work(NamedTuple):
    best: Array
    """By part, step and component. It is also the next plan's warm start."""
    mean: Array
    deviation: Array
    law: Array
    noise: Array
    """Drawn once, by block, knot, component and lane."""
    actions: Array
    """By block, step, component and lane."""
    costs: Array
    elites: Array


class Cem:
    def __init__(self, task: Task, problem: Problem, settings: SearchSettings, seed: int) -> None:
        self._problem, self._settings = problem, settings
        parts, horizon = problem.goals.shape[:2]
        blocks = -(-settings.samples // LANES)
        sequence = (horizon, task.actions)
        # An odd count, so that each plan starts somewhere else in the bank.
        bank = max(MIN_NOISE_BLOCKS, 2 * blocks * settings.iterations + 1)
        self._work = _Work(
            best=np.zeros((parts, *sequence), np.float32),
            mean=np.zeros(sequence, np.float32),
            deviation=np.zeros(sequence, np.float32),
            law=np.zeros(sequence, np.float32),
            noise=knot_noise(np.random.default_rng(seed), bank, *sequence, settings),
            actions=np.zeros((blocks, *sequence, LANES), np.float32),
            costs=np.zeros(blocks * LANES, np.float32),
            elites=np.zeros(settings.elites, np.int64),
        )
        self._spread = np.float32(settings.spread)
        self._cursor = 0
        self._search = _search_kernel(task)

    def reset(self) -> None:
        self._work.best[:] = self._problem.previous[:, None]

    def plan(self, shift: int = 1) -> Array:
        settings = self._settings
        self._cursor = self._search(
            self._problem,
            self._work,
            self._cursor,
            shift,
            settings.iterations,
            self._spread,
            settings.seeded,
        )
        return self._work.best


def knot_noise(
    random: np.random.Generator, blocks: int, horizon: int, width: int, settings: SearchSettings
) -> Array:
    """Gaussian noise at a few knots along the horizon, each sample at its own scale."""
    values = random.standard_normal((blocks, min(settings.knots, horizon), width, LANES))
    scales = 10 ** -random.uniform(0, settings.scale_decades, (blocks, 1, 1, LANES))
    return (values * scales).astype(np.float32)


def _draw(problem: Problem, part: int, work: _Work, block: int, source: int) -> None:
    """Fills a block with the mean plus noise, which runs straight from knot to knot."""
    horizon, width = work.mean.shape
    knots = work.noise.shape[1]
    drawn = scratch(LANES)
    for t in range(horizon):
        place = np.float32(t * (knots - 1)) / np.float32(horizon - 1)
        knot = min(int(place), knots - 2)
        for k in range(width):
            mean, later = work.mean[t, k], work.deviation[t, k] * (place - np.float32(knot))
            earlier = work.deviation[t, k] - later
            low, high = problem.low[part, k], problem.high[part, k]
            first = ((source * knots + knot) * width + k) * LANES
            for lane in range(LANES):
                before, after = load(work.noise, first + lane, 2, width * LANES)
                drawn[lane] = clip(mean + earlier * before + later * after, low, high)
            first = ((block * horizon + t) * width + k) * LANES
            for lane in range(LANES):
                store(work.actions, first + lane, (drawn[lane],), 1)


def _add_known(problem: Problem, part: int, work: _Work, seeded: bool) -> None:
    """Puts sequences worth trying as they are in the first lanes. Ties go to the first."""
    horizon, width = work.mean.shape
    for t in range(horizon):
        for k in range(width):
            work.actions[0, t, k, 1] = work.best[part, t, k]
            work.actions[0, t, k, 2] = work.mean[t, k]
            if seeded:
                work.actions[0, t, k, 0] = problem.previous[part, k]
                work.actions[0, t, k, 3] = work.law[t, k]


def _rank(costs: Array, elites: Array, count: int) -> None:
    """The `count` lowest costs, the lowest first. By bisection, since counting vectorises."""
    best, low, high = 0, costs[0], costs[0]
    for index in range(len(costs)):
        high = max(high, costs[index])
        if costs[index] < low:
            best, low = index, costs[index]
    elites[:] = best
    if count == 1:
        return
    for _ in range(48):
        middle, below = 0.5 * (low + high), 0
        for index in range(len(costs)):
            below += costs[index] <= middle
        if below < count:
            low = middle
        else:
            high = middle
            if below == count:
                break
    found = 1
    for index in range(len(costs)):
        if costs[index] <= high and index != best and found < count:
            elites[found] = index
            found += 1


def _refit(work: _Work, part: int, count: int) -> None:
    """Fits the Gaussian to the first `count` elites, and keeps the best of them."""
    size = work.mean.size
    mean, deviation = work.mean.reshape(size), work.deviation.reshape(size)
    best, actions = work.best[part].reshape(size), work.actions.reshape(-1)
    mean[:] = 0.0
    deviation[:] = 0.0
    for rank in range(count):
        index = work.elites[rank]
        first = index // LANES * size * LANES + index % LANES
        for i in range(size):
            action = load(actions, first + i * LANES, 1, 1)[0]
            if rank == 0:
                best[i] = action
            # Sums about the best sample, since float32 would lose a small spread about zero.
            mean[i] += action - best[i]
            deviation[i] += (action - best[i]) * (action - best[i])
    share = 1.0 / np.float32(count)
    for i in range(size):
        offset = mean[i] * share
        deviation[i] = sqrt(max(deviation[i] * share - offset * offset, 0.0))
        mean[i] = best[i] + offset


@cache
def _search_kernel(task: Task) -> Callable[..., int]:
    rollout, follow_law = rollout_many(task), rollout_law(task)

    def search(
        problem: Problem,
        work: _Work,
        cursor: int,
        shift: int,
        iterations: int,
        spread: float,
        seeded: bool,
    ) -> int:
        parts, horizon, width = work.best.shape
        for part in range(parts):
            for t in range(horizon):
                for k in range(width):
                    low, high = problem.low[part, k], problem.high[part, k]
                    kept = clip(work.best[part, min(t + shift, horizon - 1), k], low, high)
                    work.mean[t, k] = work.best[part, t, k] = kept
                    work.deviation[t, k] = 0.5 * spread * (high - low)
            if seeded:
                follow_law(problem, part, work.law)
            for iteration in range(iterations):
                for block in range(len(work.actions)):
                    cursor = (cursor + 1) % len(work.noise)
                    _draw(problem, part, work, block, cursor)
                    if block == 0:
                        _add_known(problem, part, work, seeded)
                    rollout(problem, part, work.actions, block, work.costs)
                count = len(work.elites) if iteration < iterations - 1 else 1
                _rank(work.costs, work.elites, count)
                _refit(work, part, count)
        return cursor

    return jit.kernel(search, single=True)
