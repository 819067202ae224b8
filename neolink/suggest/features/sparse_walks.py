"""Walks from a batch of sources, one hop at a time and within a budget of edge visits.

Each source has a sparse vector with four lanes. Leaving a node of degree d multiplies them by
1, 1 / ln d, 1 / d and 1 / sqrt d, so after two hops they hold common neighbours, Adamic-Adar,
resource allocation and a degree-normalised walk. Hubs are subsampled and rescaled, never skipped.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from neolink.graph.links import Adjacency
from neolink.runtime import simd
from neolink.runtime.kernels import kernel, kernel_using

COUNT, ADAMIC_ADAR, RANDOM_WALK, NORMALIZED = range(4)
PEAK = 4  # `pull` also gives the largest single term of the first lane.

# Positive floats sort as their bits do; the top bits make 16 buckets for each power of two.
_BUCKET_SHIFT = 19
_BUCKETS = 1 << 12
_AHEAD = 3  # rows that are fetched from memory before they are read


class Vectors(NamedTuple):
    """Row i holds `nodes[indptr[i]:indptr[i + 1]]` and their `values`."""

    indptr: np.ndarray  # int64
    nodes: np.ndarray  # int32
    values: np.ndarray  # float32, one row of lanes for each entry

    @classmethod
    def at(cls, sources: np.ndarray) -> "Vectors":
        return cls(np.arange(len(sources) + 1), sources, np.ones((len(sources), 4), np.float32))

    def take(self, entries: np.ndarray) -> "Vectors":
        """Only the given entries, which ascend."""
        indptr = np.searchsorted(entries, self.indptr)
        return Vectors(indptr, self.nodes.take(entries), self.values.take(entries, axis=0))


class Hop(NamedTuple):
    """A weighted step from one set of nodes to another."""

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray  # float32
    scale: np.ndarray  # float32, the factor for each lane on leaving each node
    damping: np.ndarray  # the last lane's factor on its own

    @classmethod
    def of(cls, matrix: sp.csr_array) -> "Hop":
        weights = np.require(matrix.data, np.float32, ["C", "W"])
        degree = np.maximum(matrix.sum(axis=1), 1)
        lanes = [np.ones(len(degree)), 1 / np.log(np.maximum(degree, 2)), 1 / degree, degree**-0.5]
        scale = np.column_stack(lanes).astype(np.float32)
        return cls(*Adjacency.of(matrix), weights, scale, scale[:, NORMALIZED].copy())


class Gate(NamedTuple):
    """v passes for u if `open_to[v] == tenant[u]` and v is neither u nor barred to u."""

    indptr: np.ndarray
    barred: np.ndarray
    tenant: np.ndarray  # int32
    open_to: np.ndarray  # int32


def scratch(n: int) -> np.ndarray:
    """Working memory for one thread's calls on up to `n` nodes."""
    return np.zeros(n + 1, np.int32)


@kernel
def _reserve(slots: np.ndarray, count: int) -> int:
    """The first of `count` numbers above any in `slots`, which therefore needs no clearing."""
    if slots[-1] + count >= 2**31 - 2:
        slots[:] = 0
    first = slots[-1] + 1
    slots[-1] += count
    return first


@kernel
def _fair_share(nodes: np.ndarray, indptr: np.ndarray, budget: int) -> tuple[int, int]:
    """The most edges to follow from any one node, and a bound on the visits in all."""
    most = max(budget // 4, 1)  # A lone hub says little, however much of it is seen.
    cap = min(max(budget // max(len(nodes), 1), 1), most)
    visits = 0
    for attempt in range(4):
        visits, capped = 0, 0
        for node in nodes:
            degree = indptr[node + 1] - indptr[node]
            visits += min(degree, cap)
            capped += degree > cap
        if capped == 0 or visits + capped > budget or attempt == 3:
            break
        cap = min(cap + (budget - visits) // capped, most)
    return cap, visits


@kernel_using(simd)
def push(
    vectors: Vectors, hop: Hop, sources: np.ndarray, budget: int, slots: np.ndarray
) -> Vectors:
    """Take one hop from every entry."""
    rows = len(sources)
    caps = np.empty(rows, np.int64)
    room = 0
    for row in range(rows):
        frontier = vectors.nodes[vectors.indptr[row] : vectors.indptr[row + 1]]
        caps[row], visits = _fair_share(frontier, hop.indptr, budget)
        room += min(visits, len(slots))
    base = _reserve(slots, room)
    indptr = np.zeros(rows + 1, np.int64)
    nodes = np.empty(room, np.int32)
    values = np.empty((room, 4), np.float32)
    end = 0
    for row in range(rows):
        first_slot = base + end
        for entry in range(vectors.indptr[row], vectors.indptr[row + 1]):
            ahead = hop.indptr[vectors.nodes[min(entry + _AHEAD, len(vectors.nodes) - 1)]]
            simd.prefetch(hop.indices, ahead)
            simd.prefetch(hop.weights, ahead)
            node = vectors.nodes[entry]
            start, stop = hop.indptr[node], hop.indptr[node + 1]
            stride = 1
            if stop - start > caps[row]:
                stride = (stop - start - 1) // caps[row] + 1
                start += (sources[row] + node) % stride
            lane0 = vectors.values[entry, 0] * np.float32(stride)
            lane1 = vectors.values[entry, 1] * hop.scale[node, 1] * np.float32(stride)
            lane2 = vectors.values[entry, 2] * hop.scale[node, 2] * np.float32(stride)
            lane3 = vectors.values[entry, 3] * hop.scale[node, 3] * np.float32(stride)
            lanes, edge = (lane0, lane1, lane2, lane3), start
            while edge < stop:  # Its body has no branch. A range would divide by the stride.
                reached = np.uint32(hop.indices[np.uint64(edge)])
                is_new = slots[reached] < first_slot
                place = np.uint64(end if is_new else slots[reached] - base)
                end += is_new
                slots[reached] = base + np.int64(place)
                nodes[place] = reached
                simd.add_to_row(values, place, is_new, lanes, hop.weights[np.uint64(edge)])
                edge += stride
        indptr[row + 1] = end
    return Vectors(indptr, nodes[:end], values[:end])


@kernel
def look_up(vectors: Vectors, wanted: Adjacency, slots: np.ndarray) -> np.ndarray:
    """For each lane, the values at each row's `wanted` nodes, which are distinct."""
    count = len(wanted.indices)
    base = _reserve(slots, count)
    entries = np.zeros(count + 1, np.int64)  # The last place takes every miss.
    for row in range(len(wanted.indptr) - 1):
        first = wanted.indptr[row]
        if first == wanted.indptr[row + 1]:
            continue
        for place in range(first, wanted.indptr[row + 1]):
            slots[wanted.indices[place]] = base + place
        for entry in range(vectors.indptr[row], vectors.indptr[row + 1]):
            place = slots[np.uint32(vectors.nodes[np.uint64(entry)])] - base
            entries[np.uint64(place if place >= first else count)] = entry + 1
    found = np.zeros((4, count), np.float32)
    for place in range(count):
        if entries[place]:
            for lane in range(4):
                found[lane, place] = vectors.values[entries[place] - 1, lane]
    return found


@kernel
def pull(
    vectors: Vectors, scale: np.ndarray, back: Hop, wanted: Adjacency, cap: int, slots: np.ndarray
) -> np.ndarray:
    """`look_up(push(...))` from the other end, over at most `cap` edges of each wanted node.

    `scale` is that of the hop, and `back` is its reverse.
    """
    base = _reserve(slots, len(vectors.nodes))
    found = np.zeros((5, len(wanted.indices)), np.float32)
    met = np.empty(cap + 1, np.uint64)
    for row in range(len(wanted.indptr) - 1):
        if wanted.indptr[row] == wanted.indptr[row + 1]:
            continue
        first_slot = base + vectors.indptr[row]
        for entry in range(vectors.indptr[row], vectors.indptr[row + 1]):
            slots[np.uint32(vectors.nodes[np.uint64(entry)])] = base + entry
        for place in range(wanted.indptr[row], wanted.indptr[row + 1]):
            start, stop = back.indptr[wanted.indices[place]], back.indptr[wanted.indices[place] + 1]
            stride = 1 if stop - start <= cap else (stop - start - 1) // cap + 1
            count, edge = 0, start
            while edge < stop:
                met[np.uint64(count)] = edge
                count += slots[np.uint32(back.indices[np.uint64(edge)])] >= first_slot
                edge += stride
            lane0 = lane1 = lane2 = lane3 = peak = np.float32(0)
            for hit in range(np.uint64(count)):
                node, weight = np.uint32(back.indices[met[hit]]), back.weights[met[hit]]
                at = np.uint64(slots[node] - base)
                lane0 += vectors.values[at, 0] * weight
                lane1 += vectors.values[at, 1] * scale[node, 1] * weight
                lane2 += vectors.values[at, 2] * scale[node, 2] * weight
                lane3 += vectors.values[at, 3] * scale[node, 3] * weight
                peak = max(peak, vectors.values[at, 0] * weight * scale[node, 3])
            found[0, place], found[1, place] = lane0 * stride, lane1 * stride
            found[2, place], found[3, place] = lane2 * stride, lane3 * stride
            found[PEAK, place] = peak
    return found


@kernel
def _bar(gate: Gate, source: int, slots: np.ndarray) -> int:
    """Mark the source and what is barred to it, and return the mark."""
    mark = _reserve(slots, 1)
    slots[source] = mark
    for node in gate.barred[gate.indptr[source] : gate.indptr[source + 1]]:
        slots[node] = mark
    return mark


@kernel
def strongest(
    vectors: Vectors,
    lane: int,
    factor: np.ndarray,
    count: int,
    gate: Gate,
    sources: np.ndarray,
    slots: np.ndarray,
) -> np.ndarray:
    """In each row, the `count` entries that pass the gate with the largest value x `factor[node]`.

    Values within about 5% of the cut count as equal, which spares a sort. A row whose source
    is -1 is skipped.
    """
    longest = 0
    for row in range(len(sources)):
        longest = max(longest, vectors.indptr[row + 1] - vectors.indptr[row])
    priority = np.empty(longest, np.float32)
    bits = priority.view(np.uint32)
    tally = np.zeros((2, _BUCKETS), np.int32)  # Two, so that equal neighbours do not wait in line.
    chosen = np.empty(min(len(vectors.nodes), count * len(sources)), np.int64)
    end = 0
    for row in range(len(sources)):
        if sources[row] < 0:
            continue
        first, length = vectors.indptr[row], vectors.indptr[row + 1] - vectors.indptr[row]
        mark, tenant = _bar(gate, sources[row], slots), gate.tenant[sources[row]]
        top = 0
        for offset in range(length):
            node = np.uint32(vectors.nodes[np.uint64(first + offset)])
            passes = (slots[node] != mark) & (gate.open_to[node] == tenant)
            value = vectors.values[np.uint64(first + offset), np.uint64(lane)] * factor[node]
            priority[offset] = value * np.float32(passes)
            bucket = (bits[offset] >> _BUCKET_SHIFT) & (_BUCKETS - 1)
            tally[offset & 1, bucket] += 1
            top = max(top, bucket)
        cut, room = max(top, 1), count
        while cut > 1 and room > tally[0, cut] + tally[1, cut] and length > count:
            room -= tally[0, cut] + tally[1, cut]
            cut -= 1
        if length <= count:
            cut = 1
        for offset in range(length):
            bucket = (bits[offset] >> _BUCKET_SHIFT) & (_BUCKETS - 1)
            if bucket >= cut and (bucket > cut or room > 0):
                room -= bucket == cut
                chosen[end] = first + offset
                end += 1
        for bucket in range(np.uint64(top + 1)):
            tally[0, bucket] = tally[1, bucket] = 0
    return chosen[:end]


@kernel
def row_dots(
    left: np.ndarray, right: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """`left[source] . right[target]` for each pair, with no copies of the rows."""
    dots = np.zeros(len(source), np.float32)
    for pair in range(len(source)):
        one, other = left[source[pair]], right[target[pair]]
        even = odd = np.float32(0)
        for column in range(1, len(one), 2):
            even += one[column - 1] * other[column - 1]
            odd += one[column] * other[column]
        dots[pair] = even + odd + (one[-1] * other[-1] if len(one) % 2 else 0)
    return dots
