"""All that the commands print. Results go to stdout, and everything else to stderr."""

import json
import re
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from numbers import Integral, Real
from typing import Any, TextIO

from neolink.runtime import progress
from neolink.runtime.passwords import without_passwords

# Codes that a terminal would obey, and marks that would reorder the line.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class Console:
    def __init__(self, quiet: bool = False, json: bool = False):
        self.quiet, self.json = quiet, json
        self.warnings: list[str] = []

    @property
    def progress(self) -> bool:
        return not self.quiet

    def result(self, lines: Iterable[str], data: Any) -> None:
        """What was asked for, as lines or, with --json, as `data`."""
        if self.json:
            print(json.dumps(data, default=str))
        else:
            _print(lines, sys.stdout)

    def summary(self, lines: Iterable[str], data: Mapping[str, Any], aside: bool = False) -> None:
        """What was done. It goes `aside`, to stderr, when a table has taken stdout."""
        if self.json:
            self.result((), {**data, "warnings": self.warnings})
        elif not self.quiet:
            _print(lines, sys.stderr if aside else sys.stdout)

    def say(self, *lines: str) -> None:
        if not self.quiet:
            _print(lines, sys.stderr)

    def fail(self, code: int, message: str, committed: Any = None) -> None:
        message = without_passwords(message)
        with suppress(OSError):
            progress.stop_bars()
            _print([f"neolink: {message}"], sys.stderr)
        with suppress(OSError):
            if self.json:
                counts = committed and committed.to_dict()
                self.result((), {"error": message, "exit_code": code, "committed": counts})
                sys.stdout.flush()

    @contextmanager
    def catching_warnings(self) -> Iterator[None]:
        """Each warning becomes one line, even with --quiet: it may mean a misread file."""

        def show(message: Warning | str, *origin: object) -> None:
            if (text := without_passwords(" ".join(str(message).split()))) not in self.warnings:
                self.warnings.append(text)
                _print([f"neolink: warning: {text}"], sys.stderr)

        with warnings.catch_warnings():
            warnings.showwarning = show  # type: ignore[assignment]
            yield

    @contextmanager
    def announcing_compilation(self) -> Iterator[None]:
        """numba sends this event only for a kernel that is not in its cache."""
        from numba.core import event

        say, first = self.say, threading.Lock()

        class Announcer(event.Listener):
            def on_start(self, started: object) -> None:
                if first.acquire(blocking=False):
                    say("Compiling for this machine. Later runs skip this, and start at once.")

            def on_end(self, ended: object) -> None:
                pass

        with event.install_listener("numba:compile", Announcer()):
            yield


def table_lines(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Rows as aligned columns under their names, with numbers to the right.

    >>> table_lines([{"key": "a", "score": 0.25}, {"key": "bc", "score": None}])
    ['key  score', 'a     0.25', 'bc']
    """
    from rich.cells import cell_len

    columns = []
    for name in rows[0] if rows else ():
        values = [row[name] for row in rows]
        cells = [_printable(str(name)), *map(_cell, values)]
        width = max(map(cell_len, cells))
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        numeric = all(isinstance(value, Real | None) for value in values)
        pairs = zip(gaps, cells, strict=True)
        columns.append([gap + cell if numeric else cell + gap for gap, cell in pairs])
    return ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]


def _printable(text: str) -> str:
    r"""The text with control codes spelt out.

    >>> print(_printable("a\x1b[2J"))
    a\x1b[2J
    """
    return _CONTROLS.sub(lambda code: ascii(code[0])[1:-1], text)


def _cell(value: Any) -> str:
    if isinstance(value, Real) and not isinstance(value, Integral):
        return f"{value:.4g}" if abs(float(value)) < 1000 else f"{value:.0f}"
    return "" if value is None else _printable(str(value))


def _print(lines: Iterable[str], stream: TextIO) -> None:
    stream.write("".join(f"{_printable(line)}\n" for line in lines))
    stream.flush()
