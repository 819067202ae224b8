"""Items' own lists, on shops small enough to check on paper."""

import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.errors import InputError
from neolink.suggest.serving import similar_items

similar = nl.LinkPredictor().similar


def shop(*rows, **options):
    """From rows of a user, the items as letters, a time and a type."""
    events = [(f"u{user}", item, *rest) for user, items, *rest in rows for item in items]
    frame = pd.DataFrame(events, columns=["source", "target", "time", "type"][: len(rows[0])])
    roles = {name: name for name in frame.columns[2:]}
    return nl.Graph.from_edges(frame, bipartite=True, **roles, **options)


def lists(table):
    return table.groupby("source")["target"].agg("".join).to_dict()


@pytest.fixture(scope="module")
def busy():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"source": rng.integers(80, size=900), "target": rng.zipf(1.3, 900) % 40})
    return frame.drop_duplicates()


def test_scores_follow_the_formula(busy):
    table = similar(nl.Graph.from_edges(busy, bipartite=True), 5)
    bought = pd.crosstab(busy["source"], busy["target"])
    shared = bought.T @ bought.div(np.sqrt(bought.sum(axis=1)), axis=0)
    demand = pd.Series(np.diag(shared), shared.index)
    typical = demand.median()
    scores = shared.div(demand + typical, axis=0) * (typical / (demand + typical)) ** 0.25
    for item, own in table.groupby("source"):
        assert own["score"].tolist() == pytest.approx(scores.loc[item, own["target"]].tolist())
        assert own["score"].tolist() == pytest.approx(scores.loc[item].drop(item).nlargest(5))
        assert own["rank"].tolist() == [1, 2, 3, 4, 5]
    assert table["source"].nunique() == len(demand)


def test_each_kind_of_evidence_has_its_place_and_its_reason():
    nodes = pd.DataFrame({"brand": ["x", "x", None]}, index=list("afn"))
    graph = shop(
        (1, "ab", 1, "buy"),
        (1, "c", 2, "buy"),
        (2, "ad", 1, "view"),
        *((user, "g", 1, "buy") for user in (2, 3, 4)),
        (5, "d", 1, "buy"),
        (6, "f", 1, "buy"),
        rel="buy",
        nodes=nodes.set_axis(pd.MultiIndex.from_product([["target"], nodes.index])),
    ).with_context(
        "shelf", pd.DataFrame({"source": ["n", "c"], "source_label": "target", "target": "top"})
    )
    table = similar(graph, 5)
    first = table[table["source"] == "a"]
    assert first[["target", "reason", "because"]].values.tolist() == [
        ["b", "bought together", ["a"]],
        ["c", "also bought", ["a"]],
        ["d", "also view", ["a"]],
        ["f", "same brand", ["a"]],
        ["g", "popular", []],
    ]
    new = table[table["source"] == "n"]
    assert new[["target", "reason"]].values.tolist()[:2] == [
        ["c", "same shelf"],
        ["g", "popular"],
    ]
    assert (table.groupby("source")["score"].diff().dropna() <= 0).all()
    assert table.groupby("source").size().tolist() == [5] * 7


def test_a_recent_companion_comes_first():
    assert (
        lists(similar(shop((1, "ab", 1), (2, "ac", 9), (3, "b", 9), (4, "c", 1)), 2))["a"] == "cb"
    )


def test_the_rules_hold():
    graph = shop((1, "abcde"), (2, "abcd"), (3, "abc"), (4, "ab"))
    assert lists(similar(graph.with_rules(sources=["u1"]))) == lists(similar(graph))
    assert lists(similar(graph, 3))["a"] == "bcd"
    in_stock = lists(similar(graph.with_rules(targets=list("acde")), 3))
    assert (in_stock["a"], in_stock["b"]) == ("cde", "acd")
    pair = pd.DataFrame({"source": ["a"], "target": ["b"], "source_label": "target"})
    assert [lists(similar(graph.with_rules(dismissed=pair), 1))[it] for it in "ab"] == ["c", "a"]
    assert [lists(similar(graph.with_rules(exclude=pair), 1))[it] for it in "ab"] == ["c", "c"]


def test_max_per_holds_and_lists_stay_full():
    nodes = pd.DataFrame({"kind": list("xxxyyz")}, index=list("abcdef"))
    graph = shop((1, "abcde"), (2, "abcd"), (3, "abc"), (4, "ab"), (5, "f"), nodes=nodes)
    assert lists(similar(graph.with_rules(max_per={"kind": 1}), 3))["a"] == "bdf"


def test_other_tenants_leave_no_trace():
    own = [(1, "ab", 1), (2, "bc", 2), (3, "xy", 3), (3, "z", 4)]
    tenants = {
        ("source", "u1"): 0,
        ("source", "u2"): 0,
        ("source", "u3"): 1,
        ("source", "u4"): None,
    }
    tenants |= {("target", item): int(item > "c") for item in "abcxyz"}
    alone, mixed = (
        similar(shop(*rows).with_rules(within=pd.Series(tenants))).query("source <= 'c'")
        for rows in (own, [*own, (3, "acx", 5), (4, "ac", 6), (1, "x", 1), (3, "xz", 0)])
    )
    pd.testing.assert_frame_equal(alone, mixed)
    assert lists(alone) == {"a": "bc", "b": "ca", "c": "ba"}


def test_bounded_lists_are_full_and_the_order_of_rows_leaves_no_trace(busy, monkeypatch):
    monkeypatch.setattr(similar_items, "_MOST_SETS_OF_AN_ITEM", 4)
    monkeypatch.setattr(similar_items, "_MOST_ITEMS_OF_A_SET", 3)
    one, other = (similar(nl.Graph.from_edges(it, bipartite=True)) for it in (busy, busy[::-1]))
    pd.testing.assert_frame_equal(one, other)
    assert (one.groupby("source").size() == 10).all()
    assert (one[one["reason"] == "also bought"].groupby("source").size() <= 4 * 3).all()


def test_a_directed_graph_has_items_and_an_undirected_one_has_none():
    follows = pd.DataFrame({"source": list("uuvw"), "target": list("abcc")})
    table = similar(nl.Graph.from_edges(follows, directed=True), 2)
    assert (lists(table)["a"], table["reason"][0]) == ("bc", "mutual followers")
    with pytest.raises(InputError, match="similar needs items"):
        similar(nl.Graph.from_edges(follows))
    with pytest.raises(InputError, match="k must be"):
        similar(shop((1, "ab")), 0)
    assert similar(shop((1, "a"))).empty
    assert similar(shop((1, "ab")).with_rules(targets=[])).empty
