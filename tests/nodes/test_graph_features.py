import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import neolink as nl
from tests.nodes.graphs import groups, noise, planted

N = 300
TRUTH = groups(N, 3)
ROWS = pd.DataFrame({"id": range(N), "age": np.random.default_rng(0).random(N)})
GRAPH = nl.Graph.from_edges(planted(TRUTH), nodes=ROWS.set_index("id"))


def pipeline(graph, model=None, **options):
    features = nl.GraphFeatures(graph, key="id", **options)
    return make_pipeline(features, StandardScaler(), model or LogisticRegression())


def test_a_search_finds_that_labels_help():
    grid = {"graphfeatures__features": ["centralities", ["centralities", "labels"]]}
    search = GridSearchCV(pipeline(GRAPH), grid, cv=3).fit(ROWS, TRUTH)
    without, with_labels = search.cv_results_["mean_test_score"]
    assert without < 0.45 and with_labels > 0.9
    assert search.best_estimator_[0].graph is GRAPH
    assert (pickle.loads(pickle.dumps(search)).predict(ROWS) == search.predict(ROWS)).all()


def test_no_label_leaks_even_when_the_graph_holds_the_target():
    graph = nl.Graph.from_edges(noise(N), nodes=ROWS.set_index("id").assign(y=TRUTH == 0))
    scores = cross_val_score(pipeline(graph), ROWS, TRUTH == 0, cv=3, scoring="roc_auc")
    assert scores.mean() == pytest.approx(0.5, abs=0.1)


def test_a_fitted_row_does_not_see_its_own_label_even_when_its_key_repeats():
    rows, truth = pd.concat([ROWS, ROWS]), np.tile(TRUTH, 2)
    model = pipeline(nl.Graph.from_edges(noise(N)), features="labels").fit(rows, truth)
    assert model.score(rows, truth) < 0.55


def test_features_are_appended_by_key():
    features = clone(nl.GraphFeatures(GRAPH, key="id", measures=["degree"]))
    table = features.fit_transform(ROWS, np.array(["x", "y", "z"])[TRUTH])
    assert list(table.columns) == list(features.get_feature_names_out())
    assert list(table.columns[:4]) == ["age", "nl_degree", "nl_age_hop1", "nl_age_hop2"]
    assert table["nl_degree"].rank().tolist() == nl.degree(GRAPH).rank().tolist()
    assert table["nl_age_hop1"][0] == pytest.approx(
        ROWS["age"][GRAPH.links.both.neighbors(0)].mean()
    )
    assert table["nl_labels_hop3to6_lift_z"][TRUTH == 2].mean() > 0
    assert features.transform(ROWS.iloc[::-7]).equals(table.iloc[::-7])


def test_keys_as_an_index_or_alone():
    expected = nl.GraphFeatures(GRAPH, key="id").fit_transform(ROWS[["id"]], TRUTH)
    for rows in (ROWS.set_index("id")[[]], np.arange(N), np.arange(N)[:, None], list(range(N))):
        np.testing.assert_array_equal(nl.GraphFeatures(GRAPH).fit_transform(rows, TRUTH), expected)


def test_a_quantity():
    spend = TRUTH * 10 + ROWS["age"]
    assert cross_val_score(pipeline(GRAPH, Ridge()), ROWS, spend, cv=3).mean() > 0.7


def test_without_labels_and_with_an_isolated_node():
    nodes = pd.DataFrame({"tags": [[f"a{n % 11}", f"b{n % 13}"] for n in range(N + 1)]})
    graph = nl.Graph.from_edges(planted(TRUTH), nodes=nodes)
    table = nl.GraphFeatures(graph, columns=["tags"]).fit_transform(graph.nodes[[]])
    assert table["nl_tags_axis1_hop2"].std() > 0 and np.isfinite(table.to_numpy()).all()
    assert not table.columns.str.contains("labels").any()


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS, {}, "may be row numbers"),
        (ROWS.assign(id=ROWS["id"] + 1), {"key": "id"}, "not in the graph; for example 300"),
        (ROWS.iloc[1:], {"key": "id"}, "one value for each of the 299 rows"),
        (ROWS, {"key": "id", "task": "regression"}, "Did you mean 'regress'"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(nl.NeolinkError, match=message):
        nl.GraphFeatures(GRAPH, **options).fit(rows, TRUTH)
