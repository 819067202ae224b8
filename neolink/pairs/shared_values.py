"""The values that two nodes can share, such as a city, and how much sharing one says.

An attribute is a reason only if it goes with the links. On a sample of them,

    lift = (pairs that share a value + 5) / (the same with the pairs shuffled + 5)

orders the attributes. One is named if its lift is clearly above 1, or if too few pairs can tell.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from neolink.graph import Graph
from neolink.graph.attribute_encoding import encode
from neolink.graph.context import REJECTED
from neolink.graph.links import Adjacency, Links
from neolink.graph.quotas import column_values

_SAMPLE = 2000
_PRIOR = 5
_LEAST_LIFT = 1.2
_LEAST_TO_JUDGE = 30  # pairs that share a value, shuffled or not
_BANDS = 20  # of equal size, into which a number's values fall
_MOST_COMMON_WORD = 0.05  # as a share of the nodes
_FEW_HOLDERS = 20  # A word of no more nodes is never too common.


class Worth(NamedTuple):
    """A value's worth is 0, or its attribute's place from 1 by rising lift, plus a fraction that
    favours rare values."""

    by_value: np.ndarray
    attribute_at: np.ndarray  # by place, with -1 at 0


class SharedValues:
    """`phrases` has one for each attribute, and `held` each node's values.

    There is a `Worth` for each way of sharing: the source with the target (`direct`), the source's
    own nodes with the target (`of_own`), and the source with those that link to it (`of_peers`).
    """

    def __init__(self, graph: Graph, links: Links, attributes: Collection[str]):
        named = list(_attribute_values(graph, attributes))
        self._things: dict[str, tuple[int, pd.Index]] = {}  # by type: its first value, and things
        for name in sorted(graph.context.keys() - {REJECTED}):
            # Only things outside the graph count here, since those are hidden from nobody.
            events = graph.context[name]
            tied = events.take(np.maximum(events.source, events.target) >= links.n)
            members, things = tied.memberships(links.n)
            if members.nnz:
                self._things[name] = sum(each.shape[1] for _, each in named), pd.Index(things)
                named.append((f"same {name.lower()}", members != 0))
        self.phrases = [phrase for phrase, _ in named]
        self._matrices = [matrix for _, matrix in named]
        held = sp.hstack([sp.csr_array((links.n, 0), dtype=bool), *self._matrices], format="csr")
        self.held = Adjacency.of(held.sorted_indices())
        self._tenant = graph.rules.tenant
        rng = np.random.default_rng(0)
        sample = rng.choice(len(links), min(len(links), _SAMPLE), replace=False)
        source, target = links.source[sample], links.target[sample]
        self.direct = self._worth(source, target)
        self.of_own = self._worth(_any_neighbor(links.out, source, rng), target)
        self.of_peers = self._worth(source, _any_neighbor(links.into, target, rng))

    def of_things(self, type: str, things: np.ndarray) -> np.ndarray:
        """The value that a tie of that type to each gives, or -1."""
        if type not in self._things:
            return np.full(len(things), -1)
        first, known = self._things[type]
        place = known.get_indexer(things)
        return np.where(place < 0, -1, first + place)

    def _worth(self, one: np.ndarray, other: np.ndarray) -> Worth:
        order = np.flatnonzero(one != other)
        order = order[np.argsort(self._tenant[one[order]], kind="stable")]  # to shuffle inside them
        one, other = one[order], other[order]
        shared, by_chance = (
            np.array([np.count_nonzero((held[one] * held[ends]).sum(1)) for held in self._matrices])
            for ends in (other, np.roll(other, 1))
        )
        lift = (shared + _PRIOR) / (by_chance + _PRIOR)
        by_lift = np.argsort(lift, kind="stable")
        clear = (lift >= _LEAST_LIFT) & (shared - by_chance >= 2 * np.sqrt(shared + by_chance))
        telling = clear | (shared + by_chance < _LEAST_TO_JUDGE)
        attribute = np.repeat(np.arange(len(lift)), [held.shape[1] for held in self._matrices])
        holders = np.bincount(self.held.indices, minlength=len(attribute))
        worth = 1 + np.argsort(by_lift)[attribute] + 1 / (2 + holders)
        return Worth(worth * telling[attribute], np.r_[-1, by_lift])


def _attribute_values(
    graph: Graph, attributes: Collection[str]
) -> Iterator[tuple[str, sp.csr_array]]:
    """Each attribute's phrase, and its matrix of nodes x values."""
    columns = {str(name): cells for name, cells in graph.nodes.items()}
    for block in encode(graph.nodes) if attributes else ():
        if block.name not in attributes or block.kind == "embedding":
            continue
        name = block.name.lower() if block.name in columns else "attributes"
        if block.kind == "number":
            yield f"same {name}", column_values(columns[block.name])
            if (numbers := pd.Series(block.values[:, 0])).nunique() > _BANDS:
                yield f"similar {name}", column_values(np.ceil(_BANDS * numbers.rank(pct=True)))
        elif block.kind == "text" or block.name not in columns:
            held = block.values != 0
            most = max(_MOST_COMMON_WORD * graph.n_nodes, _FEW_HOLDERS)
            yield f"similar {name}", held[:, held.sum(axis=0) <= most]
        else:
            yield f"same {name}", block.values != 0


def _any_neighbor(rows: Adjacency, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rows.indices[rng.integers(rows.indptr[nodes], rows.indptr[nodes + 1])]
