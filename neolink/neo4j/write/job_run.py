"""One run of a job: the checks before it computes, its writes, and the record of its end."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import starmap
from typing import Any

import pandas as pd

from neolink.errors import InputError
from neolink.neo4j.errors import ConflictError
from neolink.neo4j.job_plan import Plan
from neolink.neo4j.read import catalog
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.graph_reader import Reading
from neolink.neo4j.read.node_reader import Nodes
from neolink.neo4j.selection import Selection
from neolink.neo4j.write.checked_tables import Located, Table
from neolink.neo4j.write.counts import WriteCounts
from neolink.neo4j.write.job_history import History
from neolink.neo4j.write.lease import Lease
from neolink.neo4j.write.ownership import KINDS, Ownership
from neolink.neo4j.write.stored_lists import Lists
from neolink.neo4j.write.stored_values import write_node_values, write_relationship_values
from neolink.neo4j.write.writer import Writer
from neolink.runtime import progress

Batches = Iterable[tuple[Any, pd.DataFrame]]
_MOST_WAITING_ROWS = 2_000_000  # suggestions that may be computed ahead of the writer


@contextmanager
def owning(scanner: Scanner, selection: Selection, dry_run: bool) -> Iterator[Ownership]:
    """Hold the job's lease. A dry run takes none, and changes nothing."""
    lease = None if dry_run else Lease(scanner.connection, selection.name)
    writer = Writer(scanner.connection, lease, dry_run)
    try:
        with writer.reporting(writing=False):
            yield Ownership(scanner, selection, writer)
    finally:
        if lease:
            lease.release(hurry=writer.in_doubt)


def clean(owner: Ownership) -> WriteCounts:
    """Remove all that the job wrote. Without a selection on record, its node goes too."""
    with owner.writer.reporting():
        owner.take_over()  # First, since the suggestions tell which nodes are the job's.
        Lists(owner).remove_others()
        for kind in KINDS:
            owner.release(kind, owner.record.names(kind))
        owner.note(selection=None, definition=None)
    return owner.writer.counts


class Job:
    """What `Neo4j.job` yields. `counts` adds up all its writes."""

    def __init__(
        self, owner: Ownership, plan: Plan, size: catalog.Size, force: bool, show_progress: bool
    ):
        self._owner, self._plan, self._show_progress = owner, plan, show_progress
        self._recurring: dict[str, list[str]] = {}
        self._failed = False
        self._history = History(owner, plan, size, force)
        self.size = size
        self.quality: str | None = None  # of a full run's lists, for the job's node

    @property
    def counts(self) -> WriteCounts:
        return self._owner.writer.counts

    @property
    def dry_run(self) -> bool:
        return self._owner.writer.dry_run

    def declare(self, kind: str, names: Sequence[str], replace: bool = False) -> None:
        """Refuse now what could not be written later. See `Neo4j.job` for `replace`."""
        if names and kind == "relationship" and not self._owner.selection.stores_links:
            raise InputError(
                "With via or cypher the links are not stored as relationships, so there is "
                "nowhere to write their scores."
            )
        if (names or replace) and self._plan.reads_a_part:
            raise ConflictError(
                f"This where leaves only a part of the job {self._owner.record.name!r}, whose "
                "values would replace those of the whole. Give it a name of its own with --job "
                "(job= in Python)."
            )
        self._owner.check_free(kind, names)
        if replace:
            self._recurring[kind] = list(names)

    def write(
        self,
        tables: Mapping[str, Table],
        batches: Iterable[tuple[Any, Table]],
        all_sources: bool,
        reading: Reading | None,
    ) -> WriteCounts:
        """Write in a thread of its own, while this one draws on `batches`, which may compute."""
        owner, writer = self._owner, self._owner.writer
        for kind, table in tables.items():
            self.declare(kind, list(table.values))
        earlier = reading.nodes if reading else None
        directed = reading.directed if reading else owner.selection.directed
        all_sources = all_sources and not self._plan.lists_a_part
        at_hand = isinstance(batches, list)
        every = [*tables.values(), *(table for _, table in batches)] if at_hand else []
        total = sum(map(len, every)) or None
        label = "Comparing" if self.dry_run else "Writing"
        with (
            writer.reporting(),
            progress.bar(label, total, self._show_progress) as writer.advance,
            self._background() as submit,
        ):
            nodes = Nodes.read(owner.scanner, owner.selection, strict=False, earlier=earlier)
            located = {
                kind: table.locate_nodes(nodes) if kind == "node" else table.locate_pairs(nodes)
                for kind, table in tables.items()
            }
            lists = Lists(owner)

            def replacing(sources: Any, table: Table) -> tuple[Callable[[], None], int]:
                rows = table.locate_pairs(nodes)
                numbers = rows.source if sources is None else nodes.find(sources)
                return partial(lists.replace, nodes, rows, numbers), len(rows)

            steps: Iterable[tuple[Callable[[], None], int]] = starmap(replacing, batches)
            if at_hand:  # Then all is checked before anything is written.
                steps = list(steps)
            self._history.begin_write(reading, all_sources)
            for kind in KINDS:
                submit(partial(self._write_values, kind, nodes, located.get(kind), directed), 0)
            for step, rows in steps:
                submit(step, rows)
            if all_sources:
                submit(lists.remove_others, 0)
        return self.counts

    def finish(self) -> None:
        if self._failed:
            return
        with self._owner.writer.reporting():
            for kind in KINDS:
                self._write_values(kind, None, None, False)
            self._history.finish(self.quality)

    def _write_values(
        self, kind: str, nodes: Nodes | None, table: Located | None, directed: bool
    ) -> None:
        owner, field = self._owner, f"recurring_{kind}_properties"
        before = owner.record.names_in(field)
        recurring = self._recurring.pop(kind, before)
        dropped = [name for name in before if name not in recurring]
        if nodes is not None and table is not None and table.values:
            owner.note(**{field: [*recurring, *dropped] or None})
            if kind == "node":
                selected = write_node_values(owner, nodes, table)
            else:
                selected = write_relationship_values(owner, nodes, table, directed)
            owner.release(kind, [name for name in dropped if name not in table.values], selected)
        elif dropped:
            owner.release(kind, dropped)
        if recurring != before or dropped:
            owner.note(**{field: recurring})

    @contextmanager
    def _background(self) -> Iterator[Callable[[Callable[[], None], int], None]]:
        """Yield a function that queues a step of so many rows. The first failure ends them all."""
        writer = self._owner.writer
        pending: deque[tuple[Future[None], int]] = deque()

        def run(step: Callable[[], None]) -> None:
            writer.check_stop()
            started = time.perf_counter()
            try:
                step()
            except BaseException:
                writer.stop.set()
                raise
            finally:
                writer.counts.seconds += time.perf_counter() - started

        def submit(step: Callable[[], None], rows: int) -> None:
            while pending and (
                pending[0][0].done() or sum(size for _, size in pending) > _MOST_WAITING_ROWS
            ):
                pending.popleft()[0].result()
            pending.append((pool.submit(run, step), rows))

        # Leaving the pool waits for the transaction in flight, so the counts are then final.
        try:
            with ThreadPoolExecutor(1, "neolink-write") as pool:
                try:
                    yield submit
                    for future, _ in pending:
                        future.result()
                except BaseException:
                    self._failed = True
                    writer.stop.set()
                    raise
        finally:
            writer.stop.clear()
