"""What the rules say of keys that the graph lacks, since those may still come with events.

Someone with no link yet is no node of a table's graph, but can be blocked already. Labels are left
out, so a rule holds for every stranger with that key.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from neolink.graph.event_index import rows_from, rows_of
from neolink.graph.keys import ENDS, Keys, exact_keys
from neolink.graph.links import Adjacency, pair_ids


@dataclass(frozen=True, eq=False)
class _ByKey:
    """Some numbers for each of the distinct `keys`."""

    keys: pd.Index
    rows: Adjacency

    @classmethod
    def of(cls, keys: Any, numbers: np.ndarray) -> "_ByKey":
        row, distinct = exact_keys(keys).factorize(use_na_sentinel=False)
        return cls(distinct, rows_from(len(distinct), pair_ids(row, numbers)))

    def pairs(self, keys: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """For each number of one of these keys: that key's place among them, and the number."""
        return rows_of(self.rows, self.keys.get_indexer(keys)).pairs()


@dataclass(frozen=True, eq=False)
class StrangerRules:
    _dismissed: tuple[_ByKey, ...] = ()
    _blocked: tuple[_ByKey, ...] = ()
    _within: tuple[tuple[_ByKey, np.ndarray], ...] = ()  # with each node's value

    def dismissing(self, keys: Keys, pairs: pd.DataFrame) -> "StrangerRules":
        return replace(self, _dismissed=self._dismissed + _nodes_by_key(keys, pairs, *ENDS))

    def blocking(self, keys: Keys, pairs: pd.DataFrame) -> "StrangerRules":
        found = _nodes_by_key(keys, pairs, *ENDS) + _nodes_by_key(keys, pairs, *ENDS[::-1])
        return replace(self, _blocked=self._blocked + found)

    def within(self, keys: Keys, codes: pd.Series, of_nodes: np.ndarray) -> "StrangerRules":
        """`codes` number the values that must be shared, by key, with -1 for none."""
        if codes.index.equals(keys.index):
            return self
        absent = codes[keys.find(codes.index) < 0]
        if keys.n_users:  # An item may have a user's key.
            absent = absent[~absent.index.get_level_values(0).isin(keys.item_labels)]
        if absent.empty:
            return self
        stated = _ByKey.of(absent.index.get_level_values(-1), absent.to_numpy() + 1)
        return replace(self, _within=(*self._within, (stated, of_nodes + 1)))

    def bans(self, strangers: pd.Index) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Pair ids of a stranger's place and a node: the dismissals, and the blocks."""
        dismissed, blocked = (
            [pair_ids(*each.pairs(strangers)) for each in rule]
            for rule in (self._dismissed, self._blocked)
        )
        return dismissed, blocked

    def may_join(self, strangers: pd.Index, node: np.ndarray) -> np.ndarray:
        """For each, whether `within` leaves it free to be in the tenant of its node."""
        free = np.ones(len(strangers), bool)
        for stated, of_nodes in self._within:
            place, value = stated.pairs(strangers)
            free[place[value != of_nodes[node[place]]]] = False
        return free


def _nodes_by_key(keys: Keys, pairs: pd.DataFrame, end: str, other: str) -> tuple[_ByKey, ...]:
    """Of the pairs with a stranger at that `end` and a node at the `other`, if there are any."""
    if pairs.empty:
        return ()
    own, node = (keys.find(pairs[each], each, pairs.get(f"{each}_label")) for each in (end, other))
    rows = (own < 0) & (node >= 0)
    given, labels = pairs[end].tolist(), pairs.get(f"{end}_label")
    if len(keys.kinds) > 1 and all(isinstance(key, tuple) for key in given):
        labels, given = [key[0] for key in given], [key[-1] for key in given]
    if keys.n_users:  # An item gets no list, and may have a user's key.
        rows &= end == "source" if labels is None else ~pd.Index(labels).isin(keys.item_labels)
    return (_ByKey.of(exact_keys(given)[rows], node[rows]),) if rows.any() else ()
