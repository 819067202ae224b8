"""The graph as shortest-path searches want it: renumbered, so that neighbours are near in memory.

Searches that start close together also move together, which is what lets them share a pass.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from neolink.graph.links import Adjacency, Links
from neolink.runtime.kernels import kernel


class Rows(NamedTuple):
    """Compressed rows. Unsigned indices spare numba a test for negative ones."""

    indptr: np.ndarray  # uint64
    indices: np.ndarray  # uint32
    costs: np.ndarray | None

    @classmethod
    def of(cls, matrix: sp.csr_array) -> "Rows":
        indptr, indices = Adjacency.of(matrix)
        costs = None if matrix.dtype == bool else matrix.data
        return cls(indptr.view(np.uint64), indices.view(np.uint32), costs)

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.indptr).astype(np.int64)

    def part(self, span: slice) -> "Rows":
        """Some whole components, numbered from 0."""
        indptr = self.indptr[span.start : span.stop + 1]
        entries = slice(indptr[0], indptr[-1])
        indices, costs = self.indices[entries], None if self.costs is None else self.costs[entries]
        if span.start == 0:
            return Rows(indptr, indices, costs)
        return Rows(indptr - indptr[0], indices - np.uint32(span.start), costs)


@dataclass(frozen=True, eq=False)
class Layout:
    """The nodes that have a link, component by component, the largest component first.

    A node's number in this order is its place.
    """

    nodes: np.ndarray  # the number in `Links` of the node at each place
    starts: np.ndarray  # where each component starts, and where the last one ends
    out: Rows
    into: Rows

    @classmethod
    def of(cls, links: Links, component: np.ndarray, weighted: bool, together: int) -> "Layout":
        """Each run of `together` places holds nodes that are close to each other."""
        degrees = links.both.degrees
        seeds = np.lexsort((-degrees, component))
        seeds = seeds[degrees[seeds] > 0]
        # One endless ball is a breadth-first order, in which the small balls then leave few gaps.
        nodes = _grow_balls(*links.both, _grow_balls(*links.both, seeds, links.n), together)
        starts = np.flatnonzero(np.diff(component[nodes], prepend=-1, append=-1))
        place = np.empty(links.n, np.int32)
        place[nodes] = np.arange(len(nodes))
        if weighted and links.cost is not None:
            values = links.along_into(links.cost)
        else:
            values = np.ones(len(links.into.indices), bool)
        rows = links.into.matrix(values)[nodes]
        into = sp.csr_array((rows.data, place.take(rows.indices), rows.indptr), (len(nodes),) * 2)
        out = Rows.of(into.T.tocsr())
        return cls(nodes, starts, out, Rows.of(into) if links.directed else out)

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def weighted(self) -> bool:
        return self.out.costs is not None

    def span(self, places: np.ndarray) -> slice:
        """The components from the first to the last of some ascending places."""
        first, last = np.searchsorted(self.starts, places[[0, -1]], side="right")
        return slice(int(self.starts[first - 1]), int(self.starts[last]))

    def reversed(self) -> "Layout":
        return Layout(self.nodes, self.starts, self.into, self.out)


def passable(links: Links, weighted: bool) -> Links:
    """Without the links of weight 0, whose cost is infinite."""
    if not weighted or links.cost is None or np.isfinite(links.cost).all():
        return links
    return links.keep(np.repeat(np.isfinite(links.cost), links.repeats))


@kernel
def _grow_balls(
    indptr: np.ndarray, indices: np.ndarray, seeds: np.ndarray, size: int
) -> np.ndarray:
    """Order the seeds: around each in turn, take the nearest free nodes until a run is full."""
    unread = indptr[:-1].copy()  # Each entry is read once in all, however many balls meet a hub.
    taken = np.zeros(len(unread), np.bool_)
    order = np.empty(len(seeds), np.int64)
    count = 0
    for seed in seeds:
        while not taken[seed] or unread[seed] < indptr[seed + 1]:
            node, grown, full = seed, count, (count // size + 1) * size
            if not taken[seed]:
                taken[seed], order[count] = True, seed
                count += 1
            while count < full:
                if unread[node] < indptr[node + 1]:
                    neighbor = indices[unread[node]]
                    unread[node] += 1
                    if not taken[neighbor]:
                        taken[neighbor], order[count] = True, neighbor
                        count += 1
                elif grown < count:
                    node = order[grown]
                    grown += 1
                else:
                    break
    return order
