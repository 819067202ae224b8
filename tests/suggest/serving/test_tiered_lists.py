from dataclasses import replace

import pandas as pd
import pytest

import neolink as nl
from tests.pairs.test_quota_lists import LIMITS, NODES, N, skipping
from tests.suggest.graphs import social


@pytest.mark.parametrize("fallback", [None, "popularity", "rooted_pagerank"])
def test_max_per_skips_entries_of_the_unlimited_lists(model, fallback):
    graph = nl.Graph.from_edges(social(N), nodes=NODES).with_rules(sources=range(0, N, 9))
    fitted, ranked = model._fitted, nl.LinkPredictor()
    config = replace(fitted.config, shortlist_size=4)  # so that lists draw on every tier
    ranker = replace(fitted.ranker, heuristic=fallback)
    ranked._adopt(fitted._replace(config=config, ranker=ranker), model._unlisted)
    unlimited = ranked.suggest(graph, k=N)
    for max_per in LIMITS:
        expected = skipping(unlimited, max_per, 10)
        pd.testing.assert_frame_equal(ranked.suggest(graph, max_per=max_per), expected)
    limited = graph.with_rules(max_per=max_per)
    pd.testing.assert_frame_equal(ranked.suggest(limited), expected)
    best = ranked.suggest(limited, n=200, max_per={"three": 2})
    assert best.groupby(["source", best.target % 3]).size().max() == 2
