"""A product's page, a basket, reasons and rel_where, on a shop small enough to check on paper."""

import pytest

from neolink.errors import InputError
from neolink.neo4j import Neo4j, queries
from neolink.neo4j.selection import Selection
from tests.cli.helpers import on_one_version

SHOP = queries.get("basket").example | {"job": "Customer-BOUGHT-Product"}
# Customer 1 bought 1 and 2, viewed 3, and disliked 4. Item 6 only fills a list.
DATA = """
CREATE (:NeolinkJob {name: $job, similar_properties: ['score']}), (u:Customer {id: 1, shop: 0})
FOREACH (id IN range(1, 7) | CREATE (:Product {id: id, shop: 0, stock: 1, brand: id % 2}))
WITH u
MATCH (a:Product {id: 1}), (b:Product {id: 2}), (c:Product {id: 3}), (d:Product {id: 4})
CREATE (u)-[:BOUGHT {stars: 5}]->(a), (u)-[:BOUGHT {stars: 4}]->(b), (u)-[:VIEWED]->(c),
       (u)-[:BOUGHT {stars: 1}]->(d)
WITH u
UNWIND [[0, 5, 1, 0.9, [2, 3, 1]], [0, 6, 2, 0.8, []], [0, 7, 3, 0.7, [4]], [0, 4, 4, 0.6, [1]],
        [1, 2, 1, 0.5, [1]], [1, 3, 2, 0.25, [1]], [1, 4, 3, 0.125, [1]], [1, 6, 4, 0.0625, []],
        [2, 5, 1, 0.5, [2]], [2, 3, 2, 0.375, [2]], [2, 1, 3, 0.25, [2]]] AS s
OPTIONAL MATCH (item:Product {id: s[0]})
MATCH (v:Product {id: s[1]})
WITH coalesce(item, u) AS holder, v, s
CREATE (holder)-[:SUGGESTED {job: $job, rank: s[2], score: s[3], because: s[4],
                             reason: 'from ' + s[0]}]->(v)
"""


@pytest.fixture
def ask(cypher, driver):
    """`ask(query, columns, rules, **params)` runs the text that an application would."""
    cypher(DATA, job=SHOP["job"])

    def run(name, columns, rules=(), **params):
        text = queries.get(name).render(Selection(**SHOP | dict(rules)))
        rows, summary, _ = driver.execute_query(text, {"limit": 10.0} | params)
        assert "DEPRECATION" not in {one.raw_classification for one in summary.gql_status_objects}
        return [row.values(*columns.split()) if " " in columns else row[columns] for row in rows]

    return run


def test_a_page_and_a_basket(ask, cypher, driver):
    assert ask("similar", "suggestion because", key=1) == [[2, [1]], [3, [1]], [4, [1]], [6, []]]
    assert ask("basket", "suggestion score reason because", keys=[1, 99, 2, 2, "x"]) == [
        [3, 0.625, "from 2", [2, 1]],
        [5, 0.5, "from 2", [2]],
        [4, 0.125, "from 1", [1]],
        [6, 0.0625, "from 1", []],
    ]
    assert ask("basket", "suggestion", keys=[]) == []

    db, basket = Neo4j(driver, **SHOP), queries.get("basket")
    for keys in ("1, 2", "[1, 2]", (1, "2")):
        assert [row["suggestion"] for row in basket.run(db, {"keys": keys, "limit": 2})] == [3, 5]
    assert queries.get("similar").run(db, {"key": "2"})[0]["suggestion"] == 5
    cypher("MATCH (j:NeolinkJob) REMOVE j.similar_properties")
    with pytest.raises(InputError, match="--similar 10"):
        basket.run(db, {"keys": [7]})
    with pytest.raises(InputError, match="target_label"):
        basket.render(Selection(**queries.EXAMPLE))


def test_the_rules_hold_for_items_at_once(ask, cypher):
    rules = {"target_where": "any(basket IN [n] WHERE basket.stock > 0)", "within": "shop"}
    assert ask("basket", "suggestion", {"max_per": {"brand": 1}}, keys=[1, 2]) == [3, 4]
    cypher("""
        MATCH (a:Product {id: 1}), (b:Product {id: 2}), (c:Product {id: 3}), (d:Product {id: 4}),
              (e:Product {id: 5}), (f:Product {id: 6})
        SET b.stock = 0, f.shop = 1
        CREATE (a)-[:DISMISSED]->(c), (d)-[:BLOCKED]->(b), (c)-[:IN]->(x:Shelf), (e)-[:IN]->(x)
    """)
    assert ask("similar", "suggestion", rules, key=1) == [4]
    assert ask("basket", "suggestion because", rules, keys=[1, 2]) == [[5, [2]], [3, [2]]]
    assert ask("basket", "suggestion", {"max_per": {"IN": 1}}, keys=[1, 2]) == [5, 6]


def test_a_reason_names_only_what_the_viewer_still_has_and_sees(ask, cypher):
    rules = {"context": "VIEWED", "within": "shop", "rel_where": "r.stars > 3"}

    def reasons():
        return ask("suggestions", "reason because", rules, key=1)

    assert reasons() == [["from 0", [2, 3, 1]], ["from 0", []], [None, []]]
    cypher("MATCH (u:Customer), (b:Product {id: 2}) CREATE (b)-[:BLOCKED]->(u)")
    cypher("MATCH (a:Product {id: 1}) SET a.shop = 1")
    assert reasons()[0] == ["from 0", [3]]
    cypher("MATCH ()-[r:VIEWED]->() DELETE r")
    assert reasons()[0] == [None, []]


@on_one_version
def test_rel_where_tests_the_lines_of_an_order(ask, cypher):
    cypher("""
        MATCH (u:Customer), (e:Product {id: 5}), (f:Product {id: 6})
        CREATE (u)-[:PLACED]->(o:Order), (o)-[:HAS {kept: true}]->(e), (o)-[:HAS]->(f)
    """)
    orders = {"rel": "PLACED", "via": "Order", "target_rel": "HAS", "rel_where": "r.kept"}
    assert ask("suggestions", "suggestion", orders, key=1) == [7, 4]
    assert ask("suggestions", "suggestion", orders | {"include_linked": True}, key=1) == [5, 7, 4]


def test_what_fails_rel_where_is_no_link_and_is_never_served(ask, cypher, driver):
    rules = {"rel_where": "r.stars >= $least // or more", "params": {"least": 4}, "time": "at"}
    assert ask("suggestions", "suggestion", {"include_linked": True}, key=1) == [5, 6, 7, 4]
    assert ask("suggestions", "suggestion", rules | {"include_linked": True}, key=1) == [5, 6, 7]
    cypher("""
        MATCH (a:Product {id: 1}), (d:Product {id: 4}), (e:Product {id: 5})
        CREATE (v:Customer {id: 2}) FOREACH (p IN [a, d, e] | CREATE (v)-[:BOUGHT {stars: 5}]->(p))
    """)
    assert ask("paths", "first_step", rules, key=1, other=5) == [1]

    def accept(other, **params):
        given = {"key": 1, "other": other, **params}
        return queries.get("accept").run(Neo4j(driver, **SHOP | rules), given, write=True)

    assert accept(4, properties={"stars": 5}) == []
    with pytest.raises(InputError, match="would fail rel_where"):
        accept(5)
    assert accept(5, properties='{"stars": 5}') == [{"source": 1, "target": 5}]
    links = "MATCH (:Customer {id: 1})-[r:BOUGHT]->(p WHERE p.id > 3) RETURN r.stars AS stars"
    assert sorted(row["stars"] for row in cypher(links)) == [1, 5]
