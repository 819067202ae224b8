import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.suggest.evaluation.split_choice import choose_split
from neolink.suggest.evaluation.visible_context import assumptions
from tests.suggest.graphs import frame, pairs_of

ITEMS = 200
CHANCE = 0.06  # Guessing gets an NDCG of about 0.025, give or take 0.01.
SHOP = {"bipartite": True, "time": "time"}


@pytest.fixture(scope="module")
def purchases():
    rng = np.random.default_rng(0)
    users, items = rng.integers(300, size=1500), rng.integers(ITEMS, size=1500)
    rows = frame(zip(users, items, 10.0 * np.arange(1500), strict=True), "time")
    return rows.assign(source=rows.source.map("u{}".format), target=rows.target.map("i{}".format))


def clicks_before(purchases, dated):
    return purchases.assign(time=purchases.time - 1 if dated else np.nan)


def typed(purchases, clicks, **kind):
    events = pd.concat([purchases.assign(type="buy"), clicks.assign(type="click")])
    return nl.Graph.from_edges(events, type="type", rel="buy", **kind or SHOP)


def added(purchases, clicks):
    return nl.Graph.from_edges(purchases, **SHOP).with_context("click", clicks.dropna(axis=1))


def by_hand(purchases, clicks):
    """Each item belongs to a thing of its own, and so does whoever clicked on it."""
    itself = frame((item, item) for item in purchases.target.unique())
    rows = pd.concat([clicks.assign(source_label="source"), itself.assign(source_label="target")])
    rows = rows.assign(target="page of " + rows.target).dropna(axis=1, how="all")
    return nl.Graph.from_edges(purchases, **SHOP).with_context("click", rows)


def shown(split, name="click"):
    return pairs_of(split.visible.keys.pair_table(*split.visible.context[name][:2]))


@pytest.mark.parametrize("dated", [True, False])
def test_a_click_just_before_each_random_purchase_gives_nothing_away(purchases, dated):
    table = nl.evaluate(typed(purchases, clicks_before(purchases, dated)))
    assert table.ndcg.max() < CHANCE
    assert ("carted_then_viewed" in table.index) == dated
    assert ("a hidden pair's undated 'click' was hidden too" in table.attrs["split"]) != dated


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("build", [added, by_hand])
def test_clicks_that_are_added_as_context_are_hidden_alike(purchases, build, dated):
    graphs = (each(purchases, clicks_before(purchases, dated)) for each in (build, typed))
    split, expected = (choose_split(graph, None, None, False, 0)[0] for graph in graphs)
    assert shown(split) == shown(expected)
    assert set(shown(split)) == set(pairs_of(split.visible.edges))


@pytest.mark.parametrize(
    ("middle", "bipartite"), [("order", True), ("page", True), ("request", False)]
)
def test_undated_events_through_a_thing_give_nothing_away(purchases, middle, bipartite):
    things = f"{middle} " + (purchases.target if middle == "page" else purchases.time.astype(str))
    undated = clicks_before(purchases, dated=False)
    legs = undated.assign(target=things, type="to"), undated.assign(source=things, type="from")
    events = pd.concat([purchases.assign(type="buy"), *legs])
    graph = nl.Graph.from_edges(events, type="type", rel="buy", time="time", bipartite=bipartite)
    quality = nl.LinkPredictor().fit(graph).quality_
    assert max(quality.model or 0, quality.heuristic_ndcg) < CHANCE
    assert "was hidden too" in quality.split


def test_a_category_that_users_and_items_share_is_never_hidden(purchases):
    ties = [
        frame((key, f"city {key[-1]}") for key in purchases[end].unique()).assign(type=end)
        for end in ("source", "target")
    ]
    events = pd.concat([purchases.assign(type="buy"), *ties])
    graph = nl.Graph.from_edges(events, type="type", rel="buy", **SHOP)
    visible = choose_split(graph, None, None, False, 0)[0].visible
    assert [len(each.source) for each in visible.context.values()] == list(map(len, ties))


@pytest.mark.parametrize("dated", [True, False])
def test_clicks_do_not_give_the_given_later_links_away(purchases, dated):
    earlier, later = purchases[:1300], purchases[1300:]
    graph = typed(earlier, clicks_before(purchases, dated))
    split = choose_split(graph, None, later[["source", "target"]], False, 0)[0]
    assert set(shown(split)) == set(pairs_of(earlier))
    assert ("later context hidden" in split.description) == dated


@pytest.mark.parametrize("dated", [True, False])
def test_the_folds_of_a_fit_hide_the_clicks_too(purchases, dated):
    quality = nl.LinkPredictor().fit(by_hand(purchases, clicks_before(purchases, dated))).quality_
    assert max(quality.model, quality.heuristic_ndcg) < CHANCE


def test_context_shows_up_to_the_first_of_the_later_links():
    clicks = frame([("a", "x", 1), ("a", "y", 5), ("b", "x", 7)], "time")
    graph = typed(frame([("a", "x", 2), ("b", "y", 3)], "time"), clicks)
    later = frame([("a", "x", 2), ("a", "y", 7), ("b", "x", 8)], "time")
    for hidden in (later, nl.Graph.from_edges(later, **SHOP)):
        assert shown(choose_split(graph, None, hidden, False, 0)[0]) == [("a", "x"), ("a", "y")]


@pytest.mark.parametrize(
    ("directed", "include_linked", "left"),
    [(False, False, ["ab", "ad", "cd"]), (False, True, ["ad"]), (True, False, ["ad"])],
)
def test_a_missing_click_does_not_mark_the_link_that_is_repeated_or_answered(
    directed, include_linked, left
):
    links = frame([("a", "b", 1), ("c", "d", 1), ("b", "a", 2), ("b", "c", 2)], "time")
    clicks = frame(map(tuple, ["ab", "ad", "bc", "cd"]))
    graph = typed(links, clicks, directed=directed, time="time")
    assert shown(choose_split(graph, 1, None, include_linked, 0)[0]) == list(map(tuple, left))


def test_a_node_takes_part_once_it_has_visibly_done_anything():
    links = frame([("a", "x", 1), ("b", "y", 1), ("early", "x", 9), ("late", "x", 9)], "time")
    clicks = frame([("a", "x", 0), ("early", "y", 2), ("late", "y", 8), ("idle", "y", 8)], "time")
    split, left_out = choose_split(graph := typed(links, clicks), 5, None, False, 0)
    assert [key for _, key in graph.keys.index[split.visible.rules.sources]] == ["a", "b", "early"]
    assert list(left_out.values()) == [1]


def test_where_nothing_is_dated_the_assumption_is_said(purchases):
    graph = typed(purchases, purchases, bipartite=True)
    assert assumptions(graph) == [
        "nothing is dated, so a pair's 'click' is assumed to come before its link"
    ]


def test_undated_ties_to_things_are_said_to_have_always_held(purchases):
    graph = typed(purchases, clicks_before(purchases, dated=True))
    assert assumptions(graph) == []
    for name in "abcd":
        graph = graph.with_context(name, frame([("u1", "Oslo"), ("u2", "Oslo")]))
    assert assumptions(graph) == [
        "an undated 'a' or 'b' or 'c' or other event is assumed to have always held"
    ]
