"""Item neighbours, as in item-based filtering: the few nodes that the same others link to.

    similarity(i, j) = sum over u that link to both of 1 / sqrt(d(u) * d(i) * d(j))

That is the cosine of i and j, except that a busy u counts less: its links say little about either.
In a graph with one kind of node, every node is an item.

With times, the walk from i to j goes through a source's steps in place of the source: from a step
with i, to one up to five later at 0.6 for each step between, to j. That tells what follows what.
Staying in the step tells what is bought together.
"""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from neolink.graph.links import Adjacency
from neolink.runtime.runner import Runner, split_by_work
from neolink.suggest.features.history import EventRows
from neolink.suggest.features.own_hops import STEP_FADE
from neolink.suggest.features.sparse_walks import (
    BY_ROOT_DEGREE,
    Filter,
    Hop,
    Vectors,
    new_scratch,
    push,
    strongest,
)

# 15 KiB of node numbers: under the bound in runtime/dask_arguments.py up to which a chunk travels
# inside its Dask task, with no round trip of its own.
_NODES_PER_CHUNK = 3840
_NODES_PER_BATCH = 128
_STEPS_AHEAD = 5


def item_similarities(
    anyone: Filter,
    items: np.ndarray,
    runner: Runner,
    hops: Sequence[Hop],
    norm: np.ndarray,
    count: int,
    visits: int,
) -> Hop:
    """From each of the `items` to the `count` that the hops lead to most, by the `norm` of each."""
    chunks = split_by_work(items.astype(np.int32), 1, _NODES_PER_CHUNK)
    shared = (tuple(hops), norm, anyone, count, visits)
    parts = [(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0, np.float32))]
    for found in runner.map(_rows, shared, chunks, "Finding item neighbours"):
        parts += found
    lengths = np.zeros(len(norm) + 1, np.int64)
    lengths[items + 1], nodes, weights = map(np.concatenate, zip(*parts, strict=True))
    return Hop.along(Adjacency(np.cumsum(lengths), nodes), weights)


def step_hops(events: EventRows) -> tuple[Hop, Hop, Hop]:
    """From an item to the steps that hold it, on to the following steps, and to their items."""
    step, row, _ = events.steps
    held = sp.csr_array((np.ones(len(step), bool), (step, events.other)), (len(row), events.n_rows))
    gaps = np.arange(1, _STEPS_AHEAD + 1)
    follows = gaps <= events.steps.back[:, None]
    later = (np.arange(len(row), dtype=np.int32)[:, None] + gaps.astype(np.int32))[follows]
    fading = np.broadcast_to(STEP_FADE ** (gaps - 1), follows.shape)[follows]
    onward = Adjacency(np.r_[0, np.cumsum(follows.sum(axis=1))], later)
    return Hop.of(held.T.tocsr()), Hop.along(onward, fading), Hop.of(held)


def _rows(
    hops: tuple[Hop, ...],
    norm: np.ndarray,
    anyone: Filter,
    count: int,
    visits: int,
    chunk: np.ndarray,
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each batch: the lengths of its rows, their nodes, and the similarities."""
    scratch, parts = new_scratch(max(len(hop.norm) for hop in hops)), []
    for items in split_by_work(chunk, 1, _NODES_PER_BATCH):
        reached = Vectors.at(items)
        for place, hop in enumerate(hops, 1):
            budget = visits if place == len(hops) else visits // 4
            reached = push(reached, hop, items, budget, scratch)
        best = reached.take(strongest(reached, BY_ROOT_DEGREE, norm, count, anyone, items, scratch))
        lengths = np.diff(best.indptr)
        own_norm = np.repeat(hops[0].norm[items], lengths)
        parts.append(
            (lengths, best.nodes, best.values[:, BY_ROOT_DEGREE] * norm[best.nodes] * own_norm)
        )
    return parts
