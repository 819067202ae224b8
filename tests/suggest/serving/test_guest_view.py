"""`suggest(events=)`: its lists are checked against those of a graph built with those rows."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.graph.context import REJECTED
from neolink.graph.keys import Keys
from tests.suggest.graphs import frame, pairs_of, social

FRIENDS = social().map("node-{:03}".format)
GUESTS = [f"node-{number}" for number in range(270, 282, 3)]
EXACT = ["common_neighbors", "jaccard", "adamic_adar"]
ROLES = {"source": "user", "target": "item", "type": "kind", "time": "day", "weight": "stars"}
N_ITEMS = 120


def shop_rows(users=400):
    """Each user goes on from one item to the next, jumps once, and views before it buys."""
    rng, rows = np.random.default_rng(0), []
    for user in range(users):
        items = (rng.integers(N_ITEMS, size=(2, 1)) + np.arange(3)).ravel() % N_ITEMS
        start = rng.integers(1, 100)
        for step, item in enumerate(items):
            rows.append((user, f"i{item}", "buy", start + step, 5))
        rows.append((user, f"i{items[rng.integers(6)]}", "view", start - 0.5, None))
        rows.append((user, f"i{(items[0] + 60) % N_ITEMS}", "buy", start, 1))
    rows += [(f"i{item}", f"c{item // 4}", "in", None, None) for item in range(N_ITEMS)]
    rows = pd.DataFrame(rows, columns=list(ROLES.values()))
    return rows.assign(
        user=rows.user.map(lambda key: key if isinstance(key, str) else f"u{key:03}")
    )


SHOP = shop_rows()


def shop_of(rows):
    return nl.Graph.from_edges(rows, bipartite=True, rel="buy", rel_where="stars > 3", **ROLES)


@cache
def shop():
    graph = shop_of(SHOP)
    return graph, nl.LinkPredictor(n_jobs=1).fit(graph)


def towns_rows():
    """Most follows stay in a town."""
    rng = np.random.default_rng(0)
    source = rng.integers(300, size=2400)
    target = source % 10 + 10 * rng.integers(30, size=2400)
    follows = frame(zip(source, target, strict=True)).query("source != target").drop_duplicates()
    homes = frame((node, f"town {node % 10}") for node in range(300))
    return pd.concat([follows.assign(type="FOLLOWS"), homes.assign(type="LIVES_IN")])


TOWNS = towns_rows()


def towns_of(rows):
    return nl.Graph.from_edges(rows, directed=True, type="type", rel="FOLLOWS")


@cache
def towns():
    graph = towns_of(TOWNS)
    return graph, nl.LinkPredictor(n_jobs=1).fit(graph)


def agreement(ours, theirs):
    return len(set(pairs_of(ours)) & set(pairs_of(theirs))) / len(theirs)


def from_guests(rows, guests):
    """The rows that have a guest, with it as the source, and the others."""
    flipped = rows.rename(columns={"source": "target", "target": "source"})
    theirs = pd.concat([rows[rows.source.isin(guests)], flipped[rows.target.isin(guests)]])
    return theirs, rows[~rows.source.isin(guests) & ~rows.target.isin(guests)]


def test_a_member_with_nothing_new_gets_its_usual_list(graph, model):
    cases = [(graph, model, GUESTS), (*shop(), ["u003", "u200"]), (*towns(), [5, 17])]
    for its_graph, its_model, keys in cases:
        nothing = frame((key, "no such key") for key in keys)
        lists = its_model.suggest(its_graph, 100, events=nothing)
        assert lists.attrs["left_out"] == {"rows with an unknown target": len(keys)}
        usual = its_model.suggest(its_graph, 100, sources=keys)
        pd.testing.assert_frame_equal(lists, usual, rtol=1e-3)


def test_friends_get_the_lists_and_the_overlaps_of_the_rebuilt_graph(graph, model):
    for guest, known in zip(GUESTS, (0, 0, 1, 2), strict=True):
        events, others = from_guests(FRIENDS, [guest])
        earlier = nl.Graph.from_edges(pd.concat([others, events[:known]]))
        ours = model.suggest(earlier, events=events)
        assert agreement(ours, model.suggest(graph, sources=[guest])) >= 0.8
        theirs = model.explain(graph, ours)
        assert np.allclose(ours[EXACT], theirs[EXACT])
        assert ours.paths.tolist() == theirs.paths.tolist()
        assert ours.reason.tolist() == theirs.reason.tolist()
        assert ours.because.map(set).tolist() == theirs.because.map(set).tolist()


def test_shoppers_get_the_lists_of_the_rebuilt_graph():
    graph, model = shop()
    users = [f"u{user:03}" for user in range(20)]
    theirs = SHOP.user.isin(users)
    latest = theirs & (SHOP.day >= SHOP.groupby("user").day.transform("max") - 1)
    for new in (theirs, latest):
        lists = model.suggest(shop_of(SHOP[~new]), 3, events=SHOP[new])
        assert lists.attrs["left_out"] == {}
        assert agreement(lists, model.suggest(graph, 3, sources=users)) >= 0.8


def test_followers_get_the_lists_of_the_rebuilt_graph():
    graph, model = towns()
    new = TOWNS.source.isin(range(20)) & (np.arange(len(TOWNS)) % 3 == 0)
    lists = model.suggest(towns_of(TOWNS[~new]), events=TOWNS[new], sources=range(20))
    assert agreement(lists, model.suggest(graph, sources=range(20))) >= 0.8


def test_walks_come_back_through_a_stranger(graph, model):
    events, others = from_guests(FRIENDS, GUESTS[:1])
    lists = model.suggest(nl.Graph.from_edges(others), 300, events=events, include_linked=True)
    own = lists[lists.reason == "buy again"]
    assert set(own.target) == set(events.target)
    columns = [*EXACT, "paths"]
    assert np.allclose(own[columns], model.explain(graph, own)[columns])


def older_graphs():
    """Of the model files of earlier releases: one weighted, and one with attributes."""
    folder, node = Path(__file__).parents[1], np.arange(150)
    nodes = pd.DataFrame({"age": node % 37, "team": [f"team {each % 7}" for each in node]})

    def first(rows):
        return nl.Graph.from_edges(rows, directed=True, time="time", weight="weight")

    def second(rows):
        graph = nl.Graph.from_edges(rows, time="time", nodes=nodes)
        return graph.with_context("WORKS_AT", frame(enumerate(node % 11)))

    return [(folder / "format-1", first), (folder / "format-2", second)]


@pytest.mark.parametrize(("folder", "build"), older_graphs(), ids=["format 1", "format 2"])
def test_older_models_serve_guests(folder, build):
    model, rows = nl.LinkPredictor.load(folder / "model"), pd.read_csv(folder / "edges.csv")
    guests = rows.source.unique()[-5:]
    new = rows.source.isin(guests) & ~rows.source.duplicated(keep="last")
    lists = model.suggest(build(rows[~new]), events=rows[new])
    assert agreement(lists, model.suggest(build(rows), sources=guests)) >= 0.8
    assert len(model.suggest(build(rows), events=frame([("new", rows.target[0])]))) == 10


@pytest.mark.parametrize("heuristic", ["trending", "recent_three_hops", "carted_then_viewed"])
def test_under_a_fallback_guests_follow_it_too(heuristic):
    graph, model = shop()
    fallen, ranker = nl.LinkPredictor(), replace(model._fitted.ranker, heuristic=heuristic)
    fallen._adopt(model._fitted._replace(ranker=ranker), model._unlisted)
    nothing = frame([("u007", "no such key")])
    lists = fallen.suggest(graph, 5, events=nothing, max_per={"in": 2})
    leader = model if heuristic == "carted_then_viewed" else fallen
    usual = leader.suggest(graph, 5, sources="u007", max_per={"in": 2})
    assert lists.target.tolist() == usual.target.tolist()


def test_labels_tell_sources_apart(model):
    keys = Keys({"Firm": pd.RangeIndex(150), "Person": pd.RangeIndex(150)})
    graph = nl.Graph.from_rows(keys, *social().to_numpy(np.int32).T)
    rows = [(7, 3, "Person", "Firm"), (500, 3, "Person", "Person"), (500, 4, "Firm", "Firm")]
    events = frame(rows, "source_label", "target_label")
    asked, lists = next(model.suggest_batches(graph, 1, events=events))
    expected = [("Firm", 500), ("Person", 500), ("Person", 7)]
    assert asked.tolist() == list(zip(lists.source_label, lists.source, strict=True)) == expected
    one = model.suggest(graph, 1, events=events, sources=[("Person", 500)])
    pd.testing.assert_frame_equal(one, lists[1:2].reset_index(drop=True))


def test_the_last_click_leads():
    graph, model = shop()
    for user in ("u007", "someone"):
        for first, last in ((10, 70), (70, 10)):
            clicks = frame([(user, f"i{first}", 200), (user, f"i{last}", None)], "time")
            best = model.suggest(graph, 2, events=clicks)
            # Items come in runs of three, so both of the next two follow, and are equally likely.
            assert set(best.target) == {f"i{last + 1}", f"i{last + 2}"}
            assert set(best.reason) == {"also bought"}
            assert f"i{last}" in best.because[0]


def test_a_stranger_with_only_a_home_gets_its_neighbours():
    graph, model = towns()
    homes = frame([("ann", "town 3"), ("bob", "town 4"), ("cy", "Oslo")]).assign(type="LIVES_IN")
    lists = model.suggest(graph, 5, events=homes)
    assert lists.attrs["left_out"] == {"rows with an unknown target": 1}
    assert lists.source.tolist() == ["ann"] * 5 + ["bob"] * 5 + ["cy"] * 5
    assert (lists.target[:10] % 10).tolist() == [3] * 5 + [4] * 5
    assert set(lists.reason[:10]) == {"same lives_in"}


def test_a_member_learns_of_a_row_in_which_it_is_the_target():
    graph, model = towns()
    lists = model.suggest(graph, 300, events=frame([(1, 2)]), sources=[2])
    assert set(lists.source) == {2}
    assert lists.set_index("target").reason[1] == "follows you"


def test_a_stranger_may_be_at_either_end_of_its_rows(graph, model):
    rows = [("new", "node-010"), ("new", "node-020")]
    usual = model.suggest(graph, events=frame(rows))
    for given in ([rows[0], rows[1][::-1]], [row[::-1] for row in rows]):
        lists = model.suggest(graph, events=frame(given), sources=["new"])
        pd.testing.assert_frame_equal(lists, usual)
        assert lists.attrs["left_out"] == {}
    graph, model = towns()
    lists = model.suggest(graph, 300, events=frame([(900, 1), (2, 900), (900, 901), (901, 3)]))
    assert lists.attrs["left_out"] == {"rows with an unknown target": 1}
    assert lists.set_index(["source", "target"]).reason[900, 2] == "follows you"


def test_rows_that_the_graph_has_already_count_once():
    graph, model = shop()
    lists = model.suggest(graph, events=SHOP[SHOP.user == "u007"])
    pd.testing.assert_frame_equal(lists, model.suggest(graph, sources="u007"), rtol=1e-3)


def test_rules_that_name_a_stranger_hold(graph, model):
    events = frame([("new", "node-010"), ("new", "node-020"), ("other", "node-020")])
    first, second, third = model.suggest(graph, 3, events=events[:2]).target
    blocks = [(first, "new"), ("new", "node-010"), ("new", second)]
    ruled = graph.with_rules(exclude=iter(blocks)).with_rules(dismissed=[("new", third)])
    lists = model.suggest(ruled, 300, events=events).groupby("source")
    ours = lists.get_group("new")
    assert set(graph.keys.index) - set(ours.target) == {first, second, third, *events.target}
    assert set(ours.because.explode().dropna()) == {"node-020"}
    assert len(lists.get_group("other")) == 299

    for sides in (np.zeros(300), np.arange(300) % 2):
        tenants = pd.concat([pd.Series(sides, graph.keys.index), pd.Series({"new": 1, "other": 0})])
        lists = model.suggest(graph.with_rules(within=tenants), events=events)
        assert set(lists.source) == {"other"}
        assert lists.attrs["left_out"] == {"sources with no tenant": 1}


def test_a_new_shopper_keeps_its_dismissals_and_blocks():
    graph, model = shop()
    blocks = frame((user, "new") for user in SHOP.user[SHOP.item == "i10"])
    blocks = pd.concat([blocks, frame([("u000", f"u{user:03}") for user in range(1, 99)])])
    ruled = graph.with_rules(
        dismissed=[("new", "i11")], exclude=blocks.assign(target_label="source")
    )
    lists = model.suggest(ruled, 500, events=frame([("new", "i10")]))
    assert len(lists) == N_ITEMS - 2 and "i11" not in set(lists.target)
    assert "also bought" not in set(lists.reason)


def test_dislikes_and_links_are_not_suggested():
    graph, model = shop()
    rows = [("new", "i10", "buy", 5), ("new", "i11", "buy", 1), ("new", "i12", REJECTED, None)]
    rows += [("new", "i13", "view", None), ("i10", "c3", "in", None)]
    events, items = frame(rows, "type", "weight"), {f"i{item}" for item in range(N_ITEMS)}
    lists = model.suggest(graph, 500, events=events)
    assert items - set(lists.target) == {"i10", "i11", "i12"}
    assert lists.attrs["left_out"] == {"rows of a type that no source makes": 1}
    assert lists.set_index("target").reason["i13"] == "view"
    again = model.suggest(graph, 500, events=events, include_linked=True).set_index("target")
    assert items - set(again.index) == {"i11", "i12"}
    assert again.reason["i10"] == "buy again"


def test_quotas_hold_and_lists_stay_full():
    graph, model = shop()
    events = frame([("new", "i10"), ("u001", "i50")])
    lists = model.suggest(graph, 28, events=events, max_per={"in": 1})
    categories = (lists.target.str[1:].astype(int) // 4).groupby(lists.source)
    assert categories.nunique().to_dict() == categories.size().to_dict() == {"new": 28, "u001": 28}


@pytest.mark.parametrize("max_per", [None, {"side": 500}])
def test_rules_hold_and_reasons_name_nobody_unseen(model, max_per):
    keys = pd.Index(sorted({*FRIENDS.source, *FRIENDS.target}))
    nodes = pd.DataFrame({"side": np.arange(300) % 2}, keys)
    me, blocked, dismissed, friend, unlisted, hidden = keys[[298, 0, 2, 4, 6, 8]]
    rules = {"exclude": [(blocked, me)], "dismissed": [(me, dismissed)], "within": "side"}
    rules |= {"sources": keys.drop(unlisted), "targets": keys.drop(hidden), "max_per": max_per}
    rows = [(me, blocked), (me, keys[1]), (me, friend), (unlisted, friend), ("odd", keys[3])]
    events = frame([*rows, ("torn", keys[3]), ("torn", friend)])
    graph = nl.Graph.from_edges(FRIENDS, nodes=nodes).with_rules(**rules)
    lists = model.suggest(graph, 300, events=events)
    assert lists.attrs["left_out"] == {
        "sources with no tenant": 1,
        "sources that the rules give no list": 1,
    }
    assert set(lists.source) == {me, "odd"}
    assert set(lists.target[lists.source == "odd"]) == set(keys[1::2]) - {keys[3]}

    rebuilt = nl.Graph.from_edges(pd.concat([FRIENDS, events[:3]]), nodes=nodes).with_rules(**rules)
    ours = lists[lists.source == me].set_index("target").sort_index()
    theirs = model.suggest(rebuilt, 300, sources=[me]).set_index("target").sort_index()
    assert not {me, blocked, dismissed, friend, hidden} & set(ours.index)
    assert not {blocked, keys[1]} & set(ours.because.explode())
    pd.testing.assert_frame_equal(ours[[*EXACT, "paths"]], theirs[[*EXACT, "paths"]])


def test_the_best_pairs_and_the_batches(graph, model):
    events = frame([("new", "node-010"), *((key, "node-020") for key in FRIENDS.source.unique())])
    lists = model.suggest(graph, 20, events=events)
    best = model.suggest(graph, n=20, events=events)
    once = lists.sort_values("score", ascending=False, kind="stable")
    once = once[~pd.Series(map(frozenset, pairs_of(once)), once.index).duplicated()]
    assert pairs_of(best) == pairs_of(once[:20])
    assert lists.attrs == best.attrs == {"left_out": {"self-loops": 1}}
    asked, tables = zip(*model.suggest_batches(graph, 20, events=events), strict=True)
    assert [key for part in asked for key in part] == lists.source.unique().tolist()
    pd.testing.assert_frame_equal(pd.concat(tables, ignore_index=True), lists)
    least = lists.score.median()
    likely = model.suggest(graph, 20, min_score=least, events=events)
    assert pairs_of(likely) == pairs_of(lists[lists.score >= least])


def test_a_list_is_the_same_in_any_batch_or_thread_and_nothing_changes():
    graph, model = shop()
    events = SHOP[:80].assign(
        user=lambda rows: rows.user.str.replace(r"u00([0-4])", r"\1", regex=True)
    )
    given, before = events.copy(), model.suggest(graph, sources=["u007"])
    with ThreadPoolExecutor(4) as pool:
        parts = [rows for _, rows in events.groupby("user")]
        alone = list(pool.map(lambda rows: model.suggest(graph, events=rows), parts))
    together = model.suggest(graph, events=events[::-1])
    pd.testing.assert_frame_equal(pd.concat(alone, ignore_index=True), together, rtol=1e-4)
    pd.testing.assert_frame_equal(events, given)
    pd.testing.assert_frame_equal(model.suggest(graph, sources=["u007"]), before)


def test_an_empty_table_gives_an_empty_table(graph, model):
    for its_graph, its_model in ((graph, model), shop(), towns()):
        usual = its_model.suggest(its_graph, sources=[])
        for options in ({}, {"n": 5}):
            lists = its_model.suggest(its_graph, events=pd.DataFrame(), **options)
            assert lists.empty
            assert list(lists) == list(usual)


@pytest.mark.parametrize(
    ("events", "sources", "message"),
    [
        ([("a", "b")], None, "must be a pandas DataFrame"),
        (pd.DataFrame({"source": [1]}), None, "no column 'target'"),
        (frame([(1, [2, 3])]), None, "must hold a single key"),
        (frame([(None, 2)]), None, "1 events have no key"),
        (frame([(1, 2, "BOUGHT")], "type"), None, "Choose from 'FOLLOWS', 'LIVES_IN'"),
        (frame([("1", 2)]), None, "source '1', which the graph spells 1"),
        (frame([("a", 2)]), ["b"], "not in the graph; for example 'b'"),
    ],
)
def test_unfit_events_are_refused(events, sources, message):
    graph, model = towns()
    with pytest.raises(nl.NeolinkError, match=message):
        model.suggest(graph, events=events, sources=sources)


def test_times_must_be_on_the_scale_of_the_graph():
    graph, model = shop()
    with pytest.raises(nl.NeolinkError, match="mix units"):
        model.suggest(graph, events=frame([("new", "i1", "2024-02-01")], "day"))
