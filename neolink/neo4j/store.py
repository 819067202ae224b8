"""`Neo4j`: one selection of one database."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from copy import copy
from dataclasses import replace
from typing import Any, Self

import neo4j
import pandas as pd

from neolink.checks import check_size
from neolink.errors import InputError
from neolink.graph import Graph
from neolink.jobs.definition import option_changes
from neolink.jobs.definition.job_options import READING, STAGES, Definition, checked
from neolink.neo4j.connection import Connection
from neolink.neo4j.job_node import read_definitions
from neolink.neo4j.job_plan import Call, Plan, job_to_clean, make_plan
from neolink.neo4j.login import find_login
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.graph_reader import Reading, read_graph
from neolink.neo4j.read.node_reader import Nodes, property_names
from neolink.neo4j.read.selection_checks import check_selection
from neolink.neo4j.read.selection_size import Size, measure
from neolink.neo4j.selection import is_selected
from neolink.neo4j.write.edge_loader import load
from neolink.neo4j.write.job_run import JobRun, clean, owning
from neolink.neo4j.write.write_counts import WriteCounts


class Neo4j:
    """A job in a database: a selection to read as a `Graph`, and to write results to.

    `options` are those of a `Definition`: a selection, or only the `job` that the database
    remembers. A known job's rules and settings hold either way. With `redefine`, the options
    replace the job's at the next write, even if that drops a rule.

    Without an address or a driver, it uses `env_file`, else NEO4J_URI, NEO4J_USERNAME,
    NEO4J_PASSWORD and NEO4J_DATABASE, else the local server. It connects on first use, and never
    closes a driver that was passed in.
    """

    def __init__(
        self,
        uri_or_driver: str | neo4j.Driver | None = None,
        *,
        user: str | None = None,
        password: str | None = None,
        auth: Any = None,
        database: str | None = None,
        env_file: str | os.PathLike[str] | None = None,
        progress: bool = False,
        redefine: bool = False,
        **options: Any,
    ):
        given = checked(options, ("user", "password", "database", "redefine"))
        self.options = {
            name: value for name, value in given.items() if value != () or name in STAGES
        }
        self._typed = Definition(**self.options) if self.options.get("label") else None
        if self._typed is None and not self.options.get("job"):
            raise InputError("Name the nodes to work on with label, or a known job with job.")
        self.redefine = redefine
        self.progress = progress
        if isinstance(uri_or_driver, neo4j.Driver):
            self.connection = Connection(
                uri_or_driver, database or os.getenv("NEO4J_DATABASE") or None
            )
        elif isinstance(uri_or_driver, str | None):
            login = find_login(uri_or_driver, user, password, auth, database, env_file)
            self.connection = Connection(login)
        else:
            kind = type(uri_or_driver).__name__
            raise InputError(f"Give an address or a synchronous neo4j.Driver, not {kind}.")
        self._plan: Plan | None = None
        self._reading: Reading | None = None
        self._job: JobRun | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Neo4j: {self.name} at {self.connection.address}>"

    def close(self) -> None:
        self.connection.close()

    @property
    def name(self) -> str:
        """The job's name."""
        return self._typed.name if self._typed else self.options["job"]

    @property
    def definition(self) -> Definition:
        """What calls follow: the options given here, with all that the database remembers."""
        return (self._plan or self.plan()).definition

    @property
    def selection(self) -> Definition:
        """The same, but without asking the database where the selection was given here."""
        return self._typed if self._typed and not self._plan else self.definition

    def plan(
        self,
        stated: Mapping[str, Any] | None = None,
        once: Mapping[str, Any] | None = None,
        is_run: bool = False,
        all_sources: bool = True,
        redefine: bool = False,
    ) -> Plan:
        """How a call with these further options relates to the job as it is now: see `Call`."""
        options = option_changes.merged(self.options, stated or {})
        call = Call(options, once or {}, is_run, all_sources, redefine or self.redefine)
        return make_plan(self.connection, call, read_definitions(self.connection))

    def following(self, plan: Plan, progress: bool) -> Self:
        """This job on the same connection, kept to one plan."""
        view = copy(self)
        view._plan, view.progress = plan, self.progress or progress
        return view

    def counts(self) -> Size:
        """The numbers of nodes and (at most) edges that `read` would fetch, from the server."""
        definition = self.definition
        return measure(self._checked_scanner(definition), definition)

    def property_names(self) -> list[str]:
        """The selected nodes' properties, without the keys and whatever any job has written."""
        definition = self.definition
        selected = f"MATCH (n) WHERE {is_selected(definition)}"
        names = property_names(self._checked_scanner(definition), selected)
        return sorted(set(names) - self.written_properties() - set(definition.key_of.values()))

    def written_properties(self, kind: str = "node") -> set[str]:
        """The names that any job has written on that kind of entity: see `JobNode.names`."""
        job_nodes = read_definitions(self.connection).values()
        return {name for job_node in job_nodes for name in job_node.names(kind)}

    def read(
        self,
        directed: bool | None = None,
        weight: str | None = None,
        cost: str | None = None,
        time: str | None = None,
        properties: str | Iterable[str] | None = None,
    ) -> Graph:
        """The selection as a graph, with its rules and context. Only what is named is fetched.

        `weight`, `cost` and `time` are properties of the relationships, or of the middle nodes
        with `via`. `properties` are those of the nodes. Without a key, the keys are element ids.
        What is left out is as `run` last read the job.
        """
        given = checked(dict(zip(READING, (directed, weight, cost, time, properties), strict=True)))
        plan = self._plan or self.plan()
        definition = plan.definition
        if self._typed and not plan.settled:  # An earlier read's arguments were that read's own.
            typed = {name: getattr(self._typed, name) for name in READING}
            definition = replace(definition, **typed)
        definition = option_changes.edited(definition, given)
        scanner = self._checked_scanner(definition)
        graph, self._reading = read_graph(scanner, Nodes.read(scanner, definition), self.progress)
        return graph

    @contextmanager
    def job(
        self,
        *,
        node_properties: Sequence[str] | None = None,
        relationship_properties: Sequence[str] | None = None,
        replace: bool = False,
        write: bool = True,
        force: bool = False,
    ) -> Iterator[JobRun]:
        """Enter this before computing: it refuses what could not be written, and holds the lease.

        The properties are the columns that will be written, without the prefix. With `replace`,
        they are all that a recurring run writes there, so those of the last such run that are
        missing from them are removed. None leaves the nodes, or the relationships, alone.
        With `write=False`, every `write` inside is a dry run. `force` accepts a shrunken graph.
        """
        outer = self._plan
        self._plan = plan = outer or self.plan()
        declared = {"node": node_properties, "relationship": relationship_properties}
        try:
            with self._running(plan, None, not write, force) as job:
                for kind, names in declared.items():
                    if names is not None:
                        job.declare(
                            kind, [f"{plan.definition.prefix}{it}" for it in names], replace
                        )
                yield job
        finally:
            self._plan = outer

    def write(
        self,
        nodes: pd.DataFrame | pd.Series | None = None,
        relationships: pd.DataFrame | None = None,
        suggestions: pd.DataFrame | Iterable[tuple[Any, pd.DataFrame]] | None = None,
        sources: Any = None,
        *,
        similar: pd.DataFrame | None = None,
        all_sources: bool = False,
        dry_run: bool = False,
        force: bool = False,
    ) -> WriteCounts:
        """Store what differs from the database, and count it. Inside `job`, the counts add up.

        `nodes` is indexed by key; the other tables have `source` and `target`. Their other columns
        become properties, with the prefix except on suggestions. The lists of `sources` are
        replaced, by default of those in the table; with `all_sources`, the job's other lists are
        removed. `suggestions` may be an iterator of (sources, table), which is drawn on while
        the writing goes on. `similar` replaces the items' own lists, which nothing else touches.
        """
        streams = isinstance(suggestions, Iterable) and not isinstance(suggestions, pd.DataFrame)
        batches: Any = suggestions if streams else ()
        if streams and sources is not None:
            raise InputError("Batches of suggestions name their own sources; leave sources out.")
        tables = nodes, relationships, None if streams else suggestions
        rows = sum(len(it) for it in (*tables, similar) if isinstance(it, pd.DataFrame | pd.Series))
        whole = ["suggestions"] * bool(all_sources) + ["similar"] * (similar is not None)
        with ExitStack() as stack:
            job = self._job
            if job is None or (dry_run and not job.dry_run):
                plan = self._plan or self.plan(all_sources=sources is None)
                # After a read, the graph is judged as it was then. What goes bad later is skipped.
                size = self._reading.size if self._reading else None
                job = stack.enter_context(self._running(plan, size, dry_run, force))
            put = stack.enter_context(self.writing(whole, None if streams else rows))
            put(*tables, sources, similar)
            for keys, lists in batches:
                put(suggestions=lists, sources=keys)
        return job.counts

    def writing(
        self, whole: Collection[str] = (), rows: int | None = None
    ) -> AbstractContextManager[Callable[..., None]]:
        """Inside `job`: a `write` whose tables come one by one. See `JobRun.writing`."""
        assert self._job is not None
        return self._job.writing(self._reading, whole, rows)

    def clean(self, dry_run: bool = False) -> WriteCounts:
        """Remove the job's suggestions, its properties and its own node, and nothing else."""
        job = job_to_clean(self.connection, self.options)
        with owning(Scanner(self.connection, job.params), job, dry_run) as owner:
            return clean(owner)

    def load(
        self,
        edges: pd.DataFrame,
        nodes: pd.DataFrame | None = None,
        *,
        type: str | None = None,
        dry_run: bool = False,
    ) -> WriteCounts:
        """Store a relationship for each row of `edges`, unless the database already has it.

        Columns besides `source` and `target` become its properties. `nodes` is indexed by key, as
        in `Graph.from_edges`, and holds properties and nodes with no edges. With a column of
        `type`s, each row gets its own type, and the rows of `rel` say who is a node.
        """
        self._reading = None
        return load(self.connection, self.selection, edges, nodes, type, dry_run, self.progress)

    def _checked_scanner(self, definition: Definition) -> Scanner:
        scanner = Scanner(self.connection, definition.params)
        check_selection(scanner, definition)
        return scanner

    @contextmanager
    def _running(
        self, plan: Plan, size: Size | None, dry_run: bool, force: bool
    ) -> Iterator[JobRun]:
        definition, outer = plan.definition, self._job
        definition.require_key("Writing")
        scanner = Scanner(self.connection, definition.params)
        if size is None:
            check_selection(scanner, definition)
            check_size(*(size := measure(scanner, definition)))
            Nodes.read(scanner, definition)  # Refuses faulty keys.
        with owning(scanner, definition, dry_run) as owner:
            self._job = job = JobRun(owner, plan, size, force, self.progress)
            try:
                yield job
                job.finish()
            finally:
                self._job = outer
