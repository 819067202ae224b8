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
)


class Size(NamedTuple):
    """`edges` counts rows, repeats included, and links that lead out of the selection."""

    nodes: int
    edges: int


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
