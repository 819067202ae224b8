"""The nightly job: check, read, compute, write."""

from typing import Any

from neolink.jobs.database_sink import database_sink
from neolink.jobs.definition.job_options import PRECISION
from neolink.jobs.file_sink import FileSink
from neolink.jobs.job_input import DatabaseInput, JobInput, opened_job
from neolink.jobs.run_summary import Summary
from neolink.jobs.stage_choices import Stages
from neolink.jobs.suggester import Suggester
from neolink.measures import centralities
from neolink.pairs import pair_scores
from neolink.runtime.atomic_files import FilePath
from neolink.runtime.runner import Runner
from neolink.suggest.serving.similar_items import check_has_items, similar_items


def run(db: Any, *, write: bool = False, **options: Any) -> Summary:
    """Compute centralities, the links' pair scores and suggestions from one read, and store them.

    `db` is a `Neo4j` job, an edge file or a `Graph`. A database changes only with `write`; without
    it, the summary counts what would change. With a selection in `db`, this call states the whole
    job, and the database remembers it. These options are part of that `Definition`:

    measures, scores: names, among which "default" stands for the usual ones. Those that an earlier
        run wrote and this one lacks are removed: with () or "none", all. None leaves them be.
    k: the length of a list, 10. None makes no suggestions, and leaves the stored ones be.
    similar: the length of each item's own list, as in `LinkPredictor.similar`. Without it, those
        that an earlier run stored are removed.
    n, min_score, include_linked: as in `LinkPredictor.suggest`.
    score, estimator, random_state: rank by one heuristic, or by a model around this estimator.
    exact, beta, max_length: as in `centralities` and `pair_scores`.
    directed, weight, cost, time, properties: as in `Neo4j.read`.

    These hold for this call alone:

    sources: only these nodes' lists. The call then follows the job, and does not state it.
    model, save_model: a fitted or saved `LinkPredictor` to rank by; a path to save the model to.
    out, out_similar, out_nodes, out_relationships, format: the results' files; see `write_table`.
    keep: how many rows of each result the summary's `tables` hold: 10, or None for all.
    force: accept a graph that has shrunk by half, or that seems too large for the memory.
    redefine: accept that the job loses or changes a rule.
    n_jobs, progress, client: as in every long call.
    """
    return run_stages(db, is_run=True, write=write, **options)


def run_stages(
    db: Any,
    *,
    is_run: bool = False,
    sources: Any = None,
    model: Any = None,
    save_model: FilePath | None = None,
    out: FilePath | None = None,
    out_similar: FilePath | None = None,
    out_nodes: FilePath | None = None,
    out_relationships: FilePath | None = None,
    **options: Any,
) -> Summary:
    """`run`, or without `is_run` some of a job's stages, which never count as its full run."""
    paths = {"suggestions": out, "nodes": out_nodes, "relationships": out_relationships}
    paths["similar"] = out_similar
    all_sources, job_input = sources is None, None
    options |= {"is_run": is_run, "all_sources": all_sources}
    try:
        with opened_job(db, paths, [model], [save_model], **options) as (job_input, files):
            suggests = job_input.definition.k is not None
            suggester = Suggester(job_input, sources, model, save_model) if suggests else None
            job, notes = (suggester or job_input).definition, job_input.summary.notes
            stages = Stages.of(job, files.paths, notes, _whole_lists(job_input))
            _compute_and_store(job_input, stages, suggester, files)
    except BaseException as error:
        makes_lists = options.get("k", ...) is not None
        if options.get("write") and all_sources and (is_run or makes_lists):
            _note_failure(db, job_input, error, is_run)
        raise
    return job_input.summary


def _whole_lists(job_input: JobInput) -> list[str]:
    """The kinds of list that the call stands for. Those that it then lacks are removed."""
    job, call = job_input.definition, job_input.call
    is_partial = isinstance(job_input, DatabaseInput) and job_input.plan.lists_a_part
    if is_partial or not call.all_sources:
        return []
    suggests = job.k is not None
    stands_for = {"suggestions": suggests, "similar": call.is_run or (suggests and job.similar)}
    return [kind for kind, holds in stands_for.items() if holds]


def _compute_and_store(
    job_input: JobInput, stages: Stages, suggester: Suggester | None, files: FileSink
) -> None:
    """The server sets the pace of writing, so the results with the most rows come first.

    Pair scores and the items' lists are written while the model trains, and suggestions while later
    ones and then the measures are computed. Only the nodes' values, one row each, are left for the
    end.
    """
    job, running, timing = job_input.definition, job_input.call.running, job_input.summary.timing
    job_input.prepare(stages.work)
    with database_sink(
        job_input,
        stages.columns,
        replace=True,
        whole=stages.whole_lists,
        has_files=bool(files.paths),
    ) as store:
        graph = job_input.read()
        if stages.similar:
            check_has_items(graph)
        if suggester:
            suggester.prepare(job_input.features_of(graph))
        if stages.scores:
            precision = job.options(PRECISION)
            with timing("scores"):
                scores = pair_scores(graph, None, stages.scores, **precision, **running)
            files.put("relationships", scores)
            if "relationship" in stages.columns:
                store(relationships=scores)
            del scores  # Its memory is free as soon as it is written.
        if stages.similar:
            with timing("similar"):
                similar = similar_items(
                    job_input.features_of(graph), stages.similar, Runner(**running)
                )
            files.put("similar", similar)
            store(similar=similar)
            del similar
        if suggester:
            with files.stream("suggestions") as save:
                for sources, lists in suggester.batches():
                    save(lists)
                    # The best n are ranked among all pairs; in the database, each list is.
                    lists = lists.drop(columns="rank") if suggester.definition.n else lists
                    store(suggestions=lists, sources=sources)
            suggester.finish()
        if stages.measures:
            with timing("measures"):
                measures = centralities(graph, stages.measures, exact=job.exact, **running)
            files.put("nodes", measures)
            store(nodes=measures)


def _note_failure(db: Any, job_input: JobInput | None, error: BaseException, is_run: bool) -> None:
    """Leave the error where a monitor looks, unless a success would not have counted either."""
    from neolink.neo4j.job_status import note_failure  # It loads the driver.
    from neolink.neo4j.store import Neo4j

    plan = job_input.plan if isinstance(job_input, DatabaseInput) else None
    if isinstance(db, Neo4j) and not (plan and plan.lists_a_part):
        note_failure(db.connection, db.name, error, plan.full if plan else is_run)
