"""Progress bars on stderr. Bars that overlap in time share one display."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_display_lock = threading.Lock()


@cache
def _display() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )


@contextmanager
def bar(label: str, total: float | None, enabled: bool) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar. Nothing is drawn off a terminal or a notebook."""
    if not (enabled and (sys.stderr.isatty() or "ipykernel" in sys.modules)):
        yield lambda amount: None
        return
    display = _display()
    with _display_lock:
        task = display.add_task(label, total=total)
        display.start()
    try:
        yield lambda amount: display.advance(task, amount)
    finally:
        with _display_lock:
            display.remove_task(task)
            if not display.tasks:
                display.stop()


def stop_bars() -> None:
    """A bar inside a generator outlives an error, and would keep the terminal's cursor hidden."""
    if _display.cache_info().currsize:
        _display().stop()
