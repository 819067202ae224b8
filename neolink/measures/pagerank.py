"""PageRank, global or personalised: where a random walk with restarts spends its time.

    x[v] = restart[v] + damping * the sum, over links u -> v, of x[u] * weight(u, v) / out_degree(u)

and x is then scaled to add up to 1. A walk at a dead end restarts like any other, which changes
only the total of x. So dead ends lose no mass, and need no term of their own.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from neolink.checks import check_number
from neolink.errors import InputError
from neolink.graph import Graph, links_of
from neolink.graph.edge_values import strengths
from neolink.graph.links import Links
from neolink.measures.degree import node_degrees
from neolink.measures.measure_series import measure_series
from neolink.measures.solvers.gauss_seidel import sum_walks
from neolink.measures.solvers.link_matrix import link_matrix

_DAMPING = 0.85


def pagerank(
    graph: Graph, *, damping: float = _DAMPING, personalization: Any = None, weighted: bool = True
) -> pd.Series:
    """The share of its time that a random walk spends at each node. The scores add up to 1.

    The walk follows a link with probability `damping`. Otherwise, and at a dead end, it restarts:
    anywhere, or at `personalization`, which is a key, a list of keys, or weights by key.
    """
    links = links_of(graph)
    damping = check_number("damping", damping, most=1, below=True)
    restarts = None if personalization is None else _restart_weights(graph, personalization)
    values = pagerank_scores(links, damping=damping, restarts=restarts, weighted=weighted)
    return measure_series(graph, "pagerank", values)


def pagerank_scores(
    links: Links,
    *,
    damping: float = _DAMPING,
    restarts: np.ndarray | None = None,
    weighted: bool = True,
    tolerance: float = 1e-10,
) -> np.ndarray:
    """`pagerank` by node number."""
    out_degree = node_degrees(links, "out", weighted)
    passed_on = np.divide(damping, out_degree, out=np.zeros(links.n), where=out_degree > 0)
    start = np.ones(links.n) if restarts is None else restarts / restarts.max()
    # The error is the last change divided by 1 - damping; but rounding never lets it reach 0.
    tolerance = max(tolerance * min((1 - damping) / 0.1, 1), 1e-14)
    visits = sum_walks(link_matrix(links, weighted), passed_on, start, tolerance=tolerance)
    return visits / visits.sum()


def _restart_weights(graph: Graph, personalization: Any) -> np.ndarray:
    if isinstance(personalization, Mapping | pd.Series):
        given = pd.Series(personalization, name="personalization")
        nodes, weights = graph.keys.rows(given.index), strengths(given)
    else:
        is_one_key = isinstance(personalization, tuple) and personalization in graph.keys.index
        keys = [personalization] if is_one_key else personalization
        nodes, weights = np.unique(graph.keys.rows(keys)), None
    restarts = np.bincount(nodes, weights, graph.n_nodes).astype(np.float64)
    if not restarts.any():
        raise InputError("personalization must give at least one node a weight above 0.")
    return restarts
