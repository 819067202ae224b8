"""The nightly job: check, read, compute, write."""

from collections import deque
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any

import pandas as pd

from neolink.errors import InputError
from neolink.graph import Graph
from neolink.jobs.choices import chosen_measures, chosen_scores
from neolink.jobs.session import Session
from neolink.jobs.suggesting import Batch, Suggester
from neolink.jobs.summary import Summary
from neolink.runtime.atomic_files import FilePath
from neolink.runtime.memory import Work


def run(db: Any, *, write: bool = False, **options: Any) -> Summary:
    """Compute centralities, the links' pair scores and suggestions from one read, and store them.

    `db` is a `Neo4j` job, an edge file or a `Graph`. A database changes only with `write`; without
    it, the summary counts what would change. With a selection in `db`, this call states the whole
    job, and the database remembers it. These options are part of that `Definition`:

    measures, scores: names, among which "default" stands for the usual ones. Those that an earlier
        run wrote and this one lacks are removed: with () or "none", all. None leaves them be.
    k: the length of a list, 10. None makes no suggestions, and leaves the stored ones be.
    n, min_score, include_linked: as in `LinkPredictor.suggest`.
    score, estimator, random_state: rank by one plain score, or by a model around this estimator.
    exact, beta, max_length: as in `centralities` and `pair_scores`.
    directed, weight, cost, time, properties: as in `Neo4j.read`.

    These hold for this call alone:

    sources: only these nodes' lists. The call then follows the job, and does not state it.
    model, save_model: a fitted or saved `LinkPredictor` to rank by; a path to save the model to.
    out, out_nodes, out_relationships, format: files for the three results, as in `write_table`.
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
    out_nodes: FilePath | None = None,
    out_relationships: FilePath | None = None,
    **options: Any,
) -> Summary:
    """`run`, or without `is_run` some of a job's stages, which never count as its full run."""
    paths = {"suggestions": out, "nodes": out_nodes, "relationships": out_relationships}
    all_sources, session = sources is None, None
    try:
        session = Session(db, outputs=paths, is_run=is_run, all_sources=all_sources, **options)
        suggests = session.definition.k is not None
        suggester = Suggester(session, sources, model, save_model) if suggests else None
        stages = _Stages(session, suggester)
        imports = suggester.imports if suggester else []
        with session.opened(stages.work, writes=stages.columns, imports=imports) as graph:
            stages.run(graph)
    except BaseException as error:
        makes_lists = options.get("k", ...) is not None
        if options.get("write") and all_sources and (is_run or makes_lists):
            _note_failure(db, session, error, is_run)
        raise
    return session.summary


def _note_failure(db: Any, session: Session | None, error: BaseException, is_run: bool) -> None:
    """Leave the error where a monitor looks, unless a success would not have counted either."""
    plan = session.plan if session and session.db else None
    if hasattr(db, "connection") and not (plan and plan.lists_a_part):
        from neolink.neo4j.job_status import note_failure

        note_failure(db.connection, db.name, error, plan.full if plan else is_run)


class _Stages:
    """The server sets the pace of writing, so the results with the most rows come first.

    Pair scores are written while the model trains, suggestions while later ones and then the
    measures are computed. Only the nodes' values, one row each, are left for the end.
    """

    def __init__(self, session: Session, suggester: Suggester | None):
        self.session, self.suggester = session, suggester
        measures, scores = chosen_measures(session.definition.measures), _scores(session)
        self.measures, self.scores = measures or [], scores or []
        self.columns: dict[str, list[str]] = {}  # what the database gets
        if scores is not None and self._stores_scores:
            self.columns["relationship"] = scores
        if measures is not None:
            from neolink.measures import measure_columns

            self.columns["node"] = measure_columns(measures)
        self._nodes: pd.DataFrame | None = None
        asked = {"suggestions": suggester, "nodes": measures, "relationships": scores}
        if not any(asked.values()):
            raise InputError("There is nothing to do: no measures, scores or suggestions.")
        for name in session.outputs.paths:
            if not asked[name]:
                raise InputError(f"A file is named for the {name}, but that stage is skipped.")

    @property
    def work(self) -> Work:
        work = self.suggester.work if self.suggester else Work()
        stages = [stage for stage in ("measures", "scores") if getattr(self, stage)]
        return work._replace(stages=(*work.stages, *stages), scores=len(self.scores))

    @property
    def _stores_scores(self) -> bool:
        """With via or cypher they can go to a file. Without one, the store says why it refuses."""
        session = self.session
        to_file = "relationships" in session.outputs.paths
        return session.db is not None and (session.definition.stores_links or not to_file)

    def run(self, graph: Graph) -> None:
        session = self.session
        lists = self.suggester.batches(session.features_of(graph)) if self.suggester else iter(())
        every_list = self.suggester is not None and self.suggester.sources is None
        with closing(self._lists_then_measures(graph, lists)) as work:
            session.replace_earlier("relationship", self.columns.get("relationship"))
            if session.job and (self.suggester or self.columns.get("relationship")):
                scores = self._pair_scores(graph)
                session.store(relationships=scores, suggestions=work, all_sources=every_list)
            else:
                self._pair_scores(graph)
                deque(work, maxlen=0)
        session.replace_earlier("node", self.columns.get("node"))
        if self._nodes is not None:
            session.store(nodes=self._nodes)

    def _pair_scores(self, graph: Graph) -> pd.DataFrame | None:
        """The table, if it is for the database."""
        if not self.scores:
            return None
        from neolink.pairs import pair_scores

        with self.session.summary.timing("scores"):
            table = pair_scores(
                graph, None, self.scores, **self.session.precision, **self.session.running
            )
            self.session.outputs.save("relationships", table)
        return table if "relationship" in self.columns else None

    def _lists_then_measures(
        self, graph: Graph, lists: Iterator[Batch]
    ) -> Generator[Batch, None, None]:
        session = self.session
        if self.suggester:
            with session.outputs.stream("suggestions") as add:
                for sources, table in lists:
                    add(table)
                    # The best n are ranked among all pairs; in the database, each list is.
                    yield (
                        sources,
                        table.drop(columns="rank") if self.suggester.definition.n else table,
                    )
            self.suggester.model = None  # It holds several times the graph's memory.
        if self.measures:
            from neolink.measures import centralities

            with session.summary.timing("measures"):
                exact = session.definition.exact
                self._nodes = centralities(graph, self.measures, exact=exact, **session.running)
                session.outputs.save("nodes", self._nodes)


def _scores(session: Session) -> list[str] | None:
    definition = session.definition
    has_nowhere = not definition.stores_links and "relationships" not in session.outputs.paths
    if definition.scores == ("default",) and has_nowhere:
        session.summary.notes.append("No pair scores: these links are not stored as relationships.")
        return []
    return chosen_scores(definition.scores)
