"""The graph as each source may see it: only its own tenant, and nobody blocked either way.

Reasons are counted there. Links that leave a tenant are dropped once for all. Blocks differ from
one viewer to the next, so walks and counts skip the blocked nodes as they go.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neolink.graph import Graph
from neolink.graph.event_table import EventReader
from neolink.pairs.common_neighbor_scores import degrees_without, overlaps, overlaps_without
from neolink.pairs.pair_reasons import Reasons, Viewers
from neolink.runtime.blas_threads import one_blas_thread
from neolink.runtime.runner import Runner
from neolink.suggest.features.prepared_graph import PreparedGraph


class ViewerGraph:
    def __init__(self, graph: Graph, whole: PreparedGraph, by_popularity: bool):
        links, rules = graph.links, graph.rules
        self.keys, self.rules, self._whole = graph.keys, rules, whole
        # A copy, since what is prepared for a graph must not keep that graph alive.
        self._graph, self._by_popularity = replace(graph), by_popularity
        self._prepared: dict[bool, PreparedGraph] = {}
        self.event_reader, self.stranger_rules = EventReader(self._graph), graph.stranger_rules
        self.all_links, self.links = links, rules.inside_tenants(links)
        self.has_tenants = bool(rules.tenant.any() or not rules.has_tenant.all())
        self.has_blocks = rules.blocked.degrees > 0
        leaving = links.both.degrees > self.links.both.degrees
        self.is_crossed = np.bincount(rules.tenant, leaving) > 0  # by tenant
        self._crossed = leaving.any()
        # For each node, whether any walk from it might meet a node that it may not see.
        self.limited = self.has_blocks | self.is_crossed[rules.tenant]

    @cached_property
    def reasons(self) -> Reasons:
        return Reasons(self._graph, self._whole.config.attributes, self._by_popularity)

    def prepared(self, every_feature: bool, runner: Runner) -> PreparedGraph:
        """Of the links inside tenants. The basis and the paths need only a part of the features."""
        if not self._crossed:
            return self._whole
        if every_feature not in self._prepared:
            config = self._whole.config
            if not every_feature:
                config = replace(config, dated=False, weighted=False, repeated=False)
                config = replace(config, overlap_walks=False, item_neighbors=0, follows_order=False)
            inside = replace(self._graph, links=self.links)
            with one_blas_thread:
                prepared = PreparedGraph(inside, self._whole.content, config, runner)
            self._prepared[every_feature] = prepared
        return self._prepared[every_feature]

    def origins(self, prepared: PreparedGraph) -> PreparedGraph:
        """What walks on that graph know of their sources."""
        return prepared

    @cached_property
    def viewers(self) -> Viewers:
        return self.reasons.members

    def index(self) -> pd.Index:
        """Of the sources, as in a node table."""
        return self.keys.index

    def pair_table(self, source: np.ndarray, target: np.ndarray, **columns: Any) -> pd.DataFrame:
        return self.keys.pair_table(source, target, **columns)

    def overlaps(
        self, source: np.ndarray, target: np.ndarray, names: list[str], runner: Runner
    ) -> dict[str, np.ndarray]:
        columns = overlaps(self.links, source, target, names, runner)
        if len(rows := np.flatnonzero(self.has_blocks[source])):
            seen = overlaps_without(self.links.both, self.rules.blocked, source[rows], target[rows])
            for name in names:
                columns[name][rows] = seen[name]
        return columns

    def degrees(self, viewer: np.ndarray, node: np.ndarray) -> np.ndarray:
        return degrees_without(self.links.both, self.rules.blocked, viewer, node)

    def neighbors(self, viewer: int, node: int) -> np.ndarray:
        return self.rules.seen_by(viewer, self.links.both.neighbors(node))
