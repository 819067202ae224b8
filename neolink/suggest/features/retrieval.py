"""The walks from a batch of sources, and the candidates that they retrieve."""

from functools import partial
from typing import NamedTuple

import numpy as np

from neolink.graph.id_sets import distinct
from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency, pair_ids, split_pair_ids
from neolink.pairs.popularity import first_allowed
from neolink.suggest.features import sparse_walks
from neolink.suggest.features.routes import Route, opposite
from neolink.suggest.features.snapshot import Snapshot
from neolink.suggest.features.sparse_walks import (
    ADAMIC_ADAR,
    COUNT,
    NORMALIZED,
    RANDOM_WALK,
    Gate,
    Vectors,
)

TINY = np.float32(1e-30)

_PEERS = 100
_FRONTIER = 100


class Pairs(NamedTuple):
    """Distinct pairs of a batch, sorted by source and then by target."""

    row: np.ndarray  # the source's place in the batch
    source: np.ndarray
    target: np.ndarray
    lists: Adjacency

    @property
    def ids(self) -> np.ndarray:
        return pair_ids(self.row, self.target)

    def maxima(self, values: np.ndarray) -> np.ndarray:
        return row_maxima(values, self.lists.indptr)

    def for_each(self, by_source: np.ndarray) -> np.ndarray:
        """Values for each source, along the last axis, repeated for each of its pairs."""
        return np.repeat(by_source, self.lists.degrees, axis=-1)


class Walks:
    """Each source costs a bounded number of edge visits, whatever the graph. No walk enters
    a node in its source's row of `unseen`."""

    def __init__(
        self,
        snapshot: Snapshot,
        sources: np.ndarray,
        slots: np.ndarray,
        unseen: Adjacency | None = None,
    ):
        self.snapshot, self.sources, self.slots, self._unseen = snapshot, sources, slots, unseen
        self._along: dict[tuple[str, ...], Vectors] = {(): Vectors.at(sources)}
        self.votes = {route.name: self._votes(route) for route in snapshot.routes if route.third}
        self.long = self._long_walks()

    def along(self, *hops: str) -> Vectors:
        if hops not in self._along:
            visits = self.snapshot.recipe.visits // (2 if len(hops) == 1 else 1)
            self._along[hops] = self._push(self.along(*hops[:-1]), hops[-1], visits)
        return self._along[hops]

    def pairs(self, ids: np.ndarray) -> Pairs:
        """From sorted, distinct pair ids of (row, target)."""
        row, target = split_pair_ids(ids)
        indptr = np.searchsorted(row, np.arange(len(self.sources) + 1))
        return Pairs(row, self.sources[row], target, Adjacency(indptr, target))

    def candidates(self, least: int, rows: np.ndarray | None = None) -> Pairs:
        """The best by each walk, and popular nodes: `least` or more where the gate admits that
        many. With `rows`, only for those sources."""
        snapshot, found, everyone = self.snapshot, [], np.arange(len(self.sources))
        rows = everyone if rows is None else rows
        wanting = np.full_like(self.sources, -1)
        wanting[rows] = self.sources[rows]
        best = partial(self._best, wanting, snapshot.gate)
        for route in snapshot.routes:
            count = least if route.name == "links" else least // 2
            if route.direct:
                peers, damping = self.along(route.first, route.second), self.damping(route.second)
                found.append(best(peers, RANDOM_WALK, count))
                if route.name in ("links", "alike"):
                    found.append(best(peers, COUNT, count // 2, damping))
            if route.third:
                found.append(best(self.votes[route.name], COUNT, count * (2 - route.direct)))
        found += [
            best(self.long[hops], RANDOM_WALK, least // 2) for hops in (4, 5) if hops in self.long
        ]
        if "twins" in snapshot.hops:
            found += [best(self.along(out, "twins"), COUNT, least) for out in snapshot.outgoing]
        if "in" in snapshot.hops:
            found.append(best(self.along(opposite(snapshot.outgoing[-1])), COUNT, least // 2))
        ids = [pair_ids(np.repeat(everyone, np.diff(each.indptr)), each.nodes) for each in found]
        ids.append(self._popular(rows, least if snapshot.recipe.dated else least // 5))
        pairs = self.pairs(distinct(*ids))
        if len(short := rows[pairs.lists.degrees[rows] < least]):
            return self.pairs(distinct(pairs.ids, self._popular(short, least)))
        return pairs

    def look_up(self, vectors: Vectors, pairs: Pairs) -> np.ndarray:
        return sparse_walks.look_up(vectors, pairs.lists, self.slots)

    def pull(self, vectors: Vectors, hop: str, pairs: Pairs) -> np.ndarray:
        """One more hop, at the pairs' targets only. A hop with no opposite is walked backward."""
        hops, cap = self.snapshot.hops, self.snapshot.recipe.visits // 64
        back = hops[opposite(hop)]
        return sparse_walks.pull(vectors, hops[hop].scale, back, pairs.lists, cap, self.slots)

    def damping(self, hop: str) -> np.ndarray:
        """1 / sqrt of the weight that arrives at each node along a hop."""
        return self.snapshot.hops[opposite(hop)].damping

    def _best(
        self,
        sources: np.ndarray,
        gate: Gate,
        vectors: Vectors,
        lane: int,
        count: int,
        factor: np.ndarray | None = None,
    ) -> Vectors:
        factor = self.snapshot.ones if factor is None else factor
        return vectors.take(
            sparse_walks.strongest(vectors, lane, factor, count, gate, sources, self.slots)
        )

    def _popular(self, rows: np.ndarray, count: int) -> np.ndarray:
        snapshot = self.snapshot
        lengths, target = first_allowed(
            snapshot.queues, snapshot.rules, snapshot.linked, self.sources[rows], count
        )
        return pair_ids(np.repeat(rows, lengths), target)

    def _votes(self, route: Route) -> Vectors:
        """The third hop, from the peers most like the source, weighted by how alike they are."""
        assert route.third is not None
        damping, reached = self.damping(route.second), self.along(route.first, route.second)
        peers = self._best(self.sources, self.snapshot.anyone, reached, NORMALIZED, _PEERS, damping)
        alike = peers.values[:, NORMALIZED] * damping[peers.nodes]
        alike /= np.repeat(row_maxima(alike, peers.indptr), np.diff(peers.indptr)) + TINY
        peers.values[:] = (alike * alike)[:, None]
        # This lane undoes its usual scaling, and listens to the very closest peers only.
        scale = self.snapshot.hops[route.third].scale[peers.nodes, ADAMIC_ADAR]
        peers.values[:, ADAMIC_ADAR] *= peers.values[:, COUNT] * alike / scale
        return self._push(peers, route.third, self.snapshot.recipe.visits // 2)

    def _long_walks(self) -> dict[int, Vectors]:
        recipe, walks = self.snapshot.recipe, {2: self.along("both", "both")}
        anyone = self.snapshot.anyone
        for hops in range(3, recipe.hops + 1) if recipe.hops > 3 else ():
            front = self._best(self.sources, anyone, walks[hops - 1], RANDOM_WALK, _FRONTIER)
            walks[hops] = self._push(front, "both", recipe.visits // 8)
        # An even walk from a user ends at a user.
        step = 2 if recipe.kind == "user-item" else 1
        return {hops: walks[hops] for hops in range(3 + step, recipe.hops + 1, step)}

    def _push(self, vectors: Vectors, hop: str, visits: int) -> Vectors:
        reached = sparse_walks.push(
            vectors, self.snapshot.hops[hop], self.sources, visits, self.slots
        )
        if self._unseen is None:
            return reached
        viewer = np.repeat(self.sources, np.diff(reached.indptr))
        return reached.take(np.flatnonzero(~are_linked(viewer, reached.nodes, self._unseen)))


def row_maxima(values: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """The largest value in each row, along the last axis, or 0 for an empty row."""
    maxima = np.zeros((*values.shape[:-1], len(indptr) - 1), values.dtype)
    filled = np.flatnonzero(np.diff(indptr))
    maxima[..., filled] = np.maximum.reduceat(values, indptr[filled], axis=-1)
    return maxima
