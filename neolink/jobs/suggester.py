"""Where a job's suggestions come from: a new model, a saved one, or one heuristic score."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from neolink import suggest
from neolink.checks import listed
from neolink.errors import InputError
from neolink.files import parse_keys
from neolink.graph import Graph
from neolink.jobs.definition.job_options import DEFAULT_K, PRECISION, RANKINGS
from neolink.jobs.job_input import JobInput
from neolink.jobs.run_summary import Saved
from neolink.pairs import top_pair_batches, top_pairs
from neolink.pairs.common_neighbor_scores import OVERLAPS
from neolink.pairs.ranking_heuristics import Heuristics
from neolink.runtime.atomic_files import FilePath, check_writable

Batch = tuple[Any, pd.DataFrame]  # the sources asked about (None: those in the table), their lists


@dataclass
class Suggester:
    """The lists that the job's definition asks for. Call `prepare`, `batches` and `finish`.

    What needs no graph is checked on creation.
    """

    job_input: JobInput
    sources: Any = None
    model: Any = None
    save_model: FilePath | None = None

    def __post_init__(self) -> None:
        given, definition = self.job_input.given, self.job_input.definition
        if self.model is not None:
            for way in given.keys() & set(RANKINGS):
                raise InputError(f"Give {way} or model, not both: each decides the ranking.")
            if definition.score:  # The job's threshold is on another scale.
                definition = replace(definition, score=None, min_score=given.get("min_score", 0))
            self.model = self._given_model()
        self.definition, self._summary = definition, self.job_input.summary
        if self.save_model is not None:
            if definition.score:
                raise InputError("Ranking by one score trains no model, so there is none to save.")
            check_writable(self.save_model)

    def prepare(self, graph: Graph) -> None:
        """Refuse unknown sources and an unfit saved model, before anything is written."""
        self._graph, score = graph, self.definition.score
        self.sources = None if self.sources is None else typed_keys(graph, self.sources)
        if graph.bipartite and score in OVERLAPS:  # Or a write would empty every list.
            raise InputError(
                f"A user and an item share no neighbours, so {score} is 0 for every pair. "
                "Rank by rp3beta, rooted_pagerank or katz."
            )
        if score:
            Heuristics(graph.links, graph.context).check(score, self.definition.include_linked)
        if self.model is not None:
            with self._summary.timing("suggest"):
                self.model.suggest(graph, 1, sources=graph.keys.index[:1])

    def batches(self) -> Iterator[Batch]:
        """Train, if there is no model yet, and then make the lists a part at a time."""
        if not self.definition.score:
            if self.model is None:
                with self._summary.timing("train"):
                    self.model = self.predictor().fit(self._graph)
            self._summary.quality = self.model.quality_
        rows = 0
        batches = self._by_score() if self.definition.score else self._by_model()
        for sources, lists in self._summary.timed("suggest", batches):
            rows += len(lists)
            yield sources, lists
        if not rows:
            note = "No suggestions: no pair that the rules allow scored high enough."
            self._summary.notes.append(note)

    def finish(self) -> None:
        """Save the model, if asked, and let go of it: it holds several times the graph's memory."""
        if self.save_model is not None:
            with self._summary.timing("save"):
                self.model.save(self.save_model)
            self._summary.files.append(Saved("model", os.fspath(self.save_model)))
        self.model = None

    def predictor(self) -> Any:
        """An unfitted model with these settings."""
        settings = self.definition.options(["estimator", "random_state", "include_linked"])
        return suggest.LinkPredictor(**settings, **self.job_input.call.running)

    def _by_score(self) -> Iterator[Batch]:
        job, graph = self.definition, self._graph
        options = job.options(["score", "include_linked", *PRECISION]) | self.job_input.call.running
        options["sources"] = self.sources
        if job.n is None:
            batches: Iterable[Batch] = top_pair_batches(graph, k=job.k or DEFAULT_K, **options)
        else:
            batches = [(self.sources, top_pairs(graph, n=job.n, reasons=True, **options))]
        for sources, lists in batches:
            yield sources, lists[lists["score"] >= job.min_score] if job.min_score else lists

    def _by_model(self) -> Iterator[Batch]:
        job, graph = self.definition, self._graph
        # In a database the job decides, as it does when its lists are served. Else the model may.
        linked = job.include_linked or (False if self.job_input.db else None)
        options = {"sources": self.sources, "min_score": job.min_score, "include_linked": linked}
        if job.n is None:
            yield from self.model.suggest_batches(graph, job.k or DEFAULT_K, **options)
        else:
            yield self.sources, self.model.suggest(graph, n=job.n, **options)

    def _given_model(self) -> Any:
        if isinstance(self.model, str | os.PathLike):
            return suggest.LinkPredictor.load(self.model).set_params(**self.job_input.call.running)
        if not (isinstance(self.model, suggest.LinkPredictor) and hasattr(self.model, "quality_")):
            raise InputError("model is a fitted LinkPredictor, or the path of a saved one.")
        return self.model


def typed_keys(graph: Graph, keys: Any) -> Any:
    """Sources as the graph's keys: the text "42" finds the number. An unknown one is an error."""
    keys = listed(keys)
    if not keys:
        raise InputError("sources is empty. Name a node, or leave it out to mean all.")
    if all(isinstance(key, str) for key in keys):
        keys = parse_keys(graph, keys)
    return graph.keys.index[graph.keys.rows(keys)].unique()
