"""Each reason is checked against what the manual says that it claims, by sets."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.graph.context import REJECTED
from neolink.graph.links import Adjacency
from neolink.pairs.leading_nodes import Sight
from neolink.pairs.pair_reasons import Reasons, Viewers
from tests.suggest.graphs import graph_of


class Claims:
    def __init__(self, graph):
        self.graph, self.n = graph, graph.n_nodes
        self.out, self.into, self.ties, self.recent, self.events, self.things, self.blocked = (
            defaultdict(set) for _ in range(7)
        )
        events = graph.links.events
        cut = np.inf if events.time is None else np.quantile(events.time, 0.8)
        for at, ends in enumerate(zip(events.source.tolist(), events.target.tolist(), strict=True)):
            for a, b in [ends] if graph.directed else [ends, ends[::-1]]:
                self.out[a].add(b)
                self.into[b].add(a)
                self.recent[b] |= {a} if cut < np.inf and events.time[at] >= cut else set()
        self.baskets = defaultdict(set)
        for user, item, time in zip(*events[:2], events.time, strict=True) if cut < np.inf else ():
            self.baskets[item].add((user, time))
        self.both = {node: self.out[node] | self.into[node] for node in range(self.n)}
        for name in graph.context.keys() - {REJECTED}:
            for a, b in zip(*graph.context[name][:2], strict=True):
                (self.events if b < self.n else self.things)[name.lower(), a].add(b)
                if b < self.n:
                    self.ties[a].add(b)
                    self.ties[b].add(a)
        for name, cells in graph.nodes.items():
            for node, value in enumerate(cells):
                self.things[name, node] = set() if pd.isna(value) else {value}
        for node in range(self.n):
            self.ties[node] |= self.both[node]
        self.tenants = defaultdict(set)
        for node in np.flatnonzero(graph.rules.has_tenant):
            self.tenants[graph.rules.tenant[node]].add(node)

    def check(self, table):
        keys = self.graph.keys
        number = {key: at for at, key in enumerate(keys.index.get_level_values(-1))}
        viewer = None
        for u, v, reason, because in zip(
            *keys.pair_rows(table), table.reason, table.because, strict=True
        ):
            if u != viewer:
                self.tenant = self.tenants[self.graph.rules.tenant[viewer := u]]
                self.seen = self.tenant - {u, *self.graph.rules.blocked.neighbors(u)}
            own = [number[key] for key in because]
            assert type(because) is list and len(set(own)) == len(own) <= 3
            assert set(own) <= self.seen
            assert self.holds(u, v, reason, own) if v in self.seen else reason == "little known"

    def holds(self, u, v, reason, own):
        seen, out, into, both, ties = self.seen, self.out, self.into, self.both, self.ties

        def each(among, test):
            return bool(own) and all(a in among and test(a) for a in own)

        def popular(links):
            targets = [a for a in self.tenant if a >= self.graph.links.n_users]
            mean = np.mean([len(links[a] & self.tenant) for a in targets])
            return len(links[v] & seen) >= max(mean, 2)

        def share(a, b, name):
            return self.things[name, a] & self.things[name, b]

        def reaches(a):
            reached = frontier = {a}
            while frontier and v not in reached:
                frontier = set().union(*(ties[b] for b in frontier)) & seen - reached
                reached = reached | frontier
            return v in reached

        match reason.split():
            case ["mutual", "friends"]:
                return not self.graph.bipartite and each(out[u], lambda a: a in both[v])
            case ["mutual", "followers"]:
                return each(into[u], lambda a: a in into[v])
            case ["bought", "together"]:
                seen_baskets = {basket for basket in self.baskets[v] if basket[0] in seen}
                return self.graph.bipartite and each(
                    out[u], lambda a: self.baskets[a] & seen_baskets
                )
            case ["also", "bought"]:
                return self.graph.bipartite and each(out[u], lambda a: both[a] & both[v] & seen)
            case ["wider", "circle"] | ["related", "to", "yours"]:
                return each(out[u], reaches)
            case ["related", "to", name]:
                return each(
                    self.events[name, u], lambda a: a in ties[v] or ties[a] & ties[v] & seen
                )
            case ["same", name]:
                return each(out[u], lambda a: share(a, v, name)) if own else share(u, v, name)
        plain = {
            "buy again": lambda: v in out[u],
            "follows you": lambda: self.graph.directed and v in into[u],
            "people like you": lambda: any(
                share(u, a, name) for a in into[v] & seen for name in ("city", "in_club")
            ),
            "popular now": lambda: popular(self.recent),
            "popular": lambda: popular(into),
            "little known": lambda: not popular(into) and not both[v] & out[u] & seen,
        }
        return not own and plain.get(reason, lambda: v in self.events[reason, u])()


def typed_graph(kind, n=900):
    """Two hubs, links that keep to cities, four types, tenants, and blocks that cut links."""
    rng, shop = np.random.default_rng(0), kind == "bipartite"
    source = rng.integers(n - 50, size=2 * n)
    target = rng.integers(n // 10, size=2 * n) * 10 + source % 10
    types = rng.choice(["LINK", "VIEWED", "CARTED"], 2 * n, p=[0.7, 0.2, 0.1])
    rows = [*zip(source, target, types, strict=True)]
    rows += [(node, hub, "LINK") for hub in (0, 1) for node in range(hub, n - 200, 1 + 9 * hub)]
    edges = pd.DataFrame(rows, columns=["source", "target", "type"])
    edges = edges.assign(
        at=rng.random(len(edges)).round(1), stars=rng.integers(20, size=len(edges))
    )
    keys, edges["target"] = np.arange(n * (1 + shop)), edges.target + n * shop
    nodes = pd.DataFrame({"city": [f"c{key % 10}" if key % 3 else None for key in keys]})
    if shop:
        edges = edges.assign(source_label="source", target_label="target")
        nodes.index = pd.MultiIndex.from_arrays([np.where(keys < n, "source", "target"), keys])
    options = {"type": "type", "rel": "LINK", "rel_where": "stars > 0", "time": "at"}
    graph = nl.Graph.from_edges(edges, nodes=nodes, **options, **({kind: True} if kind else {}))
    clubs = pd.DataFrame({"source": keys[:n:4], "target": [f"k{key % 20}" for key in keys[:n:4]]})
    tenant = pd.Series(rng.choice([0, 1, None], len(keys), p=[0.9, 0.07, 0.03]), nodes.index)
    tenant.iloc[[n * shop, n * shop + 1]] = 0
    blocks = pd.DataFrame({"source": source, "target": rng.permutation(edges.target[: 2 * n])})
    blocks = pd.concat([blocks, edges[["source", "target"]][::7]])
    return graph.with_context("IN_CLUB", clubs).with_rules(within=tenant, exclude=blocks)


def explained(graph, source, target, attributes=("city",)):
    reasons = Reasons(graph, attributes)
    return graph.keys.pair_table(source, target, **reasons.columns(reasons.members, source, target))


EVERYWHERE = {"buy again", "viewed", "carted", "related to viewed", "related to carted"}
EVERYWHERE |= {"same city", "people like you", "popular now", "popular", "little known"}
SOCIAL = {"mutual friends", "wider circle", "same in_club"}


@pytest.mark.parametrize(
    ("kind", "further"),
    [
        ("", SOCIAL),
        ("directed", SOCIAL | {"follows you", "mutual followers"}),
        ("bipartite", {"bought together", "also bought", "related to yours"}),
    ],
)
def test_every_reason_is_true_of_what_the_source_may_see(kind, further):
    graph, rng = typed_graph(kind), np.random.default_rng(1)
    first, viewers = graph.links.n_users, np.flatnonzero(graph.rules.sources)[::3]
    pairs = {
        (u, v)
        for u in viewers
        for v in [first, *rng.integers(first, graph.n_nodes, 8), *graph.links.both.neighbors(u)[:2]]
    }
    for events in (graph.context["VIEWED"], graph.context["CARTED"], graph.context[REJECTED]):
        pairs |= {pair for pair in zip(*events[:2], strict=True) if pair[0] in viewers}
    source, target = np.array(sorted((u, v) for u, v in pairs if u != v)).T
    table = explained(graph, source, target)
    Claims(graph).check(table)
    assert set(table.reason) == EVERYWHERE | further
    some = rng.permutation(len(table))[:300]  # A reason belongs to its pair.
    assert explained(graph, source[some], target[some]).equals(
        table.loc[some].reset_index(drop=True)
    )


def why(graph, source, target, attributes=()):
    table = explained(graph, *graph.keys.pair_rows([(source, target)]), attributes)
    return table.reason[0], table.because[0]


def test_the_most_telling_come_first():
    friends = [(end, friend) for end in "uv" for friend in "abcd"]
    graph = graph_of([*friends, *zip("aaabbd", "xyzxyx", strict=True)])
    assert why(graph, "u", "v") == ("mutual friends", ["c", "d", "b"])
    baskets = {"u": "abc", "1": "abv", "2": "bv", "3": "a", "4": "c"}
    shop = graph_of([(user, item) for user in baskets for item in baskets[user]], bipartite=True)
    assert why(shop, "u", "v") == ("also bought", ["b", "a"])


@pytest.mark.parametrize("basket", ["time", "group"])
def test_bought_together_takes_one_basket_of_a_user_who_may_be_seen(basket):
    rows = ["ua1", "ub1", "xa2", "xv2", "xb3", "xw4", "yb4", "yv5"]  # user, item, basket
    rows = [(user, item, int(number)) for user, item, number in rows]
    shop = graph_of(rows, basket, bipartite=True, **{basket: basket})
    assert why(shop, "u", "v") == ("bought together", ["a"])
    assert why(shop, "u", "w") == ("also bought", ["a", "b"])
    block = {"source": ["x"], "target": ["u"], "target_label": "source"}
    tenants = pd.Series([key == "x" for _, key in shop.keys.index], shop.keys.index)
    for rule in ({"exclude": pd.DataFrame(block)}, {"within": tenants}):
        assert why(shop.with_rules(**rule), "u", "v") == ("also bought", ["b"])


def test_a_rare_item_is_found_behind_a_hub():
    crowd = [(user, "hub") for user in range(6000)]
    shop = graph_of([*crowd, (5999, "rare"), (6000, "rare")], bipartite=True)
    assert why(shop, 0, "rare") == ("also bought", ["hub"])
    assert why(shop, 6000, "hub") == ("also bought", ["rare"])
    rows = [(user, item, 1) for user in range(5999) for item in ("hub", "bag")]
    rows += [(5999, "hub", 1), (5999, "rare", 1), (6000, "rare", 1)]
    shop = graph_of(rows, "time", time="time", bipartite=True)
    assert why(shop, 0, "rare") == ("bought together", ["hub"])


def test_the_type_that_converts_best_is_named():
    rows = [("u", "v", "ASKED"), ("u", "v", "SAVED"), ("w", "v", "SAVED"), ("w", "v", "BOUGHT")]
    shop = graph_of(rows, "type", type="type", rel="BOUGHT", bipartite=True)
    assert why(shop, "u", "v") == ("saved", [])


def test_an_attribute_that_the_links_ignore_is_no_reason():
    nodes = pd.DataFrame({"City": np.arange(402) % 2, "sign": np.arange(402) // 2 % 2})
    ends = np.random.default_rng(0).integers(200, size=(600, 2)) * 2 + np.arange(600)[:, None] % 2
    graph = graph_of(ends.tolist(), nodes=nodes)
    assert why(graph, 400, 2, ["City", "sign"]) == ("same city", [])
    assert why(graph, 400, 401, ["City", "sign"]) == ("little known", [])


def test_a_stranger_gets_the_reasons_of_a_member_with_the_same_rows():
    rows = [("m", "a", "BOUGHT"), ("m", "b", "VIEWED"), ("w", "a", "BOUGHT"), ("w", "c", "BOUGHT")]
    rows.append(("x", "b", "BOUGHT"))
    shop = graph_of(rows, "type", type="type", rel="BOUGHT", bipartite=True)
    reasons, (a, b, c) = Reasons(shop), shop.keys.rows(list("abc"), "target")
    nobody, row = Adjacency.empty(1), np.zeros(2, np.int32)
    sight = Sight(row[:1] - 1, row[:1], nobody, reasons.members.sight.tenant_of_node)
    events = reasons.own_events({"VIEWED": (row[:1], np.array([b]))}, 1)
    stranger = Viewers(sight, Adjacency(np.arange(2), np.array([a])), nobody, events, nobody)
    for viewers in (stranger, reasons.members):
        columns = reasons.columns(viewers, row, np.array([b, c]))
        assert list(columns["reason"]) == ["viewed", "also bought"]
        assert list(columns["because"]) == [[], ["a"]]


@pytest.mark.parametrize("score", ["rooted_pagerank", "popularity"])
def test_lists_by_one_score_get_reasons_on_request(score):
    graph = graph_of([*zip("aaaabc", "bcdecf", strict=True)])
    table = nl.top_pairs(graph, score, reasons=True)
    assert table.drop(columns=["reason", "because"]).equals(nl.top_pairs(graph, score))
    first = table[table.source == "f"].iloc[0]
    expected = ("popular", []) if score == "popularity" else ("mutual friends", ["c"])
    assert (first.target, first.reason, first.because) == ("a", *expected)
