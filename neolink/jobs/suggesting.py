"""Where a job's suggestions come from: a new model, a saved one, or one plain score."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from neolink.checks import listed
from neolink.errors import InputError
from neolink.graph import Graph
from neolink.jobs.definition.options import DEFAULT_K, RANKINGS
from neolink.jobs.session import Session
from neolink.jobs.summary import Saved
from neolink.runtime.atomic_files import FilePath, check_writable
from neolink.runtime.memory import Work

PREDICTOR_MODULE = "neolink.suggest.link_predictor"
Batch = tuple[Any, pd.DataFrame]  # the sources asked about (None: those in the table), their lists


@dataclass
class Suggester:
    """The lists of the session's definition. What needs no graph is checked on creation."""

    session: Session
    sources: Any = None
    model: Any = None
    save_model: FilePath | None = None

    def __post_init__(self) -> None:
        given, definition = self.session.given, self.session.definition
        if self.model is not None:
            for way in given.keys() & set(RANKINGS):
                raise InputError(f"Give {way} or model, not both: each decides the ranking.")
            if definition.score:  # The job's threshold is on another scale.
                definition = replace(definition, score=None, min_score=given.get("min_score", 0))
            self.model = self._given_model()
        self.definition = definition
        if self.save_model is not None:
            if self.definition.score:
                raise InputError("Ranking by one score trains no model, so there is none to save.")
            check_writable(self.save_model)

    @property
    def work(self) -> Work:
        return Work(("ranking" if self.definition.score else "model",), rows=self.definition.n or 0)

    @property
    def imports(self) -> list[str]:
        return [] if self.definition.score else [PREDICTOR_MODULE]

    def batches(self, graph: Graph) -> Iterator[Batch]:
        """Refuses unknown sources and an unfit saved model at once. Training waits to be drawn."""
        from neolink.pairs.overlaps import OVERLAPS

        sources = None if self.sources is None else typed_keys(graph, self.sources)
        score = self.definition.score
        if graph.bipartite and score in OVERLAPS:  # Or a write would empty every list.
            raise InputError(
                f"A user and an item share no neighbours, so {score} is 0 for every pair. "
                "Rank by rp3beta, rooted_pagerank or katz."
            )
        if self.model is not None:
            with self.session.summary.timing("suggest"):
                self.model.suggest(graph, 1, sources=graph.keys.index[:1])
        return self._batches(graph, sources)

    def _batches(self, graph: Graph, sources: Any) -> Iterator[Batch]:
        summary = self.session.summary
        if not self.definition.score:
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
        job = self.definition
        k, n, least = job.k or DEFAULT_K, job.n, job.min_score
        if job.score:
            from neolink.pairs import top_pair_batches, top_pairs

            options = {**self.session.precision, **self.session.running}
            options |= {"sources": sources, "include_linked": job.include_linked}
            if n is None:
                batches: Iterable[Batch] = top_pair_batches(graph, job.score, k, **options)
            else:
                batches = [(sources, top_pairs(graph, job.score, n=n, **options))]
            for asked, table in batches:
                yield asked, table[table["score"] >= least] if least else table
            return
        # In a database the job decides, as it does when its lists are served. Else the model may.
        linked = job.include_linked or (False if self.session.db else None)
        options = {"sources": sources, "min_score": least, "include_linked": linked}
        if n is None:
            yield from self.model.suggest_batches(graph, k, **options)
        else:
            yield sources, self.model.suggest(graph, n=n, **options)

    def predictor(self) -> Any:
        """An unfitted model with these settings."""
        from neolink.suggest.link_predictor import LinkPredictor

        settings = self.definition.options(["estimator", "random_state", "include_linked"])
        return LinkPredictor(**settings, **self.session.running)

    def _trained(self, graph: Graph) -> Any:
        with self.session.summary.timing("train"):
            return self.predictor().fit(graph)

    def _given_model(self) -> Any:
        from neolink.suggest.link_predictor import LinkPredictor

        if isinstance(self.model, str | os.PathLike):
            return LinkPredictor.load(self.model).set_params(**self.session.running)
        if not (isinstance(self.model, LinkPredictor) and hasattr(self.model, "quality_")):
            raise InputError("model is a fitted LinkPredictor, or the path of a saved one.")
        return self.model


def typed_keys(graph: Graph, keys: Any) -> Any:
    """Sources as the graph's keys: the text "42" finds the number. An unknown one is an error."""
    keys = listed(keys)
    if not keys:
        raise InputError("sources is empty. Name a node, or leave it out to mean all.")
    if all(isinstance(key, str) for key in keys):
        from neolink.files import parse_keys

        keys = parse_keys(graph, keys)
    return graph.keys.index[graph.keys.rows(keys)].unique()
