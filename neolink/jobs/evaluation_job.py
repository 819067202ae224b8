"""Judging the link model on a job's graph. Nothing is stored in a database."""

from typing import Any

import pandas as pd

from neolink import suggest
from neolink.files.file_source import FileSource
from neolink.graph import Graph
from neolink.jobs.definition.job_options import DEFAULT_K
from neolink.jobs.graph_source import opened_job
from neolink.jobs.run_summary import Summary
from neolink.jobs.suggester import Suggester, typed_keys
from neolink.runtime.atomic_files import FilePath
from neolink.runtime.memory import Work


def evaluate(
    db: Any,
    *,
    split_at: Any = None,
    hidden: FilePath | None = None,
    sources: Any = None,
    out: FilePath | None = None,
    **options: Any,
) -> tuple[Summary, pd.DataFrame]:
    """`neolink.evaluate`, with `hidden` as a file. `db` and `options` are as in `run`."""
    with opened_job(db, {"evaluation": out}, keep=0, **options) as (source, files):
        source.prepare(Work(("model",)))
        graph = source.features_of(source.read())
        later = None if hidden is None else (source.file or FileSource(hidden)).pairs(hidden, graph)
        sources = None if sources is None else typed_keys(graph, sources)
        table = judge(Suggester(source), graph, sources=sources, split_at=split_at, hidden=later)
        files.put("evaluation", table)
    return source.summary, table


def judge(suggester: Suggester, graph: Graph, **options: Any) -> pd.DataFrame:
    """Evaluate a new model with the suggester's settings."""
    job, source = suggester.definition, suggester.source
    options |= {"k": job.k or DEFAULT_K, **job.options(["n", "random_state"])}
    predictor = suggester.predictor() if suggester.model is None else suggester.model
    with source.summary.timing("evaluate"):
        return suggest.evaluate(graph, predictor, **options, **source.call.running)
