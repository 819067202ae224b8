import networkx as nx
import numpy as np
import pandas as pd
import pytest

import neolink as nl
from tests.pairs.test_pair_reasons import Claims
from tests.suggest.graphs import frame, pairs_of, social


def test_excluded_and_dismissed_pairs_give_way_to_others(graph, model):
    best = model.suggest(graph, k=1)
    mutual = [pair for pair in pairs_of(best) if pair[::-1] in pairs_of(best)]
    blocked, dismissed = mutual[0], next(pair for pair in mutual if set(pair) != set(mutual[0]))
    table = model.suggest(graph.with_rules(exclude=[blocked], dismissed=[dismissed]), k=1)
    assert len(table) == len(best)
    assert set(pairs_of(best)) - set(pairs_of(table)) == {blocked, blocked[::-1], dismissed}


def test_lists_are_full_within_the_allowed_ends(graph, model):
    keys = graph.nodes.index
    table = model.suggest(graph.with_rules(sources=keys[200:210], targets=keys[-20:]))
    assert table.groupby("source").size().to_dict() == dict.fromkeys(keys[200:210], 10)
    assert set(table.target) <= set(keys[-20:])


def test_every_suggestion_stays_inside_its_tenant():
    tenant = pd.Series(np.where(np.arange(310) < 304, np.arange(310) % 2, 2))
    graph = nl.Graph.from_edges(social(), nodes=tenant.to_frame("shop")).with_rules(within="shop")
    table = nl.LinkPredictor().fit(graph).suggest(graph)
    assert (tenant[table.source].to_numpy() == tenant[table.target].to_numpy()).all()
    assert table.groupby("source").size().tolist() == [10] * 304 + [5] * 6


@pytest.fixture(scope="module")
def cliques():
    """Visible edges, and the hidden tenth in both directions."""
    edges = frame(nx.relaxed_caveman_graph(40, 40, 0.2, seed=0).edges).sample(
        frac=0.35, random_state=0
    )
    hidden = edges[: len(edges) // 10]
    graph = nl.Graph.from_edges(edges[len(hidden) :])
    return graph, pd.concat([hidden, hidden.set_axis(["target", "source"], axis=1)])


@pytest.mark.parametrize("rule", ["targets", "random tenants", "communities"])
def test_scores_stay_probabilities_under_rules(rule, cliques):
    (graph, hidden), lot = cliques, np.random.default_rng(0).integers(10, size=1600)
    if rule == "targets":
        graph = graph.with_rules(targets=np.flatnonzero(lot == 0))
    else:
        graph = graph.with_rules(
            within=pd.Series(np.arange(1600) // 160 if rule == "communities" else lot)
        )
    table = nl.LinkPredictor().fit(graph).suggest(graph)
    assert table.score.sum() == pytest.approx(len(table.merge(hidden)), rel=0.25)


def random_rules(graph, seed):
    """The graph with blocks and mostly with tenants, and a function for what a node may see."""
    rng, n = np.random.default_rng(seed), graph.n_nodes
    tenant = pd.Series(rng.choice([0, 1, None], n, p=[0.6, 0.3, 0.1]) if seed % 3 else [0] * n)
    blocks = np.vstack(
        [rng.integers(n, size=(n, 2)), rng.permutation(graph.links.events[:2], axis=1).T[:30]]
    )
    blocks = blocks[blocks[:, 0] != blocks[:, 1]]
    if graph.bipartite:
        blocks = np.sort(blocks)[(blocks < graph.links.n_users).sum(axis=1) == 1]
    ruled = graph.with_rules(
        within=tenant.set_axis(graph.keys.index),
        exclude=graph.keys.pair_table(*blocks.T),
        dismissed=graph.edges[::9],
        targets=graph.keys.index[rng.random(n) < 0.7],
    )
    whole = nx.Graph(zip(*graph.links.events[:2], strict=True))
    barred = {frozenset(pair) for pair in blocks.tolist()}

    def seen_by(viewer):
        seen = [
            node
            for node in range(n)
            if tenant[node] is not None
            and tenant[node] == tenant[viewer]
            and frozenset((viewer, node)) not in barred
        ]
        part = nx.Graph(whole.subgraph(seen))
        part.add_nodes_from(range(n))
        return part

    return ruled, seen_by


@pytest.mark.parametrize(
    ("seed", "kind"), list(enumerate(["", "", "directed", "bipartite", "bipartite"]))
)
def test_reasons_are_those_of_the_graph_that_the_source_may_see(seed, kind):
    graph = nl.Graph.from_edges(social(60, seed), **({kind: True} if kind else {}))
    ruled, seen_by = random_rules(graph, seed)
    model, keys = nl.LinkPredictor().fit(ruled), graph.keys.index.get_level_values(-1)
    parts = {node: seen_by(node) for node in range(graph.n_nodes)}
    lists = model.suggest(ruled, k=12)
    explained = model.explain(ruled, model.suggest(graph, k=8))  # also pairs that break a rule
    for table in (lists, model.suggest(ruled, n=50), explained):
        Claims(ruled).check(table)
        for u, v, row in zip(*graph.keys.pair_rows(table), table.to_dict("records"), strict=True):
            part = parts[u]
            mutual = set(part[u]) & set(part[v])
            paths = [(a, b) for a in part[u] for b in part[v] if part.has_edge(a, b)]
            adamic_adar = sum(1 / np.log(part.degree(node)) for node in mutual)
            jaccard = len(mutual) / max(len(set(part[u]) | set(part[v])), 1)
            assert (row["common_neighbors"], row["paths"]) == (len(mutual), len(paths))
            assert (row["jaccard"], row["adamic_adar"]) == pytest.approx((jaccard, adamic_adar))
            if mutual or paths or not nx.has_path(part, u, v):
                assert (row["basis"] == "links") == bool(mutual or paths)
            if table is not explained:
                continue
            assert (row["source degree"], row["links: paths of 3"]) == (part.degree(u), len(paths))
            assert not row["target degree"] > part.degree(v)
            assert not row["source component size"] > len(nx.node_connected_component(part, u))
            if graph.bipartite:
                leading = {keys[a] for a, _ in paths}
                assert set(row["mutual_neighbors"]) <= leading
                assert len(row["mutual_neighbors"]) == min(len(leading), 5)
            else:
                assert set(row["mutual_neighbors"]) == set(keys[list(mutual)])
                assert row["links: common neighbours"] == len(mutual)
                assert row["links: adamic-adar"] * np.log(max(part.degree(u), 2)) == pytest.approx(
                    adamic_adar, rel=1e-5
                )
                assert not graph.directed or row["out-out paths: common neighbours"] <= len(mutual)


def test_include_linked_admits_linked_pairs(graph, model):
    table = model.suggest(graph, include_linked=True)
    assert (graph.links.find(*graph.keys.pair_rows(table)) >= 0).any()
    assert (table.source != table.target).all()
