"""A fitted model joined to one graph: lists, and the scores and reasons of given pairs."""

from collections.abc import Callable, Iterator

import numpy as np

from neolink.graph.id_sets import distinct
from neolink.graph.links import Adjacency, Links, pair_ids
from neolink.graph.rules import Rules
from neolink.pairs.best_pairs import ScoredPairs, join
from neolink.runtime.runner import Runner
from neolink.suggest import shortlists
from neolink.suggest.features.pair_features import Features, all_features
from neolink.suggest.features.retrieval import Walks
from neolink.suggest.features.snapshot import Snapshot
from neolink.suggest.ranker import Ranker
from neolink.suggest.reasons import basis_and_paths
from neolink.suggest.suggestion_lists import Lister
from neolink.suggest.training.any_pair import AnyPair
from neolink.suggest.training.examples import ids_from
from neolink.suggest.training.folds import HIDDEN_SHARE
from neolink.suggest.visibility import Sight


class Server:
    def __init__(self, links: Links, rules: Rules, snapshot: Snapshot, ranker: Ranker):
        self.links, self.rules, self.snapshot = links, rules, snapshot
        self.lister, self.sight = (
            Lister(links, rules, snapshot, ranker),
            Sight(links, rules, snapshot),
        )

    def lists(self, sources: np.ndarray, k: int, runner: Runner) -> Iterator[ScoredPairs]:
        """`Lister.lists`, a chunk at a time, for the sources that the rules allow."""
        sources, k = distinct(sources[self.rules.sources[sources]]), min(k, self.links.n)
        chunks = shortlists.source_chunks(sources, max(self.snapshot.recipe.depth, k))
        return runner.map(Lister.lists, (self.lister, k), chunks, "Suggesting")

    def chances(
        self, source: np.ndarray, target: np.ndarray, far: AnyPair, runner: Runner
    ) -> np.ndarray:
        """The mean of both directions where links have none."""
        if self.links.bipartite:
            source, target = np.minimum(source, target), np.maximum(source, target)
        elif not self.links.directed:
            source, target = np.concatenate([source, target]), np.concatenate([target, source])
        found, place = self._for_pairs(_chance_chunk, (self.lister, far), source, target, runner)
        chances = np.concatenate([np.zeros(0), *found])[place]
        return (
            chances
            if self.links.bipartite or self.links.directed
            else chances.reshape(2, -1).mean(axis=0)
        )

    def seen_reasons(self, rows: ScoredPairs, runner: Runner) -> ScoredPairs:
        """Rows of `lists`, with the basis and the paths that each source may see."""
        source, target, score, basis, paths = rows
        if len(limited := np.flatnonzero(self.sight.limited[source])):
            shared = (self.sight.snapshot(False, runner), self.rules.blocked)
            pairs = source[limited], target[limited]
            found, place = self._for_pairs(_reason_chunk, shared, *pairs, runner)
            basis[limited], paths[limited] = (column[place] for column in join(found))
        return source, target, score, basis, paths

    def features(self, source: np.ndarray, target: np.ndarray, runner: Runner) -> Features:
        """By walks through the nodes that each source may see."""
        limited = self.sight.limited[source].any()
        shared = (self.sight.snapshot(True, runner), self.rules.blocked if limited else None)
        found, place = self._for_pairs(_feature_chunk, shared, source, target, runner)
        if not found:
            return Features((), np.zeros((0, 0), np.float32))
        return Features(found[0].names, np.hstack([part.values for part in found])).at(place)

    def _for_pairs(
        self,
        function: Callable[..., list],
        shared: tuple,
        source: np.ndarray,
        target: np.ndarray,
        runner: Runner,
    ) -> tuple[list, np.ndarray]:
        """The results for the distinct pairs in order, and each given pair's place among them."""
        place = np.unique(pair_ids(source, target), return_inverse=True)[1]
        asked = Adjacency.from_pairs(source, target, self.links.n)
        sources = np.flatnonzero(asked.degrees)
        chunks = shortlists.source_chunks(
            sources, self.snapshot.recipe.depth + asked.degrees[sources]
        )
        results = runner.map(function, (*shared, asked), chunks, "Scoring")
        return [part for parts in results for part in parts], place


def _asked_of(
    snapshot: Snapshot, asked: Adjacency, sources: np.ndarray, unseen: Adjacency | None = None
) -> Iterator[tuple[Walks, np.ndarray]]:
    counts = asked.indptr[sources + 1] - asked.indptr[sources]
    for walks in shortlists.batches(snapshot, sources, snapshot.recipe.depth + counts, unseen):
        yield walks, ids_from(asked, np.arange(len(walks.sources)), walks.sources)


def _chance_chunk(
    lister: Lister, far: AnyPair, asked: Adjacency, sources: np.ndarray
) -> list[np.ndarray]:
    parts = []
    for walks, ids in _asked_of(lister.snapshot, asked, sources):
        chances = lister.chances(walks, ids)
        unlisted = np.isnan(chances)
        log_odds = far.log_odds(walks, walks.pairs(ids[unlisted]))
        chances[unlisted] = lister.ranker.calibration.from_log_odds(log_odds, HIDDEN_SHARE)
        parts.append(chances)
    return parts


def _feature_chunk(
    snapshot: Snapshot, unseen: Adjacency | None, asked: Adjacency, sources: np.ndarray
) -> list[Features]:
    batches = _asked_of(snapshot, asked, sources, unseen)
    return [all_features(walks, walks.pairs(ids)) for walks, ids in batches]


def _reason_chunk(
    snapshot: Snapshot, unseen: Adjacency, asked: Adjacency, sources: np.ndarray
) -> list[ScoredPairs]:
    batches = (
        (walks, walks.pairs(ids)) for walks, ids in _asked_of(snapshot, asked, sources, unseen)
    )
    return [
        basis_and_paths(snapshot, pairs.source, all_features(walks, pairs))
        for walks, pairs in batches
    ]
