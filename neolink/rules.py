"""Who may be suggested to whom, as arrays over node numbers."""

from typing import NamedTuple

import numpy as np

from neolink.links import Adjacency, Links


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
        nobody = Adjacency(np.zeros(links.n + 1, np.int64), np.zeros(0, np.int32))
        everyone = np.ones(links.n, bool)
        sources = users if links.bipartite else everyone
        return cls(sources, ~users, np.zeros(links.n, np.int32), nobody, nobody, everyone)

    def allow(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Whether the rules admit each pair."""
        allowed = self.sources[source] & self.targets[target] & (source != target)
        allowed &= self.tenant[source] == self.tenant[target]
        if len(self.banned.indices) and len(source):
            allowed &= ~self.banned.matrix(np.ones(len(self.banned.indices), bool))[source, target]
        return allowed
