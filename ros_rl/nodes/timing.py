"""Recent durations, for diagnostics."""

from collections import deque


class Timings:
    def __init__(self) -> None:
        self._recent: deque[float] = deque(maxlen=200)
        self.add = self._recent.append

    def summary(self, name: str) -> dict[str, object]:
        ordered = sorted(self._recent.copy())
        if not ordered:
            return {}
        return {
            f"{name}_ms_p{share}": f"{1000 * ordered[len(ordered) * share // 100]:.3f}"
            for share in (50, 99)
        }
