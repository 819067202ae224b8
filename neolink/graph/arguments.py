"""Checks of the arguments that measures, pair scores and models have in common."""

from typing import Any

import numpy as np

from neolink.errors import InputError
from neolink.graph import Graph
from neolink.graph.id_sets import distinct
from neolink.graph.links import Links


def links_of(graph: Graph) -> Links:
    """Its links. Anything but a Graph is an error."""
    if not isinstance(graph, Graph):
        raise InputError(
            f"Give a neolink Graph, not {type(graph).__module__}.{type(graph).__name__}. "
            "Build one with Graph.from_edges or Graph.from_networkx."
        )
    return graph.links


def source_rows(graph: Graph, sources: Any) -> np.ndarray:
    """The ascending numbers of these keys, or for None of all the nodes that get lists."""
    if sources is None:
        return np.flatnonzero(graph.rules.sources)
    return distinct(graph.keys.rows(sources))
