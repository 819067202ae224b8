"""Plain scores that heed direction and time: what an engineer would write in place of a model.

Each is a random walk along a chain of matrices, in scipy alone.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from neolink.graph.links import Links
from neolink.graph.rules import Rules
from neolink.measures.spectral import spectral_radius
from neolink.pairs.best_pairs import ScoredPairs, join
from neolink.pairs.walk_sums import Walk
from neolink.suggest.features.node_features import event_ages

_SOURCES_PER_BLOCK = 200
_SHORT_HALF_LIFE, _LONG_HALF_LIFE = 0.03, 0.1  # as shares of all events
_FIRST = 1e6  # puts a link that waits for its answer ahead of any walk


def classic_katz(links: Links) -> Walk:
    """Walks of up to four links, in either direction."""
    beta = np.full(links.n, 0.5 / spectral_radius(Links.build(links.n, links.events), False))
    return Walk(links.both, np.ones(4), beta, beta)


def informed_lists(
    links: Links, rules: Rules, sources: np.ndarray, k: int
) -> dict[str, ScoredPairs]:
    """Each score's best `k` unlinked targets for the sources. Ties fall at random."""
    targets = np.random.default_rng(0).permutation(np.flatnonzero(rules.targets))
    parts: dict[str, list[ScoredPairs]] = {}
    for block in np.array_split(sources, len(sources) // _SOURCES_PER_BLOCK + 1):
        barred = (links.out.matrix()[block].toarray()[:, targets] > 0) | (block[:, None] == targets)
        for name, scores in _scores(links, block):
            cost = np.where(barred, np.inf, -scores[:, targets])
            best = np.argpartition(cost, k)[:, :k]
            best = np.take_along_axis(best, np.take_along_axis(cost, best, 1).argsort(), 1)
            parts.setdefault(name, []).append((np.repeat(block, k), targets[best.ravel()]))
    return {name: join(chunks) for name, chunks in parts.items()}


def _scores(links: Links, sources: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    def walk(first: sp.csr_array, *later: sp.csr_array) -> np.ndarray:
        mass = first[sources].toarray()
        for hop in later:
            mass = (mass / np.maximum(hop.sum(axis=1), 1)) @ hop
        return mass

    out, into = links.out.matrix(), links.into.matrix()
    if links.directed:
        taste = walk(out, into, out)
        yield "onward", walk(out, out)
        yield "same taste", taste
        yield "reciprocal", _FIRST * walk(into) + taste
    if links.events.time is None:
        return
    now, lately = _faded(links, _SHORT_HALF_LIFE), _faded(links, _LONG_HALF_LIFE)
    either_way = lately + lately.T
    one_way = links.directed or links.bipartite
    received = now.sum(axis=0) + (0 if one_way else now.sum(axis=1))
    yield "trending", np.broadcast_to(received, (len(sources), links.n))
    yield "two recent hops", walk(either_way, either_way)
    yield "three recent hops", walk(either_way, either_way, either_way)
    if one_way:
        peers = walk(out, into, now)
        yield "peers lately", peers
        if links.directed:
            yield "recent reciprocal", _FIRST * walk(now.T.tocsr()) + peers


def _faded(links: Links, half_life: float) -> sp.csr_array:
    """The sum of each link's events, each halved for every `half_life` of later ones."""
    source, target, *_ = events = links.events
    worth = 0.5 ** np.minimum(event_ages(events.time) / half_life, 30)
    return sp.csr_array((worth, (source, target)), shape=(links.n, links.n))
