"""The features of pairs: one code path for training and for serving."""

from typing import NamedTuple

import numpy as np

from neolink.suggest.features.retrieval import TINY, Pairs, Walks
from neolink.suggest.features.routes import opposite
from neolink.suggest.features.sparse_walks import (
    ADAMIC_ADAR,
    COUNT,
    NORMALIZED,
    PEAK,
    RANDOM_WALK,
    row_dots,
)

PATHS = "links: paths of 3"

_SMOOTHINGS = ((0, 0), (1, 1), (2, 2), (0, 2), (2, 0))


class Features(NamedTuple):
    """A float32 row for each name, and a column for each pair. Pair scores have a colon in their
    names, are never negative, and are 0 where their walk does not arrive."""

    names: tuple[str, ...]
    values: np.ndarray

    @classmethod
    def of(cls, columns: dict[str, np.ndarray]) -> "Features":
        return cls(tuple(columns), np.stack(list(columns.values()), dtype=np.float32))

    def joined(self, *others: "Features") -> "Features":
        names = self.names + tuple(name for other in others for name in other.names)
        return Features(names, np.concatenate([self.values, *(other.values for other in others)]))

    def at(self, pairs: np.ndarray) -> "Features":
        return Features(self.names, self.values.take(pairs, axis=1))

    def named(self, names: tuple[str, ...]) -> np.ndarray:
        """The rows with those names. One that this graph cannot give, such as that of an
        attribute that has become constant, is 0."""
        if names == self.names:
            return self.values
        rows = dict(zip(self.names, self.values, strict=True))
        absent = np.zeros(self.values.shape[1], np.float32)
        return np.stack([rows.get(name, absent) for name in names])


def quick_features(walks: Walks, pairs: Pairs) -> Features:
    return _quick_scores(walks, pairs).joined(_end_traits(walks, pairs))


def all_features(walks: Walks, pairs: Pairs) -> Features:
    return quick_features(walks, pairs).joined(dear_scores(walks, pairs))


def _quick_scores(walks: Walks, pairs: Pairs) -> Features:
    """The pair scores that cost a look-up."""
    snapshot, scores = walks.snapshot, {}
    source, target = pairs.source, pairs.target
    for route in snapshot.routes:
        name, own = route.name, snapshot.hops[route.first].damping[source]
        if route.direct:
            two = walks.look_up(walks.along(route.first, route.second), pairs)
            scores[f"{name}: common neighbours"] = two[COUNT]
            scores[f"{name}: resource allocation"] = two[RANDOM_WALK]
            scores[f"{name}: cosine"] = two[NORMALIZED] * own * walks.damping(route.second)[target]
            if name == "links":
                scores |= _overlaps(
                    two, *(snapshot.traits["degree"][end] for end in (source, target))
                )
        if route.third:
            votes = walks.look_up(walks.votes[name], pairs)
            scores[f"{name}: votes of peers"] = votes[COUNT]
            scores[f"{name}: votes of close peers"] = votes[ADAMIC_ADAR]
            scores[f"{name}: votes per link"] = (
                votes[NORMALIZED] * walks.damping(route.third)[target]
            )
    damping = walks.damping("both")
    for hops, walk in walks.long.items():
        arrived = walks.look_up(walk, pairs)[RANDOM_WALK]
        scores[f"links: normalised walk of {hops}"] = arrived * damping[source] * damping[target]
    for out in snapshot.outgoing:
        if "twins" in snapshot.hops:
            scores[f"twins: votes along {out}"] = walks.look_up(walks.along(out, "twins"), pairs)[
                COUNT
            ]
        if "in" in snapshot.hops:
            back = opposite(out)
            scores[f"reverse link: {back}"] = walks.look_up(walks.along(back), pairs)[COUNT]
    if snapshot.recipe.include_linked:
        for hop in sorted({*snapshot.outgoing, "strong"} & set(snapshot.hops)):
            scores[f"linked already: {hop}"] = walks.look_up(walks.along(hop), pairs)[COUNT]
    for name, vectors in snapshot.affinities.embeddings.items():
        cosine = row_dots(vectors, vectors, source, target)
        scores[f"attribute {name}: cosine"] = _far_from_one(cosine)
    for name, quantiles in snapshot.affinities.numbers.items():
        known = (quantiles[source] >= 0) & (quantiles[target] >= 0)
        gap = np.abs(quantiles[source] - quantiles[target])
        scores[f"attribute {name}: nearness"] = known / (gap + np.float32(0.002))
    return Features.of(scores)


def dear_scores(walks: Walks, pairs: Pairs) -> Features:
    """The pair scores that visit the target's neighbours."""
    snapshot, scores = walks.snapshot, {}
    source, target = pairs.source, pairs.target
    for route in snapshot.routes:
        if route.third:
            three = walks.pull(walks.along(route.first, route.second), route.third, pairs)
            name, own = route.name, snapshot.hops[route.first].damping[source]
            damping = walks.damping(route.third)[target]
            scores[f"{name}: random walk of 3"] = three[RANDOM_WALK] * own * own
            scores[f"{name}: normalised walk of 3"] = three[RANDOM_WALK] * own * damping
            scores[f"{name}: closest peer"] = three[PEAK] * own
            scores[f"{name}: mean peer"] = three[NORMALIZED] * own * damping * damping
            if name == "links":
                scores[PATHS] = three[COUNT]
    for out in snapshot.outgoing if "twins" in snapshot.hops else ():
        held = walks.pull(walks.along(out), "twins", pairs)
        further = walks.pull(walks.along(out, "twins"), "twins", pairs)
        mass = snapshot.traits["twin mass"][target] + TINY
        scores[f"twins: held along {out}"] = held[COUNT]
        scores[f"twins: share held along {out}"] = held[COUNT] / mass
        scores[f"twins: closest held along {out}"] = held[PEAK]
        scores[f"twins: twins' votes along {out}"] = further[COUNT]
    per_link = walks.damping("both")[source] ** 2
    for name in snapshot.affinities.tokens:
        scores[f"{name}: shared"] = walks.pull(walks.along(name), name, pairs)[COUNT]
        with_neighbours = walks.pull(walks.along("both", name), name, pairs)[COUNT]
        scores[f"{name}: shared with neighbours"] = with_neighbours * per_link
    for hops, region in snapshot.regions.items():
        cosine = row_dots(region, region, source, target)
        scores[f"region: cosine after {hops} hops"] = _far_from_one(cosine)
    for ours, theirs in _SMOOTHINGS if snapshot.profiles else ():
        cosine = row_dots(snapshot.profiles[ours], snapshot.profiles[theirs], source, target)
        scores[f"profiles: cosine after {ours} and {theirs} hops"] = _far_from_one(cosine)
    return Features.of(scores)


def _end_traits(walks: Walks, pairs: Pairs) -> Features:
    """The traits of both ends, and a few contrasts between them."""
    snapshot, source, target = walks.snapshot, pairs.source, pairs.target
    names = [f"{end} {name}" for end in ("source", "target") for name in snapshot.trait_names]
    ours = pairs.for_each(snapshot.trait_table[walks.sources].T)
    theirs = snapshot.trait_table.take(target, axis=0).T
    contrasts = {"same component": snapshot.component[source] == snapshot.component[target]}
    for row, name in enumerate(snapshot.trait_names):
        if name in ("degree", "core", "age", "idle"):
            gap = np.abs(ours[row] - theirs[row])
            contrasts[f"gap in {name}"] = gap / (ours[row] + theirs[row] + np.float32(0.01))
    return Features(tuple(names), np.concatenate([ours, theirs])).joined(Features.of(contrasts))


def _overlaps(two: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> dict[str, np.ndarray]:
    fewer = np.minimum(ours, theirs)
    common = np.minimum(two[COUNT], fewer)  # An estimate past hubs may overshoot.
    return {
        "links: adamic-adar": two[ADAMIC_ADAR],
        "links: jaccard": common / np.maximum(ours + theirs - common, 1),
        "links: overlap": common / np.maximum(fewer, 1),
    }


def _far_from_one(cosine: np.ndarray) -> np.ndarray:
    """A cosine as odds, which are never negative and spread out the values near 1."""
    return np.maximum(1 + cosine, 0) / (np.float32(1.02) - cosine)
