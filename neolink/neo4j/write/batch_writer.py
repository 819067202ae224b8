"""Changes, cut into small transactions and counted as they commit."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import neo4j
import numpy as np

from neolink.errors import InputError, NeolinkError
from neolink.jobs.definition.job_options import JOB_LABEL
from neolink.neo4j.connection import Connection
from neolink.neo4j.errors import (
    ConnectError,
    FullError,
    PartialWriteError,
    QueryError,
    ServerMemoryError,
    WriteInterrupted,
)
from neolink.neo4j.write.job_lease import Lease
from neolink.neo4j.write.write_counts import WriteCounts

T = TypeVar("T")
# Larger batches are hardly faster, and make the application wait for their locks.
BATCH_ROWS = 1000
EACH_ROW = "UNWIND range(0, $rows - 1) AS i"


class Stopped(Exception):
    """Ends the writing thread when its caller has given up."""


@dataclass
class Change:
    """One statement, which starts with `EACH_ROW` and returns how many rows it applied."""

    part: str
    outcome: str
    statement: str
    groups: np.ndarray  # ascending, one for each row: rows of one group commit together
    parameters: Callable[[slice], Mapping[str, Any]]
    adds: int = 0  # relationships that each row adds to the database

    @property
    def weight(self) -> float:
        """A row's share of a batch. Changing a relationship's properties locks no node."""
        return 1.0 if self.adds or self.part == "nodes" else 0.25


class Writer:
    """Without a lease, a commit with an unknown outcome is an error: it cannot be repeated."""

    def __init__(self, connection: Connection, lease: Lease | None, dry_run: bool):
        self.connection, self.lease, self.dry_run = connection, lease, dry_run
        self.counts = WriteCounts()
        self.stop = connection.stop
        self.batch_rows = BATCH_ROWS
        self._share = 1.0  # of `batch_rows` that has lately fitted in the server's memory
        self.advance: Callable[[float], None] = lambda rows: None
        self.in_doubt = False

    def count(self, part: str, outcome: str, rows: int) -> None:
        self.check_stop()
        getattr(self.counts, part).add(outcome, rows)
        if outcome != "removed":
            self.advance(rows)

    def check_stop(self) -> None:
        if self.stop.is_set():
            raise Stopped

    def apply(self, *changes: Change) -> None:
        """Commit the changes side by side, in order of their groups."""
        groups = np.concatenate([change.groups for change in changes])
        order = np.argsort(groups, kind="stable")
        weights = np.repeat([c.weight for c in changes], [len(c.groups) for c in changes])
        groups, load = groups[order], np.r_[0, np.cumsum(weights[order])]
        done = 0
        while done < len(groups):
            self.check_stop()
            full = load[done] + max(self.batch_rows * self._share, 1)
            end = min(int(np.searchsorted(load, full)), len(groups))
            first, last = groups[done], groups[end - 1]
            try:
                self._apply_batch(changes, first, last)
            except ServerMemoryError:
                if first == last or load[end] - load[done] < 2:
                    raise
                self._share = (load[end] - load[done]) / 2 / self.batch_rows
            else:
                self._share = min(self._share * 1.02, 1)
                done = int(np.searchsorted(groups, last, "right"))

    def set_job_fields(self, job: str, fields: Mapping[str, Any]) -> None:
        if not self.dry_run:
            statement = f"MATCH (j:{JOB_LABEL} {{name: $name}}) SET j += $fields"
            params = {"name": job, "fields": dict(fields)}
            self.commit(lambda transaction: transaction.run(statement, params).consume())

    def commit(self, work: Callable[[neo4j.Transaction], T]) -> T:
        try:
            if self.lease:
                return self.lease.commit(work)
            return self.connection.transact(work, write=True, repeatable=False)
        except (ConnectError, KeyboardInterrupt):
            self.in_doubt = True
            raise

    @contextmanager
    def reporting(self, writing: bool = True) -> Iterator[None]:
        """Make whatever goes wrong say what was committed. `writing` is false between writes."""
        try:
            yield
        except (PartialWriteError, WriteInterrupted):
            raise
        except KeyboardInterrupt:
            if self.dry_run:
                raise
            raise WriteInterrupted(f"Interrupted. {self._report()}", self.counts) from None
        except Exception as error:
            failed = writing and isinstance(error, ConnectError | QueryError)
            if self.dry_run or not (failed or self.counts.changed):
                raise
            if not isinstance(error, NeolinkError):
                error.add_note(self._report())
                raise
            advice = "" if isinstance(error, InputError | FullError) else " Run it again to finish."
            raise PartialWriteError(f"{error} {self._report()}{advice}", self.counts) from error

    def _report(self) -> str:
        doubt = ", and perhaps one more batch" if self.in_doubt else ""
        return f"Committed so far: {self.counts}{doubt}."

    def _apply_batch(self, changes: tuple[Change, ...], first: int, last: int) -> None:
        spans = [
            (change, slice(*np.searchsorted(change.groups, [first, last + 1]).tolist()))
            for change in changes
        ]
        batch = [(change, span, span.stop - span.start) for change, span in spans]
        batch = [step for step in batch if step[2]]

        def run(transaction: neo4j.Transaction) -> list[int]:
            return [
                transaction.run(change.statement, {**change.parameters(span), "rows": rows})
                .single(strict=True)
                .value()
                for change, span, rows in batch
            ]

        applied = [rows for *_, rows in batch] if self.dry_run else self.commit(run)
        for (change, _, rows), hits in zip(batch, applied, strict=True):
            counts = getattr(self.counts, change.part)
            counts.add(change.outcome, hits)
            counts.add("skipped", rows - hits)
            self.counts.relationships_added += change.adds * hits
            self.advance(0 if change.outcome == "removed" else rows)
