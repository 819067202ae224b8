import sys
import threading
import time

import pandas as pd
import pytest

import neolink as nl
from neolink.neo4j.errors import (
    BusyError,
    ConflictError,
    PartialWriteError,
    RefusedError,
    ShrunkError,
)
from neolink.neo4j.write import job_lease
from neolink.neo4j.write.ownership_marks import is_mark
from neolink.neo4j.write.write_counts import Counts
from tests.neo4j.helpers import add, held, lists, no_schema, people, snapshot, suggested, values


def nightly(db, *measures, scores=()):
    with db.job(node_properties=measures, relationship_properties=scores, replace=True) as job:
        graph = db.read()
        db.write(
            nodes=pd.DataFrame(dict.fromkeys(measures, 1.0), index=graph.keys.index),
            relationships=graph.edges.assign(**dict.fromkeys(scores, 1.0)),
        )
    return job.counts


def names_held(cypher):
    query = "MATCH (n:Person)-[r]-() UNWIND keys(n) + keys(r) AS name RETURN DISTINCT name"
    return {row["name"] for row in cypher(query) if not is_mark(row["name"])} - {"id"}


@no_schema
def test_the_users_own_data_survives_writes_and_clean(driver, cypher):
    add(cypher)
    add(cypher, [("a", "c"), ("b", "e")], "SUGGESTED")
    cypher("MATCH (n:Person) SET n.degree = 'PhD' CREATE (:Company {nl_degree: 'mine'})")
    before = snapshot(cypher, jobs=True)
    db = people(driver)
    nightly(db, "degree", scores=["katz"])
    db.write(suggestions=lists(("a", "c", 0.5)), all_sources=True)
    assert set(held(cypher, "degree").values()) == {"PhD"}
    assert len(cypher("MATCH ()-[s:SUGGESTED]->() RETURN s")) == 3
    written = snapshot(cypher, jobs=True)
    planned = db.clean(dry_run=True)
    assert snapshot(cypher, jobs=True) == written
    assert db.clean() == planned
    assert str(planned) == "nodes: 5 removed; relationships: 4 removed; suggestions: 1 removed"
    assert snapshot(cypher, jobs=True) == before
    assert db.clean().changed == 0


@no_schema
def test_a_property_of_the_users_with_our_name_is_refused_before_computing(driver, cypher):
    add(cypher)
    cypher("MATCH (n {id: 'c'})-[r]->() SET n.nl_pagerank = 'mine', r.nl_katz = 'mine'")
    before = snapshot(cypher, jobs=True)
    db = people(driver)
    for declared in ({"node_properties": ["x", "pagerank"]}, {"relationship_properties": ["katz"]}):
        with (
            pytest.raises(ConflictError, match=r"'nl_(pagerank|katz)'.*--prefix"),
            db.job(**declared),
        ):
            pytest.fail("The job started.")
    with pytest.raises(ConflictError):
        db.write(nodes=values())
    db.clean()
    assert snapshot(cypher, jobs=True) == before


def test_which_properties_are_stale(driver, cypher):
    add(cypher)
    db = people(driver)
    nightly(db, "degree", "pagerank", scores=["katz"])
    db.write(nodes=values(cluster=1))
    db.write(suggestions=lists(("a", "c", 0.5)), all_sources=True)
    assert names_held(cypher) >= {"nl_degree", "nl_pagerank", "nl_katz", "nl_cluster"}
    db.write(sources=["a"])
    counts = nightly(db, "pagerank")
    assert names_held(cypher) == {"nl_pagerank", "nl_cluster"}
    assert counts.relationships == Counts(removed=4)
    nightly(people(driver, prefix="x_"), "pagerank")
    assert names_held(cypher) == {"x_pagerank", "nl_cluster"}


def test_scores_are_dropped_after_the_progress_bar_has_gone(driver, cypher, monkeypatch):
    add(cypher)
    db = people(driver, progress=True)
    nightly(db, "degree", scores=["katz"])
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with db.job(relationship_properties=(), replace=True) as job:
        db.write(nodes=values(degree=1))
    assert job.counts.relationships == Counts(removed=4)


def test_two_jobs_leave_each_other_alone(driver, cypher):
    add(cypher)
    add(cypher, [("a", "x"), ("b", "y")], "BOUGHT", target="Product")
    friends, shop = people(driver), people(driver, rel="BOUGHT", target_label="Product")
    nightly(friends, "pagerank")
    friends.write(suggestions=lists(("a", "c", 0.5)))
    with pytest.raises(ConflictError, match=r"'Person-KNOWS' already writes.*--prefix"):
        nightly(shop, "pagerank")
    before = snapshot(cypher)
    shop = people(driver, rel="BOUGHT", target_label="Product", prefix="shop_")
    nightly(shop, "pagerank")
    shop.write(suggestions=lists(("a", "y", 0.5)), all_sources=True)
    assert suggested(cypher) == [("a", "c", 1), ("a", "y", 1)]
    shop.clean()
    assert snapshot(cypher) == before


def test_tenants_share_a_property_and_nodes_move_between_them(driver, cypher):
    add(cypher)
    cypher("MATCH (n:Person) SET n.team = CASE WHEN n.id < 'd' THEN 1 ELSE 2 END")
    one, two = (people(driver, where="n.team = $t", params={"t": t}, job=f"t{t}") for t in (1, 2))
    one.write(nodes=values("abc", rank=1))
    two.write(nodes=values("de", rank=2))
    cypher("MATCH (n {id: 'c'}) SET n.team = 2")
    assert two.write(nodes=values("cde", rank=2)).nodes == Counts(unchanged=2, skipped=1)
    assert one.write(nodes=values("ab", rank=1)).nodes == Counts(unchanged=2, removed=1)
    two.write(nodes=values("cde", rank=2))
    with pytest.raises(ConflictError, match="'t2' already writes"):
        people(driver, job="t1", redefine=True).write(nodes=values(rank=1))
    one.clean()
    assert held(cypher, "nl_rank") == dict.fromkeys("cde", 2)


def test_another_selection_under_a_default_name_is_refused(driver, cypher):
    add(cypher)
    people(driver).write(nodes=values(), suggestions=lists(("a", "c", 0.5)))
    narrower = {"where": "n.id > 'a'"}
    with pytest.raises(ConflictError, match="--job"):
        people(driver, **narrower).write(nodes=values("bcde"))
    with pytest.raises(ConflictError):
        people(driver, **narrower).clean()
    people(driver, exclude="BLOCKED").write(nodes=values())
    renamed = people(driver, job="Person-KNOWS", suggested_type="MAY_KNOW", **narrower)
    renamed.write(nodes=values("bcde"), suggestions=lists(("b", "d", 0.5)), all_sources=True)
    assert set(held(cypher, "nl_pagerank")) == set("bcde")
    assert (suggested(cypher), suggested(cypher, "MAY_KNOW")) == ([], [("b", "d", 1)])


def test_a_job_survives_a_copy_of_the_database(driver, cypher):
    add(cypher)
    db = people(driver)
    nightly(db, "pagerank", scores=["katz"])
    cypher("MATCH (j:NeolinkJob) SET j.node_ids = 'other' + j.node_ids")
    cypher("MATCH (j:NeolinkJob) SET j.relationship_ids = 'other' + j.relationship_ids")
    assert nightly(db, "pagerank", scores=["katz"]).changed == 0
    cypher("MATCH (j:NeolinkJob) SET j.node_ids = 'other' + j.node_ids")
    db.clean()
    assert names_held(cypher) == set()


def test_a_later_format_is_refused(driver, cypher):
    add(cypher)
    people(driver).write(nodes=values())
    assert cypher("MATCH (j:NeolinkJob) WITH j, j.format AS was SET j.format = 3 RETURN was") == [
        {"was": 2}
    ]
    with pytest.raises(RefusedError, match="Upgrade"):
        people(driver).clean()


def test_a_graph_that_shrank_by_more_than_half_needs_force(driver, cypher):
    add(cypher)
    db = people(driver)
    db.write(suggestions=lists(("a", "c", 0.5)))
    cypher("MATCH (n)-[r:KNOWS]->() WHERE n.id > 'a' DELETE r")
    with pytest.raises(ShrunkError, match=r"1 edges, less than half of the 4.*--force"):
        db.write(all_sources=True)
    assert len(suggested(cypher)) == 1
    db.write(all_sources=True, force=True)
    assert db.write(all_sources=True).changed == 0


@no_schema
def test_of_runs_that_start_together_one_wins(driver, cypher):
    add(cypher)
    ready, tried, outcomes = threading.Barrier(4), threading.Barrier(4), []

    def start():
        ready.wait()
        try:
            with people(driver).job():
                outcomes.append("ran")
                tried.wait(30)
        except BusyError:
            outcomes.append("busy")
            tried.wait(30)

    threads = [threading.Thread(target=start) for _ in range(4)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]
    assert sorted(outcomes) == ["busy", "busy", "busy", "ran"]


def test_the_lease_is_renewed_while_python_computes(driver, cypher, monkeypatch):
    monkeypatch.setattr(job_lease, "LEASE_SECONDS", 1.0)
    add(cypher)
    with people(driver).job():
        until = time.monotonic() + 1.5
        while time.monotonic() < until:
            sum(range(10_000))
        with pytest.raises(BusyError, match="already running"):
            people(driver).write(nodes=values())
        assert people(driver).write(nodes=values(), dry_run=True).nodes.created == 5


def test_a_run_that_lost_its_lease_stops_writing(driver, cypher):
    add(cypher)
    stalled = people(driver)
    with pytest.raises(PartialWriteError, match=r"took over.*5 created"), stalled.job():
        stalled.write(nodes=values(pagerank=1))
        cypher("MATCH (j:NeolinkJob) SET j.lease_until = datetime() - duration('PT1S')")
        people(driver).write(nodes=values(pagerank=2))
        stalled.write(nodes=values(pagerank=3))
    assert set(held(cypher, "nl_pagerank").values()) == {2}


def test_suggestions_that_became_links_or_were_dismissed_go(driver, cypher):
    plugins = "SHOW PROCEDURES YIELD name WHERE name =~ '(apoc|gds)\\\\..*' RETURN name"
    assert cypher(plugins) == []
    add(cypher)

    def suggest():
        db = people(driver)
        db.write(suggestions=nl.top_pairs(db.read(), "common_neighbors"), all_sources=True)
        return {a + b for a, b, _ in suggested(cypher)}

    assert suggest() >= {"ac", "ca", "ce", "ec"}
    add(cypher, [("c", "a")])
    add(cypher, [("c", "e")], "DISMISSED")
    assert suggest() & {"ac", "ca", "ce", "ec"} == {"ec"}
