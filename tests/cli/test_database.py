import socket
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import neolink as nl
from neolink.neo4j.write.ownership_marks import is_mark
from tests.cli.helpers import PEOPLE, on_one_version, pairs, teams
from tests.neo4j.helpers import held, snapshot, suggested

pytestmark = pytest.mark.usefixtures("driver", "neo4j_env")
QUICK = f"{PEOPLE} --score rooted_pagerank"


@pytest.fixture
def loaded(cli, driver, neo4j_env):
    cli(f"load edges.csv --nodes nodes.csv {PEOPLE} --write")


def stored(cypher, pattern, *columns):
    rows = cypher(f"MATCH {pattern} RETURN a.id AS source, b.id AS target, properties(r) AS values")
    table = pd.DataFrame([row | row["values"] for row in rows]).drop(columns="values")
    return table.sort_values(["source", *columns], ignore_index=True)


def lists_in(cypher):
    return stored(cypher, "(a)-[r:SUGGESTED]->(b)", "rank")


def names_on(cypher, pattern):
    names = cypher(f"MATCH {pattern} UNWIND keys(x) AS name RETURN DISTINCT name")
    ours = {row["name"] for row in names if row["name"].startswith("nl_")}
    return {name for name in ours if not is_mark(name)}


def test_load_run_again_and_clean(cli, cypher):
    load = f"load edges.csv --nodes nodes.csv {PEOPLE}"
    assert "Add --write" in cli(load).out and snapshot(cypher) == ([], [], None)
    cli(f"{load} --write")
    assert cli(f"{load} --write --json").json["written"]["relationships"]["created"] == 0
    users_own = snapshot(cypher, jobs=True)

    planned = cli(f"run {PEOPLE} --save-model m --json").json
    assert planned["dry_run"] and snapshot(cypher, jobs=True) == users_own
    done = cli(f"run {PEOPLE} --model m --write --out lists.parquet --json").json
    assert done["written"] == planned["written"] and done["written"]["relationships_added"] == 600
    assert {"check", "read", "scores", "suggest", "measures", "write"} < done["seconds"].keys()

    with nl.Neo4j(label="Person", rel="KNOWS", key="id") as db:
        graph = db.read()
    for name, values in nl.centralities(graph).items():
        assert held(cypher, f"nl_{name}") == values.to_dict()
    ties = nl.pair_scores(graph).set_index(["source", "target"]).add_prefix("nl_").reset_index()
    in_neo4j = stored(cypher, "(a)-[r:KNOWS]-(b) WHERE a.id < b.id", "target")
    assert_frame_equal(in_neo4j[ties.columns], ties, check_dtype=False, check_exact=True)
    lists = nl.LinkPredictor.load("m").suggest(graph)
    assert_frame_equal(lists_in(cypher)[lists.columns], lists, check_dtype=False, check_exact=True)
    assert pairs(pd.read_parquet("lists.parquet")) == pairs(lists)

    after = snapshot(cypher)
    assert cli(f"run {PEOPLE} --write --quiet")[1:] == ("", "") and snapshot(cypher) == after
    plan = cli(f"clean {PEOPLE}").out
    assert "would lose 600" in plan and snapshot(cypher) == after
    assert "properties of nodes: 60 removed" in plan
    cli(f"clean {PEOPLE} --write")
    assert snapshot(cypher, jobs=True) == users_own
    assert "no job" in cli(f"clean {PEOPLE}").out


@on_one_version
@pytest.mark.usefixtures("loaded")
class TestOnTheTeams:
    def test_a_query_follows_a_job_that_suggests_linked_pairs(self, cli):
        cli(f"suggest {QUICK} --include-linked --k 1 --sources 1 --write")
        assert len(cli(f"query suggestions key=1 {PEOPLE} --json").json) == 1

    def test_each_command_replaces_only_its_own_results(self, cli, cypher):
        def written():
            return names_on(cypher, "(x:Person)"), names_on(cypher, "()-[x:KNOWS]->()")

        cli(f"suggest {QUICK} --write")
        lists = suggested(cypher)
        assert len(lists) == 600 and written() == (set(), set())
        cli(f"enrich {PEOPLE} --measures degree,hits --scores none --write")
        cli(f"enrich {PEOPLE} --measures none --scores jaccard --write")
        cli(f"suggest {QUICK} --write")
        assert written() == ({"nl_degree", "nl_hub", "nl_authority"}, {"nl_jaccard"})
        cli(f"cluster {PEOPLE} --k 3 --write")
        assert "nl_degree" in cli(f"cluster {PEOPLE} --name degree --write", code=2).err
        cli(f"run {QUICK} --measures degree --scores none --write")
        assert written() == ({"nl_degree", "nl_cluster"}, set()) and suggested(cypher) == lists

    def test_a_few_sources_and_the_best_pairs(self, cli, cypher):
        cli(f"suggest {QUICK} --k 2 --write")
        assert len(cli(f"suggest {QUICK} --sources 3,4 --json").json["tables"]["suggestions"]) == 20
        cli(f"suggest {QUICK} --sources 3 --min-score 9 --write")
        assert set(lists_in(cypher)["source"]) == set(range(60)) - {3}
        cli(f"suggest {QUICK} --n 7 --write")
        best = lists_in(cypher)
        assert len(best) == 7 and (best.groupby("source").cumcount() + 1).equals(best["rank"])

    def test_rules_hold_for_a_saved_model_on_a_later_graph(self, cli, cypher):
        cli(f"suggest {PEOPLE} --properties team --save-model m --write")
        (a, b), (c, d), (e, f) = lists_in(cypher).iloc[[0, 200, 400], :2].to_numpy().tolist()
        for kind, u, v in (("BLOCKED", b, a), ("DISMISSED", c, d), ("KNOWS", e, f)):
            cypher(f"MATCH (u {{id: $u}}), (v {{id: $v}}) CREATE (u)-[:{kind}]->(v)", u=u, v=v)
        assert "'team'" in cli(f"run {PEOPLE} --model m --write", code=2).err
        assert names_on(cypher, "()-[x:KNOWS]->()") == set()

        later = f"suggest {PEOPLE} --properties team --model m --exclude BLOCKED --write"
        cli(later)
        lists = pairs(lists_in(cypher))
        assert len(lists) == 600 and not lists & {(a, b), (b, a), (c, d), (e, f), (f, e)}
        rules = "--within team --source-where n.active --target-where 'n.id < $most'"
        cli(f"{later} {rules} --params most=40")
        lists = pairs(lists_in(cypher))
        assert lists and all(u // 10 == v // 10 and u % 2 == 0 and v < 40 for u, v in lists)

    def test_queries(self, cli, cypher):
        cli(f"run {QUICK} --write")
        first = lists_in(cypher).query("source == 5")["target"].tolist()
        assert [row["suggestion"] for row in cli("query suggestions key=5 --json").json] == first
        cli(f"query dismiss key=5 other={first[0]} {PEOPLE}", code=2)
        cli(f"query dismiss key=5 other={first[0]} {PEOPLE} --write")
        assert cli("query suggestions key=5 --out -").table["suggestion"].tolist() == first[1:]
        assert cli("query freshness --run").out.splitlines()[1].startswith("Person-KNOWS")

    def test_predictions_are_written_and_never_become_features(self, cli, cypher):
        cypher("MATCH (n:Person) WHERE n.id % 3 = 0 REMOVE n.team")
        cypher("MATCH (n:Person) WHERE n.id % 3 > 0 SET n.size = n.id * 1.5")
        classify = f"classify {PEOPLE} --target team --write --json"
        first = cli(classify).json
        with nl.Neo4j(label="Person", rel="KNOWS", key="id") as db:
            expected = nl.classify_nodes(db.read(properties=db.property_names()), "team").table
        assert held(cypher, "nl_prediction") == expected["prediction"].to_dict()
        assert held(cypher, "nl_probability") == pytest.approx(expected["probability"].to_dict())

        cli(f"enrich {PEOPLE} --job other --prefix x_ --write")
        second = cli(classify).json
        assert second["metrics"] == first["metrics"]
        assert second["written"]["nodes"]["unchanged"] == 60
        assert "own results" in cli(f"suggest {PEOPLE} --properties x_degree", code=2).err

        cli(f"classify {PEOPLE} --target team --name team --write")
        cli(f"regress {PEOPLE} --target size --estimator linear --write")
        assert names_on(cypher, "(x:Person)") == {"nl_prediction", "nl_team", "nl_team_probability"}

    def test_a_report_reads_its_captions(self, cli, cypher):
        cypher("MATCH (n:Person) SET n.name = 'member ' + n.id")
        cli(f"report {QUICK} --caption name --clusters team --no-evaluation")
        assert "member 17" in Path("report.html").read_text()

    def test_a_report_says_which_model_it_judges(self, cli):
        cli(f"suggest {PEOPLE} --save-model m")
        cli(f"report {PEOPLE} --model m")
        assert "The evaluation is of a new model" in Path("report.html").read_text()

    def test_refusals_have_their_own_exit_codes(self, cli, cypher):
        enrich = f"enrich {PEOPLE} --measures degree --scores none --write"
        cli(enrich)
        with nl.Neo4j(label="Person", rel="KNOWS", key="id") as db, db.job():
            assert "already running" in cli(enrich, code=5).err
        assert "--prefix" in cli(f"{enrich} --job second", code=4).err
        cypher("MATCH (n:Person) WHERE n.id > 20 DETACH DELETE n")
        assert "--force" in cli(enrich, code=4).err
        cli(f"{enrich} --force")

    def test_selections_that_cannot_work(self, cli):
        assert "'Person'" in cli("run --label Persn --rel KNOWS --key id", code=2).err
        assert "empty" in cli(f"run {PEOPLE} --where 'n.id < 0'", code=2).err
        keyless = "enrich --label Person --rel KNOWS"
        assert "--key" in cli(f"{keyless} --write", code=2).err
        assert len(cli(f"{keyless} --out -").table) == 60

    def test_a_machine_that_is_too_small_is_told_before_the_read(self, cli, monkeypatch):
        monkeypatch.setattr("neolink.runtime.memory._cgroup_limits", lambda: [10**8])
        line = f"suggest {QUICK} --properties misspelt"  # Only the read would find this out.
        assert "allows 0.1 GB" in cli(line, code=7).err
        assert "GB are free" in cli(f"suggest {QUICK} --force --quiet").err

    def test_logins(self, cli, server, monkeypatch):
        monkeypatch.setenv("NEO4J_PASSWORD", "wrong-s3cret")
        error = cli(f"run {PEOPLE} --write", code=3).err
        assert "password" in error and "s3cret" not in error
        Path("aura.env").write_text(f"NEO4J_URI={server.uri}\nNEO4J_PASSWORD={server.password}\n")
        with_password = server.uri.replace("://", f"://neo4j:{server.password}@")
        for login in ("--env-file aura.env", f"--uri {with_password}"):
            result = cli(f"suggest {QUICK} {login}")
            assert "600 created" in result.out and server.password not in result.out + result.err
        with socket.socket() as unheard:
            unheard.bind(("127.0.0.1", 0))
            address = f"bolt://127.0.0.1:{unheard.getsockname()[1]}"
            assert "Cannot reach" in cli(f"run {PEOPLE} --uri {address}", code=3).err
            early = cli(f"run {PEOPLE} --uri {address} --out no/lists.csv", code=2)
            assert "no folder" in early.err  # Paths are checked before a server is asked.


@on_one_version
def test_loading_asks_before_it_merges_two_tenants(cli, cypher):
    Path("edges.csv").write_text("source,target\n1,2\n")
    load = f"load edges.csv --nodes nodes.csv {PEOPLE} --write"
    Path("nodes.csv").write_text("id,tenant,size\n1,1.1,NA\n2,1.10,3\n")
    assert "'tenant:string'" in cli(load, code=2).err
    for kind, tenants in (("string", ["1.1", "1.10"]), ("float", [1.1, 1.1])):
        Path("nodes.csv").write_text(f"id,tenant:{kind},size\n1,1.1,NA\n2,1.10,3\n")
        cli(load)
        assert held(cypher, "tenant") == dict(zip((1, 2), tenants, strict=True))


@on_one_version
def test_coauthors_via_papers(cli, cypher):
    edges = teams()[0]
    cypher("UNWIND range(0, 59) AS id CREATE (:Author {id: id})")
    cypher(
        "UNWIND $rows AS row MATCH (a:Author {id: row[0]}), (b:Author {id: row[1]}) "
        "CREATE (a)-[:WROTE]->(:Paper {year: 2000 + (row[0] * 7 + row[1]) % 20})<-[:WROTE]-(b)",
        rows=edges.to_numpy().tolist(),
    )
    authors = "--label Author --rel WROTE --via Paper --key id"
    assert "nowhere" in cli(f"run {authors} --scores jaccard --write", code=2).err
    assert "No pair scores" in cli(f"run {authors} --time year --write").out
    lists = lists_in(cypher)
    assert len(lists) == 600 and not pairs(lists) & pairs(edges)
    expected = nl.pair_scores(nl.read_edges("edges.csv"), lists)
    assert lists["common_neighbors"].tolist() == expected["common_neighbors"].tolist()
    cli(f"enrich {authors} --out-relationships ties.csv --write")
    assert len(pd.read_csv("ties.csv")) == len(edges)


@on_one_version
def test_users_and_items_with_overlapping_keys(cli, cypher):
    Path("bought.csv").write_text("user_id,item_id\n1,1\n2,1\n2,2\n3,3\n")
    buyers = "--label Buyer --rel BOUGHT --key id"
    assert "--target-label" in cli(f"load bought.csv {buyers} --write", code=2).err
    cli(f"load bought.csv {buyers} --target-label Item --write")
    cli(f"run {buyers} --target-label Item --k 1 --write")
    assert "rp3beta" in cli(f"run {buyers} --target-label Item --score jaccard --write", code=2).err
    lists = stored(cypher, "(a:Buyer)-[r:SUGGESTED]->(b:Item)")
    assert len(lists) == len(suggested(cypher)) == 3 and (1, 2) in pairs(lists)
