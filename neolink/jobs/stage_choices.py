"""Which stages a job runs, with which measures and scores. All is checked before any work."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from neolink.errors import InputError, unknown_name
from neolink.jobs.definition.job_options import Definition
from neolink.runtime.memory import Work


class Stages(NamedTuple):
    measures: list[str]
    scores: list[str]
    columns: dict[str, list[str]]  # all that stays on each "node" or "relationship", if named
    work: Work

    @classmethod
    def of(cls, job: Definition, files: Collection[str], notes: list[str]) -> "Stages":
        """`files` are the results that have a file."""
        measures, scores = _chosen_measures(job.measures), _chosen_scores(job.scores)
        if job.scores == ("default",) and not (job.stores_links or "relationships" in files):
            notes.append("No pair scores: these links are not stored as relationships.")
            scores = []
        asked = {"suggestions": job.k is not None, "nodes": measures, "relationships": scores}
        if not any(asked.values()):
            raise InputError("There is nothing to do: no measures, scores or suggestions.")
        for name in (name for name in files if not asked[name]):
            raise InputError(f"A file is named for the {name}, but that stage is skipped.")
        columns = {}
        # With via or cypher they can go to a file. Without one, the store says why it refuses.
        if scores is not None and (job.stores_links or "relationships" not in files):
            columns["relationship"] = scores
        if measures is not None:
            from neolink.measures import measure_columns

            columns["node"] = measure_columns(measures)
        ranking = "ranking" if job.score else "model"
        running = {ranking: job.k is not None, "measures": measures, "scores": scores}
        stages = tuple(stage for stage, runs in running.items() if runs)
        work = Work(stages, scores=len(scores or ()), rows=job.n or 0)
        return cls(measures or [], scores or [], columns, work)


def check_choices(definition: Definition) -> None:
    """Refuse a misspelt name. Only the modules that know those names are loaded."""
    given = definition.options()
    if "measures" in given:
        _chosen_measures(definition.measures)
    if "scores" in given:
        _chosen_scores(definition.scores)
    if "score" in given:
        from neolink.pairs.heuristics import RANKINGS

        if definition.score not in RANKINGS:
            raise unknown_name("score to rank by", definition.score, RANKINGS)
    if "estimator" in given:
        from neolink.runtime import sklearn_estimators

        sklearn_estimators.resolve(definition.estimator)


def _chosen_measures(names: Sequence[str] | None) -> list[str] | None:
    """None skips the stage, and an empty list clears what it stored."""
    if names in (None, (), ("none",)):
        return None if names is None else []
    from neolink.measures import DEFAULT_MEASURES, check_measures

    return check_measures(_with_defaults(names or (), DEFAULT_MEASURES))


def _chosen_scores(names: Sequence[str] | None) -> list[str] | None:
    if names in (None, (), ("none",)):
        return None if names is None else []
    from neolink.pairs import DEFAULT_SCORES, check_scores

    return check_scores(_with_defaults(names or (), DEFAULT_SCORES))


def _with_defaults(names: Sequence[str], defaults: Iterable[str]) -> list[str]:
    return [each for name in names for each in (defaults if name == "default" else [name])]
