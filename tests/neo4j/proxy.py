"""A loopback proxy in front of the tests' own server, which can strike at a chosen request."""

import contextlib
import socket
import threading
from concurrent.futures import Future
from urllib.parse import urlsplit

COMMIT = b"\x00\x02\xb0\x12\x00\x00"  # the whole Bolt message
HANDSHAKE = b"\x60\x60\xb0\x17"


def failure(code, text):
    """Bolt's FAILURE message, for an error that only a cluster or Aura raises."""
    fields = {"neo4j_code": code, "message": text, "gql_status": "50N42", "description": text}
    words = [word.encode() for field in fields.items() for word in field]
    message = b"\xb1\x7f\xa4" + b"".join(b"\xd0" + bytes([len(word)]) + word for word in words)
    return len(message).to_bytes(2) + message + b"\x00\x00"


class Proxy:
    """Counts requests and commits, and keeps what the server answered.

    With `bolt`, the server hears of only that version, as if it knew no later one.
    """

    def __init__(self, uri, bolt=None):
        self._bolt = bolt
        self._server = ("127.0.0.1", urlsplit(uri).port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.uri = f"bolt://127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets, self._lock = set(), threading.Lock()
        self.arm()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        _close(self._listener)
        self.cut()

    def arm(self, strike=None, at=None, unit="requests", delivered=False):
        """Call `strike` at that request or commit. If the server is to get it first, the client
        never hears the answer, but whatever `strike` returns."""
        self.seen = {"requests": 0, "commits": 0}
        self.answers = bytearray()
        self.struck = False
        self._outcome = Future()
        self._plan = (strike, at, unit, delivered)

    def wait_for_strike(self):
        """Return once the strike is over, and raise what it raised."""
        assert self.struck
        self._outcome.result(120)

    def cut(self):
        for connection in list(self._sockets):
            _close(connection)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, contextlib.suppress(OSError), socket.create_connection(self._server) as server:
            for connection in (client, server):
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._sockets |= {client, server}
            muted, answered = threading.Event(), threading.Event()
            arguments = (server, client, muted, answered)
            threading.Thread(target=self._answer, args=arguments, daemon=True).start()
            try:
                while data := client.recv(1 << 16):
                    if self._bolt and data.startswith(HANDSHAKE):
                        data = HANDSHAKE + bytes([0, 0, *reversed(self._bolt)]) + bytes(12)
                    strike, delivered = self._due(data)
                    if strike and delivered:
                        muted.set()
                        server.sendall(data)
                        answered.wait(0.5)
                        client.sendall(self._strike(strike) or b"")
                        break
                    if strike:
                        self._strike(strike)
                    server.sendall(data)
            finally:
                self._sockets -= {client, server}
                _close(client)
                _close(server)

    def _strike(self, strike):
        outcome = self._outcome
        try:
            outcome.set_result(strike())
        except Exception as error:
            outcome.set_exception(error)
        return outcome.result()

    def _due(self, data):
        strike, at, unit, delivered = self._plan
        with self._lock:
            self.seen["requests"] += 1
            self.seen["commits"] += data.endswith(COMMIT)
            if strike is None or self.struck or self.seen[unit] < at:
                return None, False
            self.struck = True
        return strike, delivered

    def _answer(self, server, client, muted, answered):
        with contextlib.suppress(OSError):
            while data := server.recv(1 << 16):
                if muted.is_set():
                    answered.set()
                    return
                self.answers += data
                client.sendall(data)
        _close(client)


def _close(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
