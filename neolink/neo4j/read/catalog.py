"""Questions about a selection that are answered without reading it: its names and its size."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from neolink import checks
from neolink.errors import InputError, unknown_name
from neolink.jobs.definition.options import CONDITIONS, JOB_LABEL, Definition
from neolink.neo4j import rule_cypher
from neolink.neo4j.quoting import any_of, quote
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.selection import all_of, group_links, is_selected, is_small_group

_UNTYPED_STEP = re.compile(r"\)<?-(\[[^:\]]*\])?->?\(")
_NAMED_TYPES = re.compile(r"(?<!NOT )\btype\(\w+\) (=|IN) ", re.IGNORECASE)
# In a plan: what can open a file or an address, or run other code. Index look-ups cannot.
_REACHES_OUT = re.compile(
    r"\bLoad ?CSV\b|CALL (?!db\.index\.)[\w`]|\bapoc\.cypher\.", re.IGNORECASE
)
_SHORTEST_STEM = 3
_FILLERS = {"was", "user", "with"}


class Size(NamedTuple):
    """`edges` counts rows, repeats included, and links that lead out of the selection."""

    nodes: int
    edges: int


def check_selection(scanner: Scanner, selection: Definition) -> None:
    """Refuse misspelt labels and types, and Cypher of the user's that is faulty or writes."""
    check_names(scanner, selection)
    check_cypher(scanner, selection)


def check_names(scanner: Scanner, selection: Definition) -> None:
    labels, types = (names_in_use(scanner, name) for name in ("labels", "relationshipTypes"))
    checks.check_names("label", [*selection.key_of, *checks.listed(selection.via)], labels)
    needed = (*(() if selection.cypher else selection.rel), *selection.target_rel)
    checks.check_names("relationship type", [*needed, *selection.context], types)
    # Nobody may have blocked or dismissed anyone yet, so there an unused type has to look misspelt.
    named = set(rule_cypher.ban_types(selection, selection.options(rule_cypher.BANS)))
    others = set(types) - {*needed, *rule_cypher.ban_types(selection), selection.suggested_type}
    for name in sorted(named - set(types)):
        if any(part.strip() in types for part in name.split(",")):
            raise InputError(f"There is no relationship type {name!r}. Give several as a list.")
        if (meant := _look_alike(name, others)) and not _was_in_use(scanner, selection, name):
            raise InputError(f"There is no relationship type {name!r}. Did you mean {meant!r}?")


def check_cypher(scanner: Scanner, selection: Definition) -> None:
    for option in selection.options((*CONDITIONS, "cypher")):
        _check_typed(selection, option, _steps_of(scanner, selection, option))


def check_remembered(scanner: Scanner, selection: Definition, options: Iterable[str]) -> None:
    """Refuse Cypher from a job's node that does more than read the graph."""
    try:
        for option in options:
            if _REACHES_OUT.search(_steps_of(scanner, selection, option)):
                raise InputError(
                    f"Its {option} loads a file or calls a procedure, which only Cypher that you "
                    "give yourself may do. Give the job's selection too, or its file."
                )
    except InputError as error:
        raise InputError(
            f"The remembered definition of the job {selection.name!r} is refused. {error}"
        ) from None


def explain_query(scanner: Scanner, selection: Definition) -> tuple[list[str], str]:
    """The columns of the user's query, and the steps of its plan."""
    columns, steps = _explain(scanner, "cypher", f"{as_subquery(selection)} RETURN *")
    if not {"source", "target"} <= set(columns):
        raise InputError(
            f"The cypher must return the keys as source and target, but returns {columns}."
        )
    return columns, steps


def _steps_of(scanner: Scanner, selection: Definition, option: str) -> str:
    """The steps of the plan for the user's query, or for one of the conditions."""
    if option == "cypher":
        return explain_query(scanner, selection)[1]
    condition = getattr(selection, option)
    steps = _explain(scanner, option, f"MATCH (n) WHERE (\n{condition}\n) RETURN n")[1]
    # Text that closes the bracket around it parses only there. What parses here too is one
    # expression, and so means the same in every query that it is put into.
    _explain(scanner, option, f"MATCH (n) RETURN CASE WHEN\n{condition}\nTHEN 1 END AS met")
    return steps


def _check_typed(selection: Definition, option: str, steps: str) -> None:
    """Refuse a pattern that matches any type, unless the query goes on to rule suggestions out."""
    ours = selection.suggested_type
    # The text may name the type in a comment, and the plan shows quoted text as a parameter.
    tests_ours = ours in getattr(selection, option) and (ours in steps or "type(" in steps.lower())
    if _UNTYPED_STEP.search(steps) and not (tests_ours or _NAMED_TYPES.search(steps)):
        raise InputError(
            f"The {option} has a relationship without a type, which would read suggestions as "
            f"links. Name the types, or write -[:!{ours}]-."
        )


def as_subquery(selection: Definition) -> str:
    return f"CALL () {{\n{(selection.cypher or '').strip().rstrip(';')}\n}}"


def arrow(selection: Definition) -> str:
    """A link between a user and an item has no direction, so it may be stored either way."""
    return "-" if selection.target_label else "->"


def measure(scanner: Scanner, selection: Definition) -> Size:
    """Count the selection on the server. An empty one is an error."""
    degree = "0"
    if selection.stores_links:
        step = f"-[:{any_of(selection.rel)}]{arrow(selection)}"
        degree = f"CASE WHEN n:{any_of(selection.label)} THEN COUNT {{ (n){step}() }} ELSE 0 END"
    query = f"MATCH (n) WHERE {is_selected(selection)} RETURN count(n), sum({degree})"
    nodes, edges = scanner.read(query)[0]
    if not nodes:
        raise no_nodes(scanner, selection.label, "where", selection.where)
    if selection.cypher:
        edges = scanner.read(f"{as_subquery(selection)} RETURN count(*)")[0][0]
    elif selection.via:
        edges = _count_group_links(scanner, selection)
    return Size(nodes, edges)


def reach(scanner: Scanner, selection: Definition) -> dict[str, int | None]:
    """How many nodes the rules let have a list, and appear in one. None without such rules."""
    rules = rule_cypher.gets_list(selection, "n"), rule_cypher.may_appear(selection, "n")
    tenant = rule_cypher.tenant(selection, "n")
    if not (tenant or any(rules)):
        return {"sources": None, "targets": None}
    sides = selection.label, selection.target_label or selection.label
    source, target = (
        f"count(CASE WHEN {all_of([f'n:{any_of(labels)}', *tests])} THEN 1 END)"
        for labels, tests in zip(sides, rules, strict=True)
    )
    shared = tenant or "true"
    # A node that is alone in its tenant has nobody to meet.
    found = scanner.read(
        f"MATCH (n) WHERE {is_selected(selection)} WITH {shared} AS tenant, count(n) AS members, "
        f"{source} AS sources, {target} AS targets WHERE tenant IS NOT NULL AND members > 1 "
        "RETURN sum(sources) AS sources, sum(targets) AS targets"
    )
    return dict(found[0])


def no_nodes(
    scanner: Scanner, labels: Iterable[str], option: str, condition: str | None
) -> InputError:
    """The error for a condition that selects nothing."""
    known = names_in_use(scanner, "propertyKeys")
    for name in re.findall(r"\bn\.(\w+)", condition or ""):
        if name not in known:
            return unknown_name("property", name, known)
    cause = f"meets {option}={' '.join(condition.split())!r}" if condition else "is left"
    return InputError(f"The selection is empty: no {' or '.join(labels)} node {cause}.")


def _count_group_links(scanner: Scanner, selection: Definition) -> int:
    """From degrees where they suffice, which is quick, but counts unselected members too."""
    onward = selection.target_rel or selection.rel
    by_label = selection.target_label and onward == selection.rel
    members, others = (
        f"COUNT {{ (m)-[:{any_of(types)}]-({f':{any_of(labels)}' if by_label else ''}) }}"
        for types, labels in ((selection.rel, selection.label), (onward, selection.target_label))
    )
    return scanner.read(
        f"MATCH (m:{quote(selection.via)}) WITH {members} AS members, {others} AS others "
        f"WHERE {is_small_group(selection, 'members', 'others')} "
        f"RETURN sum({group_links(selection, 'members', 'others')})"
    )[0][0]


def names_in_use(scanner: Scanner, what: str) -> list[str]:
    return [row[0] for row in scanner.read(f"CALL db.{what}()")]


def _was_in_use(scanner: Scanner, selection: Definition, name: str) -> bool:
    """Whether the job has run with relationships of this type, of which the last is now gone."""
    job = f"MATCH (j:{JOB_LABEL} {{name: $neolink_job}})"
    query = f"{job} WHERE $neolink_type IN [] + j.rule_types RETURN 1"
    return bool(scanner.read(query, job=selection.name, type=name))


def _look_alike(name: str, known: Iterable[str]) -> str | None:
    """The name that this one may be a slip for, or another form of: BLOCKS for HAS_BLOCKED."""

    def stems(text: str) -> set[str]:
        words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text).casefold())
        bare = {re.sub(r"(ing|ed|es|s|e)$", "", word) for word in words}
        return {stem for stem in bare if len(stem) >= _SHORTEST_STEM} - _FILLERS

    for other in sorted(each for each in known if each.casefold() != f"un{name.casefold()}"):
        likeness = difflib.SequenceMatcher(None, name.casefold(), other.casefold()).ratio()
        if likeness >= 0.8 or (stems(name) and stems(name) == stems(other)):
            return other
    return None


def _explain(scanner: Scanner, option: str, query: str) -> tuple[list[str], str]:
    """A query's columns and plan. READ mode only routes a query, so its type is checked too."""

    def explain(transaction: Any) -> tuple[list[str], Any]:
        result = transaction.run(f"EXPLAIN {query}", dict(scanner.params))
        return list(result.keys()), result.consume()

    try:
        columns, summary = scanner.connection.transact(explain)
    except InputError as error:
        raise InputError(f"Check {option}. {error}") from None
    if summary.query_type != "r":
        raise InputError(f"The Cypher in {option} writes to the database. It may only read.")
    return columns, _steps(summary.plan)


def _steps(plan: Mapping[str, Any]) -> str:
    step = f"{plan['operatorType'].partition('@')[0]} {plan.get('args', {}).get('Details', '')}"
    return "\n".join([step, *map(_steps, plan.get("children", ()))])
