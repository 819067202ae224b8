from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.svm import LinearSVC

import neolink as nl
from neolink.errors import InputError
from neolink.nodes import cross_validation
from neolink.nodes.feature_groups import SUPERVISED_GROUPS, FeatureChoice, Inputs
from neolink.nodes.label_features import KnownLabels, out_of_fold
from neolink.nodes.prediction_metrics import class_scores, number_scores
from neolink.runtime.runner import Runner
from tests.nodes.graphs import accuracy, groups, half_known, noise, planted

N = 400
TRUTH = groups(N, 3)
EDGES = planted(TRUTH)
GRAPH = half_known(EDGES, TRUTH)


def tags(truth, seed=0):
    """Four of its class's twelve tags for each node."""
    rng = np.random.default_rng(seed)
    return [[f"t{value}-{tag}" for tag in rng.choice(12, 4)] for value in truth]


def test_links_alone_tell_the_class():
    result = nl.classify_nodes(GRAPH, "y")
    chances = result.table[["probability_0", "probability_1", "probability_2"]]
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert (result.table["probability"] == chances.max(axis=1)).all()
    assert (result.table["prediction"] == chances.to_numpy().argmax(axis=1)).all()
    assert result.table["known"].tolist() == [True, False] * (N // 2)
    assert accuracy(result, TRUTH) > 0.93
    with_graph, without_graph, baseline = result.metrics["accuracy"]
    assert with_graph == pytest.approx(accuracy(result, TRUTH), abs=0.06)
    assert without_graph == baseline < 0.4


def test_classes_keep_the_users_labels_and_names_change_nothing():
    numbered = nl.classify_nodes(GRAPH, "y").table
    for labels in ([12, 0, 1], ["z", "NA", "m"], [2**53 + 1, "a", 2.5]):
        named = np.array(labels, object)
        table = nl.classify_nodes(half_known(EDGES, named[TRUTH]), "y").table
        assert table["prediction"].tolist() == named[numbered["prediction"].astype(int)].tolist()
        assert table[f"probability_{labels[0]}"].equals(numbered["probability_0"])


def test_shuffled_labels_give_chance():
    rng = np.random.default_rng(0)
    columns = {"tags": tags(groups(1500, 30)), "age": rng.random(1500)}
    graph = half_known(planted(groups(1500, 3)), rng.integers(2, size=1500), columns)
    scores = nl.classify_nodes(graph, "y").metrics
    np.testing.assert_allclose(scores[["accuracy", "auc"]], 0.5, atol=0.06)


def test_held_out_labels_reach_no_feature():
    graph = half_known(EDGES, TRUTH, {"tags": tags(TRUTH)}, directed=True)
    choice = FeatureChoice(None, ["tags"], None, "nl_")
    inputs = Inputs.of(graph, choice, SUPERVISED_GROUPS, Runner(1))
    known = KnownLabels.in_folds(np.arange(N), np.eye(3)[TRUTH], np.random.default_rng(0))
    held = known.fold == 2
    changed = replace(known, values=np.where(held[:, None], known.values[:, ::-1], known.values))
    before, after = (out_of_fold(inputs, k, k, [2], Runner(1)) for k in (known, changed))
    np.testing.assert_array_equal(before[2].flat(), after[2].flat())
    np.testing.assert_array_equal(before[None].flat()[held], after[None].flat()[held])
    assert not np.allclose(before[None].flat()[~held], after[None].flat()[~held])


def test_what_neolink_wrote_is_no_feature():
    edges = noise(N)
    clean = nl.classify_nodes(half_known(edges, TRUTH), "y")
    graph = half_known(edges, TRUTH, {"nl_prediction": TRUTH, "my_prediction": TRUTH})
    assert nl.classify_nodes(graph, "y", prefix="my_").table.equals(clean.table)
    assert nl.classify_nodes(graph, "y", columns=["y"]).table.equals(clean.table)


def test_order_of_loading_and_threads_change_nothing():
    columns = {"tags": tags(TRUTH), "age": np.arange(N) % 7}
    graph = half_known(EDGES, TRUTH, columns)
    other = nl.Graph.from_edges(EDGES.iloc[::-1], nodes=graph.nodes.iloc[::-1, ::-1])
    one, two = nl.classify_nodes(graph, "y", n_jobs=1), nl.classify_nodes(other, "y", n_jobs=2)
    assert one.table.equals(two.table) and one.metrics.equals(two.metrics)


@pytest.mark.parametrize("kind", ["tags", "text", "embedding", "category"])
def test_each_kind_of_attribute_carries_signal_to_isolated_nodes(kind):
    rng = np.random.default_rng(0)
    column = {
        "tags": tags(TRUTH),
        "text": [" ".join(words).replace("-", "x") for words in tags(TRUTH)],
        "embedding": list(rng.normal(size=(3, 40))[TRUTH] + rng.normal(size=(N, 40))),
        "category": [f"c{value}{rng.integers(8)}" for value in TRUTH],
    }[kind]
    result = nl.classify_nodes(half_known(noise(N // 2), TRUTH, {"x": column}), "y")
    assert accuracy(result, TRUTH) > 0.95
    assert result.metrics.loc["without_graph", "accuracy"] > 0.95


@pytest.mark.parametrize("n", [1000, 2400])
def test_trees_find_interactions_between_columns(n):
    a, b = np.random.default_rng(0).normal(size=(2, n))
    truth = (a > -0.5) ^ (b > 0.5)
    a[::25] = np.nan
    result = nl.classify_nodes(half_known(noise(n), truth, {"a": a * 1e9, "b": b}), "y")
    assert "trees" in result.model and accuracy(result, truth) > 0.92
    assert result.metrics["accuracy"].iloc[0] == pytest.approx(accuracy(result, truth), abs=0.04)


def test_weights_carry_signal():
    edges = planted(TRUTH, degree=16, inside=0)
    edges["w"] = np.where(TRUTH[edges["source"]] == TRUTH[edges["target"]], 50, 1)
    weighted = nl.classify_nodes(half_known(edges, TRUTH, weight="w"), "y")
    assert accuracy(weighted, TRUTH) > 0.9
    assert accuracy(nl.classify_nodes(half_known(edges, TRUTH), "y"), TRUTH) < 0.5


def test_weights_of_any_size():
    edges = EDGES.assign(w=np.resize([0, 1e-30, 1, 1e30], len(EDGES)))
    result = nl.classify_nodes(half_known(edges, TRUTH, weight="w"), "y", features="labels")
    assert result.table.notna().all(axis=None) and accuracy(result, TRUTH) > 0.6


def test_direction_carries_signal_where_unlike_nodes_link():
    edges = planted(TRUTH, degree=40, inside=0)
    edges = edges[(TRUTH[edges["source"]] + 1) % 3 == TRUTH[edges["target"]]]
    result = nl.classify_nodes(half_known(edges, TRUTH, directed=True), "y")
    assert accuracy(result, TRUTH) > 0.95


def test_context_carries_signal():
    employers = pd.DataFrame({"source": range(N), "target": TRUTH * 10 + np.arange(N) % 7})
    graph = half_known(noise(N), TRUTH).with_context("employer", employers)
    assert accuracy(nl.classify_nodes(graph, "y"), TRUTH) > 0.95


@pytest.mark.parametrize("features", ["labels", "neighbors"])
def test_users_are_classified_by_their_items(features):
    sides = {"source": GRAPH.nodes, "target": pd.DataFrame({"tags": tags(TRUTH)})}
    graph = nl.Graph.from_edges(planted(TRUTH, degree=12), nodes=pd.concat(sides), bipartite=True)
    result = nl.classify_nodes(graph, "y", features=features)
    assert result.table.index.tolist() == [("source", key) for key in range(N)]
    assert accuracy(result, TRUTH) > 0.93


def test_centralities_carry_signal_and_can_be_chosen():
    edges = noise(N)
    degree = nl.degree(half_known(edges, TRUTH)).to_numpy()
    graph = half_known(edges, degree > 6)
    result = nl.classify_nodes(graph, "y", features="centralities", measures=["degree"])
    assert result.features == ["nl_degree"] and accuracy(result, degree > 6) > 0.95


def test_many_classes_and_rare_ones():
    truth = np.append(groups(1200, 60), [60] * 4)
    clique = pd.DataFrame(nx.complete_graph(range(1200, 1204)).edges, columns=["source", "target"])
    result = nl.classify_nodes(half_known(pd.concat([planted(truth[:1200]), clique]), truth), "y")
    assert accuracy(result, truth) > 0.9
    assert result.table["prediction"][[1201, 1203]].tolist() == [60, 60]


@pytest.mark.parametrize("known", [[0, 33], [0, 1, 33], [0, 5, 32, 33]])
def test_a_few_labels_are_enough(known):
    club = nl.Graph.from_networkx(nx.karate_club_graph())
    graph = nl.Graph.from_edges(club.edges, nodes=club.nodes.loc[known])
    table = nl.classify_nodes(graph, "club").table
    assert (table["prediction"] == club.nodes["club"])[~table["known"]].mean() > 0.85


def test_a_graph_with_no_edges():
    result = nl.classify_nodes(half_known(EDGES.iloc[:0], TRUTH, {"x": TRUTH.astype(str)}), "y")
    assert accuracy(result, TRUTH) == 1


def test_a_sample_trains_the_model_when_labels_are_many(monkeypatch):
    monkeypatch.setattr(cross_validation, "_MOST_TRAINING_ROWS", 100)
    monkeypatch.setattr(cross_validation, "_ENOUGH_SCORED", 40)
    monkeypatch.setattr(cross_validation, "_CELLS_PER_CHUNK", 100)
    result = nl.classify_nodes(GRAPH, "y")
    assert accuracy(result, TRUTH) > 0.93 and result.metrics["nodes"].max() < 70


@pytest.mark.parametrize("estimator", ["knn", "logistic", LinearSVC()])
def test_any_classifier(estimator):
    graph = half_known(EDGES, TRUTH, {"x": np.where(np.arange(N) % 9, np.arange(N) * 1e6, np.nan)})
    assert accuracy(nl.classify_nodes(graph, "y", estimator=estimator), TRUTH) > 0.9


def test_positions_are_regressed_from_links():
    places = nx.random_geometric_graph(300, 0.12, seed=0)
    truth = np.array([1e9 + x for x, _ in nx.get_node_attributes(places, "pos").values()])
    result = nl.regress_nodes(half_known(nx.to_pandas_edgelist(places), truth), "y")
    assert metrics.r2_score(truth[1::2], result.table["prediction"][1::2]) > 0.95
    assert result.metrics["r2"].tolist() == pytest.approx([1, 0, 0], abs=0.05)


def test_linear_regression_recovers_a_line():
    x = np.random.default_rng(0).exponential(size=N)
    result = nl.regress_nodes(half_known(EDGES, 3 * x + 1, {"x": x}), "y", estimator="linear")
    np.testing.assert_allclose(result.table["prediction"], 3 * x + 1, atol=0.01)


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([1, 2, 3], 20)[rng.integers(20, size=N)]
    guess = chances.argmax(axis=1)
    assert list(class_scores(chances, TRUTH).values()) == pytest.approx(
        [
            metrics.accuracy_score(TRUTH, guess),
            metrics.balanced_accuracy_score(TRUTH, guess),
            metrics.f1_score(TRUTH, guess, average="macro"),
            metrics.roc_auc_score(TRUTH, chances, multi_class="ovr"),
            metrics.log_loss(TRUTH, chances),
        ]
    )
    oracles = (metrics.r2_score, metrics.mean_absolute_error, metrics.root_mean_squared_error)
    assert list(number_scores(chances[:, :1], TRUTH).values()) == pytest.approx(
        [oracle(TRUTH, chances[:, 0]) for oracle in oracles]
    )


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        (TRUTH, {"features": ["neighbours"]}, "Did you mean 'neighbors'"),
        (TRUTH, {"features": []}, "at least one group"),
        (TRUTH, {"features": "attributes"}, "features are empty"),
        (TRUTH, {"columns": ["age"]}, "no column 'age'"),
        (TRUTH, {"columns": ["nl_x"]}, "neolink's own results"),
        (TRUTH, {"estimator": "linear"}, "no estimator 'linear'"),
        ([" "] * N, {}, "known for 0 of the nodes"),
        (["a"] * N, {}, "one class only"),
        ([["a"]] * N, {}, "not lists"),
        (np.linspace(0, 1, N), {}, "use regression"),
    ],
)
def test_refusals(truth, options, message):
    with pytest.raises(nl.NeolinkError, match=message):
        nl.classify_nodes(half_known(EDGES, truth, {"nl_x": TRUTH}), "y", **options)


def test_regression_refuses_text():
    with pytest.raises(nl.NeolinkError, match=r"100 values of the target 'y' .* 'n/a'"):
        nl.regress_nodes(half_known(EDGES, ["1", "1", "n/a", "1"] * 100), "y")


@pytest.mark.parametrize("seed", ["x", -1, 0.5])
@pytest.mark.parametrize(
    "learn",
    [
        lambda seed: nl.classify_nodes(GRAPH, "y", random_state=seed),
        lambda seed: nl.regress_nodes(GRAPH, "y", random_state=seed),
        lambda seed: nl.cluster_nodes(GRAPH, random_state=seed),
        lambda seed: nl.GraphFeatures(GRAPH, random_state=seed).fit(GRAPH.nodes[[]]),
    ],
)
def test_a_seed_is_a_whole_number(learn, seed):
    with pytest.raises(InputError, match="random_state must be a whole number"):
        learn(seed)


def test_without_a_seed_the_folds_differ():
    one, other = (nl.classify_nodes(GRAPH, "y", random_state=None).table for _ in range(2))
    assert not one.equals(other)
