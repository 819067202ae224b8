"""The heuristics that the link model is measured against: what an engineer would write instead.

They are computed exactly and in scipy alone, so a fault in neolink's own scores cannot flatter the
model. The classic ones ignore direction and time. The others are random walks that heed them.
"""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh
from scipy.stats import rankdata

import neolink as nl
from neolink.graph.links import Links

CLASSIC = (
    "common_neighbors",
    "jaccard",
    "adamic_adar",
    "resource_allocation",
    "katz",
    "rooted_pagerank",
    "rp3beta",
    "popularity",
)
_SOURCES_PER_BLOCK = 200
_KATZ_HOPS, _PAGERANK_HOPS = 4, 6
_SHORT_HALF_LIFE, _LONG_HALF_LIFE = 0.03, 0.1  # as shares of all events
_FIRST = 1e6  # puts a link that waits for its answer ahead of any walk

Scores = Iterator[tuple[str, np.ndarray]]  # a name, and sources x nodes


def rival_lists(
    graph: nl.Graph, sources: np.ndarray, k: int
) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """By heuristic, the rows (source, target) of each source's best `k`. Ties fall at random."""
    links = graph.links
    allowed = graph.rules.targets & (links.both.degrees > 0)
    targets = np.random.default_rng(0).permutation(np.flatnonzero(allowed))
    spectral_radius = eigsh(links.both.matrix().astype(float), 1, which="LA")[0][0]
    lists: dict[str, list[np.ndarray]] = {}
    for block in np.array_split(sources, len(sources) // _SOURCES_PER_BLOCK + 1):
        barred = (links.out.matrix()[block].toarray()[:, targets] > 0) | (block[:, None] == targets)
        for family in (_classic(links, block, spectral_radius), _directed_or_dated(links, block)):
            for name, scores in family:
                cost = np.where(barred, np.inf, -scores[:, targets])
                best = np.argpartition(cost, k)[:, :k]
                best = np.take_along_axis(best, np.take_along_axis(cost, best, 1).argsort(), 1)
                lists.setdefault(name, []).append(targets[best.ravel()])
    return {name: (np.repeat(sources, k), np.concatenate(parts)) for name, parts in lists.items()}


def _classic(links: Links, sources: np.ndarray, spectral_radius: float) -> Scores:
    adjacency = links.both.matrix().astype(float)
    degree = np.maximum(links.both.degrees, 1)
    neighbors = adjacency[sources].toarray()
    common = neighbors @ adjacency
    yield "common_neighbors", common
    yield "jaccard", common / np.maximum(degree[sources, None] + degree - common, 1)
    yield "adamic_adar", neighbors / np.log(np.maximum(degree, 2)) @ adjacency
    yield "popularity", np.broadcast_to(links.into.degrees, neighbors.shape)

    beta, katz = 0.5 / spectral_radius, neighbors
    for _ in range(1, _KATZ_HOPS):
        katz = neighbors + beta * katz @ adjacency
    yield "katz", katz

    # Where a random walk is after each hop, times the source's degree.
    reached = {1: neighbors}
    for hops in range(1, _PAGERANK_HOPS):
        reached[hops + 1] = reached[hops] / degree @ adjacency
    yield "resource_allocation", reached[2]
    yield "rp3beta", reached[3] / degree**0.4
    yield "rooted_pagerank", sum(0.75**hops * mass for hops, mass in reached.items())


def _directed_or_dated(links: Links, sources: np.ndarray) -> Scores:
    def walk(first: sp.csr_array, *later: sp.csr_array) -> np.ndarray:
        mass = first[sources].toarray()
        for hop in later:
            mass = (mass / np.maximum(hop.sum(axis=1), 1)) @ hop
        return mass

    out, into = links.out.matrix(), links.into.matrix()
    if links.directed:
        taste = walk(out, into, out)
        yield "onward", walk(out, out)
        yield "same_taste", taste
        yield "reciprocal", _FIRST * walk(into) + taste
    if links.events.time is None:
        return
    now, lately = _faded(links, _SHORT_HALF_LIFE), _faded(links, _LONG_HALF_LIFE)
    either_way = lately + lately.T
    one_way = links.directed or links.bipartite
    received = now.sum(axis=0) + (0 if one_way else now.sum(axis=1))
    yield "trending", np.broadcast_to(received, (len(sources), links.n))
    yield "recent_two_hops", walk(either_way, either_way)
    yield "recent_three_hops", walk(either_way, either_way, either_way)
    if one_way:
        peers = walk(out, into, now)
        yield "peers_lately", peers
        if links.directed:
            yield "recent_reciprocal", _FIRST * walk(now.T.tocsr()) + peers


def _faded(links: Links, half_life: float) -> sp.csr_array:
    """The sum of each link's events, each halved for every `half_life` of later ones."""
    events = links.events
    age = 1 - rankdata(events.time, "max") / len(events.time)
    worth = 0.5 ** np.minimum(age / half_life, 30)
    return sp.csr_array((worth, (events.source, events.target)), shape=(links.n, links.n))
