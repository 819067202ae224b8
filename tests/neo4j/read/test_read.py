from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.errors import InputError
from neolink.neo4j.read import bulk_scan, link_reader
from tests.neo4j.helpers import FRIENDS, add, held, lists, pairs_of, people, suggested, values


def allowed(graph, source, target):
    rows = graph.keys.pair_rows([(source, target)])
    return bool(graph.rules.allow(*rows)[0])


def test_links_repeats_loops_and_lonely_nodes(driver, cypher):
    add(cypher, [*FRIENDS, ("b", "a"), ("a", "a")])
    add(cypher, [("a", "acme")], target="Company")
    cypher("CREATE (:Person {id: 'z'})")
    db = people(driver)
    graph = db.read()
    assert list(graph.keys.index) == list("abcdez")
    assert pairs_of(graph.edges) == FRIENDS
    assert graph.dropped == {"self-loops": 1, "links out of the selection": 1}
    assert pairs_of(db.read(directed=True).edges) == sorted([*FRIENDS, ("b", "a")])
    assert db.counts() == (6, 7)


def test_a_selection_without_a_key_is_read_but_not_written(driver, cypher):
    add(cypher)
    db = people(driver, key=None)
    graph = db.read()
    assert graph.n_edges == 4
    with pytest.raises(InputError, match=r"--key.*randomUUID"):
        db.write(nodes=values(graph.keys.index))


@pytest.mark.parametrize("keys", [["007", "NA", "NAN", "null", "专"], [7, 2**53, 2**53 + 1]])
def test_keys_stay_what_they_were(driver, cypher, keys):
    add(cypher, pairwise(keys))
    db = people(driver)
    graph = db.read()
    assert graph.keys.index.tolist() == keys
    db.write(nodes=pd.DataFrame({"key": keys}, index=graph.keys.index))
    assert cypher("MATCH (n:Person) WHERE n.nl_key = n.id RETURN count(n) AS n") == [
        {"n": len(keys)}
    ]


def test_bad_keys_are_named(driver, cypher):
    add(cypher)
    for properties, message in [
        ("{}", "1 of 6 Person nodes have no key 'id'"),
        ("{id: 'a'}", "repeat another's key 'id'; for example 'a'"),
        ("{id: 7}", r"mix types: int \(7\) and str"),
        ("{id: [1]}", "not a list"),
        ("{id: datetime()}", "not a DateTime"),
    ]:
        cypher(f"CREATE (:Person:Odd {properties})")
        with pytest.raises(InputError, match=message):
            people(driver).read()
        with pytest.raises(InputError, match=message), people(driver).job():
            pytest.fail("The job started.")
        cypher("MATCH (n:Odd) DELETE n")


def test_misspelt_names_and_empty_selections(driver, cypher):
    add(cypher)
    add(cypher, [("a", "acme")], "BLOCKED", target="Company")
    cypher("MATCH (n:Person)-[r:KNOWS]->() SET n.age = 30, r.since = 2020")
    for options, reading, message in [
        ({"label": "Persn"}, {}, "no label 'Persn'. Did you mean 'Person'"),
        ({"rel": "knows"}, {}, "Did you mean 'KNOWS'"),
        ({"exclude": "BLOKED"}, {}, "Did you mean 'BLOCKED'"),
        ({"key": "ID"}, {}, "Did you mean 'id'"),
        ({"within": "aeg"}, {}, "Did you mean 'age'"),
        ({}, {"time": "sinse"}, "Did you mean 'since'"),
        ({}, {"properties": ["agee"]}, "Did you mean 'age'"),
        ({"where": "n.agge > 1"}, {}, "Did you mean 'age'"),
        ({"where": "n.age > 99"}, {}, "empty: no Person node meets where='n.age > 99'"),
        ({"source_where": "n.age > 99"}, {}, "no Person node meets source_where"),
        ({"where": "m.age > 1"}, {}, "Check where.*`m`"),
        ({"where": "n.age > $age"}, {}, "age"),
        ({"rel": "BLOCKED"}, {}, "no BLOCKED link joins.*target_label"),
    ]:
        with pytest.raises(InputError, match=message) as caught:
            people(driver, **options).read(**reading)
        assert "\n" not in str(caught.value)
    assert people(driver, exclude="MUTED").read().n_edges == 4


def test_weights_and_times_of_every_type(driver, cypher):
    times = [
        "date('2020-01-01')",
        "localdatetime('2020-01-01T00:01')",
        "datetime('2020-01-01T01:02:00[Europe/Berlin]')",
        "'2020-01-01T00:03:00Z'",
    ]
    add(cypher)
    cypher(
        f"WITH [{', '.join(times)}] AS times UNWIND range(0, 3) AS i "
        "MATCH ({id: $keys[i]})-[r]->() SET r.at = times[i], r.w = i + 1",
        keys=list("abcd"),
    )
    db = people(driver)
    table = db.read(weight="w", time="at").edges
    assert table["weight"].tolist() == [1, 2, 3, 4]
    assert (table["time"] - 1577836800).tolist() == [0, 60, 120, 180]
    cypher("MATCH ({id: 'a'})-[r]->() SET r.w = null, r.at = 2020")
    assert db.read(weight="w").edges["weight"].tolist() == [3, 2, 3, 4]
    with pytest.raises(InputError, match=r"time 'at'.*1 of 4.*2020"):
        db.read(time="at")
    cypher("MATCH ({id: 'a'})-[r]->() SET r.at = [2020]")
    with pytest.raises(InputError, match=r"time 'at'.*1 of 4.*LIST"):
        db.read(time="at")


def test_properties_keep_their_types(driver, cypher):
    add(cypher, [("a", "b")])
    cypher(
        "MATCH (n {id: 'a'}) SET n.big = 9007199254740993, n.tags = ['x', 'y'], n.ok = true, "
        "n.vector = [0.5, 1.5], n.born = date('1990-05-01'), n.name = 'Ann', n.height = 1.7, "
        "n.home = point({x: 1, y: 2})"
    )
    db = people(driver)
    db.write(nodes=values("ab"))
    names = db.property_names()
    assert names == ["big", "born", "height", "home", "name", "ok", "tags", "vector"]
    nodes = db.read(properties=names).nodes
    ann = {name: column["a"] for name, column in nodes.items()}
    assert (ann["big"], ann["tags"], ann["ok"], ann["name"]) == (2**53 + 1, ["x", "y"], True, "Ann")
    assert (ann["vector"].tolist(), ann["home"].tolist()) == ([0.5, 1.5], [1, 2])
    assert ann["born"] == pd.Timestamp("1990-05-01")
    assert [nodes[name].dtype.kind for name in ("born", "height", "big")] == ["M", "f", "i"]
    assert nodes.loc["b"].isna().all()


def test_several_labels_and_types(driver, cypher):
    add(cypher, [(1, 2)])
    add(cypher, [(2, 1)], "FOLLOWS", target="Page")
    cypher("MATCH (n:Person {id: 1}) SET n:Verified")
    graph = people(driver, label=["Person", "Page", "Verified"], rel=["KNOWS", "FOLLOWS"]).read()
    assert graph.keys.index.tolist() == [("Page", 1), ("Person", 1), ("Person", 2)]
    assert graph.n_edges == 2


def test_users_and_items_with_overlapping_keys(driver, cypher):
    cypher(
        "CREATE (u:User {id: 1})-[:BOUGHT]->(:Item {sku: 1, stock: 0}), "
        "(:Item {sku: 2, stock: 5})-[:BOUGHT]->(v:User {id: 2}), (u)-[:BOUGHT]->(v)"
    )
    options = {"target_label": "Item", "target_key": "sku", "target_where": "n.stock > 0"}
    db = nl.Neo4j(driver, label="User", rel="BOUGHT", key="id", **options)
    graph = db.read()
    assert graph.bipartite
    assert pairs_of(graph.edges) == [(1, 1), (2, 2)]
    assert allowed(graph, 1, 2) and not allowed(graph, 2, 1)
    scores = pd.DataFrame({"degree": [1, 2, 3, 4]}, index=graph.keys.index)
    db.write(scores, graph.edges.assign(katz=[0.1, 0.2]), lists((1, 2, 0.5)))
    assert cypher(
        "MATCH (u:User)-[:SUGGESTED]->(i:Item)-[r:BOUGHT]->() "
        "RETURN u.nl_degree AS u, i.nl_degree AS i, r.nl_katz AS katz"
    ) == [{"u": 1, "i": 4, "katz": 0.2}]


def test_co_authors_through_papers(driver, cypher):
    wrote = [*zip("abc", "ppp", strict=True), ("a", "p"), ("a", "q"), ("b", "q"), ("e", "solo")]
    add(cypher, [*wrote, *((key, "big") for key in "abcd")], "WROTE", target="Paper")
    cypher("MATCH (p:Paper) WHERE size(p.id) = 1 SET p.year = CASE p.id WHEN 'p' THEN 1 ELSE 2 END")
    db = people(driver, rel="WROTE", via="Paper", max_group=3)
    graph = db.read(time="year")
    assert pairs_of(graph.edges) == [("a", "b"), ("a", "c"), ("b", "c")]
    assert graph.links.events.time.tolist() == [1, 2, 1, 1]
    assert sorted(np.bincount(graph.links.events.group)) == [1, 3]
    assert graph.dropped == {"groups past max_group": 1}
    assert db.read(directed=True).n_edges == 6
    everything = people(driver, rel="WROTE", via="Paper")
    assert everything.read().n_edges == 6
    assert everything.counts().edges >= 10
    with pytest.raises(InputError, match="nowhere to write"):
        db.write(relationships=graph.edges)


def test_purchases_through_orders(driver, cypher):
    add(cypher, [("a", 1), ("b", 2)], "PLACED", target="Order")
    add(cypher, [(1, "x"), (1, "y"), (2, "y")], "CONTAINS", "Order", "Product")
    cypher("MATCH (o:Order) SET o.total = o.id * 10")
    db = people(driver, rel="PLACED", via="Order", target_rel="CONTAINS", target_label="Product")
    table = db.read(weight="total").edges
    assert table.to_numpy().tolist() == [["a", "x", 10], ["a", "y", 10], ["b", "y", 20]]
    assert db.counts() == (4, 3)


@pytest.mark.parametrize(
    ("items", "members", "links"),
    [
        (0, [141, 142, 2], {None: 9_870 + 1, 140: 1, 142: 9_870 + 10_011 + 1}),
        (100, [100, 101, 2], {None: 10_000 + 200, 100: 10_000 + 200, 101: 20_300}),
    ],
)
def test_the_count_and_the_read_skip_the_same_groups(driver, cypher, items, members, links):
    cypher(
        "UNWIND $members AS size CREATE (g:Group) "
        "FOREACH (i IN range(1, size) | CREATE (:Person {id: 1000 * size + i})-[:IN]->(g)) "
        "FOREACH (i IN range(1, $items) | CREATE (:Item {id: 1000 * size + i})-[:IN]->(g))",
        members=members,
        items=items,
    )
    groups = {"rel": "IN", "via": "Group", "target_label": "Item" if items else None}
    for most, expected in links.items():
        db = people(driver, **groups, max_group=most)
        assert db.counts().edges == db.read().n_edges == expected


def test_where_with_parameters(driver, cypher):
    add(cypher)
    db = people(driver, where="n.id IN $ids OR n.id = 'a' // comment", params={"ids": ["b", "c"]})
    assert pairs_of(db.read().edges) == FRIENDS[:2]


@pytest.mark.parametrize("most_collected", [1000, 6])
def test_own_cypher(driver, cypher, monkeypatch, most_collected):
    monkeypatch.setattr(link_reader, "_MOST_COLLECTED", most_collected)
    add(cypher)
    query = "MATCH (a)-[:KNOWS*2]->(b) RETURN a.id AS source, b.id AS target, $w AS weight;"
    db = people(driver, rel=None, cypher=query, params={"w": 3})
    assert db.read().edges.to_numpy().tolist() == [["a", "c", 3], ["b", "d", 3], ["c", "e", 3]]
    assert db.counts() == (5, 3)


def test_own_cypher_cannot_write_or_read_suggestions(driver, cypher):
    add(cypher)
    returned = "RETURN a.id AS source, b.id AS target"
    for options, message in [
        ({"cypher": f"MATCH (a)-[:KNOWS]->(b) SET a.x = 1 {returned}"}, "may only read"),
        ({"where": "true) SET n.x = 1 WITH n WHERE (true"}, "may only read"),
        ({"cypher": f"MATCH (a:Person)--(b) {returned}"}, "without a type"),
        ({"cypher": f"MATCH (a)-[r]->(b) {returned}, type(r) AS kind"}, "without a type"),
        ({"cypher": f"MATCH (a)-[r]->(b) WHERE type(r) <> 'X' {returned}"}, "without a type"),
        ({"cypher": f"MATCH (a)-->(b) {returned} // no SUGGESTED"}, "without a type"),
        ({"source_where": "COUNT { (n)--() } > 1"}, "source_where has a relationship without"),
        ({"where": "n.id IN $ids", "params": {"ids": {"a"}}}, "Cannot send a value.*set"),
        ({"cypher": "MATCH (a)-[:KNOWS]->(b) RETURN a.id AS source"}, "source and target"),
        ({"cypher": "MATCH (a)-[:KNOWS]->(b) RETURN a AS source, b AS target"}, "a key as source"),
    ]:
        with pytest.raises(InputError, match=message):
            people(driver, **options).read()
    assert cypher("MATCH (n) WHERE n.x = 1 RETURN n") == []
    add(cypher, [("a", "c")], "SUGGESTED")
    for pattern in (
        "(a)-[:!SUGGESTED]->(b)",
        "(a)-[r]->(b) WHERE type(r) <> 'SUGGESTED'",
        "(a)-[r]->(b) WHERE type(r) = 'KNOWS'",
    ):
        assert people(driver, cypher=f"MATCH {pattern} {returned}").read().n_edges == 4
    assert people(driver, where="COUNT { (n)-[:!SUGGESTED]-() } > 1").read().n_edges == 2


def test_context_makes_nodes_share_things(driver, cypher):
    add(cypher)
    add(cypher, [("a", "acme"), ("e", "acme"), ("b", "other")], "WORKS_AT", target="Company")
    add(cypher, [("b", "d")], "MARRIED")
    graph = people(driver, context=["WORKS_AT", "MARRIED"]).read()
    sharing = {
        name: np.argwhere(np.triu((matrix @ matrix.T).toarray(), 1)).tolist()
        for name, events in graph.context.items()
        for matrix in events.memberships(graph.n_nodes)[:1]
    }
    assert sharing == {"WORKS_AT": [[0, 4]], "MARRIED": [[1, 3]]}
    assert graph.n_edges == 4


def test_rules(driver, cypher):
    add(cypher)
    add(cypher, [("a", "c")], "BLOCKED")
    add(cypher, [("a", "d")], "DISMISSED")
    cypher("MATCH (n:Person) WHERE n.id <> 'b' SET n.tenant = n.id < 'e'")
    graph = people(driver, exclude="BLOCKED").read()
    assert [allowed(graph, *pair) for pair in ("ac", "ca", "ad", "da")] == [0, 0, 0, 1]
    graph = people(driver, source_where="n.id < 'c'", target_where="n.id <> 'e'").read()
    assert [allowed(graph, *pair) for pair in ("ac", "ca", "ae")] == [1, 0, 0]
    graph = people(driver, within="tenant").read()
    assert [allowed(graph, *pair) for pair in ("ac", "ae", "bd")] == [1, 0, 0]
    assert graph.nodes.columns.empty


def test_hubs_and_many_batches_give_the_same_graph(driver, cypher, monkeypatch):
    star = [(0, leaf) for leaf in range(1, 30)]
    add(cypher, [*star, *((leaf, leaf + 1) for leaf in range(1, 29))])
    cypher("MATCH (a)-[r]->(b) SET r.w = a.id + b.id")
    whole = people(driver).read(weight="w").edges
    monkeypatch.setattr(bulk_scan, "VALUES_PER_CHUNK", 24)
    monkeypatch.setattr(bulk_scan, "IDS_PER_PASS", 10)
    pd.testing.assert_frame_equal(people(driver).read(weight="w").edges, whole)
    assert whole["weight"].tolist() == (whole["source"] + whole["target"]).tolist()
    assert len(whole) == 57


def test_a_key_that_is_missing_only_for_a_moment_is_no_error(driver, cypher, monkeypatch):
    add(cypher)
    cypher("MATCH (n {id: 'a'}) SET n:Moving, n.id = null")
    monkeypatch.setattr(bulk_scan, "sleep", lambda _: cypher("MATCH (n:Moving) DETACH DELETE n"))
    assert pairs_of(people(driver).read().edges) == FRIENDS[1:]


def test_gaps_zone_names_and_extreme_years_in_every_kind_of_selection(driver, cypher):
    cypher(
        "WITH [null, datetime('0001-01-01T00:00Z'), '2024-05-10T10:30+02:00[Europe/Berlin]', "
        "datetime('2024-05-10T08:30:00.500000001Z')] AS times UNWIND range(0, 3) AS i "
        "CREATE (a:Person {id: 2 * i})-[r:KNOWS]->(b:Person {id: 2 * i + 1}), "
        "(a)-[:WROTE]->(p:Paper)<-[:WROTE]-(b) "
        "SET r.at = times[i], p.at = times[i], r.w = [1, 2, 9][i], p.w = r.w, "
        "r.rare = [1][i], p.rare = r.rare, r.epoch = 1.6e9 * 1000 ^ (i % 2), p.epoch = r.epoch"
    )
    query = (
        "MATCH (a)-[r:KNOWS]->(b) RETURN a.id AS source, b.id AS target, r.at AS at, r.w AS w, "
        "r.rare AS rare, r.epoch AS epoch"
    )
    for options in ({}, {"rel": "WROTE", "via": "Paper"}, {"cypher": query}):
        db = people(driver, **options)
        graph = db.read(time="at", cost="w")
        assert graph.edges["time"].tolist() == [-62135596800] * 2 + [1715329800, 1715329800.5]
        assert graph.edges["cost"].tolist() == [1, 2, 9, 2]
        assert ["1 of 4 edges" in note for note in graph.notes] == [True, True]
        with pytest.raises(InputError, match=r"3 of 4 .*'rare'.*leave out --weight"):
            db.read(weight="rare")
        with pytest.raises(InputError, match="mix units"):
            db.read(time="epoch")
    for local, zone, seconds in [
        ("0001-01-01T00:00", "Europe/Berlin", -62135600000),
        ("9999-12-31T23:59", "-05:00", 253402318740),
    ]:
        cypher(
            "MATCH ({id: 0})-[r:KNOWS]->() "
            "SET r.at = datetime({datetime: localdatetime($local), timezone: $zone})",
            local=local,
            zone=zone,
        )
        assert people(driver).read(time="at").edges["time"][0] == pytest.approx(seconds, abs=60)


def test_whole_numbers_are_one_kind_of_key(driver, cypher):
    big = 2**53 + 1
    add(cypher, pairwise([17, 290.0, big, float(big - 1)]))
    query = "MATCH (a)-[:KNOWS]->(b) RETURN a.id AS source, b.id AS target"
    for db in (people(driver, cypher=query), people(driver)):
        graph = db.read()
        assert pairs_of(graph.edges) == [(17, 290), (290, big), (big - 1, big)]
    db.write(pd.DataFrame({"key": graph.keys.index}, graph.keys.index), None, lists((17.0, big, 1)))
    assert held(cypher, "nl_key") == {key: key for key in (17, 290, big - 1, big)}
    assert suggested(cypher) == [(17, big, 1)]
    cypher("CREATE (:Person {id: 17.0})")
    with pytest.raises(InputError, match="repeat another's key"):
        db.read()


def test_a_named_type_that_gives_no_link(driver, cypher):
    add(cypher, [("a", 1), ("b", 2)], "PLACED", target="Order")
    add(cypher, [("b", 1)], "PAID", target="Order")
    add(cypher, [(1, "x"), (2, "y")], "CONTAINS", "Order", "Product")
    add(cypher, [("a", "y")], "VIEWED", target="Product")
    add(cypher, [("b", "x")], "LIKED", target="Product")
    shop = {"target_label": "Product", "via": "Order"}
    without_b = {"where": "n.id <> 'b'"}
    for options, message in [
        ({**shop, "rel": ["PLACED", "VIEWED"], "target_rel": "CONTAINS"}, "VIEWED.*out of rel"),
        ({**shop, "rel": "PLACED", "target_rel": ["CONTAINS", "PAID"]}, "PAID.*of target_rel"),
        ({**shop, "rel": ["PLACED", "CONTAINS", "VIEWED"]}, "VIEWED' gives no link"),
        ({"target_label": "Product", "rel": ["VIEWED", "PLACED"]}, "PLACED' gives no link"),
    ]:
        for where in ({}, without_b):
            with pytest.raises(InputError, match=message):
                people(driver, **options, **where).read()
    for options, unused in [
        ({**shop, "rel": ["PLACED", "PAID"], "target_rel": "CONTAINS"}, "PAID"),
        ({**shop, "rel": ["PLACED", "PAID", "CONTAINS"]}, "PAID"),
        ({"target_label": "Product", "rel": ["VIEWED", "LIKED"]}, "LIKED"),
    ]:
        assert people(driver, **options).read().notes == ()
        [note] = people(driver, **options, **without_b).read().notes
        assert f"{unused!r} gives no link" in note


def test_each_relationship_that_is_left_out_counts_once(driver, cypher):
    add(cypher, [*FRIENDS, ("a", "a"), ("e", "e"), ("b", "a"), ("e", "a")])
    add(cypher, [("a", "acme"), ("e", "acme")], target="Company")
    cypher("MATCH (n:Person) WHERE n.id > 'c' SET n:Star")
    cypher("MATCH (a)-[r]->() SET r.w = CASE a.id WHEN 'c' THEN 1 WHEN 'e' THEN 2 ELSE 9 END")
    graph = people(driver, target_label="Star").read(weight="w")
    assert graph.edges.to_numpy().tolist() == [["a", "e", 2], ["c", "d", 1]]
    assert graph.dropped == {"links out of the selection": 8}


def test_tenants_are_equal_when_cypher_says_so(driver, cypher):
    tenants = (
        "[1, 1.0, '1', true, 'True', 0, -0.0, false, 9007199254740993, 9007199254740992, "
        "9007199254740992.0, 0.5, null, 0.0 / 0.0, 0.0 / 0.0, date('2024-01-01'), "
        "date('2024-01-01'), localdatetime('2024-01-01T00:00'), datetime('2024-01-01T00:00Z'), "
        "datetime('2024-01-01T01:00+01:00'), '2024-01-01', duration('PT1S')]"
    )
    cypher(
        f"WITH {tenants} AS t UNWIND range(0, size(t) - 1) AS i CREATE (:Person {{id: i, t: t[i]}})"
    )
    add(cypher, [(0, 1)])
    equal = cypher(
        "MATCH (a:Person), (b:Person) WHERE a <> b WITH a, b, a.t = b.t AS same "
        "RETURN a.id AS a, b.id AS b, coalesce(same, false) AS same"
    )
    source, target, same = pd.DataFrame(equal).to_numpy(int).T
    assert same.sum() == 8
    rules = people(driver, within="t").read().rules
    assert rules.allow(source, target).tolist() == same.tolist()
    cypher("MATCH (n {id: 0}) SET n.t = [1]")
    with pytest.raises(InputError, match="not a list"):
        people(driver, within="t").read()
