import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import neolink as nl
from neolink.cli.exit_codes import exit_code
from neolink.runtime.dask_runner import ClusterError
from tests.cli.helpers import pairs, teams

BY_SCORE = "suggest edges.csv --score rooted_pagerank"


def test_suggestions_equal_pythons_and_a_saved_model_repeats_them(cli):
    result = cli("suggest edges.csv --k 3 --random-state 2 --save-model teams.model")
    graph = nl.read_edges("edges.csv")
    model = nl.LinkPredictor(random_state=2).fit(graph)
    assert_frame_equal(result.table, model.suggest(graph, k=3), check_dtype=False)
    assert str(model.quality_) in result.err and "train" in result.err

    again = cli("suggest edges.csv --k 3 --model teams.model")
    assert again.out == result.out and "train" not in again.err
    cut = result.table["score"].median()
    few = cli(f"suggest edges.csv --k 3 --model teams.model --sources 4,17 --min-score {cut}").table
    assert pairs(few) == pairs(result.table.query("source in (4, 17) and score >= @cut"))
    best = cli("suggest edges.csv --model teams.model --n 5").table
    assert best["rank"].tolist() == [1, 2, 3, 4, 5]
    assert "directed" in cli("suggest edges.csv --directed --model teams.model", code=2).err


def test_an_estimator_by_name(cli):
    graph = nl.read_edges("edges.csv")
    expected = nl.LinkPredictor("logistic").fit(graph).suggest(graph)
    assert np.allclose(
        cli("suggest edges.csv --estimator logistic").table["score"], expected["score"]
    )


def test_each_table_goes_to_its_file_and_the_summary_to_stdout(cli):
    files = "--out lists.parquet --out-nodes nodes.tsv.gz --out-relationships ties.jsonl"
    result = cli(f"run edges.csv --score jaccard --measures default,hits {files}")
    graph = nl.read_edges("edges.csv")
    assert_frame_equal(
        pd.read_parquet("lists.parquet"), nl.top_pairs(graph, "jaccard", reasons=True)
    )
    nodes = pd.read_csv("nodes.tsv.gz", sep="\t", index_col="key")
    assert np.allclose(
        nodes[["pagerank", "hub"]], nl.centralities(graph, ["pagerank", "hits"]).iloc[:, :2]
    )
    assert np.allclose(pd.read_json("ties.jsonl", lines=True), nl.pair_scores(graph))
    assert f"{graph.n_edges} edges" in result.out and "ties.jsonl" in result.out
    assert result.err == ""


def test_enrich_prints_the_one_table_that_was_asked_for(cli):
    assert list(cli("enrich edges.csv --measures degree").table) == ["key", "degree"]
    assert list(cli("enrich edges.csv --scores jaccard").table) == ["source", "target", "jaccard"]
    scores = cli("enrich edges.csv --measures none --scores katz --beta 0.01 --max-length 1").table
    assert scores["katz"].tolist() == [0.01] * len(teams()[0])


def test_quiet_and_json(cli):
    assert cli(f"{BY_SCORE} --out a.csv --quiet")[1:] == ("", "")
    assert cli(f"{BY_SCORE} --quiet")[1:] == (Path("a.csv").read_text(), "")
    summary = cli(f"{BY_SCORE} --out a.csv --json").json
    assert summary["files"] == [{"what": "suggestions", "path": "a.csv", "rows": 600, "escaped": 0}]
    assert summary["seconds"].keys() == {"read", "suggest", "total"}
    assert len(cli(f"{BY_SCORE} --json").json["tables"]["suggestions"]) == 600
    assert cli("suggest missing.csv --json", code=2).json["exit_code"] == 2


def test_what_was_approximated_is_said(cli, monkeypatch):
    monkeypatch.setattr("neolink.pairs.ranking_heuristics.WALK_BUDGET", 1)
    assert "rooted_pagerank" in cli(f"{BY_SCORE} --json").json["approximated"]
    assert "Approximated rooted_pagerank" in cli(BY_SCORE).err
    assert "Approximated" not in cli(f"{BY_SCORE} --exact").err


def test_rules_on_files(cli):
    free = cli(BY_SCORE).table
    (a, b), (c, d) = free.query("rank == 1").iloc[[0, 30], :2].to_numpy()
    Path("blocked.csv").write_text(f"source,target\n{b},{a}\n")
    Path("dismissed.csv").write_text(f"source,target\n{c},{d}\n")
    ruled = pairs(cli(f"{BY_SCORE} --k 59 --exclude blocked.csv --dismissed dismissed.csv").table)
    assert pairs(cli(f"{BY_SCORE} --k 59").table) - ruled == {(a, b), (b, a), (c, d)}

    rules = "--nodes nodes.csv --within team --source-where active --target-where 'not active'"
    allowed = pairs(cli(f"{BY_SCORE} {rules}").table)
    assert allowed and all(u // 10 == v // 10 and u % 2 < v % 2 for u, v in allowed)
    assert pairs(cli(f"{BY_SCORE} --include-linked").table) & pairs(teams()[0])
    Path("some.txt").write_text("\ufeff7\r\n\r\n 8\r\n")
    assert set(cli(f"{BY_SCORE} --sources-file some.txt --sources 9").table["source"]) == {7, 8, 9}


@pytest.mark.parametrize("option", ["exclude", "dismissed", "context"])
def test_a_rules_file_must_match_the_graph(cli, option):
    rows = "".join(f"u{user},i{(user + step) % 9}\n" for user in range(20) for step in (0, 1))
    Path("shop.csv").write_text(f"user_id,item_id\n{rows}")
    line = f"enrich shop.csv --measures degree --{option} rule.csv"

    def rule(row, count=20, more=""):
        rows = "".join(row.format(user, user % 9) + "\n" for user in range(count))
        Path("rule.csv").write_text(f"source,target\n{rows}{more}")

    for row, count, cause in [
        ("i{1},u{0}", 20, "columns swapped"),
        ("U{0},I{1}", 20, "letter case"),
        ("user{0},i{1}", 20, f"'user0', 'i0'.*leave out --{option}"),
        ("U{0},I{1}", 1, "spelling"),
    ]:
        rule(row, count)
        assert re.search(f"rule.csv: Only 0 of {count} .*{cause}", cli(line, code=2).err)
    rule("u{0},i{1}", 3, "gone,i1\n" * 9)
    assert "9 of 12 pairs in rule.csv" in cli(line).err
    for header in ("source,target", "blocker,blocked", "user1,user2"):
        Path("rule.csv").write_text(f"{header}\n")
        assert "rule.csv" not in cli(line).err


def test_the_summary_counts_the_edges_that_lack_a_value(cli):
    Path("gaps.csv").write_text("source,target,w,t\n1,2,,2020\n2,3,4,NA\n3,4,6,2021\n")
    assert cli("enrich gaps.csv --measures degree --weight w --time t --json").json["notes"] == [
        "No weight 'w' on 1 of 3 edges: each counts as the median, 5.",
        "No time 't' on 1 of 3 edges: each counts as the oldest.",
    ]


def test_context_and_attributes_give_an_isolated_node_its_list(cli):
    edges, nodes = teams()
    edges[~edges.isin([0]).any(axis=1)].to_csv("edges.csv", index=False)
    nodes[["id", "team"]].set_axis(["source", "target"], axis=1).to_csv("club.csv", index=False)
    nodes.assign(nl_team=nodes["team"]).to_csv("nodes.csv", index=False)
    line = "suggest edges.csv --nodes nodes.csv --sources 0 --k 3"
    by_attributes = cli(f"{line} --save-model m").table
    assert (by_attributes["target"] < 10).all()
    assert "nl_team" not in " ".join(nl.LinkPredictor.load("m").feature_importances_.index)
    by_context = cli(f"{line} --properties active --context club.csv").table
    assert (by_context["target"] < 10).all() and set(by_context["basis"]) == {"context"}
    assert "own results" in cli(f"{line} --properties nl_team", code=2).err


def test_keys_stay_text_in_spreadsheets_and_terminals(cli):
    Path("odd.csv").write_text("source,target\n=1+1,007\n007,@ann\n@ann,[red]\x1b[2J\n")
    result = cli("enrich odd.csv --measures degree --out odd.tsv")
    assert "1 cells that a spreadsheet would run are escaped" in result.out
    assert {"'=1+1", "007", "@ann"} < set(pd.read_csv("odd.tsv", sep="\t", dtype=str)["key"])
    error = cli("enrich 'no[red]\x1b[2J\n.csv'", code=2).err
    assert "[red]" in error and "\x1b" not in error
    Path("edges.csv").rename("\x1b[2J.csv")
    assert "\\x1b[2J.csv" in cli("enrich '\x1b[2J.csv' --out a.csv").out


def test_a_files_warning_is_one_line_even_when_quiet(cli):
    Path("odd.csv").write_text("source,target\nBob,bob\nbob,ann\n")
    assert cli("enrich odd.csv --quiet").err.startswith("neolink: warning: 2 keys differ")
    assert len(cli("enrich odd.csv --json").json["warnings"]) == 1


def test_evaluate(cli):
    edges = teams()[0]
    edges.iloc[::8].to_csv("later.csv", index=False)
    edges.drop(edges.index[::8]).to_csv("edges.csv", index=False)
    result = cli("evaluate edges.csv --hidden later.csv --k 5 --out figures.csv")
    expected = nl.evaluate(nl.read_edges("edges.csv"), hidden=edges.iloc[::8], k=5)
    assert np.allclose(pd.read_csv("figures.csv", index_col="method"), expected)
    assert f"{expected.loc['model', 'ndcg']:.3f}" in result.out and "degree" in result.out


def test_the_evaluations_tables_fit_a_terminal(cli):
    rows = [row for row in cli("evaluate edges.csv").out.splitlines() if row.startswith("method")]
    assert len(rows) == 3 and max(map(len, rows)) <= 80


def test_evaluate_over_time(cli):
    edges = teams()[0].sample(frac=1, random_state=0)
    edges.assign(year=np.arange(len(edges)) // 20 + 2000).to_csv("edges.csv", index=False)
    found = cli("evaluate edges.csv --time year --split-at 2008 --json").json["evaluation"]
    assert found["hidden_links"] == len(edges) - 180 and found["methods"][0]["method"] == "model"


def test_learning_on_nodes(cli):
    nodes = teams()[1].assign(floor=lambda table: table["id"] // 10)
    nodes.iloc[::2].to_csv("nodes.csv", index=False)
    graph, files = nl.read_edges("edges.csv", nodes="nodes.csv"), "edges.csv --nodes nodes.csv"

    result = cli(f"classify {files} --target team --columns active --target-column target")
    expected = nl.classify_nodes(graph, "team", columns=["active"])
    assert result.table["prediction"].tolist() == expected.table["prediction"].tolist()
    assert "without_graph" in result.err

    result = cli(f"regress {files} --target floor --features labels --estimator knn --json").json
    expected = nl.regress_nodes(graph, "floor", features="labels", estimator="knn")
    assert result["metrics"][0]["r2"] == pytest.approx(expected.metrics["r2"].iloc[0])

    result = cli("cluster edges.csv --k 6 --out groups.csv --json").json
    assert pd.read_csv("groups.csv")["cluster"].nunique() == result["metrics"]["k"] == 6


def test_report(cli):
    nodes = teams()[1]
    nodes.assign(name="member " + nodes["id"].astype(str)).to_csv("nodes.csv", index=False)
    cli("report edges.csv --nodes nodes.csv --caption name --size harmonic --title Teams")
    page = Path("report.html").read_text()
    assert "member 17" in page and "Teams" in page and "beside the heuristics" in page


def test_a_report_of_a_tiny_graph_without_igraph(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "igraph", None)
    Path("tiny.csv").write_text("source,target\na,b\nb,c\n")
    notes = json.dumps(cli("report tiny.csv --json").json["notes"])
    assert "nothing to evaluate" in notes and "k-means" in notes and Path("report.html").exists()


def test_a_dask_cluster_gives_the_same_lists(cli):
    from distributed import LocalCluster

    options = {"processes": False, "protocol": "tcp", "host": "127.0.0.1"}
    with LocalCluster(n_workers=1, dashboard_address=None, **options) as cluster:
        address = cluster.scheduler_address
        assert cli(f"{BY_SCORE} --scheduler {address}").out == cli(f"{BY_SCORE} --n-jobs 1").out
        assert cluster.scheduler.n_tasks


def test_a_lost_cluster_has_the_exit_code_of_a_connection():
    assert exit_code(ClusterError("The Dask scheduler no longer answers.")) == 3
