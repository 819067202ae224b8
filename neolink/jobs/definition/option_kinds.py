"""The kinds of value that a job's options take, and what is declared about each option."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from neolink.checks import check_count, check_limits, check_number, check_seed, listed, require
from neolink.errors import InputError


class Role(Enum):
    """What an option decides, and so what one call on a known job may do with it."""

    SELECTION = "which nodes and links: a call may only repeat it"
    SETTING = "how they are read and written: a call may give what the job leaves out"
    RULE = "who may be shown to whom: a call may add to it"
    STAGE = "what is computed: a call may change it"


@dataclass(frozen=True)
class Kind:
    """`check(option, value)` gives the value in its one stored form. `typed` is the type of one
    word on a command line."""

    check: Callable[[str, Any], Any]
    typed: type = str
    several: bool = False


@dataclass(frozen=True)
class Option:
    kind: Kind
    role: Role
    placeholder: str  # for the value, in a command's help
    help: str


def check_name(name: object, what: str = "A label, type or property") -> str:
    """A name that Cypher can quote."""
    if not isinstance(name, str) or not name:
        raise InputError(f"{what} needs a name in text, not {name!r}.")
    # The server expands \uXXXX before it parses, so a backslash could spell a closing backtick.
    if "\\" in name or "\0" in name:
        raise InputError(
            f"The name {name!r} holds a backslash or a null character, which Cypher cannot quote "
            "safely. Rename it."
        )
    return name


def whole(most: int) -> Kind:
    return Kind(lambda option, value: check_count(option, value, most), int)


def _text(option: str, value: Any) -> str:
    require(isinstance(value, str), option, "text", value)
    return value


def _texts(option: str, value: Any) -> tuple[str, ...]:
    texts = listed(value)
    is_list = all(isinstance(text, str) for text in texts) and not isinstance(value, Mapping)
    require(is_list, option, "a name or a list", value)
    return tuple(dict.fromkeys(texts))


def _names(option: str, value: Any) -> tuple[str, ...]:
    return tuple(sorted(check_name(name, option) for name in _texts(option, value)))


def _prefix(option: str, value: Any) -> str:
    return value if value == "" else check_name(value, option)


def _switch(option: str, value: Any) -> bool:
    require(type(value).__name__ == "bool", option, "true or false", value)  # numpy's too
    return bool(value)


def _parameters(option: str, value: Any) -> dict[str, Any]:
    has_names = isinstance(value, Mapping) and all(isinstance(name, str) for name in value)
    require(has_names, option, "a table of names and values", value)
    return dict(value)


def _limits(option: str, value: Any) -> dict[str, int]:
    return {check_name(name, option): most for name, most in check_limits(option, value).items()}


def _estimator(option: str, value: Any) -> Any:
    is_estimator = isinstance(value, str) or hasattr(value, "fit")
    require(is_estimator, option, "a name or a scikit-learn classifier", value)
    return value


NAME = Kind(lambda option, value: check_name(value, option))
NAMES = Kind(_names, several=True)
TEXT = Kind(_text)
TEXTS = Kind(_texts, several=True)
CONDITION = Kind(lambda option, value: _text(option, value).strip() or None)
PREFIX = Kind(_prefix)
SWITCH = Kind(_switch, bool)
NUMBER = Kind(check_number, float)
SEED = Kind(lambda option, value: check_seed(value), int)
PARAMETERS = Kind(_parameters, dict)
LIMITS = Kind(_limits, dict)
ESTIMATOR = Kind(_estimator)
