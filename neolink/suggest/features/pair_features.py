"""The features of pairs: one code path for training and for serving.

A new feature is one more entry of `_cheap_scores`, which every candidate gets, or of
`expensive_features`, which only shortlists get. A scorer picks its inputs by name, so a saved model
ignores features that came after it. A renamed one needs an entry in model_file_upgrades.py.
"""

from typing import NamedTuple

import numpy as np

from neolink.suggest.features.candidate_retrieval import CLOSE_VOTES, TINY, BatchPairs, Walks
from neolink.suggest.features.event_features import (
    order_scores,
    second_order_scores,
    typed_scores,
    typed_walk_shares,
)
from neolink.suggest.features.hop_names import ITEM_NEIGHBORS, opposite
from neolink.suggest.features.sparse_walks import (
    BY_DEGREE,
    BY_LOG_DEGREE,
    BY_ROOT_DEGREE,
    COUNT,
    LARGEST_TERM,
    row_dots,
)
from neolink.suggest.features.third_hop import third_hop

PATHS = "links: paths of 3"

_PROFILE_HOPS = ((0, 0), (1, 1), (2, 2), (0, 2), (2, 0))  # of smoothing, at the source and target


class Features(NamedTuple):
    """A float32 row for each name, and a column for each pair. Pair scores have a colon in their
    names, are never negative, and are 0 where their walk does not arrive."""

    names: tuple[str, ...]
    values: np.ndarray

    @classmethod
    def of(cls, rows: dict[str, np.ndarray]) -> "Features":
        return cls(tuple(rows), np.stack(list(rows.values()), dtype=np.float32))

    def joined(self, other: "Features") -> "Features":
        return Features(self.names + other.names, np.concatenate([self.values, other.values]))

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


def all_features(walks: Walks, pairs: BatchPairs) -> Features:
    cheap = cheap_features(walks, pairs)
    return cheap.joined(expensive_features(walks, pairs, cheap))


def cheap_features(walks: Walks, pairs: BatchPairs) -> Features:
    return Features.of(_cheap_scores(walks, pairs) | _features_of_ends(walks, pairs))


def _cheap_scores(walks: Walks, pairs: BatchPairs) -> dict[str, np.ndarray]:
    """The pair scores that cost a look-up."""
    prepared, source, target, scores = walks.prepared, pairs.source, pairs.target, {}
    origins = walks.origins

    def count_along(*hops: str) -> np.ndarray:
        return walks.look_up(walks.along(*hops), pairs)[COUNT]

    for path in prepared.meta_paths:
        name, source_norm = path.name, origins.hops[path.first].norm[source]
        if path.suggests_peers:
            two = walks.look_up(walks.along(path.first, path.second), pairs)
            target_norm = walks.arrival_norm(path.second)[target]
            scores[f"{name}: common neighbours"] = two[COUNT]
            scores[f"{name}: resource allocation"] = two[BY_DEGREE]
            scores[f"{name}: cosine"] = two[BY_ROOT_DEGREE] * source_norm * target_norm
            if name == "links":
                ours, theirs = origins.node_features["degree"], prepared.node_features["degree"]
                scores |= _overlaps(two, ours[source], theirs[target])
        if path.third:
            votes = walks.look_up(walks.votes[name], pairs)
            target_norm = walks.arrival_norm(path.third)[target]
            scores[f"{name}: votes of peers"] = votes[COUNT]
            scores[f"{name}: votes of close peers"] = votes[CLOSE_VOTES]
            scores[f"{name}: votes per link"] = votes[BY_ROOT_DEGREE] * target_norm
    norm = origins.hops["all"].norm[source] * walks.arrival_norm("all")[target]
    for hops, walk in walks.long.items():
        arrived = walks.look_up(walk, pairs)[BY_DEGREE]
        scores[_long_walk(hops)] = arrived * norm
    for out in prepared.outgoing:
        if ITEM_NEIGHBORS in prepared.hops:
            scores[f"item neighbours: votes of {out} links"] = count_along(out, ITEM_NEIGHBORS)
        if "in" in prepared.hops:
            scores[f"reverse link: {opposite(out)}"] = count_along(opposite(out))
    if prepared.config.include_linked:
        for hop in sorted({*prepared.outgoing, "strong"} & set(prepared.hops)):
            scores[f"linked already: {hop}"] = count_along(hop)
    for name, vectors in prepared.content.embeddings.items():
        scores[f"attribute {name}: cosine"] = _cosine_odds(
            origins.content.embeddings[name], vectors, source, target
        )
    for name, quantiles in prepared.content.numbers.items():
        ours, theirs = origins.content.numbers[name][source], quantiles[target]
        known = (ours >= 0) & (theirs >= 0)
        scores[f"attribute {name}: nearness"] = known / (np.abs(ours - theirs) + np.float32(0.002))
    if "newest in" in prepared.hops:
        scores["reverse link: newest in"] = count_along("newest in")
    return scores | order_scores(walks, pairs) | typed_scores(walks, pairs)


def expensive_features(walks: Walks, pairs: BatchPairs, cheap: Features) -> Features:
    """The pair scores that visit the target's neighbours."""
    prepared, source, target, scores = walks.prepared, pairs.source, pairs.target, {}
    origins = walks.origins
    for path in prepared.meta_paths:
        if path.third:
            three = third_hop(walks, path, path.third, pairs)
            name, source_norm = path.name, origins.hops[path.first].norm[source]
            norm = walks.arrival_norm(path.third)[target]
            scores[f"{name}: random walk of 3"] = three[BY_DEGREE] * source_norm * source_norm
            scores[f"{name}: normalised walk of 3"] = three[BY_DEGREE] * source_norm * norm
            scores[f"{name}: closest peer"] = three[LARGEST_TERM] * source_norm
            scores[f"{name}: mean peer"] = three[BY_ROOT_DEGREE] * source_norm * norm * norm
            if name == "links":
                scores |= _longer_walks(walks, pairs, three, cheap, source_norm * norm)
    ordered = walks.config.follows_order  # Then `order_scores` covers recent links and second hops.
    for out in prepared.outgoing[: 1 if ordered else 2] if ITEM_NEIGHBORS in prepared.hops else ():
        # Those of the target's item neighbours that the source links to, or is one step from.
        linked = walks.pull(walks.along(out), ITEM_NEIGHBORS, pairs)
        total = prepared.node_features["similarity to item neighbours"][target] + TINY
        scores[f"item neighbours: similarity to {out} links"] = linked[COUNT]
        scores[f"item neighbours: share among {out} links"] = linked[COUNT] / total
        scores[f"item neighbours: closest of {out} links"] = linked[LARGEST_TERM]
        if not ordered:
            further = walks.pull(walks.along(out, ITEM_NEIGHBORS), ITEM_NEIGHBORS, pairs)
            scores[f"item neighbours: second-order votes of {out} links"] = further[COUNT]
    scores |= second_order_scores(walks, pairs) | typed_walk_shares(walks, pairs)
    per_link = origins.hops["all"].norm[source] ** 2
    for name in prepared.separate_tokens:
        scores[f"{name}: shared"] = walks.pull(walks.along(name), name, pairs)[COUNT]
        with_neighbours = walks.pull(walks.along("all", name), name, pairs)[COUNT]
        scores[f"{name}: shared with neighbours"] = with_neighbours * per_link
    for hops, vectors in prepared.diffused.items():
        scores[f"diffusion: cosine after {hops} hops"] = _cosine_odds(
            origins.diffused[hops], vectors, source, target
        )
    for ours, theirs in _PROFILE_HOPS if prepared.profiles else ():
        odds = _cosine_odds(origins.profiles[ours], prepared.profiles[theirs], source, target)
        scores[f"profiles: cosine after {ours} and {theirs} hops"] = odds
    return Features.of(scores)


def _features_of_ends(walks: Walks, pairs: BatchPairs) -> dict[str, np.ndarray]:
    """The node features of the source and of the target, and a few contrasts between them."""
    prepared, names = walks.prepared, walks.prepared.node_features
    ours = pairs.for_each(walks.origins.node_table[walks.sources].T)
    theirs = prepared.node_table.take(pairs.target, axis=0).T
    rows = {f"source {name}": row for name, row in zip(names, ours, strict=True)}
    rows |= {f"target {name}": row for name, row in zip(names, theirs, strict=True)}
    rows["same component"] = (
        walks.origins.component[pairs.source] == prepared.component[pairs.target]
    )
    for name, one, other in zip(names, ours, theirs, strict=True):
        if name in ("degree", "core", "age", "idle"):
            rows[f"gap in {name}"] = np.abs(one - other) / (one + other + np.float32(0.01))
    return rows


def _longer_walks(
    walks: Walks, pairs: BatchPairs, three: np.ndarray, cheap: Features, norm: np.ndarray
) -> dict[str, np.ndarray]:
    """The classic scores that look past two hops, from the walks that are at hand."""
    common, two = cheap.named(("links: common neighbours", "links: resource allocation"))
    pagerank = two + 0.75 * three[BY_DEGREE]
    for hops in walks.long:
        pagerank += 0.75 ** (hops - 2) * cheap.named((_long_walk(hops),))[0] / norm
    target_norm = walks.arrival_norm("all")[pairs.target]
    return {
        PATHS: three[COUNT],
        "links: katz": common + walks.prepared.katz_damping * three[COUNT],
        "links: rooted pagerank": pagerank,
        "links: rp3beta": three[BY_DEGREE] * target_norm ** np.float32(0.8),
    }


def _long_walk(hops: int) -> str:
    return f"links: normalised walk of {hops}"


def _overlaps(two: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> dict[str, np.ndarray]:
    fewer = np.minimum(ours, theirs)
    common = np.minimum(two[COUNT], fewer)  # An estimate past hubs may overshoot.
    return {
        "links: adamic-adar": two[BY_LOG_DEGREE],
        "links: jaccard": common / np.maximum(ours + theirs - common, 1),
        "links: overlap": common / np.maximum(fewer, 1),
    }


def _cosine_odds(
    of_source: np.ndarray, of_target: np.ndarray, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """The cosine of unit rows as odds, which are never negative and spread the values near 1."""
    cosine = row_dots(of_source, of_target, source, target)
    return np.maximum(1 + cosine, 0) / (np.float32(1.02) - cosine)
