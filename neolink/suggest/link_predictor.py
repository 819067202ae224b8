"""`LinkPredictor`: the link model in the user's terms, keys in and tables out."""

from collections.abc import Callable, Iterator
from functools import partial
from inspect import signature
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from neolink.checks import MAX_BEST_PAIRS, MAX_K, check_count, check_probability
from neolink.errors import InputError, unknown_name
from neolink.graph import Graph
from neolink.graph.arguments import links_of, source_rows
from neolink.graph.keys import Pairs
from neolink.pairs.best_pairs import ScoredPairs, best_pairs, in_batches, join, ranks
from neolink.runtime.atomic_files import FilePath
from neolink.runtime.blas_threads import one_blas_thread
from neolink.runtime.runner import Runner
from neolink.suggest import model_file
from neolink.suggest.features.affinities import Affinities
from neolink.suggest.features.snapshot import Snapshot
from neolink.suggest.reasons import explanation, suggestion_table
from neolink.suggest.recipe import Recipe
from neolink.suggest.serving import Server
from neolink.suggest.training.any_pair import AnyPair, fit_any_pair
from neolink.suggest.training.fitting import Fitted, fit_ranker

_DEEPEST_LIST_FOR_BEST_PAIRS = 1_000


class LinkPredictor:
    """Learns from a graph's own links which new ones are likely.

    `estimator` is any scikit-learn classifier, or the name of one; the default is a small ranking
    network. With `include_linked`, linked pairs may be suggested too ("buy again").

    After `fit`, `quality_` tells how the lists did on links held out, and
    `feature_importances_` which features order them.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        random_state: int = 0,
        include_linked: bool = False,
        n_jobs: int | None = None,
        progress: bool = False,
        client: Any = None,
    ):
        self.estimator = estimator
        self.random_state = random_state
        self.include_linked = include_linked
        self.n_jobs = n_jobs
        self.progress = progress
        self.client = client

    def fit(self, graph: Graph) -> Self:
        links_of(graph)
        runner = self._runner()
        if self.estimator is not None:
            from neolink.runtime import sklearn_estimators

            sklearn_estimators.resolve(self.estimator)  # A wrong one is refused before the work.
        with one_blas_thread:
            affinities = Affinities.of(graph)
            recipe = Recipe.of(graph, affinities.attributes, self.include_linked)
            lesson = (graph, affinities, recipe, self.estimator, self.random_state)
            self._adopt(recipe, fit_ranker(*lesson, runner))
        self._far: AnyPair | Callable[[Runner], AnyPair] = partial(fit_any_pair, *lesson)
        self._affinities[graph] = affinities
        return self

    def suggest(
        self,
        graph: Graph,
        k: int = 10,
        n: int | None = None,
        sources: Any = None,
        min_score: float = 0,
        *,
        include_linked: bool | None = None,
    ) -> pd.DataFrame:
        """Each source's best `k` targets or, with `n`, the best `n` pairs of all.

        The columns are `source`, `target`, `score` (a probability), `rank` and the reasons:
        `basis`, `common_neighbors`, `jaccard`, `adamic_adar` and `paths` (of three links).
        """
        if n is None:
            batches = self.suggest_batches(
                graph, k, sources, min_score, include_linked=include_linked
            )
            return pd.concat([table for _, table in batches], ignore_index=True)
        n, runner = check_count("n", n, MAX_BEST_PAIRS), self._runner()
        server, rows = self._server(graph, include_linked), source_rows(graph, sources)
        check_probability("min_score", min_score)

        def lists(rows: np.ndarray, k: int) -> Iterator[ScoredPairs]:
            return server.lists(rows, min(k, _DEEPEST_LIST_FOR_BEST_PAIRS), runner)

        best = _at_least([best_pairs(lists, rows, n, graph.kind == "undirected")], min_score)
        return _table(graph, server, best, np.arange(1, len(best[0]) + 1), runner)

    def suggest_batches(
        self,
        graph: Graph,
        k: int = 10,
        sources: Any = None,
        min_score: float = 0,
        *,
        include_linked: bool | None = None,
    ) -> Iterator[tuple[pd.Index, pd.DataFrame]]:
        """`suggest`, a part at a time: the sources asked about, as in a node table, and their
        lists. There is at least one part."""
        k, runner = check_count("k", k, MAX_K), self._runner()
        server, rows = self._server(graph, include_linked), source_rows(graph, sources)
        check_probability("min_score", min_score)

        def parts() -> Iterator[tuple[pd.Index, pd.DataFrame]]:
            for asked, chunks in in_batches(server.lists(rows, k, runner), rows, graph.n_nodes):
                lists = _at_least(chunks, min_score)
                table = _table(graph, server, lists, ranks(lists[0]), runner)
                yield graph.keys.index[asked], table

        return parts()

    def predict(self, graph: Graph, pairs: Pairs) -> np.ndarray:
        """The probability of each pair. Without direction, (u, v) and (v, u) get the same."""
        links_of(graph)
        return self.score_rows(graph, *graph.keys.pair_rows(pairs))

    def explain(self, graph: Graph, pairs: Pairs) -> pd.DataFrame:
        """For each pair: `score`, `mutual_neighbors` (a list of keys; from a user to an item, the
        user's items that lead to it), the reasons of `suggest`, and every feature."""
        server, runner = self._server(graph), self._runner()
        source, target = graph.keys.pair_rows(pairs)
        score = self.score_rows(graph, source, target)
        features = server.features(source, target, runner)
        return explanation(
            graph.keys, server.sight, server.snapshot, (source, target, score), features
        )

    def save(self, path: FilePath) -> None:
        """Write the model whole or not at all. The file holds no keys and no code."""
        far = self._any_pair()
        settings = {
            "random_state": int(self.random_state),
            "include_linked": bool(self.include_linked),
        }
        model_file.save(path, model_file.Stored(self._recipe, self._fitted, far, settings))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        stored = model_file.load(path)
        model = cls(**stored.settings)
        model._adopt(stored.recipe, stored.fitted)
        model._far = stored.far
        return model

    def rank_rows(self, graph: Graph, sources: np.ndarray, k: int) -> ScoredPairs:
        """`suggest` on node numbers: source, target and score."""
        return join(self._server(graph).lists(np.asarray(sources), k, self._runner()))[:3]

    def score_rows(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """`predict` on node numbers."""
        return self._server(graph).chances(source, target, self._any_pair(), self._runner())

    # scikit-learn's protocol, without the second that importing its base class takes.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in signature(LinkPredictor).parameters}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name not in self.get_params():
                raise unknown_name("parameter", name, self.get_params())
            setattr(self, name, value)
        return self

    def __sklearn_clone__(self) -> Self:
        """`fit` copies the estimator, and a Dask client cannot be copied, so both are shared."""
        return type(self)(**self.get_params())

    def __repr__(self) -> str:
        return f"LinkPredictor({self.estimator!r}, random_state={self.random_state!r})"

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"client": None}
        if "_fitted" in state:
            state |= {"_far": self._any_pair(), "_servers": None, "_affinities": None}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_fitted" in state:
            self._adopt(self._recipe, self._fitted)

    def _adopt(self, recipe: Recipe, fitted: Fitted) -> None:
        self._recipe, self._fitted = recipe, fitted
        self.quality_ = fitted.quality
        self.feature_importances_ = pd.Series(fitted.importances, name="importance", dtype=float)
        # What was prepared for a graph is kept while the graph lives, so one list is quick.
        self._servers: WeakKeyDictionary[Graph, dict[bool, Server]] = WeakKeyDictionary()
        self._affinities: WeakKeyDictionary[Graph, Affinities] = WeakKeyDictionary()

    def _runner(self) -> Runner:
        return Runner(self.n_jobs, self.progress, self.client)

    def _check_fitted(self) -> None:
        if not hasattr(self, "_fitted"):
            raise InputError("The predictor is not fitted. Call fit(graph), or load a saved one.")

    def _any_pair(self) -> AnyPair:
        """Lists do not need this part, so it is fitted when it is first used."""
        self._check_fitted()
        if not isinstance(self._far, AnyPair):
            with one_blas_thread:
                self._far = self._far(self._runner())
        return self._far

    def _server(self, graph: Graph, include_linked: bool | None = None) -> Server:
        self._check_fitted()
        links_of(graph)
        linked = bool(self.include_linked if include_linked is None else include_linked)
        servers = self._servers.setdefault(graph, {})
        if linked not in servers:
            with one_blas_thread:
                affinities = self._affinities.get(graph) or Affinities.of(graph, self._recipe)
                self._recipe.check(graph, affinities.attributes)
                snapshot = Snapshot(
                    graph.links, graph.rules, affinities, self._recipe, self._runner()
                )
            snapshot.admit(graph.links, linked)
            servers[linked] = Server(graph.links, graph.rules, snapshot, self._fitted.ranker)
        return servers[linked]


def _table(
    graph: Graph, server: Server, rows: ScoredPairs, rank: np.ndarray, runner: Runner
) -> pd.DataFrame:
    return suggestion_table(
        graph.keys, server.sight, server.seen_reasons(rows, runner), rank, runner
    )


def _at_least(chunks: list[ScoredPairs], min_score: float) -> ScoredPairs:
    empty = np.zeros(0, np.int32)
    lists = join(
        [(empty, empty, np.zeros(0), empty, empty), *(rows for rows in chunks if len(rows[0]))]
    )
    return tuple(column[lists[2] >= min_score] for column in lists)
