"""Communities of high modularity, by igraph's Leiden algorithm."""

import random
import threading

import numpy as np

from neolink.errors import import_extra
from neolink.graph.links import Links
from neolink.measures.components import number_by_size

# igraph draws from one generator for the whole process.
_generator_lock = threading.Lock()


def communities(
    links: Links, *, resolution: float = 1.0, weighted: bool = True, seed: int = 0
) -> np.ndarray:
    """Each node's community, numbered by size. Direction is ignored; opposite links add up."""
    igraph = import_extra("igraph", "communities")
    weight = links.weight if weighted and links.weight is not None else np.ones(len(links))
    kept = weight > 0
    if not kept.any():
        return np.arange(links.n)
    graph = igraph.Graph(links.n, np.column_stack([links.source[kept], links.target[kept]]))
    with _generator_lock:
        igraph.set_random_number_generator(random.Random(seed))
        try:
            found = graph.community_leiden("modularity", weight[kept].tolist(), resolution)
        finally:
            igraph.set_random_number_generator(random)  # igraph's default
    return number_by_size(np.array(found.membership))
