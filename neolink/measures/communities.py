"""Communities: a partition of high modularity, by igraph's Leiden algorithm.

    modularity = the sum, over communities, of w / W - resolution * (d / 2W)²

w is the weight of the links inside a community, d its nodes' total weighted degree, and W the
weight of all links. Leiden, unlike Louvain, never leaves a community in unconnected pieces.
"""

import random
import threading

import numpy as np
import pandas as pd

from neolink.checks import check_number, check_seed
from neolink.errors import import_extra
from neolink.graph import Graph, links_of
from neolink.measures.group_numbers import number_by_size
from neolink.measures.measure_series import measure_series

# igraph draws from one generator for the whole process.
_generator_lock = threading.Lock()


def communities(
    graph: Graph, *, resolution: float = 1.0, weighted: bool = True, random_state: int = 0
) -> pd.Series:
    """Each node's Leiden community, numbered from 0, largest first. Needs igraph.

    A higher `resolution` gives smaller communities. Direction is ignored; opposite links add up.
    """
    links, seed = links_of(graph), check_seed(random_state)
    resolution = check_number("resolution", resolution, positive=True)
    igraph = import_extra("igraph", "communities")
    weight = links.weight if weighted and links.weight is not None else np.ones(len(links))
    kept = weight > 0
    if not kept.any():
        return measure_series(graph, "community", np.arange(links.n))
    copy = igraph.Graph(links.n, np.column_stack([links.source[kept], links.target[kept]]))
    with _generator_lock:
        igraph.set_random_number_generator(random.Random(seed))
        try:
            found = copy.community_leiden("modularity", weight[kept].tolist(), resolution)
        finally:
            igraph.set_random_number_generator(random)  # igraph's default
    return measure_series(graph, "community", number_by_size(np.array(found.membership)))
