"""A job is stated once, and every command follows it."""

import json
from pathlib import Path

import pytest

import neolink as nl
from neolink.neo4j.errors import ConflictError
from tests.cli.helpers import PEOPLE, on_one_version, pairs
from tests.cli.test_database import lists_in, names_on
from tests.neo4j.helpers import snapshot

pytestmark = [on_one_version, pytest.mark.usefixtures("loaded")]
STAGES = "--score rooted_pagerank --k 3 --measures degree --scores none"
RULES = "--within team --exclude BLOCKED --target-where 'n.id < $most' --params most=57"
FILE = """
[jobs.home]
label = "Person"
rel = "KNOWS"
key = "id"
within = "team"
score = "jaccard"
measures = "degree"

[jobs.active]
label = "Person"
rel = "KNOWS"
key = "id"
source_where = "n.active"
score = "jaccard"
k = 1
measures = []
scores = []
out = "active.csv"
"""


@pytest.fixture
def kept_schema():
    return ("neolink_job_name",)


@pytest.fixture
def loaded(cli, driver, neo4j_env):
    cli(f"load edges.csv --nodes nodes.csv {PEOPLE} --write")


@pytest.fixture
def home(cli, loaded):
    cli(f"run {PEOPLE} {STAGES} {RULES} --job home --write")


def status(cli, name="home"):
    [job] = cli(f"jobs --job {name} --json").json
    return job


def obeys(table):
    return len(table) and all(u // 10 == v // 10 and v < 57 for u, v in pairs(table))


@pytest.mark.usefixtures("home")
def test_the_name_alone_serves_every_command(cli, cypher):
    before = snapshot(cypher)
    assert cli("run --job home --write --json").json["written"]["suggestions"]["updated"] == 0
    cli("suggest --job home --sources 17,42 --write")
    cli("enrich --job home --write")
    assert snapshot(cypher) == before and obeys(lists_in(cypher))
    assert len(cli("query suggestions key=17 --job home --json").json) == 3
    assert "u.team = v.team" in cli("query suggestions --job home").out
    assert "Lists of 3" in cli("evaluate --job home").out
    cli("report --job home --no-evaluation")
    cli("cluster --job home --k 2 --write")
    assert cli("load edges.csv --job home --json").json["written"]["relationships"]["created"] == 0
    with nl.Neo4j(job="home") as db:
        assert obeys(nl.top_pairs(db.read(), "jaccard")) and db.selection.within == "team"
    assert "Did you mean 'home'" in cli("suggest --job hom", code=2).err
    cli("clean --job home --write")
    assert names_on(cypher, "(x)") == set() and cli("jobs --json").json == []


def test_a_command_that_leaves_out_a_rule_still_follows_it(cli, cypher):
    cli(f"run {PEOPLE} {STAGES} {RULES} --include-linked --write")
    refresh = cli(f"suggest {PEOPLE} --sources 17,42 --k 20 --write")
    assert "From the job: " in refresh.out and "within = 'team'" in refresh.out
    lists = lists_in(cypher)
    assert obeys(lists) and (lists["source"] == 17).sum() == 9
    assert len(cli(f"query suggestions key=17 {PEOPLE} --json").json) == 9
    with nl.Neo4j(label="Person", rel="KNOWS", key="id") as db:
        assert obeys(nl.top_pairs(db.read(), "jaccard"))
        nl.run(db, sources=[5], measures=None, scores=None, write=True)
    assert obeys(lists_in(cypher)) and status(cli, "Person-KNOWS")["definition"]["k"] == 3


def test_a_job_that_no_run_has_stated_keeps_the_rules_of_its_writes(cli, cypher):
    cli(f"cluster {PEOPLE} --k 2 --properties team --write")
    job = status(cli, "Person-KNOWS")
    assert job["status"] == "no full run" and job["definition"].keys() == {"label", "rel", "key"}
    cli(f"suggest {PEOPLE} --score rooted_pagerank {RULES} --write")
    cli(f"suggest {PEOPLE} --score rooted_pagerank --sources 17,42 --write")
    assert obeys(lists_in(cypher)) and status(cli, "Person-KNOWS")["status"] == "ok"
    assert "would become" in cli(f"suggest {PEOPLE} --target-where true --write", code=4).err


@pytest.mark.usefixtures("home")
def test_flags_add_a_rule_for_one_call(cli, cypher):
    before, definition = lists_in(cypher), status(cli)["definition"]
    cli("suggest --job home --source-where 'n.id = 17' --target-where n.active --k 2 --write")
    lists = lists_in(cypher)
    own = lists[lists["source"] == 17]
    assert obeys(lists) and own["target"].tolist() == [16]
    assert pairs(lists) - pairs(own) == pairs(before[before["source"] != 17])
    part = cli("suggest --job home --where 'n.id < 15' --out -").table
    assert obeys(part) and part["source"].max() == 14
    assert "--job" in cli("enrich --job home --where 'n.id < 15' --write", code=4).err
    assert status(cli)["definition"] == definition


@pytest.mark.usefixtures("home")
def test_a_flag_that_conflicts_is_refused(cli, cypher):
    before = snapshot(cypher, jobs=True)
    for flags in (
        *("--within active", "--params most=99", "--directed", "--include-linked", "--prefix x_"),
        *("--rel MET", "--key team", "--dismissed-type NO", "--label Robot --rel KNOWS"),
    ):
        assert "conflicts with the job 'home'" in cli(f"suggest --job home {flags} --write", 4).err
    assert "conflicts" in cli("query suggestions key=1 --job home --include-linked", code=4).err
    assert snapshot(cypher, jobs=True) == before


@pytest.mark.usefixtures("home")
def test_a_run_loses_a_rule_only_when_told_to(cli, cypher):
    run, before = f"run {PEOPLE} {STAGES} --job home --write", snapshot(cypher)
    for old, new, difference in [
        ("--within team", "", "within = 'team' would be dropped"),
        ("BLOCKED", "MUTED", "exclude = 'BLOCKED' would become 'MUTED'"),
        ("n.id <", "n.id <=", "target_where = 'n.id < $most' would become 'n.id <= $most'"),
        ("57", "58 --force", "params.most = 57 would become 58"),
    ]:
        error = cli(f"{run} {RULES.replace(old, new)}", code=4).err
        assert difference in error and "--redefine" in error
    db = nl.Neo4j(label="Person", rel="KNOWS", key="id", job="home")
    with db, pytest.raises(ConflictError, match="would be dropped"):
        nl.run(db)
    assert snapshot(cypher) == before
    cli(f"{run} {RULES} --exclude MUTED --directed")
    assert status(cli)["definition"]["exclude"] == ["BLOCKED", "MUTED"]
    cli("run --job home --target-where 'n.id > 1' --k 2 --redefine --write")
    assert {"within": "team", "k": 2}.items() < status(cli)["definition"].items()
    cli(f"{run} --redefine")
    assert "within" not in status(cli)["definition"] and not obeys(lists_in(cypher))


@pytest.mark.usefixtures("home")
def test_a_run_that_cannot_read_leaves_the_definition(cli):
    definition = status(cli)["definition"]
    cli(f"run {PEOPLE} --job home --within taem --redefine --write", code=2)
    assert status(cli)["definition"] == definition


@pytest.mark.usefixtures("home")
def test_leaving_out_or_mistyping_the_name_does_not_escape_the_rules(cli):
    assert "rules of 'home'" in cli(f"suggest {PEOPLE} --score jaccard").out
    for command in ("suggest --sources 1 --write", "query mutual_neighbors key=1 other=42"):
        for name in ("", "--job hom"):
            assert "rules of 'home'" in cli(f"{command} {PEOPLE} {name}", code=4).err


def test_clean_refuses_flags_that_mean_less_than_the_job_or_another(cli, cypher):
    team = f"{PEOPLE} --where 'n.team = $t' --params"
    cli(f"run {team} t=t1 {STAGES} --write")
    cli(f"run {team} t=t1 {STAGES} --target-where 'n.id > $least' --params least=10 --write")
    before = snapshot(cypher)
    for flags in ("--where n.active", "--label Robot --rel KNOWS", "--within team"):
        assert "its name alone" in cli(f"clean --job Person-KNOWS {flags} --write", code=4).err
    assert "another params" in cli(f"clean {team} t=t2 --write", code=4).err
    assert snapshot(cypher) == before
    changed = cli("run --job Person-KNOWS --params least=11 --redefine --write").out
    assert "params.least = 10 would become 11" in changed
    assert status(cli, "Person-KNOWS")["definition"]["params"] == {"t": "t1", "least": 11}


def test_runs_that_each_skip_the_others_stages(cli, cypher):
    with nl.Neo4j(label="Person", rel="KNOWS", key="id", job="home") as db:
        nights = []
        for _ in range(2):
            nl.run(db, k=None, measures="degree", scores=None, write=True)
            nl.run(db, score="jaccard", measures=None, scores=None, write=True)
            nights.append(status(cli)["finished_at"])
    assert nights[0] < nights[1] and len(lists_in(cypher)) and names_on(cypher, "(x:Person)")
    assert cli("run --job home --json").json["written"]["suggestions"]["unchanged"] == 0


def test_what_counts_as_a_night_can_also_fail(cli, cypher):
    suggest = f"suggest {PEOPLE} --score jaccard --job home --write"
    cli(suggest)
    cli(f"{suggest} --time sinse", code=2)
    assert status(cli)["status"] == "failed"
    cli(f"run {PEOPLE} {STAGES} --job home --write")
    for partial in ("suggest --time sinse", "run --source-where n.actve"):
        cli(f"{partial} --job home --write", code=2)
    assert status(cli)["status"] == "ok"


def test_a_type_that_a_query_adds_does_not_replace_the_usual_block(cli, cypher):
    cli(f"run {PEOPLE} {STAGES} --write")
    query = "query suggestions key=1.0 --job Person-KNOWS --exclude MUTED --json"
    first, *others = cli(query).json
    cypher("MATCH (u {id: 1}), (v {id: $v}) CREATE (v)-[:BLOCKED]->(u)", v=first["suggestion"])
    assert cli(query).json == others


@pytest.mark.usefixtures("home")
def test_a_monitor_sees_a_failed_night(cli, cypher):
    good = status(cli)
    assert (good["status"], good["error"], good["nodes"]) == ("ok", None, 60)
    cypher("MATCH (j:NeolinkJob) SET j.finished_at = j.finished_at - duration('PT30H')")
    for partial in ("suggest --sources 1", "suggest", "enrich", "cluster --k 2", "run --sources 1"):
        cli(f"{partial} --job home --write")
    assert cli("query freshness --job home --run --json").json[0]["hours_ago"] >= 30

    lists = lists_in(cypher)
    cypher("MATCH (n:Person) WHERE n.id > 0 SET n.was = n.team REMOVE n.team")
    for command in ("run", "suggest --sources 3", "run --exclude MUTED --target-where n.active"):
        assert "--force" in cli(f"{command} --job home --write", code=4).err
    failed = status(cli)
    assert failed["status"] == "failed" and "let have a list" in failed["error"]
    assert failed["hours_ago"] >= 30 and failed["error"] in cli("jobs").out
    assert cli("query freshness --job home --run --json").json[0]["failed"]
    assert lists_in(cypher).equals(lists)

    cypher("MATCH (n:Person) WHERE n.id > 0 SET n.team = n.was")
    quality = cli("run --job home --estimator logistic --write").out
    assert status(cli)["status"] == "ok" and status(cli)["quality"] in quality
    cypher("MATCH (j:NeolinkJob) SET j.started_at = datetime()")  # As a killed run leaves it.
    assert "killed" in status(cli)["error"]
    with nl.Neo4j(job="home") as db, db.job():
        assert status(cli)["status"] == "running"


@pytest.mark.usefixtures("home")
def test_a_remembered_definition_is_checked(cli, cypher):
    good, before = status(cli)["definition"], snapshot(cypher)
    ends = "RETURN 1 AS source, 2 AS target"
    for edit, said in [
        ({"where": "true) SET n.x = 1 WITH n WHERE (true"}, "may only read"),
        ({"target_where": "true) OR (true"}, "target_where"),
        ({"cypher": f"CREATE (:Person) {ends}"}, "may only read"),
        ({"cypher": f"LOAD CSV FROM 'file:///absent.csv' AS row {ends}"}, "loads a file"),
        ({"where": "EXISTS { CALL db.labels() YIELD label RETURN label }"}, "calls a procedure"),
        *(({key: "x"}, f"no option '{key}'") for key in ("out", "model", "uri", "scheduler")),
        ({"estimator": "os.system", "score": None}, "no estimator"),
        ({"k": "ten"}, "k must be"),
        ({"label": None}, "no label"),
        ({"params": {"most": {"$type": "file", "value": "x"}}}, "damaged"),
    ]:
        cypher("MATCH (j:NeolinkJob) SET j.definition = $text", text=json.dumps(good | edit))
        assert said in cli("run --job home --write", code=2).err, edit
    for damage in ("{", "[1]", 7):
        cypher("MATCH (j:NeolinkJob) SET j.definition = $text", text=damage)
        assert "damaged" in cli("query accept key=1 other=2 --job home --write", code=2).err
    assert "damaged" in status(cli)["error"] and snapshot(cypher) == before
    cli(f"run {PEOPLE} {STAGES} {RULES} --job home --redefine --write")
    assert status(cli)["definition"] == good


def test_a_node_of_the_users_with_our_label_is_no_job(cli, cypher):
    cypher("CREATE (:NeolinkJob), (:NeolinkJob {name: 7})")
    cli(f"run {PEOPLE} {STAGES} --write")
    assert [job["name"] for job in cli("jobs --json").json] == ["Person-KNOWS"]
    cli(f"clean {PEOPLE} --write")
    assert len(cypher("MATCH (j:NeolinkJob) RETURN j")) == 2


def test_a_block_type_that_is_absent_or_misspelt(cli, cypher):
    suggest = f"suggest {PEOPLE} --score jaccard --exclude"
    assert "No BLOCKS relationship" in cli(f"{suggest} BLOCKS").out
    cypher("MATCH (a {id: 1}), (b {id: 2}) CREATE (a)-[:BLOCKED]->(b), (a)-[:HAS_MUTED]->(b)")
    for wrong in ("BLOCKS", "BLOCK", "blocking", "IS_BLOCKED_BY", "MUTES"):
        assert "Did you mean" in cli(f"{suggest} {wrong}", code=2).err
    assert "No UNBLOCKED relationship" in cli(f"{suggest} BLOCKED,UNBLOCKED").out
    assert "as a list" in cli(f"""{suggest} '"BLOCKED,HAS_MUTED"'""", code=2).err
    cli(f"run {PEOPLE} {STAGES} --exclude BLOCKED --job home --write")
    cypher("MATCH (a)-[r:BLOCKED]->(b) DELETE r CREATE (a)-[:WAS_BLOCKED]->(b)")
    assert "No BLOCKED relationship" in cli("run --job home --write").out


def test_a_file_runs_its_jobs(cli, cypher):
    Path("neolink.toml").write_text(FILE)
    cli("suggest --config neolink.toml --job home --sources 2 --target-where n.active --write")
    assert "--job" in cli("evaluate --config neolink.toml", code=2).err
    assert "Did you mean 'home'" in cli("run --config neolink.toml --job hom", code=2).err
    done = cli("run --config neolink.toml --write --json").json["jobs"]
    assert [job["job"] for job in done] == ["home", "active"]
    assert Path("active.csv").read_text().count("\n") == 31
    assert "out" not in status(cli, "active")["definition"]
    assert "u.team = v.team" in cli("query accept --config neolink.toml --job home").out

    cli("run --config neolink.toml --job home --exclude MUTED --k 1 --write")
    assert status(cli)["definition"].keys().isdisjoint({"exclude", "k"})

    Path("neolink.toml").write_text(FILE.replace('within = "team"', "").replace("k = 1", "k = 2"))
    failed, done = cli("run --config neolink.toml --write --json", code=4).json["jobs"]
    assert "within = 'team' would be dropped" in failed["error"]
    assert done["written"]["suggestions"]["created"] == 30


def test_a_file_is_checked_before_anything_connects(cli, monkeypatch):
    monkeypatch.delenv("NEO4J_URI")
    for old, new, said in (("within", "withn", "'within'"), ("[]", '"pagerang"', "'pagerank'")):
        Path("neolink.toml").write_text(FILE.replace(old, new))
        assert said in cli("run --config neolink.toml --write", code=2).err


def test_the_file_of_init_runs_as_it_is(cli, cypher):
    Path("neolink.toml").write_text(cli("init").out)
    name = cli("run --config neolink.toml --write --json").json["job"]
    assert cli(f"query suggestions key=17 --job {name} --json").json
    assert status(cli, name)["quality"].startswith(("NDCG", "Too few"))
