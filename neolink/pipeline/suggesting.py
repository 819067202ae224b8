"""Where a job's suggestions come from: a new model, a saved one, or one plain score."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from neolink.errors import InputError, unknown_name
from neolink.graph import Graph
from neolink.limits import MAX_BEST_PAIRS, MAX_K, check_count, check_min_score
from neolink.output import FilePath, check_writable
from neolink.pipeline.memory import Work
from neolink.pipeline.session import Session
from neolink.pipeline.summary import Saved

PREDICTOR_MODULE = "neolink.learn.predictor"
Batch = tuple[Any, pd.DataFrame]  # the sources asked about (None: those in the table), their lists


@dataclass
class Suggester:
    """The options are those of `run`. What can be checked without a graph is, on creation."""

    session: Session
    k: int = 10
    n: int | None = None
    sources: Any = None
    min_score: float = 0
    include_linked: bool = False
    score: str | None = None
    model: Any = None
    save_model: FilePath | None = None
    estimator: Any = None
    random_state: int = 0
    score_options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_count("k", self.k, MAX_K)
        if self.n is not None:
            check_count("n", self.n, MAX_BEST_PAIRS)
        check_min_score(self.min_score, probability=not self.score)
        ways = [way for way in ("score", "model", "estimator") if getattr(self, way) is not None]
        if len(ways) > 1:
            raise InputError(f"Give {ways[0]} or {ways[1]}, not both: each decides the ranking.")
        if self.score is not None:
            _check_score(self.score)
        if self.save_model is not None:
            if self.score:
                raise InputError("Ranking by one score trains no model, so there is none to save.")
            check_writable(self.save_model)
        if self.estimator is not None:
            from neolink.learn import estimators

            estimators.resolve(self.estimator)
        if self.model is not None:
            self.model = self._given_model()

    @property
    def work(self) -> Work:
        return Work(("ranking" if self.score else "model",), rows=self.n or 0)

    @property
    def imports(self) -> list[str]:
        return [] if self.score else [PREDICTOR_MODULE]

    def batches(self, graph: Graph) -> Iterator[Batch]:
        """Refuses unknown sources and an unfit saved model at once. Training waits to be drawn."""
        from neolink.algorithms.neighborhoods import OVERLAPS

        sources = None if self.sources is None else typed_keys(graph, self.sources)
        if graph.bipartite and self.score in OVERLAPS:  # Or a write would empty every list.
            raise InputError(
                f"A user and an item share no neighbours, so {self.score} is 0 for every pair. "
                "Rank by rp3beta, rooted_pagerank or katz."
            )
        if self.model is not None:
            with self.session.summary.timing("suggest"):
                self.model.suggest(graph, 1, sources=graph.keys.index[:1])
        return self._batches(graph, sources)

    def _batches(self, graph: Graph, sources: Any) -> Iterator[Batch]:
        summary = self.session.summary
        if not self.score:
            self.model = self._trained(graph) if self.model is None else self.model
            summary.quality = self.model.quality_
        parts, rows = self._parts(graph, sources), 0
        while True:
            with summary.timing("suggest"):
                batch = next(parts, None)
            if batch is None:
                break
            summary.approximated |= batch[1].attrs.get("approximated", {})
            rows += len(batch[1])
            yield batch
        if not rows:
            summary.notes.append("No suggestions: no pair that the rules allow scored high enough.")
        if self.save_model is not None:
            with summary.timing("save"):
                self.model.save(self.save_model)
            summary.files.append(Saved("model", os.fspath(self.save_model)))

    def _parts(self, graph: Graph, sources: Any) -> Iterator[Batch]:
        if self.score:
            from neolink.pairs import top_pair_batches, top_pairs

            options = {**self.score_options, **self.session.running}
            options |= {"sources": sources, "include_linked": self.include_linked}
            if self.n is None:
                batches: Iterable[Batch] = top_pair_batches(graph, self.score, self.k, **options)
            else:
                batches = [(sources, top_pairs(graph, self.score, n=self.n, **options))]
            for asked, table in batches:
                yield asked, table[table["score"] >= self.min_score] if self.min_score else table
            return
        options = {"sources": sources, "min_score": self.min_score}
        options["include_linked"] = self.include_linked or None  # Else as the model was trained.
        if self.n is None:
            yield from self.model.suggest_batches(graph, self.k, **options)
        else:
            yield sources, self.model.suggest(graph, n=self.n, **options)

    def predictor(self) -> Any:
        """An unfitted model with these settings."""
        from neolink.learn.predictor import LinkPredictor

        settings: dict[str, Any] = {
            "random_state": self.random_state,
            "include_linked": self.include_linked,
        }
        return LinkPredictor(self.estimator, **settings, **self.session.running)

    def _trained(self, graph: Graph) -> Any:
        with self.session.summary.timing("train"):
            return self.predictor().fit(graph)

    def _given_model(self) -> Any:
        from neolink.learn.predictor import LinkPredictor

        if isinstance(self.model, str | os.PathLike):
            return LinkPredictor.load(self.model).set_params(**self.session.running)
        if not (isinstance(self.model, LinkPredictor) and hasattr(self.model, "quality_")):
            raise InputError("model is a fitted LinkPredictor, or the path of a saved one.")
        return self.model


def typed_keys(graph: Graph, keys: Any) -> Any:
    """Sources as the graph's keys: the text "42" finds the number. An unknown one is an error."""
    keys = list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]
    if not keys:
        raise InputError("sources is empty. Name a node, or leave it out to mean all.")
    if all(isinstance(key, str) for key in keys):
        from neolink.files import parse_keys

        keys = parse_keys(graph, keys)
    return graph.keys.index[graph.keys.rows(keys)].unique()


def _check_score(score: str) -> None:
    from neolink.algorithms.ranking import RANKINGS

    if score not in RANKINGS:
        raise unknown_name("score to rank by", score, RANKINGS)
