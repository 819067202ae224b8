"""Every query obeys its job, as the database is when the query runs."""

import re
import time
from datetime import UTC, datetime

import pytest

import neolink as nl
from neolink.errors import InputError
from neolink.jobs.definition.job_options import Definition
from neolink.neo4j import queries
from tests.cli.helpers import on_one_version
from tests.neo4j.helpers import add, people

# 1 and 2 share the neighbours 3, 4 and 5, and 6 hangs on 3.
LINKS = [(1, 3), (1, 4), (1, 5), (2, 3), (2, 4), (2, 5), (3, 6), (3, 4)]
RULES = {
    "where": "n.region = $region",
    "params": {"region": "north"},
    "source_where": "n.active",
    "target_where": "n.listed AND NOT EXISTS { (n)-[:FLAGGED]->(u) } // u is anyone",
    "within": "tenant",
    "exclude": "MUTED",
}


@pytest.fixture
def ask(driver):
    def ask(name, column, job="home", **params):
        rows = queries.get(name).run(nl.Neo4j(driver, job=job), params, write=True)
        return sorted(row[column] for row in rows)

    return ask


@pytest.fixture
def ruled(driver, cypher):
    add(cypher, LINKS)
    cypher("MATCH (n) SET n += {region: 'north', active: true, listed: true, tenant: 'a'}")
    nl.run(people(driver, job="home", **RULES), score="adamic_adar", write=True)


@pytest.mark.usefixtures("ruled")
def test_each_rule_holds_from_the_moment_that_it_applies(ask, cypher):
    def offered():
        return 2 in ask("suggestions", "suggestion", key=1)

    ends = "MATCH (u:Person {id: 1}), (v:Person {id: 2}) "
    for change, undoing in [
        ("SET v.tenant = 'b'", "SET v.tenant = 'a'"),
        ("REMOVE u.tenant, v.tenant", "SET u.tenant = 'a', v.tenant = 'a'"),
        ("SET v.region = 'south'", "SET v.region = 'north'"),
        ("REMOVE u.region", "SET u.region = 'north'"),
        ("SET u.active = false", "SET u.active = true"),
        ("REMOVE v.listed", "SET v.listed = true"),
        ("CREATE (v)-[:FLAGGED]->(:Report)", "MATCH (r:Report) DETACH DELETE r"),
        ("CREATE (v)-[:MUTED]->(u)", "MATCH (v)-[r:MUTED]->(u) DELETE r"),
        ("CREATE (u)-[:DISMISSED]->(v)", "MATCH (u)-[r:DISMISSED]->(v) DELETE r"),
    ]:
        assert offered() and 2 in ask("mutual_suggestions", "target")
        cypher(ends + change)
        assert not offered() and 2 not in ask("mutual_suggestions", "target"), change
        assert ask("accept", "target", key=1, other=2) == [], change
        cypher(ends + undoing)
    assert ask("accept", "target", key=1, other=2) == [2]


@pytest.mark.usefixtures("ruled")
@pytest.mark.parametrize(
    "change", ["CREATE (w)-[:MUTED]->(u)", "SET w.tenant = 'b'", "REMOVE w.region"]
)
def test_a_reason_leaves_out_whom_the_viewer_may_not_see(ask, driver, cypher, change):
    def reasons():
        rows = queries.get("suggestions").run(nl.Neo4j(driver, job="home"), {"key": 1})
        return {row["suggestion"]: (row["common_neighbors"], row["jaccard"]) for row in rows}

    cypher("MATCH ()-[s:SUGGESTED]->({id: 2}) SET s.common_neighbors = 3, s.jaccard = 1.0")
    assert reasons()[2] == (3, 1.0) and ask("paths", "first_step", key=1, other=2) == [3, 4]
    cypher(f"MATCH (u:Person {{id: 1}}), (w:Person {{id: 3}}) {change}")
    assert reasons()[2] == (2, None)
    assert ask("mutual_neighbors", "neighbor", key=1, other=2) == [4, 5]
    assert ask("paths", "first_step", key=1, other=2) == []
    assert ask("mutual_neighbors", "neighbor", key=1, other=3) == []


@on_one_version
@pytest.mark.parametrize("via", [None, "Paper"])
def test_a_condition_may_use_any_variable_that_a_query_does(cypher, via):
    job = {"label": "Person", "key": "id", "rel": "KNOWS", "via": via}
    job |= {"target_rel": "TO"} if via else {"time": "at"}
    for name, query in queries.library().items():
        if via and (query.on_items or name == "accept" or name.endswith("ties")):
            continue
        job |= {"target_label": "Item" if query.on_items else None, "max_per": {"brand": 1}}
        text = query.render(Definition(**job, rel_where="true"))
        words = set(re.findall(r"(?:\bAS |[(\[])([a-z]\w*)", text))
        subjects = {"where": "n", "target_where": "n"} | ({} if via else {"rel_where": "r"})
        own = {
            option: ", ".join(f"1 AS {word}" for word in sorted(words - {subject, "true"}))
            for option, subject in subjects.items()
        }
        # Inside EXISTS, declaring a variable that the query has bound is an error.
        rules = {option: f"EXISTS {{ WITH {each} RETURN 1 }}" for option, each in own.items()}
        cypher(f"EXPLAIN {query.render(Definition(**job, **rules))}")


def test_jobs_for_tenants_with_the_same_keys_stay_apart(ask, driver, cypher):
    for tenant, links in (("a", LINKS), ("b", LINKS[:5])):
        cypher(
            "UNWIND $links AS link MERGE (a:Person {id: link[0], tenant: $tenant}) "
            "MERGE (b:Person {id: link[1], tenant: $tenant}) CREATE (a)-[:KNOWS]->(b)",
            links=links,
            tenant=tenant,
        )
        db = people(driver, job=tenant, where="n.tenant = $key", params={"key": tenant})
        nl.run(db, score="jaccard", measures=["default", "communities"], write=True)
    for name, column in (("influencers", "key"), ("central", "key")):
        assert ask(name, column, "b") == [1, 2, 3, 4, 5]
    for name in ("strongest_ties", "weakest_ties"):
        assert len(ask(name, "source", "b")) == 5
    assert len(ask("brokers", "key", "b")) <= 5
    assert ask("suggestions", "suggestion", "b", key=1) == [2]
    dismiss = queries.get("dismiss")
    printed = dismiss.render(dismiss.job_of(nl.Neo4j(driver, job="b")))
    assert cypher(printed, key=1, other=2) == [{"source": 1, "target": 2}]
    dismissals = "MATCH (u)-[:DISMISSED]->(v) RETURN u.tenant + v.tenant AS tenants"
    assert cypher(dismissals) == [{"tenants": "bb"}]


@pytest.mark.usefixtures("ruled")
def test_merged_nodes_list_each_target_once(ask, cypher):
    before = ask("suggestions", "suggestion", key=1)
    cypher(
        "MATCH (u {id: 1})-[s:SUGGESTED]->(v) CREATE (u)-[copy:SUGGESTED]->(v), "
        "(u)-[loop:SUGGESTED]->(u) SET copy = properties(s), loop = properties(s), copy.rank = 9"
    )
    assert ask("suggestions", "suggestion", key=1) == before == [2, 6]
    assert ask("suggestions", "rank", key=1) == [1, 2]
    assert ask("mutual_suggestions", "target").count(2) == 1


def test_accept_dates_its_link_as_the_others_are(ask, driver, cypher):
    add(cypher, LINKS)
    today, now = datetime.now(UTC), time.time()
    for stored, earliest in [
        ("datetime({year: 2000 + i})", now),
        ("localdatetime({year: 2000 + i})", now),
        ("date({year: 2000 + i})", now - 86_400),
        ("toString(date({year: 2000 + i}))", now - 86_400),
        ("toString(datetime({year: 2000 + i}))", now),
        ("2000 + i", today.year),
        ("toString(2000 + i)", today.year),
        ("20000101 + i", int(f"{today:%Y%m%d}")),
        ("1600000000 + i", now),
        ("1600000000000.0 + i", 1000 * now),
        ("1600000000000000000 + i", 1e9 * now),
        ("10 * i", 60),
    ]:
        cypher("MATCH ({id: 1})-[r:KNOWS]-({id: 2}) DELETE r")
        cypher(f"MATCH ()-[r:KNOWS]->(b) WITH r, b.id AS i SET r.at = {stored}, r.calls = i")
        db = people(driver, job="home")
        nl.run(db, time="at", weight="calls", score="jaccard", measures=(), scores=(), write=True)
        assert ask("accept", "target", key=1, other=2) == [2]
        types = cypher("MATCH ()-[r:KNOWS]->() RETURN DISTINCT valueType(r.at)")
        dated = db.read().edges.set_index(["source", "target"])["time"][1, 2]
        assert len(types) == 1 and 0.999999 * earliest <= dated < 1.001 * earliest, stored


def test_accept_creates_the_one_of_several_types_that_it_is_given(driver, cypher):
    add(cypher, LINKS[:4])
    add(cypher, LINKS[4:], "MET")
    nl.run(people(driver, rel=["KNOWS", "MET"], job="home"), score="jaccard", write=True)
    accept, pair = queries.get("accept"), {"key": 1, "other": 2}
    with pytest.raises(nl.NeolinkError, match="one rel"):
        accept.run(nl.Neo4j(driver, job="home"), pair, write=True)
    accept.run(nl.Neo4j(driver, job="home", rel="MET"), pair, write=True)
    assert cypher("MATCH ({id: 1})-[r]-({id: 2}) RETURN type(r) AS type") == [{"type": "MET"}]


def test_a_key_that_two_labels_share_needs_its_label(ask, driver, cypher):
    add(cypher, LINKS)
    add(cypher, LINKS[:5], source="Team", target="Team")
    db = people(driver, label=["Person", "Team"], job="home")
    nl.run(db, score="jaccard", measures=(), scores=(), write=True)
    dismiss = queries.get("dismiss")
    assert cypher(dismiss.render(dismiss.job_of(db)), key=1, other=2) == []
    with pytest.raises(nl.NeolinkError, match="as in Person:1"):
        ask("suggestions", "suggestion", key=1)
    assert ask("suggestions", "labels", key="Team:1") == [["Team"]]
    assert ask("suggestions", "suggestion", key=["Person", 1]) == [2, 6]
    assert ask("dismiss", "target", key="Person:1", other=6) == [6]
    assert len(cypher("MATCH ()-[r:DISMISSED]->() RETURN r")) == 1


def test_the_usual_block_is_a_slip_only_when_the_caller_names_it(driver, cypher):
    add(cypher, LINKS)
    db = people(driver, job="home")
    nl.run(db, score="adamic_adar", write=True)
    cypher("MATCH (u {id: 2}), (v {id: 1}) CREATE (u)-[:BLOCKS]->(v)")
    suggestions = queries.get("suggestions")
    assert 2 in [row["suggestion"] for row in suggestions.run(db, {"key": 1})]
    rows = suggestions.run(db, {"key": 1}, exclude="BLOCKS")
    assert 2 not in [row["suggestion"] for row in rows]
    with pytest.raises(InputError, match="Did you mean 'BLOCKS'"):
        suggestions.run(db, {"key": 1}, exclude="BLOCKED")
    with pytest.raises(InputError, match="Did you mean 'BLOCKS'"):
        suggestions.run(nl.Neo4j(driver, job="home", exclude="BLOCKED"), {"key": 1})
