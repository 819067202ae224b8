import numpy as np

from neolink.graph.clock import Clock
from neolink.suggest.features.history import History
from neolink.suggest.features.item_neighbors import step_hops
from tests.suggest.graphs import graph_of


def history_of(graph):
    links = graph.links
    return History(links.events, graph.context, links, Clock.of(links.events.time), links.n)


# The user is node 0, and the items are 1 to 3.
SHOP = graph_of(
    [("u", "a", 10), ("u", "b", 20), ("u", "c", 20), ("u", "a", 35)],
    "time",
    bipartite=True,
    time="time",
)


def test_an_age_is_the_share_of_later_links():
    ages = Clock.of(np.array([10.0, 20, 20, 35])).ages(np.array([5, 10, 20, 30, 35, 99]))
    assert ages.tolist() == [1, 0.75, 0.25, 0.25, 0, 0]


def test_equal_times_are_one_step():
    own = history_of(SHOP).own
    steps = sorted(zip(own.other.tolist(), own.steps_back.tolist(), strict=True))
    assert steps == [(1, 0), (1, 2), (2, 1), (3, 1)]
    assert own.repeats.tolist() == [2, 1, 1]


def test_a_later_step_counts_for_less_with_each_step_between():
    _, onward, to_items = step_hops(history_of(SHOP).own)
    np.testing.assert_allclose(onward.matrix().toarray(), [[0, 1, 0.6], [0, 0, 1], [0, 0, 0]])
    assert to_items.indices.tolist() == [1, 2, 3, 1]
