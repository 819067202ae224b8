"""A basket is one user's links in one group, such as an order, or else with one time."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from neolink.graph.links import Adjacency, Events, Links, pair_ids


def basket_numbers(events: Events) -> np.ndarray | None:
    """For each event of a graph's links. Their users ascend with the numbers."""
    if (occasion := events.time if events.group is None else events.group) is None:
        return None
    return pd.factorize(pair_ids(events.source, pd.factorize(occasion)[0]))[0]


class Baskets(NamedTuple):
    """Those with more than one item."""

    of_item: Adjacency  # a row for each node
    user: np.ndarray  # int32, by basket, ascending

    @classmethod
    def of(cls, links: Links) -> "Baskets | None":
        """None if there are none."""
        events = links.events
        if (basket := basket_numbers(events)) is None:
            return None
        user, some_item = np.zeros((2, basket.max(initial=-1) + 1), np.int32)
        user[basket], some_item[basket] = events.source, events.target
        mixed = np.zeros(len(user), bool)
        mixed[basket[events.target != some_item[basket]]] = True
        if not (kept := mixed[basket]).any():
            return None
        entries = events.target[kept], (mixed.cumsum() - 1)[basket[kept]]
        holding = sp.csr_array((kept[kept], entries), shape=(links.n, mixed.sum()))
        return cls(Adjacency.of(holding), user[mixed])
