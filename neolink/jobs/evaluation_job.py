"""Judging the link model on a job's graph. Nothing is stored in a database."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from neolink import suggest
from neolink.files.file_source import FileSource
from neolink.graph import Graph
from neolink.jobs.definition.job_options import DEFAULT_K
from neolink.jobs.job_input import opened_job
from neolink.jobs.run_summary import Summary
from neolink.jobs.suggester import Suggester, typed_keys
from neolink.runtime.atomic_files import FilePath
from neolink.runtime.memory import Work


def evaluate(
    db: Any,
    *,
    split_at: Any = None,
    hidden: FilePath | None = None,
    hidden_format: Mapping[str, Any] | None = None,
    sources: Any = None,
    out: FilePath | None = None,
    **options: Any,
) -> tuple[Summary, pd.DataFrame]:
    """`neolink.evaluate`, with `hidden` as a file. `db` and `options` are as in `run`.

    That file is read like the edge file or, without one, by the `read_edges` options in
    `hidden_format`.
    """
    with opened_job(db, {"evaluation": out}, [hidden], keep=0, **options) as (job_input, files):
        job_input.prepare(Work(("model",)))
        graph = job_input.features_of(job_input.read())
        later = None
        if hidden is not None:
            later = (job_input.file or FileSource(hidden, hidden_format or {})).pairs(hidden, graph)
            if job_input.definition.rel_where:
                note = "rel_where is Cypher, so it is not applied to the file of hidden links."
                job_input.summary.notes.append(note)
        sources = None if sources is None else typed_keys(graph, sources)
        table = judge(Suggester(job_input), graph, sources=sources, split_at=split_at, hidden=later)
        files.put("evaluation", table)
    return job_input.summary, table


def judge(suggester: Suggester, graph: Graph, **options: Any) -> pd.DataFrame:
    """Evaluate a new model with the suggester's settings."""
    job, job_input = suggester.definition, suggester.job_input
    options |= {"k": job.k or DEFAULT_K, **job.options(["n", "random_state"])}
    predictor = suggester.predictor() if suggester.model is None else suggester.model
    with job_input.summary.timing("evaluate"):
        return suggest.evaluate(graph, predictor, **options, **job_input.call.running)
