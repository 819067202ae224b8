"""The sizes and numbers that neolink refuses, checked before any work."""

from numbers import Integral, Real

from neolink.errors import InputError

# Nodes and links are numbered in 32 bits.
MAX_NODES = 2_000_000_000
MAX_EDGES = 2_000_000_000
MAX_K = 10_000
MAX_BEST_PAIRS = 100_000_000
MAX_LENGTH = 100_000  # of the walks that Katz counts
MOST_GROUP_LINKS = 10_000  # without max_group, a middle node that makes more links is skipped


def check_size(nodes: int, edges: int) -> None:
    for count, limit, what in ((nodes, MAX_NODES, "nodes"), (edges, MAX_EDGES, "edges")):
        if count > limit:
            raise InputError(f"The graph has {count:,} {what}; the limit is {limit:,}.")


def check_count(name: str, value: object, limit: int) -> int:
    """`value` as a whole number from 1 to `limit`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= limit:
        raise InputError(f"{name} must be a whole number from 1 to {limit:,}, not {value!r}.")
    return int(value)


def check_min_score(value: object, probability: bool = True) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= (1 if probability else float("inf"))):
        wanted = "a probability from 0 to 1" if probability else "a number from 0"
        raise InputError(f"min_score is {wanted}, not {value!r}.")
