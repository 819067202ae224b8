"""The weighted hops that a graph offers, and the routes that walks take along them."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from neolink.graph.links import Links
from neolink.pairs.overlaps import overlaps
from neolink.runtime.runner import Runner
from neolink.suggest.recipe import Recipe

_HALF_LIFE = 0.1  # as a share of all events
_OPPOSITES = {"out": "in", "recent out": "recent in", "holds": "held by"}
_OPPOSITES |= {back: forth for forth, back in _OPPOSITES.items()}


@dataclass(frozen=True)
class Route:
    """Two hops lead from a source to its peers, and a third to what the peers link to."""

    name: str
    first: str
    second: str
    third: str | None
    direct: bool  # whether the peers are themselves worth suggesting


def opposite(hop: str) -> str:
    return _OPPOSITES.get(hop, hop)


def link_matrices(
    links: Links, recipe: Recipe, ages: np.ndarray | None, runner: Runner
) -> dict[str, sp.csr_array]:
    """The links, by direction, by strength, by how many neighbours their ends share, and by how
    recently they were used."""
    both = links.both
    matrices = {"both": both.matrix(np.ones(len(both.indices), np.float32))}
    if links.directed:
        matrices |= {"out": links.out.matrix(), "in": links.into.matrix()}
    if recipe.weighted or recipe.repeated:
        amount = links.weight if recipe.weighted and links.weight is not None else links.repeats
        typical = np.median(amount[amount > 0]) if amount.any() else 1
        matrices["strong"] = both.matrix(links.along_both(np.log2(1 + amount / typical)))
    if recipe.tight:
        jaccard = overlaps(links, links.source, links.target, ["jaccard"], runner)["jaccard"]
        tightness = (0.01 + jaccard) / (0.01 + jaccard.sum() / max(len(links), 1))
        matrices["tight"] = both.matrix(links.along_both(tightness))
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
    wanted = ("out", "recent out") if "out" in hops else ("both", "recent")
    return [name for name in wanted if name in hops]


def routes_along(hops: Collection[str], bipartite: bool) -> list[Route]:
    out, *recent = outgoing(hops)
    routes = [Route("links", "both", "both", "both", not bipartite)]
    if "out" in hops:
        routes += [
            Route("same taste", "out", "in", "out", True),
            Route("same audience", "in", "out", "out", True),
            Route("onward", "out", "out", None, True),
            Route("backward", "in", "in", None, True),
        ]
    weighted = [name for name in ("strong", "tight", "recent") if name in hops]
    routes += [Route(f"{name} links", name, name, name, not bipartite) for name in weighted]
    routes += [Route("peers lately", out, opposite(out), lately, False) for lately in recent]
    if "holds" in hops:
        routes += [
            Route("alike", "holds", "held by", out, True),
            Route("like its links", out, "holds", "held by", False),
        ]
    return routes
