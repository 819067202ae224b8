"""One run of a job: the checks before it computes, its writes, and the record of its end."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from time import perf_counter
from typing import Any

from neolink.errors import InputError
from neolink.jobs.definition.job_options import NO_ITEMS, Definition
from neolink.neo4j.errors import ConflictError
from neolink.neo4j.job_plan import Plan
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.graph_reader import Reading
from neolink.neo4j.read.node_reader import Nodes
from neolink.neo4j.read.selection_size import Size
from neolink.neo4j.write.background_steps import Step, background_steps
from neolink.neo4j.write.batch_writer import Writer
from neolink.neo4j.write.checked_tables import Located, Table
from neolink.neo4j.write.job_history import JobHistory
from neolink.neo4j.write.job_lease import Lease
from neolink.neo4j.write.ownership import KINDS, LISTS, Ownership
from neolink.neo4j.write.stored_suggestions import StoredLists
from neolink.neo4j.write.stored_values import write_node_values, write_relationship_values
from neolink.neo4j.write.write_counts import WriteCounts
from neolink.runtime import progress


@contextmanager
def owning(scanner: Scanner, definition: Definition, dry_run: bool) -> Iterator[Ownership]:
    """Hold the job's lease. A dry run takes none, and changes nothing."""
    lease = None if dry_run else Lease(scanner.connection, definition.name)
    writer = Writer(scanner.connection, lease, dry_run)
    try:
        with writer.reporting(writing=False):
            yield Ownership(scanner, definition, writer)
    finally:
        if lease:
            lease.release(hurry=writer.in_doubt)


def clean(owner: Ownership) -> WriteCounts:
    """Remove all that the job wrote. Without a selection on record, its node goes too."""
    with owner.writer.reporting():
        owner.take_over()  # First, since the suggestions tell which nodes are the job's.
        StoredLists(owner).remove_others(LISTS)
        for kind in KINDS:
            owner.release(kind, owner.job_node.names(kind))
        owner.note(selection=None, definition=None)
    return owner.writer.counts


class JobRun:
    """What `Neo4j.job` yields. `counts` adds up all its writes."""

    def __init__(self, owner: Ownership, plan: Plan, size: Size, force: bool, show_progress: bool):
        self._owner, self._plan, self._show_progress = owner, plan, show_progress
        self._recurring: dict[str, list[str]] = {}
        self._failed = False
        self._history = JobHistory(owner, plan, size, force)
        self.counts, self.dry_run = owner.writer.counts, owner.writer.dry_run
        self.quality: str | None = None  # of a full run's lists, for the job's node

    def declare(self, kind: str, names: Sequence[str], replace: bool = False) -> None:
        """Refuse now what could not be written later. See `Neo4j.job` for `replace`."""
        if names and kind == "relationship" and not self._owner.definition.stores_links:
            raise InputError(
                "With via or cypher the links are not stored as relationships, so there is "
                "nowhere to write their scores."
            )
        if (names or replace) and self._plan.reads_a_part:
            raise ConflictError(
                f"This where leaves only a part of the job {self._owner.job_node.name!r}, whose "
                "values would replace those of the whole. Give it a name of its own with --job "
                "(job= in Python)."
            )
        self._owner.check_free(kind, names)
        if replace:
            self._recurring[kind] = list(names)

    @contextmanager
    def writing(
        self, reading: Reading | None, whole: Collection[str], rows: int | None = None
    ) -> Iterator[Callable[..., None]]:
        """Yield `put`, which checks the tables of `Neo4j.write` and queues them for a thread.

        Leaving the block waits for that thread. Of the kinds of list that are `whole`,
        "suggestions" or "similar", those that were not put are then removed. `rows` is the total of
        the progress bar, if it is known.
        """
        owner, writer, prefix = self._owner, self._owner.writer, self._owner.definition.prefix
        earlier = reading.nodes if reading else None
        directed = earlier.definition.directed if earlier is not None else owner.definition.directed
        whole = () if self._plan.lists_a_part else whole
        lists = StoredLists(owner)
        begin = cache(partial(self._history.begin_write, reading, "suggestions" in whole))

        def put(
            nodes: Any = None,
            relationships: Any = None,
            suggestions: Any = None,
            sources: Any = None,
            similar: Any = None,
        ) -> None:
            values = {}
            if nodes is not None:
                values["node"] = Table.of_nodes(nodes, prefix).locate_nodes(selected)
            if relationships is not None:
                links = Table.of_pairs(relationships, "relationships", prefix)
                values["relationship"] = links.locate_pairs(selected)
            steps: list[tuple[Step, int]] = []
            step: Step
            for kind, table in values.items():
                self.declare(kind, list(table.values))
                steps.append((partial(self._write_values, kind, selected, table, directed), 0))
            if suggestions is not None or sources is not None:
                pairs = Table.of_suggestions(suggestions).locate_pairs(selected)
                replaced = pairs.source if sources is None else selected.find(sources)
                step = partial(lists.replace, "suggestions", selected, pairs, replaced)
                steps.append((step, len(pairs)))
            if similar is not None:
                if not owner.definition.target_label:
                    raise InputError(NO_ITEMS)
                pairs = Table.of_similar(similar).locate_pairs(selected)
                step = partial(lists.replace, "similar", selected, pairs, pairs.source)
                steps.append((step, len(pairs)))
            begin()  # Only now, with these tables checked, does anything change.
            for step, size in steps:
                submit(step, size)

        label = "Comparing" if self.dry_run else "Writing"
        failed_before, self._failed = self._failed, True  # until the block ends well
        with (
            writer.reporting(),
            progress.bar(label, rows, self._show_progress) as writer.advance,
            background_steps(writer) as submit,
        ):
            selected = Nodes.read(owner.scanner, owner.definition, strict=False, earlier=earlier)
            yield put
            if whole:
                submit(partial(lists.remove_others, whole), 0)
        writer.advance = lambda rows: None  # The bar is gone, and `finish` may still count rows.
        self._failed = failed_before

    def finish(self) -> None:
        if self._failed:
            return
        started = perf_counter()
        with self._owner.writer.reporting():
            for kind in KINDS:  # Removes the values of a stage that has no table any more.
                self._write_values(kind, None, None, False)
            self._history.finish(self.quality)
        self.counts.seconds += perf_counter() - started

    def _write_values(
        self, kind: str, nodes: Nodes | None, table: Located | None, directed: bool
    ) -> None:
        owner, field = self._owner, f"recurring_{kind}_properties"
        before = owner.job_node.names_in(field)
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
