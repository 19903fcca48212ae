"""Random shooting: draw sequences from one fixed distribution, and take the best."""

from collections.abc import Callable
from functools import cache

from ros_rl import jit
from ros_rl.control.planning.optimiser import Optimiser
from ros_rl.control.planning.sampling import Batch, centre, sampler
from ros_rl.control.planning.task import Problem, Task
from ros_rl.jit import LANES
from ros_rl.settings.control import SearchSettings


class Shooting(Optimiser):
    """The distribution lies about the action in force, and if seeded about the law's too."""

    def __init__(self, task: Task, problem: Problem, settings: SearchSettings, seed: int) -> None:
        super().__init__(task, problem, settings, seed)
        self._batch = Batch.of(self.best, self.law, settings, seed)
        self._search = _search_kernel(task)

    def improve(self, iterations: int) -> None:
        self.reset()
        self._search(self.problem, self._batch, iterations, self.settings.seeded)


@cache
def _search_kernel(task: Task) -> Callable[..., None]:
    sample = sampler(task)

    def search(problem: Problem, batch: Batch, rounds: int, seeded: bool) -> None:
        parts, horizon, width = batch.best.shape
        for part in range(parts):
            centre(problem, batch, part)
            for _ in range(rounds):
                sample(problem, batch, part, seeded, True, True)
                block, lane = divmod(batch.costs.argmin(), LANES)
                for t in range(horizon):
                    for k in range(width):
                        batch.best[part, t, k] = batch.actions[block, t, k, lane]

    return jit.kernel(search, single=True)
