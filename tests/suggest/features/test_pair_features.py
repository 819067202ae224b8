"""Graphs in which only one kind of information tells which links are missing."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import neolink as nl
from tests.suggest.graphs import frame, recall, within_groups

N, GROUPS, NEW = 600, 30, 30
GROUP = np.arange(N) % GROUPS


def found(graph, hidden, **options):
    return recall(nl.LinkPredictor(**options).fit(graph).suggest(graph), hidden)


@pytest.fixture(scope="module")
def split():
    """Visible edges, hidden edges, and the links of the first nodes, none of which is visible."""
    edges = within_groups(GROUP, 1, np.random.default_rng(0)).sample(frac=1, random_state=0)
    of_new = edges.source < NEW
    return edges[~of_new][120:], edges[~of_new][:120], edges[of_new]


@pytest.fixture(scope="module")
def without(split):
    graph = nl.Graph.from_edges(split[0], nodes=pd.DataFrame(index=range(N)))
    return nl.LinkPredictor().fit(graph).suggest(graph)


def attribute(kind):
    rng = np.random.default_rng(1)
    return {
        "number": GROUP + rng.random(N) / 2,
        "category": [f"team {group}" for group in GROUP],
        "tags": [[f"tag{group}", f"noise{rng.integers(20)}"] for group in GROUP],
        "text": [f"works on topic{group} and word{rng.integers(99)} daily" for group in GROUP],
        "embedding": list(rng.normal(size=(GROUPS, 16))[GROUP] + rng.normal(0, 0.2, (N, 16))),
    }[kind]


@pytest.mark.parametrize("kind", ["number", "category", "tags", "text", "embedding", "context"])
def test_attributes_and_context_find_links_also_for_isolated_nodes(kind, split, without):
    visible, hidden, of_new = split
    if kind == "context":
        graph = nl.Graph.from_edges(visible, nodes=pd.DataFrame(index=range(N)))
        graph = graph.with_context("WORKS_AT", frame(enumerate(GROUP)))
    else:
        graph = nl.Graph.from_edges(visible, nodes=pd.DataFrame({"x": attribute(kind)}))
    table = nl.LinkPredictor().fit(graph).suggest(graph)
    assert recall(table, hidden) > recall(without, hidden) + 0.2
    assert recall(table, of_new) > recall(without, of_new) + 0.2
    bases = table.basis[table.source < NEW], without.basis[without.source < NEW]
    assert set(bases[0]) == {"context" if kind == "context" else "attributes"}
    assert set(bases[1]) == {"popularity"}


@pytest.mark.parametrize("kind", ["number", "category", "tags", "text", "embedding"])
def test_a_node_that_lacks_the_attribute_has_another_basis(kind, split):
    values = pd.Series(list(attribute(kind)))[NEW:]
    edges = split[0][split[0].target >= NEW]
    graph = nl.Graph.from_edges(edges, nodes=values.reindex(range(N)).to_frame("x"))
    graph = graph.with_context("WORKS_AT", frame(enumerate(GROUP))[NEW // 2 :])
    table = nl.LinkPredictor().fit(graph).suggest(graph, k=40, sources=range(NEW))
    assert set(table.basis[table.source < NEW // 2]) == {"popularity"}
    assert {"context"} <= set(table.basis[table.source >= NEW // 2]) <= {"context", "popularity"}


def test_weights_tell_which_paths_matter():
    rng = np.random.default_rng(0)
    strong = within_groups(np.arange(N) % 75, 3, rng).sample(frac=1, random_state=0)
    noise = frame(nx.gnm_random_graph(N, 9000, seed=0).edges)
    edges = pd.concat([strong[150:].assign(w=10), noise.assign(w=0.1)])
    weighted, unweighted = nl.Graph.from_edges(edges, weight="w"), nl.Graph.from_edges(edges)
    assert found(weighted, strong[:150]) > found(unweighted, strong[:150]) + 0.2


def test_times_tell_what_is_in_fashion():
    rng = np.random.default_rng(0)
    time = np.arange(6000)
    item = time // 20 + rng.integers(0, 30, len(time))
    edges = pd.DataFrame({"source": rng.integers(0, 300, len(time)), "target": item, "t": time})
    past, future = edges[:5800], edges[5800:]
    dated = nl.Graph.from_edges(past, bipartite=True, time="t")
    assert found(dated, future) > found(nl.Graph.from_edges(past, bipartite=True), future) + 0.15


def test_include_linked_learns_what_is_bought_again():
    rng = np.random.default_rng(0)
    user = rng.integers(0, 200, 5000)
    staple = rng.random(len(user)) < 0.5
    item = np.where(staple, user % 100, rng.integers(0, 100, len(user)))
    edges = pd.DataFrame({"source": user, "target": item, "t": np.arange(len(user))})
    graph = nl.Graph.from_edges(edges, bipartite=True, time="t")
    table = nl.LinkPredictor(include_linked=True).fit(graph).suggest(graph, k=1)
    assert (table.target == table.source % 100).mean() > 0.9


def test_a_random_graph_gives_no_better_than_chance():
    graph = nl.Graph.from_networkx(nx.gnp_random_graph(300, 0.03, seed=0))
    assert nl.evaluate(graph).auc["model"] == pytest.approx(0.5, abs=0.07)
