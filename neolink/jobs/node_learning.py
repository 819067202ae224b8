"""Classifying, regressing and clustering nodes, as jobs that may write their answers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from neolink import nodes as node_models
from neolink.errors import InputError
from neolink.jobs.session import Session
from neolink.runtime.memory import Work


def learn(
    session: Session,
    task: str,
    target: str | None = None,
    *,
    name: str | None = None,
    **options: Any,
) -> Any:
    """The result of `classify_nodes`, `regress_nodes` or `cluster_nodes`, which get `options`.

    From a database, the features are the session's properties: by default all that no job wrote.
    `name` takes the place of "prediction" or "cluster" in the properties that are written.
    """
    _check(task, options)
    stored = _stored_names(task, name)
    if session.db and "properties" not in session.given:  # The job's own are the link model's.
        session.properties = _default_properties(session, options.get("features"))
    targets = [] if target is None else [target]
    taken = {*targets, *session.written_properties("recurring_node")} if session.db else set()
    for clash in taken & {session.prefix + column for column in stored.values()}:
        raise InputError(
            f"The answers would replace the values in {clash!r}. Choose another --name."
        )
    if session.properties is not None:
        session.properties = [each for each in session.properties if each != target]
    writes = {"node": list(stored.values())}
    with session.opened(Work(("model",)), writes=writes, also=targets) as graph:
        if targets and graph.nodes.columns.empty:
            raise InputError(f"{target!r} must be a column of a node table. Give one with --nodes.")
        with session.summary.timing(task):
            function = getattr(node_models, f"{task}_nodes")
            result = function(graph, *targets, prefix=session.prefix, **options, **session.running)
        session.outputs.save("nodes", result.table)
        table = result.table[list(stored)].rename(columns=stored)
        session.store(nodes=_without_old_probability(session, table, task, name))
    return result


def _check(task: str, options: dict[str, Any]) -> None:
    """Refuse a misspelt name before the read."""
    if options.get("estimator") is not None:
        from neolink.runtime import sklearn_estimators

        sklearn_estimators.resolve(options["estimator"], task)
    if options.get("measures") is not None:
        from neolink.measures import check_measures

        check_measures(options["measures"])


def _stored_names(task: str, name: str | None) -> dict[str, str]:
    """Each column that is written, and its property's name without the prefix."""
    answer = "cluster" if task == "cluster" else "prediction"
    names = {answer: name or answer}
    return names | ({"probability": _probability(name)} if task == "classify" else {})


def _probability(name: str | None) -> str:
    return f"{name}_probability" if name else "probability"


def _default_properties(session: Session, features: Sequence[str] | None) -> list[str]:
    assert session.db is not None
    if features is not None and not {"attributes", "neighbors"} & set(features):
        return []
    with session.db.following(session.plan):
        names = session.db.property_names()
    return [name for name in names if not session.is_result(name)]


def _without_old_probability(
    session: Session, table: pd.DataFrame, task: str, name: str | None
) -> pd.DataFrame:
    """A class's probability must not stay beside the number that has replaced the class."""
    old = _probability(name)
    if task == "regress" and session.prefix + old in session.written_properties():
        return table.assign(**{old: np.nan})
    return table
