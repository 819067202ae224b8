"""What can go wrong with a database, in kinds that a caller may treat differently."""

from neolink.errors import NeolinkError
from neolink.neo4j.write.write_counts import WriteCounts


class ConnectError(NeolinkError):
    """The server cannot be reached, does not accept the login, or has no such database."""


class QueryError(NeolinkError):
    """The server failed a query."""


class ServerMemoryError(QueryError):
    """A query does not fit in the server's memory."""


class RefusedError(NeolinkError):
    """A write was refused, and nothing was changed."""


class BusyError(RefusedError):
    """Another run of the job holds the lease."""


class ConflictError(RefusedError):
    """The job would overwrite what belongs to another job, or to the user."""


class ShrunkError(RefusedError):
    """The graph is less than half of what it was at the job's last run."""


class ReadOnlyError(RefusedError):
    """The user or the database does not allow writing."""


class FullError(RefusedError):
    """The database holds as many nodes or relationships as its plan allows."""


class PartialWriteError(NeolinkError):
    """A write stopped part way. `committed` says how far it came, and so does the message."""

    def __init__(self, message: str, committed: WriteCounts | None = None):
        super().__init__(message)
        self.committed = committed


class WriteInterrupted(KeyboardInterrupt):
    """Ctrl-C during a write. `committed` says how far it came, and so does the message."""

    def __init__(self, message: str, committed: WriteCounts | None = None):
        super().__init__(message)
        self.committed = committed
