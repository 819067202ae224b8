"""The graph as each source may see it: only its own tenant, and nobody blocked either way.

Reasons are counted there. Links that leave a tenant are dropped once for all. Blocks differ from
one viewer to the next, so walks and counts skip the blocked nodes as they go.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from neolink.graph import Graph
from neolink.pairs.common_neighbor_scores import degrees_without, overlaps, overlaps_without
from neolink.pairs.pair_reasons import Reasons
from neolink.runtime.blas_threads import one_blas_thread
from neolink.runtime.runner import Runner
from neolink.suggest.features.prepared_graph import PreparedGraph


class ViewerGraph:
    def __init__(self, graph: Graph, whole: PreparedGraph, by_popularity: bool):
        links, rules = graph.links, graph.rules
        self.keys, self.rules, self.content, self._whole = graph.keys, rules, whole.content, whole
        # A copy, since what is prepared for a graph must not keep that graph alive.
        self._graph, self._by_popularity = replace(graph), by_popularity
        self._prepared: dict[bool, PreparedGraph] = {}
        self.links = rules.inside_tenants(links)
        self.has_blocks = rules.blocked.degrees > 0
        leaving = links.both.degrees > self.links.both.degrees
        self._crossed = leaving.any()
        # For each node, whether any walk from it might meet a node that it may not see.
        self.limited = self.has_blocks | np.isin(rules.tenant, rules.tenant[leaving])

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
                prepared = PreparedGraph(inside, self.content, config, runner)
            self._prepared[every_feature] = prepared
        return self._prepared[every_feature]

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
