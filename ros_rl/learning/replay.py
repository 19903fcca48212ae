"""A ring of transitions (s, a, r, s′)."""

import numpy as np

from ros_rl.geometry.vector import Array


class Replay:
    """A row is the observation, the action, the reward, 1 unless it was the end, and the next."""

    def __init__(self, capacity: int, features: int, actions: int) -> None:
        self.width = 2 * features + actions + 2
        self._rows = np.zeros((capacity, self.width), np.float32)
        self._added = 0

    def __len__(self) -> int:
        return min(self._added, len(self._rows))

    def add(
        self, before: Array, actions: Array, rewards: Array, ended: Array, after: Array
    ) -> None:
        self.extend(np.column_stack([before, actions, rewards, ~ended, after]))

    def extend(self, rows: Array) -> None:
        rows = rows[-len(self._rows) :]
        self._rows[(self._added + np.arange(len(rows))) % len(self._rows)] = rows
        self._added += len(rows)

    def sample(self, random: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return self._rows.take(random.integers(len(self), size=shape), axis=0)

    def rows(self) -> Array:
        """Oldest first."""
        return np.roll(self._rows[: len(self)], -self._added, axis=0)
