"""A job's selection and rules as Cypher, for the reader and the queries alike.

Each function gives tests that must all hold, on the nodes that its arguments name.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from neolink.jobs.definition.options import Definition
from neolink.neo4j.quoting import any_of, bare

# A definition that is only read, or rendered as a query, needs no more than its selection.
Selection = Definition


class Step(NamedTuple):
    """The relationships from a node that keep the node at their other end out of its list."""

    types: Sequence[str]
    arrow: str  # "->", or "-" for either direction

    def absent(self, start: str, end: str) -> str:
        return f"NOT EXISTS {{ ({start})-[:{any_of(self.types)}]{self.arrow}({end}) }}"


def blocks(selection: Selection) -> Step:
    return Step(selection.exclude, "-")


def dismissals(selection: Selection) -> Step:
    return Step([selection.dismissed_type], "->")


def meets(condition: str | None, node: str) -> list[str]:
    """The user's condition, which calls its node `n`."""
    if not condition:
        return []
    # A line break ends any comment in the user's text.
    test = f"({condition}\n)" if "//" in condition else f"({condition})"
    return [test if node == "n" else f"any(n IN [{node}] WHERE {test})"]


def is_selected(selection: Selection, *conditions: str | None) -> str:
    """Whether `n` is in the selection, and meets these further conditions."""
    tests = [test for each in (selection.where, *conditions) for test in meets(each, "n")]
    return all_of([f"n:{any_of(selection.key_of)}", *tests])


def tenant(selection: Selection, node: str) -> str:
    return f"{node}.{bare(selection.within)}"


def same_tenant(selection: Selection, one: str, other: str) -> list[str]:
    """It fails where either has no tenant."""
    return [f"{tenant(selection, one)} = {tenant(selection, other)}"] if selection.within else []


def all_of(tests: Iterable[str], separator: str = " ") -> str:
    return f"{separator}AND ".join(tests) or "true"
