"""The rule `max_per`: how many entries of one list may share a value, such as a category."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from neolink.errors import InputError
from neolink.graph.context import Context
from neolink.graph.links import Adjacency


class Quotas(NamedTuple):
    """A list may hold `most[value]` of the nodes that have a value. The values of all the limited
    columns are numbered together."""

    values: Adjacency  # each node's
    most: np.ndarray  # int64, by value

    @classmethod
    def none(cls, n: int) -> "Quotas":
        return cls(Adjacency.empty(n), np.zeros(0, np.int64))

    def adding(self, held: sp.csr_array, most: int) -> "Quotas":
        """With a limit on each column of a matrix of nodes x values."""
        indptr, indices = self.values
        earlier = np.ones(len(indices), bool), indices, indptr
        both = [sp.csr_array(earlier, shape=(held.shape[0], len(self.most))), held]
        values = Adjacency.of(sp.hstack(both, format="csr").sorted_indices())
        return Quotas(values, np.r_[self.most, np.full(held.shape[1], most, np.int64)])


def column_values(cells: pd.Series) -> sp.csr_array:
    """Rows x the distinct values in them. A cell may hold a list, and blank text is no value."""
    values = cells.reset_index(drop=True).explode().dropna()
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:
        raise InputError(f"The column {cells.name!r} must hold values, or lists of them.") from None
    kept = ~distinct.isin([""])[codes]
    return _holding(values.index.to_numpy()[kept], codes[kept], (len(cells), len(distinct)))


def context_values(events: Context, n: int) -> sp.csr_array:
    """Nodes x whatever the events tie them to, in either direction."""
    node, other = np.r_[events.source, events.target], np.r_[events.target, events.source]
    kept = node < n
    codes, distinct = pd.factorize(other[kept])
    return _holding(node[kept], codes, (n, len(distinct)))


def _holding(rows: np.ndarray, codes: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    return sp.csr_array((np.ones(len(rows), bool), (rows, codes)), shape=shape)
