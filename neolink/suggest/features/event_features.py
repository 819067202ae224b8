"""The features of pairs that come from the order of events, from repeats, and from other types."""

import numpy as np

from neolink.graph.context import REJECTED
from neolink.suggest.features.candidate_retrieval import BatchPairs, Walks
from neolink.suggest.features.hop_names import (
    ANY,
    CO_EVENTS,
    CO_LINKS,
    ITEM_NEIGHBORS,
    REPEATS,
    backward,
    forward,
    in_words,
    streams,
)
from neolink.suggest.features.sparse_walks import BY_DEGREE, COUNT

_SECOND_ORDER = (("next", "next"), ("next", "before"), ("before", "next"))


def order_scores(walks: Walks, pairs: BatchPairs) -> dict[str, np.ndarray]:
    """What follows, precedes or goes with the source's latest steps, and what is due again."""
    wanted: dict[str, tuple[str, ...]] = {}
    for stream, types in streams(walks.config).items():
        onward = {kind: f"{kind} of {stream}" for kind in ("next", "before", "together")}
        onward["item neighbours"] = CO_EVENTS if types else ITEM_NEIGHBORS
        for start in ("last step", "latest steps"):
            first = f"{start} of {stream}"
            for kind, hop in onward.items():
                wanted[f"order of {stream}: {kind}, from the {start}"] = first, hop
            if types or walks.config.include_linked:
                wanted[f"order of {stream}: in the {start}"] = (first,)
    for hop in walks.prepared.hops:
        if hop.startswith(REPEATS):
            wanted[f"linked already: {hop.removeprefix(REPEATS)}"] = (hop,)
    return _counts(walks, pairs, wanted)


def second_order_scores(walks: Walks, pairs: BatchPairs) -> dict[str, np.ndarray]:
    """Two hops through what follows what, for targets that never followed the source's own."""
    scores = {}
    for stream in streams(walks.config) if walks.config.kind == "user-item" else ():
        for first, second in _SECOND_ORDER:
            reached = walks.along(f"latest steps of {stream}", f"{first} of {stream}")
            arrived = walks.pull(reached, f"{second} of {stream}", pairs)
            scores[f"order of {stream}: {first}, then {second}"] = arrived[COUNT]
    return scores


def typed_scores(walks: Walks, pairs: BatchPairs) -> dict[str, np.ndarray]:
    """The pair's own events of each type, where those of the source lead, and the typed walks."""
    config = walks.config
    wanted: dict[str, tuple[str, ...]] = {}
    for name in config.event_types:
        hop, prefix = forward(name), f"context {name}"
        for how in ("times", "newest", "latest"):
            wanted[f"{prefix}: {how}"] = (f"{how} {hop}",)
        if config.kind != "user-item":
            wanted[f"{prefix}: from the target"] = (backward(name),)
        if name == REJECTED:
            wanted[f"{prefix}: item neighbours"] = hop, ITEM_NEIGHBORS
        for onward in (CO_EVENTS, CO_LINKS):
            wanted[f"{prefix}: {onward}"] = hop, onward
            wanted[f"{prefix}, unlinked: {onward}"] = f"unlinked {hop}", onward
    wanted |= {f"context of any type: {onward}": (ANY, onward) for onward in (CO_EVENTS, CO_LINKS)}
    scores = _counts(walks, pairs, wanted)
    for walk in config.typed_walks:
        arrived = walks.look_up(walks.typed(*walk), pairs)
        scores[f"walk {in_words(walk, config)}: chance"] = arrived[BY_DEGREE]
    return scores


def typed_walk_shares(walks: Walks, pairs: BatchPairs) -> dict[str, np.ndarray]:
    """The typed walks again, from the target's end: that finds it behind a hub, such as a large
    category, where the walk from the source had to skip most."""
    scores = {}
    for walk in (walk for walk in walks.config.typed_walks if len(walk) > 1):
        arrived = walks.pull(walks.typed(*walk[:-1]), walk[-1], pairs)[BY_DEGREE]
        name = f"walk {in_words(walk, walks.config)}: normalised"
        scores[name] = arrived * walks.arrival_norm(walk[-1])[pairs.target]
    return scores


def _counts(
    walks: Walks, pairs: BatchPairs, wanted: dict[str, tuple[str, ...]]
) -> dict[str, np.ndarray]:
    """By name, for those of the sequences of hops that this graph has."""
    return {
        name: walks.look_up(walks.along(*hops), pairs)[COUNT]
        for name, hops in wanted.items()
        if all(hop in walks.prepared.hops for hop in hops)
    }
