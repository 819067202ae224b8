"""Every rule on who may be shown to whom: as Cypher for the queries, and as read into a `Graph`.

A new rule goes into this file, and into no other of `neo4j/`. One that bans pairs by a type of
relationship only needs its option in BLOCKS or DISMISSALS. Any other needs its test in one of the
functions that return a list of tests, which must all hold, and its counterpart in `read_rules`.
`max_per` needs no test: it is on a whole list, and a query only takes entries out of one.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from neolink.checks import listed
from neolink.jobs.definition.job_options import Definition
from neolink.neo4j.quoting import any_of, bare
from neolink.neo4j.selection import meets

if TYPE_CHECKING:
    from neolink.graph import Graph
    from neolink.neo4j.read.rule_reader import RuleReader

# The options that name types of relationship which ban a pair.
BLOCKS = ("exclude",)  # Neither end sees the other, not even as a reason.
DISMISSALS = ("dismissed_type",)  # The end is not suggested to the start.
BANS = (*BLOCKS, *DISMISSALS)
DEFAULT_BLOCK = "BLOCKED"


def ban_types(job: Definition, options: Iterable[str] = BANS) -> list[str]:
    return [name for option in options for name in listed(getattr(job, option))]


def with_default_block(call: Definition, job: Definition) -> Definition:
    """Queries take a job that names no block as naming the default. A call's own add to that."""
    return call if job.exclude else replace(call, exclude=(*call.exclude, DEFAULT_BLOCK))


def gets_list(job: Definition, viewer: str) -> list[str]:
    return meets(job.source_where, viewer)


def may_appear(job: Definition, target: str) -> list[str]:
    return meets(job.target_where, target)


def tenant(job: Definition, node: str) -> str | None:
    return f"{node}.{bare(job.within)}" if job.within else None


def same_tenant(job: Definition, one: str, other: str) -> list[str]:
    """It fails where either has no tenant."""
    return [f"{tenant(job, one)} = {tenant(job, other)}"] if job.within else []


def sees(job: Definition, viewer: str, other: str) -> list[str]:
    """Whether the viewer may be shown the other node, if only as a reason."""
    blocks = any_of(ban_types(job, BLOCKS))
    return [*same_tenant(job, viewer, other), f"NOT EXISTS {{ ({viewer})-[:{blocks}]-({other}) }}"]


def may_suggest(job: Definition, viewer: str, target: str) -> list[str]:
    """Whether the target may be on the list of a viewer that gets one, and that sees it."""
    dismissals = any_of(ban_types(job, DISMISSALS))
    return [*may_appear(job, target), f"NOT EXISTS {{ ({viewer})-[:{dismissals}]->({target}) }}"]


def read_rules(job: Definition, graph: "Graph", read: "RuleReader") -> "Graph":
    """The graph under the same rules."""
    blocks = ban_types(job, BLOCKS)
    notes = (*graph.notes, *read.notes_on_unused(blocks))
    # What `max_per` names is no attribute to learn from, so it stands in for those only here.
    limited = read.columns([name for name in job.max_per if name not in graph.context])
    ruled = replace(graph, nodes=limited).with_rules(
        sources=read.keys_meeting("source_where", job.label),
        targets=read.keys_meeting("target_where", job.target_label or job.label),
        exclude=read.pairs(blocks),
        dismissed=read.pairs(ban_types(job, DISMISSALS)),
        within=read.values("within"),
        max_per=job.max_per,
    )
    return replace(ruled, nodes=graph.nodes, notes=notes)
