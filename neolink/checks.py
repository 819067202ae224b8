"""Checks of the user's arguments, and the sizes that neolink refuses. They come before any work."""

import math
from collections.abc import Collection, Iterable, Mapping
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from neolink.errors import InputError, unknown_name

if TYPE_CHECKING:
    import pandas as pd

# Nodes and links are numbered in 32 bits.
MAX_NODES = 2_000_000_000
MAX_EDGES = 2_000_000_000
MAX_K = 10_000
MAX_BEST_PAIRS = 100_000_000
MAX_LENGTH = 100_000  # of the walks that Katz counts
MAX_SEED = 2**32 - 1  # scikit-learn's limit
MOST_GROUP_LINKS = 10_000  # without max_group, a middle node that makes more links is skipped


def require(holds: object, name: str, wanted: str, value: object) -> None:
    if not holds:
        raise InputError(f"{name} must be {wanted}, not {value!r}.")


def listed(given: Any) -> list[Any]:
    """One value, several, or None for none."""
    if given is None:
        return []
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def check_names(what: str, given: Any, known: Collection[str]) -> list[str]:
    """The distinct names, in order, from one name or several. An unknown one is an error."""
    names = listed(given)
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise unknown_name(what, name, known)
    return list(dict.fromkeys(names))


def check_count(name: str, value: Any, most: int, least: int = 1) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    wanted = f"a whole number from {least:,} to {most:,}"
    require(is_whole and least <= int(value) <= most, name, wanted, value)
    return int(value)


def check_limits(name: str, value: Any) -> dict[str, int]:
    """A table of names, each with a number of entries of a list."""
    has_names = isinstance(value, Mapping) and all(isinstance(each, str) for each in value)
    require(has_names, name, 'a table of names and numbers, such as {"category": 3}', value)
    return {each: check_count(f"{name} of {each!r}", value[each], MAX_K) for each in sorted(value)}


def check_seed(value: object) -> int:
    return check_count("random_state", value, MAX_SEED, least=0)


def check_number(
    name: str, value: Any, *, positive: bool = False, most: float = math.inf, below: bool = False
) -> float:
    """A finite number from 0 to `most`. `positive` leaves out 0, and `below` leaves out `most`."""
    wanted = "a number above 0" if positive else "a number from 0"
    if most < math.inf:
        wanted += f" to below {most:g}" if below else f" to {most:g}"
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    at_open_end = (positive and number == 0) or (below and number == most)
    require(math.isfinite(number) and 0 <= number <= most and not at_open_end, name, wanted, value)
    return number


def check_probability(name: str, value: object) -> float:
    return check_number(f"{name}, a probability,", value, most=1)


def check_frame(what: str, given: Any) -> "pd.DataFrame":
    import pandas as pd

    if not isinstance(given, pd.DataFrame):
        raise InputError(f"The {what} must be a pandas DataFrame, not {type(given).__name__}.")
    return given


def check_size(nodes: int, edges: int) -> None:
    for count, limit, what in ((nodes, MAX_NODES, "nodes"), (edges, MAX_EDGES, "edges")):
        if count > limit:
            raise InputError(f"The graph has {count:,} {what}; the limit is {limit:,}.")
