"""Where a job's graph and definition come from: a database, an edge file or a `Graph`."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from neolink.checks import check_size, listed
from neolink.errors import InputError
from neolink.files.file_source import FileSource
from neolink.graph import Graph
from neolink.jobs.call_options import CallOptions
from neolink.jobs.definition.job_options import DEFAULTS, READING, Definition, checked, with_role
from neolink.jobs.definition.option_kinds import Role
from neolink.jobs.file_sink import FileSink
from neolink.jobs.run_summary import Read, Summary
from neolink.jobs.stage_choices import check_choices
from neolink.runtime.atomic_files import FilePath, check_distinct
from neolink.runtime.memory import Work, check_memory

if TYPE_CHECKING:
    from neolink.neo4j.store import Neo4j

_OF_A_CALL = ("sources", "model", "save_model", "out", "write", "force", "redefine", "n_jobs")
_OF_A_FILE = (*READING, "type", "rel", "rel_where")
_STAGE_OPTIONS = with_role(Role.STAGE)


@contextmanager
def opened_job(
    given: Any,
    paths: Mapping[str, FilePath | None],
    inputs: Sequence[Any] = (),
    outputs: Sequence[FilePath | None] = (),
    /,
    **options: Any,
) -> Iterator[tuple["JobInput", FileSink]]:
    """Yield a job's input and the sink for the results' `paths`, and time the block.

    `options` are `CallOptions` or a `Definition`'s. They and the paths are checked before a server
    is asked. `inputs` and `outputs` are what else the call reads and writes, such as a model: no
    output may replace an input that is a file.
    """
    call, options = CallOptions.split(options)
    given = FileSource(given) if isinstance(given, str | os.PathLike) else given
    kind = LocalInput if isinstance(given, FileSource | Graph) else DatabaseInput
    read = [each for each in inputs if isinstance(each, str | os.PathLike)]
    read += given.paths if isinstance(given, FileSource) else []
    check_distinct([*paths.values(), *outputs], read)
    summary = Summary()
    files = FileSink(summary, paths, call.format, call.keep)
    with summary.timing("total"):
        yield kind(given, options, call, summary), files


class JobInput(ABC):
    """A job calls `prepare`, opens its sinks, and calls `read`."""

    call: CallOptions
    summary: Summary
    definition: Definition
    given: dict[str, Any]  # the definition's options that this call names
    properties: list[str] | None  # the attributes to learn from; None is all that are read
    db: "Neo4j | None" = None
    file: FileSource | None = None

    def prepare(self, work: Work, also: Sequence[str] = ()) -> None:
        """Refuse what can be refused before the read. `also` are read, but are not features."""
        self._work = work
        self._attributes = None if self.properties is None else [*self.properties, *also]
        written = self.written_properties() if self.properties else set()
        for name in self.properties or ():
            if name in written or self.is_result(name):
                raise InputError(
                    f"{name!r} is one of neolink's own results. It was computed from the links and "
                    "labels that training hides, so it cannot be a feature."
                )

    def read(self) -> Graph:
        with self.summary.timing("read"):
            graph, place = self._read()
        size = (graph.kind, graph.n_nodes, graph.n_edges, dict(graph.dropped))
        self.summary.read = Read(place, *size)
        self.summary.notes += graph.notes
        return graph

    def features_of(self, graph: Graph) -> Graph:
        """The graph with only the attributes that a model may learn from."""
        names = graph.nodes.columns if self.properties is None else self.properties
        names = [name for name in names if not self.is_result(name)]
        if len(names) == len(graph.nodes.columns):
            return graph
        return replace(graph, nodes=graph.nodes[names])

    def is_result(self, name: object) -> bool:
        usual = DEFAULTS["prefix"]
        return str(name).startswith((usual, self.definition.prefix or usual))

    def written_properties(self, kind: str = "node") -> set[str]:
        """The node properties that any job has written; or "recurring_node", any nightly run."""
        return self.db.written_properties(kind) if self.db else set()

    @abstractmethod
    def _read(self) -> tuple[Graph, str]:
        """The graph, and where it is from."""

    def _check_memory(self, nodes: int, edges: int) -> None:
        self.summary.estimated_bytes = check_memory(nodes, edges, self._work, self.call.force)


class LocalInput(JobInput):
    def __init__(
        self,
        given: FileSource | Graph,
        options: Mapping[str, Any],
        call: CallOptions,
        summary: Summary,
    ):
        if call.write:
            raise InputError(
                "Only a database can be written to. Name a file with --out (out= in Python), or "
                "put the edges into Neo4j with: neolink load"
            )
        self._given, self.call, self.summary = given, call, summary
        self.file = given if isinstance(given, FileSource) else None
        # A file's columns may go by number, so its reader checks these.
        reading = {name: options[name] for name in _OF_A_FILE if options.get(name) is not None}
        others = {name: value for name, value in options.items() if name not in _OF_A_FILE}
        self.given = checked(others, _OF_A_CALL)
        for name in self.given.keys() - {"include_linked", "max_per", *_STAGE_OPTIONS}:
            raise InputError(f"{name} is for Neo4j. A Graph gets its rules from with_rules.")
        if reading and not self.file:
            raise InputError("A Graph has been read already: give these options to its reader.")
        self.definition = Definition(**self.given)
        check_choices(self.definition)
        self.properties = listed(reading.pop("properties")) if "properties" in reading else None
        self._reading = reading

    def _read(self) -> tuple[Graph, str]:
        given, max_per = self._given, self.definition.max_per
        if isinstance(given, FileSource):
            given = replace(given, max_per=max_per or given.max_per)
            graph, place = given.read(self._attributes, **self._reading), str(given)
        else:
            graph, place = given.with_rules(max_per=max_per) if max_per else given, "a Graph"
        self._check_memory(graph.n_nodes, graph.n_edges)
        return graph, place


class DatabaseInput(JobInput):
    db: "Neo4j"

    def __init__(self, db: Any, options: Mapping[str, Any], call: CallOptions, summary: Summary):
        from neolink.neo4j.store import Neo4j

        if not isinstance(db, Neo4j):
            kind = type(db).__name__
            raise InputError(f"Give a neolink.Neo4j, a Graph or an edge file's path, not {kind}.")
        self.call, self.summary = call, summary
        options, once = checked(options, _OF_A_CALL), checked(call.once)
        self.given = db.options | options | once
        stages = {name: value for name, value in self.given.items() if name in _STAGE_OPTIONS}
        stages.pop("min_score", None)  # Its range depends on the job's way of ranking.
        check_choices(Definition(**stages))  # A typo needs no server.
        with summary.timing("check"):
            self.plan = db.plan(options, once, call.is_run, call.all_sources, call.redefine)
        self.db = db.following(self.plan, call.progress)
        self.definition = self.plan.definition
        self.properties = list(self.definition.properties)
        summary.notes += self.plan.notes
        if self.plan.restates and not isinstance(self.definition.estimator, str | None):
            summary.notes.append("The job cannot remember your estimator, which is code.")

    def prepare(self, work: Work, also: Sequence[str] = ()) -> None:
        if self.call.write:
            self.definition.require_key("Writing")
        with self.summary.timing("check"):
            check_size(*(size := self.db.counts()))
            super().prepare(work._replace(properties=len(self.properties or ()) + len(also)), also)
            self._check_memory(*size)

    def _read(self) -> tuple[Graph, str]:
        reading = self.definition.options(READING)
        reading["properties"] = self._attributes
        return self.db.read(**reading), self.db.connection.address
