"""Types, times and rel_where, from loading to reading."""

import pandas as pd
import pytest

import neolink as nl
from neolink.errors import InputError
from neolink.graph.context import REJECTED
from neolink.neo4j.errors import ConflictError, ShrunkError
from neolink.neo4j.read import bulk_scan
from tests.cli.helpers import on_one_version
from tests.graph.typed_tables import contents, events, shop, shop_rows
from tests.neo4j.helpers import pairs_of, people

SHOP = {"label": "User", "rel": "buy", "target_label": "Item", "key": "id"}
RATED = """
CREATE (a:Person {id: 'a'}), (b:Person {id: 'b'}), (c:Person {id: 'c'}), (d:Person {id: 'd'}),
  (a)-[:KNOWS {stars: 5, at: 1}]->(b), (b)-[:KNOWS {stars: 4, at: 2}]->(c),
  (c)-[:KNOWS {stars: 4, at: 3}]->(d), (a)-[:KNOWS {stars: -1, at: 4}]->(c),
  (d)-[:KNOWS {at: 5}]->(b), (a)-[:KNOWS {stars: 1, at: 6}]->(b)
"""


@on_one_version
def test_a_loaded_table_is_read_as_the_same_graph(driver):
    rows = shop_rows().replace({"type": {"wish": "wish`]->(:X) //"}})
    db = nl.Neo4j(driver, **SHOP, context=sorted(set(rows["type"]) - {"buy"}))
    late = rows["type"] == "in"  # With no link among them, the stored nodes tell their sides.
    planned = db.load(rows[~late], type="type", dry_run=True)
    assert db.load(rows[~late], type="type") == planned
    assert db.load(rows[late], type="type").nodes.created == 5
    assert db.load(rows[::-1], type="type").changed == 0
    graph = db.read(time="time")
    assert contents(graph) == contents(shop(rows))
    assert graph.schema == (("buy",), {"time": "time"}, None)
    with pytest.raises(InputError, match="type of the suggestions"):
        db.load(rows.assign(type="SUGGESTED"), type="type")


@on_one_version
def test_context_keeps_its_direction_and_times_and_counts_once(driver, cypher):
    cypher(
        "CREATE (a:Person {id: 'a'})-[:KNOWS {at: date('1970-01-02')}]->(b:Bot {id: 'b'}), "
        "(b)-[:SAW {at: datetime('1970-01-01T00:01Z')}]->(a), (a)-[:SAW]->(b), (a)-[:SAW]->(a), "
        "(c:Firm)-[:SAW {at: '1970-01-01T00:00:07'}]->(a), (b)-[:AT]->(c), (c)-[:AT]->(:Town)"
    )
    db = people(driver, label=["Person", "Bot"], context=["SAW", "AT"])
    graph = db.read(time="at")
    assert events(graph, "SAW") == [("b", "a", 60), ("a", "b", None), (None, "a", 7)]
    assert events(graph, "AT") == [("b", None, None)] and len(graph.things) == 1
    assert db.read().context["SAW"].time is None
    cypher("MATCH ()-[r:AT]->() SET r.at = 'soon'")
    with pytest.raises(InputError, match=r"'at of AT'.*'soon'"):
        db.read(time="at")


@on_one_version
def test_your_own_query_may_return_types(driver, cypher):
    cypher(RATED)
    query = (
        "MATCH (a)-[r:KNOWS]->(b) RETURN a.id AS source, b.id AS target, r.at AS time, "
        "CASE WHEN r.at < 6 THEN 'KNOWS' ELSE 'met' END AS type"
    )
    graph = people(driver, cypher=query).read()
    assert graph.n_edges == 5 and events(graph, "met") == [("a", "b", 6)]
    with pytest.raises(InputError, match="Put the condition into the query"):
        people(driver, cypher=query, rel_where="r.stars > 3")


@pytest.mark.parametrize("values_per_chunk", [1000, 5], ids=["batches", "hubs"])
def test_what_fails_rel_where_is_no_link(driver, cypher, monkeypatch, values_per_chunk):
    monkeypatch.setattr(bulk_scan, "VALUES_PER_CHUNK", values_per_chunk)
    cypher(RATED)
    condition = "r.stars > $least AND EXISTS { (a:Person {id: 'd'}) } // not the reader's a"
    db = people(driver, rel_where=condition, params={"least": 3})
    graph = db.read(time="at", weight="stars")
    assert graph.edges.to_numpy().tolist() == [["a", "b", 5, 1], ["b", "c", 4, 2], ["c", "d", 4, 3]]
    assert events(graph, REJECTED) == [("a", "b", 6), ("a", "c", 4), ("d", "b", 5)]
    assert graph.dropped == {"edges that fail rel_where": 3} and "null for 1 " in graph.notes[0]


@on_one_version
def test_a_faulty_rel_where_is_named(driver, cypher):
    cypher(RATED)
    for condition, said in {
        "r.star > 3": "Did you mean 'stars'",
        "r.stars > 9": "None of the 6 edges",
        "stars > 3": "Check rel_where",
        "true) DELETE r WITH 1 AS x WHERE (true": "writes to the database",
    }.items():
        with pytest.raises(InputError, match=said):
            people(driver, rel_where=condition).read()


@on_one_version
def test_rel_where_is_a_rule_of_the_job(driver, cypher):
    def run(**options):
        return nl.run(people(driver, **options), write=True, k=None, measures=(), scores="jaccard")

    def scored():
        rows = cypher("MATCH ()-[r]->() WHERE r.nl_jaccard IS NOT NULL RETURN r.at AS at")
        return sorted(row["at"] for row in rows)

    cypher(RATED)
    run()
    assert scored() == [1, 2, 3, 4, 5, 6]
    run(rel_where="r.stars > 3")
    assert scored() == [1, 2, 3]
    assert nl.Neo4j(driver, job="Person-KNOWS").read().n_edges == 3
    with pytest.raises(ConflictError, match=r"rel_where.*would be dropped"):
        run()
    cypher("MATCH ()-[r]->() WHERE r.at > 1 REMOVE r.stars")
    with pytest.raises(ShrunkError, match="1 relationships that meet rel_where"):
        run(rel_where="r.stars > 3")


@on_one_version
def test_through_a_middle_node(driver, cypher):
    cypher(
        "CREATE (u:User {id: 'u'})-[:buy]->(o:Order {at: 7}), (u)-[:RATED]->(o), "
        "(o)-[:HAS {n: 1}]->(x:Item {id: 'x'}), (o)-[:HAS {n: -1}]->(x), "
        "(o)-[:HAS {n: 2}]->(:Item {id: 'y'}), (o)-[:HAS {n: -2}]->(:Item {id: 'z'})"
    )
    options = {"via": "Order", "rel_where": "r.n > 0"}
    graph = nl.Neo4j(driver, **SHOP, **options, target_rel="HAS", context="RATED").read(time="at")
    assert pairs_of(graph.edges) == [("u", "x"), ("u", "y")]
    assert events(graph, REJECTED) == [("u", "x", 7), ("u", "z", 7)]
    assert events(graph, "RATED") == [("u", None, 7)]
    together = nl.Neo4j(driver, label="Item", rel="HAS", key="id", **options).read()
    assert pairs_of(together.edges) == [("x", "y")]
    assert [each[:2] for each in events(together, REJECTED)] == [("x", "y"), ("x", "z"), ("y", "z")]


@on_one_version
def test_a_typed_load_keeps_the_attributes_of_what_was_only_viewed(driver, cypher):
    rows = pd.DataFrame({"source": "u1", "target": ["i1", "i2"], "kind": ["buy", "view"]})
    nl.Neo4j(driver, **SHOP).load(rows, pd.DataFrame({"stock": [3]}, ["i2"]), type="kind")
    stored = cypher("MATCH (:User)-[r]->(i:Item) RETURN type(r) AS type, keys(r) AS keys, i")
    assert sorted(stored, key=lambda row: row["type"]) == [
        {"type": "buy", "keys": [], "i": {"id": "i1"}},
        {"type": "view", "keys": [], "i": {"id": "i2", "stock": 3}},
    ]
