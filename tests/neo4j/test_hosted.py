"""A server set up as a hosted one is: it requires TLS, and all queries share a little memory."""

import datetime
import re
from contextlib import ExitStack, closing, contextmanager

import neo4j
import numpy as np
import pandas as pd
import pytest
import trustme
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)

from neolink.cli import main
from neolink.errors import InputError
from neolink.neo4j import connection
from neolink.neo4j.connection import Connection
from neolink.neo4j.errors import ConnectError, QueryError, ServerMemoryError
from neolink.neo4j.local import LocalServer
from neolink.neo4j.login import find_login
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.write import batch_writer
from neolink.neo4j.write.batch_writer import EACH_ROW, Change, Writer
from tests.conftest import HEAP, versions_to_test
from tests.neo4j.helpers import people

AUTHORITY = trustme.CA()
SETTINGS = {
    "server.bolt.tls_level": "REQUIRED",
    "dbms.ssl.policy.bolt.enabled": True,
    "dbms.ssl.policy.bolt.base_directory": "tls",
    "dbms.memory.transaction.total.max": "16m",
}
either_scheme = pytest.mark.parametrize("scheme", ["bolt+s", "neo4j+s"])


def start(home, **validity):
    certificate = AUTHORITY.issue_cert("127.0.0.1", **validity)
    (home / "tls").mkdir(exist_ok=True)
    AUTHORITY.cert_pem.write_to_path(home / "tls" / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(home / "tls" / "public.crt")
    key = load_pem_private_key(certificate.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())  # as Neo4j needs
    (home / "tls" / "private.key").write_bytes(pkcs8)
    return LocalServer(home, version=versions_to_test()[0], heap=HEAP, settings=SETTINGS).start()


@pytest.fixture(scope="module")
def hosted(tmp_path_factory):
    server = start(tmp_path_factory.mktemp("hosted"))
    yield server
    server.stop(force=True)


@pytest.fixture
def trusted(hosted, monkeypatch):
    """The environment names the server, and trusts its CA."""
    monkeypatch.setenv("NEO4J_URI", hosted.uri.replace("bolt", "bolt+s"))
    monkeypatch.setenv("NEO4J_PASSWORD", hosted.password)
    monkeypatch.setenv("SSL_CERT_FILE", str(hosted.home / "tls" / "ca.pem"))


@pytest.fixture
def application(hosted, trusted):
    login = find_login()
    with neo4j.GraphDatabase.driver(login.uri, auth=login.auth) as driver:
        yield driver


@pytest.fixture
def link(trusted):
    with closing(Connection(find_login())) as opened:
        yield opened


def refusal(hosted, scheme, host="127.0.0.1"):
    uri = hosted.uri.replace("bolt://127.0.0.1", f"{scheme}://{host}")
    with people(uri, password=hosted.password) as db, pytest.raises(ConnectError) as caught:
        db.counts()
    assert "ssc" not in str(caught.value) and "\n" not in str(caught.value)
    return str(caught.value)


@either_scheme
def test_a_private_ca_is_trusted_by_variable_or_by_file(hosted, trusted, monkeypatch, scheme):
    uri = hosted.uri.replace("bolt", scheme)
    with people(uri) as db:
        db.load(pd.DataFrame({"source": ["a"], "target": ["b"]}))
        assert db.counts() == (2, 1)
    monkeypatch.delenv("SSL_CERT_FILE")
    file = hosted.home / "hosted.env"
    file.write_text(f"NEO4J_URI={uri}\nNEO4J_PASSWORD={hosted.password}\nSSL_CERT_FILE=tls/ca.pem")
    selection = ["--label", "Person", "--rel", "KNOWS", "--key", "id"]
    assert main(["enrich", *selection, "--measures", "degree", "--env-file", str(file)]) == 0


@either_scheme
def test_an_unknown_ca(hosted, scheme, monkeypatch, tmp_path):
    expected = "does not verify: unable to get local issuer .* set SSL_CERT_FILE"
    assert re.search(expected, refusal(hosted, scheme))
    trustme.CA().cert_pem.write_to_path(tmp_path / "another.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "another.pem"))
    assert re.search(expected, refusal(hosted, scheme))


@either_scheme
def test_a_host_that_the_certificate_does_not_name(hosted, trusted, scheme):
    assert "not valid for 'localhost'. Use a host name" in refusal(hosted, scheme, "localhost")


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_a_plain_scheme(hosted, scheme):
    assert f"requires TLS, write {scheme}+s://" in refusal(hosted, scheme)


@pytest.mark.parametrize(("name", "cause"), [("none.pem", "No such file"), ("password", "no PEM")])
def test_a_ca_file_that_is_of_no_use(hosted, trusted, monkeypatch, name, cause):
    monkeypatch.setenv("SSL_CERT_FILE", str(hosted.home / name))
    with pytest.raises(InputError, match=f"Cannot read SSL_CERT_FILE .*{cause}"):
        people(None).counts()


@contextmanager
def memory_filled(application):
    """Open transactions until the server has no room for another. Yields what ends them."""
    with ExitStack() as stack:
        with pytest.raises(neo4j.exceptions.TransientError, match="threshold reached"):
            for _ in range(100):
                session = stack.enter_context(application.session())
                session.begin_transaction().run("CREATE (:Ballast)").consume()
        yield stack.close


@contextmanager
def crowded_for_a_while(application, monkeypatch):
    """The memory stays full until neolink has found it so three times."""
    is_crowded, answers = Connection._is_crowded, []
    with memory_filled(application) as free, monkeypatch.context() as patch:

        def watched(self, write):
            answers.append(is_crowded(self, write))
            if len(answers) == 3:
                free()
            return answers[-1]

        patch.setattr(Connection, "_is_crowded", watched)
        yield
    assert answers[:3] == [True] * 3


def test_whole_batches_wait_for_memory_that_others_hold(application, link, monkeypatch):
    sent = set()

    def parameters(span):
        sent.add((span.start, span.stop))
        return {}

    create = f"{EACH_ROW} CREATE (:Patient) RETURN count(*)"
    with crowded_for_a_while(application, monkeypatch):  # from before the first contact
        Writer(link, None, False).apply(
            Change("nodes", "created", create, np.arange(500), parameters)
        )
    assert sent == {(0, 500)}
    ids = Scanner(link).ids(["Patient"])
    with crowded_for_a_while(application, monkeypatch):
        chunks = list(Scanner(link).look_up(ids, {"id": "id(n)"}))
    assert [len(chunk["id"]) for chunk in chunks] == [500]


def test_memory_that_stays_full_is_blamed_on_the_others(application, link, monkeypatch):
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.1)
    with memory_filled(application), pytest.raises(QueryError, match="Other queries") as caught:
        Scanner(link).ids(["Patient"])
    assert not isinstance(caught.value, ServerMemoryError)  # which would make callers halve


def test_what_is_too_large_by_itself_shrinks_without_waiting(link, monkeypatch):
    monkeypatch.setattr(batch_writer, "BATCH_ROWS", 64)
    sizes = []

    def parameters(span):
        sizes.append(span.stop - span.start)
        return {}

    large = "UNWIND range(1, $rows * 25000) AS i RETURN size(collect(i)) / 25000"
    shrinking = Writer(link, None, False)
    shrinking.apply(Change("nodes", "created", large, np.arange(64), parameters))
    assert sizes[:5] == [64, 64, 32, 32, 16] and shrinking.counts.nodes.created == 64


def test_an_expired_certificate(hosted, trusted):
    """Last, since it changes the server."""
    hosted.stop(force=True)
    start(hosted.home, not_after=datetime.datetime(2020, 1, 1))
    for scheme in ("bolt+s", "neo4j+s"):
        assert "certificate has expired. Renew it" in refusal(hosted, scheme)
