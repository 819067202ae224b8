"""The number, or the total strength, of each node's links."""

from functools import reduce

import numpy as np

from neolink.graph.links import Links


def degree(links: Links, direction: str = "both", weighted: bool = False) -> np.ndarray:
    """Over the links that go "out", come "in", or "both". Undirected links do both, once."""
    sides = [direction] if links.directed and direction != "both" else ["out", "in"]
    if weighted and links.weight is not None:
        ends = (links.source if side == "out" else links.target for side in sides)
        return sum((np.bincount(end, links.weight, links.n) for end in ends), np.zeros(links.n))
    if not links.directed:
        return links.both.degrees
    return reduce(np.add, ((links.out if side == "out" else links.into).degrees for side in sides))
