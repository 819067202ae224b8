"""The names of hops, by which a prepared graph holds them and a model file stores its walks."""

from collections.abc import Collection

from neolink.suggest.model_config import ModelConfig

ITEM_NEIGHBORS = "item neighbours"  # from a node to its item neighbours
ANY, ANY_REVERSED = "any event", "any event reversed"  # a link, or an event that shows interest
# From a target, through the sources with any event on it: to their other events, or their links.
CO_EVENTS, CO_LINKS = "targets of the same sources", "links of the same sources"
REPEATS = "repeats, "  # starts the hops that tell whether a link is due again

_OPPOSITES = {"to tokens": "from tokens", ANY: ANY_REVERSED}
_OPPOSITES |= {f"{when}out": f"{when}in" for when in ("", "recent ", "newest ")}
_OPPOSITES |= {f"next of {stream}": f"before of {stream}" for stream in ("links", "events")}
_OPPOSITES |= {back: forth for forth, back in _OPPOSITES.items()}


def forward(type: str) -> str:
    """The hop along a type of context. The sign keeps the user's names apart from all others."""
    return f">{type}"


def backward(type: str) -> str:
    return f"<{type}"


def opposite(hop: str) -> str:
    if hop[0] in "<>":
        return forward(hop[1:]) if hop[0] == "<" else backward(hop[1:])
    return _OPPOSITES.get(hop, hop)


def outgoing(hops: Collection[str]) -> list[str]:
    """The hops to what a source chose itself: ever and, on a dated graph, lately."""
    wanted = ("out", "recent out") if "out" in hops else ("all", "recent")
    return [name for name in wanted if name in hops]


def streams(config: ModelConfig) -> dict[str, tuple[str, ...]]:
    """The sequences whose order a model follows, and the types that each has beside the links.

    Each has the hops "last step of", "latest steps of", "next of" and "before of" its name.
    """
    if not config.follows_order:
        return {}
    return {"links": ()} | (
        {"events": config.types_of_interest} if config.types_of_interest else {}
    )


def link_hops(config: ModelConfig) -> tuple[str, ...]:
    """Along the links, and against them."""
    return ("out", "in") if config.kind == "directed" else ("all",)


def types_in(walk: tuple[str, ...]) -> list[str]:
    return [hop[1:] for hop in walk if hop[0] in "<>"]


def is_typed_walk(hops: object, config: ModelConfig) -> bool:
    def is_hop(hop: object) -> bool:
        return isinstance(hop, str) and (hop in link_hops(config) or hop.startswith(("<", ">")))

    return isinstance(hops, tuple) and 1 <= len(hops) <= 3 and all(map(is_hop, hops))


def in_words(walk: tuple[str, ...], config: ModelConfig) -> str:
    """Such as "BOUGHT, IN_CATEGORY, IN_CATEGORY reversed"."""
    link = config.link_name
    typed = {"all": forward(link), "out": forward(link), "in": backward(link)}
    hops = [typed.get(hop, hop) for hop in walk]
    return ", ".join(hop[1:] + " reversed" * (hop[0] == "<") for hop in hops)
