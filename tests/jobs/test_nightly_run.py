import sys
import time

import networkx as nx
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import neolink as nl
from neolink.jobs.evaluation_job import evaluate
from neolink.jobs.file_sink import FileSink
from neolink.jobs.run_summary import Summary
from neolink.pairs import pair_groups, top_pair_batches
from tests.cli.helpers import on_one_version
from tests.neo4j.helpers import add, held, people, suggested

CLUB = nl.Graph.from_networkx(nx.karate_club_graph())


def test_a_graphs_results_are_kept_in_the_summary():
    model = nl.LinkPredictor().fit(CLUB)
    summary = nl.run(CLUB, k=2, model=model, keep=None)
    assert_frame_equal(summary.tables["suggestions"], model.suggest(CLUB, k=2))
    assert_frame_equal(summary.tables["nodes"], nl.centralities(CLUB))
    assert_frame_equal(summary.tables["relationships"], nl.pair_scores(CLUB))
    assert "34 nodes and 78 edges" in str(summary) and summary.written is None
    assert len(nl.run(CLUB, k=None).tables["nodes"]) == 10


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"wieght": "x"}, "'weight'"),
        ({"directed": True}, "read already"),
        ({"model": nl.LinkPredictor()}, "fitted"),
        ({"keep": "x"}, "keep must be"),
        ({"n_jobs": True}, "n_jobs must be"),
        ({"sources": []}, "empty"),
        ({"k": None, "out": "-"}, "skipped"),
        ({"out": "-", "out_nodes": "-"}, "one file"),
    ],
)
def test_mistakes(options, said):
    with pytest.raises(nl.NeolinkError, match=said):
        nl.run(CLUB, **options)


def test_the_lists_of_a_heuristic_come_in_batches(monkeypatch):
    monkeypatch.setattr(sys.modules["neolink.pairs.best_pairs"], "_ROWS_PER_BATCH", 100)
    monkeypatch.setattr(pair_groups, "_LEAST_CHUNK_WORK", 1)
    social = nx.powerlaw_cluster_graph(300, 3, 0.5, seed=0)
    social.add_nodes_from([-1, 300])  # They get empty lists, and are still asked about.
    graph = nl.Graph.from_networkx(social)
    asked, tables = zip(*top_pair_batches(graph, "jaccard", 5), strict=True)
    assert len(tables) > 3
    assert [key for keys in asked for key in keys] == list(range(-1, 301))
    assert all(table["source"].isin(keys).all() for keys, table in zip(asked, tables, strict=True))
    summary = nl.run(graph, k=5, score="jaccard", measures=None, scores=None, keep=None)
    expected = nl.top_pairs(graph, "jaccard", 5, reasons=True)
    assert_frame_equal(summary.tables["suggestions"], expected)


def test_a_result_cannot_replace_the_edge_file(tmp_path, monkeypatch):
    CLUB.edges.to_csv(path := tmp_path / "edges.csv", index=False)
    before = path.read_text()
    other = tmp_path / "other.csv"
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))
    for job, files in [
        (nl.run, {"out": path}),
        (nl.run, {"out": "~/edges.csv"}),
        (nl.run, {"save_model": path}),
        (nl.run, {"out": other, "model": other}),
        (nl.run, {"out": other, "save_model": other}),
        (evaluate, {"out": other, "hidden": other}),
    ]:
        with pytest.raises(nl.NeolinkError, match="reads or writes it already"):
            job(path, **files)
    assert path.read_text() == before


def test_only_a_store_or_a_graph_can_be_run():
    with pytest.raises(nl.NeolinkError, match="not DataFrame"):
        nl.run(CLUB.edges)


def test_a_stream_that_fails_leaves_the_old_file(tmp_path):
    (path := tmp_path / "lists.csv").write_text("old")
    outputs = FileSink(Summary(), {"lists": path}, None, keep=0)
    with pytest.raises(ZeroDivisionError), outputs.stream("lists") as add_rows:
        for divisor in (3, 2, 1, 0):
            add_rows(pd.DataFrame({"score": [1 / divisor]}))
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@on_one_version
def test_scores_are_written_while_the_model_trains(driver, cypher, monkeypatch):
    add(cypher, CLUB.edges.to_numpy().tolist())
    fit, seen = nl.LinkPredictor.fit, []

    def fit_once_scores_are_stored(model, graph):
        for _ in range(400):
            if cypher("MATCH ()-[r:KNOWS]->() WHERE r.nl_katz > 0 RETURN 1 LIMIT 1"):
                seen.append(len(suggested(cypher)))
                break
            time.sleep(0.05)
        return fit(model, graph)

    monkeypatch.setattr(nl.LinkPredictor, "fit", fit_once_scores_are_stored)
    summary = nl.run(people(driver), k=3, write=True)
    assert seen == [0] and summary.written.suggestions.created == len(suggested(cypher)) == 102


@on_one_version
def test_none_leaves_a_stage_alone_and_an_empty_list_clears_it(driver, cypher):
    add(cypher)
    db = people(driver)
    nl.run(db, score="jaccard", write=True)
    nl.run(db, k=None, measures=None, write=True)
    assert len(held(cypher, "nl_degree")) == 5 and len(suggested(cypher)) == 6
    planned = nl.run(db, k=None, measures=()).written
    assert nl.run(db, k=None, measures=(), write=True).written == planned
    assert held(cypher, "nl_degree") == {} and planned.nodes.removed == 5


@on_one_version
def test_a_threshold_is_on_the_scale_of_the_jobs_score(driver, cypher):
    add(cypher, CLUB.edges.to_numpy().tolist())
    nl.run(people(driver), score="common_neighbors", measures=None, scores=None, write=True)
    db = nl.Neo4j(driver, job="Person-KNOWS")
    lists = nl.run(db, sources=[0], min_score=3).tables["suggestions"]
    assert lists[["target", "score"]].to_numpy().tolist() == [[33, 4], [32, 3]]
    with pytest.raises(nl.NeolinkError, match="probability"):
        nl.run(db, sources=[0], estimator="logistic", min_score=3)
