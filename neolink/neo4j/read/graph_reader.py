"""A selection as a `Graph`, with its attributes, context and rules."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from neolink.errors import InputError
from neolink.graph import Graph
from neolink.graph.edge_types import EdgeSchema
from neolink.jobs.definition.job_options import Definition
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.context_reader import with_context
from neolink.neo4j.read.link_reader import read_edges
from neolink.neo4j.read.node_reader import Nodes
from neolink.neo4j.read.rule_reader import RuleReader
from neolink.neo4j.read.selection_checks import no_nodes
from neolink.neo4j.read.selection_size import Size, measure
from neolink.neo4j.rule_cypher import read_rules
from neolink.neo4j.selection import link_types
from neolink.neo4j.value_conversion import attribute
from neolink.runtime import progress


class Reading(NamedTuple):
    """What a write needs to know of the read that its tables came from."""

    nodes: Nodes
    size: Size
    newest_time: float | None


def read_graph(scanner: Scanner, nodes: Nodes, show_progress: bool) -> tuple[Graph, Reading]:
    definition = nodes.definition
    n_users = sum(len(nodes.keys.kinds[label]) for label in definition.label)
    if not n_users or (definition.target_label and n_users == len(nodes)):
        empty = definition.target_label if n_users else definition.label
        raise no_nodes(scanner, empty, "where", definition.where)
    attributes = _attributes(scanner, nodes) if definition.properties else None
    total = n_users if definition.stores_links else None
    with progress.bar("Reading", total, show_progress) as bar:
        edges = read_edges(scanner, nodes, bar)
    if not len(edges.source):
        raise _no_links(definition, edges.dropped)
    graph = Graph.from_rows(
        nodes.keys,
        edges.source,
        edges.target,
        nodes=attributes,
        directed=definition.directed,
        dropped=edges.dropped,
        **edges.details,
    )
    columns = {role: values.name for role, values in edges.details.items() if role != "group"}
    schema = EdgeSchema(tuple(link_types(definition)), columns)
    graph = replace(graph, schema=schema, notes=(*graph.notes, *edges.notes))
    if definition.context or edges.others:
        graph = with_context(graph, scanner, nodes, edges.others)
    rows = len(edges.source) + sum(edges.dropped.values())
    # The guard against a shrunk graph compares with the server's count, which may differ here.
    differs = definition.via or definition.target_label or (definition.cypher and edges.others)
    size = measure(scanner, definition) if differs else Size(len(nodes), rows)
    graph = read_rules(definition, graph, RuleReader(scanner, nodes))
    times = graph.links.events.time
    newest = None if times is None or not len(times) else float(times.max())
    return graph, Reading(nodes, size, newest)


def _attributes(scanner: Scanner, nodes: Nodes) -> pd.DataFrame:
    stored = nodes.properties(scanner, nodes.definition.properties)
    columns = {name: attribute(values) for name, values in stored.items()}
    for name, column in columns.items():
        if column.isna().all():
            nodes.check_property(scanner, name)
    return pd.DataFrame(columns).set_axis(nodes.keys.index)


def _no_links(definition: Definition, dropped: Mapping[str, int]) -> InputError:
    ends = " or ".join(definition.label)
    if definition.target_label:
        ends += f" and {' or '.join(definition.target_label)}"
    links = "row of the cypher" if definition.cypher else f"{' or '.join(definition.rel)} link"
    through = f" through a {definition.via}" if definition.via else ""
    hint = "".join(f" Left out: {count:,} {cause}." for cause, count in dropped.items() if count)
    if hint and definition.stores_links and not definition.target_label:
        hint += " If they lead to another kind of node, name it with target_label or via."
    return InputError(
        f"The selection is empty: no {links} joins the selected {ends} nodes{through}.{hint}"
    )
