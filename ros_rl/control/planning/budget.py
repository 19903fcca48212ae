"""Fits a live planner's search to the time that this machine needs for it."""

from collections import deque
from statistics import median

FRAME_SHARE = 0.4
WINDOW = 5
CALM_STEPS, MAX_CALM_STEPS = 25, 1500


class Budget:
    """Goes by the median of a few steps, so that one stall of the host changes nothing."""

    def __init__(self, most_iterations: int) -> None:
        self.iterations = self._most = most_iterations
        """For the next plan. With none, the feedback law acts alone."""
        self.seconds = 0.0
        self.overruns = 0
        self._recent: deque[float] = deque(maxlen=WINDOW)
        self._calm, self._patience = 0, CALM_STEPS

    def allow(self, budget_ms: float, period_s: float) -> None:
        self.seconds, self._patience = min(budget_ms / 1000, FRAME_SHARE * period_s), CALM_STEPS

    def spend(self, seconds: float) -> None:
        self.overruns += seconds > self.seconds
        self._recent.append(seconds)
        if len(self._recent) <= WINDOW // 2:
            return
        usual, count = median(self._recent), self.iterations
        if usual > self.seconds and count:
            # Each failed return is tried again later than the last.
            self._patience = min(2 * self._patience, MAX_CALM_STEPS)
            self._change(min(count - 1, int(count * self.seconds / usual)))
            return
        has_room = usual * (count + 1) / max(count, 1) < 0.8 * self.seconds
        self._calm = self._calm + 1 if has_room else 0
        if self._calm >= self._patience and count < self._most:
            self._change(count + 1)
        elif self._calm == MAX_CALM_STEPS:
            self._patience = CALM_STEPS

    def _change(self, iterations: int) -> None:
        self.iterations, self._calm = iterations, 0
        self._recent.clear()
