"""What a model expects of a graph, and how much work it spends on each source."""

from dataclasses import dataclass

import numpy as np

from neolink.errors import InputError
from neolink.graph import Graph
from neolink.graph.context import REJECTED, Context
from neolink.graph.links import Links
from neolink.graph.rules import Rules
from neolink.graph.stand_ins import as_pair_events

LONGEST_WALK = 8

_SPARSE_DEGREE = 8  # Below this mean degree, long walks are cheap and say the most.
_LARGE_GRAPH_SOURCES = 50_000  # Past this many, each source gets less work.
_MOST_EVENT_TYPES = 5
_MOST_SEPARATE_TYPES = 4  # Among more, typed walks find the few that matter.
_LEAST_SHARE_OF_LINKS = 0.01  # that have an event of a type, where all nodes are of one kind


@dataclass(frozen=True)
class ModelConfig:
    """Fixed when a model is fitted, so that a later graph gets the same features.

    Model files store these fields, so a new one needs its old value in model_file_upgrades.py.
    """

    kind: str  # undirected, directed or user-item
    dated: bool
    weighted: bool
    repeated: bool  # whether some links have more events than others
    context: tuple[str, ...]  # the types whose events are tokens that nodes hold
    attributes: tuple[str, ...]
    include_linked: bool  # whether it learns which links will be used again
    longest_walk: int  # in hops
    visits: int  # the edges that a source's second hop may follow; other budgets are shares of it
    item_neighbors: int  # how many are kept for each node
    overlap_walks: bool  # whether walks also favour links whose ends share many neighbours
    shortlist_size: int
    lift_tail: bool  # whether a shortlist's last places are kept near the screen's cut
    by_tenant: bool  # whether candidates are sought, and scores normalised, inside each tenant
    static_context: tuple[str, ...]  # those of `context` that no split changes
    event_types: tuple[str, ...]  # the types that join a source to a target, such as a view
    typed_walks: tuple[tuple[str, ...], ...]  # the hops of each; see training/walk_search.py
    link_name: str  # the user's word for the links' type
    follows_order: bool  # whether it knows each source's steps, and what follows what
    user_neighbors: bool  # whether the users of a user-item graph have item neighbours too
    separate_context: bool  # whether each type of `context` has features of its own

    @classmethod
    def of(cls, graph: Graph, include_linked: bool) -> "ModelConfig":
        links = graph.links
        linked = np.count_nonzero(links.both.degrees)
        sparse = 2 * len(links) < _SPARSE_DEGREE * linked
        large = (links.n_users or int(linked)) > _LARGE_GRAPH_SOURCES
        repeated = bool(len(links) and np.ptp(links.repeats))
        tenant = graph.rules.tenant
        inside = tenant.any() and np.sum(tenant[links.source] == tenant[links.target])
        dated = links.time is not None
        tokens, events = _roles_of_types(graph)
        longest_walk = (5 if sparse else 3) if large else LONGEST_WALK if sparse else 5
        if links.bipartite and (dated or events or not sparse):  # Nearer signs say it all.
            longest_walk = 3
        context = {**graph.context, **as_pair_events(graph.context, links)}
        return cls(
            kind=graph.kind,
            dated=dated,
            weighted=links.weight is not None,
            repeated=repeated,
            context=tokens,
            attributes=(),
            include_linked=bool(include_linked) and repeated,
            longest_walk=longest_walk,
            visits=8_000 if large else 16_000,
            item_neighbors=20 if large else 50,
            overlap_walks=graph.kind == "undirected" and not large,
            shortlist_size=_shortlist_size(links, large, bool(events)),
            lift_tail=True,
            by_tenant=bool(2 * inside > len(links)),
            static_context=tuple(name for name in tokens if _is_static(context[name], links)),
            event_types=events,
            typed_walks=(),
            link_name="+".join(graph.schema.rel) or "link",
            follows_order=dated,
            user_neighbors=False,
            separate_context=len(tokens) <= _MOST_SEPARATE_TYPES,
        )

    @property
    def walked_types(self) -> list[str]:
        """The types of context that have hops of their own."""
        walked = [hop[1:] for walk in self.typed_walks for hop in walk if hop[0] in "<>"]
        return sorted({*self.event_types, *walked})

    @property
    def types_of_interest(self) -> tuple[str, ...]:
        """Those of the `event_types` that show an interest."""
        return tuple(name for name in self.event_types if name != REJECTED)

    def training_rules(self, links: Links, rules: Rules) -> Rules:
        """Tenants that hold most of the links are graphs of their own. Any other rule only removes
        pairs, and would leave fewer examples to learn from."""
        default = Rules.default(links)
        return default._replace(tenant=rules.tenant) if self.by_tenant else default

    def check(self, graph: Graph, attributes: tuple[str, ...]) -> None:
        """Refuse a graph of another kind, or one that lacks what the model learned from."""
        if graph.kind != self.kind:
            raise InputError(
                f"The model was fitted on a graph that is {self.kind}, and this one is "
                f"{graph.kind}. Fit a new model for it."
            )
        held = {*attributes, *map(str, graph.nodes.columns)}
        context = sorted({*self.context, *self.walked_types} - {*graph.context, REJECTED})
        attributes = tuple(name for name in self.attributes if name not in held)
        needs = {
            "times (--time)": self.dated and graph.links.time is None,
            "weights (--weight)": self.weighted and graph.links.weight is None,
            "a condition on the links (--rel-where)": (
                REJECTED in self.event_types and REJECTED not in graph.context
            ),
            f"the context {', '.join(map(repr, context))} (--context)": context,
            f"the attributes {', '.join(map(repr, attributes))} (--properties)": attributes,
        }
        if lacking := [what for what, lacks in needs.items() if lacks]:
            raise InputError(
                f"The model was fitted with {' and '.join(lacking)}, which this graph lacks. "
                "Read the graph as it was read then, or fit a new model."
            )


def _shortlist_size(links: Links, large: bool, has_events: bool) -> int:
    """The screen tells less among many items, and less of the future than of a missing link. A
    source's own views take up places too."""
    if large:
        return 50 if has_events else 30
    long_pasts = len(links) >= 10 * links.n_users
    dated = links.time is not None
    least = 80 if has_events or (dated and long_pasts) else 60 if dated else 50
    return int(np.clip(links.bipartite * (links.n - links.n_users) // 400, least, 100))


def _roles_of_types(graph: Graph) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The types that are tokens, and those that are a source's own events.

    The latter often fall on pairs that are also linked. One that cannot be placed before or after
    its links has neither role, and serves in typed walks alone.
    """
    links, on_links = graph.links, {}
    for name, events in graph.context.items():
        count = events.on_links(links).sum()
        if links.bipartite:
            of_pairs = events.joins_pair(links).any()
        else:
            of_pairs = count > _LEAST_SHARE_OF_LINKS * min(len(links), 10 * len(events.source))
        if of_pairs and name != REJECTED:
            on_links[name] = count
    placed = [name for name in sorted(on_links) if graph.context[name].can_be_placed(links)]
    chosen = sorted(placed, key=lambda name: -on_links[name])[:_MOST_EVENT_TYPES]
    tokens = graph.context.keys() - on_links.keys() - {REJECTED}
    return tuple(sorted(tokens)), tuple(sorted({*chosen, *graph.context.keys() & {REJECTED}}))


def _is_static(events: Context, links: Links) -> bool:
    return links.time is None or (events.time is None and not events.joins_pair(links).any())
