"""Item neighbours, as in item-based filtering: the few nodes that the same others link to.

    similarity(i, j) = sum over u that link to both of 1 / sqrt(d(u) * d(i) * d(j))

That is the cosine of i and j, except that a busy u counts less: its links say little about either.
In a graph with one kind of node, every node is an item.
"""

import numpy as np
import scipy.sparse as sp

from neolink.runtime.runner import Runner, split_by_work
from neolink.suggest.features.sparse_walks import (
    BY_ROOT_DEGREE,
    Filter,
    Hop,
    Vectors,
    new_scratch,
    push,
    strongest,
)
from neolink.suggest.model_config import ModelConfig

# 15 KiB of node numbers: under the bound in runtime/dask_arguments.py up to which a chunk travels
# inside its Dask task, with no round trip of its own.
_NODES_PER_CHUNK = 3840
_NODES_PER_BATCH = 128


def item_similarities(
    back: Hop, forth: Hop, anyone: Filter, n: int, config: ModelConfig, runner: Runner
) -> sp.csr_array:
    """Row i holds the similarity of i with each of its item neighbours."""
    chunks = split_by_work(np.arange(n, dtype=np.int32), 1, _NODES_PER_CHUNK)
    parts = list(
        runner.map(_rows, (back, forth, anyone, config), chunks, "Finding item neighbours")
    )
    return sp.vstack(parts, format="csr") if parts else sp.csr_array((0, 0), dtype=np.float32)


def _rows(
    back: Hop, forth: Hop, anyone: Filter, config: ModelConfig, chunk: np.ndarray
) -> sp.csr_array:
    norm, count, parts = back.norm, config.item_neighbors, []
    scratch = new_scratch(len(norm))
    for items in split_by_work(chunk, 1, _NODES_PER_BATCH):
        users = push(Vectors.at(items), back, items, config.visits // 4, scratch)
        reached = push(users, forth, items, config.visits, scratch)
        best = reached.take(strongest(reached, BY_ROOT_DEGREE, norm, count, anyone, items, scratch))
        own_norm = np.repeat(norm[items], np.diff(best.indptr))
        similarity = best.values[:, BY_ROOT_DEGREE] * norm[best.nodes] * own_norm
        rows = (similarity, best.nodes, best.indptr.astype(np.int32))
        parts.append(sp.csr_array(rows, shape=(len(items), len(norm))))
    return sp.vstack(parts, format="csr")
