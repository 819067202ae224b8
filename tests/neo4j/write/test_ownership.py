"""A job changes only what it wrote, whatever the application does between and during its runs."""

import base64
import datetime
import random
import threading
import zlib
from itertools import count, pairwise

import numpy as np
import pandas as pd
import pytest

from neolink.errors import InputError
from neolink.neo4j.errors import ConflictError, WriteInterrupted
from neolink.neo4j.write import batch_writer
from neolink.neo4j.write.ownership_marks import Marks, is_mark, mark_name
from neolink.neo4j.write.write_counts import Counts
from tests.neo4j.helpers import (
    FRIENDS,
    add,
    held,
    lists,
    people,
    reuse_id,
    scores,
    snapshot,
    values,
    wait_until_blocked,
)

MARK = mark_name("Person-KNOWS", "nl_")


def on(cypher, key):
    """A node's properties, without its key and marks."""
    properties = cypher("MATCH (n {id: $key}) RETURN properties(n) AS p", key=key)[0]["p"]
    return {name: value for name, value in properties.items() if name != "id" and not is_mark(name)}


def as_planned(cypher, command, **arguments):
    """Run a command, and check that its dry run changed nothing and said the same."""
    before = str(snapshot(cypher, jobs=True))  # As text, NaN equals itself.
    planned = command(**arguments, dry_run=True)
    assert str(snapshot(cypher, jobs=True)) == before
    done = command(**arguments)
    assert (done, done.notes) == (planned, planned.notes)
    return done


def test_marks_stay_readable_by_later_releases():
    written = {"nl_degree": np.array([3]), "nl_katz": np.array([0.5]), "x": np.array(["a"], object)}
    assert Marks.parse([""]).texts(written) == ["XaqdKdV5Ao1KauJQLJPya5e2JF3"]
    assert MARK == "nl_written_by_ff71337ff6bf"


def test_a_mark_vouches_for_one_name_and_one_value():
    marks = Marks.parse(Marks.parse([""] * 4).texts({"x": np.ones(4, np.int64)}))
    found = np.array([1, 1.0, True, "1"], object)
    assert marks.vouch("x", found).tolist() == [True, False, False, False]
    assert not marks.vouch("y", found).any()
    assert not Marks.parse([7, "é" * 9, "a\nb", "short"]).name("x").any()


def test_clean_recognises_values_of_every_kind(driver, cypher):
    add(cypher, [("a", "b")])
    before = snapshot(cypher)
    moment = pd.Timestamp("2024-05-10 10:30:00.25")
    table = values(
        "ab",
        zero=[-0.0, np.nan],
        large=pd.array([-(2**63), None], "Int64"),
        flag=[True, False],
        text=["é\n", ""],
        mixed=[1, "one"],
        numbers=[[1, 2.5], []],
        raw=[b"\0", b""],
        moment=[moment, moment.tz_localize("UTC")],
        day=[moment.date(), moment.time()],
        span=[datetime.timedelta(days=1, microseconds=5), datetime.timedelta(hours=-1.5001)],
    )
    db = people(driver)
    db.write(nodes=table)
    assert db.clean().notes == []
    assert snapshot(cypher) == before


def test_reused_ids_of_the_same_type_and_label_keep_their_values(driver, cypher):
    add(cypher)
    db = people(driver, where="n.id < 'f'", prefix="")
    db.write(values(degree=2), scores())
    reuse_id(cypher, "({id: 'a'})-[x]->()", "(:Company)-[x:KNOWS]->(:Company)", "x.jaccard = 0.5")
    reuse_id(cypher, "(x {id: 'a'})", "(x:Company)", "x:Person, x.id = 'z', x.degree = 2")
    counts = db.write(values("bcde", degree=2), scores(FRIENDS[1:]))
    assert (counts.changed, len(counts.notes)) == (0, 2)
    db.clean()
    assert held(cypher, "degree") == {"z": 2}
    assert len(cypher("MATCH ()-[r {jaccard: 0.5}]->() RETURN r")) == 1


def test_what_left_loses_only_the_values_that_the_job_wrote(driver, cypher):
    add(cypher)
    db = people(driver)
    db.write(values(degree=2, pagerank=0.25))
    cypher("MATCH (n) WHERE n.id IN ['a', 'b'] REMOVE n:Person SET n.id = n.id + '2'")
    cypher("MATCH (n {id: 'a2'}) SET n.nl_degree = 2.0")
    counts = as_planned(cypher, db.write, nodes=values("cde", degree=2, pagerank=0.25))
    assert counts.nodes == Counts(unchanged=3, removed=2)
    assert counts.notes[0].startswith("'nl_degree' was left on 1 node (id ")
    assert "notes" not in counts.to_dict()
    assert (on(cypher, "a2"), on(cypher, "b2")) == ({"nl_degree": 2.0}, {})
    assert set(held(cypher, MARK)) == set("cde")


@pytest.mark.parametrize("own", ["PhD", 2, float("nan")])
def test_in_the_selection_the_job_repairs_its_values_and_leaves_others(driver, cypher, own):
    add(cypher, FRIENDS[:2])
    db = people(driver)
    db.write(values("abc", degree=2, pagerank=0.25))
    cypher("MATCH (n {id: 'a'}) SET n.nl_degree = $own", own=own)
    cypher("CREATE (:Person {id: 'd', nl_degree: $own})", own=own)
    cypher("CREATE (:Person {id: 'e', nl_degree: $own, nl_pagerank: $own})", own=own)
    table = values(degree=3, pagerank=0.25)
    counts = as_planned(cypher, db.write, nodes=table)
    assert counts.nodes == Counts(created=1, updated=3, skipped=1)
    assert "was not written on 2 nodes" in counts.notes[0]
    assert (on(cypher, "a")["nl_degree"], on(cypher, "d")["nl_pagerank"]) == (3, 0.25)
    assert db.write(table).changed == 0
    db.clean()
    assert str(held(cypher, "nl_degree")) == str(dict.fromkeys(held(cypher, "nl_degree"), own))
    assert (set(held(cypher, "nl_degree")), set(held(cypher, "nl_pagerank"))) == (set("de"), {"e"})


@pytest.mark.parametrize("removing", [False, True])
def test_a_value_that_commits_after_the_comparison_is_kept(driver, cypher, removing):
    add(cypher)
    db = people(driver)
    db.write(values("abcde" if removing else "abcd"))
    job = threading.Thread(target=db.clean if removing else lambda: db.write(values()))
    with driver.session() as session, session.begin_transaction() as application:
        application.run("MATCH (n {id: 'e'}) SET n.nl_pagerank = 'mine'").consume()
        job.start()
        wait_until_blocked(driver)
    job.join()
    assert on(cypher, "e") == {"nl_pagerank": "mine"}
    assert set(held(cypher, MARK)) == set("" if removing else "abcd")


def test_a_mark_is_never_an_attribute_or_a_measure(driver, cypher):
    add(cypher)
    db = people(driver, prefix="")
    db.write(values())
    assert db.property_names() == []
    with pytest.raises(InputError, match="Rename"):
        db.write(values(**{mark_name("any job"): 1}))


def test_of_two_new_jobs_with_one_name_for_their_values_the_later_is_refused(driver, cypher):
    add(cypher)
    slow = people(driver, job="slow")
    with pytest.raises(ConflictError, match="'quick'"), slow.job(node_properties=["pagerank"]):
        people(driver, job="quick").write(values(pagerank=1))
        slow.write(values(pagerank=2))
    assert set(held(cypher, "nl_pagerank").values()) == {1}


@pytest.mark.parametrize(
    "damage",
    [
        "j.node_ids = 7, j.relationship_ids = null",
        "j.node_ids = left(j.node_ids, size(j.node_ids) - 6), j.relationship_ids = 'é é'",
        "j.node_ids = 'copied' + j.node_ids, j.relationship_ids = 'copied' + j.relationship_ids",
        "j.mark = 'id', j.labels = 3",
        "j.node_properties = j.node_properties + 'id', j.node_keys = 1, j.node_marks = 1",
    ],
)
def test_clean_copes_with_a_damaged_job_node(driver, cypher, damage):
    add(cypher)
    cypher("MATCH (n {id: 'a'}) SET n:Old")
    people(driver, prefix="x_").write(values(), scores())
    cypher("MATCH (n:Old) REMOVE n:Person")
    cypher(f"MATCH (j:NeolinkJob) SET {damage}")
    people(driver).clean()
    assert [list(row["values"]) for part in snapshot(cypher)[:2] for row in part] == (
        [["id"]] * 5 + [[]] * 4
    )


def test_damaged_names_stop_their_own_job_only(driver, cypher):
    add(cypher)
    people(driver).write(values())
    cypher("MATCH (j:NeolinkJob) SET j.node_properties = 5")
    with pytest.raises(InputError, match="node_properties is no list"):
        people(driver).clean()
    with pytest.raises(ConflictError, match="did not write"):
        people(driver, job="other").write(values())


def test_the_applications_properties_on_suggestions_stay(driver, cypher):
    add(cypher)
    db, table = people(driver), lists(("a", "c", 0.5))
    db.write(suggestions=table.assign(paths=1), all_sources=True)
    db.write(suggestions=table, all_sources=True)
    cypher("MATCH ()-[s:SUGGESTED]->() SET s.paths = 'mine'")
    assert db.write(suggestions=table, all_sources=True).changed == 0
    with pytest.raises(ConflictError, match="'paths'"):
        db.write(suggestions=table.assign(paths=1))
    assert cypher("MATCH ()-[s:SUGGESTED]->() RETURN s.paths AS paths") == [{"paths": "mine"}]


TEAM = {"where": "n.team = $t", "params": {"t": 1}, "prefix": ""}


def write_as_format_1(cypher):
    """What release 8399a6e stored for the job `TEAM`, captured but for the ids."""
    add(cypher)
    cypher("MATCH (n:Person)-[r]-() SET n.team = 1, n.degree = 2, r.jaccard = 0.5")
    add(cypher, [("a", "c")], "SUGGESTED {job: 'Person-KNOWS', score: 0.5, rank: 1}")
    anchor = cypher("CREATE (j:NeolinkJob) RETURN elementId(j) AS id")[0]["id"]
    nodes = cypher("MATCH (n:Person) RETURN id(n) AS id, n.id AS key ORDER BY id")
    links = cypher("MATCH ()-[r:KNOWS]->() RETURN id(r) AS id ORDER BY id")
    key_bytes = dict(zip("abcde", base64.b64decode("Q/lvzFo="), strict=True))

    def packed(rows):
        gaps = np.diff([row["id"] for row in rows], prepend=0).astype("<i8")
        return f"{anchor} {base64.b64encode(zlib.compress(gaps.tobytes(), 3)).decode()}"

    fields = {
        **{"name": "Person-KNOWS", "format": 1, "labels": ["Person"], "nodes": 5, "edges": 4},
        "selection": '{"label": ["Person"], "params": "7022624830f97ca5", "rel": ["KNOWS"], '
        '"where": "n.team = $t"}',
        **{"node_properties": ["degree"], "recurring_node_properties": ["degree"]},
        **{"node_ids": packed(nodes), "node_keys": ["id"]},
        "node_marks": base64.b64encode(bytes(key_bytes[row["key"]] for row in nodes)).decode(),
        **{"relationship_properties": ["jaccard"], "relationship_types": ["KNOWS"]},
        **{"recurring_relationship_properties": ["jaccard"], "relationship_ids": packed(links)},
        **{"suggestion_properties": ["score", "rank"], "suggested_types": ["SUGGESTED"]},
    }
    cypher("MATCH (j:NeolinkJob) SET j = $fields, j.finished_at = datetime()", fields=fields)


@pytest.mark.parametrize("copied", [False, True])
def test_a_format_1_job_is_taken_over_whole(driver, cypher, copied):
    write_as_format_1(cypher)
    if copied:
        cypher("MATCH (j:NeolinkJob) SET j.node_ids = '1' + j.node_ids")
        cypher("MATCH (j:NeolinkJob) SET j.relationship_ids = '1' + j.relationship_ids")
    db = people(driver, **TEAM)
    assert str(db.clean(dry_run=True)) == (
        "nodes: 5 removed; relationships: 4 removed; suggestions: 1 removed"
    )
    counts = as_planned(cypher, db.write, nodes=values(degree=[1, 2, 2, 2, 1]))
    assert (str(counts), counts.notes) == ("nodes: 2 updated, 3 unchanged", [])
    assert str(db.write(relationships=scores())) == "relationships: 4 unchanged"
    db.clean()
    assert [row["values"] for row in snapshot(cypher)[1]] == [{}] * 4
    assert [on(cypher, key) for key in "abcde"] == [{"team": 1}] * 5


def test_a_format_1_job_leaves_what_it_cannot_be_sure_of(driver, cypher):
    write_as_format_1(cypher)
    reuse_id(cypher, "({id: 'd'})-[x]->()", "(:Company)-[x:KNOWS]->(:Company)", "x.jaccard = 0.5")
    # The same id and key under another label, and the same id and label with another key.
    cypher("MATCH (n {id: 'e'}) REMOVE n:Person SET n:Company")
    cypher("MATCH (n {id: 'd'}) SET n.id = 'z'")
    cypher("MATCH (n {id: 'a'}) SET n.team = 2")
    counts = as_planned(cypher, people(driver, **TEAM).clean)
    assert str(counts) == "nodes: 3 removed; relationships: 2 removed; suggestions: 1 removed"
    assert [note.split(" (")[0] for note in counts.notes] == [
        "'degree' was left on 2 nodes",
        "'jaccard' was left on 2 relationships",
    ]
    assert held(cypher, "degree") == {"e": 2, "z": 2}
    assert len(cypher("MATCH (:Company)-[r {jaccard: 0.5}]->() RETURN r")) == 1


def test_an_interrupted_takeover_is_finished_by_the_next_run(driver, cypher, monkeypatch):
    write_as_format_1(cypher)
    commit, commits = batch_writer.Writer.commit, count()

    def interrupted(self, work):
        if next(commits) == 3:
            raise KeyboardInterrupt
        return commit(self, work)

    with monkeypatch.context() as patch, pytest.raises(WriteInterrupted):
        patch.setattr(batch_writer, "BATCH_ROWS", 1)
        patch.setattr(batch_writer.Writer, "commit", interrupted)
        people(driver, job="Person-KNOWS").clean()
    assert 0 < len(held(cypher, MARK)) < 5
    counts = people(driver, **TEAM).clean()
    assert (counts.nodes, counts.relationships) == (Counts(removed=5), Counts(removed=4))
    assert held(cypher, MARK) == {}


class Application:
    """Makes random changes, and signs its own values so that the test can tell them."""

    def __init__(self, cypher, prefix, seed):
        self.cypher, self.prefix, self.random = cypher, prefix, random.Random(seed)
        self.serials = count(100)

    def change(self):
        own = f"{self.prefix}degree"
        node = "MATCH (n:!NeolinkJob) WITH n ORDER BY n.id SKIP $a LIMIT 1"
        two = f"{node} MATCH (m:!NeolinkJob) WHERE m <> n WITH n, m ORDER BY m.id SKIP $b LIMIT 1"
        statement = self.random.choice(
            [
                f"{node} DETACH DELETE n",
                f"CREATE (:Person {{id: $new, team: $team, {own}: $value}})",
                f"CREATE (:Company {{id: $new, {own}: $value}})",
                f"{two} CREATE (n)-[:KNOWS {{{self.prefix}jaccard: $value}}]->(m)",
                f"{two} CREATE (n)-[:KNOWS]->(m)",
                f"{node} SET n = {{id: $new, team: $team, {own}: $value}}",  # as a reused id is
                f"{node} MATCH (n)-[r:KNOWS]-() SET r = {{{self.prefix}jaccard: $value}}",
                f"{node} SET n.id = $new",
                f"{node} SET n.team = $team",
                f"{node} REMOVE n:Person SET n:Company, n.{own} = $value",
                f"{two} MATCH (n:Person), (m:Person) CALL (n, m) {{ MATCH (m)-[r:KNOWS]->(k) "
                "CREATE (n)-[s:KNOWS]->(k) SET s = properties(r) } "
                "SET n = properties(m) DETACH DELETE m",
            ]
        )
        serial, (a, b) = next(self.serials), self.random.choices(range(12), k=2)
        team = self.random.choice([1, 2, 3])
        self.cypher(statement, a=a, b=b, team=team, new=serial, value=f"own {serial}")

    def data(self):
        """Every property but the jobs' marks and numbers."""
        nodes, relationships, _ = snapshot(self.cypher)
        return {
            (row["id"], name): value
            for row in nodes + relationships
            for name, value in row["values"].items()
            if not (is_mark(name) or isinstance(value, float))
        }


@pytest.mark.parametrize(("seed", "prefix"), [(0, "nl_"), (1, "")])
def test_no_property_changes_that_a_job_did_not_write(driver, cypher, seed, prefix):
    add(cypher, list(pairwise(range(30))))
    cypher("MATCH (n:Person) SET n.team = n.id / 15 + 1")
    application = Application(cypher, prefix, seed)
    tenants = [
        people(driver, where="n.team = $t", params={"t": team}, job=f"t{team}", prefix=prefix)
        for team in (1, 2)
    ]

    def run(db):
        graph, value = db.read(), application.random.random()
        nodes = pd.DataFrame({"degree": value, "pagerank": value}, graph.keys.index)
        tables = {"nodes": nodes, "relationships": graph.edges.assign(jaccard=value)}
        before = application.data()
        assert db.write(**tables, force=True, dry_run=True) == db.write(**tables, force=True)
        assert application.data() == before

    for db in tenants:
        run(db)
    for _ in range(4):
        for _ in range(8):
            application.change()
        run(application.random.choice(tenants))
    before = application.data()
    assert any(str(value).startswith("own") for value in before.values())
    for db in tenants:
        db.clean()
    nodes, relationships, _ = snapshot(cypher)
    assert sum(len(row["values"]) for row in nodes + relationships) == len(before)
    assert application.data() == before
