import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

import neolink as nl
from neolink.nodes import clusters
from tests.nodes.graphs import groups, noise, planted

TRUTH = groups(300, 3)


def with_columns(edges, **columns):
    return nl.Graph.from_edges(edges, nodes=pd.DataFrame(columns))


def blobs():
    spend = TRUTH * 100 + np.random.default_rng(0).normal(size=300)
    return with_columns(noise(300), spend=spend)


@pytest.mark.parametrize("links", [[], [(0, 1), (1, 2), (2, 3), (3, 4)], [(0, 2), (1, 3), (3, 4)]])
def test_two_pairs_and_a_missing_value(links):
    edges = pd.DataFrame(links, columns=["source", "target"])
    result = nl.cluster_nodes(with_columns(edges, x=[0, 0.1, 10, 10.1, None]))
    assert result.table["cluster"].tolist() == [0, 0, 1, 1, 0]
    assert result.metrics["k"] == 2 and result.metrics["missing_values"] == 1
    assert "median" in result.metrics["missing_rule"] and "median" in str(result)


@pytest.mark.parametrize("count", [2, 5])
def test_communities_are_found_from_links_alone(count):
    truth = groups(400, count)
    result = nl.cluster_nodes(nl.Graph.from_edges(planted(truth, degree=10)))
    assert result.metrics["k"] == count
    assert adjusted_rand_score(truth, result.table["cluster"]) > 0.9
    assert result.clusters["description"].str.contains(r"[89]\d% of its links stay inside").all()


def test_descriptions_name_what_sets_a_cluster_apart():
    graph = with_columns(
        noise(300),
        spend=TRUTH * 100,
        city=np.array(["Oslo", "Rome", "Lima"])[TRUTH],
        joined=np.array(["2001-01-01", "2011-01-01", "2021-01-01"])[TRUTH],
    )
    result = nl.cluster_nodes(graph)
    words = result.clusters["description"][result.table["cluster"][TRUTH == 2].iloc[0]]
    assert "high spend (mean 200, against 100 overall)" in words
    assert "city is 'Lima' (100%, against 33% overall)" in words
    assert "late joined (mean 2021-01-01" in words
    assert result.clusters["size"].tolist() == [100, 100, 100]


def test_text_is_clustered_and_described():
    rng = np.random.default_rng(0)
    bios = [" ".join(f"{'abc'[value]}{word}" for word in rng.choice(9, 6)) for value in TRUTH]
    result = nl.cluster_nodes(with_columns(noise(300), bio=bios))
    assert adjusted_rand_score(TRUTH, result.table["cluster"]) == 1
    assert result.clusters["description"].str.startswith("bio has '").all()


@pytest.mark.parametrize("estimator", ["gaussian", AgglomerativeClustering(3), DBSCAN(0.2)])
def test_any_clusterer(estimator):
    result = nl.cluster_nodes(blobs(), estimator=estimator, features="attributes")
    assert adjusted_rand_score(TRUTH, result.table["cluster"]) == 1


def test_a_given_k_and_a_sample_to_fit(monkeypatch):
    monkeypatch.setattr(clusters, "_ROWS_TO_FIT", 100)
    assert adjusted_rand_score(TRUTH, nl.cluster_nodes(blobs(), 3).table["cluster"]) == 1
    sizes = nl.cluster_nodes(blobs(), 5).clusters["size"]
    assert len(sizes) == 5 and sizes.is_monotonic_decreasing


def test_earlier_results_order_and_threads_change_nothing():
    edges = planted(TRUTH)
    one = nl.cluster_nodes(nl.Graph.from_edges(edges), n_jobs=1)
    two = nl.cluster_nodes(with_columns(edges.iloc[::-1], nl_cluster=np.arange(300) % 2), n_jobs=2)
    assert one.table.equals(two.table) and one.clusters.equals(two.clusters)


def test_one_side_of_a_user_item_graph():
    graph = nl.Graph.from_edges(planted(TRUTH, degree=20), bipartite=True)
    table = nl.cluster_nodes(graph, label="source").table
    assert adjusted_rand_score(TRUTH, table.loc["source", "cluster"]) > 0.9
    assert len(table) == 300


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 301}, "k must be a whole number from 1 to 300"),
        ({"k": 2, "estimator": DBSCAN()}, "leave out k"),
        ({"features": "attributes", "columns": []}, "nothing to cluster"),
        ({"label": "Person"}, "no label 'Person'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(nl.NeolinkError, match=message):
        nl.cluster_nodes(blobs(), **options)
