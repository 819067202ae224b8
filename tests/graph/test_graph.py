import datetime

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import neolink as nl
from neolink.suggest.evaluation import splits


def build(rows, columns=(), **options):
    frame = pd.DataFrame(rows, columns=["source", "target", *columns])
    return nl.Graph.from_edges(frame, **options)


def test_repeats_are_one_link_whose_weights_add_and_whose_first_time_dates_it():
    rows = [("b", "a", 2, 7), ("a", "b", 3, 5), ("c", "c", 1, 1), ("c", "b", 0, 9)]
    graph = build(rows, ["w", "t"], weight="w", time="t")
    assert graph.edges.to_numpy().tolist() == [["a", "b", 5, 5], ["b", "c", 0, 9]]
    assert graph.dropped == {"self-loops": 1}
    assert graph.links.along_both(graph.links.weight).tolist() == [5, 5, 0, 0]


def test_the_cheapest_repeat_gives_the_cost():
    graph = build([(1, 2, 4.0), (2, 1, 2.0)], ["km"], cost="km")
    assert (graph.links.cost.tolist(), graph.links.weight.tolist()) == ([2], [0.5])


def test_values_follow_each_adjacency_of_a_directed_graph():
    links = build([(0, 1, 1), (1, 0, 2), (2, 0, 4)], ["w"], weight="w", directed=True).links
    dense = np.array([[0, 1, 0], [2, 0, 0], [4, 0, 0]])
    assert (links.out.matrix(links.along_out(links.weight)).toarray() == dense).all()
    assert (links.into.matrix(links.along_into(links.weight)).toarray() == dense.T).all()
    assert (links.both.matrix(links.along_both(links.weight)).toarray() == dense + dense.T).all()
    assert links.find(np.array([2, 0]), np.array([0, 2])).tolist() == [2, -1]


def test_load_order_leaves_no_trace():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 9, (200, 4)), columns=["source", "target", "t", "paper"])
    other = frame.sample(frac=1, random_state=1).assign(paper=lambda rows: 50 - rows.paper)
    first, second = (nl.Graph.from_edges(rows, time="t", group="paper") for rows in (frame, other))
    for ours, theirs in zip(first.links.events, second.links.events, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("role", "value", "shown"),
    [
        ("weight", np.inf, "inf"),
        ("weight", -1, "-1"),
        ("weight", "heavy", "'heavy'"),
        ("cost", 0, "0"),
        ("time", "01/02/2024", "'01/02/2024'"),
        ("time", "2024-02-01T10:00[Mars/Base]", "'2024-02-01T10:00.Mars"),
    ],
)
def test_a_bad_value_is_named_with_its_count_and_an_example(role, value, shown):
    with pytest.raises(nl.NeolinkError, match=f"'x'.* 1 of 2 .*example {shown}"):
        build([(1, 2, 3), (2, 3, value)], ["x"], **{role: "x"})


@pytest.mark.parametrize(
    "time",
    [
        "1970-01-02",
        "1970-01-02T01:00+01:00",
        "1970-01-02T01:00+01:00[Europe/Berlin]",
        "1970-01-02T01:00[Europe/Berlin]",
        "1970-01-02T00:00:00.000000001Z[UTC]",
        datetime.date(1970, 1, 2),
        pd.Timestamp("1970-01-02"),
        86400,
        "86400",
    ],
)
def test_every_spelling_of_a_time_gives_the_same_instant(time):
    assert build([(1, 2, time)], ["t"], time="t").links.time.tolist() == [86400]


@pytest.mark.parametrize(
    ("rows", "message"), [([(1, "a")], "mix types"), ([("a", None)], "no key")]
)
def test_bad_keys_are_refused(rows, message):
    with pytest.raises(nl.NeolinkError, match=message):
        build(rows)


def test_a_misspelt_column_lists_the_near_match():
    with pytest.raises(nl.NeolinkError, match="Did you mean 'Weight'"):
        build([(1, 2, 3)], ["Weight"], weight="wieght")


def test_users_and_items_with_the_same_key_are_different_nodes():
    index = pd.MultiIndex.from_tuples([("target", 1), ("source", 9)])
    graph = build([(1, 1), (2, 1)], bipartite=True, nodes=pd.DataFrame({"size": [5, 6]}, index))
    assert list(graph.nodes.index) == [("source", 1), ("source", 2), ("source", 9), ("target", 1)]
    assert graph.nodes["size"].dropna().tolist() == [6, 5]
    assert graph.edges.to_numpy().tolist() == [[1, 1], [2, 1]]


def test_rules_add_up():
    nodes = pd.DataFrame({"shop": ["x", "x", "x", "x", "y", None]}, index=list("abcdef"))
    graph = build([], nodes=nodes).with_rules(within="shop", exclude=[("b", "a")])
    graph = graph.with_rules(dismissed=[("a", "c"), ("a", "gone")], targets=list("abcef"))
    source, target = np.divmod(np.arange(36), 6)
    table = graph.keys.pair_table(source, target)[graph.rules.allow(source, target)]
    assert list(table.source + table.target) == ["bc", "ca", "cb", "da", "db", "dc"]


def test_networkx_and_scipy_give_the_same_graph():
    original = nx.karate_club_graph()
    first = nl.Graph.from_networkx(original, weight="weight")
    matrix = nx.to_scipy_sparse_array(original)
    assert first.edges.weight.sum() == original.size("weight")
    assert first.nodes.club[0] == "Mr. Hi"
    for form in (matrix, sp.tril(matrix)):
        pd.testing.assert_frame_equal(first.edges, nl.Graph.from_scipy(form, weighted=True).edges)


def test_a_graph_may_be_empty():
    graph = build([], ["w"], weight="w")
    assert (graph.n_nodes, graph.n_edges, len(graph.edges)) == (0, 0, 0)


def chain(values, role="time"):
    frame = pd.DataFrame({"x": values}).assign(source=lambda rows: rows.index)
    return nl.Graph.from_edges(frame.assign(target=frame["source"] + 1), **{role: "x"})


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, " "])
@pytest.mark.parametrize(("role", "filled"), [("weight", 3), ("cost", 3), ("time", 2)])
def test_a_gap_counts_as_the_median_or_the_oldest(role, filled, gap):
    graph = chain([3, gap, 2, 100], role)
    assert graph.edges[role].tolist() == [3, filled, 2, 100]
    assert len(graph.notes) == 1 and f"No {role} 'x' on 1 of 4 edges" in graph.notes[0]
    assert chain([3, 2], role).notes == ()
    with pytest.raises(nl.NeolinkError, match=f"2 of 3 .*'x'.*leave out --{role}"):
        chain([3, gap, gap], role)


@pytest.mark.parametrize("role", ["time", "cost"])
def test_a_repeat_with_a_gap_leaves_its_link_as_it_was(role):
    rows = [(1, 2, 1), (2, 3, 1), (3, 4, 9), (4, 3, None)]
    assert build(rows, ["x"], **{role: "x"}).edges[role].tolist() == [1, 1, 9]
    assert build(rows, ["x"], directed=True, **{role: "x"}).edges[role].tolist() == [1, 1, 9, 1]


def test_a_time_split_hides_no_undated_link_and_no_part_of_a_group():
    graph = chain(pd.to_datetime([None, "2024-01-01", None, "2024-01-02"]))
    for share in (0.1, 0.5, 0.99):
        visible = splits.hide_after(graph, splits.time_cut(graph, share)).visible
        assert visible.edges["source"].tolist() == [0, 1, 2]
    rows = [(1, 2, 9, "p"), (4, 5, 1, "q"), (5, 6, 5, "r"), (1, 2, None, "s"), (1, 3, None, "s")]
    events = build(rows, ["t", "paper"], time="t", group="paper").links.events
    assert (pd.Series(events.time).groupby(events.group).nunique() == 1).all()


EPOCHS = np.random.default_rng(0).integers(1_500_000_000, 1_700_000_000, 500)


@pytest.mark.parametrize(
    ("times", "units"),
    [
        ([*EPOCHS, *EPOCHS * 1000], "500 look like seconds.*500 look like milliseconds"),
        ([*EPOCHS, EPOCHS[0] * 10**6, 0, None], "seconds.* 1 look like microseconds"),
        ([*EPOCHS * 10**9, EPOCHS[0] * 1000], "1 look like milliseconds.*nanoseconds"),
        ([*map(str, EPOCHS * 1000), "1600000000"], "1 look like seconds .1600000000"),
        ([*EPOCHS, 2021, 2022], "2 look like years"),
        ([*EPOCHS * 1000, 20240510], "1 look like yyyymmdd"),
        ([2020, 2021, 20240510], "years.*yyyymmdd"),
    ],
)
def test_times_in_two_units_are_refused(times, units):
    with pytest.raises(nl.NeolinkError, match=f"'x' mix units.*{units}.*one unit"):
        chain(times)


@pytest.mark.parametrize(
    "times",
    [
        np.arange(3000),
        np.arange(0, 30_000_000, 997),
        np.geomspace(1, 1e18, 2000),
        np.linspace(-1e12, 1.7e12, 20_000),
        [1066, 1850, 1999, 2024],
        [0, 1, 19_000, 19_853],
        [*EPOCHS, 0, 1, -1, 86_400, 31_536_000, -2_000_000_000],
        [*EPOCHS * 1000, 0, 14 * 86_400_000, 31 * 86_400_000, 100_000_000_000],
    ],
)
def test_times_on_one_scale_are_kept(times):
    assert chain(times).edges["time"].tolist() == list(times)


def test_the_first_and_last_years_beside_nanoseconds():
    fine = "2024-05-10T08:30:00.123456789"
    expected = pytest.approx([-62135596800, 1715329800.123456, 253402214400], abs=1e-5)
    for times in (
        ["0001-01-01T00:00:00Z", fine, "9999-12-31"],
        [datetime.datetime.min, pd.Timestamp(fine), datetime.date.max],
    ):
        assert chain(pd.Series(times, dtype=object)).edges["time"].tolist() == expected


def test_whole_numbers_are_one_kind_of_key():
    big = 2**53 + 1
    frame = pd.DataFrame({"source": [17, big, big - 1], "target": [290.0, 17.0, 290.0]})
    nodes = pd.DataFrame({"age": [1, 2]}, index=[17.0, float(big - 1)])
    graph = nl.Graph.from_edges(frame, nodes=nodes)
    assert graph.keys.index.dtype == np.int64
    assert graph.keys.index.tolist() == [17, 290, big - 1, big]
    assert graph.nodes["age"].dropna().to_dict() == {17: 1, big - 1: 2}
    assert graph.keys.find([17.0, big, float(big - 1), 17.5]).tolist() == [0, 3, 2, -1]
    assert graph.keys.pair_rows([(big, 17), (290.0, 17)])[0].tolist() == [3, 1]
    other = nl.Graph.from_networkx(nx.Graph([(big, 1), (2.0, 3)]))
    assert other.keys.index.tolist() == [1, 2, 3, big]
    assert build([(1, 2.5), (2, 1.0)]).keys.index.tolist() == [1, 2, 2.5]
    with pytest.raises(nl.NeolinkError, match="mix types"):
        build([(big, 2.5)])
    with pytest.raises(nl.NeolinkError, match="repeated"):
        build([(17, 1)], nodes=pd.DataFrame(index=pd.Index([17, 17.0], dtype=object)))


def test_large_tenants_stay_apart_beside_a_node_that_has_none():
    tenants = pd.Series([2**53, 2**53 + 1, 5], index=[1, 2, 9], dtype=np.uint64)
    rules = build([(1, 2), (2, 3)]).with_rules(within=tenants).rules
    assert rules.tenant[0] != rules.tenant[1] and rules.has_tenant.tolist() == [True, True, False]


def test_rules_that_match_only_when_swapped_or_respelt_are_refused():
    graph = build([(user, user % 5) for user in range(50)], bipartite=True)
    banned = [(user, (user + 1) % 5) for user in range(0, 50, 3)]
    assert len(graph.with_rules(dismissed=iter(banned)).rules.banned.indices) == len(banned)
    with pytest.raises(nl.NeolinkError, match=r"Only 2 of 17 .* 17 would .*swapped"):
        graph.with_rules(exclude=[pair[::-1] for pair in banned])
    with pytest.raises(nl.NeolinkError, match="Spell the keys alike"):
        graph.with_rules(dismissed=[(f"{user:03}", item) for user, item in banned])
    gone = graph.with_rules(exclude=[(user + 100, item) for user, item in banned])
    assert len(gone.rules.banned.indices) == 0
