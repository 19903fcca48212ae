"""Runs action sequences through a task's model. These functions are only called compiled."""

from collections.abc import Callable
from functools import cache

from ros_rl.control.planning.task import Problem, Task
from ros_rl.geometry.vector import Array, clip
from ros_rl.jit import LANES, load, scratch, store


@cache
def rollout_many(task: Task) -> Callable[[Problem, int, Array, int, Array], None]:
    """`rollout(problem, part, actions, block, costs)` scores one block of LANES sequences.

    `actions` is indexed by step, component and lane, and the costs go to `costs[block]`. The
    innermost loops run across the lanes, and LLVM turns them into vector instructions.
    """
    step, cost, substeps = task.step, task.cost, task.substeps
    states, width, goals = task.states, task.actions, task.goals
    constant_count, weight_count = task.constants, task.weights
    share = 1.0 / substeps
    previous_at, total_at = states * LANES, (states + width) * LANES
    size = total_at + LANES

    def rollout(problem: Problem, part: int, actions: Array, block: int, costs: Array) -> None:
        constants = load(problem.constants, part * constant_count, constant_count, 1)
        weights = load(problem.weights, 0, weight_count, 1)
        start = load(problem.state, part * states, states, 1)
        in_force = load(problem.previous, part * width, width, 1)
        dt = problem.dt * share
        horizon = problem.goals.shape[1]
        lanes = scratch(size)
        for lane in range(LANES):
            store(lanes, lane, start + in_force + (0.0,), LANES)
        for t in range(horizon):
            goal = load(problem.goals, (part * horizon + t) * goals, goals, 1)
            first = (block * horizon + t) * width * LANES
            for _ in range(substeps):
                for lane in range(LANES):
                    action = load(actions, first + lane, width, LANES)
                    store(
                        lanes,
                        lane,
                        step(load(lanes, lane, states, LANES), action, constants, dt),
                        LANES,
                    )
            for lane in range(LANES):
                action = load(actions, first + lane, width, LANES)
                previous = load(lanes, previous_at + lane, width, LANES)
                state = load(lanes, lane, states, LANES)
                total = lanes[total_at + lane] + cost(
                    state, action, previous, goal, constants, weights
                )
                store(lanes, previous_at + lane, action + (total,), LANES)
        for lane in range(LANES):
            costs[block * LANES + lane] = lanes[total_at + lane]

    return rollout


@cache
def rollout_law(task: Task) -> Callable[[Problem, int, Array], None]:
    """`follow_law(problem, part, out)` writes the actions that the feedback law would take."""
    step, law, substeps = task.step, task.law or _hold, task.substeps
    states, width, goals, constant_count = task.states, task.actions, task.goals, task.constants

    share = 1.0 / substeps

    def follow_law(problem: Problem, part: int, out: Array) -> None:
        constants = load(problem.constants, part * constant_count, constant_count, 1)
        action = load(problem.previous, part * width, width, 1)
        dt = problem.dt * share
        horizon = problem.goals.shape[1]
        # Passing through memory keeps the state float32, whatever the task's functions return.
        state = scratch(states)
        store(state, 0, load(problem.state, part * states, states, 1), 1)
        for t in range(horizon):
            goal = load(problem.goals, (part * horizon + t) * goals, goals, 1)
            store(out, t * width, law(load(state, 0, states, 1), action, goal, constants), 1)
            for k in range(width):
                out[t, k] = clip(out[t, k], problem.low[part, k], problem.high[part, k])
            action = load(out, t * width, width, 1)
            for _ in range(substeps):
                store(state, 0, step(load(state, 0, states, 1), action, constants, dt), 1)

    return follow_law


def _hold(state: object, previous: object, goal: object, constants: object) -> object:
    return previous
