from collections import Counter

import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.errors import InputError
from neolink.pairs.best_pairs import join
from neolink.pairs.quota_lists import Queue, deepened_lists
from tests.suggest.graphs import social

N = 200
RNG = np.random.default_rng(0)
NODES = pd.DataFrame(
    {
        "three": np.arange(N) % 3,
        "rare": ["usual"] * (N - 4) + ["a", "b", None, ""],
        "brand": RNG.integers(40, size=N),
        "tags": [list(RNG.choice(list("abcdef"), RNG.integers(3))) for _ in range(N)],
    }
)
LIMITS = [{"three": 3}, {"rare": 2}, {"tags": 1, "brand": 1}, {"three": 4, "tags": 2, "rare": 8}]


def skipping(unlimited, max_per, k):
    """The rule as the manual states it."""
    cells, kept = NODES.to_dict("index"), []
    for _, targets in unlimited.groupby("source").target:
        used, rank = Counter(), 0
        for place, target in targets.items():
            held = {
                (name, value)
                for name in max_per
                for value in (cells[target][name] if name == "tags" else [cells[target][name]])
                if value != "" and not pd.isna(value)
            }
            if rank < k and all(used[each] < max_per[each[0]] for each in held):
                used.update(held)
                kept.append((place, rank := rank + 1))
    places, ranks = zip(*kept, strict=True)
    return unlimited.loc[list(places)].assign(rank=ranks).reset_index(drop=True)


@pytest.fixture(scope="module")
def graph():
    tenant = pd.Series(np.arange(N) % 7 == 0)
    graph = nl.Graph.from_edges(social(N), nodes=NODES)
    graph = graph.with_context("VIEWED", social(N, 1).assign(target_label="node"))
    return graph.with_rules(within=tenant, exclude=[(1, N - 3)], sources=range(0, N, 5))


@pytest.mark.parametrize(
    "score", ["adamic_adar", "rooted_pagerank", "popularity", "carted_then_viewed"]
)
def test_a_list_skips_what_does_not_fit(graph, score):
    unlimited = nl.top_pairs(graph, score, k=N)
    for max_per in LIMITS:
        limited = graph.with_rules(max_per=max_per)
        expected = skipping(unlimited, max_per, 10)
        pd.testing.assert_frame_equal(nl.top_pairs(limited, score), expected)
        best = nl.top_pairs(limited, score, n=150)
        assert len(best.merge(skipping(unlimited, max_per, N), on=["source", "target"])) == len(
            best
        )


def test_a_list_that_nothing_would_fit_is_not_asked_for_again(graph):
    graph, depths = graph.with_rules(max_per={"three": 3}), []

    def lists(sources, k):
        depths.append(k)
        return [(np.repeat(sources, k), np.arange(100, 100 + k), np.ones(k))]

    queue = Queue.of(graph.quotas, graph.rules, graph.links.out, np.ones(N))
    _, target, _ = join(deepened_lists(queue, lists, np.array([5]), 10))
    assert (target.tolist(), depths) == (list(range(100, 109)), [40])


def test_context_limits_like_a_column_and_rules_add_up(graph):
    ties = pd.DataFrame({"source": range(N), "target": NODES.three.map("c{}".format)})
    by_context = graph.with_context("IN", ties).with_rules(max_per={"IN": 2})
    table = nl.top_pairs(by_context.with_rules(max_per={"IN": 5, "brand": 1}), "popularity")
    expected = nl.top_pairs(graph.with_rules(max_per={"three": 2, "brand": 1}), "popularity")
    pd.testing.assert_frame_equal(table, expected)


@pytest.mark.parametrize(
    ("max_per", "message"),
    [({"brnd": 1}, "brand"), ({"brand": 0}, "whole number"), ("brand", "table"), (0, "table")],
)
def test_faulty_limits_are_refused(graph, max_per, message):
    with pytest.raises(InputError, match=message):
        graph.with_rules(max_per=max_per)
