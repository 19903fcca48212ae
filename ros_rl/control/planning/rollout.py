"""Runs action sequences through a task's model. It is only called compiled."""

from collections.abc import Callable
from functools import cache

from ros_rl.control.planning.task import Problem, Task
from ros_rl.geometry.vector import Array
from ros_rl.jit import LANES, load, scratch, store


@cache
def rollout_many(task: Task) -> Callable[[Problem, int, Array, int, Array], None]:
    """`rollout(problem, part, actions, block, costs)` scores one block of LANES sequences.

    `actions` is indexed by step, component and lane, and the costs go to `costs[block]`. The
    innermost loops run across the lanes, and LLVM turns them into vector instructions.
    """
    step, cost = task.step, task.cost
    states, width, goals = task.states, task.actions, task.goals
    constant_count, weight_count = task.constants, task.weights
    previous_at, total_at = states * LANES, (states + width) * LANES
    size = total_at + LANES

    def rollout(problem: Problem, part: int, actions: Array, block: int, costs: Array) -> None:
        constants = load(problem.constants, part * constant_count, constant_count, 1)
        weights = load(problem.weights, 0, weight_count, 1)
        start = load(problem.state, part * states, states, 1)
        in_force = load(problem.previous, part * width, width, 1)
        dt = problem.dt
        horizon = problem.goals.shape[1]
        lanes = scratch(size)
        for lane in range(LANES):
            store(lanes, lane, start + in_force + (0.0,), LANES)
        for t in range(horizon):
            goal = load(problem.goals, (part * horizon + t) * goals, goals, 1)
            first = (block * horizon + t) * width * LANES
            for lane in range(LANES):
                action = load(actions, first + lane, width, LANES)
                state = step(load(lanes, lane, states, LANES), action, constants, dt)
                store(lanes, lane, state, LANES)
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
