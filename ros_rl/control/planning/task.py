"""What an optimiser is given: the maths (`Task`) and this step's numbers (`Problem`)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from ros_rl.geometry.vector import Array


@dataclass(frozen=True)
class Task:
    """Plain functions of tuples, which ros_rl.jit compiles, and the lengths of those tuples."""

    step: Callable[..., Any]
    """`step(state, action, constants, dt)`: the next state."""
    cost: Callable[..., float]
    """`cost(state, action, previous action, goal, constants, weights)`, on the state reached."""
    states: int
    actions: int
    goals: int
    constants: int
    weights: int
    law: Callable[..., Any] | None = None
    """`law(state, previous action, goal, constants)`: a feedback law's action, to seed from."""
    coasts: bool = False
    """Whether doing nothing is a zero action, as for a torque, rather than the action in force."""


class Problem(NamedTuple):
    """float32 arrays. The first axis counts parts that are planned independently."""

    state: Array
    previous: Array
    """The action in force."""
    goals: Array
    """For each step of the horizon, what the state should be at its end."""
    constants: Array
    low: Array
    high: Array
    nudges: Array
    """A small but telling change in each state, then in each action, for taking slopes."""
    weights: Array
    """Shared by all parts, like `dt`."""
    dt: float

    @classmethod
    def empty(cls, task: Task, parts: int, horizon: int, dt: float) -> "Problem":
        def zeros(*shape: int) -> Array:
            return np.zeros(shape, np.float32)

        return cls(
            state=zeros(parts, task.states),
            previous=zeros(parts, task.actions),
            goals=zeros(parts, horizon, task.goals),
            constants=zeros(parts, task.constants),
            low=zeros(parts, task.actions),
            high=zeros(parts, task.actions),
            nudges=zeros(task.states + task.actions) + np.float32(0.01),
            weights=zeros(task.weights),
            dt=cast(float, np.float32(dt)),
        )
