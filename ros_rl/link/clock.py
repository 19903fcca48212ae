"""Maps a device's clock onto the host's."""

from collections import deque

WINDOW_S = 0.5
WINDOWS = 40
MAX_RATE_ERROR = 0.06


class DeviceClock:
    """A sample can arrive late but never early, so the earliest arrivals mark the true line."""

    def __init__(self) -> None:
        self.rate = 1.0
        """Host seconds in one device second."""
        self._anchor: tuple[float, float] | None = None
        self._earliest: tuple[float, float] | None = None
        self._history: deque[tuple[float, float]] = deque(maxlen=WINDOWS)
        self._window_end = 0.0

    def host_time(self, device_time: float, arrival: float) -> float:
        """When this sample would have arrived, had it not waited anywhere."""
        point = (device_time, arrival)
        if self._anchor is None:
            self._window_end = device_time + WINDOW_S
        if self._anchor is None or self._lateness(point, self._anchor) < 0:
            self._anchor = point
        if self._earliest is None or self._lateness(point, self._earliest) < 0:
            self._earliest = point
        if device_time >= self._window_end:
            self._close_window(self._earliest, self._anchor)
            self._earliest, self._window_end = None, device_time + WINDOW_S
        return min(self._anchor[1] + self.rate * (device_time - self._anchor[0]), arrival)

    def _lateness(self, point: tuple[float, float], origin: tuple[float, float]) -> float:
        return point[1] - origin[1] - self.rate * (point[0] - origin[0])

    def _close_window(self, earliest: tuple[float, float], anchor: tuple[float, float]) -> None:
        # A whole window that is later than any clock error explains was a stall of the host.
        lateness = self._lateness(earliest, anchor)
        allowance = MAX_RATE_ERROR * (earliest[0] - anchor[0]) / (1 + len(self._history))
        if lateness > allowance + 0.001:
            return
        self._anchor = earliest
        self._history.append(earliest)
        oldest = self._history[0]
        if earliest[0] - oldest[0] >= WINDOW_S:
            slope = (earliest[1] - oldest[1]) / (earliest[0] - oldest[0])
            self.rate = min(max(slope, 1 - MAX_RATE_ERROR), 1 + MAX_RATE_ERROR)
