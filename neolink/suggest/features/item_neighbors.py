"""Each node's twins: the few nodes that the same others link to, as in item-based filtering."""

import numpy as np
import scipy.sparse as sp

from neolink.runtime.runner import Runner, split_by_work
from neolink.suggest.features.sparse_walks import (
    NORMALIZED,
    Gate,
    Hop,
    Vectors,
    push,
    scratch,
    strongest,
)

_NODES_PER_CHUNK = 3840
_NODES_PER_BATCH = 128


def twin_matrix(
    back: Hop, forth: Hop, anyone: Gate, n: int, count: int, visits: int, runner: Runner
) -> sp.csr_array:
    """Row v holds the cosine of v with each twin. A busy node that links to both counts less."""
    chunks = split_by_work(np.arange(n, dtype=np.int32), 1, _NODES_PER_CHUNK)
    shared = (back, forth, anyone, count, visits)
    parts = list(runner.map(_twins_of, shared, chunks, "Finding similar nodes"))
    return sp.vstack(parts, format="csr") if parts else sp.csr_array((0, 0), dtype=np.float32)


def _twins_of(
    back: Hop, forth: Hop, anyone: Gate, count: int, visits: int, chunk: np.ndarray
) -> sp.csr_array:
    size, parts = len(back.damping), []
    slots = scratch(size)
    for nodes in split_by_work(chunk, 1, _NODES_PER_BATCH):
        linkers = push(Vectors.at(nodes), back, nodes, visits // 4, slots)
        peers = push(linkers, forth, nodes, visits, slots)
        best = peers.take(strongest(peers, NORMALIZED, back.damping, count, anyone, nodes, slots))
        own = np.repeat(back.damping[nodes], np.diff(best.indptr))
        parts.append((best.values[:, NORMALIZED] * back.damping[best.nodes] * own, best))
    lengths = np.concatenate([[0], *(np.diff(best.indptr) for _, best in parts)])
    cosines = np.concatenate([cosine for cosine, _ in parts])
    twins = np.concatenate([best.nodes for _, best in parts])
    indptr = np.cumsum(lengths, dtype=np.int32)
    return sp.csr_array((cosines, twins, indptr), shape=(len(chunk), size))
