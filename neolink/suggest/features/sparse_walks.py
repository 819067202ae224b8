"""Walks from a batch of sources, one hop at a time and within a budget of edge visits.

Each source has a sparse vector x over the nodes. A hop along the weights w turns it into

    x'[v] = sum over u of x[u] * scale(u) * w[u, v]

One pass over the edges serves four scales, each in a channel of its own. With d the weighted degree
of u, and a start of 1 at the source, two hops give these scores, times the source's own scale:

    COUNT            1            common neighbours
    BY_LOG_DEGREE    1 / ln d     Adamic-Adar
    BY_DEGREE        1 / d        resource allocation: a random walk
    BY_ROOT_DEGREE   1 / sqrt d   a degree-normalised count

A channel is named for its scale, since what it holds depends on where the walk started.

Past the budget, a hub gives every s-th edge at s times the weight. Skipping hubs would be simpler,
but would leave a source whose only neighbours are hubs with no candidates.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from neolink.graph.links import Adjacency
from neolink.runtime import simd
from neolink.runtime.kernels import kernel, kernel_using

COUNT, BY_LOG_DEGREE, BY_DEGREE, BY_ROOT_DEGREE = range(4)
LARGEST_TERM = 4  # `pull` also gives the largest x[u] * w[u, v] / sqrt d, with x from COUNT.

# Positive floats sort as their bits do; the top bits make 16 buckets for each power of two.
_BUCKET_SHIFT = 19
_BUCKETS = 1 << 12
_AHEAD = 3  # rows that are fetched from memory before they are read


class Vectors(NamedTuple):
    """Row i holds `nodes[indptr[i]:indptr[i + 1]]` and their `values`."""

    indptr: np.ndarray  # int64
    nodes: np.ndarray  # int32
    values: np.ndarray  # float32, one row of channels for each entry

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
    scale: np.ndarray  # float32, the factor for each channel on leaving each node
    norm: np.ndarray  # 1 / sqrt d: that column of `scale`, contiguous

    @classmethod
    def of(cls, matrix: sp.csr_array) -> "Hop":
        return cls.along(Adjacency.of(matrix), matrix.data)

    @classmethod
    def along(cls, adjacency: Adjacency, weights: np.ndarray | None = None) -> "Hop":
        """With a weight for each entry, or ones."""
        if weights is None:
            weights = np.ones(len(adjacency.indices), np.float32)
        weights = np.require(weights, np.float32, ["C", "W"])
        return cls(*adjacency, weights, *_scales(row_sums(adjacency.indptr, weights)))

    def matrix(self) -> sp.csr_array:
        return Adjacency(self.indptr, self.indices).matrix(self.weights)


def row_sums(indptr: np.ndarray, values: np.ndarray) -> np.ndarray:
    return _row_sums(indptr, np.require(values, np.float32, ["C", "W"]))


@kernel
def _row_sums(indptr: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(indptr) - 1)
    for row in range(len(sums)):
        for entry in range(indptr[row], indptr[row + 1]):
            sums[row] += values[entry]
    return sums


@kernel
def _scales(degrees: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scale, norm = np.ones((len(degrees), 4), np.float32), np.ones(len(degrees), np.float32)
    for node, degree in enumerate(degrees):
        scale[node, BY_LOG_DEGREE] = 1 / np.log(max(degree, 2.0))
        scale[node, BY_DEGREE] = 1 / max(degree, 1.0)
        scale[node, BY_ROOT_DEGREE] = norm[node] = 1 / np.sqrt(max(degree, 1.0))
    return scale, norm


class Filter(NamedTuple):
    """Who may be a candidate: v passes for u if `open_to[v] == tenant[u]` and v is neither
    `node[u]` nor barred to u."""

    indptr: np.ndarray
    barred: np.ndarray
    tenant: np.ndarray  # int32
    open_to: np.ndarray  # int32
    node: np.ndarray  # int32: each source's own number


def new_scratch(n: int) -> np.ndarray:
    """Working memory for one thread's calls on up to `n` nodes: a slot for each, and a counter."""
    return np.zeros(n + 1, np.int32)


@kernel
def _reserve(scratch: np.ndarray, count: int) -> int:
    """The first of `count` numbers above any in `scratch`, which therefore needs no clearing."""
    if scratch[-1] + count >= 2**31 - 2:
        scratch[:] = 0
    first = scratch[-1] + 1
    scratch[-1] += count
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
    vectors: Vectors, hop: Hop, sources: np.ndarray, budget: int, scratch: np.ndarray
) -> Vectors:
    """Take one hop from every entry."""
    rows = len(sources)
    caps = np.empty(rows, np.int64)
    room = 0
    for row in range(rows):
        frontier = vectors.nodes[vectors.indptr[row] : vectors.indptr[row + 1]]
        caps[row], visits = _fair_share(frontier, hop.indptr, budget)
        room += min(visits, len(scratch))
    base = _reserve(scratch, room)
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
            x0 = vectors.values[entry, 0] * np.float32(stride)
            x1 = vectors.values[entry, 1] * hop.scale[node, 1] * np.float32(stride)
            x2 = vectors.values[entry, 2] * hop.scale[node, 2] * np.float32(stride)
            x3 = vectors.values[entry, 3] * hop.scale[node, 3] * np.float32(stride)
            leaving, edge = (x0, x1, x2, x3), start
            while edge < stop:  # Its body has no branch. A range would divide by the stride.
                reached = np.uint32(hop.indices[np.uint64(edge)])
                is_new = scratch[reached] < first_slot
                place = np.uint64(end if is_new else scratch[reached] - base)
                end += is_new
                scratch[reached] = base + np.int64(place)
                nodes[place] = reached
                simd.add_to_row(values, place, is_new, leaving, hop.weights[np.uint64(edge)])
                edge += stride
        indptr[row + 1] = end
    return Vectors(indptr, nodes[:end], values[:end])


@kernel
def look_up(vectors: Vectors, wanted: Adjacency, scratch: np.ndarray) -> np.ndarray:
    """For each channel, the values at each row's `wanted` nodes, which are distinct."""
    count = len(wanted.indices)
    base = _reserve(scratch, count)
    entries = np.zeros(count + 1, np.int64)  # The last place takes every miss.
    for row in range(len(wanted.indptr) - 1):
        first = wanted.indptr[row]
        if first == wanted.indptr[row + 1]:
            continue
        for place in range(first, wanted.indptr[row + 1]):
            scratch[wanted.indices[place]] = base + place
        for entry in range(vectors.indptr[row], vectors.indptr[row + 1]):
            place = scratch[np.uint32(vectors.nodes[np.uint64(entry)])] - base
            entries[np.uint64(place if place >= first else count)] = entry + 1
    found = np.zeros((4, count), np.float32)
    for place in range(count):
        if entries[place]:
            for channel in range(4):
                found[channel, place] = vectors.values[entries[place] - 1, channel]
    return found


@kernel
def pull(
    vectors: Vectors, scale: np.ndarray, back: Hop, wanted: Adjacency, cap: int, scratch: np.ndarray
) -> np.ndarray:
    """`look_up(push(...))` from the other end, over at most `cap` edges of each wanted node.

    `scale` is that of the hop, and `back` is its reverse.
    """
    base = _reserve(scratch, len(vectors.nodes))
    found = np.zeros((5, len(wanted.indices)), np.float32)
    met = np.empty(cap + 1, np.uint64)
    for row in range(len(wanted.indptr) - 1):
        if wanted.indptr[row] == wanted.indptr[row + 1]:
            continue
        first_slot = base + vectors.indptr[row]
        for entry in range(vectors.indptr[row], vectors.indptr[row + 1]):
            scratch[np.uint32(vectors.nodes[np.uint64(entry)])] = base + entry
        for place in range(wanted.indptr[row], wanted.indptr[row + 1]):
            start, stop = back.indptr[wanted.indices[place]], back.indptr[wanted.indices[place] + 1]
            stride = 1 if stop - start <= cap else (stop - start - 1) // cap + 1
            count, edge = 0, start
            while edge < stop:
                met[np.uint64(count)] = edge
                count += scratch[np.uint32(back.indices[np.uint64(edge)])] >= first_slot
                edge += stride
            x0 = x1 = x2 = x3 = largest = np.float32(0)
            for hit in range(np.uint64(count)):
                node, weight = np.uint32(back.indices[met[hit]]), back.weights[met[hit]]
                at = np.uint64(scratch[node] - base)
                x0 += vectors.values[at, 0] * weight
                x1 += vectors.values[at, 1] * scale[node, 1] * weight
                x2 += vectors.values[at, 2] * scale[node, 2] * weight
                x3 += vectors.values[at, 3] * scale[node, 3] * weight
                largest = max(largest, vectors.values[at, 0] * weight * scale[node, 3])
            found[0, place], found[1, place] = x0 * stride, x1 * stride
            found[2, place], found[3, place] = x2 * stride, x3 * stride
            found[LARGEST_TERM, place] = largest
    return found


@kernel
def _bar(admitted: Filter, source: int, scratch: np.ndarray) -> int:
    """Mark the source and what is barred to it, and return the mark."""
    mark = _reserve(scratch, 1)
    scratch[admitted.node[source]] = mark
    for node in admitted.barred[admitted.indptr[source] : admitted.indptr[source + 1]]:
        scratch[node] = mark
    return mark


@kernel
def strongest(
    vectors: Vectors,
    channel: int,
    factor: np.ndarray,
    count: int,
    admitted: Filter,
    sources: np.ndarray,
    scratch: np.ndarray,
) -> np.ndarray:
    """In each row, the `count` entries with the largest value x `factor[node]` that are `admitted`.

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
        mark, tenant = _bar(admitted, sources[row], scratch), admitted.tenant[sources[row]]
        top = 0
        for offset in range(length):
            node = np.uint32(vectors.nodes[np.uint64(first + offset)])
            passes = (scratch[node] != mark) & (admitted.open_to[node] == tenant)
            value = vectors.values[np.uint64(first + offset), np.uint64(channel)] * factor[node]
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
