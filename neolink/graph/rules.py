"""Who may be suggested to whom, as arrays over node numbers."""

from typing import NamedTuple

import numpy as np

from neolink.graph.id_sets import without
from neolink.graph.links import Adjacency, Links


class Rules(NamedTuple):
    """v may be suggested to u when `sources[u]`, `targets[v]`, their tenants are equal and v is
    not among `banned`'s neighbours of u. Callers leave out u itself and, unless asked, its links.

    u may see w when both have a tenant, the same one, and neither has blocked the other.
    """

    sources: np.ndarray  # bool
    targets: np.ndarray  # bool
    tenant: np.ndarray  # int32, from 0
    banned: Adjacency  # blocks and dismissals
    blocked: Adjacency  # the blocks alone, both ways
    has_tenant: np.ndarray  # bool; all true without `within`

    @classmethod
    def default(cls, links: Links) -> "Rules":
        """Anyone to anyone, or items to users."""
        users = np.arange(links.n) < links.n_users
        nobody = Adjacency.empty(links.n)
        everyone = np.ones(links.n, bool)
        sources = users if links.bipartite else everyone
        return cls(sources, ~users, np.zeros(links.n, np.int32), nobody, nobody, everyone)

    def allow(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Whether the rules admit each pair."""
        from neolink.graph.link_lookup import are_linked  # Only reading a graph needs no numba.

        allowed = self.sources[source] & self.targets[target] & (source != target)
        allowed &= self.tenant[source] == self.tenant[target]
        return allowed & ~are_linked(source, target, self.banned)

    def sees(self, viewer: np.ndarray, node: np.ndarray) -> np.ndarray:
        """Whether each viewer may see its node."""
        from neolink.graph.link_lookup import are_linked

        shared = (self.tenant[viewer] == self.tenant[node]) & self.has_tenant[node]
        return shared & ~are_linked(viewer, node, self.blocked)

    def seen_by(self, viewer: int, nodes: np.ndarray) -> np.ndarray:
        """Those of the nodes that one viewer may see, at no cost that follows the graph's size."""
        seen = (self.tenant[nodes] == self.tenant[viewer]) & self.has_tenant[nodes]
        return without(nodes[seen], self.blocked.neighbors(viewer))

    def inside_tenants(self, links: Links) -> Links:
        """The links whose ends share a tenant: `links` itself, if all do."""
        if self.has_tenant.all() and not self.tenant.any():
            return links
        source, target = links.events.source, links.events.target
        inside = (self.tenant[source] == self.tenant[target]) & self.has_tenant[source]
        return links if inside.all() else links.keep(inside)
