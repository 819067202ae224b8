"""The meta-paths that every graph of a kind gets: the sequences of hops that walks take."""

from collections.abc import Collection
from dataclasses import dataclass

from neolink.suggest.features.hop_names import ANY, ANY_REVERSED, opposite, outgoing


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
    recent = [name for name in ("newest out", "newest") if name in hops] or recent
    paths += [MetaPath("recent links of peers", out, opposite(out), hop, False) for hop in recent]
    if ANY in hops:
        paths.append(MetaPath("context peers", ANY, ANY_REVERSED, out, not bipartite))
    if "to tokens" in hops:
        paths += [
            MetaPath("content peers", "to tokens", "from tokens", out, True),
            MetaPath("content of neighbours", out, "to tokens", "from tokens", False),
        ]
    return paths
