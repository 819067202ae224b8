"""Classifying, regressing and clustering nodes, as jobs that may write their answers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from neolink import nodes as node_models
from neolink.checks import check_seed, listed
from neolink.errors import InputError
from neolink.jobs.database_sink import database_sink
from neolink.jobs.job_input import JobInput, opened_job
from neolink.jobs.run_summary import Summary
from neolink.measures import check_measures
from neolink.runtime.atomic_files import FilePath
from neolink.runtime.memory import Work


def learn(
    db: Any,
    task: str,
    target: str | None = None,
    *,
    learning: Mapping[str, Any],
    name: str | None = None,
    out: FilePath | None = None,
    **options: Any,
) -> tuple[Summary, Any]:
    """The result of `classify_nodes`, `regress_nodes` or `cluster_nodes`, which get `learning`.

    `db` and `options` are as in `run`, but a database's `properties` are by default all that no
    job wrote. `name` takes the place of "prediction" or "cluster" in the written properties.
    """
    _check(task, learning)
    if hasattr(db, "connection") and "properties" in options:  # They are not the link model's.
        options["once"] = {**options.get("once", {}), "properties": options.pop("properties")}
    stored, targets = _stored_names(task, name), listed(target)
    with opened_job(db, {"nodes": out}, **options) as (job_input, files):
        prefix = job_input.definition.prefix
        if job_input.db:
            _refuse_clashes(job_input, [prefix + column for column in stored.values()], targets)
            if "properties" not in job_input.given:
                job_input.properties = _default_properties(job_input, learning.get("features"))
        if job_input.properties is not None:
            job_input.properties = [each for each in job_input.properties if each != target]
        job_input.prepare(Work(("model",)), also=targets)
        with database_sink(job_input, {"node": [*stored.values()]}, has_files=bool(out)) as store:
            graph = job_input.read()
            if targets and graph.nodes.columns.empty:
                raise InputError(
                    f"{target!r} must be a column of a node table. Give one with --nodes."
                )
            with job_input.summary.timing(task):
                function = getattr(node_models, f"{task}_nodes")
                result = function(
                    graph, *targets, prefix=prefix, **learning, **job_input.call.running
                )
            files.put("nodes", result.table)
            table = result.table[list(stored)].rename(columns=stored)
            store(nodes=_without_old_probability(job_input, table, task, name))
    return job_input.summary, result


def _refuse_clashes(job_input: JobInput, names: list[str], targets: list[str]) -> None:
    for clash in {*targets, *job_input.written_properties("recurring_node")}.intersection(names):
        raise InputError(
            f"The answers would replace the values in {clash!r}. Choose another --name."
        )


def _check(task: str, options: Mapping[str, Any]) -> None:
    """Refuse a misspelt name before the read."""
    check_seed(options.get("random_state", 0))
    check_measures(options.get("measures"))
    if options.get("estimator") is not None:
        from neolink.runtime import sklearn_estimators

        sklearn_estimators.resolve(options["estimator"], task)


def _stored_names(task: str, name: str | None) -> dict[str, str]:
    """Each column that is written, and its property's name without the prefix."""
    answer = "cluster" if task == "cluster" else "prediction"
    names = {answer: name or answer}
    return names | ({"probability": _probability(name)} if task == "classify" else {})


def _probability(name: str | None) -> str:
    return f"{name}_probability" if name else "probability"


def _default_properties(job_input: JobInput, features: Sequence[str] | None) -> list[str]:
    assert job_input.db is not None
    if features is not None and not {"attributes", "neighbors"} & set(features):
        return []
    return [name for name in job_input.db.property_names() if not job_input.is_result(name)]


def _without_old_probability(
    job_input: JobInput, table: pd.DataFrame, task: str, name: str | None
) -> pd.DataFrame:
    """A class's probability must not stay beside the number that has replaced the class."""
    old = _probability(name)
    if task == "regress" and job_input.definition.prefix + old in job_input.written_properties():
        return table.assign(**{old: np.nan})
    return table
