"""The graph as each source may see it: only its own tenant, and nobody blocked either way.

Reasons are counted there. Links that leave a tenant are dropped once for all. Blocks differ from
one viewer to the next, so walks and counts skip the blocked nodes as they go.
"""

from dataclasses import replace

import numpy as np

from neolink.graph.links import Links
from neolink.graph.rules import Rules
from neolink.pairs.overlaps import degrees_without, overlaps, overlaps_without
from neolink.runtime.blas_threads import one_blas_thread
from neolink.runtime.runner import Runner
from neolink.suggest.features.snapshot import Snapshot


class Sight:
    def __init__(self, links: Links, rules: Rules, snapshot: Snapshot):
        self.rules, self._whole = rules, snapshot
        self._snapshots: dict[bool, Snapshot] = {}
        self.links = rules.inside_tenants(links)
        self._crossed = self.links is not links
        # For each node, whether any walk from it might meet a node that it may not see.
        self.limited = rules.blocked.degrees > 0
        if self._crossed:
            leaving = links.both.degrees > self.links.both.degrees
            self.limited |= np.isin(rules.tenant, rules.tenant[leaving])

    def snapshot(self, every_feature: bool, runner: Runner) -> Snapshot:
        """Of the links inside tenants. The basis and the paths need only a part of the features."""
        if not self._crossed:
            return self._whole
        if every_feature not in self._snapshots:
            whole, recipe = self._whole, self._whole.recipe
            if not every_feature:
                recipe = replace(
                    recipe, dated=False, weighted=False, repeated=False, tight=False, twins=0
                )
            with one_blas_thread:
                snapshot = Snapshot(self.links, whole.rules, whole.affinities, recipe, runner)
            self._snapshots[every_feature] = snapshot
        return self._snapshots[every_feature]

    def overlaps(
        self, source: np.ndarray, target: np.ndarray, names: list[str], runner: Runner
    ) -> dict[str, np.ndarray]:
        columns = overlaps(self.links, source, target, names, runner)
        if len(rows := np.flatnonzero(self.has_blocks(source))):
            seen = overlaps_without(self.links.both, self.rules.blocked, source[rows], target[rows])
            for name in names:
                columns[name][rows] = seen[name]
        return columns

    def degrees(self, viewer: np.ndarray, node: np.ndarray) -> np.ndarray:
        return degrees_without(self.links.both, self.rules.blocked, viewer, node)

    def has_blocks(self, nodes: np.ndarray) -> np.ndarray:
        indptr = self.rules.blocked.indptr
        return indptr[nodes + 1] > indptr[nodes]

    def neighbors(self, viewer: int, node: int) -> np.ndarray:
        return self.rules.seen_by(viewer, self.links.both.neighbors(node))
