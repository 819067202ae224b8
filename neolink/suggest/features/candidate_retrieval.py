"""The walks from a batch of sources, and the candidates that they retrieve.

A source's candidates are the union of its best targets by each walk of meta_paths.py, and the most
popular nodes. Each walk follows a bounded number of links, so no source costs more on a larger
graph, where scoring every pair would.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from neolink.graph.id_sets import distinct
from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency, pair_ids, split_pair_ids
from neolink.pairs.walk_sums import Scratch
from neolink.runtime.runner import split_by_work
from neolink.suggest.features import sparse_walks
from neolink.suggest.features.hop_names import (
    ANY,
    CO_EVENTS,
    CO_LINKS,
    ITEM_NEIGHBORS,
    REPEATS,
    forward,
    opposite,
    streams,
)
from neolink.suggest.features.meta_paths import MetaPath
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.features.sparse_walks import (
    BY_DEGREE,
    BY_LOG_DEGREE,
    BY_ROOT_DEGREE,
    COUNT,
    Filter,
    Hop,
    Vectors,
)

TINY = np.float32(1e-30)
CLOSE_VOTES = BY_LOG_DEGREE  # What `Walks.votes` holds in that channel; see `_votes`.

_PEERS = 100
_FRONTIER = 100  # the nodes from which a long walk goes on
# A batch's walks should fit the processor's cache, and a chunk should last about 0.2 s.
_PAIRS_PER_BATCH = 4096
_PAIRS_PER_CHUNK = 32_768


class BatchPairs(NamedTuple):
    """Distinct pairs of a batch, sorted by source and then by target."""

    row: np.ndarray  # the source's place in the batch
    source: np.ndarray
    target: np.ndarray
    lists: Adjacency

    @property
    def ids(self) -> np.ndarray:
        return pair_ids(self.row, self.target)

    def maxima(self, values: np.ndarray) -> np.ndarray:
        return _row_maxima(values, self.lists.indptr)

    def for_each(self, by_source: np.ndarray) -> np.ndarray:
        """Values for each source, along the last axis, repeated for each of its pairs."""
        return np.repeat(by_source, self.lists.degrees, axis=-1)


class Walks:
    """Each source costs a bounded number of edge visits, whatever the graph. No walk enters
    a node in its source's row of `blocked`.

    `sources` are rows of `origins`, which holds all that is known of them. That is `prepared`
    itself, unless they have events that the graph lacks.
    """

    def __init__(
        self,
        prepared: PreparedGraph,
        sources: np.ndarray,
        scratch: np.ndarray,
        fallback_scratch: Callable[[], Scratch],
        blocked: Adjacency | None,
        origins: PreparedGraph,
    ):
        self.origins, self._nodes = origins, origins.anyone.node[sources]
        self.prepared, self.config, self.sources = prepared, prepared.config, sources
        self.scratch, self.fallback_scratch, self._blocked = scratch, fallback_scratch, blocked
        self._along: dict[tuple[str, ...], Vectors] = {(): Vectors.at(sources)}
        self._typed: dict[tuple[str, ...], Vectors] = {}
        self.votes = {
            path.name: self._votes(path, path.third) for path in prepared.meta_paths if path.third
        }
        self.long = self._long_walks()

    def along(self, *hops: str) -> Vectors:
        if hops not in self._along:
            visits = self.config.visits // (2 if len(hops) == 1 else 1)
            hop = (self.origins if len(hops) == 1 else self.prepared).hops[hops[-1]]
            self._along[hops] = self._push(self.along(*hops[:-1]), hop, visits)
        return self._along[hops]

    def typed(self, *hops: str) -> Vectors:
        """`along`, with a smaller budget, since there are many typed walks."""
        if len(hops) == 1:
            return self.along(*hops)
        if hops not in self._typed:
            hop, visits = self.prepared.hops[hops[-1]], self.config.visits // 8
            self._typed[hops] = self._push(self.typed(*hops[:-1]), hop, visits)
        return self._typed[hops]

    def pairs(self, ids: np.ndarray) -> BatchPairs:
        """From sorted, distinct pair ids of (row, target)."""
        row, target = split_pair_ids(ids)
        indptr = np.searchsorted(row, np.arange(len(self.sources) + 1))
        return BatchPairs(row, self.sources[row], target, Adjacency(indptr, target))

    def ids_in(self, links: Adjacency) -> np.ndarray:
        """The pair ids of all the links from this batch's sources."""
        starts = links.indptr[self.sources]
        counts = links.indptr[self.sources + 1] - starts
        entries = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        return pair_ids(np.repeat(np.arange(len(counts)), counts), links.indices[entries])

    def candidates(self, least: int, rows: np.ndarray | None = None) -> BatchPairs:
        """The best by each walk, and popular nodes: `least` or more where there are that many.
        With `rows`, only for those sources."""
        prepared, found, all_rows = self.prepared, [], np.arange(len(self.sources))
        rows = all_rows if rows is None else rows
        wanting = np.full_like(self.sources, -1)
        wanting[rows] = self.sources[rows]
        best = partial(self._best, wanting, self.origins.candidate_filter)
        for path in prepared.meta_paths:
            count = least if path.name == "links" else least // 2
            if path.suggests_peers:
                peers = self.along(path.first, path.second)
                found.append(best(peers, BY_DEGREE, count))
                if path.name in ("links", "content peers"):
                    found.append(best(peers, COUNT, count // 2, self.arrival_norm(path.second)))
            if path.third:
                found.append(best(self.votes[path.name], COUNT, count * (2 - path.suggests_peers)))
        found += [
            best(self.long[hops], BY_DEGREE, least // 2) for hops in (4, 5) if hops in self.long
        ]
        for out in prepared.outgoing if ITEM_NEIGHBORS in prepared.hops else ():
            found.append(best(self.along(out, ITEM_NEIGHBORS), COUNT, least))
        if "in" in prepared.hops:
            found.append(best(self.along(opposite(prepared.outgoing[-1])), COUNT, least // 2))
        found += [best(*each) for each in self._by_order_and_type(least)]
        ids = [pair_ids(np.repeat(all_rows, np.diff(each.indptr)), each.nodes) for each in found]
        ids.append(self._popular(rows, least if self.config.dated else least // 5))
        ids += [self._popular(rows, least // 5, order) for order in prepared.other_favorites]
        pairs = self.pairs(distinct(*ids))
        if len(short := rows[pairs.lists.degrees[rows] < least]):
            return self.pairs(distinct(pairs.ids, self._popular(short, least)))
        return pairs

    def look_up(self, vectors: Vectors, pairs: BatchPairs) -> np.ndarray:
        return sparse_walks.look_up(vectors, pairs.lists, self.scratch)

    def pull(self, vectors: Vectors, hop: str, pairs: BatchPairs) -> np.ndarray:
        """One more hop, at the pairs' targets only. A hop with no opposite is walked backward."""
        hops, cap = self.prepared.hops, self.config.visits // 64
        back = hops[opposite(hop)]
        return sparse_walks.pull(vectors, hops[hop].scale, back, pairs.lists, cap, self.scratch)

    def arrival_norm(self, hop: str) -> np.ndarray:
        """1 / sqrt of the weight that arrives at each node along a hop."""
        return self.prepared.hops[opposite(hop)].norm

    def _by_order_and_type(self, least: int) -> Iterator[tuple[Vectors, int, int]]:
        """More walks to take candidates from, each with its channel and how many to take."""
        config, hops = self.config, self.prepared.hops
        for stream in streams(config):
            for kind in ("next", "before"):
                yield (
                    self.along(f"latest steps of {stream}", f"{kind} of {stream}"),
                    COUNT,
                    least // 2,
                )
        if config.follows_order and config.include_linked:
            yield self.along(f"{REPEATS}slowly faded steps"), COUNT, least
            yield self.along(f"{REPEATS}times"), COUNT, least // 2
        for name in config.types_of_interest:
            how = "latest" if config.follows_order else "times"
            yield self.along(f"{how} {forward(name)}"), COUNT, 2 * least
        for hop in (hop for hop in (CO_EVENTS, CO_LINKS) if hop in hops):
            yield self.along(ANY, hop), COUNT, least // 2
        for place, walk in enumerate(config.typed_walks):  # The most telling come first.
            yield self.typed(*walk), BY_DEGREE, least // (2 + place // 2) + 1

    def _best(
        self,
        sources: np.ndarray,
        admitted: Filter,
        vectors: Vectors,
        channel: int,
        count: int,
        factor: np.ndarray | None = None,
    ) -> Vectors:
        factor = self.prepared.ones if factor is None else factor
        return vectors.take(
            sparse_walks.strongest(vectors, channel, factor, count, admitted, sources, self.scratch)
        )

    def _popular(self, rows: np.ndarray, count: int, order: Adjacency | None = None) -> np.ndarray:
        origins = self.origins
        lengths, target = origins.first_allowed(
            order or origins.most_popular, origins.rules, self.sources[rows], count
        )
        return pair_ids(np.repeat(rows, lengths), target)

    def _votes(self, path: MetaPath, third: str) -> Vectors:
        """User-based filtering: the third hop, from the peers most like the source.

        With s a peer's similarity over that of the closest, its vote weighs s^2 times the usual
        scale of each channel. In CLOSE_VOTES it weighs s^5, with the scale divided out.
        """
        norm, reached = self.arrival_norm(path.second), self.along(path.first, path.second)
        anyone = self.origins.anyone
        peers = self._best(self.sources, anyone, reached, BY_ROOT_DEGREE, _PEERS, norm)
        similarity = peers.values[:, BY_ROOT_DEGREE] * norm[peers.nodes]
        similarity /= np.repeat(_row_maxima(similarity, peers.indptr), np.diff(peers.indptr)) + TINY
        peers.values[:] = (similarity * similarity)[:, None]
        scale = self.prepared.hops[third].scale[peers.nodes, CLOSE_VOTES]
        peers.values[:, CLOSE_VOTES] *= peers.values[:, COUNT] * similarity / scale
        return self._push(peers, self.prepared.hops[third], self.config.visits // 2)

    def _long_walks(self) -> dict[int, Vectors]:
        """By their number of hops, from 4."""
        longest, anyone = self.config.longest_walk, self.origins.anyone
        walks = {2: self.along("all", "all")}
        for hops in range(3, longest + 1) if longest > 3 else ():
            frontier = self._best(self.sources, anyone, walks[hops - 1], BY_DEGREE, _FRONTIER)
            walks[hops] = self._push(frontier, self.prepared.hops["all"], self.config.visits // 8)
        # An even walk from a user ends at a user.
        step = 2 if self.config.kind == "user-item" else 1
        return {hops: walks[hops] for hops in range(3 + step, longest + 1, step)}

    def _push(self, vectors: Vectors, hop: Hop, visits: int) -> Vectors:
        reached = sparse_walks.push(vectors, hop, self._nodes, visits, self.scratch)
        if self._blocked is None:
            return reached
        viewer = np.repeat(self.sources, np.diff(reached.indptr))
        return reached.take(np.flatnonzero(~are_linked(viewer, reached.nodes, self._blocked)))


def source_chunks(sources: np.ndarray, pairs: np.ndarray | int) -> list[np.ndarray]:
    """The pieces of work for a runner, where each source has that many `pairs` to be scored."""
    return split_by_work(sources.astype(np.int32), pairs, _PAIRS_PER_CHUNK)


def walk_batches(
    prepared: PreparedGraph,
    chunk: np.ndarray,
    more_pairs: np.ndarray | int = 0,
    blocked: Adjacency | None = None,
    origins: PreparedGraph | None = None,
) -> Iterator[Walks]:
    """The walks of a chunk's sources, each of which has a shortlist and `more_pairs` to score."""
    scratch, pairs = sparse_walks.new_scratch(prepared.size), prepared.config.shortlist_size
    fallback_scratch = cache(partial(Scratch.of, prepared.size))  # Most models never ask for it.
    for batch in split_by_work(chunk, pairs + more_pairs, _PAIRS_PER_BATCH):
        yield Walks(prepared, batch, scratch, fallback_scratch, blocked, origins or prepared)


def _row_maxima(values: np.ndarray, indptr: np.ndarray) -> np.ndarray:
    """The largest value in each row, along the last axis, or 0 for an empty row."""
    maxima = np.zeros((*values.shape[:-1], len(indptr) - 1), values.dtype)
    filled = np.flatnonzero(np.diff(indptr))
    maxima[..., filled] = np.maximum.reduceat(values, indptr[filled], axis=-1)
    return maxima
