"""Each flag of a selection or a login, by what it changes in the result."""

from pathlib import Path

import pytest

from tests.cli.helpers import PEOPLE, on_one_version
from tests.neo4j.helpers import add, held, suggested

pytestmark = [on_one_version, pytest.mark.usefixtures("driver", "neo4j_env")]


def measured(cli, flags, measure="degree"):
    table = cli(f"enrich {flags} --measures {measure} --scores none -o -").table
    return dict(zip(table["key"], table[measure], strict=True))


def test_a_weight_is_a_strength_and_a_cost_is_a_length(cli, cypher):
    add(cypher, [("a", "b"), ("b", "d"), ("a", "c"), ("c", "d")])
    cypher("MATCH (a)-[r]->(b) SET r.w = CASE WHEN 'b' IN [a.id, b.id] THEN 10 ELSE 1 END")
    strong, long = (measured(cli, f"{PEOPLE} --{r} w", "betweenness") for r in ("weight", "cost"))
    assert strong["b"] > 0 == strong["c"] and long["c"] > 0 == long["b"]


def test_cypher_chooses_the_links(cli, cypher):
    add(cypher)
    query = "MATCH (a)-[:KNOWS]->(b) WHERE a.id < 'c' RETURN a.id AS source, b.id AS target"
    degrees = measured(cli, f'--label Person --key id --cypher "{query}"')
    assert degrees == {"a": 1, "b": 2, "c": 1, "d": 0, "e": 0}


def test_links_through_orders(cli, cypher):
    add(cypher, [("ann", 1), ("bo", 2)], "PLACED", target="Order")
    lines = [(1, "tea"), (2, "tea"), (2, "jam"), (2, "oil")]
    add(cypher, lines, "CONTAINS", "Order", "Product")
    cypher("MATCH (p:Product) SET p.sku = toUpper(p.id)")
    shop = "--label Person --rel PLACED --key id --via Order --target-rel CONTAINS"
    shop += " --target-label Product --target-key sku"
    assert measured(cli, shop) == {"ann": 1, "bo": 3, "TEA": 2, "JAM": 1, "OIL": 1}
    small = measured(cli, f"{shop} --max-group 2")
    assert small == {"ann": 1, "bo": 0, "TEA": 1, "JAM": 0, "OIL": 0}


def test_suggestions_get_the_type_that_is_named(cli, cypher):
    add(cypher, [("a", "b"), ("b", "c")])
    cli(f"suggest {PEOPLE} --score jaccard --suggested-type MAY_KNOW --write")
    assert suggested(cypher, "MAY_KNOW") == [("a", "c", 1), ("c", "a", 1)]
    assert suggested(cypher) == []


def test_max_per_reads_a_property_or_a_type_and_is_remembered(cli, cypher):
    add(cypher, [("hub", key) for key in "abcdef"])
    add(cypher, [("b", "red"), ("d", "red")], "IN_TEAM", target="Team")
    cypher("MATCH (n:Person) SET n.city = {b: 'Oslo', c: ['Oslo', 'Rome'], e: 1, f: true}[n.id]")

    def list_of_a(flags):
        table = cli(f"suggest {flags} --score jaccard --sources a -o -").table
        return "".join(table["target"])

    assert list_of_a(f"{PEOPLE} --max-per IN_TEAM=1") == "bcef"
    cli(f"suggest {PEOPLE} --score jaccard --max-per city=1 --write")
    assert [target for source, target, _ in suggested(cypher) if source == "a"] == list("bdef")
    assert list_of_a("--job Person-KNOWS --max-per IN_TEAM=1") == "bef"
    assert "'city'" in cli(f"suggest {PEOPLE} --score jaccard --max-per cty=1", 2).err


def test_node_key_names_the_node_tables_column(cli, cypher):
    Path("pairs.csv").write_text("source,target\n1,2\n")
    Path("people.csv").write_text("boss,number,name\n2,1,Ann\n1,2,Bo\n")
    cli(f"load pairs.csv --nodes people.csv --node-key number {PEOPLE} --write")
    assert held(cypher, "name") == {1: "Ann", 2: "Bo"}


def test_only_one_label_is_clustered(cli, cypher):
    add(cypher, [(user, f"item {user // 5}") for user in range(10)], "BOUGHT", target="Product")
    shop = "--label Person --rel BOUGHT --target-label Product --key id"
    cli(f"cluster {shop} --only Person --k 2 --write")
    clusters = held(cypher, "nl_cluster")
    assert sorted(clusters) == list(range(10))
    assert {clusters[user] for user in range(5)} == {1 - clusters[user] for user in range(5, 10)}


@pytest.mark.parametrize("flag", ["--user", "--username"])
def test_login_flags_win_over_the_environment(cli, cypher, server, monkeypatch, flag):
    add(cypher)
    monkeypatch.setenv("NEO4J_USERNAME", "nobody")
    monkeypatch.setenv("NEO4J_DATABASE", "absent")
    assert "absent" in cli(f"jobs {flag} {server.user}", code=3).err
    assert measured(cli, f"{PEOPLE} {flag} {server.user} --database neo4j")["c"] == 2
