"""Degree: the number of a node's links, or the sum of their weights."""

import numpy as np
import pandas as pd

from neolink.checks import check_names
from neolink.graph import Graph, links_of
from neolink.graph.links import Links
from neolink.measures.measure_series import measure_series

_NAME_BY_DIRECTION = {"both": "degree", "in": "in_degree", "out": "out_degree"}


def degree(graph: Graph, *, direction: str = "both", weighted: bool = False) -> pd.Series:
    """The number of a node's links, or with `weighted` the sum of their weights.

    In a directed graph, `direction` is "in", "out", or "both" for their sum.
    """
    check_names("direction", [direction], _NAME_BY_DIRECTION)
    values = node_degrees(links_of(graph), direction, weighted)
    return measure_series(graph, _NAME_BY_DIRECTION[direction], values)


def in_degree(graph: Graph, *, weighted: bool = False) -> pd.Series:
    """`degree` over the links that come in."""
    return degree(graph, direction="in", weighted=weighted)


def out_degree(graph: Graph, *, weighted: bool = False) -> pd.Series:
    """`degree` over the links that go out."""
    return degree(graph, direction="out", weighted=weighted)


def node_degrees(links: Links, direction: str = "both", weighted: bool = False) -> np.ndarray:
    """`degree` by node number. An undirected link counts once at each end, for any direction."""
    if weighted and links.weight is not None:
        # Without links, numpy would give integers.
        ends = links.source, links.target
        out, into = (np.bincount(end, links.weight, links.n).astype(np.float64) for end in ends)
    elif links.directed:
        out, into = links.out.degrees, links.into.degrees
    else:
        return links.both.degrees
    if links.directed and direction != "both":
        return out if direction == "out" else into
    return out + into
