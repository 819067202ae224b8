"""Each source's best targets by a product, score(u, v) = start[u] end[v], such as popularity.

Every source ranks the targets in the same order, so a list costs its length plus what it skips.
"""

from typing import NamedTuple

import numpy as np

from neolink.graph import link_lookup
from neolink.graph.link_lookup import is_linked
from neolink.graph.links import Adjacency
from neolink.graph.rules import Rules
from neolink.pairs.best_pairs import ScoredPairs
from neolink.runtime.kernels import kernel_using


class ProductScore(NamedTuple):
    """The factors of one such score, by node."""

    start: np.ndarray
    end: np.ndarray


class ProductFinder(NamedTuple):
    """Finds the best allowed targets by a product, apart from those `linked`."""

    scorer: ProductScore
    by_popularity: Adjacency  # from `targets_by_popularity`
    rules: Rules
    linked: Adjacency

    def lists(self, k: int, sources: np.ndarray, scratch: object = None) -> ScoredPairs:
        """Each source's best `k` targets. Unlike a walk, this needs no `scratch`."""
        start, end = self.scorer
        sources = sources[start[sources] > 0]
        lengths, target = most_popular_allowed(
            self.by_popularity, self.rules, self.linked, sources, k
        )
        source = np.repeat(sources, lengths)
        return source, target, start[source] * end[target]


def targets_by_popularity(end: np.ndarray, rules: Rules) -> Adjacency:
    """For each tenant, the targets with `end` above 0, best first."""
    targets = np.flatnonzero(rules.targets & (end > 0)).astype(np.int32)
    targets = targets[np.lexsort((-end[targets], rules.tenant[targets]))]
    tenants = np.arange(rules.tenant.max(initial=0) + 2)
    return Adjacency(np.searchsorted(rules.tenant[targets], tenants).astype(np.int64), targets)


@kernel_using(link_lookup)
def most_popular_allowed(
    by_popularity: Adjacency, rules: Rules, linked: Adjacency, sources: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The first `k` targets that each source may get: the lengths, and the targets."""
    lengths, targets = np.zeros(len(sources), np.int64), np.empty(len(sources) * k, np.int32)
    filled = 0
    for row, source in enumerate(sources):
        tenant = rules.tenant[source]
        for entry in range(by_popularity.indptr[tenant], by_popularity.indptr[tenant + 1]):
            if lengths[row] == k:
                break
            target = by_popularity.indices[entry]
            barred = is_linked(source, target, linked) or is_linked(source, target, rules.banned)
            if target != source and not barred:
                targets[filled] = target
                filled += 1
                lengths[row] += 1
    return lengths, targets[:filled].copy()
