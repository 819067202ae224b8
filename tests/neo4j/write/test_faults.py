"""Faults at seeded points of a run, with an application writing alongside.

NEOLINK_FAULT_POINTS=100 runs the whole suite, shared among the server versions. The server is this
module's own, because it is restarted, and it has very little memory for a transaction. A point that
fails names a folder with its traceback and the logs of the job and the server.
"""

import multiprocessing
import os
import random
import shutil
import signal
import tempfile
import threading
import time
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import neo4j
import networkx as nx
import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.neo4j.errors import BusyError, ReadOnlyError
from neolink.neo4j.local import LocalServer
from neolink.neo4j.write import batch_writer
from neolink.neo4j.write.job_lease import Lease
from neolink.neo4j.write.write_counts import Counts
from tests.conftest import HEAP, posix_only, versions_to_test
from tests.neo4j import client
from tests.neo4j.helpers import lists, people, wait_until_blocked
from tests.neo4j.proxy import Proxy

FAULTS = ("kill", "lose_commit", "restart", "interrupt", "cut")
POINTS = int(os.environ.get("NEOLINK_FAULT_POINTS", len(FAULTS)))
VERSIONS = versions_to_test() if len(FAULTS) < POINTS else versions_to_test()[:1]
SMALL_MEMORY = {"db.memory.transaction.max": "4m"}
PEOPLE = 60
# Two nights' graphs: some links differ, and so do the people who are active.
NIGHTS = [
    (sorted({*nx.gnm_random_graph(PEOPLE, 150, 0).edges, *extra.edges}), set(range(night, 8, 2)))
    for night, extra in enumerate(nx.gnm_random_graph(PEOPLE, 25, seed) for seed in (1, 2))
]


@pytest.fixture(scope="module", params=VERSIONS)
def local(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("faults")
    server = LocalServer(home, version=request.param, heap=HEAP, settings=SMALL_MEMORY).start()
    yield server
    server.stop(force=True)


@pytest.fixture(scope="module")
def direct(local):
    auth = (local.user, local.password)
    retries = {"initial_retry_delay": 0.05, "max_transaction_retry_time": 120}
    with neo4j.GraphDatabase.driver(local.uri, auth=auth, **retries) as driver:
        yield driver


def query(driver, text, **params):
    return [record.values() for record in driver.execute_query(text, params).records]


class Application:
    """Writes without pause on the nodes that the job locks, and remembers what it wrote."""

    def __init__(self, driver):
        self.driver, self.visits, self.views = driver, {}, set()
        self._turns = count()

    @contextmanager
    def running(self):
        done = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            visits = pool.submit(self._run, done)
            try:
                yield
            finally:
                done.set()
                visits.result()

    def _run(self, done):
        while not done.wait(0.01):
            turn = next(self._turns)
            a, b = random.Random(turn).sample(range(PEOPLE), 2)
            while not self._visit(a=a, b=b, turn=turn):
                pass
            self.visits[a] = turn
            self.views.add((a, b))

    def _visit(self, **params):
        statement = (
            "MATCH (a:Person {id: $a}), (b:Person {id: $b}) SET a.visit = $turn "
            "MERGE (a)-[:VIEWED]->(b)"
        )
        try:
            query(self.driver, statement, **params)
        # The driver retries neither. A reset just after the handshake is a bare OSError.
        except (neo4j.exceptions.IncompleteCommit, OSError):
            return False
        return True


class Stage:
    """A database that is one night behind the graph before each point."""

    def __init__(self, local, driver, proxy):
        self.local, self.driver, self.proxy = local, driver, proxy
        self.application = Application(driver)
        self.log = local.home / "job.log"
        self.processes = multiprocessing.get_context("forkserver")
        self.processes.set_forkserver_preload(
            ["neolink.neo4j.store", "neolink.measures", "neolink.pairs"]
        )
        query(driver, "UNWIND range(0, $n - 1) AS i CREATE (:Person {id: i})", n=PEOPLE)
        query(driver, "MATCH (a {id: 8}), (b {id: 9}) CREATE (a)-[:SUGGESTED {by: 'us'}]->(b)")
        self.night, self.clean = 1, {}
        for _ in NIGHTS:
            self.next_night()
            people(driver, where="n.active").clean()
            client.nightly(driver)
            self.clean[self.night] = self.results()
        self.next_night()
        assert self.run() == 0
        assert self.results() == self.clean[self.night]
        self.length = dict(proxy.seen)

    def next_night(self):
        self.night = 1 - self.night
        links, inactive = NIGHTS[self.night]
        params = {"links": [list(link) for link in links], "inactive": list(inactive)}
        for statement in (
            "MATCH (n:Person) SET n.active = NOT n.id IN $inactive",
            "MATCH (a)-[r:KNOWS]->(b) WHERE NOT [a.id, b.id] IN $links DELETE r",
            "UNWIND $links AS link MATCH (a:Person {id: link[0]}), (b:Person {id: link[1]}) "
            "MERGE (a)-[r:KNOWS]->(b) ON CREATE SET r.since = a.id",
        ):
            query(self.driver, statement, **params)

    def run(self):
        self.process = self.processes.Process(
            target=client.main, args=(self.proxy.uri, self.local.password, self.log)
        )
        self.process.start()
        self.process.join(180)
        self.process.kill()
        return self.process.exitcode

    def strike(self, fault):
        if fault in ("kill", "interrupt"):
            os.kill(self.process.pid, signal.SIGKILL if fault == "kill" else signal.SIGINT)
        elif fault == "restart":
            self.local.stop(force=True)
            self.local.start()
        else:
            self.proxy.cut()

    @contextmanager
    def keeping_evidence(self, point):
        """Outside pytest's own folders, which later runs delete."""
        try:
            yield
        except Exception as error:
            folder = Path(tempfile.mkdtemp(prefix="neolink-fault-"))
            error.add_note(f"{point}; seen: {self.proxy.seen}. The logs are in {folder}")
            (folder / "traceback.txt").write_text("".join(traceback.format_exception(error)))
            for log in self.local.home.rglob("*.log"):
                shutil.copy(log, folder)
            raise

    def rerun(self):
        deadline = time.monotonic() + 10
        while True:
            try:
                return client.nightly(self.driver)
            except BusyError:
                assert time.monotonic() < deadline, "The dead run's lease did not run out."
                time.sleep(0.2)

    def results(self):
        stored = defaultdict(list)
        for source, *entry in query(
            self.driver,
            "MATCH (a)-[s:SUGGESTED]->(b) WHERE s.job IS NOT NULL "
            "RETURN a.id, b.id, properties(s) ORDER BY s.rank",
        ):
            stored[source].append(entry)
        scores = query(
            self.driver,
            "MATCH (a:Person) OPTIONAL MATCH (a)-[r:KNOWS]->(b) "
            "RETURN a.id, b.id, a.nl_pagerank, r.nl_jaccard ORDER BY a.id, b.id",
        )
        return dict(stored), scores

    def check_users_data(self):
        def own(values):
            return {name: value for name, value in values.items() if not name.startswith("nl_")}

        links, inactive = NIGHTS[self.night]
        nodes = query(self.driver, "MATCH (n:!NeolinkJob) RETURN properties(n) ORDER BY n.id")
        visits = {key: {"visit": turn} for key, turn in self.application.visits.items()}
        assert [own(values) for (values,) in nodes] == [
            {"id": key, "active": key not in inactive, **visits.get(key, {})}
            for key in range(PEOPLE)
        ]
        relationships = query(
            self.driver,
            "MATCH (a)-[r]->(b) WHERE r.job IS NULL "
            "RETURN type(r) AS type, a.id, b.id, properties(r) ORDER BY type, a.id, b.id",
        )
        assert [(*row[:3], own(row[3])) for row in relationships] == [
            *(("KNOWS", a, b, {"since": a}) for a, b in links),
            ("SUGGESTED", 8, 9, {"by": "us"}),
            *(("VIEWED", a, b, {}) for a, b in sorted(self.application.views)),
        ]


@pytest.fixture(scope="module")
def stage(local, direct):
    with Proxy(local.uri) as proxy:
        yield Stage(local, direct, proxy)


@posix_only
@pytest.mark.parametrize("turn", range(POINTS // len(VERSIONS)))
def test_a_fault_at_a_seeded_point(stage, turn):
    seeded = random.Random(f"{stage.local.version} {turn}")
    fault = FAULTS[turn % len(FAULTS)]
    unit = "commits" if fault == "lose_commit" else "requests"
    # The two nights' runs differ a little in length, so the very end might not be reached.
    at = seeded.randint(stage.length[unit] // 8, stage.length[unit] * 9 // 10)
    delivered = fault == "lose_commit" or seeded.random() < 0.5
    with stage.keeping_evidence(f"Turn {turn}: {fault} at {at} {unit}, {delivered=}"):
        check_point(stage, fault, at, unit, delivered)


def check_point(stage, fault, at, unit, delivered):
    old = stage.clean[stage.night][0]
    stage.next_night()
    new = stage.clean[stage.night][0]

    stage.proxy.arm(lambda: stage.strike(fault), at, unit, delivered)
    with stage.application.running():
        outcome = stage.run()
        stage.proxy.wait_for_strike()  # A job that is nearly done does not wait for a restart.
    stored = stage.results()[0]
    if fault == "interrupt" and outcome == client.INTERRUPTED_OUTSIDE_THE_JOB:
        assert stored in (old, new)
    else:
        expected = {"kill": -signal.SIGKILL, "interrupt": client.SAID_WHAT_WAS_COMMITTED}
        assert outcome == expected.get(fault, 0)

    stage.check_users_data()
    for source in range(PEOPLE):
        assert stored.get(source) in (old.get(source), new.get(source))
    repaired = stage.rerun()
    assert outcome != 0 or repaired.changed == 0
    assert stage.results() == stage.clean[stage.night]
    stage.check_users_data()


def test_a_deadlock_with_the_application_is_survived(direct):
    db = nl.Neo4j(direct, label="Dish", rel="GOES_WITH", key="id")
    db.load(pd.DataFrame({"source": ["a", "c"], "target": ["b", "d"]}))

    def batches():
        with direct.session() as session, session.begin_transaction() as application:
            # The server ends the transaction that holds fewer locks, so let that be the job's.
            application.run("UNWIND range(1, 100) AS i CREATE (:Crumb)-[:ON]->(:Plate)").consume()
            application.run("MATCH (n:Dish {id: 'd'}) SET n.visits = 1").consume()
            yield None, lists(("a", "c", 0.5), ("b", "d", 0.5))
            wait_until_blocked(direct)
            application.run("MATCH (n:Dish {id: 'a'}) SET n.visits = 1").consume()

    assert db.write(suggestions=batches()).suggestions == Counts(created=2)


def test_batches_shrink_to_fit_the_servers_memory(direct, monkeypatch):
    monkeypatch.setattr(batch_writer, "BATCH_ROWS", 50_000)
    leaves = np.arange(1, 40_001)
    db = nl.Neo4j(direct, label="Star", rel="RAY", key="id")
    assert db.load(pd.DataFrame({"source": 0, "target": leaves})).relationships_added == len(leaves)
    with pytest.raises(neo4j.exceptions.Neo4jError, match="memory"), direct.session() as session:
        session.run("MATCH (n:Star) SET n.too_many = 1").consume()
    graph = db.read()
    assert graph.n_edges == len(leaves)
    table = pd.DataFrame({"source": leaves[:-1], "target": leaves[1:], "score": 0.5})
    counts = db.write(relationships=graph.edges.assign(katz=0.5), suggestions=table)
    assert (counts.relationships, counts.suggestions) == (Counts(40_000), Counts(39_999))


def test_a_restart_while_the_lease_is_taken_is_waited_for(local, direct, monkeypatch):
    run, struck = Lease._run, []

    def after_a_crash(lease, statement, *arguments, **options):
        if statement.startswith("MERGE") and not struck:
            struck.append(local.stop(force=True))
            restart.start()
        return run(lease, statement, *arguments, **options)

    restart = threading.Timer(2, local.start)
    monkeypatch.setattr(Lease, "_run", after_a_crash)
    query(direct, "CREATE (:Town {id: 1})-[:ROAD]->(:Town {id: 2})")
    uri = local.uri.replace("bolt", "neo4j")
    try:
        with nl.Neo4j(uri, password=local.password, label="Town", rel="ROAD", key="id") as db:
            assert db.write(nodes=db.read().nodes.assign(x=1)).nodes.created == 2
    finally:
        restart.join()
    assert struck == [True]


def test_a_read_only_database_is_found_out_before_computing(local, direct):
    query(direct, "CREATE (:Page {id: 1})-[:CITES]->(:Page {id: 2})")
    local.stop()
    settings = {"server.databases.default_to_read_only": True}
    LocalServer(local.home, heap=HEAP, settings=settings).start()
    for scheme, database in (("bolt", None), ("neo4j", None), ("neo4j", "Neo4j")):
        uri = local.uri.replace("bolt", scheme)
        login = {"password": local.password, "database": database}
        with nl.Neo4j(uri, **login, label="Page", rel="CITES", key="id") as db:
            assert db.write(nodes=db.read().nodes.assign(x=1), dry_run=True).nodes.created == 2
            with pytest.raises(ReadOnlyError, match="database is read-only, so"), db.job():
                pytest.fail("The job started.")
