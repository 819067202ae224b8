"""Every heuristic is among the model's features, and its best targets among the candidates."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

import neolink as nl
from neolink.graph.links import pair_ids
from neolink.pairs.ranking_heuristics import HEURISTICS, Heuristics, scores_at, target_finder
from neolink.runtime.runner import Runner
from neolink.suggest.features.attributes_and_context import Content
from neolink.suggest.features.candidate_retrieval import walk_batches
from neolink.suggest.features.heuristic_features import heuristic_scores
from neolink.suggest.features.pair_features import all_features
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.model_config import ModelConfig
from tests.suggest.graphs import social

SOURCES = np.arange(5, 600, 30, dtype=np.int32)
NAMES = [name for name in HEURISTICS if name != "carted_then_viewed"]
# These two sum walks of any length, of which the model follows the strongest.
LEAST_CORRELATION = {"katz": 0.9, "rooted_pagerank": 0.9}


@cache
def graph(directed=True):
    """Directed and dated, with links that are returned and links that are repeated."""
    rng, edges = np.random.default_rng(0), social(600).to_numpy()
    edges = rng.permuted(edges[rng.integers(len(edges), size=2 * len(edges))], axis=1)
    rows = pd.DataFrame(edges, columns=["source", "target"]).assign(time=np.arange(len(edges)))
    return nl.Graph.from_edges(rows, directed=directed, time="time")


@cache
def candidates(include_linked, directed=True):
    config = ModelConfig.of(graph(directed), include_linked)
    prepared = PreparedGraph(
        graph(directed), Content.of(graph(directed), config), config, Runner(1)
    )
    (walks,) = walk_batches(prepared, SOURCES)
    pairs = walks.candidates(config.shortlist_size)
    return prepared, pairs, all_features(walks, pairs)


@pytest.mark.parametrize("name", NAMES)
def test_a_feature_orders_targets_as_the_heuristic_does(name):
    directed = name != "katz"  # The feature is the classic one, which ignores directions.
    _, pairs, features = candidates(name == "bought_most", directed)
    scorer = Heuristics(graph(directed).links, {}).scorer(name)
    theirs = scores_at(scorer, pairs.source, pairs.target, Runner(1))
    ours, correlations = heuristic_scores(name, features), []
    for source in SOURCES:
        its = pairs.source == source
        if np.ptp(theirs[its]):  # Rounding errors must not break ties.
            both = (np.round(np.log(each[its] + 1e-30), 4) for each in (ours, theirs))
            correlations.append(spearmanr(*both).statistic)
    assert np.mean(correlations) >= LEAST_CORRELATION.get(name, 0.99)


@pytest.mark.parametrize("name", NAMES)
def test_the_candidates_hold_the_best_of_the_heuristic(name):
    prepared, pairs, _ = candidates(name == "bought_most")
    scorer = Heuristics(graph().links, {}).scorer(name)
    source, target, _ = target_finder(scorer, prepared.rules, prepared.linked).lists(10, SOURCES)
    assert np.isin(pair_ids(source, target), pair_ids(pairs.source, pairs.target)).mean() >= 0.97
