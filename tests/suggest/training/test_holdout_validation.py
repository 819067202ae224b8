import networkx as nx
import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.suggest.scorers import NetworkScorer
from neolink.suggest.training import holdout_validation, model_fitting, training_examples
from neolink.suggest.training.holdout_validation import Quality
from tests.suggest.graphs import frame, pairs_of, recall


def test_a_large_graph_with_nothing_to_learn_follows_popularity_and_says_so(monkeypatch):
    monkeypatch.setattr(training_examples, "_LEAST_LISTS", 10**6)  # As on a far larger graph.
    graph = nl.Graph.from_networkx(nx.barabasi_albert_graph(1500, 3, seed=0))
    model = nl.LinkPredictor().fit(graph)
    assert str(model.quality_).startswith(
        "The model found no pattern to learn, so the lists follow popularity"
    )
    sources = range(0, 1500, 30)
    assert pairs_of(model.suggest(graph, sources=sources)) == pairs_of(
        nl.top_pairs(graph, "popularity", sources=sources)
    )


def test_a_model_that_loses_gives_way_to_the_heuristic(monkeypatch, graph):
    def backward(parts, estimator, settings, seed):
        scorer = training_examples.fit_scorer(parts, estimator, settings, seed)
        if settings.units == 0:  # The screen stays as it is.
            return scorer
        return NetworkScorer(scorer.names, scorer.network._replace(outer=-scorer.network.outer))

    monkeypatch.setattr(model_fitting, "fit_scorer", backward)
    model = nl.LinkPredictor().fit(graph)
    heuristic = model.quality_.ranked_by
    assert f"The lists follow {heuristic}" in str(model.quality_)
    ours, theirs = model.suggest(graph, k=5), nl.top_pairs(graph, heuristic, k=5)
    assert recall(ours, theirs) > 0.95


def test_a_heuristic_that_leads_only_the_first_sample_is_not_followed(monkeypatch, graph):
    def lucky_at_first(held, name):
        ndcg = heuristic_ndcg(held, name)
        return np.full(len(ndcg), 1.0 if len(ndcg) <= 60 else 0.0)

    heuristic_ndcg = holdout_validation._heuristic_ndcg
    monkeypatch.setattr(holdout_validation, "_JUDGED_SOURCES", 60)
    monkeypatch.setattr(holdout_validation, "_heuristic_ndcg", lucky_at_first)
    quality = nl.LinkPredictor().fit(graph).quality_
    assert (quality.ranked_by, quality.heuristic_ndcg) == ("model", 0)
    assert quality.lists > 60


def test_the_best_of_more_heuristics_needs_a_clearer_lead():
    lead = np.tile([-1.0, 1.0], 50) + 0.12  # 1.2 standard errors
    leads = [holdout_validation._leads(lead, 0 * lead, 1, rivals) for rivals in (4, 8, 16)]
    assert leads == [True, True, False]


def test_where_hits_are_rare_the_strongest_is_named_though_it_is_not_followed():
    nothing, one_hit = np.zeros(100), np.eye(100)[0]
    baselines = {"popularity": nothing, "trending": one_hit}
    quality = holdout_validation._compare_rare(Quality("", 0), nothing, baselines)
    assert (quality.heuristic, quality.ranked_by) == ("trending", "popularity")


def test_a_plain_rule_can_be_the_fallback_of_a_saved_model(monkeypatch, tmp_path):
    monkeypatch.setattr(training_examples, "_LEAST_LISTS", 10**6)  # No model is learned.
    pairs = frame(np.random.default_rng(0).integers(150, size=(1200, 2))).drop_duplicates()
    events = pd.concat([pairs.assign(type="cart"), pairs[::2].assign(type="buy")])
    graph = nl.Graph.from_edges(events, bipartite=True, type="type", rel="buy")
    nl.LinkPredictor().fit(graph).save(tmp_path / "model")
    model = nl.LinkPredictor.load(tmp_path / "model")
    assert (model.quality_.ranked_by, model.quality_.calibrated) == ("carted_then_viewed", True)
    assert "nothing is dated, so a pair's 'cart' is assumed" in str(model.quality_)
    assert pairs_of(model.suggest(graph)) == pairs_of(nl.top_pairs(graph, "carted_then_viewed"))

    other = nl.Graph.from_edges(pairs, bipartite=True).with_context("cart", frame([(0, "Oslo")]))
    with pytest.raises(nl.NeolinkError, match="carted_then_viewed needs other events"):
        model.suggest(other)
