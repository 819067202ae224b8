import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.pairs.ranking_heuristics import CLASSIC, Heuristics, scores_at
from neolink.runtime.runner import Runner

N = 30
DIRECTED = ["onward", "same_taste", "reciprocal"]
DATED = ["trending", "recent_two_hops", "recent_three_hops"]


def random_events(bipartite):
    """With repeats and equal times. Every number below N is a node, and the first ten are users."""
    rng = np.random.default_rng(0)
    users, items = ((0, 10), (10, N)) if bipartite else ((0, N), (0, N))
    ends = {"source": rng.integers(*users, 150), "target": rng.integers(*items, 150)}
    return pd.DataFrame(ends | {"time": rng.integers(60, size=150)}).query("source != target")


def dense_scores(events, one_way):
    def matrix(values):
        total = np.zeros((N, N))
        np.add.at(total, (events.source, events.target), values)
        return total

    def step(factor):
        return factor / np.maximum(factor.sum(axis=1, keepdims=True), 1)

    age = np.array([(events.time > time).mean() for time in events.time])
    out = np.sign(matrix(1))
    now, lately = (matrix(np.maximum(0.5 ** (age / life), 2.0**-30)) for life in (0.03, 0.1))
    both, peers = lately + lately.T, out @ step(out.T)
    return {
        "onward": out @ step(out),
        "same_taste": peers @ step(out),
        "reciprocal": np.log1p(1e6 * out.T + peers @ step(out)),
        "trending": np.tile((now if one_way else now + now.T).sum(axis=0), (N, 1)),
        "recent_two_hops": both @ step(both),
        "recent_three_hops": both @ step(both) @ step(both),
        "peers_lately": peers @ step(now),
        "recent_reciprocal": np.log1p(1e6 * now.T + peers @ step(now)),
    }


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ({}, []),
        ({"directed": True}, DIRECTED),
        ({"time": "time"}, DATED),
        ({"time": "time", "bipartite": True}, ["trending", "recent_three_hops", "peers_lately"]),
        (
            {"time": "time", "directed": True},
            [*DIRECTED, *DATED, "peers_lately", "recent_reciprocal"],
        ),
    ],
)
def test_each_kind_of_graph_offers_its_scores_and_they_agree_with_dense_matrices(kind, names):
    events = random_events("bipartite" in kind)
    graph = nl.Graph.from_edges(events, **kind)
    heuristics = Heuristics(graph.links, {})
    assert graph.n_nodes == N
    assert heuristics.offered(include_linked=False) == [*CLASSIC, *names]
    dense = dense_scores(events, graph.directed or graph.bipartite)
    allowed = np.outer(graph.rules.sources, graph.rules.targets) & ~np.eye(N, dtype=bool)
    unlinked = allowed & (graph.links.out.matrix().toarray() == 0)
    for name in names:
        found = scores_at(heuristics.scorer(name), *np.nonzero(allowed), Runner(1))
        assert found == pytest.approx(dense[name][allowed], rel=1e-9, abs=0)
        best = -np.sort(-dense[name] * unlinked)[:, :3]
        assert nl.top_pairs(graph, name, 3).score.tolist() == pytest.approx(best[best > 0])


def test_a_bounded_walk_over_layers_finds_a_part_of_each_score():
    graph = nl.Graph.from_edges(random_events(False), directed=True, time="time")
    walk, pairs = Heuristics(graph.links, {}).scorer("peers_lately"), np.nonzero(1 - np.eye(N))
    bounded, whole = (scores_at(walk._replace(visits=v), *pairs, Runner(1)) for v in (30, 10**6))
    assert (bounded <= whole + 1e-12).all()
    assert 0.3 * whole.sum() < bounded.sum() < 0.99 * whole.sum()


@pytest.mark.parametrize(
    ("score", "message"),
    [
        ("recent_reciprocal", r"needs times \(--time\) and a directed graph"),
        ("carted_then_viewed", "needs other events"),
        ("bought_most", "needs include_linked"),
    ],
)
def test_a_score_says_what_the_graph_lacks(score, message):
    with pytest.raises(nl.NeolinkError, match=message):
        nl.top_pairs(nl.Graph.from_edges(random_events(False)), score)
