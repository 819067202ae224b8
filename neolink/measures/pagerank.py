"""PageRank, plain or personalised."""

import numpy as np

from neolink.graph.links import Links
from neolink.measures.degree import degree
from neolink.measures.linear import sum_walks
from neolink.measures.matrix import LinkMatrix


def pagerank(
    links: Links,
    *,
    damping: float = 0.85,
    personalization: np.ndarray | None = None,
    weighted: bool = True,
    tolerance: float = 1e-10,
) -> np.ndarray:
    """The share of its time that a random walk spends at each node.

    The walk restarts with probability 1 - damping, and at every dead end, at a node drawn in
    proportion to `personalization`.
    """
    if links.n == 0:
        return np.zeros(0)
    leaving = degree(links, "out", weighted)
    passed_on = np.divide(damping, leaving, out=np.zeros(links.n), where=leaving > 0)
    start = np.ones(links.n) if personalization is None else personalization / personalization.max()
    # The error is the last change divided by 1 - damping; but rounding never lets it reach 0.
    tolerance = max(tolerance * min((1 - damping) / 0.1, 1), 1e-14)
    # Walks that end at a dead end restart like all others, so they only change the total.
    visits = sum_walks(LinkMatrix.of(links, weighted).sliced(), passed_on, start, tolerance)
    return visits / visits.sum()
