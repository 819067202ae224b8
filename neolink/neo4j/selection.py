"""A job's selection as Cypher: its nodes and its links, for the reader and the queries alike.

A function that returns a list gives tests that must all hold.
"""

from collections.abc import Iterable, Sequence
from math import isqrt

from neolink.checks import MOST_GROUP_LINKS
from neolink.jobs.definition.job_options import Definition
from neolink.neo4j.quoting import any_of

Selection = Definition  # The manual's name for a definition that is only rendered as a query.


def all_of(tests: Iterable[str], separator: str = " ") -> str:
    return f"{separator}AND ".join(tests) or "true"


def meets(condition: str | None, node: str) -> list[str]:
    """The user's condition, which calls its node `n`."""
    if not condition:
        return []
    # A line break ends any comment in the user's text.
    test = f"({condition}\n)" if "//" in condition else f"({condition})"
    return [test if node == "n" else f"any(n IN [{node}] WHERE {test})"]


def is_selected(job: Definition, condition: str | None = None) -> str:
    """Whether `n` is in the selection, and meets this further condition."""
    return all_of([f"n:{any_of(job.key_of)}", *meets(job.where, "n"), *meets(condition, "n")])


def link_types(job: Definition) -> Sequence[str]:
    """The types that stand for the links, and that `rel_where` tests: with `via`, those that
    reach the target."""
    return job.target_rel or job.rel


def arrow(job: Definition) -> str:
    """A link between a user and an item has no direction, so it may be stored either way."""
    return "-" if job.target_label else "->"


def as_subquery(job: Definition) -> str:
    return f"CALL () {{\n{(job.cypher or '').strip().rstrip(';')}\n}}"


def has_one_side(job: Definition) -> bool:
    """Whether `via` links all of a group to each other, like a paper's authors, and not one side
    to another, like an order's customer to its products."""
    return not job.target_label and job.target_rel in ((), job.rel)


def group_links(job: Definition, members: str, others: str) -> str:
    """How many links a middle node makes, given the sizes of its two sides."""
    return f"{members} * ({members} - 1) / 2" if has_one_side(job) else f"{members} * {others}"


def is_small_group(job: Definition, members: str, others: str) -> str:
    """Whether a middle node is small enough to make links. Cypher and pandas both read the text."""
    if has_one_side(job):  # Solved for the size, which a query then counts only once.
        return f"{members} <= {job.max_group or (1 + isqrt(1 + 8 * MOST_GROUP_LINKS)) // 2}"
    if job.max_group:
        return f"{members} <= {job.max_group} and {others} <= {job.max_group}"
    return f"{members} * {others} <= {MOST_GROUP_LINKS}"
