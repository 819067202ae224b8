"""One run of a job: the checks before it computes, its writes, and the record of its end."""

import json
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from itertools import starmap
from typing import Any

import pandas as pd

from neolink import progress
from neolink.errors import InputError
from neolink.jobs import changes
from neolink.jobs.definition import READING
from neolink.neo4j import catalog
from neolink.neo4j.counts import WriteCounts
from neolink.neo4j.errors import ConflictError, ShrunkError
from neolink.neo4j.lease import Lease
from neolink.neo4j.lists import Lists
from neolink.neo4j.nodes import Nodes
from neolink.neo4j.ownership import KINDS, Ownership
from neolink.neo4j.plan import Plan
from neolink.neo4j.read import Reading
from neolink.neo4j.record import identity, storable
from neolink.neo4j.scan import Scanner
from neolink.neo4j.scores import write_node_values, write_relationship_values
from neolink.neo4j.selection import Selection
from neolink.neo4j.tables import Located, Table
from neolink.neo4j.writer import Writer

Batches = Iterable[tuple[Any, pd.DataFrame]]
_MOST_WAITING_ROWS = 2_000_000  # suggestions that may be computed ahead of the writer
_COUNTED = {
    "sources": "nodes that the rules let have a list",
    "targets": "nodes that the rules let appear in a list",
}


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
        self._failed, self._force = False, force
        self._full = plan.full and not plan.lists_a_part
        self._sizes: dict[str, Any] = {} if plan.reads_a_part else size._asdict()
        self.size = size
        self.quality: str | None = None  # of a full run's lists, for the job's node
        if owner.record.fields.get("definition") != plan.record.fields.get("definition"):
            raise ConflictError(
                f"The job {owner.record.name!r} was redefined while this call started. Call again."
            )
        # By the job's own rules, whatever this call adds to them.
        kept, scanner = plan.kept, owner.scanner
        reach = catalog.reach(scanner, kept) if kept else {}
        self._check_not_shrunk(self._sizes | reach)
        if plan.job:
            self._sizes |= reach if plan.job == kept else catalog.reach(scanner, plan.job)
        if self._full:
            owner.note(started_at=datetime.now(UTC))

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
        # Without `run`, replacing all the lists is as full as a job gets.
        self._full |= all_sources and not self._plan.settled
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
            self._remember(reading)
            for kind in KINDS:
                submit(partial(self._write_values, kind, nodes, located.get(kind), directed), 0)
            for step, rows in steps:
                submit(step, rows)
            if all_sources:
                submit(lists.remove_others, 0)
        return self.counts

    def finish(self) -> None:
        """Record a full run as the last finished one, which the next is measured against."""
        if self._failed:
            return
        owner = self._owner
        with owner.writer.reporting():
            if not owner.record.exists or self._plan.full:
                self._remember(None)
            for kind in KINDS:
                self._write_values(kind, None, None, False)
            if self._full or self._plan.restates or not self._plan.settled:
                owner.note(**self._sizes)
            if self._full:
                ended = dict.fromkeys(("started_at", "failed_at", "error"))
                owner.note(finished_at=datetime.now(UTC), quality=self.quality, **ended)

    def _remember(self, reading: Reading | None) -> None:
        """Store the definition just before the first change, once the read has shown it sound."""
        plan, job = self._plan, self._plan.job
        if job is None:
            return
        read = reading.nodes.selection if reading else None
        if plan.restates:
            if read and not plan.settled:
                job = changes.edited(job, read.options(set(READING) - {"properties"}))
            self._owner.note(
                definition=json.dumps(storable(job), ensure_ascii=False),
                settled=plan.settled,
                selection=json.dumps(identity(job), sort_keys=True, ensure_ascii=False),
                labels=list(job.key_of),
            )
        named = {*job.exclude, job.dismissed_type}
        in_use = catalog.names_in_use(self._owner.scanner, "relationshipTypes")
        seen = named.intersection([*in_use, *self._owner.record.names_in("rule_types")])
        self._owner.note(rule_types=sorted(seen) or None)
        if reading and read and read.time == job.time and not plan.reads_a_part:
            self._owner.note(newest_time=reading.newest_time)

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

    def _check_not_shrunk(self, sizes: Mapping[str, Any]) -> None:
        record = self._owner.record
        for what, now in () if self._force else sizes.items():
            if now is not None and now * 2 < (before := record.number(what)):
                raise ShrunkError(
                    f"The selection has {now:,} {_COUNTED.get(what, what)}, less than half of the "
                    f"{before:,} at the last run of the job {record.name!r}. If no import has "
                    "failed, run it with --force (force=True in Python)."
                )
