"""Small graphs, tables and snapshots for the store's tests."""

import time

import pandas as pd
import pytest

import neolink as nl

FRIENDS = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")]
no_schema = pytest.mark.parametrize("kept_schema", [()], ids=["no_schema"])


def people(driver, **options):
    return nl.Neo4j(driver, **{"label": "Person", "rel": "KNOWS", "key": "id", **options})


def add(cypher, pairs=FRIENDS, rel="KNOWS", source="Person", target="Person"):
    cypher(
        f"UNWIND $pairs AS pair MERGE (a:{source} {{id: pair[0]}}) "
        f"MERGE (b:{target} {{id: pair[1]}}) CREATE (a)-[:{rel}]->(b)",
        pairs=[list(pair) for pair in pairs],
    )


def pairs_of(table):
    return sorted(zip(table["source"], table["target"], strict=True))


def lists(*rows):
    """Suggestions from (source, target, score), ranked in the order given."""
    table = pd.DataFrame(rows, columns=["source", "target", "score"])
    return table.assign(rank=table.groupby("source").cumcount() + 1)


def values(keys="abcde", **columns):
    return pd.DataFrame(columns or {"pagerank": 0.25}, index=list(keys))


def scores(pairs=FRIENDS, **columns):
    return pd.DataFrame(pairs, columns=["source", "target"]).assign(**columns or {"jaccard": 0.5})


def suggested(cypher, kind="SUGGESTED"):
    rows = cypher(f"MATCH (a)-[s:{kind}]->(b) RETURN a.id AS a, b.id AS b, s.rank AS rank")
    return sorted((row["a"], row["b"], row["rank"]) for row in rows)


def held(cypher, name):
    """Each node's value of a property, by key."""
    rows = cypher("MATCH (n) WHERE n[$p] IS NOT NULL RETURN n.id AS key, n[$p] AS value", p=name)
    return {row["key"]: row["value"] for row in rows}


def snapshot(cypher, jobs=False):
    """Every node and relationship with its identity; with `jobs`, job nodes and schema too."""
    nodes = cypher(
        "MATCH (n) WHERE $jobs OR NOT n:NeolinkJob "
        "RETURN elementId(n) AS id, labels(n) AS labels, properties(n) AS values ORDER BY id",
        jobs=jobs,
    )
    relationships = cypher(
        "MATCH (a)-[r]->(b) RETURN elementId(r) AS id, elementId(a) AS a, type(r) AS type, "
        "elementId(b) AS b, properties(r) AS values ORDER BY id"
    )
    return nodes, relationships, cypher("SHOW INDEXES YIELD name") if jobs else None


def reuse_id(cypher, deleted, filler, setting):
    """Delete an `x`, create fillers until one has its id, and make that setting on it."""
    freed = cypher(f"MATCH {deleted} WITH x, id(x) AS id DETACH DELETE x RETURN id")[0]["id"]
    deadline = time.monotonic() + 20
    fill = (
        f"UNWIND range(1, 500) AS i CREATE {filler} WITH x WHERE id(x) = $id SET {setting} RETURN 1"
    )
    while not cypher(fill, id=freed):
        assert time.monotonic() < deadline, "The server never reused the id."
        time.sleep(0.1)


def wait_until_blocked(driver):
    """Return once some transaction waits for a lock. New relationships take theirs on commit."""
    query = (
        "SHOW TRANSACTIONS YIELD status, elapsedTime WHERE status STARTS WITH 'Blocked' "
        "OR status = 'Closing' AND elapsedTime.milliseconds > 1000 RETURN status"
    )
    deadline = time.monotonic() + 20
    while not driver.execute_query(query).records:
        assert time.monotonic() < deadline
        time.sleep(0.02)
