"""What every job does around its own computing: the checks, the lease, the read and the clock."""

import importlib
import os
import time as clock
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from neolink.checks import check_size, listed
from neolink.errors import InputError
from neolink.files.file_source import FileSource
from neolink.graph import Graph
from neolink.jobs.choices import check_choices
from neolink.jobs.definition.option_kinds import Role
from neolink.jobs.definition.options import READING, Definition, checked, with_role
from neolink.jobs.outputs import Outputs
from neolink.jobs.summary import Read, Summary
from neolink.neo4j.errors import RefusedError
from neolink.runtime.atomic_files import FilePath
from neolink.runtime.memory import Work, check_memory
from neolink.runtime.runner import Runner

if TYPE_CHECKING:
    from neolink.neo4j.store import Neo4j
    from neolink.neo4j.write.job_run import Job

PREFIX = "nl_"
_OF_A_CALL = ("sources", "model", "save_model", "out", "write", "force", "redefine", "n_jobs")
_WITHOUT_NEO4J = {*READING, "include_linked", *with_role(Role.STAGE)}


class Session:
    """One call on a `Neo4j` job, a `FileSource`, a path or a `Graph`. See `run`.

    `options` are those of a `Definition`. Those in `once` never become part of the job.
    """

    def __init__(
        self,
        source: Any,
        *,
        outputs: Mapping[str, FilePath | None] | None = None,
        format: str | None = None,
        keep: int | None = 10,
        write: bool = False,
        force: bool = False,
        n_jobs: int | None = None,
        progress: bool = False,
        client: Any = None,
        is_run: bool = False,
        all_sources: bool = True,
        redefine: bool = False,
        once: Mapping[str, Any] | None = None,
        **options: Any,
    ):
        self._started = clock.perf_counter()
        Runner(n_jobs)  # Refuses a wrong number now.
        self.running: dict[str, Any] = {"n_jobs": n_jobs, "progress": progress, "client": client}
        self.source = FileSource(source) if isinstance(source, str | os.PathLike) else source
        self.db = None if isinstance(self.source, FileSource | Graph) else _database(source)
        self.summary = Summary()
        self.outputs = Outputs(self.summary, outputs or {}, format, keep)
        self.job: Job | None = None
        self._write, self._force = write, force
        if self.db is None:
            self._define_without_database(options)
            return
        options, once = checked(options, _OF_A_CALL), checked(once or {})
        self.given = self.db.options | options | once
        check_choices(Definition(**_only(self.given, with_role(Role.STAGE))))
        with self.summary.timing("check"):
            self.plan = self.db.plan(
                options, once, is_run=is_run, all_sources=all_sources, redefine=redefine
            )
        self.definition = self.plan.definition
        self.properties: list[str] | None = list(self.definition.properties) or None
        self.summary.notes += self.plan.notes
        if self.plan.restates and not isinstance(self.definition.estimator, str | None):
            self.summary.notes.append("The job cannot remember your estimator, which is code.")

    def _define_without_database(self, options: Mapping[str, Any]) -> None:
        if self._write:
            raise InputError(
                "Only a database can be written to. Name a file with --out (out= in Python), or "
                "put the edges into Neo4j with: neolink load"
            )
        # A file's columns may go by number, so its reader checks these.
        reading = {name: options[name] for name in READING if options.get(name) is not None}
        self.given = checked(_only(options, options.keys() - set(READING)), _OF_A_CALL)
        for name in self.given.keys() - _WITHOUT_NEO4J:
            raise InputError(f"{name} is for Neo4j. A Graph gets its rules from with_rules.")
        if isinstance(self.source, Graph) and reading:
            raise InputError("A Graph has been read already: give these options to its reader.")
        self.definition = Definition(**self.given)
        check_choices(self.definition)
        self.properties = listed(reading.pop("properties")) if "properties" in reading else None
        self._reading = reading

    @property
    def prefix(self) -> str:
        return self.definition.prefix

    @property
    def precision(self) -> dict[str, Any]:
        """The options of Katz scores and long walks."""
        return self.definition.options(["exact", "beta", "max_length"])

    @contextmanager
    def opened(
        self,
        work: Work,
        *,
        writes: Mapping[str, Sequence[str]] | None = None,
        also: Sequence[str] = (),
        imports: Sequence[str] = (),
    ) -> Iterator[Graph]:
        """Check, take the job, and read. The summary is complete after the block.

        `writes` holds the columns that go on each "node" or "relationship", and is None for a job
        that stores nothing. `also` are properties to read that are not features. `imports` are
        modules to load while the server is busy with the read.
        """
        with ExitStack() as stack:
            if self.db:
                stack.callback(setattr, self.db, "progress", self.db.progress)
                self.db.progress = bool(self.db.progress or self.running["progress"])
                stack.enter_context(self.db.following(self.plan))
                graph = self._from_database(self.db, stack, work, writes, also, imports)
            else:
                graph = self._from_file(work, also)
            place = self.db.connection.address if self.db else str(self.source)
            place = "a Graph" if isinstance(self.source, Graph) else place
            size = (graph.kind, graph.n_nodes, graph.n_edges, dict(graph.dropped))
            self.summary.read = Read(place, *size)
            self.summary.notes += graph.notes
            yield graph
            if self.job and self.summary.quality:
                self.job.quality = str(self.summary.quality)
        if self.job:
            self.summary.written, self.summary.dry_run = self.job.counts, self.job.dry_run
            self.summary.notes += self.job.counts.notes
            self.summary.seconds["write" if self._write else "compare"] = self.job.counts.seconds
        self.summary.seconds["total"] = clock.perf_counter() - self._started

    def store(self, **tables: Any) -> None:
        """Write tables, or count what that would do."""
        if self.db and self.job:
            self.db.write(**tables)

    def replace_earlier(self, kind: str, columns: Sequence[str] | None) -> None:
        """Of what the last run put on that kind of thing, only `columns` stay. None keeps all."""
        if self.job and columns is not None:
            self.job.declare(kind, [self.prefix + name for name in columns], replace=True)

    def features_of(self, graph: Graph) -> Graph:
        """The graph with only the attributes that a model may learn from."""
        names = graph.nodes.columns if self.properties is None and not self.db else self.properties
        names = [name for name in listed(names) if not self.is_result(name)]
        if len(names) == len(graph.nodes.columns):
            return graph
        return replace(graph, nodes=graph.nodes[names])

    def is_result(self, name: object) -> bool:
        return str(name).startswith((PREFIX, self.prefix or PREFIX))

    def written_properties(self, kind: str = "node") -> set[str]:
        """The node properties that any job has written; or "recurring_node", any nightly run."""
        from neolink.neo4j.job_node import read_definitions

        records = read_definitions(self.db.connection).values() if self.db else ()
        return {name for record in records for name in record.names(kind)}

    def pairs(self, path: FilePath, graph: Graph) -> pd.DataFrame:
        files = self.source if isinstance(self.source, FileSource) else FileSource(path)
        return files.pairs(path, graph)

    def _from_file(self, work: Work, also: Sequence[str]) -> Graph:
        self._refuse_results_as_features()
        graph = self.source
        if isinstance(graph, FileSource):
            names = None if self.properties is None else [*self.properties, *also]
            with self.summary.timing("read"):
                graph = graph.read(names, **self._reading)
        self.summary.estimated_bytes = check_memory(graph.n_nodes, graph.n_edges, work, self._force)
        return graph

    def _from_database(
        self,
        db: "Neo4j",
        stack: ExitStack,
        work: Work,
        writes: Mapping[str, Sequence[str]] | None,
        also: Sequence[str],
        imports: Sequence[str],
    ) -> Graph:
        names = [*(self.properties or ()), *also]
        if self._write:
            self.definition.require_key("Writing")
        with ThreadPoolExecutor(1, "neolink-import") as importer:
            with self.summary.timing("check"):
                for module in imports:
                    importer.submit(importlib.import_module, module)
                check_size(*(size := db.counts()))
                work = work._replace(properties=len(names))
                self.summary.estimated_bytes = check_memory(*size, work, self._force)
                self._refuse_results_as_features()
                if writes is not None:
                    self._take_job(db, stack, writes)
            with self.summary.timing("read"):
                reading: dict[str, Any] = self.definition.options(READING) | {"properties": names}
                return db.read(**reading)

    def _take_job(self, db: "Neo4j", stack: ExitStack, writes: Mapping[str, Sequence[str]]) -> None:
        if self.definition.key is None:
            self.summary.notes.append("With no key, nodes go by element id and cannot be written.")
            return
        job = db.job(
            node_properties=writes.get("node"),
            relationship_properties=writes.get("relationship"),
            write=self._write,
            force=self._force,
        )
        try:
            self.job = stack.enter_context(job)
            self.summary.job = self.definition.name
        except RefusedError as refusal:
            if self._write or not self.outputs.paths:
                raise
            self.summary.notes.append(f"Writing to the database would be refused. {refusal}")

    def _refuse_results_as_features(self) -> None:
        written = self.written_properties() if self.properties else set()
        for name in self.properties or ():
            if name in written or self.is_result(name):
                raise InputError(
                    f"{name!r} is one of neolink's own results. It was computed from the links and "
                    "labels that training hides, so it cannot be a feature."
                )


def _only(options: Mapping[str, Any], names: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in names}


def _database(source: Any) -> "Neo4j":
    from neolink.neo4j.store import Neo4j

    if not isinstance(source, Neo4j):
        kind = type(source).__name__
        raise InputError(f"Give a neolink.Neo4j, a Graph or an edge file's path, not {kind}.")
    return source
