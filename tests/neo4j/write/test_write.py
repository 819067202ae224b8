import json
import time

import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.errors import InputError
from neolink.neo4j.errors import PartialWriteError, WriteInterrupted
from neolink.neo4j.write import batch_writer
from neolink.neo4j.write.ownership_marks import mark_name
from neolink.neo4j.write.write_counts import Counts
from tests.neo4j.helpers import (
    FRIENDS,
    add,
    held,
    lists,
    no_schema,
    pairs_of,
    people,
    reuse_id,
    scores,
    snapshot,
    suggested,
    values,
)


def everything():
    suggestions = lists(("a", "c", 0.9), ("a", "d", 0.1), ("b", "d", 0.5))
    return {"nodes": values(), "relationships": scores(), "suggestions": suggestions}


def test_the_same_job_twice_leaves_the_same_graph(driver, cypher):
    add(cypher)
    add(cypher, [("a", "acme")], target="Company")
    db = people(driver)
    first = db.write(**everything())
    assert (first.nodes, first.relationships) == (Counts(created=5), Counts(created=4))
    assert (first.suggestions, first.relationships_added) == (Counts(created=3), 3)
    assert held(cypher, "nl_pagerank") == dict.fromkeys("abcde", 0.25)
    after_first = snapshot(cypher)

    assert pairs_of(db.read().edges) == FRIENDS
    second = json.loads(json.dumps(db.write(**everything()).to_dict()))
    assert second["suggestions"] == vars(Counts(unchanged=3))
    assert (second["nodes"]["unchanged"], second["relationships"]["unchanged"]) == (5, 4)
    assert snapshot(cypher) == after_first


@no_schema
def test_a_dry_run_changes_nothing_and_counts_the_same(driver, cypher):
    add(cypher)
    db = people(driver, where="n.gone IS NULL")
    changed = {
        "nodes": values("abcdz", pagerank=[0.25, 1, 1, 1, 1]),
        "relationships": scores(FRIENDS[:3], jaccard=[0.5, 1, 1]),
        "suggestions": lists(("a", "d", 0.1), ("c", "a", 0.3), ("c", "z", 0.1)),
        "all_sources": True,
    }
    for tables in (everything(), changed):
        before = snapshot(cypher, jobs=True)
        planned = db.write(**tables, dry_run=True)
        assert snapshot(cypher, jobs=True) == before
        assert db.write(**tables) == planned
        cypher("MATCH (n {id: 'e'}) SET n.gone = true")
    assert planned.nodes == Counts(updated=3, unchanged=1, removed=1, skipped=1)
    assert planned.relationships == Counts(updated=2, unchanged=1, removed=1)
    assert planned.suggestions == Counts(created=1, updated=1, removed=2, skipped=1)
    assert planned.relationships_added == -1
    assert suggested(cypher) == [("a", "d", 1), ("c", "a", 1)]


def test_values_of_every_kind(driver, cypher):
    add(cypher, [("a", "b")])
    table = values(
        "ab",
        distance=[2.0, np.inf],
        cluster=np.array([1, 2], np.int32),
        label=pd.Categorical(["x", None]),
        count=pd.array([2**53 + 1, None], "Int64"),
        flag=[True, False],
        share=np.array([0.1, np.nan], np.float32),
    )
    db = people(driver)
    db.write(nodes=table)
    rows = cypher("MATCH (n:Person) RETURN properties(n) AS n ORDER BY n.id")
    del rows[1]["n"][mark_name("Person-KNOWS", "nl_")]
    assert rows[1]["n"] == {"id": "b", "nl_cluster": 2, "nl_flag": False}
    assert (rows[0]["n"]["nl_count"], rows[0]["n"]["nl_label"]) == (2**53 + 1, "x")
    assert db.write(nodes=table).nodes == Counts(unchanged=2)
    assert db.write(nodes=table.assign(distance=np.inf, flag=[1, 0])).nodes == Counts(updated=2)
    assert held(cypher, "nl_distance") == {}
    assert type(held(cypher, "nl_flag")["a"]) is int


def test_scores_go_on_every_copy_of_a_link(driver, cypher):
    add(cypher, [("a", "b"), ("a", "b"), ("b", "a"), ("a", "a")])
    query = "MATCH (a)-[r]->(b) RETURN a.id + b.id AS pair, r.nl_katz AS katz ORDER BY pair"
    db = people(driver)
    assert db.write(relationships=db.read().edges.assign(katz=0.5)).relationships.created == 3
    assert [row["katz"] for row in cypher(query)] == [None, 0.5, 0.5, 0.5]
    db.write(relationships=db.read(directed=True).edges.assign(katz=[0.1, np.nan]))
    assert [row["katz"] for row in cypher(query)] == [None, 0.1, 0.1, None]


def test_reasons_are_stored_and_stale_ones_go(driver, cypher):
    add(cypher)
    db = people(driver)
    table = lists(("a", "c", 0.9))
    db.write(suggestions=table.assign(basis="network", common_neighbors=1, paths=2.5))
    cypher("MATCH ()-[s:SUGGESTED]->() SET s.seen = true")
    db.write(suggestions=table.assign(basis="popular", common_neighbors=0))
    assert cypher("MATCH ()-[s:SUGGESTED]->() RETURN properties(s) AS s")[0]["s"] == {
        **{"job": "Person-KNOWS", "score": 0.9, "rank": 1},
        **{"basis": "popular", "common_neighbors": 0, "seen": True},
    }


def test_a_duplicated_suggestion_is_removed(driver, cypher):
    add(cypher)
    add(cypher, [("a", "c")] * 2, "SUGGESTED {job: 'Person-KNOWS'}")
    counts = people(driver).write(suggestions=lists(("a", "c", 0.5)))
    assert counts.suggestions == Counts(updated=1, removed=1)
    assert suggested(cypher) == [("a", "c", 1)]


def test_a_few_sources_leave_the_others_alone(driver, cypher):
    add(cypher)
    db = people(driver)
    db.write(**everything())
    db.write(suggestions=lists(("a", "e", 0.1), ("a", "c", 0.4)).drop(columns="rank"))
    assert suggested(cypher) == [("a", "c", 1), ("a", "e", 2), ("b", "d", 1)]
    counts = db.write(suggestions=lists(("c", "e", 0.1), ("d", "a", 0.1)), sources=["a", "c"])
    assert counts.suggestions == Counts(created=1, removed=2, skipped=1)
    db.write(sources=["b"])
    assert suggested(cypher) == [("c", "e", 1)]
    assert len(held(cypher, "nl_pagerank")) == 5


def test_what_left_the_selection_loses_its_values_and_lists(driver, cypher):
    add(cypher)
    db = people(driver)
    db.write(**everything())
    cypher("MATCH (n {id: 'a'}) REMOVE n:Person SET n:Archived")
    cypher("CREATE (:Company {id: 'acme', nl_pagerank: 'mine'})")
    db.write(values("bcde"), scores(FRIENDS[1:]), lists(("b", "d", 0.5)), all_sources=True)
    assert held(cypher, "nl_pagerank") == {**dict.fromkeys("bcde", 0.25), "acme": "mine"}
    assert cypher("MATCH (:Archived)-[r]-() RETURN properties(r) AS r") == [{"r": {}}]
    assert suggested(cypher) == [("b", "d", 1)]


def test_what_takes_a_deleted_ones_id_keeps_its_own_properties(driver, cypher):
    add(cypher)
    db = people(driver)
    db.write(**everything())
    reuse_id(cypher, "({id: 'a'})-[x:KNOWS]->()", "()-[x:OWNS]->()", "x.nl_katz = 'mine'")
    reuse_id(cypher, "(x {id: 'a'})", "(x:Company)", "x.id = 'acme', x.nl_pagerank = 'mine'")
    db.write(values("bcde"), scores(FRIENDS[1:]))
    db.clean()
    assert held(cypher, "nl_pagerank") == {"acme": "mine"}
    kept = cypher("MATCH ()-[r]->() WHERE r.nl_katz IS NOT NULL RETURN r.nl_katz AS katz")
    assert kept == [{"katz": "mine"}]


@pytest.mark.parametrize("indexed", [False, True])
def test_a_node_that_takes_a_deleted_ones_id_gets_nothing(driver, cypher, indexed):
    if indexed:
        cypher("CREATE INDEX FOR (n:Person) ON (n.id)")
    add(cypher, [("a", "b"), ("b", "c")])
    db = people(driver)
    db.read()
    reuse_id(cypher, "(x {id: 'b'})", "(x:Filler)", "x:Person, x.id = 'z'")
    counts = db.write(nodes=values("abc"), suggestions=lists(("a", "b", 0.5), ("b", "c", 0.5)))
    assert (counts.nodes.written, counts.nodes.skipped) == (2, 1)
    assert set(held(cypher, "nl_pagerank")) == {"a", "c"}
    assert set(held(cypher, "id")) == {"a", "c", "z"}
    assert suggested(cypher) == []


def test_nodes_that_were_rekeyed_after_the_read_get_nothing(driver, cypher):
    add(cypher)
    db = people(driver)
    db.read()
    cypher("MATCH (a {id: 'a'}), (b {id: 'b'}) SET a.id = 'b', b.id = 'a'")
    cypher("CREATE (:Person {id: 'c'}), (:Person), (:Person {id: 1}), (:Person {id: [1]})")
    assert db.write(nodes=values()).nodes == Counts(created=2, skipped=3)
    assert set(held(cypher, "nl_pagerank")) == {"d", "e"}


def test_the_writing_statement_checks_keys_again(driver, cypher):
    add(cypher)

    def batches():
        cypher("MATCH (n {id: 'c'}) SET n.id = 'z'")
        yield ["a"], lists(("a", "c", 0.9), ("a", "d", 0.1))

    counts = people(driver).write(suggestions=batches())
    assert counts.suggestions == Counts(created=1, skipped=1)
    assert suggested(cypher) == [("a", "d", 2)]


def test_batches_are_written_while_the_next_is_computed(driver, cypher):
    add(cypher)

    def batches():
        yield ["a"], lists(("a", "c", 0.9))
        deadline = time.monotonic() + 20
        while not suggested(cypher):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        yield ["b"], lists(("b", "d", 0.9))

    assert people(driver).write(suggestions=batches()).suggestions == Counts(created=2)


def test_a_failed_third_batch_says_what_was_committed(driver, cypher, monkeypatch):
    monkeypatch.setattr(batch_writer, "BATCH_ROWS", 1)
    add(cypher)
    cypher("CREATE CONSTRAINT one FOR ()-[s:SUGGESTED]-() REQUIRE s.score IS UNIQUE")
    table = lists(("a", "c", 0.9), ("b", "d", 0.8), ("c", "e", 0.7), ("c", "a", 0.9))
    db = people(driver)
    with pytest.raises(
        PartialWriteError, match="Committed so far: suggestions: 2 created"
    ) as error:
        db.write(suggestions=table)
    assert error.value.committed.suggestions == Counts(created=2)
    assert suggested(cypher) == [("a", "c", 1), ("b", "d", 1)]
    cypher("DROP CONSTRAINT one")
    assert db.write(suggestions=table).suggestions == Counts(created=2, unchanged=2)


def test_ctrl_c_says_what_was_committed_and_frees_the_job(driver, cypher):
    add(cypher)
    db = people(driver)

    def batches():
        raise KeyboardInterrupt
        yield

    with pytest.raises(WriteInterrupted, match="so far: nodes: 5 created"), db.job():
        db.write(nodes=values())
        db.write(suggestions=batches())
    assert cypher("MATCH (j:NeolinkJob) RETURN j.owner AS owner, j.finished_at AS finished") == [
        {"owner": None, "finished": None}
    ]


@pytest.mark.parametrize("label", ["Team Member", "专题", "a`) DETACH DELETE n //"])
def test_names_of_any_kind_stay_names(driver, cypher, label):
    options = {"label": label, "rel": "WORKS-WITH", "key": "$the `id`", "prefix": "my {x} "}
    db = nl.Neo4j(driver, suggested_type="MAY`LIKE", job="'$name", **options)
    db.load(scores(**{"score.v1": 2}))
    assert db.read(weight="score.v1").edges["weight"].tolist() == [2] * 4
    db.write(values(**{"score.v1": 1}), scores(), lists(("a", "c", 0.5)))
    [row] = cypher(
        "MATCH (n)-[s {job: $job}]->() RETURN labels(n) AS l, type(s) AS t, properties(n) AS p",
        job="'$name",
    )
    del row["p"][mark_name("'$name", "my {x} ")]
    assert row == {"l": [label], "t": "MAY`LIKE", "p": {"$the `id`": "a", "my {x} score.v1": 1}}


@no_schema
def test_bad_tables_are_refused_before_anything_is_written(driver, cypher):
    add(cypher)
    before = snapshot(cypher, jobs=True)
    for tables, message in [
        ({"nodes": values("aa")}, "repeats the key 'a'"),
        ({"nodes": values([1, 2])}, "another type"),
        ({"nodes": values(**{"x\\u0060": 1})}, "backslash"),
        ({"nodes": values("a", x=[{1}])}, "cannot store"),
        ({"nodes": {"a": 1}}, "DataFrame"),
        ({"relationships": scores(FRIENDS * 2)}, "more than once"),
        ({"suggestions": lists(("a", "a", 1))}, "itself"),
        ({"suggestions": lists(("a", "c", 1), ("a", "c", 1))}, "more than once"),
        ({"suggestions": values()}, "no column 'source'"),
    ]:
        with pytest.raises(InputError, match=message):
            people(driver).write(**tables)
    assert snapshot(cypher, jobs=True) == before
