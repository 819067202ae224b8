import numpy as np
import pandas as pd

import neolink as nl
from neolink.suggest.evaluation import splits
from tests.suggest.graphs import graph_of, pairs_of, social


def hidden_pairs(split):
    return pairs_of(split.visible.keys.pair_table(*split.hidden.matrix().nonzero()))


def test_no_copy_of_a_hidden_link_stays_visible():
    graph = graph_of(map(tuple, ["ab", "ba", "bc", "cb", "ac", "ca"]))
    tries = (splits.hide_at_random(graph, 0.3, seed) for seed in range(100))
    split = next(each for each in tries if hidden_pairs(each) == [("a", "c"), ("c", "a")])
    scores = nl.pair_scores(split.visible, [("a", "c")], ["distance", "common_neighbors"])
    assert scores.iloc[0].tolist() == ["a", "c", 2, 1]


def test_a_cut_in_time_hides_only_new_links_and_keeps_equal_times_together():
    rows = [
        ("a", "b", 1),
        ("b", "c", 2),
        ("a", "c", 3),
        ("a", "d", 4),
        ("c", "d", 4),
        ("a", "b", 5),
    ]
    graph = graph_of(rows, "t", time="t")
    split = splits.hide_after(graph, 2)
    assert nl.pair_scores(split.visible, [("a", "c")]).common_neighbors[0] == 1
    assert {"".join(sorted(pair)) for pair in hidden_pairs(split)} == {"ac", "ad", "cd"}
    for share in np.linspace(0.05, 0.95, 19):
        visible = splits.hide_after(graph, splits.time_cut(graph, share)).visible
        assert (visible.links.time == 4).sum() in (0, 2)


def test_groups_are_hidden_whole():
    edges = social(100).assign(paper=lambda rows: np.arange(len(rows)) // 4)
    split = splits.hide_at_random(nl.Graph.from_edges(edges, group="paper"), 0.3, 0)
    shown = pd.Series(
        split.visible.links.find(edges.source.to_numpy(), edges.target.to_numpy()) >= 0
    )
    assert set(shown.groupby(edges.paper).mean()) == {0, 1}
