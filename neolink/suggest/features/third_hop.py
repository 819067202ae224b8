"""The third hop of a meta-path, for a source whose own links may not be in the graph.

A source is its own closest peer, so much of a walk of three hops comes back to it and leaves again
by its own links. For a guest that part is summed apart, from its own rows:

    (Σ over a of first[u, a] * scale(a) * second[a, u]) * scale(u) * third[u, v]
"""

import numpy as np

from neolink.graph.links import Adjacency
from neolink.suggest.features.candidate_retrieval import BatchPairs, Walks
from neolink.suggest.features.hop_names import opposite
from neolink.suggest.features.meta_paths import MetaPath
from neolink.suggest.features.sparse_walks import (
    BY_ROOT_DEGREE,
    COUNT,
    LARGEST_TERM,
    look_up,
    row_sums,
)


def third_hop(walks: Walks, path: MetaPath, third: str, pairs: BatchPairs) -> np.ndarray:
    """As `Walks.pull` gives it."""
    origins, back = walks.origins, opposite(path.second)
    peers = walks.along(path.first, path.second)
    may_return = origins is not walks.prepared and back in origins.hops and third in origins.hops
    if not may_return or not (leaving := walks.look_up(walks.along(third), pairs)).any():
        return walks.pull(peers, third, pairs)
    itself = np.repeat(origins.anyone.node[walks.sources], np.diff(peers.indptr))
    found = walks.pull(peers.take(np.flatnonzero(peers.nodes != itself)), third, pairs)
    first = walks.along(path.first)
    weights = look_up(walks.along(back), Adjacency(*first[:2]), walks.scratch)[COUNT]
    terms = first.values.T * walks.prepared.hops[path.second].scale[first.nodes].T * weights
    returned = pairs.for_each(np.array([row_sums(first.indptr, each) for each in terms]))
    found[:LARGEST_TERM] += returned * leaving
    found[LARGEST_TERM] = np.maximum(found[LARGEST_TERM], returned[COUNT] * leaving[BY_ROOT_DEGREE])
    return found
