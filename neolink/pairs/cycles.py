"""Katz up to length 3 at every link, at the cost of the link's smaller degree.

A short walk between a link's ends retraces a step, or closes a cycle of three or four with the
link. Each cycle is found once, from its node of highest degree, its top (Chiba and Nishizeki,
1985). Nodes are renumbered by degree, so a list can be left at the top, and hubs share the cache.
"""

import numpy as np
import scipy.sparse as sp

from neolink.graph.links import Adjacency, Links
from neolink.runtime.kernels import kernel
from neolink.runtime.runner import Runner, split_by_work

_LEAST_CHUNK_WORK = 3e7
_CHUNK_WORK_PER_ENTRY = 20  # Each chunk fills an array as long as the graph.


def short_katz_of_links(links: Links, beta: float, runner: Runner) -> np.ndarray:
    """βA + β²A² + β³A³ at each link."""
    rank = np.argsort(np.argsort(links.both.degrees, kind="stable")).astype(np.int32)
    source, target = rank[links.source], rank[links.target]
    both, own, mirror = _entries(source, target, links.n)
    weight = np.full(len(links), beta) if links.weight is None else beta * links.weight
    forth = np.zeros(len(both.indices))
    back = np.zeros(len(both.indices)) if links.directed else forth
    forth[own], back[mirror] = weight, weight

    work = np.bincount(
        np.maximum(source, target), both.degrees[np.minimum(source, target)], links.n
    )
    per_chunk = max(_LEAST_CHUNK_WORK, _CHUNK_WORK_PER_ENTRY * len(forth))
    chunks = split_by_work(np.arange(links.n, dtype=np.int32), work, per_chunk)

    def cycles(there: np.ndarray, home: np.ndarray) -> np.ndarray:
        total = np.zeros(len(forth))
        for part in runner.map(_close_cycles, (both, there, home), chunks, "Katz"):
            total += part
        return total

    leaving = cycles(forth, back)
    arriving = cycles(back, forth) if links.directed else leaving
    round_trips = both.matrix(forth * back).sum(axis=1)
    retracing = round_trips[source] + round_trips[target] - weight * back[own]
    return weight * (1 + retracing) + leaving[own] + arriving[mirror]


def _entries(
    source: np.ndarray, target: np.ndarray, n: int
) -> tuple[Adjacency, np.ndarray, np.ndarray]:
    """The neighbours in either direction; and each link's entry there, and that of its reverse."""
    numbers = np.arange(1, len(source) + 1)
    forward = sp.csr_array((numbers, (source, target)), shape=(n, n))
    # An entry holds its link's number in the low half, and that of the opposite link in the high.
    both = forward + forward.T * (1 << 32)
    own, mirror = np.empty((2, len(source) + 1), np.uint32)
    own[both.data & 0xFFFFFFFF] = mirror[both.data >> 32] = np.arange(both.nnz, dtype=np.uint32)
    return Adjacency.of(both), own[1:], mirror[1:]


@kernel
def _close_cycles(
    both: Adjacency, forth: np.ndarray, back: np.ndarray, tops: np.ndarray
) -> np.ndarray:
    """For each entry, half of its walks of two and three steps round the cycles under `tops`.

    `forth` and `back` are each entry's strengths in its two directions. A run with them swapped
    finds the other half, at the reverse entry. Both runs meet each two-step walk, hence the 0.5.
    """
    indptr, indices = both
    n = len(indptr) - 1
    walks, steps = np.zeros(len(indices)), np.zeros((n, 2))  # steps: from the top, 1 and 2
    touched, ends = np.empty(n + 1, np.uint32), np.empty(n, np.uint64)
    for top in tops:
        # Unsigned indices spare numba's test for negative ones.
        start, count = np.uint64(indptr[top]), np.uint64(0)
        stop = _below(both, top, top)
        for first in range(start, stop):
            middle, strength = indices[first], forth[first]
            steps[middle, 0], ends[first - start] = strength, _below(both, middle, top)
            for second in range(np.uint64(indptr[middle]), ends[first - start]):
                far, gain = np.uint32(indices[second]), strength * forth[second]
                touched[count] = far
                count += np.uint64((steps[far, 1] == 0) & (gain > 0))
                steps[far, 1] += gain
        for first in range(start, stop):
            middle, strength, returning, total = indices[first], forth[first], back[first], 0.0
            for second in range(np.uint64(indptr[middle]), ends[first - start]):
                far = np.uint32(indices[second])
                around = steps[far, 1] - strength * forth[second]
                total += around * back[second]
                walks[second] += returning * (around + 0.5 * steps[far, 0])
            walks[first] += total + steps[middle, 1]
        for first in range(start, stop):
            steps[indices[first], 0] = 0
        for place in range(count):
            steps[touched[place], 1] = 0
    return walks


@kernel
def _below(both: Adjacency, node: int, limit: int) -> np.uint64:
    """Where the node's neighbours below `limit` end."""
    end = both.indptr[node]
    while end < both.indptr[node + 1] and both.indices[end] < limit:
        end += 1
    return np.uint64(end)
