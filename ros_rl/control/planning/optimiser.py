"""What every optimiser is. By itself, it only follows the task's feedback law."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ros_rl import jit
from ros_rl.control.planning.task import Problem, Task
from ros_rl.geometry.vector import Array, clip
from ros_rl.jit import load, scratch, store
from ros_rl.settings.control import SearchSettings


class Optimiser:
    """A new one overrides `improve`."""

    def __init__(self, task: Task, problem: Problem, settings: SearchSettings, seed: int) -> None:
        self.problem, self.settings = problem, settings
        self.best = np.zeros((*problem.goals.shape[:2], task.actions), np.float32)
        """The plan, by part, step and component."""
        self.law = np.zeros_like(self.best)
        """What the feedback law would do."""
        self._begin = _begin_kernel(task)

    def reset(self) -> None:
        """Forgets the last plan, and starts from holding the action in force."""
        self.best[:] = self.problem.previous[:, None]

    def plan(self, shift: int = 1, iterations: int | None = None) -> Array:
        """Solves the problem as its arrays now stand, `shift` steps after the last plan."""
        iterations = self.settings.iterations if iterations is None else iterations
        self._begin(self.problem, self.best, self.law, shift, self.wants_law or not iterations)
        if iterations:
            self.improve(iterations)
        else:
            self.best[:] = self.law
        return self.best

    @property
    def wants_law(self) -> bool:
        return self.settings.seeded or type(self) is Optimiser

    def improve(self, iterations: int) -> None:
        """Changes `best`, which holds the last plan moved on, for a better one."""
        self.best[:] = self.law


def hold(state: object, previous: object, goal: object, constants: object) -> object:
    """The law of a task that has none."""
    return previous


@cache
def _begin_kernel(task: Task) -> Callable[..., None]:
    step, law = task.step, task.law or hold
    states, width, goals, constant_count = task.states, task.actions, task.goals, task.constants

    def begin(problem: Problem, best: Array, out: Array, shift: int, with_law: bool) -> None:
        parts, horizon = problem.goals.shape[:2]
        # Passing through memory keeps the state float32, whatever the task's functions return.
        state = scratch(states)
        for part in range(parts):
            for t in range(horizon):
                for k in range(width):
                    kept = best[part, min(t + shift, horizon - 1), k]
                    best[part, t, k] = clip(kept, problem.low[part, k], problem.high[part, k])
            constants = load(problem.constants, part * constant_count, constant_count, 1)
            action = load(problem.previous, part * width, width, 1)
            store(state, 0, load(problem.state, part * states, states, 1), 1)
            for t in range(horizon if with_law else 0):
                place, now = part * horizon + t, load(state, 0, states, 1)
                goal = load(problem.goals, place * goals, goals, 1)
                store(out, place * width, law(now, action, goal, constants), 1)
                for k in range(width):
                    out[part, t, k] = clip(
                        out[part, t, k], problem.low[part, k], problem.high[part, k]
                    )
                action = load(out, place * width, width, 1)
                store(state, 0, step(now, action, constants, problem.dt), 1)

    return jit.kernel(begin, single=True)
