"""The links in `evaluate`'s `hidden`: a later graph, a table of any events, or key pairs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from neolink.errors import InputError
from neolink.graph import Graph, edge_values
from neolink.graph.edge_types import type_codes
from neolink.graph.event_table import columns_by_role, meets_rel_where
from neolink.graph.graph import rejected_ids
from neolink.graph.id_sets import among
from neolink.graph.keys import ENDS, Pairs, column, pair_frame
from neolink.graph.links import pair_ids


class LaterLinks(NamedTuple):
    links: pd.DataFrame  # with `source` and `target`
    rejected: pd.DataFrame  # the rows that fail `rel_where`
    times: np.ndarray  # of the links, if known; they say where to cut the graph's context

    @classmethod
    def of(cls, graph: Graph, later: Pairs | Graph) -> "LaterLinks":
        if isinstance(later, Graph):
            return _of_graph(graph, later)
        if isinstance(later, str) or not isinstance(later, Iterable):
            raise InputError(
                "hidden is a later Graph, a DataFrame of links, or a list of key pairs."
            )
        return _of_table(graph, later if isinstance(later, pd.DataFrame) else pair_frame(later))


def _of_graph(graph: Graph, later: Graph) -> LaterLinks:
    if (later.directed, later.bipartite) != (graph.directed, graph.bipartite):
        raise InputError(f"The later graph must be of the same kind: {later!r}, {graph!r}.")
    edges, links = later.edges, later.links
    rejected = among(pair_ids(links.source, links.target), rejected_ids(later.context, links))
    times = np.zeros(0) if links.events.time is None else links.events.time
    return LaterLinks(edges[~rejected], edges[rejected], times)


def _of_table(graph: Graph, table: pd.DataFrame) -> LaterLinks:
    rel, found, given = graph.schema.rel, columns_by_role(graph.schema, table), len(table)
    if "type" in found and (rel or graph.context):
        codes, types = type_codes(column(table, found["type"]))
        table = table[(np.isin(types, rel) if rel else ~np.isin(types, [*graph.context]))[codes]]
    met = meets_rel_where(graph.schema, table)
    if given and not met.any():
        raise InputError(
            f"None of the {given:,} rows of hidden is a link: each has another type than the "
            "graph's links, or fails rel_where."
        )
    table = table.assign(**{end: column(table, found.get(end, end)) for end in ENDS})
    times = None
    if "time" in found and graph.context:
        times = edge_values.of_context(column(table, found["time"])[met], graph.links, "hidden")
    return LaterLinks(table[met], table[~met], np.zeros(0) if times is None else times)
