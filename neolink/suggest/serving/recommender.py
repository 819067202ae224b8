"""A fitted model joined to one graph: lists, and the scores and features of given pairs."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from neolink.checks import check_limits
from neolink.graph import Graph
from neolink.graph.id_sets import distinct
from neolink.graph.links import Adjacency, pair_ids, split_pair_ids
from neolink.pairs.best_pairs import ScoredPairs, best_pairs, join
from neolink.pairs.popularity import ProductFinder
from neolink.runtime.runner import Runner
from neolink.suggest.features.candidate_retrieval import (
    BatchPairs,
    Walks,
    source_chunks,
    walk_batches,
)
from neolink.suggest.features.pair_features import Features, all_features
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.ranker import Ranker
from neolink.suggest.serving.guest_view import GuestView
from neolink.suggest.serving.reasons import basis_and_paths, suggestion_table
from neolink.suggest.serving.tiered_lists import ListBuilder
from neolink.suggest.serving.viewer_graph import ViewerGraph
from neolink.suggest.training.unlisted_pairs import UnlistedModel

_DEEPEST_LIST_FOR_BEST_PAIRS = 1_000


class Recommender:
    """It is cached while its graph lives, so it holds parts of the graph and not the graph."""

    def __init__(self, graph: Graph, prepared: PreparedGraph, ranker: Ranker):
        self.links, self.rules, self.prepared = graph.links, graph.rules, prepared
        self.builder = ListBuilder(graph.links, graph.rules, prepared, ranker).under(graph.quotas)
        self.view = ViewerGraph(graph, prepared, isinstance(self.builder.fallback, ProductFinder))
        self._limited: tuple[dict[str, int], ListBuilder] = {}, self.builder

    def limited(self, graph: Graph, max_per: Mapping[str, int] | None) -> "Recommender":
        """With these quotas beside the graph's. The last are kept, so that one list is quick."""
        if max_per is None:
            return self
        limits, (known, builder) = check_limits("max_per", max_per), self._limited
        if limits != known:
            builder = self.builder.under(graph.with_rules(max_per=limits).quotas)
            self._limited = limits, builder
        limited = copy(self)
        limited.builder = builder
        return limited

    def lists(self, sources: np.ndarray, k: int, runner: Runner) -> Iterator[ScoredPairs]:
        """`ListBuilder.lists`, a chunk at a time, for the sources that the rules allow."""
        sources, k = distinct(sources[self.rules.sources[sources]]), min(k, self.links.n)
        chunks = source_chunks(sources, max(self.prepared.config.shortlist_size, k))
        return runner.map(ListBuilder.lists, (self.builder, k), chunks, "Suggesting")

    def best(self, sources: np.ndarray, n: int, runner: Runner) -> ScoredPairs:
        """The `n` best rows of the sources' lists. Without direction, a pair appears once."""
        # To tell that, both ends are numbered as nodes are, but with any strangers first.
        nodes = self._nodes(sources)
        shift = -nodes.min(initial=0)

        def rows(numbers: np.ndarray) -> np.ndarray:
            return sources[np.searchsorted(nodes, numbers - shift)]

        def lists(numbers: np.ndarray, k: int) -> Iterator[ScoredPairs]:
            depth = min(k, _DEEPEST_LIST_FOR_BEST_PAIRS)
            for source, target, *rest in self.lists(rows(numbers), depth, runner):
                yield self._nodes(source) + shift, target + shift, *rest

        symmetric = not (self.links.directed or self.links.bipartite)
        source, target, *rest = best_pairs(lists, nodes + shift, n, symmetric)
        return rows(source), target - shift, *rest

    def table(self, rows: ScoredPairs, rank: np.ndarray, runner: Runner) -> pd.DataFrame:
        """Rows of `lists`, with the reasons that each source may see."""
        source, target, _, basis, paths = rows
        if len(limited := np.flatnonzero(self.view.limited[source])):
            prepared = self.view.prepared(False, runner)
            shared = (_reasons, prepared, self.view.origins(prepared), self.rules.blocked)
            found, place = self._map_pairs(shared, source[limited], target[limited], runner)
            basis[limited], paths[limited] = (column[place] for column in join(found))
        return suggestion_table(self.view, rows, rank, runner)

    def probabilities(
        self, source: np.ndarray, target: np.ndarray, unlisted: UnlistedModel, runner: Runner
    ) -> np.ndarray:
        """The mean of both directions where links have none."""
        both_ways = not (self.links.bipartite or self.links.directed)
        if both_ways:
            source, target = np.concatenate([source, target]), np.concatenate([target, source])
        elif self.links.bipartite:
            source, target = np.minimum(source, target), np.maximum(source, target)
        shared = (partial(self.builder.probabilities, unlisted), self.prepared, None, None)
        found, place = self._map_pairs(shared, source, target, runner)
        scores = np.concatenate([np.zeros(0), *found])[place]
        return scores.reshape(2, -1).mean(axis=0) if both_ways else scores

    def features(self, source: np.ndarray, target: np.ndarray, runner: Runner) -> Features:
        """By walks through the nodes that each source may see."""
        blocked = self.rules.blocked if self.view.limited[source].any() else None
        shared = (all_features, self.view.prepared(True, runner), None, blocked)
        found, place = self._map_pairs(shared, source, target, runner)
        if not found:
            return Features((), np.zeros((0, 0), np.float32))
        return Features(found[0].names, np.hstack([part.values for part in found])).at(place)

    def _nodes(self, sources: np.ndarray) -> np.ndarray:
        return sources

    def _map_pairs(
        self, shared: tuple, source: np.ndarray, target: np.ndarray, runner: Runner
    ) -> tuple[list, np.ndarray]:
        """Each batch's result for the distinct pairs, and each given pair's place among those.

        `shared` holds the first four arguments of `_pair_chunk`.
        """
        ids, place = np.unique(pair_ids(source, target), return_inverse=True)
        source, target = split_pair_ids(ids)
        counts = np.bincount(source + 1, minlength=len(self.rules.sources) + 1)
        asked = Adjacency(counts.cumsum(), target)
        sources = np.flatnonzero(asked.degrees)
        chunks = source_chunks(
            sources, self.prepared.config.shortlist_size + asked.degrees[sources]
        )
        results = runner.map(_pair_chunk, (*shared, asked), chunks, "Scoring")
        return [part for parts in results for part in parts], place


class GuestRecommender(Recommender):
    """For the sources of a table of events. Its own `sources` are their rows in the view."""

    view: GuestView

    def __init__(self, members: Recommender, events: pd.DataFrame, sources: Any):
        self.links, self.prepared = members.links, members.prepared
        self.view = GuestView(members.view, events, sources)
        self.rules, self.builder = self.view.rules, members.builder.for_guests(self.view)
        self.sources = np.arange(len(self.view.nodes))

    def table(self, rows: ScoredPairs, rank: np.ndarray, runner: Runner) -> pd.DataFrame:
        table = super().table(rows, rank, runner)
        table.attrs["left_out"] = self.view.left_out
        return table

    def _nodes(self, sources: np.ndarray) -> np.ndarray:
        return self.view.nodes[sources]


def _pair_chunk(
    function: Callable[[Walks, BatchPairs], Any],
    prepared: PreparedGraph,
    origins: PreparedGraph | None,
    blocked: Adjacency | None,
    asked: Adjacency,
    sources: np.ndarray,
) -> list:
    counts = asked.indptr[sources + 1] - asked.indptr[sources]
    batches = walk_batches(prepared, sources, counts, blocked, origins)
    return [function(walks, walks.pairs(walks.ids_in(asked))) for walks in batches]


def _reasons(walks: Walks, pairs: BatchPairs) -> ScoredPairs:
    return basis_and_paths(walks.origins, pairs.source, all_features(walks, pairs))
