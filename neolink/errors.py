"""The errors that a user can cause, and the wording that their messages share."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType

from neolink.runtime.passwords import without_passwords

_MOST_NAMES_LISTED = 20


class NeolinkError(Exception):
    """The base of every error that a user can cause. Its message is one line, with no password."""

    def __init__(self, message: str = "", *details: object):
        super().__init__(without_passwords(message), *details)


class InputError(NeolinkError, ValueError):
    """Data or an argument that neolink cannot use."""


class MissingExtraError(NeolinkError, ImportError):
    """A feature needs a package that is not installed."""


def unknown_name(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a misspelt name: it lists the near matches, or else what there is."""
    names = sorted({str(candidate) for candidate in known})
    folded = [candidate.casefold() for candidate in names]
    close = difflib.get_close_matches(str(name).casefold(), folded)
    near = [candidate for candidate in names if candidate.casefold() in close]
    if near:
        hint = f"Did you mean {' or '.join(map(repr, near))}?"
    elif names:
        more = ", ..." if len(names) > _MOST_NAMES_LISTED else "."
        hint = f"Choose from {', '.join(map(repr, names[:_MOST_NAMES_LISTED]))}{more}"
    else:
        hint = "There are none."
    return InputError(f"There is no {what} {name!r}. {hint}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional package, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs the package {module.partition('.')[0]!r}. "
            f"In neolink's checkout, run: pip install '.[{extra}]'"
        ) from error
