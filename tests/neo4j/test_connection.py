import socket
import subprocess
import sys
import time
import traceback

import neo4j
import pandas as pd
import pytest

import neolink as nl
from neolink.errors import InputError
from neolink.neo4j import connection
from neolink.neo4j.errors import BusyError, ConnectError, PartialWriteError, WriteInterrupted
from neolink.neo4j.login import find_login
from neolink.neo4j.write.write_counts import Counts
from tests.neo4j.helpers import add, lists, people, suggested, values, wait_until_blocked
from tests.neo4j.proxy import Proxy, failure


def test_ways_to_name_the_server(server, cypher, neo4j_env, monkeypatch, tmp_path):
    add(cypher)
    credentials = tmp_path / "Neo4j-1a2b3c4d-Created.txt"
    credentials.write_text(
        f"\ufeff# Wait 60 seconds\r\nNEO4J_URI={server.uri.replace('bolt', 'neo4j')}\r\n"
        f"NEO4J_USERNAME=neo4j\r\nNEO4J_PASSWORD={server.password}\r\nNEO4J_DATABASE=neo4j\r\n"
    )
    ways = [people(None)]
    monkeypatch.setenv("NEO4J_PASSWORD", "of another server")
    ways += [
        people(None, env_file=credentials),
        people(server.uri, auth=(server.user, server.password), database="neo4j"),
        people(server.uri.replace("://", f"://neo4j:{server.password}@")),
    ]
    for db in ways:
        with db:
            assert db.counts() == (5, 4)
            assert server.password not in repr(db)


def test_a_driver_passed_in_stays_open_and_quiet(driver, cypher, caplog):
    add(cypher)
    with people(driver) as db:
        db.write(nodes=values(db.read().keys.index))
    assert driver.execute_query("RETURN 1").records[0][0] == 1
    assert not caplog.records


def test_a_wrong_password_and_a_wrong_database(server):
    with (
        people(server.uri.replace("://", "://neo4j:hun@ter/2@")) as db,
        pytest.raises(ConnectError, match="did not accept") as caught,
    ):
        db.read()
    assert "ter/2" not in "".join(traceback.format_exception(caught.value))
    with (
        people(server.uri, password=server.password, database="other") as db,
        pytest.raises(ConnectError, match="no database 'other'"),
    ):
        db.read()


def test_a_password_that_must_be_changed(server, cypher):
    cypher("CREATE OR REPLACE USER newcomer SET PASSWORD 'to-be-changed' CHANGE REQUIRED")
    with (
        people(server.uri, user="newcomer", password="to-be-changed") as db,
        pytest.raises(ConnectError, match="wants the password changed"),
    ):
        db.read()


@pytest.mark.parametrize("bolt", [(1, 0), (4, 4), (5, 0), (5, 4), (5, 6)], ids=str)
@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_a_server_that_is_too_old(server, scheme, bolt):
    with (
        Proxy(server.uri, bolt) as proxy,
        people(proxy.uri.replace("bolt", scheme), password=server.password) as db,
        pytest.raises(ConnectError, match=r"neolink needs 5\.26"),
    ):
        db.read()


def test_a_driver_passed_in_may_hold_a_dead_connection(server, cypher):
    add(cypher)
    auth = (server.user, server.password)
    with Proxy(server.uri) as proxy, neo4j.GraphDatabase.driver(proxy.uri, auth=auth) as driver:
        driver.verify_connectivity()
        proxy.arm(proxy.cut, 1)
        assert people(driver).counts() == (5, 4) and proxy.struck


def test_a_driver_passed_in_keeps_its_database(server):
    auth = (server.user, server.password)
    with (
        neo4j.GraphDatabase.driver(server.uri, auth=auth, database="other") as driver,
        pytest.raises(ConnectError, match="other"),
    ):
        people(driver).read()


def test_tls_to_a_server_without_it(server):
    with (
        people(server.uri.replace("bolt", "neo4j+s"), password=server.password) as db,
        pytest.raises(ConnectError, match=r"Cannot reach Neo4j at neo4j\+s://"),
    ):
        db.read()


def test_an_unreachable_server_gives_one_line_and_no_log():
    program = (
        "import sys, neolink as nl\n"
        "try: nl.Neo4j(sys.argv[1], label='A', rel='B').read()\n"
        "except nl.NeolinkError as error: sys.exit(str(error))"
    )
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        uri = f"neo4j://me:secret@127.0.0.1:{closed.getsockname()[1]}"
        done = subprocess.run([sys.executable, "-c", program, uri], capture_output=True, text=True)
    assert done.stderr.startswith("Cannot reach Neo4j at neo4j://127.0.0.1:")
    assert done.stderr.count("\n") == 1
    assert "secret" not in done.stderr


def test_a_server_that_never_answers(monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        started = time.monotonic()
        with pytest.raises(ConnectError, match="Cannot reach"):
            people(f"bolt://127.0.0.1:{silent.getsockname()[1]}").read()
    assert time.monotonic() - started < 10


def test_no_server_named_and_bad_addresses(tmp_path):
    with pytest.raises(ConnectError, match="neolink local start"):
        people(None)
    with pytest.raises(ConnectError, match="Cannot use the address http://127"):
        people("http://me:secret@127.0.0.1").read()
    with pytest.raises(InputError, match="credentials file"):
        people(None, env_file=tmp_path / "missing")
    login = find_login("me:p%40ss@host:7687")
    assert (login.uri, login.auth, login.database) == ("neo4j://host:7687", ("me", "p@ss"), None)
    assert "p@ss" not in repr(login)


def test_a_large_property_that_is_not_used_is_not_fetched(server, cypher):
    add(cypher)
    cypher("MATCH (n)-[r]-() SET n.essay = $text, r.essay = $text", text="unwanted " * 1000)
    with Proxy(server.uri) as proxy, people(proxy.uri, password=server.password) as db:
        graph = db.read()
        db.write(values(), graph.edges.assign(katz=1.0), lists(("a", "c", 0.5)))
        db.clean()
        assert b"unwanted" not in proxy.answers
        db.read(properties="essay")
        assert b"unwanted" in proxy.answers


def test_a_commit_with_an_unknown_outcome_is_applied_and_counted_once(server, cypher):
    add(cypher)
    with Proxy(server.uri) as proxy, people(proxy.uri, password=server.password) as db:
        db.write(suggestions=lists(("a", "c", 0.5)))
        with db.job():
            proxy.arm()
            db.write(suggestions=lists(("b", "d", 0.5)))
            last_commit = proxy.seen["commits"]
            unconfirmed = failure("Neo.TransientError.Cluster.ReplicationFailure", "No quorum.")
            for strike, delivered, row in (
                (proxy.cut, True, ("c", "e", 0.5)),
                (proxy.cut, False, ("d", "a", 0.5)),
                (lambda: unconfirmed, True, ("e", "b", 0.5)),
            ):
                proxy.arm(strike, last_commit, "commits", delivered)
                counts = db.write(suggestions=lists(row))
                assert proxy.struck
    assert counts.suggestions == Counts(created=4)
    assert suggested(cypher) == [(*pair, 1) for pair in ("ac", "bd", "ce", "da", "eb")]


def load_until_the_last_commit(server, cypher, answer):
    """Load two links. The server commits them, but the client hears `answer`."""
    edges = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]})
    with Proxy(server.uri) as proxy, people(proxy.uri, password=server.password) as db:
        db.connection.read("RETURN 1")
        proxy.arm()
        db.load(edges)
        cypher("MATCH (n) DETACH DELETE n")
        proxy.arm(lambda: answer, proxy.seen["commits"], "commits", delivered=True)
        with pytest.raises(PartialWriteError) as caught:
            db.load(edges)
        assert cypher("MATCH ()-[r]->() RETURN count(r) AS links") == [{"links": 2}]
        assert db.load(edges).changed == 0
    return str(caught.value)


@pytest.mark.parametrize(
    "code",
    [
        None,
        "Neo.TransientError.Cluster.ReplicationFailure",
        "Neo.TransientError.Transaction.LeaderSwitch",
        "Neo.TransientError.General.DatabaseUnavailable",
        "Neo.DatabaseError.Transaction.TransactionCommitFailed",
    ],
)
def test_a_load_never_repeats_a_commit_with_an_unknown_outcome(server, cypher, code):
    message = load_until_the_last_commit(server, cypher, code and failure(code, "No quorum."))
    assert message.endswith("and perhaps one more batch. Run it again to finish.")
    assert ("No quorum." in message) == bool(code)


def test_auras_cap_gives_the_cause_and_the_way_out(server, cypher):
    answer = failure(
        "Neo.ClientError.Transaction.TransactionHookFailed",
        "You have exceeded the logical size limit of 400000 relationships in your database "
        "(attempt to add 2 relationships would reach 400001 relationships).",
    )
    message = load_until_the_last_commit(server, cypher, answer)
    assert "size limit of 400000 relationships. Move to a larger plan" in message
    assert "nodes: 3 created" in message and "again" not in message and "perhaps" not in message


def test_a_server_that_stays_away_ends_in_a_report(server, cypher, monkeypatch):
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.2)
    add(cypher)
    with (
        pytest.raises(PartialWriteError, match=r"Cannot reach.*nodes: 5 created"),
        Proxy(server.uri) as proxy,
        people(proxy.uri, password=server.password) as db,
        db.job(),
    ):
        db.write(nodes=values())
        proxy.__exit__()
        db.write(suggestions=lists(("a", "c", 0.5)))


def test_ctrl_c_does_not_wait_for_a_batch_that_is_blocked(driver, cypher, monkeypatch):
    monkeypatch.setattr(connection, "_GRACE_SECONDS", 0.1)
    add(cypher)

    def batches():
        yield None, lists(("a", "c", 0.5))
        wait_until_blocked(driver)
        raise KeyboardInterrupt

    with driver.session() as session, session.begin_transaction() as application:
        application.run("MATCH (n {id: 'c'}) SET n.visits = 1").consume()
        with pytest.raises(WriteInterrupted, match="nothing, and perhaps one more batch"):
            people(driver).write(suggestions=batches())
        with pytest.raises(BusyError):
            people(driver).write(sources=["a"])
    cypher("MATCH (j:NeolinkJob) SET j.owner = null")  # Waits for the batch, which holds this lock.
    people(driver).write(suggestions=lists(("a", "c", 0.5)))
    assert suggested(cypher) == [("a", "c", 1)]


def test_unknown_options_are_named():
    with pytest.raises(InputError, match=r"Did you mean.*'target_label'"):
        nl.Neo4j("bolt://127.0.0.1", label="A", rel="B", target_lable="C")
