import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.metrics import average_precision_score, roc_auc_score

import neolink as nl
from neolink.pairs import ranking_heuristics
from neolink.pairs.best_pairs import join
from neolink.runtime.runner import Runner
from neolink.suggest.evaluation import ground_truth


class ByAdamicAdar(BaseEstimator):
    """A predictor whose every answer can be worked out on paper."""

    fitted_on = None

    def __init__(self, include_linked=False):
        self.include_linked = include_linked

    def fit(self, graph):
        ByAdamicAdar.fitted_on, self.scorer_ = (
            graph,
            ranking_heuristics.Heuristics(graph.links, {}).scorer("adamic_adar"),
        )
        return self

    def rank_rows(self, graph, sources, k):
        options = {"include_linked": self.include_linked}
        links, rules = graph.links, graph.rules
        given = links, rules, self.scorer_, sources, k, Runner(1)
        return join(ranking_heuristics.stream_targets(*given, **options))

    def score_rows(self, graph, source, target):
        return ranking_heuristics.scores_at(self.scorer_, source, target, Runner(1))


def graph_of(edges, **options):
    columns = ["source", "target", "time"][: len(edges[0])]
    return nl.Graph.from_edges(pd.DataFrame(edges, columns=columns), **options)


PATH = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")]


@pytest.fixture(scope="module")
def snapshot():
    """A clustered graph, and a tenth of its links as the later ones."""
    network = nx.powerlaw_cluster_graph(400, 4, 0.7, seed=0)
    later = list(network.edges)[::10]
    network.remove_edges_from(later)
    return network, nl.Graph.from_networkx(network), later


def test_a_path_by_hand():
    # a-c, b-d and c-e tie; a-d, a-e and b-e score 0.
    table = nl.evaluate(graph_of(PATH), ByAdamicAdar(), hidden=[("e", "c")], k=2, n=3)
    assert table.index.tolist() == ["model", *ranking_heuristics.CLASSIC]
    model = table.loc["model"]
    assert model.ndcg == pytest.approx((1 / np.log2(3) + 1) / 2)  # c gets a, then e; e gets c
    assert (model.precision, model.recall, model.mrr) == (0.5, 1, 0.75)
    assert (model.hits, model.coverage) == (1, 1)
    assert model.auc == pytest.approx((3 + 2 / 2) / 5)
    assert model.average_precision == pytest.approx(1 / 3)
    assert table.attrs["approximated"] == {}


def test_whole_graph_metrics_agree_with_all_pairs(snapshot):
    network, graph, later = snapshot
    table = nl.evaluate(graph, ByAdamicAdar(), hidden=later)
    pairs, wanted = sorted(map(sorted, nx.non_edges(network))), set(later)
    label = np.array([tuple(pair) in wanted for pair in pairs])
    scores = nl.pair_scores(graph, pairs, ["adamic_adar", "jaccard"])
    for name in ("adamic_adar", "jaccard"):
        row, score = table.loc[name], scores[name].to_numpy()
        assert row.auc == pytest.approx(roc_auc_score(label, score))
        assert row.average_precision == pytest.approx(average_precision_score(label, score))
        assert row.hits == label[np.argsort(-score, kind="stable")[: len(later)]].sum()
    for name in ("ndcg", "precision", "recall", "mrr", "hits", "auc", "average_precision"):
        assert (table[f"{name}_low"] <= table[name]).all()
        assert (table[name] < table[f"{name}_high"]).all()


def test_sampled_non_links_give_nearly_the_same(snapshot, monkeypatch):
    _, graph, later = snapshot
    exact = nl.evaluate(graph, ByAdamicAdar(), hidden=later)
    monkeypatch.setattr(ground_truth, "SAMPLED_PAIRS", 8000)
    table = nl.evaluate(graph, ByAdamicAdar(), hidden=later)
    assert set(table.attrs["approximated"]) == {"auc", "average_precision"}
    assert table.auc.tolist() == pytest.approx(exact.auc.tolist(), abs=0.01)
    assert table.average_precision.tolist() == pytest.approx(exact.average_precision, rel=0.02)


def test_sampled_sources_stand_for_all(snapshot, monkeypatch):
    _, graph, later = snapshot
    names = ["ndcg", "hits", "auc", "average_precision"]
    exact = nl.evaluate(graph, ByAdamicAdar(), hidden=later).loc["model", names]
    monkeypatch.setattr(ground_truth, "MAX_SOURCES", 120)
    runs = [nl.evaluate(graph, ByAdamicAdar(), hidden=later, random_state=s) for s in range(8)]
    assert "240 of the 400 sources" in runs[0].attrs["approximated"]["sources"]
    mean = np.mean([run.loc["model", names] for run in runs], axis=0)
    assert mean.tolist() == pytest.approx(exact.tolist(), rel=0.15)


def test_the_tables_in_attrs(snapshot):
    _, graph, later = snapshot
    table = nl.evaluate(graph, ByAdamicAdar(), hidden=later)
    bands = pd.DataFrame(table.attrs["by_degree"]).query("method == 'katz'")
    assert bands.sources.sum() == table.attrs["sources"] == len(np.unique(later))
    assert np.average(bands.ndcg, weights=bands.sources) == pytest.approx(table.ndcg["katz"])
    bins = pd.DataFrame(table.attrs["calibration"])
    assert bins.hits.sum() == pytest.approx(table.precision["model"] * 10 * bands.sources.sum())
    assert bins.score.is_monotonic_increasing
    assert len(pd.concat([table, table.round(2)])) == 2 * len(table)


def test_later_links_that_cannot_be_found_are_counted():
    graph = graph_of(PATH).with_rules(exclude=[("a", "e")])
    later = [*PATH, ("a", "c"), ("a", "e"), ("a", "z")]
    for hidden in (later, iter(later), graph_of(later), graph_of(later).edges):
        attrs = nl.evaluate(graph, ByAdamicAdar(), hidden=hidden).attrs
        assert attrs["hidden_links"] == 1
        assert list(attrs["left_out"].values()) == [1, 4, 1]


def test_a_split_in_time_shows_only_the_past():
    rows = [
        ("a", "b", 1),
        ("b", "c", 2),
        ("c", "e", 2),
        ("a", "c", 3),
        ("a", "d", 4),
        ("a", "b", 5),
    ]
    predictor = ByAdamicAdar()
    table = nl.evaluate(graph_of(rows, time="time"), predictor, split_at=2)
    assert ByAdamicAdar.fitted_on.edges.time.tolist() == [1, 2, 2]
    assert not hasattr(predictor, "scorer_")
    assert table.attrs["hidden_links"] == 1  # a-b is not new, and d did not exist.
    assert table.attrs["left_out"] == {"of a node with no visible link": 1}


def test_the_default_split(snapshot):
    edges = snapshot[1].edges
    dated = edges.assign(time=np.random.default_rng(0).permutation(len(edges)))
    for graph, words, share in (
        (nl.Graph.from_edges(dated, time="time"), "newest 15%", 0.85),
        (nl.Graph.from_edges(edges), "10% of the links hidden at random", 0.9),
    ):
        assert words in nl.evaluate(graph, ByAdamicAdar()).attrs["split"]
        assert ByAdamicAdar.fitted_on.n_edges / len(edges) == pytest.approx(share, abs=0.02)


def test_only_the_given_sources_are_judged():
    options = {"hidden": [("e", "c")], "k": 1}
    for source, ndcg in (("c", 0), ("e", 1)):
        table = nl.evaluate(graph_of(PATH), ByAdamicAdar(), sources=[source, "a"], **options)
        assert table.ndcg["model"] == ndcg


def test_heuristics_see_links_in_either_direction_and_fill_their_lists():
    graph = graph_of([("b", "a"), ("c", "b"), ("x", "y")], directed=True)
    assert nl.evaluate(graph, ByAdamicAdar(), hidden=[("a", "c")], k=1).ndcg["jaccard"] == 1
    assert nl.evaluate(graph, ByAdamicAdar(), hidden=[("a", "x")], k=4).recall["jaccard"] == 1


def test_heuristics_keep_to_max_per_as_the_model_must():
    nodes = pd.DataFrame({"team": 1}, index=list("abcdef"))
    options = {"hidden": [("a", "c"), ("a", "d"), ("a", "e")], "sources": ["a", "f"]}
    graph = graph_of(PATH, nodes=nodes).with_rules(max_per={"team": 1})
    assert nl.evaluate(graph, ByAdamicAdar(), **options).precision.max() == 0.1


def test_users_and_items():
    graph = graph_of([(1, 1), (2, 1), (2, 2), (3, 3)], bipartite=True)
    table = nl.evaluate(graph, ByAdamicAdar(), hidden=[(1, 2)], k=1)
    assert table.loc["rp3beta", ["ndcg", "hits", "auc"]].tolist() == [1, 1, 1]
    assert table.loc["jaccard", ["auc", "average_precision", "coverage"]].tolist() == [0.5, 0.2, 0]


@pytest.mark.parametrize("in_predictor", [True, False])
def test_repeats_are_answers_when_linked_pairs_are_admitted(in_predictor):
    options = {"hidden": [("a", "b")], "include_linked": not in_predictor}
    table = nl.evaluate(graph_of(PATH), ByAdamicAdar(in_predictor), **options)
    assert table.attrs["left_out"] == {}
    assert table.recall["katz"] == 1


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        (nx.path_graph(3), {}, "nothing to evaluate"),
        (nx.empty_graph(3), {}, "nothing to evaluate"),
        (nx.complete_graph(20), {}, "complete"),
        (nx.path_graph(9), {"split_at": 3}, "no times"),
        (nx.path_graph(9), {"split_at": 3, "hidden": [(0, 2)]}, "not both"),
        (nx.path_graph(9), {"hidden": [("0", "2")]}, "'0'. Its keys look like 0"),
        (nx.path_graph(9), {"hidden": [(0, 1), (0, 99)]}, "1 with an unknown node"),
        (nx.path_graph(9), {"hidden": 0.2}, "hidden is a later Graph"),
        (nx.path_graph(9), {"hidden": graph_of([(0, 2)], directed=True)}, "same kind"),
        (nx.path_graph(9), {"predictor": BaseEstimator()}, "must be a LinkPredictor"),
        (nx.path_graph(9), {"predictor": nl.LinkPredictor}, "is a class"),
    ],
)
def test_clear_messages(network, options, message):
    with pytest.raises(nl.NeolinkError, match=message):
        nl.evaluate(nl.Graph.from_networkx(network), **{"predictor": ByAdamicAdar()} | options)


def test_a_table_is_not_a_graph():
    with pytest.raises(nl.NeolinkError, match="from_edges"):
        nl.evaluate(graph_of(PATH).edges)


@pytest.mark.parametrize(
    ("times", "split_at", "message"),
    [
        (["2020-01-01", "2021-01-01", "2022-01-01"], 2021, "before.* 2020-01-01 to 2022-01-01"),
        ([2020, 2021, 2022], "2021-01-01", r"after.* from 2020 to 2022\."),
    ],
)
def test_a_cut_on_another_scale_than_the_times(times, split_at, message):
    graph = graph_of([(*edge, time) for edge, time in zip(PATH, times, strict=False)], time="time")
    with pytest.raises(nl.NeolinkError, match=message):
        nl.evaluate(graph, split_at=split_at)


def test_link_predictor_finds_nothing_in_a_random_graph():
    table = nl.evaluate(nl.Graph.from_networkx(nx.gnp_random_graph(300, 0.03, seed=0)))
    assert table.auc.between(0.4, 0.6).all()
    assert (table.average_precision < 0.02).all()


def test_link_predictor_is_judged_on_what_it_suggests(snapshot):
    _, graph, later = snapshot
    wanted = nx.Graph(later)
    lists = nl.LinkPredictor().fit(graph).suggest(graph, k=10, sources=list(wanted))
    hit = [wanted.has_edge(*pair) for pair in zip(lists.source, lists.target, strict=True)]
    ideal = {u: (1 / np.log2(np.arange(min(d, 10)) + 2)).sum() for u, d in wanted.degree}
    ndcg = (hit / np.log2(lists["rank"] + 1) / lists.source.map(ideal)).sum() / len(wanted)
    assert nl.evaluate(graph, hidden=later).ndcg["model"] == pytest.approx(ndcg)
