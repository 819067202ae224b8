"""The kinds of value that a job's options take, and what is declared about each option."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from numbers import Integral, Real
from typing import Any

from neolink.errors import InputError
from neolink.limits import check_count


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


def listed(given: Any) -> list[Any]:
    """One value, several, or None for none."""
    if given is None:
        return []
    is_one = isinstance(given, str | Mapping) or not isinstance(given, Iterable)
    return [given] if is_one else list(given)


def whole(most: int) -> Kind:
    return Kind(lambda option, value: check_count(option, value, most), int)


def _require(holds: object, option: str, wanted: str, value: object) -> None:
    if not holds:
        raise InputError(f"{option} must be {wanted}, not {value!r}.")


def _text(option: str, value: Any) -> str:
    _require(isinstance(value, str), option, "text", value)
    return value


def _texts(option: str, value: Any) -> tuple[str, ...]:
    texts = listed(value)
    _require(all(isinstance(text, str) for text in texts), option, "a name or a list", value)
    return tuple(dict.fromkeys(texts))


def _names(option: str, value: Any) -> tuple[str, ...]:
    return tuple(sorted({check_name(name, option) for name in listed(value)}))


def _prefix(option: str, value: Any) -> str:
    return value if value == "" else check_name(value, option)


def _switch(option: str, value: Any) -> bool:
    _require(type(value).__name__ == "bool", option, "true or false", value)  # numpy's too
    return bool(value)


def _number(option: str, value: Any) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    _require(is_number and 0 <= value < math.inf, option, "a number from 0", value)
    return float(value)


def _seed(option: str, value: Any) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    _require(is_whole and 0 <= value < 2**32, option, "a whole number from 0 to 4294967295", value)
    return int(value)


def _parameters(option: str, value: Any) -> dict[str, Any]:
    has_names = isinstance(value, Mapping) and all(isinstance(name, str) for name in value)
    _require(has_names, option, "a table of names and values", value)
    return dict(value)


def _estimator(option: str, value: Any) -> Any:
    is_estimator = isinstance(value, str) or hasattr(value, "fit")
    _require(is_estimator, option, "a name or a scikit-learn classifier", value)
    return value


NAME = Kind(lambda option, value: check_name(value, option))
NAMES = Kind(_names, several=True)
TEXT = Kind(_text)
TEXTS = Kind(_texts, several=True)
CONDITION = Kind(lambda option, value: _text(option, value).strip() or None)
PREFIX = Kind(_prefix)
SWITCH = Kind(_switch, bool)
NUMBER = Kind(_number, float)
SEED = Kind(_seed, int)
PARAMETERS = Kind(_parameters, dict)
ESTIMATOR = Kind(_estimator)
