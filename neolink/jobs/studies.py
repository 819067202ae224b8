"""Jobs that judge the link model, or show a graph. They store nothing in a database."""

import os
from dataclasses import replace
from typing import Any

import pandas as pd

from neolink.checks import listed
from neolink.errors import InputError, MissingExtraError
from neolink.graph import Graph
from neolink.graph.keys import column
from neolink.jobs.definition.options import DEFAULT_K
from neolink.jobs.session import Session
from neolink.jobs.suggesting import PREDICTOR_MODULE, Suggester, typed_keys
from neolink.jobs.summary import Saved
from neolink.runtime.atomic_files import FilePath, check_writable
from neolink.runtime.memory import Work

_EVALUATION_MODULE = "neolink.suggest.evaluation.comparison"


def evaluate(
    session: Session, *, split_at: Any = None, hidden: FilePath | None = None, sources: Any = None
) -> pd.DataFrame:
    """`neolink.evaluate`, with `hidden` as a file."""
    suggester = Suggester(session, sources)
    with session.opened(Work(("model",)), imports=[PREDICTOR_MODULE, _EVALUATION_MODULE]) as graph:
        later = None if hidden is None else session.pairs(hidden, graph)
        table = _evaluation(suggester, session.features_of(graph), split_at=split_at, hidden=later)
        session.outputs.save("evaluation", table)
    return table


def report(
    session: Session,
    out: FilePath,
    *,
    caption: str | None = None,
    size: str | None = None,
    clusters: str | None = None,
    title: str = "Graph report",
    measures: Any = None,
    evaluation: bool = True,
    model: Any = None,
) -> None:
    """Write the HTML report. `caption` and `clusters` name attributes of the nodes."""
    from neolink.measures import centralities
    from neolink.report import Report, report_nodes

    check_report_path(out)
    names, suggester = _report_measures(measures, size), Suggester(session, model=model)
    suggester.definition = replace(suggester.definition, n=None)  # The page shows lists.
    shown, summary = list(filter(None, [caption, clusters])), session.summary
    work = Work((*suggester.work.stages, "measures"))
    with session.opened(work, also=shown, imports=suggester.imports) as graph:
        attributes = {name: column(graph.nodes, name) for name in shown}
        features = session.features_of(graph)
        with summary.timing("measures"):
            central = centralities(graph, names, **session.running)
            groups = attributes[clusters] if clusters else _communities(session, graph)
        judged = _evaluation_if_possible(suggester, features) if evaluation else None
        if judged is not None and model is not None:
            summary.notes.append(
                "The lists are the saved model's. The evaluation is of a new model with its "
                "settings, because the saved one may have learnt from the links that are hidden. "
                f"When the saved one was trained: {suggester.model.quality_}"
            )
        suggester.sources = report_nodes(graph)
        lists = pd.concat([table for _, table in suggester.batches(features)])
        with summary.timing("draw"):
            Report(
                graph,
                centralities=central,
                size=size,
                clusters=groups,
                suggestions=lists,
                evaluation=judged,
                importance=getattr(suggester.model, "feature_importances_", None),
                caption=caption,
                title=title,
                notes=summary.notes,
            ).save(out)
        summary.approximated |= central.attrs["approximated"]
        summary.files.append(Saved("report", os.fspath(out)))


def check_report_path(out: FilePath) -> None:
    check_writable(out)
    if not os.fspath(out).lower().endswith((".html", ".htm")):
        raise InputError(f"Cannot write {os.fspath(out)!r}: end a report's name in .html.")


def _report_measures(measures: Any, size: str | None) -> list[str]:
    """The measures asked for, and the one that has the column `size`."""
    from neolink.measures import check_measures, measure_columns

    names = check_measures(listed(measures) or None)
    if size is None or size in measure_columns(names):
        return names
    return check_measures([*names, "hits" if size in measure_columns("hits") else size])


def _communities(session: Session, graph: Graph) -> pd.Series | None:
    from neolink.measures import communities
    from neolink.nodes import cluster_nodes

    try:
        return communities(graph)
    except MissingExtraError:
        session.summary.notes.append("Colours are k-means clusters of the nodes' positions.")
    try:
        return cluster_nodes(graph, features="position", **session.running).table["cluster"]
    except InputError as error:
        session.summary.notes[-1] = f"No clusters. {error}"
        return None


def _evaluation(suggester: Suggester, graph: Graph, **split: Any) -> pd.DataFrame:
    from neolink.suggest.evaluation.comparison import evaluate

    session = suggester.session
    sources = None if suggester.sources is None else typed_keys(graph, suggester.sources)
    job = suggester.definition
    options = {"k": job.k or DEFAULT_K, **job.options(["n", "random_state"])}
    predictor = suggester.predictor() if suggester.model is None else suggester.model
    with session.summary.timing("evaluate"):
        return evaluate(graph, predictor, sources=sources, **options, **split, **session.running)


def _evaluation_if_possible(suggester: Suggester, graph: Graph) -> pd.DataFrame | None:
    try:
        return _evaluation(suggester, graph)
    except InputError as error:  # A graph that is too small to judge can still be drawn.
        suggester.session.summary.notes.append(str(error))
        return None
