"""How a command ends early: signals, exit codes, and the one line that says why."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from neolink.errors import NeolinkError

_BY_SIGNAL = 128
_CLOSED_PIPE = 141
CUT_SHORT = range(_BY_SIGNAL, 256)
_BAD_INPUT = 2
_TOO_LARGE = 7
# By class name, so that no module loads for their sake. The most specific class decides.
_CODES = {
    "ConnectError": 3,
    "LocalServerError": 3,
    "ClusterError": 3,
    "RefusedError": 4,
    "BusyError": 5,
    "QueryError": 6,
    "PartialWriteError": 6,
    "TooLittleMemoryError": _TOO_LARGE,
    "NeolinkError": _BAD_INPUT,
}


class Reported(Exception):
    """The command failed with this exit code, and has said why."""

    def __init__(self, code: int):
        self.code = code


class Ending(NamedTuple):
    code: int
    message: str
    committed: Any = None  # the counts of a write that stopped part way


@contextmanager
def watching_signals() -> Iterator[list[int]]:
    """Make a request to end unwind like Ctrl-C. The list gains each signal that arrives."""
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def unraisable(event: Any) -> None:
        # Python drops an interrupt that lands in a callback, as the compiler has many of.
        if received and issubclass(event.exc_type, KeyboardInterrupt):
            threading.Timer(0.01, _thread.interrupt_main, [received[0]]).start()
        elif not received:
            old_hook(event)

    numbers = [getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP")]
    heeded = [n for n in numbers if n and signal.getsignal(n) is not signal.SIG_IGN]  # nohup
    old_handlers = {number: signal.signal(number, interrupt) for number in heeded}
    old_hook, sys.unraisablehook = sys.unraisablehook, unraisable
    try:
        yield received
    finally:
        sys.unraisablehook = old_hook
        for number, handler in old_handlers.items():
            signal.signal(number, handler)


def exit_code(error: NeolinkError) -> int:
    return next(_CODES[kind.__name__] for kind in type(error).mro() if kind.__name__ in _CODES)


def ending_of(error: BaseException, signals: list[int]) -> Ending | None:
    """None for a fault in neolink itself, which deserves its traceback."""
    committed = getattr(error, "committed", None)
    notes = "".join(f" {note}" for note in getattr(error, "__notes__", ()))
    if signals or isinstance(error, KeyboardInterrupt):  # A library may have wrapped it.
        code = _BY_SIGNAL + (signals[0] if signals else signal.SIGINT)
        return Ending(code, str(error) if committed else f"Interrupted.{notes}", committed)
    if isinstance(error, NeolinkError):
        return Ending(exit_code(error), str(error), committed)
    if isinstance(error, BrokenPipeError):
        return Ending(_CLOSED_PIPE, f"Stopped, because the output was closed.{notes}")
    if isinstance(error, MemoryError):
        return Ending(_TOO_LARGE, f"The machine ran out of memory. Select less.{notes}")
    if isinstance(error, OSError):  # Such as a full disk behind standard output.
        return Ending(_BAD_INPUT, f"{error}.{notes}")
    return None
