import itertools
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_info, threadpool_limits

import neolink as nl
from neolink.errors import InputError
from tests.suggest.graphs import frame, graph_of, pairs_of, recall, social


def suggestions(graph, **options):
    return nl.LinkPredictor().fit(graph).suggest(graph, **options)


def test_every_node_gets_k_new_targets_best_first(graph, model):
    table = model.suggest(graph, k=7)
    assert table.groupby("source")["rank"].agg(list).tolist() == [list(range(1, 8))] * 300
    assert (table.groupby("source").score.diff().dropna() <= 0).all()
    assert table.score.between(0, 1).all()
    assert (graph.links.find(*graph.keys.pair_rows(table)) == -1).all()
    assert not table.duplicated(["source", "target"]).any()


def test_a_few_sources_or_a_shorter_list_is_a_part_of_the_whole(graph, model):
    whole, chosen = model.suggest(graph, k=20), ["node-250", "node-003"]
    expected = whole[whole.source.isin(chosen) & (whole["rank"] <= 4)].reset_index(drop=True)
    part = model.suggest(graph, k=4, sources=chosen)
    pd.testing.assert_frame_equal(part, expected, check_exact=True)


@pytest.mark.parametrize("options", [{}, {"min_score": 0.05}, {"include_linked": True}])
def test_batches_share_out_the_sources_and_add_up_to_the_lists(options, model):
    graph = nl.Graph.from_edges(social(1500))
    batches = list(model.suggest_batches(graph, k=4, **options))
    assert len(batches) > 1
    assert [key for asked, _ in batches for key in asked] == list(range(1500))
    for asked, table in batches:
        assert set(table.source) <= set(asked)
        some = table[table.source.isin(asked[::50])].reset_index(drop=True)
        expected = model.suggest(graph, k=4, sources=asked[::50], **options)
        pd.testing.assert_frame_equal(some, expected, check_exact=True)


def test_a_batch_names_the_sources_whose_lists_are_empty(graph, model):
    ruled = graph.with_rules(sources=["node-001"])
    ((asked, table),) = model.suggest_batches(ruled, k=3, sources=["node-002", "node-001"])
    assert (asked.tolist(), table.source.tolist()) == (["node-001", "node-002"], ["node-001"] * 3)
    ((asked, empty),) = model.suggest_batches(graph, sources=[])
    assert (len(asked), len(empty), list(empty)) == (0, 0, list(table))


def assert_longer_lists_start_with_the_shorter(model, graph, sources=None):
    longest = model.suggest(graph, k=1000, sources=sources)
    assert (longest.groupby("source").score.diff().dropna() <= 0).all()
    assert not longest.duplicated(["source", "target"]).any()
    for k in (10, 100):
        start = longest[longest["rank"] <= k].reset_index(drop=True)
        pd.testing.assert_frame_equal(
            model.suggest(graph, k, sources=sources), start, check_exact=True
        )
    return longest


@pytest.mark.parametrize(
    "way", ["model", "logistic", "popularity", "adamic_adar", "rooted_pagerank", "katz"]
)
def test_a_score_depends_neither_on_k_nor_on_the_rules(way, graph, model):
    if way == "logistic":
        model = nl.LinkPredictor(way).fit(graph)
    elif way != "model":
        model = following(model, way)
    n = 300 if way == "katz" else 2000  # past the widest pool, unless that takes an inverse
    large = nl.Graph.from_edges(social(n))
    rng, sources = np.random.default_rng(0), np.arange(0, n, n // 12)
    unruled = model.suggest(large, k=n, sources=sources)
    assert_longer_lists_start_with_the_shorter(model, large, sources)
    best = unruled[unruled["rank"] <= 6]
    for rules in (
        {"targets": rng.choice(n, n // 10)},
        {"targets": rng.choice(n, n // 100), "sources": sources[:9]},
        {"exclude": best[::2], "dismissed": best[1::2]},
        {"within": pd.Series(rng.integers(10, size=n))},
    ):
        ruled = large.with_rules(**rules)
        table = assert_longer_lists_start_with_the_shorter(model, ruled, sources)
        kept = (
            unruled[ruled.rules.allow(*large.keys.pair_rows(unruled))].groupby("source").head(1000)
        )
        columns = ["source", "target", "score"]
        assert table[columns].to_numpy().tolist() == kept[columns].to_numpy().tolist()


def following(model, heuristic):
    """A copy of the model that has fallen back on a heuristic."""
    copy = pickle.loads(pickle.dumps(model))
    ranker = replace(copy._fitted.ranker, heuristic=heuristic)
    copy._adopt(copy._fitted._replace(ranker=ranker), copy._unlisted)
    return copy


def test_the_fallback_and_evaluate_mean_the_katz_of_top_pairs():
    edges = social(120).assign(w=lambda table: 1 + table.source % 3).sample(frac=1, random_state=0)
    graph = nl.Graph.from_edges(edges[40:], directed=True, weight="w")
    katz, model = nl.top_pairs(graph, "katz", k=5), nl.LinkPredictor().fit(graph)
    assert recall(following(model, "katz").suggest(graph, k=5), katz) == 1
    table = nl.evaluate(graph, hidden=katz, k=5)
    assert table.recall["katz"] == 1 > table.recall["rooted_pagerank"]


def test_threads_that_share_a_model_leave_blas_as_it_was(graph, model):
    def ask(node):
        return len(model.suggest(graph.with_rules(), sources=[node]))

    with threadpool_limits(3, "blas"), ThreadPoolExecutor(4) as pool:
        assert set(pool.map(ask, graph.keys.index[:16])) == {10}
        assert {
            each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"
        } == {3}


def test_a_long_list_holds_every_possible_target(graph, model):
    table = model.suggest(graph, k=1000, sources=["node-000"])
    assert len(table) == 299 - nl.degree(graph)["node-000"]


def test_the_best_n_pairs_are_the_best_of_the_lists_and_appear_once(graph, model):
    best, lists = model.suggest(graph, n=25), model.suggest(graph, k=25)
    by_pair = lists.groupby([frozenset(pair) for pair in pairs_of(lists)], sort=False).score.max()
    assert best.score.tolist() == by_pair.nlargest(25).tolist()
    assert len({frozenset(pair) for pair in pairs_of(best)}) == 25


def test_min_score_cuts_weak_suggestions(graph, model):
    whole = model.suggest(graph)
    expected = whole[whole.score >= (middle := whole.score.median())].reset_index(drop=True)
    pd.testing.assert_frame_equal(model.suggest(graph, min_score=middle), expected)


def test_reasons_are_the_pair_scores(graph, model):
    table, names = model.suggest(graph, k=3), ["common_neighbors", "jaccard", "adamic_adar"]
    pd.testing.assert_frame_equal(table[names], nl.pair_scores(graph, table, names)[names])
    cubed = np.linalg.matrix_power(graph.links.both.matrix().toarray(), 3)
    assert table.paths.tolist() == cubed[graph.keys.pair_rows(table)].tolist()


def test_explain_names_the_mutual_neighbours_and_gives_every_feature(graph, model):
    pairs = model.suggest(graph, k=1).head(5)
    table, oracle = model.explain(graph, pairs), nx.from_pandas_edgelist(graph.edges)
    for row in table.itertuples():
        assert set(row.mutual_neighbors) == set(nx.common_neighbors(oracle, row.source, row.target))
    assert set(model.feature_importances_.index) <= set(table.columns)
    assert table["links: common neighbours"].tolist() == table.common_neighbors.tolist()
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert len(model.explain(graph, [])) == len(model.predict(graph, [])) == 0


def test_predict_is_symmetric_and_finds_hidden_links_among_random_pairs():
    edges = social(400).sample(frac=1, random_state=0)
    graph = nl.Graph.from_edges(edges[100:], nodes=pd.DataFrame(index=range(400)))
    model, hidden = nl.LinkPredictor().fit(graph), pairs_of(edges[:100])
    scores = model.predict(graph, hidden)
    assert scores.tolist() == model.predict(graph, [pair[::-1] for pair in hidden]).tolist()
    others = model.predict(graph, [(u, (u * 7 + 13) % 400) for u in range(400)])
    assert (scores[:, None] > others).mean() > 0.8


def test_scores_match_the_hit_rate_of_links_hidden_at_random():
    edges = frame(nx.relaxed_caveman_graph(250, 12, 0.3, seed=0).edges).sample(
        frac=0.6, random_state=0
    )
    table = nl.evaluate(nl.Graph.from_edges(edges))
    fifths = [fifth for fifth in table.attrs["calibration"] if fifth["hits"] >= 100]
    assert len(fifths) >= 2
    for fifth in fifths:
        assert fifth["score"] == pytest.approx(fifth["hit_rate"], rel=0.25)


def test_load_order_and_threads_change_nothing(graph, model):
    shuffled = graph.edges.sample(frac=1, random_state=1)
    other = nl.Graph.from_edges(shuffled, source="target", target="source")
    table = nl.LinkPredictor(n_jobs=1).fit(other).suggest(other)
    pd.testing.assert_frame_equal(table, model.suggest(graph), check_exact=True)


def test_the_missing_pairs_of_two_cliques_outrank_every_cross_pair():
    missing = [(0, 1), (2, 3), (4, 5), (10, 11), (12, 13), (14, 15)]
    cliques = [*itertools.combinations(range(10), 2), *itertools.combinations(range(10, 20), 2)]
    graph = graph_of(pair for pair in cliques if pair not in missing)
    model = nl.LinkPredictor().fit(graph)
    assert {tuple(sorted(pair)) for pair in pairs_of(model.suggest(graph, n=6))} == set(missing)
    cross = list(itertools.product(range(10), range(10, 20)))
    assert model.predict(graph, missing).min() > model.predict(graph, cross).max()


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (itertools.combinations(range(12), 2), []),
        ([], []),
        ([(0, 1)], []),
        ([(0, 1), (1, 2)], [(0, 2), (2, 0)]),
    ],
)
def test_complete_and_tiny_graphs(rows, expected):
    graph = graph_of(rows)
    model = nl.LinkPredictor().fit(graph)
    assert pairs_of(model.suggest(graph)) == expected
    assert len(model.suggest(graph, n=5)) == len(expected) // 2
    assert np.isfinite(model.predict(graph, expected)).all()


@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9), st.integers(0, 2)), max_size=25),
    st.sampled_from(["directed", "bipartite", None]),
    st.sampled_from(["time", "weight", "group", None]),
)
@settings(max_examples=40)
def test_any_tiny_graph_gets_every_unlinked_pair(rows, kind, role):
    options = ({kind: True} if kind else {}) | ({role: "x"} if role else {})
    graph = graph_of(rows, "x", **options)
    model, n = nl.LinkPredictor().fit(graph), graph.n_nodes
    table = model.suggest(graph, k=20)
    allowed = graph.rules.allow(*np.divmod(np.arange(n * n), max(n, 1))).sum()
    assert len(table) == allowed - graph.n_edges * (1 if kind else 2)
    assert table.score.between(0, 1).all()
    assert model.explain(graph, table).score.between(0, 1).all()


def test_a_tiny_graph_says_that_nothing_was_learned():
    assert "Too few links" in str(nl.LinkPredictor().fit(graph_of([(0, 1), (1, 2)])).quality_)


def test_users_get_items_and_overlapping_keys_stay_apart():
    graph = graph_of([(1, 1), (2, 1), (2, 2), (3, 3)], bipartite=True)
    model = nl.LinkPredictor().fit(graph)
    table = model.suggest(graph)
    assert pairs_of(table[table.source == 1]) == [(1, 2), (1, 3)]
    assert table.basis[:2].tolist() == ["links", "popularity"]
    assert (table[["common_neighbors", "jaccard", "adamic_adar"]] == 0).all(axis=None)
    assert model.explain(graph, [(1, 2)]).mutual_neighbors[0] == [1]


def test_a_directed_graph_learns_that_links_are_returned():
    forward = frame(nx.gnm_random_graph(300, 1500, seed=0).edges).sample(frac=1, random_state=0)
    back = forward.rename(columns={"source": "target", "target": "source"})
    graph = nl.Graph.from_edges(pd.concat([forward, back[150:]]), directed=True)
    model = nl.LinkPredictor().fit(graph)
    table = model.suggest(graph, k=3)
    assert recall(table, back[:150]) > 0.9
    assert model.predict(graph, table).tolist() == table.score.tolist()
    ruled = graph.with_rules(targets=range(0, 300, 10))
    table = model.suggest(ruled)
    assert model.predict(ruled, table).tolist() == table.score.tolist()
    one_source = graph.with_rules(targets=range(0, 300, 10), sources=[0])
    assert model.predict(one_source, table).tolist() == table.score.tolist()


@pytest.mark.parametrize("shape", ["ring", "star"])
def test_a_long_ring_and_a_large_star_take_bounded_memory(shape, model):
    nodes = np.arange(100_000 if shape == "ring" else 50_001)
    other = np.roll(nodes, 1) if shape == "ring" else 0
    graph = nl.Graph.from_edges(pd.DataFrame({"source": nodes, "target": other}))
    tracemalloc.start()
    table = suggestions(graph, k=2, sources=nodes[1::10])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(table) == 2 * len(nodes[1::10])
    assert peak < 1e9


@pytest.mark.parametrize("estimator", [KNeighborsClassifier(25), LogisticRegression(), LinearSVC()])
def test_any_classifier_can_be_the_estimator(estimator, tmp_path):
    edges = social(150).sample(frac=1, random_state=0)
    graph = nl.Graph.from_edges(edges[50:])
    model = nl.LinkPredictor(estimator).fit(graph)
    table = model.suggest(graph)
    assert recall(table, edges[:50]) > 0.25  # Chance is 0.07.
    assert not hasattr(estimator, "classes_")
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(nl.LinkPredictor.load(tmp_path / "model").suggest(graph), table)


def test_a_pickled_predictor_holds_no_graph(graph, model):
    data = pickle.dumps(model)
    assert b"node-0" not in data
    pd.testing.assert_frame_equal(pickle.loads(data).suggest(graph), model.suggest(graph))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be"),
        ({"k": 10**6}, "k must be"),
        ({"min_score": 5}, "probability"),
        ({"sources": ["nobody"]}, "'nobody'"),
    ],
)
def test_bad_arguments_are_named(graph, model, options, message):
    with pytest.raises(nl.NeolinkError, match=message):
        model.suggest(graph, **options)
    with pytest.raises(nl.NeolinkError, match=message):
        model.suggest_batches(graph, **options)  # at the call, and not at the first batch


@pytest.mark.parametrize("seed", ["x", -1, 1.5])
def test_a_bad_random_state_is_named(seed, graph):
    predictor = nl.LinkPredictor(random_state=seed)
    for call in (
        lambda: predictor.fit(graph),
        lambda: nl.evaluate(graph, predictor),
        lambda: nl.evaluate(graph, random_state=seed),
    ):
        with pytest.raises(InputError, match="random_state must be a whole number"):
            call()


def test_a_model_without_a_seed_is_saved_with_the_one_that_it_drew(tmp_path):
    graph = nl.Graph.from_edges(social(60))
    model = nl.LinkPredictor(random_state=None).fit(graph)
    model.save(tmp_path / "model")
    again = nl.LinkPredictor.load(tmp_path / "model").fit(graph)
    pd.testing.assert_frame_equal(again.suggest(graph), model.suggest(graph), check_exact=True)


def test_an_unfitted_predictor_says_so(graph):
    with pytest.raises(nl.NeolinkError, match="not fitted"):
        nl.LinkPredictor().suggest(graph)
