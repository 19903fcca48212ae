"""Monte Carlo tree search over a few discrete actions, by the UCT rule.

The actions are: hold the last one, follow the feedback law, or depart from the law by a small or a
large amount on one component. The law is also the default policy that values a leaf.
"""

from collections.abc import Callable
from functools import cache
from math import inf, log, sqrt
from typing import NamedTuple

import numpy as np

from ros_rl import jit
from ros_rl.control.planning.optimiser import Optimiser, hold
from ros_rl.control.planning.task import Problem, Task
from ros_rl.geometry.vector import Array, clip
from ros_rl.jit import load, store
from ros_rl.settings.control import SearchSettings

HOLD, FOLLOW = 0, 1
DEPARTURES = (-0.15, 0.15, -1.0, 1.0)
"""As shares of the search's spread."""


class _Tree(NamedTuple):
    departures: Array
    """By part, discrete action and component."""
    children: Array
    """By node and discrete action. Zero, the root, stands for untried."""
    visits: Array
    rewards: Array


class Mcts(Optimiser):
    """An iteration is `samples` descents."""

    def __init__(self, task: Task, problem: Problem, settings: SearchSettings, seed: int) -> None:
        super().__init__(task, problem, settings, seed)
        self._nodes = settings.samples * settings.iterations + 1
        self._tree: _Tree | None = None
        self._search = _search_kernel(task)

    def improve(self, iterations: int) -> None:
        self._tree = self._tree or self._plant_tree()
        descents, exploration = self.settings.samples * iterations, self.settings.exploration
        self._search(self.problem, self._tree, self.best, descents, exploration)

    def _plant_tree(self) -> _Tree:
        spreads = 0.5 * self.settings.spread * (self.problem.high - self.problem.low)
        components = np.eye(spreads.shape[1])[spreads.any(axis=0)]
        shares = [0.0 * components[0]] * 2 + [a * k for a in DEPARTURES for k in components]
        return _Tree(
            spreads[:, None] * np.array(shares),
            np.zeros((self._nodes, len(shares)), np.int64),
            np.zeros(self._nodes),
            np.zeros(self._nodes),
        )


def _choose(tree: _Tree, node: int, exploration: float) -> int:
    """An untried action first; else the highest Q/N + 2C·sqrt(2·ln(N of the parent) / N)."""
    chosen, highest, doubt = 0, -inf, 2.0 * log(max(tree.visits[node], 1.0))
    for choice, child in enumerate(tree.children[node]):
        if child == 0:
            return choice
        visits = tree.visits[child]
        bound = tree.rewards[child] / visits + 2.0 * exploration * sqrt(doubt / visits)
        if bound > highest:
            chosen, highest = choice, bound
    return chosen


@cache
def _search_kernel(task: Task) -> Callable[..., None]:
    step, cost, law = task.step, task.cost, task.law or hold
    states, width, goals = task.states, task.actions, task.goals
    constant_count, weight_count = task.constants, task.weights

    def search(
        problem: Problem, tree: _Tree, best: Array, descents: int, exploration: float
    ) -> None:
        parts, horizon = problem.goals.shape[:2]
        weights = load(problem.weights, 0, weight_count, 1)
        path, actions = np.zeros(horizon + 1, np.int64), np.empty_like(best[0])
        memory = np.empty(states, np.float32)
        for part in range(parts):
            constants = load(problem.constants, part * constant_count, constant_count, 1)
            tree.children[:], tree.visits[:], tree.rewards[:] = 0, 0.0, 0.0
            nodes, lowest = 1, inf
            for _ in range(descents):
                store(memory, 0, load(problem.state, part * states, states, 1), 1)
                previous = load(problem.previous, part * width, width, 1)
                depth, total, in_tree = 0, 0.0, True
                for t in range(horizon):
                    choice = FOLLOW
                    if in_tree:
                        choice = _choose(tree, path[t], exploration)
                        if tree.children[path[t], choice] == 0:
                            tree.children[path[t], choice], nodes, in_tree = nodes, nodes + 1, False
                        depth, path[t + 1] = t + 1, tree.children[path[t], choice]
                    state = load(memory, 0, states, 1)
                    goal = load(problem.goals, (part * horizon + t) * goals, goals, 1)
                    store(actions, t * width, previous, 1)
                    if choice != HOLD:
                        store(actions, t * width, law(state, previous, goal, constants), 1)
                    for k in range(width):
                        wanted = actions[t, k] + tree.departures[part, choice, k]
                        actions[t, k] = clip(wanted, problem.low[part, k], problem.high[part, k])
                    action = load(actions, t * width, width, 1)
                    store(memory, 0, step(state, action, constants, problem.dt), 1)
                    state = load(memory, 0, states, 1)
                    total += cost(state, action, previous, goal, constants, weights)
                    previous = action
                # The model is deterministic, so the root's best action is the best descent's first.
                if total < lowest:
                    lowest = total
                    for t in range(horizon):
                        store(best[part, t], 0, load(actions, t * width, width, 1), 1)
                for node in path[: depth + 1]:
                    tree.visits[node] += 1.0
                    tree.rewards[node] += (lowest + 1e-12) / (total + 1e-12)

    return jit.kernel(search)
