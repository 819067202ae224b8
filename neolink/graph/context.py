"""Context: typed events that inform suggestions and are never predicted.

An end of such an event is a node's number or, from the number of nodes on, that of a thing outside
the graph, such as a category or an employer.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from neolink.graph.id_sets import distinct
from neolink.graph.keys import Keys
from neolink.graph.links import Links, fingerprints, pair_ids, scramble

REJECTED = "fails rel_where"  # the type of the rows that are no link, because they fail it
REJECTED_CAUSE = "edges that fail rel_where"  # in `Graph.dropped`

_LEAST_COINCIDENCES = 5


class Context(NamedTuple):
    """The events of one type. In a `Graph` they are sorted by source, target and time."""

    source: np.ndarray  # int32
    target: np.ndarray  # int32
    time: np.ndarray | None = None  # on the links' scale, and NaN where an event has none

    def take(self, rows: np.ndarray) -> "Context":
        return Context._make(None if column is None else column[rows] for column in self)

    @property
    def undated(self) -> np.ndarray:
        return np.ones(len(self.source), bool) if self.time is None else np.isnan(self.time)

    def can_be_placed(self, links: Links) -> bool:
        """Whether a split can show a pair's events and hide its link. Where links have times, that
        takes times on most events, and a moment between two links to cut at."""
        if (time := links.events.time) is None:
            return True
        dated = self.time is not None and 2 * self.undated.sum() <= len(self.time)
        return bool(dated and len(time) and np.ptp(time))

    def joins_pair(self, links: Links) -> np.ndarray:
        """Whether each event is between two nodes that could be linked, such as a view."""
        low, high = np.minimum(self.source, self.target), np.maximum(self.source, self.target)
        sides_differ = (low < links.n_users) & (high >= links.n_users) if links.bipartite else True
        return (high < links.n) & sides_differ

    def on_links(self, links: Links) -> np.ndarray:
        """Whether the two ends of each event are linked, in either direction."""
        found = links.find(self.source, self.target) >= 0
        return found | (links.find(self.target, self.source) >= 0) if links.directed else found

    def memberships(self, n: int) -> tuple[sp.csr_array, np.ndarray]:
        """Nodes x what they belong to, and the number of each of those. Nodes belong to their
        neighbours by this type, and to themselves, so that two neighbours share something."""
        member, thing = np.r_[self.source, self.target], np.r_[self.target, self.source]
        member, thing = member[member < n], thing[member < n]
        itself = distinct(thing[thing < n])
        member, thing = np.r_[member, itself], np.r_[thing, itself]
        things, thing = np.unique(thing, return_inverse=True)
        order = np.argsort(fingerprints(thing, member.astype(np.int64)))
        entries = np.ones(len(member), bool), (member, np.argsort(order)[thing])
        return sp.csr_array(entries, shape=(n, len(order))).astype(np.float32), things[order]


def numbered(
    context: Mapping[str, Context], things: pd.Index, n: int, first_thing: int
) -> tuple[dict[str, Context], pd.Index]:
    """The events sorted and without loops, and their things renumbered from `first_thing` by what
    they are tied to and when, so that the order of loading leaves no trace."""
    prints = np.zeros(len(things), np.uint64)
    for number, name in enumerate(sorted(context)):
        source, target, time = context[name]
        when = np.zeros(len(source)) if time is None else np.nan_to_num(time)
        for side, (end, other) in enumerate([(source, target), (target, source)]):
            ties = (end >= n) & (other < n)
            tie = pair_ids(np.full(ties.sum(), 2 * number + side), other[ties])
            np.add.at(prints, end[ties] - n, scramble(scramble(tie) ^ when[ties].view(np.uint64)))
    order = np.argsort(prints, kind="stable")
    renumbered = np.r_[np.arange(n), first_thing + np.argsort(order)].astype(np.int32)
    tidy = {}
    for name in sorted(context):
        source, target, time = context[name]
        time = None if time is None or np.isnan(time).all() else time
        events = Context(renumbered[source], renumbered[target], time).take(source != target)
        ids = pair_ids(events.source, events.target)
        by_pair = np.argsort(ids) if events.time is None else np.lexsort((events.time, ids))
        tidy[name] = events.take(by_pair)
    return tidy, things[order]


def nodes_among_things(
    keys: Keys, links: Links, member: np.ndarray, things: pd.Series, labels: pd.Series | None
) -> np.ndarray:
    """For rows that tie a node to any value: the node that the value stands for, or -1.

    A type whose values are nodes, such as views of products, would otherwise escape the care that
    splits take. Numbers equal keys by chance, so they count only if the rows often repeat links.
    """
    nobody = np.full(len(member), -1, np.int32)
    if links.bipartite:  # A value that only one item holds is that item, whatever it is called.
        code, is_item = pd.factorize(things)[0], member >= links.n_users
        holders = pd.Series(member[is_item]).groupby(code[is_item]).agg(["min", "max"])
        only = holders["min"][holders["min"] == holders["max"]]
        item = only.reindex(code, fill_value=-1).to_numpy(np.int32, copy=True)
        if 2 * np.sum(item[~is_item] >= 0) > np.sum(~is_item):
            return item
    if labels is None and len(keys.kinds) > 1 + links.bipartite:
        return nobody
    named = keys.find(things, "target", labels)
    known = named >= 0
    if 2 * known.sum() <= len(named):
        return nobody
    are_numbers = pd.api.types.is_number(things[known].iloc[0])
    link_ids = pair_ids(links.source, links.target)
    ends = member[known], named[known]
    if not links.directed:
        link_ids = distinct(link_ids, pair_ids(links.target, links.source))
    return named if labels is not None or not are_numbers or coincide(*ends, link_ids) else nobody


def coincide(source: np.ndarray, target: np.ndarray, link_ids: np.ndarray) -> bool:
    """Whether far more of these pairs are among the links than with their targets shuffled."""
    order = np.argsort(pair_ids(source, target))
    shuffled = target[order][np.random.default_rng(0).permutation(len(order))]
    found = np.isin(pair_ids(source, target), link_ids).sum()
    by_chance = np.isin(pair_ids(source[order], shuffled), link_ids).sum()
    return bool(found >= 2 * by_chance + min(_LEAST_COINCIDENCES, (len(source) + 1) // 2))
