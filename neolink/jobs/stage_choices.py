"""Which stages a job runs, with which measures and scores. All is checked before any work."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from neolink.errors import InputError, unknown_name
from neolink.jobs.definition.job_options import Definition
from neolink.measures import DEFAULT_MEASURES, check_measures, measure_columns
from neolink.pairs import DEFAULT_SCORES, check_scores
from neolink.pairs.ranking_heuristics import RANKINGS
from neolink.runtime.memory import Work


class Stages(NamedTuple):
    measures: list[str]
    scores: list[str]
    similar: int | None  # the length of the items' lists
    whole_lists: list[str]  # the kinds of list that are all replaced, or else removed
    columns: dict[str, list[str]]  # all that stays on each "node" or "relationship", if named
    work: Work

    @classmethod
    def of(
        cls, job: Definition, files: Collection[str], notes: list[str], whole_lists: list[str]
    ) -> "Stages":
        """`files` are the results that have a file."""
        similar = job.similar if "similar" in whole_lists else None
        if job.similar and not similar and job.k is not None:
            notes.append("No lists for items: this call is for some of the sources only.")
        measures = _chosen(job.measures, DEFAULT_MEASURES, check_measures)
        scores = _chosen(job.scores, DEFAULT_SCORES, check_scores)
        if job.scores == ("default",) and not (job.stores_links or "relationships" in files):
            notes.append("No pair scores: these links are not stored as relationships.")
            scores = []
        asked = {"suggestions": job.k is not None, "nodes": measures, "relationships": scores}
        asked["similar"] = bool(similar)
        if not any(asked.values()):
            raise InputError("There is nothing to do: no measures, scores or suggestions.")
        for name in (name for name in files if not asked[name]):
            what = "similar items" if name == "similar" else name
            raise InputError(f"A file is named for the {what}, but that stage is skipped.")
        columns = {}
        # With via or cypher they can go to a file. Without one, the store says why it refuses.
        if scores is not None and (job.stores_links or "relationships" not in files):
            columns["relationship"] = scores
        if measures is not None:
            columns["node"] = measure_columns(measures)
        ranking = "ranking" if job.score else "model"
        running = {ranking: job.k is not None, "measures": measures, "scores": scores}
        running["similar"] = bool(similar)
        stages = tuple(stage for stage, runs in running.items() if runs)
        work = Work(stages, scores=len(scores or ()), rows=job.n or 0)
        return cls(measures or [], scores or [], similar, whole_lists, columns, work)


def check_choices(job: Definition) -> None:
    """Refuse a misspelt name."""
    _chosen(job.measures, DEFAULT_MEASURES, check_measures)
    _chosen(job.scores, DEFAULT_SCORES, check_scores)
    if job.score is not None and job.score not in RANKINGS:
        raise unknown_name("score to rank by", job.score, RANKINGS)
    if job.estimator is not None:
        from neolink.runtime import sklearn_estimators

        sklearn_estimators.resolve(job.estimator)


def _chosen(
    names: Sequence[str] | None, defaults: Sequence[str], check: Callable[[list[str]], list[str]]
) -> list[str] | None:
    """None skips the stage, and an empty list clears what it stored."""
    if names is None:
        return None
    if names in ((), ("none",)):
        return []
    return check([each for name in names for each in (defaults if name == "default" else [name])])
