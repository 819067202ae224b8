"""The two kinds of list that a job stores, and their reasons."""

import pandas as pd
import pytest

import neolink as nl
from neolink.errors import InputError
from neolink.neo4j.write.write_counts import Counts
from tests.cli.helpers import on_one_version
from tests.neo4j.helpers import add, lists, people, snapshot

pytestmark = on_one_version
SHOP = {"label": "Customer", "rel": "BOUGHT", "key": "id", "target_label": "Product"}
NIGHT = {"measures": (), "scores": (), "score": "rp3beta", "write": True}


def stored(cypher, label):
    rows = cypher(f"MATCH (a:{label})-[s:SUGGESTED]->(b) RETURN a.id AS a, b.id AS b, s.rank AS r")
    return sorted(tuple(row.values()) for row in rows)


def test_item_lists_live_beside_user_lists(cypher, driver):
    """Customers and products have the same keys."""
    add(cypher, [(1, 1), (1, 2), (2, 2), (2, 3), (3, 3)], "BOUGHT", "Customer", "Product")
    before, db = snapshot(cypher), nl.Neo4j(driver, **SHOP)
    job = nl.Neo4j(driver, job=db.name)
    first = nl.run(db, similar=1, **NIGHT)
    assert (first.written.similar, first.written.suggestions) == (Counts(3), Counts(3))
    assert "similar: 3 created" in str(first)
    items, users = stored(cypher, "Product"), stored(cypher, "Customer")
    assert items == [(1, 2, 1), (2, 1, 1), (3, 2, 1)]
    assert nl.run(job, write=True).written.changed == 0

    assert nl.run(job, sources=[1], write=True).written.similar == Counts()
    assert job.write(suggestions=lists((1, 3, 0.5)), all_sources=True).similar == Counts()
    assert (stored(cypher, "Product"), len(stored(cypher, "Customer"))) == (items, 1)
    counts = job.write(similar=lists((1, 3, 0.5)))
    assert (counts.similar, counts.suggestions) == (Counts(created=1, removed=3), Counts())
    assert (stored(cypher, "Product"), len(stored(cypher, "Customer"))) == ([(1, 3, 1)], 1)

    dropping = nl.run(db, **NIGHT | {"write": False}).written
    assert dropping == nl.run(db, **NIGHT).written
    assert dropping.similar == Counts(removed=1)
    assert (stored(cypher, "Product"), stored(cypher, "Customer")) == ([], users)

    assert nl.run(db, k=None, similar=2, **NIGHT).written.similar == Counts(6)
    assert stored(cypher, "Customer") == users
    counts = job.clean()
    assert (counts.similar.removed, counts.suggestions.removed) == (6, 3)
    assert snapshot(cypher) == before


def test_because_is_stored_and_only_a_change_is_written(cypher, driver):
    add(cypher)
    db, table = people(driver), lists(("a", "c", 0.5), ("a", "d", 0.2)).assign(reason="mutual")

    def write(*because):
        counts = db.write(suggestions=table.assign(because=pd.Series(because, dtype=object)))
        rows = cypher("MATCH ()-[s:SUGGESTED]->() RETURN s.because AS keys ORDER BY s.rank")
        return counts.suggestions, [row["keys"] for row in rows]

    assert write(["b"], []) == (Counts(2), [["b"], []])
    assert write(("b",), ()) == (Counts(unchanged=2), [["b"], []])
    assert write(["b"], ["b", 7, "c"]) == (Counts(updated=1, unchanged=1), [["b"], ["b", "c"]])
    assert db.write(suggestions=table).suggestions == Counts(updated=2)
    with pytest.raises(InputError, match="similar needs target_label"):
        db.write(similar=table)
    with pytest.raises(InputError, match="similar needs target_label"):
        nl.run(db, similar=3)
