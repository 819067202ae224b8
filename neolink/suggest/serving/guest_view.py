"""Guests are sources with events that the graph lacks. This is the graph as each may see it.

A guest's history is its events in the graph and the new ones that it takes part in. Those between
others do not count, so a list is the same in any batch. All that is by source has a row for each
guest, and so do the `rules`.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neolink.graph.context import REJECTED
from neolink.graph.event_index import rows_from, rows_of
from neolink.graph.event_table import NewEvents
from neolink.graph.id_sets import among, distinct
from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency, pair_ids
from neolink.pairs.common_neighbor_scores import overlaps_without
from neolink.pairs.leading_nodes import Sight
from neolink.pairs.pair_reasons import Viewers
from neolink.runtime.runner import Runner
from neolink.suggest.features.guest_origins import GuestOrigins
from neolink.suggest.features.history import History
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.serving.viewer_graph import ViewerGraph


class GuestView(ViewerGraph):
    def __init__(self, members: ViewerGraph, table: pd.DataFrame, sources: Any):
        self._members, self._whole, self.keys = members, members._whole, members.keys
        self.links, self.reasons, rules = members.links, members.reasons, members.rules
        new = members.event_reader.read(table, sources)
        types = {REJECTED, *self._whole.config.walked_types, *self.reasons.types}
        self._events = members.event_reader.with_earlier(new, types)
        self.nodes = nodes = new.sources
        is_member, node = nodes >= 0, np.maximum(nodes, 0)

        self._stranger_tenants = self._tenants_of_strangers(new)
        self._tenant = tenant = self._tenant_of(nodes)
        dismissals, blocks = members.stranger_rules.bans(self._strangers.get_level_values(-1))
        self.rules = rules._replace(
            sources=np.where(is_member, rules.sources[node], tenant >= 0),
            tenant=np.maximum(tenant, 0),
            banned=self._rows_with(rules.banned, dismissals + blocks),
            blocked=self._rows_with(rules.blocked, blocks),
        )
        without_list = {
            "sources with no tenant": tenant < 0,
            "sources that the rules give no list": ~self.rules.sources & (tenant >= 0),
        }
        counts = {cause: int(rows.sum()) for cause, rows in without_list.items() if rows.any()}
        self.left_out = {**new.left_out, **counts}

        self._origins: dict[PreparedGraph, PreparedGraph] = {}
        self._history = self._seen = self._history_of(self._events, self._whole)
        self._inside, self.limited = self._events, self.rules.blocked.degrees > 0
        if members.has_tenants:
            self._inside, crossing = self._inside_tenants()
            self._seen = self._history_of(self._inside, self._whole)
            self.limited |= members.is_crossed[self.rules.tenant] | among(nodes, crossing)

    @cached_property
    def whole_origins(self) -> PreparedGraph:
        links = self._members.all_links
        return GuestOrigins(self._whole, links, self._history, self.nodes, self.rules.tenant)

    def prepared(self, every_feature: bool, runner: Runner) -> PreparedGraph:
        return self._members.prepared(every_feature, runner)

    def origins(self, prepared: PreparedGraph) -> PreparedGraph:
        if not self._members.has_tenants:
            return self.whole_origins
        if prepared not in self._origins:
            rows = self._history_of(self._inside, prepared), self.nodes, self.rules.tenant
            self._origins[prepared] = GuestOrigins(prepared, self.links, *rows)
        return self._origins[prepared]

    def allow(self, row: np.ndarray, target: np.ndarray) -> np.ndarray:
        """`Rules.allow`, for candidates of guests that get a list."""
        of_nodes = self._members.rules
        allowed = of_nodes.targets[target] & (self.rules.tenant[row] == of_nodes.tenant[target])
        return allowed & ~are_linked(row, target, self.rules.banned)

    def overlaps(
        self, source: np.ndarray, target: np.ndarray, names: list[str], runner: Runner
    ) -> dict[str, np.ndarray]:
        if self.links.bipartite:  # A user and an item share no neighbour.
            zeros = {name: np.zeros(len(source)) for name in names}
            return zeros | {"common_neighbors": np.zeros(len(source), np.int64)}
        own = self._seen.both.adjacency, self.nodes
        return overlaps_without(self.links.both, self.rules.blocked, source, target, own)

    @cached_property
    def viewers(self) -> Viewers:
        seen, of_nodes = self._seen, self.reasons.members.sight.tenant_of_node
        sight = Sight(np.maximum(self.nodes, -1), self._tenant, self.rules.blocked, of_nodes)
        ties = {
            name: [(side.row, side.other) for side in seen.typed(name)] for name in seen.context
        }
        return self.reasons.guests(sight, seen.own.adjacency, seen.sides[-1].adjacency, ties)

    def pair_table(self, source: np.ndarray, target: np.ndarray, **columns: Any) -> pd.DataFrame:
        nodes = self.nodes[source]
        table = self.keys.pair_table(np.maximum(nodes, 0), target, **columns)
        if (nodes < 0).any():
            table["source"] = self._keys.take(source)
            if "source_label" in table:
                table["source_label"] = self._labels[source]
        return table

    def index(self) -> pd.Index:
        if len(self.keys.kinds) == 1:
            return self._keys.rename("key")
        return pd.MultiIndex.from_arrays([self._labels, self._keys], names=self.keys.index.names)

    @cached_property
    def _keys(self) -> pd.Index:
        members = self.nodes[self.nodes >= 0]
        strangers = self._strangers.get_level_values(-1)
        if not len(members):
            return strangers
        known = pd.Index(self.keys.pair_table(members, members)["source"])
        if len(strangers) and strangers.dtype != known.dtype:  # Or integers might be rounded.
            strangers, known = strangers.astype(object), known.astype(object)
        return strangers.append(known) if len(strangers) else known

    @cached_property
    def _labels(self) -> np.ndarray:
        """A stranger with no label has the first."""
        labels = self.keys.index[np.maximum(self.nodes, 0)].get_level_values(0).to_numpy(object)
        if (strangers := self._strangers).nlevels > 1:
            given = strangers.get_level_values(0).to_numpy(object)
            labels = np.r_[np.where(given == "", labels[: len(given)], given), labels[len(given) :]]
        return labels

    @property
    def _strangers(self) -> pd.Index:
        strangers, asked = self._events.strangers, self.nodes[self.nodes < 0]
        return strangers if len(asked) == len(strangers) else strangers.take(asked)

    def _rows_with(self, of_members: Adjacency, of_strangers: list[np.ndarray]) -> Adjacency:
        """The strangers have the first rows, so their pair ids fit as they are."""
        rows = rows_of(of_members, self.nodes)
        if not of_strangers:
            return rows
        return rows_from(len(self.nodes), pair_ids(*rows.pairs()), *of_strangers)

    def _history_of(self, events: NewEvents, prepared: PreparedGraph) -> History:
        rows = len(self.nodes), self.nodes
        return History(events.links, events.context, self.links, prepared.clock, *rows)

    def _tenants_of_strangers(self, new: NewEvents) -> np.ndarray:
        """For each, the one that all of the nodes in its rows have, unless the rules give it
        another. Or else -1."""
        count = len(new.strangers)
        rules, keys = self._members.stranger_rules, new.strangers.get_level_values(-1)
        some_node = np.zeros(count, np.int32)
        if not self._members.has_tenants:
            return rules.may_join(keys, some_node) - np.int32(1)
        of_nodes = self.reasons.members.sight.tenant_of_node
        least, most = np.full(count, len(of_nodes), np.int32), np.full(count, -1, np.int32)
        for ends in (new.links[:2], *(each[:2] for each in new.context.values())):
            stranger, node = np.minimum(*ends), np.maximum(*ends)
            rows = (stranger < 0) & (node < len(of_nodes))
            np.minimum.at(least, stranger[rows], of_nodes[node[rows]])
            np.maximum.at(most, stranger[rows], of_nodes[node[rows]])
            some_node[stranger[rows]] = node[rows]
        return np.where((least == most) & rules.may_join(keys, some_node), most, np.int32(-1))

    def _tenant_of(self, nodes: np.ndarray) -> np.ndarray:
        """Or -1 for none. Any tenant will do for a thing."""
        tenant = self.reasons.members.sight.tenant_of_node.take(nodes, mode="clip")
        tenant[nodes < 0] = self._stranger_tenants[nodes[nodes < 0]]
        return tenant

    def _inside_tenants(self) -> tuple[NewEvents, np.ndarray]:
        """The events that leave no tenant, and the ends of the others."""
        crossing: list[np.ndarray] = []

        def inside(events: Any) -> Any:
            source, target = events[:2]
            kept = self._tenant_of(source) == self._tenant_of(target)
            kept |= np.maximum(source, target) >= self.links.n
            crossing.extend([source[~kept], target[~kept]])
            return events.take(kept)

        context = {name: inside(events) for name, events in self._events.context.items()}
        events = self._events._replace(links=inside(self._events.links), context=context)
        return events, distinct(*crossing)
