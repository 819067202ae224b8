"""Commented TOML. No name from the database can end a string or a comment."""

import json
import re
import textwrap
from collections.abc import Iterable
from typing import NamedTuple

_WIDTH = 98


class Line(NamedTuple):
    key: str
    value: str | bool | list[str]
    why: str
    active: bool = True
    command: str = ""  # to paste, so it is never wrapped


def table(name: str, title: str, lines: Iterable[Line], active: bool) -> list[str]:
    """A job. One that is not active runs once "# " is taken from the start of its lines."""
    rows = [f"[jobs.{name if re.fullmatch('[a-z0-9_]+', name) else _toml(name)}]"]
    for line in lines:
        setting = f"{'' if line.active else '# '}{line.key} = {_toml(line.value)}"
        beside = f"{setting}  # {_printable(line.why)}"
        above = [*comment(line.why), *([f"#   {_printable(line.command)}"] if line.command else [])]
        rows += [beside] if len(beside) <= _WIDTH and not line.command else [*above, setting]
    return ["", *comment(title), *(row if active else f"# {row}" for row in rows)]


def comment(text: str) -> list[str]:
    rows = textwrap.wrap(
        _printable(text), _WIDTH - 2, break_long_words=False, break_on_hyphens=False
    )
    return [f"# {row}" for row in rows]


def _toml(value: object) -> str:
    return _printable(json.dumps(value, ensure_ascii=False))  # These kinds are spelt the same.


def _printable(text: str) -> str:
    return "".join(
        c if c.isprintable() else f"\\u{ord(c):04X}" if ord(c) <= 0xFFFF else f"\\U{ord(c):08X}"
        for c in text
    )
