"""One run of a job at a time, and each of its transactions applied exactly once."""

import contextlib
import threading
import uuid
from collections.abc import Callable
from typing import TypeVar

import neo4j

from neolink.errors import NeolinkError
from neolink.jobs.definition.job_options import JOB_LABEL
from neolink.neo4j.connection import Connection
from neolink.neo4j.errors import BusyError, ReadOnlyError
from neolink.neo4j.job_node import FORMAT

T = TypeVar("T")
LEASE_SECONDS = 45.0
# A transaction of a stalled run must not hold its locks for ever, or nobody could take over.
TRANSACTION_SECONDS = 30.0
_CONSTRAINT = "neolink_job_name"
# Neo4j reads without a lock, so take one first, or two runs could both find the lease free.
_LOCK = "SET j._lock = true REMOVE j._lock WITH j"
_EXTEND = "j.lease_until = datetime.realtime() + duration({seconds: $seconds})"
_FREE = "(j.owner IS NULL OR j.owner = $owner OR j.lease_until < datetime.realtime())"
_OTHER_HOLDER = (
    f"WITH j WHERE NOT {_FREE} RETURN duration.inSeconds(datetime(), j.lease_until).seconds"
)
_HELD = f"MATCH (j:{JOB_LABEL} {{name: $name}}) {_LOCK} WHERE j.owner = $owner"


class Lease:
    """Taken on creation, and renewed by a thread until `release`.

    Running out only lets another run take over. A run that nobody replaced carries on.
    """

    def __init__(self, connection: Connection, name: str):
        self._connection = connection
        self._params = {"name": name, "owner": uuid.uuid4().hex, "seconds": LEASE_SECONDS}
        self._batch = 0
        self._released = threading.Event()
        try:
            self._take()
        except KeyboardInterrupt:
            self.release()
            raise
        threading.Thread(target=self._keep, name="neolink-lease", daemon=True).start()

    def commit(self, work: Callable[[neo4j.Transaction], T]) -> T:
        """Commit `work` if the lease is still ours.

        The job's node counts the batches, so after a commit with an unknown outcome the next
        attempt finds out what happened, and does not apply the work a second time.
        """
        self._batch += 1
        results: list[T] = []
        fence = (
            f"{_HELD} WITH j, j.batch AS last SET j.batch = $batch, {_EXTEND} RETURN last = $batch"
        )

        def fenced(transaction: neo4j.Transaction) -> T:
            result = work(transaction)
            # Last, so that the job's node is locked only during the commit.
            held = transaction.run(fence, self._params, batch=self._batch).value()
            if not held:
                raise BusyError(f"Another run took over the job {self._params['name']!r}.")
            if held[0]:
                transaction.rollback()
            else:
                results.append(result)
            return results[-1]

        return self._connection.transact(fenced, write=True, timeout=TRANSACTION_SECONDS)

    def release(self, hurry: bool = False) -> None:
        """Free the job. A job that has nothing on record leaves no trace.

        `hurry` gives up soon: a commit that waits for the application keeps the job's node locked.
        """
        self._released.set()
        free = (
            f"{_HELD} REMOVE j.owner, j.lease_until, j.batch "
            "WITH j WHERE j.selection IS NULL AND j.definition IS NULL DELETE j RETURN count(*)"
        )
        with contextlib.suppress(NeolinkError):  # Then the lease runs out by itself.
            freed = self._run(free, patience=1, timeout=1) if hurry else self._run(free, patience=2)
            if freed[0][0]:
                self._drop_constraint()

    def _take(self) -> None:
        take = (
            f"MERGE (j:{JOB_LABEL} {{name: $name}}) ON CREATE SET j.format = {FORMAT} {_LOCK} "
            f"CALL (j) {{ WITH j WHERE {_FREE} SET j.owner = $owner, j.batch = 0, {_EXTEND} }} "
            f"{_OTHER_HOLDER}"
        )
        constrain = (
            f"CREATE CONSTRAINT {_CONSTRAINT} IF NOT EXISTS "
            f"FOR (j:{JOB_LABEL}) REQUIRE j.name IS UNIQUE"
        )
        # First without a lock, which a running job could make us wait for.
        holder = self._connection.read(
            f"MATCH (j:{JOB_LABEL} {{name: $name}}) {_OTHER_HOLDER}", self._params
        )
        if not holder:
            # A role may be allowed to write data, but not the schema.
            with contextlib.suppress(ReadOnlyError):
                self._run(constrain)
            holder = self._run(take)
        if holder:
            raise BusyError(
                f"The job {self._params['name']!r} is already running. If that run has died, its "
                f"lease ends in {holder[0][0] + 1} s."
            )

    def _keep(self) -> None:
        while not self._released.wait(LEASE_SECONDS / 4):
            with contextlib.suppress(NeolinkError):  # The next turn tries again.
                self._run(f"{_HELD} SET {_EXTEND}", patience=LEASE_SECONDS / 4)

    def _drop_constraint(self) -> None:
        if not self._run(f"MATCH (j:{JOB_LABEL}) RETURN count(j)", patience=2)[0][0]:
            self._run(f"DROP CONSTRAINT {_CONSTRAINT} IF EXISTS", patience=2)

    def _run(
        self, query: str, patience: float | None = None, timeout: float = TRANSACTION_SECONDS
    ) -> list[neo4j.Record]:
        return self._connection.write(query, self._params, timeout=timeout, patience=patience)
