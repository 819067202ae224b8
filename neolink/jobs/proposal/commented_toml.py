"""Commented TOML. No name from the database can end a string or a comment."""

import re
import textwrap
from collections.abc import Iterable
from typing import NamedTuple

_WIDTH = 98
Value = str | bool | list[str]


class Line(NamedTuple):
    key: str
    value: Value
    why: str
    active: bool = True
    command: str = ""  # to paste, so it is never wrapped


def table(name: str, title: str, lines: Iterable[Line], active: bool) -> list[str]:
    """A job. One that is not active runs once "# " is taken from the start of its lines."""
    rows = [f"[jobs.{name if re.fullmatch('[a-z0-9_]+', name) else _value(name)}]"]
    for line in lines:
        setting = f"{'' if line.active else '# '}{line.key} = {_value(line.value)}"
        beside = f"{setting}  # {_printable(line.why)}"
        above = [*comment(line.why), *([f"#   {_printable(line.command)}"] if line.command else [])]
        rows += [beside] if len(beside) <= _WIDTH and not line.command else [*above, setting]
    return ["", *comment(title), *(row if active else f"# {row}" for row in rows)]


def comment(text: str) -> list[str]:
    rows = textwrap.wrap(
        _printable(text), _WIDTH - 2, break_long_words=False, break_on_hyphens=False
    )
    return [f"# {row}" for row in rows]


def _value(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return '"' + _printable(re.sub(r'["\\]', r"\\\g<0>", value)) + '"'


def _printable(text: str) -> str:
    return "".join(
        c if c.isprintable() else f"\\u{ord(c):04X}" if ord(c) <= 0xFFFF else f"\\U{ord(c):08X}"
        for c in text
    )
