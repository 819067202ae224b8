"""Things that stand in for one node, as an order does for its customer and a page for its product.

A tie to such a thing is an event of a pair, and can give that pair's link away as a click can.
"""

from collections.abc import Mapping

import numpy as np

from neolink.graph.context import Context
from neolink.graph.id_sets import distinct
from neolink.graph.links import Links, pair_ids, split_pair_ids


def as_pair_events(context: Mapping[str, Context], links: Links) -> dict[str, Context]:
    """Beside dated links: the types most of whose things stand in, with the nodes in their place.

    A thing with one user stands in for it toward items, and likewise one with one item. Where all
    nodes are of one kind, it takes one node each by two types, such as a request's two ends.
    """
    if links.time is None or not context:
        return {}
    sizes = [len(events.source) for events in context.values()]
    ends = [np.concatenate([events[end] for events in context.values()]) for end in (0, 1)]
    node, other = np.minimum(*ends), np.maximum(*ends)
    ties = np.flatnonzero((node < links.n) & (other >= links.n))
    thing, n_things = other[ties] - links.n, int(other.max(initial=links.n)) + 1 - links.n
    side = node[ties] >= links.n_users
    if not links.bipartite:
        type = np.repeat(np.argsort(np.argsort(list(context))), sizes)[ties]
        first_type = np.full(n_things, len(context))
        np.minimum.at(first_type, thing, type)
        side = type > first_type[thing]
    place = 2 * thing + side
    held, holder = split_pair_ids(distinct(pair_ids(place, node[ties])))
    only = np.full(2 * n_things, -1, np.int32)
    only[held] = np.where(np.bincount(held)[held] == 1, holder, -1)
    stands_in = (only[place ^ 1] >= 0) & (links.bipartite | (only[place] >= 0))
    other[ties[stands_in]] = only[place ^ 1][stands_in]
    replaced = other != np.maximum(*ends)
    parts = (np.split(each, np.cumsum(sizes)[:-1]) for each in (node, other, replaced))
    return {
        name: Context(its_nodes, its_others, context[name].time)
        for name, its_nodes, its_others, is_replaced in zip(context, *parts, strict=True)
        if 2 * is_replaced.sum() > len(is_replaced)
    }
