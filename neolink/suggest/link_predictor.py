"""`LinkPredictor`: the link model in the user's terms, keys in and tables out."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from neolink.checks import MAX_BEST_PAIRS, MAX_K, check_count, check_probability, check_seed
from neolink.errors import InputError, unknown_name
from neolink.graph import Graph, links_of, source_rows
from neolink.graph.keys import Pairs
from neolink.pairs.best_pairs import ScoredPairs, in_batches, join, ranks
from neolink.runtime.atomic_files import FilePath
from neolink.runtime.blas_threads import one_blas_thread
from neolink.runtime.runner import Runner
from neolink.suggest import model_file
from neolink.suggest.features.attributes_and_context import Content
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.model_config import ModelConfig
from neolink.suggest.serving.reasons import explanation
from neolink.suggest.serving.recommender import GuestRecommender, Recommender
from neolink.suggest.serving.similar_items import similar_items
from neolink.suggest.training.model_fitting import FittedModel, TrainingTask, fit_model
from neolink.suggest.training.unlisted_pairs import UnlistedModel, fit_unlisted


@dataclass(eq=False)
class LinkPredictor:
    """Learns from a graph's own links which new ones are likely.

    `estimator` is any scikit-learn classifier, or the name of one; the default is a small ranking
    network. With `include_linked`, linked pairs may be suggested too ("buy again").

    After `fit`, `quality_` tells how the lists did on links held out, and
    `feature_importances_` which features order them.
    """

    estimator: Any = None
    _: KW_ONLY
    random_state: int | None = 0
    include_linked: bool = False
    n_jobs: int | None = None
    progress: bool = False
    client: Any = field(default=None, repr=False)

    def fit(self, graph: Graph) -> Self:
        links_of(graph)
        given = secrets.randbits(32) if self.random_state is None else self.random_state
        seed, runner = check_seed(given), self._runner()
        if self.estimator is not None:
            from neolink.runtime import sklearn_estimators

            sklearn_estimators.resolve(self.estimator)  # A wrong one is refused before the work.
        with one_blas_thread:
            config = ModelConfig.of(graph, self.include_linked)
            content = Content.of(graph, config, fitting=True)
            config = replace(config, attributes=content.attributes)
            task = TrainingTask(graph, content, config, self.estimator, seed)
            fitted = fit_model(task, runner)
            self._adopt(fitted, task._replace(config=fitted.config))
        self._contents[graph] = content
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
        max_per: Mapping[str, int] | None = None,
        events: pd.DataFrame | None = None,
    ) -> pd.DataFrame:
        """Each source's best `k` targets or, with `n`, the best `n` pairs of all.

        The columns are `source`, `target`, `score` (a probability), `rank` and the reasons:
        `basis`, `common_neighbors`, `jaccard`, `adamic_adar`, `paths` (of three links), `reason` (a
        phrase) and `because` (the keys of up to three of the source's own items or friends).
        `max_per` adds that rule of `Graph.with_rules` for this call.

        With `events`, a table of edges that the graph lacks, the lists are for its sources, known
        or not, as if each one's rows were in the graph. `attrs["left_out"]` counts what was unfit.
        """
        if n is None and events is None:
            batches = self.suggest_batches(
                graph, k, sources, min_score, include_linked=include_linked, max_per=max_per
            )
            return pd.concat([table for _, table in batches], ignore_index=True)
        count = check_count("k", k, MAX_K) if n is None else check_count("n", n, MAX_BEST_PAIRS)
        recommender, rows, runner = self._request(graph, sources, include_linked, max_per, events)
        check_probability("min_score", min_score)
        if n is None:
            return _table(recommender, recommender.lists(rows, count, runner), min_score, runner)
        best = _at_least([recommender.best(rows, count, runner)], min_score)
        return recommender.table(best, np.arange(1, len(best[0]) + 1), runner)

    def suggest_batches(
        self,
        graph: Graph,
        k: int = 10,
        sources: Any = None,
        min_score: float = 0,
        *,
        include_linked: bool | None = None,
        max_per: Mapping[str, int] | None = None,
        events: pd.DataFrame | None = None,
    ) -> Iterator[tuple[pd.Index, pd.DataFrame]]:
        """`suggest`, a part at a time: the sources asked about, as in a node table, and their
        lists. There is at least one part."""
        k = check_count("k", k, MAX_K)
        recommender, rows, runner = self._request(graph, sources, include_linked, max_per, events)
        check_probability("min_score", min_score)

        def parts() -> Iterator[tuple[pd.Index, pd.DataFrame]]:
            stream = recommender.lists(rows, k, runner)
            index = recommender.view.index()
            for asked, chunks in in_batches(stream, rows, len(index)):
                yield index[asked], _table(recommender, chunks, min_score, runner)

        return parts()

    def predict(self, graph: Graph, pairs: Pairs) -> np.ndarray:
        """The probability of each pair. Without direction, (u, v) and (v, u) get the same."""
        links_of(graph)
        return self.score_rows(graph, *graph.keys.pair_rows(pairs))

    def explain(self, graph: Graph, pairs: Pairs) -> pd.DataFrame:
        """For each pair: `score`, `mutual_neighbors` (a list of keys; from a user to an item, the
        user's items that lead to it), the reasons of `suggest`, and every feature."""
        recommender, runner = self._recommender(graph), self._runner()
        source, target = graph.keys.pair_rows(pairs)
        score = self.score_rows(graph, source, target)
        features = recommender.features(source, target, runner)
        return explanation(recommender.view, (source, target, score), features)

    def save(self, path: FilePath) -> None:
        """Write the model whole or not at all. The file holds no keys and no code."""
        unlisted = self._unlisted_model()
        model_file.save(path, self._fitted, unlisted, bool(self.include_linked))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        fitted, unlisted, include_linked = model_file.load(path)
        model = cls(random_state=fitted.seed, include_linked=include_linked)
        model._adopt(fitted, unlisted)
        return model

    def similar(self, graph: Graph, k: int = 10) -> pd.DataFrame:
        """For each item, the `k` items that its buyers also want. It needs no `fit`.

        The columns are `source`, `target`, `score` (scores add up over a basket), `rank`, `reason`
        and `because`. In a directed graph, every node is an item and its followers are its buyers.
        """
        return similar_items(graph, k, self._runner())

    def rank_rows(self, graph: Graph, sources: np.ndarray, k: int) -> ScoredPairs:
        """`suggest` on node numbers: source, target and score."""
        return join(self._recommender(graph).lists(np.asarray(sources), k, self._runner()))[:3]

    def score_rows(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """`predict` on node numbers."""
        recommender = self._recommender(graph)
        return recommender.probabilities(source, target, self._unlisted_model(), self._runner())

    # scikit-learn's protocol, without the second that importing its base class takes.

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            if name not in self.get_params():
                raise unknown_name("parameter", name, self.get_params())
            setattr(self, name, value)
        return self

    def __sklearn_clone__(self) -> Self:
        """`fit` copies the estimator, and a Dask client cannot be copied, so both are shared."""
        return type(self)(**self.get_params())

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"client": None}
        if "_fitted" in state:
            state |= {"_unlisted": self._unlisted_model(), "_recommenders": None, "_contents": None}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "_fitted" in state:
            self._adopt(self._fitted, self._unlisted)

    def _adopt(self, fitted: FittedModel, unlisted: UnlistedModel | TrainingTask) -> None:
        self._fitted, self._unlisted = fitted, unlisted
        self.quality_ = fitted.quality
        self.feature_importances_ = pd.Series(fitted.importances, name="importance", dtype=float)
        # What was prepared for a graph is kept while the graph lives, so one list is quick.
        self._recommenders: WeakKeyDictionary[Graph, dict[bool, Recommender]] = WeakKeyDictionary()
        self._contents: WeakKeyDictionary[Graph, Content] = WeakKeyDictionary()

    def _runner(self) -> Runner:
        return Runner(self.n_jobs, self.progress, self.client)

    def _check_fitted(self) -> None:
        if not hasattr(self, "_fitted"):
            raise InputError("The predictor is not fitted. Call fit(graph), or load a saved one.")

    def _unlisted_model(self) -> UnlistedModel:
        """Lists do not need this part, so it is fitted when it is first used."""
        self._check_fitted()
        if isinstance(unlisted := self._unlisted, TrainingTask):
            with one_blas_thread:
                unlisted = self._unlisted = fit_unlisted(unlisted, self._runner())
        return unlisted

    def _request(
        self,
        graph: Graph,
        sources: Any,
        include_linked: bool | None,
        max_per: Mapping[str, int] | None,
        events: pd.DataFrame | None,
    ) -> tuple[Recommender, np.ndarray, Runner]:
        """Who makes the lists, for which of its sources, and where."""
        runner = self._runner()
        recommender = self._recommender(graph, include_linked).limited(graph, max_per)
        if events is None:
            return recommender, source_rows(graph, sources), runner
        guests = GuestRecommender(recommender, events, sources)
        return guests, guests.sources, runner.without_cluster()  # It would get the whole graph.

    def _recommender(self, graph: Graph, include_linked: bool | None = None) -> Recommender:
        self._check_fitted()
        links, config = links_of(graph), self._fitted.config
        linked = bool(self.include_linked if include_linked is None else include_linked)
        cached = self._recommenders.setdefault(graph, {})
        if linked not in cached:
            with one_blas_thread:
                content = self._contents.get(graph) or Content.of(graph, config)
                config.check(graph, content.attributes)
                prepared = PreparedGraph(graph, content, config, self._runner())
            prepared.set_candidates(links, linked)
            cached[linked] = Recommender(graph, prepared, self._fitted.ranker)
        return cached[linked]


def _table(
    recommender: Recommender, chunks: Iterable[ScoredPairs], min_score: float, runner: Runner
) -> pd.DataFrame:
    lists = _at_least(chunks, min_score)
    return recommender.table(lists, ranks(lists[0]), runner)


def _at_least(chunks: Iterable[ScoredPairs], min_score: float) -> ScoredPairs:
    empty = np.zeros(0, np.int32)
    lists = join(
        [(empty, empty, np.zeros(0), empty, empty), *(rows for rows in chunks if len(rows[0]))]
    )
    return tuple(column[lists[2] >= min_score] for column in lists)
