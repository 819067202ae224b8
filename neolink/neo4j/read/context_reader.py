"""A selection's context: each relationship of the other types once, with its direction and time."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from neolink.graph import Graph, edge_values
from neolink.graph.context import Context
from neolink.graph.id_sets import as_ids, distinct, joined_ids
from neolink.neo4j.quoting import quote
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.link_reader import Edges
from neolink.neo4j.read.node_reader import Nodes
from neolink.neo4j.value_conversion import time_expression


def with_context(
    graph: Graph, scanner: Scanner, nodes: Nodes, beside_links: Mapping[str, Edges]
) -> Graph:
    """Add the job's context, and the rows that were read with the links and are none."""
    time = graph.schema.columns.get("time")

    def times_of(rows: Edges, name: str) -> np.ndarray | None:
        return edge_values.of_context(rows.details["time"], graph.links, name) if time else None

    by_id = {name: _read_type(scanner, nodes, name, time) for name in nodes.definition.context}
    ends = [end for rows in by_id.values() for end in (rows.source, rows.target)]
    things = distinct(*(ids[nodes.numbers(ids) < 0] for ids in ends))
    every = pd.Index(np.r_[nodes.ids, things])
    context = {
        name: Context(rows.source, rows.target, times_of(rows, name))
        for name, rows in beside_links.items()
    }
    for name, rows in by_id.items():
        source, target = every.get_indexer(rows.source), every.get_indexer(rows.target)
        context[name] = events = Context(source, target, times_of(rows, name))
        about_pairs = graph.bipartite and events.joins_pair(graph.links).any()
        if time and about_pairs and events.undated.all():
            note = f"No {name} relationship has the time {time!r}, so their order is not known."
            graph = replace(graph, notes=(*graph.notes, note))
    # A thing's key is not read. Its id stands in, spelt so that no key is taken for it.
    return graph.with_typed_events(context, "id(n) = " + pd.Index(things).astype(str))


def _read_type(scanner: Scanner, nodes: Nodes, name: str, time: str | None) -> Edges:
    """The relationships that touch a selected node, with ids as their ends."""
    columns = {"a": "id(a)", "b": "id(b)"}
    if time:
        value, via = f"r.{quote(time)}", nodes.definition.via
        if via:  # A relationship to an order is as old as the order, unless it has its own time.
            value = f"coalesce({value}, CASE WHEN b:{quote(via)} THEN b.{quote(time)} END)"
        columns["time"] = time_expression(value)

    def chunks(way: str) -> Iterator[tuple[np.ndarray, np.ndarray, pd.Series]]:
        for chunk in scanner.expand(np.sort(nodes.ids), [name], way, columns):
            yield as_ids(chunk["a"]), as_ids(chunk["b"]), pd.Series(chunk.get("time"))

    parts = list(chunks("->"))
    total = scanner.read(f"MATCH ()-[r:{quote(name)}]->() RETURN count(r)")[0][0]
    if sum(len(part[0]) for part in parts) != total:  # Some start outside the selection.
        for end, start, times in chunks("<-"):
            new = nodes.numbers(start) < 0
            parts.append((start[new], end[new], times[new] if time else times))
    source, target = (joined_ids(part[side] for part in parts) for side in (0, 1))
    times = pd.concat([part[2] for part in parts] or [pd.Series()], ignore_index=True)
    return Edges(source, target, {"time": times.rename(time)})
