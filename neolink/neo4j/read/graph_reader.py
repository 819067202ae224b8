"""A selection as a `Graph`, with its attributes, context and rules."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from neolink.errors import InputError
from neolink.graph import Graph
from neolink.graph.id_sets import distinct
from neolink.neo4j.read import catalog
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.link_reader import neighbours, read_edges
from neolink.neo4j.read.node_reader import Nodes, selected_ids
from neolink.neo4j.selection import Selection, Step, blocks, dismissals
from neolink.neo4j.value_conversion import attribute
from neolink.runtime import progress


class Reading(NamedTuple):
    """What a write needs to know of the read that its tables came from."""

    nodes: Nodes
    directed: bool
    size: catalog.Size
    newest_time: float | None


def read_graph(scanner: Scanner, nodes: Nodes, show_progress: bool) -> tuple[Graph, Reading]:
    selection = nodes.selection
    directed, properties = selection.directed, selection.properties
    named = selection.options(["weight", "cost", "time"])
    n_users = sum(len(nodes.keys.kinds[label]) for label in selection.label)
    if not n_users or (selection.target_label and n_users == len(nodes)):
        empty = selection.target_label if n_users else selection.label
        raise catalog.no_nodes(scanner, empty, "where", selection.where)
    attributes = _attributes(scanner, nodes, properties) if properties else None
    with progress.bar("Reading", n_users if selection.stores_links else None, show_progress) as bar:
        edges = read_edges(scanner, nodes, named, directed, bar)
    if not len(edges.source):
        raise _no_links(selection, edges.dropped)
    graph = Graph.from_rows(
        nodes.keys,
        edges.source,
        edges.target,
        nodes=attributes,
        directed=directed,
        dropped=edges.dropped,
        **edges.details,
    )
    graph = replace(graph, notes=(*graph.notes, *edges.notes))
    for name in selection.context:
        graph = graph.with_context(name, _memberships(scanner, nodes, name))
    rows = len(edges.source) + sum(edges.dropped.values())
    # The guard against a shrunk graph compares with the server's count, which may differ here.
    differs = selection.via or selection.target_label
    size = catalog.measure(scanner, selection) if differs else catalog.Size(len(nodes), rows)
    graph, times = _with_rules(graph, scanner, nodes), graph.links.events.time
    newest = None if times is None or not len(times) else float(times.max())
    return graph, Reading(nodes, graph.directed, size, newest)


def _attributes(scanner: Scanner, nodes: Nodes, names: Sequence[str]) -> pd.DataFrame:
    columns = {name: attribute(values) for name, values in nodes.properties(scanner, names).items()}
    for name, column in columns.items():
        if column.isna().all():
            nodes.check_property(scanner, name)
    return pd.DataFrame(columns).set_axis(nodes.keys.index)


def _memberships(scanner: Scanner, nodes: Nodes, name: str) -> pd.DataFrame:
    """Each node belongs to its neighbours by this type. A selected neighbour belongs to itself
    too, so that two nodes which the type joins directly share something."""
    member, thing = neighbours(scanner, nodes, np.sort(nodes.ids), [name], "-")
    itself = distinct(nodes.numbers(thing))
    itself = itself[itself >= 0]
    member, thing = np.r_[member, itself], np.r_[thing, nodes.ids[itself]]
    return nodes.keys.pair_table(member, member).assign(target=thing)


def _with_rules(graph: Graph, scanner: Scanner, nodes: Nodes) -> Graph:
    selection = nodes.selection

    def meeting(option: str, labels: Sequence[str]) -> pd.Index | None:
        if not (condition := getattr(selection, option)):
            return None
        numbers = nodes.numbers(selected_ids(scanner, selection, condition))
        keys = nodes.keys.index[numbers[numbers >= 0]]
        if not len(keys) or (keys.nlevels > 1 and not keys.isin(labels, level=0).any()):
            raise catalog.no_nodes(scanner, labels, option, condition)
        return keys

    in_use = set(catalog.names_in_use(scanner, "relationshipTypes"))
    notes = [
        f"No {name} relationship is in the database, or visible to this user, so it blocks no pair."
        for name in selection.exclude
        if name not in in_use
    ]

    def pairs(step: Step) -> pd.DataFrame | None:
        """Each relationship once, from its start: the rules know which hold both ways."""
        if not (used := sorted(in_use.intersection(step.types))):
            return None
        source, other = neighbours(scanner, nodes, np.sort(nodes.ids), used, "->")
        target = nodes.numbers(other)
        return nodes.keys.pair_table(source[target >= 0], target[target >= 0])

    return replace(graph, notes=(*graph.notes, *notes)).with_rules(
        sources=meeting("source_where", selection.label),
        targets=meeting("target_where", selection.target_label or selection.label),
        exclude=pairs(blocks(selection)),
        dismissed=pairs(dismissals(selection)),
        within=nodes.tenants(scanner, selection.within) if selection.within else None,
    )


def _no_links(selection: Selection, dropped: Mapping[str, int]) -> InputError:
    ends = " or ".join(selection.label)
    if selection.target_label:
        ends += f" and {' or '.join(selection.target_label)}"
    links = "row of the cypher" if selection.cypher else f"{' or '.join(selection.rel)} link"
    through = f" through a {selection.via}" if selection.via else ""
    hint = "".join(f" Left out: {count:,} {cause}." for cause, count in dropped.items() if count)
    if hint and selection.stores_links and not selection.target_label:
        hint += " If they lead to another kind of node, name it with target_label or via."
    return InputError(
        f"The selection is empty: no {links} joins the selected {ends} nodes{through}.{hint}"
    )
