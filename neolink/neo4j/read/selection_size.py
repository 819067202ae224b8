"""How large a selection is, counted on the server without reading it."""

from typing import NamedTuple

from neolink.jobs.definition.job_options import Definition
from neolink.neo4j import rule_cypher
from neolink.neo4j.quoting import any_of, quote
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.selection_checks import no_nodes
from neolink.neo4j.selection import (
    all_of,
    arrow,
    as_subquery,
    group_links,
    is_selected,
    is_small_group,
    link_types,
)


class Size(NamedTuple):
    """`edges` counts rows, repeats included, and links that lead out of the selection."""

    nodes: int
    edges: int


def measure(scanner: Scanner, definition: Definition) -> Size:
    """Count the selection on the server. An empty one is an error."""
    degree = "0"
    if definition.stores_links:
        step = f"-[:{any_of(definition.rel)}]{arrow(definition)}"
        degree = f"CASE WHEN n:{any_of(definition.label)} THEN COUNT {{ (n){step}() }} ELSE 0 END"
    query = f"MATCH (n) WHERE {is_selected(definition)} RETURN count(n), sum({degree})"
    nodes, edges = scanner.read(query)[0]
    if not nodes:
        raise no_nodes(scanner, definition.label, "where", definition.where)
    if definition.cypher:
        edges = scanner.read(f"{as_subquery(definition)} RETURN count(*)")[0][0]
    elif definition.via:
        edges = _count_group_links(scanner, definition)
    return Size(nodes, edges)


def reach(scanner: Scanner, definition: Definition) -> dict[str, int | None]:
    """How many nodes the rules let have a list and appear in one, and how many relationships they
    let be links. None without such rules."""
    return {**_count_ruled_nodes(scanner, definition), "links": _count_met(scanner, definition)}


def _count_met(scanner: Scanner, definition: Definition) -> int | None:
    if not definition.rel_where:
        return None
    labels, step = definition.label, f"{arrow(definition)}()"
    if definition.via:
        labels, step = definition.target_label or labels, f"-(:{quote(definition.via)})"
    return scanner.read(
        f"MATCH (n:{any_of(labels)}) WHERE {is_selected(definition)} "
        f"MATCH (n)-[r:{any_of(link_types(definition))}]{step} "
        f"WITH r WHERE (\n{definition.rel_where}\n) RETURN count(*)"
    )[0][0]


def _count_ruled_nodes(scanner: Scanner, definition: Definition) -> dict[str, int | None]:
    rules = rule_cypher.gets_list(definition, "n"), rule_cypher.may_appear(definition, "n")
    tenant = rule_cypher.tenant(definition, "n")
    if not (tenant or any(rules)):
        return {"sources": None, "targets": None}
    sides = definition.label, definition.target_label or definition.label
    source, target = (
        f"count(CASE WHEN {all_of([f'n:{any_of(labels)}', *tests])} THEN 1 END)"
        for labels, tests in zip(sides, rules, strict=True)
    )
    shared = tenant or "true"
    # A node that is alone in its tenant has nobody to meet.
    found = scanner.read(
        f"MATCH (n) WHERE {is_selected(definition)} WITH {shared} AS tenant, count(n) AS members, "
        f"{source} AS sources, {target} AS targets WHERE tenant IS NOT NULL AND members > 1 "
        "RETURN sum(sources) AS sources, sum(targets) AS targets"
    )
    return dict(found[0])


def _count_group_links(scanner: Scanner, definition: Definition) -> int:
    """From degrees where they suffice, which is quick, but counts unselected members too."""
    onward = definition.target_rel or definition.rel
    by_label = definition.target_label and onward == definition.rel
    members, others = (
        f"COUNT {{ (m)-[:{any_of(types)}]-({f':{any_of(labels)}' if by_label else ''}) }}"
        for types, labels in ((definition.rel, definition.label), (onward, definition.target_label))
    )
    return scanner.read(
        f"MATCH (m:{quote(definition.via)}) WITH {members} AS members, {others} AS others "
        f"WHERE {is_small_group(definition, 'members', 'others')} "
        f"RETURN sum({group_links(definition, 'members', 'others')})"
    )[0][0]
