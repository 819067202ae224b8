"""The pieces of Cypher that queries are made of, for one job: its nodes, links and rules.

A variable's first letter says what it stands for. `u` gets lists, `v` appears in them, `w` is a
neighbour of `u` in either direction or an item whose own list is read, and `n` is any node of the
selection.
"""

from collections.abc import Sequence
from itertools import count

from neolink.checks import listed
from neolink.errors import InputError
from neolink.jobs.definition.job_options import Definition
from neolink.neo4j import rule_cypher
from neolink.neo4j.parameters import literal
from neolink.neo4j.quoting import any_of, bare
from neolink.neo4j.selection import all_of, is_small_group, meets


class QueryParts:
    """Methods that return a list give tests that must all hold."""

    def __init__(self, query: str, job: Definition):
        self.query, self.job = query, job
        self.two_sided = bool(job.target_label)
        self.one_way = job.directed or self.two_sided
        self.name = literal(job.name)
        self.suggested = bare(job.suggested_type)
        self._numbers = count(1)

    def refuse(self, need: str) -> InputError:
        return InputError(f"The query {self.query!r} needs {need}.")

    # Nodes

    def labels(self, variable: str) -> Sequence[str]:
        if variable == "n":
            return list(self.job.key_of)
        return self.job.target_label if self.two_sided and variable[0] in "vw" else self.job.label

    def key_name(self, variable: str) -> str | None:
        self.job.require_key("A query")
        return self.job.key_of[self.labels(variable)[0]]

    def node(self, variable: str) -> str:
        return f"({variable}:{any_of(self.labels(variable))})"

    def lookup(self, variable: str, given: str) -> str:
        """Keys may repeat across labels, so with several, the `given` value may be [label, key]."""
        labels, key = self.labels(variable), bare(self.key_name(variable))
        value = f"([] + {given})[-1]" if len(labels) > 1 else given
        return f"({variable}:{any_of(labels)} {{{key}: {value}}})"

    def has_label(self, variable: str, given: str) -> list[str]:
        several = len(self.labels(variable)) > 1
        return [f"all(l IN ([] + {given})[..-1] WHERE l IN labels({variable}))"] * several

    def named(self, variable: str, given: str) -> list[str]:
        """Beyond `lookup`: the value names this node and no other of the job."""
        if len(self.labels(variable)) == 1:
            return []
        namesake = f"{variable}_namesake"
        same = all_of(
            [
                f"{namesake} <> {variable}",
                *self.has_label(namesake, given),
                *self.selected(namesake),
            ]
        )
        other = f"NOT EXISTS {{ MATCH {self.lookup(namesake, given)} WHERE {same} }}"
        return [*self.has_label(variable, given), other]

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
        return [*self.selected(other), *rule_cypher.sees(self.job, viewer, other)]

    def gets_list(self, viewer: str) -> list[str]:
        return [*self.selected(viewer), *rule_cypher.gets_list(self.job, viewer)]

    def may_suggest(self, viewer: str, target: str) -> list[str]:
        """Every rule on the pair, for a viewer that gets a list."""
        allowed = rule_cypher.may_suggest(self.job, viewer, target)
        if self.job.rel_where and viewer[0] != "w":  # Two items have no relationship to fail it.
            rejected = self.link(f"({viewer})", f"({target})", failing=True)
            allowed.append(f"NOT EXISTS {{ {rejected} }}")
        return [f"{target} <> {viewer}", *self.sees(viewer, target), *allowed]

    def unlinked(self, source: str, target: str) -> list[str]:
        if self.job.include_linked or self.job.cypher:
            return []
        return [f"NOT EXISTS {{ {self.link(f'({source})', f'({target})')} }}"]

    # Links

    def suggestion(self, variable: str = "") -> str:
        return f"-[{variable}:{self.suggested} {{job: {self.name}}}]-"

    def link(
        self, start: str, end: str, variable: str = "", any_way: bool = False, failing: bool = False
    ) -> str:
        """The pattern of a link between two node patterns. With users and items, the user starts.

        It follows the direction of a directed job, unless `any_way`. With `failing`, it is instead
        the pattern of what would be a link but for `rel_where`.
        """
        job = self.job
        if job.cypher:
            raise self.refuse("links that it can follow, which a query of your own does not give")
        if job.via and variable:
            raise self.refuse("links that are relationships, not paths through via")
        if job.via:
            return (
                start
                + self._through_middle(self.two_sided or job.directed > any_way, failing)
                + end
            )
        arrow = "->" if job.directed and not any_way else "-"
        if job.rel_where:
            variable = variable or f"r{next(self._numbers)}"
        test = "".join(f" WHERE {each}" for each in self.tested([variable], failing))
        return f"{start}-[{variable}:{any_of(job.rel)}{test}]{arrow}{end}"

    def tested(self, relationships: Sequence[str], failing: bool = False) -> list[str]:
        """Whether all meet `rel_where`, or with `failing` not all. Where it is null, it fails."""
        each = f"{'NOT ' * failing}all(r IN [{', '.join(relationships)}]"
        bracketed = meets(self.job.rel_where, "n")
        return [f"{each} WHERE coalesce({condition}, false))" for condition in bracketed]

    def _through_middle(self, one_way: bool, failing: bool) -> str:
        first, second = any_of(self.job.rel), any_of(self.job.target_rel or self.job.rel)
        number = next(self._numbers)
        middle = f"m{number}:{bare(self.job.via)} WHERE {self._is_small(f'm{number}')}"
        a, b = f"a{number}", f"b{number}"
        if one_way or first == second:
            if not self.job.rel_where:
                return f"-[:{first}]-({middle})-[:{second}]-"
            test = self.tested([a, b] if first == second else [b], failing)[0]
            return f"-[{a}:{first}]-({middle})-[{b}:{second} WHERE {test}]-"
        # Either end may be the sender, but two recipients of one message are not linked.
        forth = all_of([f"{a}:{first}", f"{b}:{second}", *self.tested([b], failing)])
        back = all_of([f"{a}:{second}", f"{b}:{first}", *self.tested([a], failing)])
        roles = f"({forth}) OR ({back})"
        return f"-[{a}:{first}|{second}]-({middle})-[{b}:{first}|{second} WHERE {roles}]-"

    def _is_small(self, middle: str) -> str:
        """A group that the job skips for its size makes no links here either."""

        def size(types: Sequence[str], member: str) -> str:
            pattern = f"({middle})-[:{any_of(types)}]-{self.node(member)}"
            tests = f" WHERE {all_of(found)}" if (found := self.selected(member)) else ""
            return f"COUNT {{ MATCH {pattern}{tests} RETURN DISTINCT {member} }}"

        job = self.job
        members, others = size(job.rel, "u_member"), size(job.target_rel or job.rel, "v_member")
        return is_small_group(job, members, others)


def where(*tests: str | list[str]) -> str:
    """A WHERE clause on lines of its own, or nothing."""
    every = [each for test in tests for each in listed(test)]
    return "\nWHERE " + all_of(every, "\n  ") if every else ""
