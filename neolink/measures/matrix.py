"""The links as a matrix, laid out for many products with a vector.

Most rows are short, and the processor would mispredict where each one ends. So the nodes are sorted
by degree and taken four at a time, with their rows side by side (Kreutzer et al., 2014).
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from neolink.graph.links import Links
from neolink.runtime.kernels import inlined, kernel
from neolink.runtime.simd import FLOAT_LANES

WIDTH = 4


class LinkMatrix(NamedTuple):
    """Sends each source's value to its target, and if `symmetric` the other way too."""

    n: int
    source: np.ndarray  # int32
    target: np.ndarray  # int32
    weights: np.ndarray | None
    symmetric: bool

    @classmethod
    def of(cls, links: Links, weighted: bool) -> "LinkMatrix":
        weights = links.weight if weighted else None
        return cls(links.n, links.source, links.target, weights, not links.directed)

    def keep(self, links: np.ndarray) -> "LinkMatrix":
        """Only the links that a mask marks."""
        weights = None if self.weights is None else _marked(self.weights, links)
        ends = _marked(self.source, links), _marked(self.target, links)
        return LinkMatrix(self.n, *ends, weights, self.symmetric)

    def into(self, nodes: np.ndarray) -> "LinkMatrix":
        """Only the links whose target a mask marks."""
        return self.keep(_looked_up(nodes, self.target))

    def renumbered(self, nodes: np.ndarray) -> "LinkMatrix":
        """Without the nodes that a mask leaves out, which must have no links."""
        number = np.cumsum(nodes, dtype=np.int32) - np.int32(1)
        ends = _looked_up(number, self.source), _looked_up(number, self.target)
        return LinkMatrix(int(np.count_nonzero(nodes)), *ends, self.weights, self.symmetric)

    def times(self, vector: np.ndarray) -> np.ndarray:
        """A single product, which would not repay the slicing. Not for a symmetric matrix."""
        image = np.zeros(self.n)
        _send(self.source, self.target, self.weights, vector, image)
        return image

    def sparse(self) -> sp.csr_array:
        """With a row for each target."""
        values = np.ones(len(self.source)) if self.weights is None else self.weights
        matrix = sp.csr_array((values, (self.target, self.source)), shape=(self.n, self.n))
        return matrix + matrix.T if self.symmetric else matrix

    def sliced(self, order: np.ndarray | None = None) -> "Slices":
        """With `order`, each node has a slice to itself, so a sweep meets them in that order."""
        # Unsigned indices spare numba a test for negative ones.
        ends = self.source.view(np.uint32), self.target.view(np.uint32)
        lengths = _row_lengths(*ends, self.symmetric, self.n)
        if order is None:
            slots, used = _ranks(lengths), self.n
        else:
            slots, used = np.empty(self.n, np.uint32), WIDTH * self.n
            slots[order] = np.arange(0, used, WIDTH)
        size = (used // FLOAT_LANES + 1) * FLOAT_LANES
        starts, free = _plan(lengths, slots, size // WIDTH)
        senders = np.full(starts[-1], size - 1, np.uint32)
        weights = None if self.weights is None else np.zeros(len(senders))
        _fill(*ends, self.weights, self.symmetric, slots, free, senders, weights)
        return Slices(slots, starts, senders, weights)


class Slices(NamedTuple):
    """Vectors go by slot here. Slots that no node has hold 0, and the last is always one."""

    slots: np.ndarray  # of each node
    starts: np.ndarray  # of each slice, in `senders`
    senders: np.ndarray  # the slot that each entry reads; the last slot pads the shorter rows
    weights: np.ndarray | None

    @property
    def size(self) -> int:
        return (len(self.starts) - 1) * WIDTH

    def by_slot(self, by_node: np.ndarray) -> np.ndarray:
        vector = np.zeros(self.size)
        _scatter(by_node, self.slots, vector)
        return vector

    def by_node(self, by_slot: np.ndarray) -> np.ndarray:
        return by_slot.take(self.slots)

    def multiply(self, vector: np.ndarray, image: np.ndarray) -> None:
        _multiply(self.starts, self.senders, self.weights, vector, image)


@inlined
def slice_sums(
    starts: np.ndarray, senders: np.ndarray, weights: np.ndarray | None, vector: np.ndarray, at: int
) -> tuple[float, float, float, float]:
    """What arrives at the four nodes of one slice."""
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    a = b = c = d = 0.0
    for entry in range(starts[np.uint64(at)], starts[np.uint64(at) + one], np.uint64(WIDTH)):
        a += _sent(senders, weights, vector, entry)
        b += _sent(senders, weights, vector, entry + one)
        c += _sent(senders, weights, vector, entry + two)
        d += _sent(senders, weights, vector, entry + three)
    return a, b, c, d


@inlined
def _sent(
    senders: np.ndarray, weights: np.ndarray | None, vector: np.ndarray, entry: int | np.uint64
) -> float:
    return vector[senders[entry]] if weights is None else vector[senders[entry]] * weights[entry]


@kernel
def _multiply(
    starts: np.ndarray,
    senders: np.ndarray,
    weights: np.ndarray | None,
    vector: np.ndarray,
    image: np.ndarray,
) -> None:
    for at in range(len(starts) - 1):
        sums = slice_sums(starts, senders, weights, vector, at)
        for lane in range(WIDTH):
            image[np.uint64(WIDTH * at + lane)] = sums[lane]


@kernel
def _send(
    source: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray | None,
    vector: np.ndarray,
    image: np.ndarray,
) -> None:
    for link in range(len(source)):
        sent = vector[np.uint32(source[link])]
        image[np.uint32(target[link])] += sent if weights is None else sent * weights[link]


@kernel
def _marked(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """`values[mask]`, without a branch to mispredict."""
    kept, count = np.empty(len(values) + 1, values.dtype), np.uint64(0)
    for place in range(len(values)):
        kept[count] = values[place]
        count += np.uint64(mask[place])
    return kept[: np.int64(count)]


@kernel
def _looked_up(table: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """`table[nodes]`. numpy would first copy the nodes to 64 bits."""
    found = np.empty(len(nodes), table.dtype)
    for place in range(len(nodes)):
        found[place] = table[np.uint32(nodes[place])]
    return found


@kernel
def _scatter(values: np.ndarray, slots: np.ndarray, vector: np.ndarray) -> None:
    for node in range(len(slots)):
        vector[slots[node]] = values[node]


@kernel
def _row_lengths(source: np.ndarray, target: np.ndarray, symmetric: bool, n: int) -> np.ndarray:
    lengths = np.zeros(n, np.uint32)
    for link in range(len(source)):
        lengths[target[link]] += 1
        if symmetric:
            lengths[source[link]] += 1
    return lengths


@kernel
def _ranks(lengths: np.ndarray) -> np.ndarray:
    """Each node's place in a sort by length.

    Equals are dealt from four parts of the graph in turn. Nodes with close numbers are often
    linked, and a sweep passes nothing on within a slice.
    """
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    before, ranks = np.zeros(longest + 2, np.uint32), np.empty_like(lengths)
    for length in lengths:
        before[np.uint64(length + 1)] += 1
    for length in range(longest):
        before[length + 1] += before[length]
    part = len(lengths) // WIDTH + 1
    for first in range(part):
        for node in range(first, len(lengths), part):
            ranks[node] = before[lengths[node]]
            before[lengths[node]] += 1
    return ranks


@kernel
def _plan(lengths: np.ndarray, slots: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each of `count` slices starts, and each node's first entry."""
    width = np.uint64(WIDTH)
    starts, firsts = np.zeros(count + 1, np.uint64), np.empty(len(slots), np.uint64)
    for node in range(len(slots)):
        end = slots[node] // width + np.uint64(1)
        starts[end] = max(starts[end], width * lengths[node])
    for at in range(count):
        starts[at + 1] += starts[at]
    for node in range(len(slots)):
        firsts[node] = starts[slots[node] // width] + slots[node] % width
    return starts, firsts


@kernel
def _fill(
    source: np.ndarray,
    target: np.ndarray,
    given: np.ndarray | None,
    symmetric: bool,
    slots: np.ndarray,
    free: np.ndarray,
    senders: np.ndarray,
    weights: np.ndarray | None,
) -> None:
    for link in range(len(source)):
        u, v = source[link], target[link]
        for _ in range(1 + symmetric):
            entry = free[v]
            senders[entry], free[v] = slots[u], entry + np.uint64(WIDTH)
            if weights is not None and given is not None:
                weights[entry] = given[link]
            u, v = v, u
