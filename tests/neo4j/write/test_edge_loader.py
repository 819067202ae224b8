import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.errors import InputError
from neolink.neo4j.write.write_counts import Counts
from tests.neo4j.helpers import add, held, no_schema, pairs_of, people, snapshot

EDGES = pd.DataFrame(
    {
        "source": [1, 1, 1, 2, 3, 2],
        "target": [2, 2, 2, 1, 3, 3],
        "weight": [1.5, 1.5, 2, np.nan, 1, 1],
        "time": pd.to_datetime(["2020-01-01T10:00Z"] * 5 + ["2021-01-01T00:00Z"]),
        "day": datetime.date(2020, 1, 1),
        "local": pd.Timestamp("2020-01-01 10:00"),
        "note": ["x", "x", None, "y", "y", "y"],
        "stars": 3,
    }
)


@no_schema
def test_loading_twice_adds_nothing(driver, cypher):
    db = people(driver)
    nodes = pd.DataFrame({"name": ["Ann", None], "tags": [["x"], ["y", "z"]]}, index=[1, 9])
    planned = db.load(EDGES, nodes, dry_run=True)
    assert snapshot(cypher) == ([], [], None)
    assert cypher("SHOW CONSTRAINTS") == []
    assert db.load(EDGES, nodes) == planned
    assert (planned.nodes, planned.relationships) == (Counts(created=4), Counts(created=6))
    assert held(cypher, "tags") == {1: ["x"], 9: ["y", "z"]}
    assert db.read(time="time").edges["time"].tolist() == [1577872800, 1609459200]
    loaded = snapshot(cypher)
    again = db.load(EDGES.iloc[::-1], nodes)
    assert (again.nodes, again.relationships) == (Counts(unchanged=4), Counts(unchanged=6))
    assert snapshot(cypher) == loaded


def test_an_interrupted_load_is_completed(driver, cypher):
    db = people(driver)
    db.load(EDGES.iloc[[0, 3]])
    assert db.load(EDGES).relationships == Counts(created=4, unchanged=2)
    assert db.load(EDGES).changed == 0


@no_schema
def test_attributes_are_updated_and_never_removed(driver, cypher):
    add(cypher, [(1, 2)])
    cypher("MATCH (n:Person) SET n.name = 'old'")
    nodes = pd.DataFrame({"name": ["Ann", None]}, index=[1, 2])
    counts = people(driver).load(EDGES[["source", "target"]][:1], nodes)
    assert (counts.nodes, counts.relationships) == (
        Counts(updated=1, unchanged=1),
        Counts(unchanged=1),
    )
    assert held(cypher, "name") == {1: "Ann", 2: "old"}
    assert cypher("SHOW CONSTRAINTS") == []


def test_users_and_items(driver, cypher):
    db = nl.Neo4j(driver, label="User", rel="RATED", key="id", target_label="Film")
    index = pd.MultiIndex.from_tuples([("source", 1), ("Film", 1)])
    nodes = pd.DataFrame({"name": ["Ann", "Alien"]}, index=index)
    assert db.load(EDGES, nodes).nodes == Counts(created=6)
    graph = db.read(properties="name")
    assert pairs_of(graph.edges) == [(1, 2), (2, 1), (2, 3), (3, 3)]
    assert graph.nodes["name"].dropna().to_dict() == {("User", 1): "Ann", ("Film", 1): "Alien"}
    assert db.load(EDGES, nodes).changed == 0


@no_schema
def test_what_cannot_be_loaded_is_refused(driver, cypher):
    add(cypher)
    before = snapshot(cypher, jobs=True)
    for db, table, message in [
        (people(driver), EDGES, "keys like 'a', but these are of another type"),
        (people(driver), EDGES[:0], "no rows"),
        (people(driver, label="New"), EDGES.assign(target=None), "no key"),
        (people(driver, label="New"), EDGES.assign(source=2**63), "64-bit"),
        (people(driver, key=None), EDGES, "needs a key"),
        (people(driver, via="Paper"), EDGES, "one label, one rel"),
    ]:
        with pytest.raises(InputError, match=message):
            db.load(table)
    assert snapshot(cypher, jobs=True) == before


def test_whole_keys_meet_stored_floats_and_gaps_stay_gaps(driver, cypher):
    add(cypher, [(1.0, 2)])
    db = people(driver)
    table = pd.DataFrame({"source": [1, 2**53 + 1, 2], "target": [3.0, 2.0, 3.0]})
    table = table.assign(at=pd.to_datetime(["2024-01-01", None, "2024-01-02"]))
    assert db.load(table).nodes == Counts(created=2, unchanged=2)
    assert db.load(table).changed == 0
    assert pairs_of(db.read().edges) == [(1, 2), (1, 3), (2, 3), (2, 2**53 + 1)]
    assert "2 of 4 edges" in db.read(time="at").notes[0]


def test_a_time_in_a_named_zone_keeps_its_instant(driver, cypher):
    times = pd.Series(pd.to_datetime(["2024-01-10 10:30", "2024-05-10 10:30"]))
    edges = pd.DataFrame({"source": [1, 2], "target": [2, 3]})
    edges["at"] = times.dt.tz_localize(ZoneInfo("Europe/Berlin"))
    people(driver).load(edges)
    stored = cypher("MATCH ()-[r]->() RETURN toString(r.at) AS at ORDER BY at")
    assert stored == [{"at": "2024-01-10T10:30:00+01:00"}, {"at": "2024-05-10T10:30:00+02:00"}]
    assert people(driver).load(edges).changed == 0
