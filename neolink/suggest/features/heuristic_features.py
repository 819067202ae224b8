"""Each heuristic's score, from the model's features: they order a source's targets alike.

A heuristic's own finder needs a source's row in the graph, so under a fallback these rank guests.
"""

from collections.abc import Callable

import numpy as np

from neolink.suggest.features.pair_features import Features

_Row = Callable[..., np.ndarray]  # the first of some features, by name, that the graph has


def _answers_first(row: _Row, answer: str, walk: str) -> np.ndarray:
    """As a feature, the walk is divided twice by the source's degree."""
    return np.log1p(1e6 * row(answer) + row(walk) * row("source out-degree") ** 2)


def _bought_most(row: _Row) -> np.ndarray:
    times = row(*(f"linked already: {hop}" for hop in ("times", "strong", "out", "all")))
    since = row("linked already: time since")
    demand = row("target trending", "target in-degree", "target degree")
    return times + 0.5 * (times > 0) * (1 - since) + 1e-3 * np.log1p(demand)


_SAME_TASTE = "out-in paths: random walk of 3"
_PEERS_LATELY = "recent links of peers: random walk of 3"
_FEATURES = {
    "common_neighbors": "links: common neighbours",
    "jaccard": "links: jaccard",
    "adamic_adar": "links: adamic-adar",
    "resource_allocation": "links: resource allocation",
    "rooted_pagerank": "links: rooted pagerank",
    "rp3beta": "links: rp3beta",
    "onward": "out-out paths: resource allocation",
    "same_taste": _SAME_TASTE,
    "trending": "target trending",
    "recent_two_hops": "recent links: resource allocation",
    "recent_three_hops": "recent links: random walk of 3",
    "peers_lately": _PEERS_LATELY,
}


def heuristic_scores(name: str, features: Features) -> np.ndarray:
    """0 where the heuristic does not arrive, and everywhere for one that no feature stands for."""

    def row(*names: str) -> np.ndarray:
        known = [each for each in names if each in features.names] or [""]
        return features.named((known[0],))[0].astype(np.float64)

    match name:
        case "popularity":
            return row("target in-degree", "target degree")
        case "katz":  # That of all links ignores directions, so there it only breaks ties.
            return 1e3 * row("out-out paths: common neighbours") + row("links: katz")
        case "reciprocal":
            return _answers_first(row, "reverse link: in", _SAME_TASTE)
        case "recent_reciprocal":
            return _answers_first(row, "reverse link: newest in", _PEERS_LATELY)
        case "bought_most":
            return _bought_most(row)
    return row(_FEATURES.get(name, ""))
