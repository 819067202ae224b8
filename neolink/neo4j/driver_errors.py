"""What the driver's errors mean: whether to try again, and what to tell the user."""

import re
import ssl
from collections.abc import Iterator

from neo4j import exceptions

from neolink.errors import InputError, NeolinkError
from neolink.neo4j.errors import (
    ConnectError,
    FullError,
    QueryError,
    ReadOnlyError,
    ServerMemoryError,
)

# A connection that is reset at some moments comes out of the driver as a bare OSError.
FAILURES = (exceptions.Neo4jError, exceptions.DriverError, OSError)
# Not marked transient by the server, but caused by what others did at the same moment.
_RACES = ("EntityNotFound", "TransactionTimedOut", "LockClientStopped", "Transaction.Terminated")
# A commit fails with these before it has changed anything.
_BEFORE_COMMIT = (
    "ClientError",
    "Deadlock",
    "LockAcquisitionTimeout",
    "Outdated",
    "ConstraintsChanged",
    "MemoryPool",
    "TransactionMemoryLimit",
)
# OpenSSL's codes for a certificate that does not verify.
_OUT_OF_DATE = (9, 10)
_OTHER_HOST = (62, 64)


def may_pass(error: BaseException, repeatable: bool) -> bool:
    if isinstance(error, exceptions.IncompleteCommit):
        return repeatable and (error.__cause__ is None or may_pass(error.__cause__, repeatable))
    if _has_code(error, "Memory"):
        return False
    if isinstance(error, exceptions.Neo4jError | exceptions.DriverError):
        passing = error.is_retryable() or isinstance(error, exceptions.ConnectionPoolError)
        return passing or _has_code(error, *_RACES)
    return True


def is_rolled_back(error: Exception) -> bool:
    """Whether a commit that ends so has certainly failed. After most faults of a cluster, such as
    ReplicationFailure, it may yet have reached the other members."""
    return _has_code(error, *_BEFORE_COMMIT)


def exceeds_shared_memory(error: Exception) -> bool:
    """Whether the limit is one on all transactions together, which others may have used up."""
    return _has_code(error, "MemoryPool") and "db.memory.transaction.max" not in _text(error)


def finds_no_writer(error: Exception) -> bool:
    """With routing, a read-only database looks like a cluster that is electing its leader."""
    unrouted = any(isinstance(e, exceptions.WriteServiceUnavailable) for e in _causes(error))
    return unrouted or _has_code(error, "ReadOnly")


def is_old_protocol(error: Exception) -> bool:
    unsupported = isinstance(error, exceptions.UnsupportedServerProduct)
    return unsupported or bool(re.search("not supported (for the|in) Bolt", _text(error)))


def translate(error: Exception, address: str, database: str | None) -> NeolinkError:
    text = first_line(error)
    if isinstance(error, exceptions.IncompleteCommit):
        if isinstance(answer := error.__cause__, exceptions.Neo4jError):
            return ConnectError(f"Neo4j did not confirm a commit: {first_line(answer)}")
        return ConnectError("The connection to Neo4j broke during a commit.")
    if _has_code(error, "Memory"):
        return ServerMemoryError(f"Neo4j ran out of memory; give it a larger heap. {text}")
    if limit := re.search(r"exceeded the logical size limit( of \d+ \w+)?", _text(error)):
        return FullError(
            f"The database has reached its plan's size limit{limit[1] or ''}. Move to a larger "
            "plan, or store less: suggestions count as relationships, so lower k or give fewer "
            "nodes a list."
        )
    if _has_code(error, "Forbidden", "ReadOnly", "AccessMode"):
        return ReadOnlyError(f"Neo4j does not allow this: {text}")
    if _has_code(error, "SyntaxError", "ParameterMissing"):
        return InputError(f"Neo4j cannot run the Cypher: {text}")
    if isinstance(error, exceptions.Neo4jError) and not (
        isinstance(error, exceptions.AuthError) or _has_code(error, "Unavailable")
    ):
        return QueryError(f"Neo4j failed a query: {text}")
    return ConnectError(why_unreachable(error, address, database))


def why_unreachable(error: Exception, address: str, database: str | None) -> str:
    if isinstance(error, exceptions.AuthError):
        return (
            f"Neo4j at {address} did not accept the user name and password. "
            "Check NEO4J_USERNAME and NEO4J_PASSWORD."
        )
    if _has_code(error, "CredentialsExpired"):
        return (
            f"Neo4j at {address} wants the password changed before it is used. "
            "Log in once with cypher-shell or Neo4j Browser to set a new one."
        )
    if _has_code(error, "DatabaseNotFound") and database:
        return f"Neo4j at {address} has no database {database!r}."
    if isinstance(error, exceptions.ConfigurationError | ValueError):
        return f"Cannot use the address {address}: {first_line(error)}"
    if isinstance(error, exceptions.Neo4jError):
        return f"Neo4j at {address} is not available: {first_line(error)}"
    if finds_no_writer(error):
        return f"Neo4j at {address} has no server that takes writes. Check its cluster's leader."
    for cause in _causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return f"The certificate of Neo4j at {address} does not verify: {_advice(cause)}"
    scheme = address.partition("://")[0]
    closed = re.compile("incomplete handshake|Bolt handshake response from")
    if scheme in ("bolt", "neo4j") and any(closed.search(str(e)) for e in _causes(error)):
        return (
            f"Cannot reach Neo4j at {address}: it does not answer without encryption. If it "
            f"requires TLS, write {scheme}+s:// instead. Otherwise check the Bolt port."
        )
    return (
        f"Cannot reach Neo4j at {address}. Check that it runs, and the host, the Bolt port and "
        "the scheme (neo4j+s:// with TLS, and neo4j:// without)."
    )


def first_line(error: Exception) -> str:
    return (_text(error).strip() or type(error).__name__).splitlines()[0][:300]


def _advice(error: ssl.SSLCertVerificationError) -> str:
    cause = error.verify_message.rstrip(".")
    trust = "To trust a private CA, set SSL_CERT_FILE to its certificate, as a PEM file."
    if error.verify_code in _OUT_OF_DATE:
        return f"{cause}. Renew it, or check this machine's clock. {trust}"
    if error.verify_code in _OTHER_HOST:
        return f"{cause}. Use a host name that the certificate lists. {trust}"
    return f"{cause}, so no trusted CA vouches for it. {trust}"


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error and all behind it. Routing gathers each server's error in a group."""
    if error is not None:
        yield error
        for inner in (error.__cause__, *getattr(error, "exceptions", ())):
            yield from _causes(inner)


def _has_code(error: BaseException, *words: str) -> bool:
    code = (error.code or "") if isinstance(error, exceptions.Neo4jError) else ""
    return any(word in code for word in words)


def _text(error: Exception) -> str:
    return (error.message or "") if isinstance(error, exceptions.Neo4jError) else str(error)
