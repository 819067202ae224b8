import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.errors import InputError
from neolink.graph.context import REJECTED
from neolink.suggest.evaluation.splits import hide_after, hide_at_random
from tests.graph.typed_tables import TYPED, contents, events, shop, shop_rows


def table(*rows, columns=("source", "target", "time", "type")):
    return pd.DataFrame(rows, columns=columns)


def sides(graph, type):
    """0 for users, 1 for items and 2 for things, at each end."""
    bounds = [graph.keys.n_users, graph.n_nodes]
    return [set(np.searchsorted(bounds, end, "right")) for end in graph.context[type][:2]]


@pytest.mark.parametrize("categories", [str, int])
@pytest.mark.parametrize(("users", "items"), [(40, 90), (90, 40), (50, 60)])
def test_sides_are_told_though_users_items_and_things_share_numbers(users, items, categories):
    graph = shop(shop_rows(users, items, categories))
    assert sides(graph, "view") == sides(graph, "wish") == [{0}, {1}]
    assert sides(graph, "in") == [{1}, {2}]
    assert len(graph.things) == 5 and graph.keys.n_users == users
    assert "'in' lead from items to things" in graph.notes[0]


def test_where_keys_cannot_tell_a_label_does():
    rows = shop_rows(40, 40)
    with pytest.raises(InputError, match=r"could be users or items.*source_label"):
        shop(rows)
    for side, label in enumerate(["source", "target"]):
        labels = np.where(rows["type"] == "in", label, None)
        assert sides(shop(rows.assign(source_label=labels)), "in") == [{side}, {2}]


def test_a_category_named_like_an_item_is_still_a_thing():
    fruit = ["apple", "pear", "plum", "fig", "lime", "kiwi"]
    kinds = ["apple", "green", "blue", "sweet", "sour", "furry"]
    buys = [("ann", item, 1, "buy") for item in fruit]
    graph = shop(table(*buys, *((a, b, None, "in") for a, b in zip(fruit, kinds, strict=True))))
    assert graph.n_nodes == 7 and sorted(graph.things) == sorted(kinds)


@pytest.mark.parametrize("view", [("u1", "i9"), ("bob", "lamp")])
def test_what_was_only_viewed_is_an_item(view):
    graph = shop(table(("u1", "i1", 1, "buy"), (*view, 2, "view")))
    assert events(graph, "view") == [(*view, 2)] and graph.notes == ()


def test_among_one_kind_of_node_types_keep_their_direction_and_share_things():
    rows = table(("a", "b", 1, "buy"), ("c", "a", 2, "mail"), ("b", "c", 3, "mail"))
    more = table(("a", "acme", None, "job"), ("acme", "b", 4, "sponsors"))
    graph = nl.Graph.from_edges(pd.concat([rows, more]), **TYPED)
    assert events(graph, "mail") == [("b", "c", 3), ("c", "a", 2)]
    assert events(graph, "job") == [("a", None, None)]
    assert events(graph, "sponsors") == [(None, "b", 4)]
    assert list(graph.things) == ["acme"]
    numbers = table((1, 2, 1, "buy"), (1, 2, 1, "job")).assign(target_label=[None, "thing"])
    assert events(nl.Graph.from_edges(numbers, **TYPED), "job") == [(1, None, 1)]


def test_the_order_of_rows_leaves_no_trace():
    rows = shop_rows()
    graph = shop(rows)
    assert contents(shop(rows.sample(frac=1, random_state=1))) == contents(graph)
    tags = pd.DataFrame({"source": 0, "target": ["x", "y"], "time": [5, 6]})
    assert contents(graph.with_context("tag", tags)) == contents(
        graph.with_context("tag", tags[::-1])
    )


@pytest.mark.parametrize(
    ("bought", "viewed"),
    [(1.7e9, 1.7e12), (1.7e9, 2023), ("2024-01-02", 20240101), ("2024-01-02", 17)],
)
def test_types_cannot_differ_in_their_unit_of_time(bought, viewed):
    with pytest.raises(InputError, match="mix units"):
        shop(table(("u", "i", bought, "buy"), ("u", "i", viewed, "view")))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"rel": None}, "Name the type to predict.*'buy', 'in', 'view'"),
        ({"rel": "bye"}, "no type 'bye'"),
        ({"type": None}, "Name their column"),
        ({"rel_where": "stars > 3"}, "rating >= 4.*stars"),
        ({"rel_where": "time < 0"}, "None of the 200 edges"),
    ],
)
def test_a_mistake_is_named(options, said):
    with pytest.raises(InputError, match=said):
        shop(shop_rows(), **options)


def test_a_split_cuts_every_type():
    graph = shop(shop_rows())
    visible = hide_after(graph, 500).visible
    for type in ("view", "wish"):
        assert events(visible, type) == [each for each in events(graph, type) if each[2] <= 500]
    assert events(visible, "in") == events(graph, "in")


@pytest.mark.parametrize(
    "split", [lambda g: hide_after(g, 500), lambda g: hide_at_random(g, 0.5, 0)]
)
def test_undated_clicks_do_not_show_for_hidden_pairs(split):
    buys = shop_rows().query("type == 'buy'").drop_duplicates(["source", "target"])
    visible = split(shop(pd.concat([buys, buys.assign(type="click", time=None)]))).visible
    clicks = visible.context["click"]
    assert 50 < len(clicks.source) == visible.n_edges < 150
    assert clicks.on_links(visible.links).all()


def test_the_ban_on_a_rejected_pair_comes_and_goes_with_its_event():
    rows = [("a", "b", 1, 5), ("a", "c", 2, -1), ("b", "d", 3, None), ("c", "d", 4, 4)]
    rows = table(*rows, columns=["source", "target", "time", "stars"])
    graph = nl.Graph.from_edges(rows, time="time", weight="stars", rel_where="stars > 3")

    def banned(graph):
        return {"".join(pair) for pair in graph.keys.pair_table(*graph.rules.banned.pairs()).values}

    assert graph.edges["weight"].tolist() == [5, 4]
    assert events(graph, REJECTED) == [("a", "c", 2), ("b", "d", 3)]
    assert graph.dropped == {"edges that fail rel_where": 2}
    assert banned(graph) == {"ac", "ca", "bd", "db"}
    assert banned(hide_after(graph, 2).visible) == {"ac", "ca"}
    assert banned(hide_after(graph.with_rules(exclude=[("b", "d")]), 1).visible) == {"bd", "db"}
    everything = nl.Graph.from_edges(rows, rel_where="time > 0")
    assert (events(everything, REJECTED), everything.notes) == ([], ())
    with pytest.raises(InputError, match="rel_where"):
        nl.Graph.from_edges(rows, weight="stars")


def test_items_are_not_taken_for_users_where_one_type_has_both():
    rows = [(f"user {number}", f"item {number % 3}", "buy") for number in range(30)]
    rows += [(key, "Oslo", "in") for row in rows for key in row[:2]]
    events = pd.DataFrame(rows, columns=["source", "target", "type"])
    with pytest.raises(nl.NeolinkError, match="'in' are both users and items"):
        nl.Graph.from_edges(events, bipartite=True, type="type", rel="buy")
