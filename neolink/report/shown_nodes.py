"""Which nodes and links of a large graph the report shows. It depends on the links alone."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from neolink.graph import Graph
from neolink.graph.links import Links

MOST_DRAWN = 700
MOST_SEARCHABLE = 12_000
_GROWTH_STEP = 50
_MOST_LINKS_DRAWN = 1_500
_TIES_FOR_EACH_NODE = 3


class ShownNodes(NamedTuple):
    drawn: np.ndarray
    searchable: np.ndarray  # begins with the drawn nodes


def report_nodes(graph: Graph) -> pd.Index:
    """The keys whose lists the report can show: pass them to `suggest` as `sources`."""
    rows = np.sort(choose_nodes(graph.links).searchable)
    return graph.keys.index[rows[graph.rules.sources[rows]]]


def choose_nodes(links: Links) -> ShownNodes:
    """The best-connected nodes. The drawn ones grow along links, so that they hang together."""
    order = _by_connections(links)
    chosen, reached = np.zeros(links.n, bool), np.zeros(links.n, bool)
    for _ in range(MOST_DRAWN // _GROWTH_STEP):
        left = order[~chosen[order]]
        step = np.concatenate([left[reached[left]][:_GROWTH_STEP], left[~reached[left]]])
        for node in step[:_GROWTH_STEP]:
            chosen[node] = reached[links.both.neighbors(node)] = True
    drawn = order[chosen[order]]
    return ShownNodes(drawn, np.concatenate([drawn, order[~chosen[order]]])[:MOST_SEARCHABLE])


def _by_connections(links: Links) -> np.ndarray:
    """Nodes by falling degree. Users and items take turns."""
    order = np.argsort(-links.both.degrees, kind="stable")
    is_user = order < links.n_users
    turn = np.where(is_user, np.cumsum(is_user), np.cumsum(~is_user))
    return order[np.argsort(turn, kind="stable")]


def strongest_ties(links: Links, drawn: np.ndarray) -> tuple[np.ndarray, int]:
    """The links to draw, as a symmetric matrix over `drawn`, and how many there are among them.

    Where all would be a tangle, each node keeps those that short walks follow most often.
    """
    linked = links.both.matrix(np.ones(len(links.both.indices), bool))[drawn][:, drawn].toarray()
    count = int(linked.sum()) // 2
    if count <= _MOST_LINKS_DRAWN:
        return linked, count
    scale = np.maximum(linked.sum(axis=1), 1) ** -0.5
    step = linked * scale * scale[:, None]
    two_steps = step @ step
    walks = (two_steps + two_steps @ step) * scale * scale[:, None]  # Or hubs would take every tie.
    # Rounded, so that the order of a threaded sum cannot break a tie.
    strength = np.where(linked, walks, -1).round(12)
    best = np.argsort(-strength, axis=1, kind="stable")[:, :_TIES_FOR_EACH_NODE]
    kept = np.zeros_like(linked)
    np.put_along_axis(kept, best, True, axis=1)
    return (kept | kept.T) & linked, count
