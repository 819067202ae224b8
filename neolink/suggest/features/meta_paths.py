"""The kinds of hop that a graph offers, and the meta-paths: the sequences that walks take."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from neolink.graph.links import Links
from neolink.pairs.common_neighbor_scores import overlaps
from neolink.runtime.runner import Runner
from neolink.suggest.model_config import ModelConfig

ITEM_NEIGHBORS = "item neighbours"  # the name of the hop from a node to its item neighbours

_HALF_LIFE = 0.1  # as a share of all events
_OPPOSITES = {"out": "in", "recent out": "recent in", "to tokens": "from tokens"}
_OPPOSITES |= {back: forth for forth, back in _OPPOSITES.items()}


@dataclass(frozen=True)
class MetaPath:
    """Two hops lead from a source to its peers, and a third to what the peers link to.

    Each meta-path yields candidates, and a family of features that bear its name. New
    candidates would shift a saved model's scores, so a new path depends on a field of the config.
    """

    name: str
    first: str
    second: str
    third: str | None
    suggests_peers: bool  # whether the peers are themselves worth suggesting


def opposite(hop: str) -> str:
    return _OPPOSITES.get(hop, hop)


def link_matrices(
    links: Links, config: ModelConfig, ages: np.ndarray | None, runner: Runner
) -> dict[str, sp.csr_array]:
    """The links, by direction, by strength, by how many neighbours their ends share, and by how
    recently they were used. The last three weigh a link by

        strong         log2(1 + its weight or repeats / their median)
        high-overlap   (0.01 + its Jaccard score) / (0.01 + their mean)
        recent         0.5^(the age of its last use / half-life)
    """
    both = links.both
    matrices = {"all": both.matrix(np.ones(len(both.indices), np.float32))}
    if links.directed:
        matrices |= {"out": links.out.matrix(), "in": links.into.matrix()}
    if config.weighted or config.repeated:
        amount = links.weight if config.weighted and links.weight is not None else links.repeats
        typical = np.median(amount[amount > 0]) if amount.any() else 1
        matrices["strong"] = both.matrix(links.along_both(np.log2(1 + amount / typical)))
    if config.overlap_walks:
        jaccard = overlaps(links, links.source, links.target, ["jaccard"], runner)["jaccard"]
        overlap = (0.01 + jaccard) / (0.01 + jaccard.sum() / max(len(links), 1))
        matrices["high-overlap"] = both.matrix(links.along_both(overlap))
    if ages is not None:
        last_used = ages[links.first_event + links.repeats - 1]
        fresh = 0.5 ** np.minimum(last_used / _HALF_LIFE, 12)
        matrices["recent"] = both.matrix(links.along_both(fresh))
        if links.directed:
            matrices["recent out"] = links.out.matrix(fresh)
            matrices["recent in"] = links.into.matrix(links.along_into(fresh))
    return matrices


def outgoing(hops: Collection[str]) -> list[str]:
    """The hops to what a source chose itself: ever and, on a dated graph, lately."""
    wanted = ("out", "recent out") if "out" in hops else ("all", "recent")
    return [name for name in wanted if name in hops]


def meta_paths(hops: Collection[str], bipartite: bool) -> list[MetaPath]:
    out, *recent = outgoing(hops)
    paths = [MetaPath("links", "all", "all", "all", not bipartite)]
    if "out" in hops:
        paths += [
            MetaPath("out-in paths", "out", "in", "out", True),
            MetaPath("in-out paths", "in", "out", "out", True),
            MetaPath("out-out paths", "out", "out", None, True),
            MetaPath("in-in paths", "in", "in", None, True),
        ]
    weighted = [name for name in ("strong", "high-overlap", "recent") if name in hops]
    paths += [MetaPath(f"{name} links", name, name, name, not bipartite) for name in weighted]
    paths += [MetaPath("recent links of peers", out, opposite(out), hop, False) for hop in recent]
    if "to tokens" in hops:
        paths += [
            MetaPath("content peers", "to tokens", "from tokens", out, True),
            MetaPath("content of neighbours", out, "to tokens", "from tokens", False),
        ]
    return paths
