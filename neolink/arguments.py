"""Checks of the arguments that measures, pair scores and models have in common."""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from neolink.errors import InputError, unknown_name
from neolink.graph import Graph
from neolink.ids import distinct
from neolink.links import Links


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


def check_names(what: str, given: str | Iterable[str], known: Collection[str]) -> list[str]:
    """The distinct names, in order, from one name or several. An unknown one is an error."""
    names = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise unknown_name(what, name, known)
    return list(dict.fromkeys(names))
