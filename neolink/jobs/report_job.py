"""The HTML report of a job's graph. Nothing is stored in a database."""

import os
from dataclasses import replace
from typing import Any

import pandas as pd

from neolink import nodes
from neolink.checks import listed
from neolink.errors import InputError, MissingExtraError
from neolink.graph import Graph
from neolink.graph.keys import column
from neolink.jobs.evaluation_job import judge
from neolink.jobs.job_input import JobInput, opened_job
from neolink.jobs.run_summary import Saved, Summary
from neolink.jobs.suggester import Suggester
from neolink.measures import centralities, check_measures, communities, measure_columns
from neolink.report import Report, report_nodes
from neolink.runtime.atomic_files import FilePath, check_writable
from neolink.runtime.memory import Work


def report(
    db: Any,
    out: FilePath,
    *,
    caption: str | None = None,
    size: str | None = None,
    clusters: str | None = None,
    title: str = "Graph report",
    measures: Any = None,
    evaluation: bool = True,
    model: Any = None,
    **options: Any,
) -> Summary:
    """`caption` and `clusters` name attributes of the nodes. `db` and `options` are as in `run`."""
    check_report_path(out)
    names, shown = _report_measures(measures, size), list(filter(None, [caption, clusters]))
    with opened_job(db, {}, [model], [out], **options) as (job_input, _):
        suggester, summary = Suggester(job_input, model=model), job_input.summary
        suggester.definition = replace(suggester.definition, n=None)  # The page shows lists.
        work = Work(("ranking" if suggester.definition.score else "model", "measures"))
        job_input.prepare(work, also=shown)
        graph = job_input.read()
        attributes = {name: column(graph.nodes, name) for name in shown}
        features = job_input.features_of(graph)
        with summary.timing("measures"):
            central = centralities(graph, names, **job_input.call.running)
            groups = attributes[clusters] if clusters else _communities(job_input, graph)
        judged = _evaluation_if_possible(suggester, features) if evaluation else None
        if judged is not None and model is not None:
            summary.notes.append(
                "The lists are the saved model's. The evaluation is of a new model with its "
                "settings, because the saved one may have learnt from the links that are hidden. "
                f"When the saved one was trained: {suggester.model.quality_}"
            )
        suggester.sources = report_nodes(graph)
        suggester.prepare(features)
        lists = [table for _, table in suggester.batches()]
        for table in (central, *lists):
            summary.approximated |= table.attrs.get("approximated", {})
        with summary.timing("draw"):
            Report(
                graph,
                centralities=central,
                size=size,
                clusters=groups,
                suggestions=pd.concat(lists),
                evaluation=judged,
                importance=getattr(suggester.model, "feature_importances_", None),
                caption=caption,
                title=title,
                notes=summary.notes,
            ).save(out)
        summary.files.append(Saved("report", os.fspath(out)))
    return summary


def check_report_path(out: FilePath) -> None:
    check_writable(out)
    if not os.fspath(out).lower().endswith((".html", ".htm")):
        raise InputError(f"Cannot write {os.fspath(out)!r}: end a report's name in .html.")


def _report_measures(measures: Any, size: str | None) -> list[str]:
    """The measures asked for, and the one that has the column `size`."""
    names = check_measures(listed(measures) or None)
    if size is None or size in measure_columns(names):
        return names
    return check_measures([*names, "hits" if size in measure_columns("hits") else size])


def _communities(job_input: JobInput, graph: Graph) -> pd.Series | None:
    try:
        return communities(graph)
    except MissingExtraError:
        job_input.summary.notes.append("Colours are k-means clusters of the nodes' positions.")
    try:
        found = nodes.cluster_nodes(graph, features="position", **job_input.call.running)
        return found.table["cluster"]
    except InputError as error:
        job_input.summary.notes[-1] = f"No clusters. {error}"
        return None


def _evaluation_if_possible(suggester: Suggester, graph: Graph) -> pd.DataFrame | None:
    try:
        return judge(suggester, graph)
    except InputError as error:  # A graph that is too small to judge can still be drawn.
        suggester.job_input.summary.notes.append(str(error))
        return None
