"""The words of a query for one job: its nodes, its links and its rules.

A variable's first letter says what it stands for. `u` gets lists, `v` appears in them, `w` is a
neighbour of `u` in either direction, and `n` is any node of the selection.
"""

from collections.abc import Sequence
from itertools import count
from math import isqrt

from neolink.checks import MOST_GROUP_LINKS
from neolink.errors import InputError
from neolink.jobs.definition.options import Definition
from neolink.neo4j import selection as rules
from neolink.neo4j.parameters import literal
from neolink.neo4j.quoting import any_of, bare
from neolink.neo4j.selection import all_of, meets

USUAL_BLOCK = "BLOCKED"


class Terms:
    """Methods that return a list give tests that must all hold."""

    def __init__(self, query: str, job: Definition):
        self.query, self.job = query, job
        self.two_sided = bool(job.target_label)
        self.one_way = job.directed or self.two_sided
        self.name = literal(job.name)
        self.suggested = bare(job.suggested_type)
        self._middles = count(1)

    def refuse(self, need: str) -> InputError:
        return InputError(f"The query {self.query!r} needs {need}.")

    # Nodes

    def node(self, variable: str) -> str:
        return f"({variable}:{any_of(self.labels(variable))})"

    def lookup(self, variable: str, parameter: str) -> str:
        """Keys may repeat across labels, so with several, the parameter may be [label, key]."""
        labels, key = self.labels(variable), bare(self.key_name(variable))
        value = f"([] + ${parameter})[-1]" if len(labels) > 1 else f"${parameter}"
        return f"({variable}:{any_of(labels)} {{{key}: {value}}})"

    def has_label(self, variable: str, parameter: str) -> list[str]:
        several = len(self.labels(variable)) > 1
        return [f"all(l IN ([] + ${parameter})[..-1] WHERE l IN labels({variable}))"] * several

    def named(self, variable: str, parameter: str) -> list[str]:
        """Beyond `lookup`: the parameter names this node and no other of the job."""
        if len(self.labels(variable)) == 1:
            return []
        twin = f"{variable}_twin"
        same = all_of(
            [f"{twin} <> {variable}", *self.has_label(twin, parameter), *self.selected(twin)]
        )
        other = f"NOT EXISTS {{ MATCH {self.lookup(twin, parameter)} WHERE {same} }}"
        return [*self.has_label(variable, parameter), other]

    def key(self, variable: str) -> str:
        key = f"{variable}.{bare(self.key_name(variable))}"
        if variable == "n" and self.job.target_key not in (None, self.job.key):
            is_item = f"n:{any_of(self.job.target_label)}"
            return f"CASE WHEN {is_item} THEN n.{bare(self.job.target_key)} ELSE {key} END"
        return key

    def written(self, variable: str, name: str) -> str:
        return f"{variable}.{bare(self.job.prefix + name)}"

    def selected(self, *variables: str) -> list[str]:
        """Beyond their labels. A node with the labels of both sides is an item."""
        users = [each for each in variables if self.two_sided and each[0] == "u"]
        tests = [f"NOT {user}:{any_of(self.job.target_label)}" for user in users]
        return tests + [test for each in variables for test in meets(self.job.where, each)]

    def in_one_order(self) -> str:
        """Keeps one of the two orders of the pair u, v."""
        if len(self.job.label) > 1:  # Keys may repeat across labels.
            return "elementId(u) < elementId(v)"
        return f"{self.key('u')} < {self.key('v')}"

    # Rules

    def sees(self, viewer: str, other: str) -> list[str]:
        """Whether a selected viewer may be shown the other node, if only as a reason."""
        blocks = rules.blocks(self.job)._replace(types=self.job.exclude or [USUAL_BLOCK])
        return [
            *rules.same_tenant(self.job, viewer, other),
            *self.selected(other),
            blocks.absent(viewer, other),
        ]

    def gets_list(self, viewer: str) -> list[str]:
        return [*self.selected(viewer), *meets(self.job.source_where, viewer)]

    def may_suggest(self, viewer: str, target: str) -> list[str]:
        """Every rule on the pair, for a viewer that gets a list."""
        return [
            f"{target} <> {viewer}",
            *self.sees(viewer, target),
            *meets(self.job.target_where, target),
            rules.dismissals(self.job).absent(viewer, target),
        ]

    def unlinked(self, source: str, target: str) -> list[str]:
        if self.job.include_linked or self.job.cypher:
            return []
        return [f"NOT EXISTS {{ {self.link(f'({source})', f'({target})')} }}"]

    # Links

    def suggestion(self, variable: str = "") -> str:
        return f"-[{variable}:{self.suggested} {{job: {self.name}}}]-"

    def link(self, start: str, end: str, variable: str = "", any_way: bool = False) -> str:
        """The pattern of a link between two node patterns. With users and items, the user starts.

        It follows the direction of a directed job, unless `any_way`.
        """
        job = self.job
        if job.cypher:
            raise self.refuse("links that it can follow, which a query of your own does not give")
        if job.via and variable:
            raise self.refuse("links that are relationships, not paths through via")
        if job.via:
            return start + self._through_middle(self.two_sided or job.directed > any_way) + end
        arrow = "->" if job.directed and not any_way else "-"
        return f"{start}-[{variable}:{any_of(job.rel)}]{arrow}{end}"

    def _through_middle(self, one_way: bool) -> str:
        first, second = any_of(self.job.rel), any_of(self.job.target_rel or self.job.rel)
        number = next(self._middles)
        middle = f"m{number}:{bare(self.job.via)} WHERE {self._is_small(f'm{number}')}"
        if one_way or first == second:
            return f"-[:{first}]-({middle})-[:{second}]-"
        # Either end may be the sender, but two recipients of one message are not linked.
        a, b = f"a{number}", f"b{number}"
        roles = f"({a}:{first} AND {b}:{second}) OR ({a}:{second} AND {b}:{first})"
        return f"-[{a}:{first}|{second}]-({middle})-[{b}:{first}|{second} WHERE {roles}]-"

    def _is_small(self, middle: str) -> str:
        """A group that the job skips for its size makes no links here either."""

        def size(types: Sequence[str], member: str) -> str:
            pattern = f"({middle})-[:{any_of(types)}]-{self.node(member)}"
            tests = f" WHERE {all_of(found)}" if (found := self.selected(member)) else ""
            return f"COUNT {{ MATCH {pattern}{tests} RETURN DISTINCT {member} }}"

        job, most = self.job, self.job.max_group
        members, others = size(job.rel, "u_member"), size(job.target_rel or job.rel, "v_member")
        if not self.two_sided and job.target_rel in ((), job.rel):  # n (n - 1) / 2 links
            return f"{members} <= {most or (1 + isqrt(1 + 8 * MOST_GROUP_LINKS)) // 2}"
        if most:
            return f"{members} <= {most} AND {others} <= {most}"
        return f"{members} * {others} <= {MOST_GROUP_LINKS}"

    def _is_item(self, variable: str) -> bool:
        return self.two_sided and variable[0] in "vw"

    def labels(self, variable: str) -> Sequence[str]:
        if variable == "n":
            return list(self.job.key_of)
        return self.job.target_label if self._is_item(variable) else self.job.label

    def key_name(self, variable: str) -> str | None:
        self.job.require_key("A query")
        return self.job.target_key if self._is_item(variable) else self.job.key


def where(*tests: str | list[str], indent: int = 0) -> str:
    """A WHERE clause on lines of its own, or nothing."""
    every = [each for test in tests for each in ([test] if isinstance(test, str) else test)]
    margin = "\n" + " " * indent
    return f"{margin}WHERE {all_of(every, margin + '  ')}" if every else ""
