"""How a flag is declared and read. Its name is the Python keyword that it stands for."""

import argparse
import csv
import json
from dataclasses import dataclass, field
from typing import Any

from neolink.jobs.definition.job_options import OPTIONS
from neolink.jobs.definition.option_kinds import LIMITS


@dataclass(frozen=True)
class Flag:
    """`spelling` is as in the help: "--k N" takes a value, "--write" does not, "FILE" is bare."""

    spelling: str
    help: str
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def option(self) -> str:
        return self.spelling.split()[0]

    @property
    def name(self) -> str:
        return self.settings.get("dest") or self.option.lstrip("-").replace("-", "_").lower()

    def add_to(self, group: Any) -> argparse.Action:
        *options, last = self.spelling.split()
        if last.startswith("-"):
            options, kind = [*options, last], {"action": "store_true", "default": None}
        else:
            options, kind = options or [self.name], {"metavar": last}
        return group.add_argument(*options, help=self.help, **kind | self.settings)


def flag(spelling: str, help: str, **settings: Any) -> Flag:
    return Flag(spelling, help, settings)


def names(spelling: str, help: str) -> Flag:
    """Takes a list with commas, and may be repeated. A name with a comma goes in double quotes."""
    return flag(spelling, help, action="extend", type=_split)


def either(spelling: str, help: str) -> Flag:
    return flag(spelling, help, action=argparse.BooleanOptionalAction)


def whole(spelling: str, help: str) -> Flag:
    return flag(spelling, help, type=int)


def of_options(*options: str) -> tuple[Flag, ...]:
    return tuple(map(of_option, options))


def of_option(name: str, help: str | None = None) -> Flag:
    option = OPTIONS[name]
    kind, help = option.kind, help or option.help
    short = f" -{name}" if len(name) == 1 else ""
    spelling = f"--{name.replace('_', '-')}{short} {option.placeholder}".strip()
    if kind.typed is bool:
        return either(spelling, help)
    if kind.typed is dict:
        return flag(
            spelling, help, action="extend", type=_limits if kind is LIMITS else _parameters
        )
    return names(spelling, help) if kind.several else flag(spelling, help, type=kind.typed)


def _split(text: str) -> list[str]:
    try:
        return [name for name in next(csv.reader([text], skipinitialspace=True)) if name] or [text]
    except csv.Error:
        return [text]


def _parameters(text: str) -> list[tuple[str, Any]]:
    """NAME=VALUE, where a value that is not JSON is text; or a JSON object."""
    name, equals, value = text.partition("=")
    try:
        return list(json.loads(text).items()) if text[:1] == "{" else [(name, json.loads(value))]
    except ValueError:
        if equals and text[:1] != "{":
            return [(name, value)]
    raise argparse.ArgumentTypeError("give NAME=VALUE, or a JSON object")


def _limits(text: str) -> list[tuple[str, int]]:
    """NAME=N, or several with commas."""
    parts = [each.rpartition("=") for each in _split(text)]
    if not all(name.strip() and most.strip().isdecimal() for name, _, most in parts):
        raise argparse.ArgumentTypeError("give NAME=N, such as category=3")
    return [(name.strip(), int(most)) for name, _, most in parts]


def given(args: argparse.Namespace, *flags: Flag) -> dict[str, Any]:
    """The flags that the user gave, by keyword. The rest keep Python's defaults."""
    values = {each.name: getattr(args, each.name, None) for each in flags}
    for name, pairs in values.items():
        if pairs and name in OPTIONS and OPTIONS[name].kind.typed is dict:
            values[name] = dict(pairs)
    return {name: value for name, value in values.items() if value is not None}
