"""The one place that talks to the driver: transactions, retries, and errors in one line."""

import logging
import random
import re
import ssl
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, TypeVar

import neo4j
from neo4j.exceptions import IncompleteCommit

from neolink.errors import InputError
from neolink.neo4j import driver_errors
from neolink.neo4j.driver_errors import FAILURES, first_line
from neolink.neo4j.errors import ConnectError, QueryError, ReadOnlyError
from neolink.neo4j.login import Login

T = TypeVar("T")
CONNECT_SECONDS = 5.0
RETRY_SECONDS = 60.0  # long enough for a restart or the election of a leader
_GRACE_SECONDS = 1.0  # for the transaction in flight, once `stop` is set
_OLDEST_BOLT = (5, 7)  # Neo4j 5.26
_SMALL_QUERY = "UNWIND range(1, 100000) AS i RETURN size(collect(i))"  # needs 2 to 4 MB
_IS_READ_ONLY = (
    "SHOW DATABASES YIELD name, aliases, home, access "
    "WHERE CASE WHEN $name IS NULL THEN home ELSE toLower($name) IN aliases + name END "
    "RETURN access = 'read-only'"
)

# Without a handler, Python prints the driver's log of each failed attempt to stderr.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class Connection:
    """Connects on first use. A driver that was passed in is never closed."""

    def __init__(self, target: Login | neo4j.Driver, database: str | None = None):
        self._login = target if isinstance(target, Login) else None
        self._driver = None if isinstance(target, Login) else target
        self._database = target.database if isinstance(target, Login) else database
        self._reached = False
        self.stop = threading.Event()  # Set while a write is being given up.
        self.address = target.address if isinstance(target, Login) else "the driver's address"

    def close(self) -> None:
        if self._login and self._driver:
            self._driver.close()
            self._driver, self._reached = None, False

    def read(self, query: str, params: Mapping[str, Any] | None = None) -> list[neo4j.Record]:
        return self.transact(lambda tx: list(tx.run(query, dict(params or {}))))

    def write(
        self, query: str, params: Mapping[str, Any] | None = None, **limits: Any
    ) -> list[neo4j.Record]:
        """Run a statement that is safe to repeat, within the `timeout` and `patience` given."""
        return self.transact(
            lambda tx: list(tx.run(query, dict(params or {}))), write=True, **limits
        )

    def transact(
        self,
        work: Callable[[neo4j.Transaction], T],
        *,
        write: bool = False,
        repeatable: bool = True,
        timeout: float | None = None,
        patience: float | None = None,
    ) -> T:
        """Run `work` and commit, and try again for `patience` seconds after a passing fault.

        The driver's own retries would resend a batch that is too large for the server's memory,
        and give up when the outcome of a commit is unknown. That is retried if `repeatable`.
        `ServerMemoryError` means that `work` itself is too large: a full server is waited for.
        """
        outcome: Future[T] = Future()
        abandoned = threading.Event()
        attempt = partial(self._attempt, work, write, timeout)

        def settle() -> None:
            try:
                outcome.set_result(self._retry(attempt, write, repeatable, patience, abandoned))
            except BaseException as error:
                outcome.set_exception(error)

        # Ctrl-C inside the driver would wait for a rollback, or get lost in the error of one.
        threading.Thread(target=settle, name="neolink-query", daemon=True).start()
        try:
            while not wait([outcome], _GRACE_SECONDS).done:
                if self.stop.is_set() and not wait([outcome], _GRACE_SECONDS).done:
                    raise ConnectError("Neo4j did not answer in time.")
            return outcome.result()
        finally:
            abandoned.set()

    def _retry(
        self,
        attempt: Callable[[], T],
        write: bool,
        repeatable: bool,
        patience: float | None,
        abandoned: threading.Event,
    ) -> T:
        if not self._reached:
            self._connect()
        deadline, delay, had_room = None, 0.05, False
        while True:
            try:
                return attempt()
            except FAILURES as error:
                if driver_errors.finds_no_writer(error) and self._is_read_only():
                    raise ReadOnlyError(
                        "The database is read-only, so nothing can be written."
                    ) from error
                short = driver_errors.exceeds_shared_memory(error)
                crowded = short and self._is_crowded(write)
                # With room to spare, once more: what filled the memory may just have ended.
                had_room = short and not crowded and not had_room
                if had_room:
                    continue
                now = time.monotonic()
                deadline = deadline or now + (RETRY_SECONDS if patience is None else patience)
                hopeless = now > deadline or not (
                    crowded or driver_errors.may_pass(error, repeatable)
                )
                if hopeless or abandoned.wait(delay * random.uniform(0.5, 1.5)):
                    if crowded:
                        raise QueryError(
                            "Other queries keep Neo4j's memory full. Find them with SHOW "
                            f"TRANSACTIONS, or give it a larger heap. {first_line(error)}"
                        ) from error
                    raise driver_errors.translate(error, self.address, self._database) from error
                delay = min(delay * 2, 1.0)
            except (ValueError, TypeError, OverflowError) as error:  # from packing the parameters
                raise InputError(f"Cannot send a value to Neo4j: {first_line(error)}") from error

    def _attempt(
        self,
        work: Callable[[neo4j.Transaction], T],
        write: bool = False,
        timeout: float | None = None,
    ) -> T:
        assert self._driver is not None
        committing = False
        try:
            with (
                self._driver.session(
                    database=self._database,
                    default_access_mode=neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS,
                    # Shared, so that in a cluster every session sees what the others wrote.
                    bookmark_manager=self._driver.execute_query_bookmark_manager,
                    notifications_min_severity="OFF",
                ) as session,
                session.begin_transaction({"app": "neolink"}, timeout) as transaction,
            ):
                result = work(transaction)
                committing = write
        except FAILURES as error:
            if committing and not driver_errors.is_rolled_back(error):
                raise IncompleteCommit(first_line(error)) from error
            raise
        return result

    def _is_crowded(self, write: bool) -> bool:
        """Whether the server lacks the memory even for a small query, with ours rolled back.

        In a cluster, `write` asks the leader.
        """
        try:
            self._attempt(lambda tx: tx.run(_SMALL_QUERY).consume(), write)
        except FAILURES as error:
            return driver_errors.exceeds_shared_memory(error)
        return False

    def _is_read_only(self) -> bool:
        try:
            found = self._attempt(lambda tx: tx.run(_IS_READ_ONLY, name=self._database).value())
        except FAILURES:
            return False
        return bool(found) and all(found)

    def _connect(self) -> None:
        """The first contact is not retried: a wrong address should fail at once."""
        try:
            if self._driver is None:
                assert self._login is not None
                self._driver = _open_driver(self._login)
            server = self._greet()
        except InputError:
            raise
        except (*FAILURES, ValueError) as error:
            if driver_errors.exceeds_shared_memory(error):
                return  # It is there, and the query that follows will wait for room.
            if driver_errors.is_old_protocol(error):
                agent = re.search(r"Neo4j/[\w.-]+", str(error))
                raise self._too_old(agent[0] if agent else "too old") from None
            cause = driver_errors.why_unreachable(error, self.address, self._database)
            raise ConnectError(cause) from None
        if server.protocol_version < _OLDEST_BOLT:
            raise self._too_old(server.agent)
        self._reached = True

    def _greet(self) -> neo4j.ServerInfo:
        greet = partial(self._attempt, lambda tx: tx.run("RETURN 1").consume().server)
        try:
            return greet()
        except FAILURES as error:
            # A driver that was passed in may hold a connection from before a restart.
            if "defunct connection" not in str(error):
                raise
        return greet()

    def _too_old(self, agent: str) -> ConnectError:
        return ConnectError(
            f"The server at {self.address} is {agent}; neolink needs 5.26 or later."
        )


def _open_driver(login: Login) -> neo4j.Driver:
    uri, context = login.uri, None
    if login.ca_file and uri.startswith(("bolt+s:", "neo4j+s:")):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_default_certs()
        try:
            context.load_verify_locations(login.ca_file)
        except OSError as error:
            cause = "It is no PEM file" if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(
                f"Cannot read SSL_CERT_FILE {str(login.ca_file)!r}: {cause}."
            ) from None
        uri = uri.replace("+s", "", 1)  # The driver takes a context only with the plain scheme.
    tls: dict[str, Any] = {"ssl_context": context} if context else {}
    return neo4j.GraphDatabase.driver(
        uri,
        auth=login.auth,
        connection_timeout=CONNECT_SECONDS,
        connection_acquisition_timeout=CONNECT_SECONDS * 1.5,
        telemetry_disabled=True,
        **tls,
    )
