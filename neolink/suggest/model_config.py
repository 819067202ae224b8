"""What a model expects of a graph, and how much work it spends on each source."""

from dataclasses import dataclass

import numpy as np

from neolink.errors import InputError
from neolink.graph import Graph
from neolink.graph.links import Links
from neolink.graph.rules import Rules

LONGEST_WALK = 8

_SPARSE_DEGREE = 8  # Below this mean degree, long walks are cheap and say the most.
_LARGE_GRAPH_SOURCES = 50_000  # Past this many, each source gets less work.


@dataclass(frozen=True)
class ModelConfig:
    """Fixed when a model is fitted, so that a later graph gets the same features.

    Model files store these fields, so a new one needs its old value in model_file_upgrades.py.
    """

    kind: str  # undirected, directed or user-item
    dated: bool
    weighted: bool
    repeated: bool  # whether some links have more events than others
    context: tuple[str, ...]
    attributes: tuple[str, ...]
    include_linked: bool  # whether it learns which links will be used again
    longest_walk: int  # in hops
    visits: int  # the edges that a source's second hop may follow; other budgets are shares of it
    item_neighbors: int  # how many are kept for each node
    overlap_walks: bool  # whether walks also favour links whose ends share many neighbours
    shortlist_size: int
    lift_tail: bool  # whether a shortlist's last places are kept near the screen's cut
    by_tenant: bool  # whether candidates are sought, and scores normalised, inside each tenant

    @classmethod
    def of(cls, graph: Graph, attributes: tuple[str, ...], include_linked: bool) -> "ModelConfig":
        links = graph.links
        linked = np.count_nonzero(links.both.degrees)
        sparse = 2 * len(links) < _SPARSE_DEGREE * linked
        large = (links.n_users or linked) > _LARGE_GRAPH_SOURCES
        repeated = bool(len(links) and np.ptp(links.repeats))
        tenant = graph.rules.tenant
        inside = tenant.any() and np.sum(tenant[links.source] == tenant[links.target])
        return cls(
            kind=graph.kind,
            dated=links.time is not None,
            weighted=links.weight is not None,
            repeated=repeated,
            context=tuple(sorted(graph.context)),
            attributes=attributes,
            include_linked=bool(include_linked) and repeated,
            longest_walk=(5 if sparse else 3) if large else LONGEST_WALK if sparse else 5,
            visits=8_000 if large else 16_000,
            item_neighbors=20 if large else 50,
            overlap_walks=graph.kind == "undirected" and not large,
            shortlist_size=30 if large else 80 if links.time is not None else 50,
            lift_tail=True,
            by_tenant=bool(2 * inside > len(links)),
        )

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
        context = [name for name in self.context if name not in graph.context]
        attributes = tuple(name for name in self.attributes if name not in held)
        needs = {
            "times (--time)": self.dated and graph.links.time is None,
            "weights (--weight)": self.weighted and graph.links.weight is None,
            f"the context {', '.join(map(repr, context))} (--context)": context,
            f"the attributes {', '.join(map(repr, attributes))} (--properties)": attributes,
        }
        if lacking := [what for what, lacks in needs.items() if lacks]:
            raise InputError(
                f"The model was fitted with {' and '.join(lacking)}, which this graph lacks. "
                "Read the graph as it was read then, or fit a new model."
            )
