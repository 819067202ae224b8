"""A reason that a page can print for any pair, and the viewer's own nodes behind it.

A pair gets the first reason of `Reasons._tests` that holds, so those go from the most telling to
the least. docs/suggestions.md says what each one claims. They rest on the graph alone, whatever
ranked the pair, and only on the part that the viewer may see.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from neolink.graph import Graph
from neolink.graph.baskets import Baskets
from neolink.graph.context import REJECTED
from neolink.graph.event_index import rows_from, rows_of
from neolink.graph.id_sets import joined_ids
from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency, pair_ids, split_pair_ids
from neolink.pairs import leading_nodes
from neolink.pairs.best_pairs import join
from neolink.pairs.common_neighbor_scores import degrees_without
from neolink.pairs.leading_nodes import MOST_LEADS, Leads, Sight
from neolink.pairs.shared_values import SharedValues
from neolink.runtime.runner import Runner, split_by_work

FILLER = "little known"
OF_PURCHASES = "bought together", "also bought"  # of items that share a basket, or only a user

_RECENT_SHARE = 0.2  # of the events
_LEAST_POPULAR = 2  # links
_PAIRS_PER_CHUNK = 16_384

# For each pair: the number of its phrase or -1, and the leading nodes if the reason names any.
_Finding: TypeAlias = tuple[np.ndarray, np.ndarray | None]
_Test: TypeAlias = tuple[list[str], Callable[[np.ndarray, np.ndarray], _Finding]]  # row, target


class OwnEvents(NamedTuple):
    """The nodes that each viewer has other events with, such as views."""

    rows: Adjacency
    ids: np.ndarray  # of those pairs, sorted
    type: np.ndarray  # of each pair, the first among `Reasons.types`; then one more entry, -1

    def type_of(self, row: np.ndarray, node: np.ndarray) -> np.ndarray:
        place = np.searchsorted(self.ids, pair_ids(row, node))
        return np.where(are_linked(row, node, self.rows), self.type[place], -1)


class Viewers(NamedTuple):
    """All that reasons know of the sources, a row for each. They need not be in the graph."""

    sight: Sight
    out: Adjacency  # its own links
    into: Adjacency  # those into it
    events: OwnEvents  # from `Reasons.own_events`
    held: Adjacency  # its own values, numbered as in `Reasons.values`


class Reasons:
    """Prepared once for a graph. `members` are its nodes as viewers, so a row is a node's number.

    Only these `attributes` are named. Lists that go `by_popularity` claim no other cause.
    """

    def __init__(self, graph: Graph, attributes: Collection[str] = (), by_popularity: bool = False):
        rules, n = graph.rules, graph.n_nodes
        self._links, self._by_popularity = rules.inside_tenants(graph.links), by_popularity
        self._keys = graph.keys.index.get_level_values(-1).to_numpy(object)
        self._context = {name: each for name, each in graph.context.items() if name != REJECTED}
        self._tenant = np.where(rules.has_tenant, rules.tenant, np.int32(-1))
        self.values = SharedValues(graph, self._links, attributes)

        pairs, converted = {}, {}
        for name, events in sorted(self._context.items()):
            if len((events := events.take(events.joins_pair(graph.links))).source):
                source, target, _ = events
                if graph.bipartite:
                    source, target = np.minimum(source, target), np.maximum(source, target)
                pairs[name] = source, target
                converted[name] = are_linked(source, target, graph.links.out).mean()
        # The types of event between a source and a target, those that most often are links first.
        self.types = sorted(pairs, key=lambda name: -converted[name])
        sight = Sight(np.arange(n, dtype=np.int32), self._tenant, rules.blocked, self._tenant)
        own = self._links.out, self._links.into, self.own_events(pairs, n)
        self.members = Viewers(sight, *own, self.values.held)

    def own_events(self, pairs: Mapping[str, tuple[np.ndarray, np.ndarray]], n: int) -> OwnEvents:
        """From the rows of `n` viewers and their nodes, by type. Unknown types are left out."""
        ids = {at: pair_ids(*pairs[name]) for at, name in enumerate(self.types) if name in pairs}
        types = np.repeat(np.array(list(ids), np.int32), list(map(len, ids.values())))
        distinct, first = np.unique(joined_ids(ids.values()), return_index=True)
        row, node = split_pair_ids(distinct)
        rows = Adjacency(np.searchsorted(row, np.arange(n + 1)), node)
        return OwnEvents(rows, distinct, np.append(types[first], -1))

    def guests(
        self,
        sight: Sight,
        out: Adjacency,
        into: Adjacency,
        ties: Mapping[str, list[tuple[np.ndarray, np.ndarray]]],
    ) -> Viewers:
        """Viewers with events that the graph lacks. By type, `ties` has their rows and the other
        ends: of the events that they made, and of those that they received."""
        links, count, pairs = self._links, len(sight.node), {}
        held = [pair_ids(*rows_of(self.values.held, sight.node).pairs())]
        for name, sides in ties.items():
            row, other = join(sides)
            value = self.values.of_things(name, other)
            held.append(pair_ids(row, value)[value >= 0])
            row, other = (row, other) if links.bipartite else sides[0]
            is_target = (other >= links.n_users) & (other < links.n)
            pairs[name] = row[is_target], other[is_target]
        return Viewers(sight, out, into, self.own_events(pairs, count), rows_from(count, *held))

    def columns(
        self, viewers: Viewers, row: np.ndarray, target: np.ndarray, threads: int = 1
    ) -> dict[str, Any]:
        """`reason` and `because`, for each row of `viewers` and its target."""
        tests = list(self._tests(viewers))
        row, target = row.astype(np.int32), target.astype(np.int32)
        reason, because = np.full(len(row), -1), np.full((len(row), MOST_LEADS), -1, np.int32)

        def explain(pairs: np.ndarray) -> None:
            first = 0
            for phrases, test in tests:
                if not len(pairs):
                    return
                phrase, leads = test(row[pairs], target[pairs])
                found = phrase >= 0
                reason[pairs[found]] = first + phrase[found]
                if leads is not None:
                    because[pairs[found]] = leads[found]
                pairs, first = pairs[~found], first + len(phrases)

        seen = np.flatnonzero(leading_nodes.are_seen(viewers.sight, row, target))
        chunks = split_by_work(seen[np.argsort(row[seen], kind="stable")], 1, _PAIRS_PER_CHUNK)
        list(Runner(threads).map(explain, (), chunks, "Explaining"))
        phrases = pd.Index([*(phrase for phrases, _ in tests for phrase in phrases), FILLER])
        return {"reason": phrases.take(reason), "because": self._key_lists(because)}

    def _tests(self, viewers: Viewers) -> Iterator[_Test]:
        yield ["buy again"], partial(_linked, viewers.out)
        if not self._by_popularity:
            yield from self._personal_tests(viewers)
        for phrase, (received, mean) in self._popularity.items():
            yield [phrase], partial(_popular, viewers.sight, received, mean)

    def _personal_tests(self, viewers: Viewers) -> Iterator[_Test]:
        links, ties, (sight, out, into, events, _) = self._links, self._ties, viewers
        two = partial(leading_nodes.by_two_ties, sight)
        three = partial(leading_nodes.by_three_ties, sight)
        itself = self.members.sight.node
        if types := [name.lower() for name in self.types]:
            yield types, lambda row, target: (events.type_of(row, target), None)
        if links.bipartite:
            together, also = OF_PURCHASES
            if self._baskets:
                yield _led(together, partial(three, out, *self._baskets))
            yield _led(also, partial(three, out, links.both, itself))
        elif links.directed:
            yield ["follows you"], partial(_linked, into)
            for last in (links.into, links.out):  # Those who link to the target say more.
                yield _led("mutual friends", partial(two, out, last, links.both))
            yield _led("mutual followers", partial(two, into, links.into, links.both))
        else:
            yield _led("mutual friends", partial(two, out, links.both, links.both))
        if related := [f"related to {name}" for name in types]:
            yield related, partial(_related, events, partial(two, events.rows, ties, ties))
            yield related, partial(_related, events, partial(three, events.rows, ties, itself))
        yield from self._by_values(viewers, "direct")
        if not links.bipartite:
            yield _led("wider circle", partial(three, out, links.both, itself))
        yield from self._by_values(viewers, "of_own", "of_peers")
        far = "related to yours" if links.bipartite else "wider circle"
        yield _led(far, partial(leading_nodes.by_any_walk, sight, out, ties))

    def _by_values(self, viewers: Viewers, *ways: str) -> Iterator[_Test]:
        held = self.values.held

        def test(way: str, row: np.ndarray, target: np.ndarray) -> _Finding:
            worth, attribute_at = getattr(self.values, way)
            values, nodes = {
                "direct": ((viewers.held, row), (self._itself, target)),
                "of_own": ((held, target), (viewers.out, row)),
                "of_peers": ((viewers.held, row), (self._links.into, target)),
            }[way]
            leads, strength = leading_nodes.by_shared_value(
                viewers.sight, held, worth, values, nodes, row
            )
            attribute, leads = _like_the_first(attribute_at[strength.astype(int)], leads)
            return attribute, leads if way == "of_own" else None

        phrases = self.values.phrases
        for way in ways if phrases else ():
            yield (
                ["people like you"] * len(phrases) if way == "of_peers" else phrases,
                partial(test, way),
            )

    @cached_property
    def _baskets(self) -> Baskets | None:
        return Baskets.of(self._links)

    @cached_property
    def _itself(self) -> Adjacency:
        return Adjacency(np.arange(self._links.n + 1), self.members.sight.node)

    @cached_property
    def _ties(self) -> Adjacency:
        """The links, and all other events between two nodes of a tenant, in both directions."""
        more = []
        for events in self._context.values():
            source, target, _ = events.take(np.maximum(*events[:2]) < self._links.n)
            inside = self._tenant[source] == self._tenant[target]
            if inside.any():
                more += [(source[inside], target[inside]), (target[inside], source[inside])]
        return self._links.both.with_pairs(*more) if more else self._links.both

    @cached_property
    def _popularity(self) -> dict[str, tuple[Adjacency, np.ndarray]]:
        """By phrase: the links that count, and their mean for the targets of each tenant."""
        links, received = self._links, {"popular": self._links.into}
        if (time := links.events.time) is not None and len(time):
            recent = links.keep(time >= np.quantile(time, 1 - _RECENT_SHARE))
            received = {"popular now": recent.into} | received
        tenant, is_target = self._tenant + 1, np.arange(links.n) >= links.n_users
        sizes = np.maximum(np.bincount(tenant, is_target), 1)
        return {
            phrase: (rows, np.bincount(tenant, rows.degrees * is_target) / sizes)
            for phrase, rows in received.items()
        }

    def _key_lists(self, because: np.ndarray) -> np.ndarray:
        lists, lengths = np.empty(len(because), object), (because >= 0).sum(axis=1)
        for length in range(MOST_LEADS + 1):
            rows = np.flatnonzero(lengths == length)
            keys = self._keys[because[rows, :length]].tolist()
            lists[rows] = np.fromiter(keys, object, len(rows))
        return lists


def _linked(rows: Adjacency, row: np.ndarray, target: np.ndarray) -> _Finding:
    return are_linked(row, target, rows) - 1, None


def _led(phrase: str, search: Callable[[np.ndarray, np.ndarray], Leads]) -> _Test:
    def test(row: np.ndarray, target: np.ndarray) -> _Finding:
        nodes, _ = search(row, target)
        return (nodes[:, 0] >= 0) - 1, nodes

    return [phrase], test


def _related(
    events: OwnEvents,
    search: Callable[[np.ndarray, np.ndarray], Leads],
    row: np.ndarray,
    target: np.ndarray,
) -> _Finding:
    nodes, _ = search(row, target)
    types = events.type_of(np.repeat(row, MOST_LEADS), nodes.ravel())
    return _like_the_first(types.reshape(nodes.shape), nodes)


def _like_the_first(phrases: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The phrase of each pair's first node, and the nodes of which that one is true."""
    unlike = phrases != phrases[:, :1]
    order = np.argsort(unlike, axis=1, kind="stable")
    return phrases[:, 0], np.take_along_axis(np.where(unlike, -1, nodes), order, axis=1)


def _popular(
    sight: Sight, received: Adjacency, mean: np.ndarray, row: np.ndarray, target: np.ndarray
) -> _Finding:
    count = degrees_without(received, sight.blocked, row, target)
    return (count >= np.maximum(mean[sight.tenant[row] + 1], _LEAST_POPULAR)) - 1, None
