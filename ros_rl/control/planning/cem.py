"""The cross-entropy method: draw sequences, keep the best few, refit a Gaussian, and repeat."""

from collections.abc import Callable
from functools import cache
from math import sqrt

import numpy as np

from ros_rl import jit
from ros_rl.control.planning.optimiser import Optimiser
from ros_rl.control.planning.sampling import Batch, centre, sampler
from ros_rl.control.planning.task import Problem, Task
from ros_rl.geometry.vector import Array
from ros_rl.jit import LANES, load
from ros_rl.settings.control import SearchSettings

PLAIN_SPREAD = 0.1


class Cem(Optimiser):
    """With warm starts, smooth noise of mixed sizes and seeded samples. Keeps its best sample."""

    keeps_best = True

    def __init__(self, task: Task, problem: Problem, settings: SearchSettings, seed: int) -> None:
        super().__init__(task, problem, settings, seed)
        self._batch = Batch.of(self.best, self.law, settings, seed)
        self._elites = np.zeros(settings.elites, np.int64)
        self._search = _search_kernel(task)

    def improve(self, iterations: int) -> None:
        seeded = self.settings.seeded
        self._search(self.problem, self._batch, self._elites, iterations, seeded, self.keeps_best)


class PlainCem(Cem):
    """As in the textbook: white noise about doing nothing, and the elites' mean is taken."""

    keeps_best = False

    def __init__(self, task: Task, problem: Problem, settings: SearchSettings, seed: int) -> None:
        plain = {"knots": settings.horizon, "scale_decades": 0.0, "seeded": False}
        # With no warm start to carry it along, it must reach further in one plan.
        plain["spread"] = max(settings.spread, PLAIN_SPREAD)
        super().__init__(task, problem, settings.model_copy(update=plain), seed)
        self._coasts = task.coasts

    def improve(self, iterations: int) -> None:
        self.best[:] = 0.0 if self._coasts else self.problem.previous[:, None]
        super().improve(iterations)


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


def _refit(batch: Batch, part: int, elites: Array, count: int) -> None:
    """Fits the Gaussian to the first `count` elites, and keeps the best of them."""
    size = batch.mean.size
    mean, deviation = batch.mean.reshape(size), batch.deviation.reshape(size)
    best, actions = batch.best[part].reshape(size), batch.actions.reshape(-1)
    mean[:] = 0.0
    deviation[:] = 0.0
    for rank in range(count):
        index = elites[rank]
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
def _search_kernel(task: Task) -> Callable[..., None]:
    sample = sampler(task)

    def search(
        problem: Problem, batch: Batch, elites: Array, iterations: int, seeded: bool, keep: bool
    ) -> None:
        parts, horizon, width = batch.best.shape
        for part in range(parts):
            centre(problem, batch, part)
            for iteration in range(iterations):
                sample(problem, batch, part, seeded, iteration == 0, keep)
                count = 1 if keep and iteration == iterations - 1 else len(elites)
                _rank(batch.costs, elites, count)
                _refit(batch, part, elites, count)
            for t in range(horizon):
                for k in range(width):
                    batch.best[part, t, k] = batch.mean[t, k]

    return jit.kernel(search, single=True)
