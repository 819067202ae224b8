import tracemalloc

import numpy as np
import pandas as pd

import neolink as nl
from neolink.suggest.model_config import ModelConfig
from neolink.suggest.training import walk_search
from neolink.suggest.training.folds import make_folds

USERS = np.arange(400)


def shop(*others):
    """A user buys from one category."""
    items = USERS[:, None] % 100 + 100 * np.random.default_rng(0).integers(12, size=(400, 4))
    rows = [(f"u{user}", f"i{item}", "BOUGHT") for user in USERS for item in items[user]]
    rows += [(f"i{item}", f"category {item % 100}", "IN") for item in range(1200)]
    events = pd.DataFrame([*rows, *others], columns=["source", "target", "type"])
    return nl.Graph.from_edges(events, bipartite=True, type="type", rel="BOUGHT")


def walks_of(graph):
    config, rng = ModelConfig.of(graph, False), np.random.default_rng(0)
    return walk_search.find_walks(make_folds(graph, config, rng), config, rng)


def test_the_walk_is_found_inside_many_tenants():
    graph = shop()
    number = graph.keys.index.get_level_values(-1).str[1:].astype(int)
    tenants = pd.Series(number % 50, graph.keys.index)
    assert ("all", ">IN", "<IN") in walks_of(graph.with_rules(within=tenants))


def test_a_bot_that_views_one_page_again_and_again_costs_little_memory():
    bestseller = [(f"u{user}", "i0", type) for user in USERS[::2] for type in ("BOUGHT", "VIEWED")]
    graph = shop(*bestseller, *[("u1", "i0", "VIEWED")] * 5_000)
    walks_of(shop())  # Loads the kernels.
    tracemalloc.start()
    try:
        assert ("all", ">IN", "<IN") in walks_of(graph)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_a_sample_of_the_paths_still_finds_the_walk(monkeypatch):
    monkeypatch.setattr(walk_search, "_CHOICES_PER_SOURCE", 5)
    assert walks_of(shop())[0] == ("all", ">IN", "<IN")
