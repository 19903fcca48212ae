"""Progress bars and notes. They go to standard error, so results can be piped."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.text import Text

# Without markup, a name from a user's file is shown as it was written.
console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def progress(label: str) -> Iterator[Callable[[float, str], None]]:
    """Yields `update(fraction done, detail)`."""
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(label, total=1.0)
        yield lambda done, detail: bar.update(task, completed=done, description=f"{label} {detail}")


class StatusLine:
    """One line that rewrites itself. In a log, a line when the state changes and now and then."""

    def __init__(self) -> None:
        self._live = Live(console=console, auto_refresh=False, transient=True)
        self._state, self._printed_at, self._began = "", 0.0, time.monotonic()

    def __enter__(self) -> "StatusLine":
        if console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, state: str, figures: str) -> None:
        text = f"{figures}  {state}".strip()
        if console.is_terminal:
            self._live.update(Text(text), refresh=True)
        elif state != self._state or self._is_due():
            self._state, self._printed_at = state, time.monotonic()
            console.print(text)

    def _is_due(self) -> bool:
        """Often at first, and then seldom enough for a service's journal."""
        now = time.monotonic()
        return now - self._printed_at >= (2.0 if now - self._began < 60.0 else 600.0)
