"""A graph's structure as arrays over node numbers: all that an algorithm sees."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp


class Adjacency(NamedTuple):
    """Compressed rows: node u's neighbours are `indices[indptr[u]:indptr[u + 1]]`, ascending."""

    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32

    @classmethod
    def of(cls, matrix: sp.csr_array) -> "Adjacency":
        """From a canonical matrix. The types are fixed here, so that a kernel compiles once."""
        return cls(
            np.require(matrix.indptr, np.int64, ["C", "W"]),
            np.require(matrix.indices, np.int32, ["C", "W"]),
        )

    @classmethod
    def from_pairs(cls, rows: np.ndarray, columns: np.ndarray, n: int) -> "Adjacency":
        """From pairs in any order. Repeats count once."""
        return cls.of(sp.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=(n, n)))

    @classmethod
    def empty(cls, n: int) -> "Adjacency":
        return cls(np.zeros(n + 1, np.int64), np.zeros(0, np.int32))

    @property
    def degrees(self) -> np.ndarray:
        return self.indptr[1:] - self.indptr[:-1]

    def neighbors(self, node: int) -> np.ndarray:
        return self.indices[self.indptr[node] : self.indptr[node + 1]]

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and the column of each entry."""
        return np.repeat(
            np.arange(len(self.indptr) - 1, dtype=np.int32), self.degrees
        ), self.indices

    def with_pairs(self, *more: tuple[np.ndarray, np.ndarray]) -> "Adjacency":
        rows, columns = map(np.concatenate, zip(self.pairs(), *more, strict=True))
        return Adjacency.from_pairs(rows, columns, len(self.indptr) - 1)

    def matrix(self, values: np.ndarray | None = None) -> sp.csr_array:
        """A square matrix that holds `values`, one for each entry, or ones."""
        n = len(self.indptr) - 1
        data = np.ones(len(self.indices)) if values is None else values
        # With mixed index types scipy would copy the indices to 64 bits.
        narrow = len(self.indices) <= np.iinfo(np.int32).max
        indptr = self.indptr.astype(np.int32) if narrow else self.indptr
        return sp.csr_array((data, self.indices, indptr), shape=(n, n))


class Events(NamedTuple):
    """Edge rows as the user gave them, repeats included. At most one of weight and cost is set."""

    source: np.ndarray  # int32
    target: np.ndarray  # int32
    weight: np.ndarray | None = None
    cost: np.ndarray | None = None
    time: np.ndarray | None = None
    group: np.ndarray | None = None  # the paper or order that a row came from

    def take(self, rows: np.ndarray) -> "Events":
        return Events._make(None if column is None else column[rows] for column in self)


def pair_ids(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """One int64 for each pair of node numbers, which sorts as the pairs do."""
    return source.astype(np.int64) << 32 | target


def split_pair_ids(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (ids >> 32).astype(np.int32), ids.astype(np.int32)


def scramble(values: np.ndarray) -> np.ndarray:
    """A well-mixed uint64 for each 64-bit value (the SplitMix64 finaliser)."""
    mixed = values.view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return mixed ^ mixed >> np.uint64(31)


def fingerprints(group: np.ndarray, content: np.ndarray) -> np.ndarray:
    """For each of the groups 0, 1, ..., a hash of its rows' int64 content, whatever their order."""
    sums = np.zeros(group.max(initial=-1) + 1, np.uint64)
    np.add.at(sums, group, scramble(content))
    return sums


@dataclass(frozen=True, eq=False)
class Links:
    """The distinct links among `n` nodes, sorted by (source, target), and their adjacency.

    An undirected link is stored once, with source < target. A user-item graph is undirected, and
    its users are the nodes below `n_users`. Nobody writes to these arrays.
    """

    n: int
    directed: bool
    events: Events  # without self-loops, sorted by source, target and time
    n_users: int = 0

    @classmethod
    def build(cls, n: int, events: Events, directed: bool = False, n_users: int = 0) -> "Links":
        """From rows in any order. Self-loops are dropped."""
        loops = events.source == events.target
        if loops.any():
            events = events.take(~loops)
        source, target = events.source, events.target
        if not directed:
            source, target = np.minimum(source, target), np.maximum(source, target)
        ids = pair_ids(source, target)
        if events.group is not None:
            events = events._replace(group=_number_groups(events.group, ids, events.time))
        details = (events.group, events.cost, events.weight, events.time)
        tie_breaks = [column for column in details if column is not None]
        if tie_breaks:
            order = np.argsort(ids)
            if (np.diff(ids[order]) == 0).any():
                order = np.lexsort((*tie_breaks, ids))
            events, ids = events.take(order), ids[order]
        else:
            ids.sort()
        source, target = split_pair_ids(ids)
        return cls(n, directed, events._replace(source=source, target=target), n_users)

    def indexed(self) -> "Links":
        """These links, with their adjacency built."""
        _ = self.out, self.into, self.both
        return self

    def keep(self, events: np.ndarray) -> "Links":
        """The same nodes with only the events that a mask marks."""
        return Links(self.n, self.directed, self.events.take(events), self.n_users)

    def __len__(self) -> int:
        return len(self.first_event)

    @property
    def bipartite(self) -> bool:
        return self.n_users > 0

    @cached_property
    def first_event(self) -> np.ndarray:
        """Where each link's run of events starts."""
        source, target = self.events.source, self.events.target
        starts = np.ones(len(source), bool)
        starts[1:] = (source[1:] != source[:-1]) | (target[1:] != target[:-1])
        return np.flatnonzero(starts)

    @cached_property
    def source(self) -> np.ndarray:
        return self._at_first_event(self.events.source)

    @cached_property
    def target(self) -> np.ndarray:
        return self._at_first_event(self.events.target)

    @property
    def repeats(self) -> np.ndarray:
        """The number of events of each link."""
        return np.diff(self.first_event, append=len(self.events.source))

    @cached_property
    def weight(self) -> np.ndarray | None:
        """Each link's strength, which may be 0. The weights of repeats add up."""
        if self.events.weight is not None:
            return self.sum_events(self.events.weight)
        return None if self.cost is None else 1 / self.cost

    @cached_property
    def cost(self) -> np.ndarray | None:
        """Each link's length on a path: the least of its repeats, or 1 / weight (inf for 0)."""
        if self.events.cost is not None:
            return np.minimum.reduceat(self.events.cost, self.first_event)
        if self.events.weight is None:
            return None
        with np.errstate(divide="ignore"):
            return 1 / self.sum_events(self.events.weight)

    @cached_property
    def time(self) -> np.ndarray | None:
        """When each link first appeared."""
        return None if self.events.time is None else self._at_first_event(self.events.time)

    def sum_events(self, values: np.ndarray) -> np.ndarray:
        """One value for each event, summed to one for each link."""
        return np.add.reduceat(values, self.first_event)

    @cached_property
    def out(self) -> Adjacency:
        """Successors. In an undirected graph this, `into` and `both` are one object."""
        return Adjacency.of(self._forward(None)) if self.directed else self.both

    @cached_property
    def into(self) -> Adjacency:
        """Predecessors."""
        return Adjacency.of(self._forward(None).T.tocsr()) if self.directed else self.both

    @cached_property
    def both(self) -> Adjacency:
        """Neighbours, whatever the direction."""
        forward = self._forward(None)
        return Adjacency.of(forward + forward.T)

    def along_out(self, values: np.ndarray) -> np.ndarray:
        """One value for each link, laid out like `out.indices`."""
        return values if self.directed else self.along_both(values)

    def along_into(self, values: np.ndarray) -> np.ndarray:
        """One value for each link, laid out like `into.indices`."""
        return self._forward(values).T.tocsr().data if self.directed else self.along_both(values)

    def along_both(self, values: np.ndarray) -> np.ndarray:
        """One value for each link, laid out like `both.indices`. Opposite links add up."""
        rows = np.concatenate([self.target, self.source])
        columns = np.concatenate([self.source, self.target])
        return sp.csr_array((np.tile(values, 2), (rows, columns)), shape=(self.n, self.n)).data

    def find(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The number of the link from each source to its target, or -1."""
        if not self.directed:
            source, target = np.minimum(source, target), np.maximum(source, target)
        if len(self) == 0:
            return np.full(len(source), -1)
        wanted = pair_ids(source, target)
        place = np.minimum(np.searchsorted(self._ids, wanted), len(self) - 1)
        return np.where(self._ids[place] == wanted, place, -1)

    @cached_property
    def _ids(self) -> np.ndarray:
        return pair_ids(self.source, self.target)

    def _at_first_event(self, column: np.ndarray) -> np.ndarray:
        return column if len(column) == len(self) else column[self.first_event]

    def _forward(self, values: np.ndarray | None) -> sp.csr_array:
        indptr = np.zeros(self.n + 1, np.int32)
        np.cumsum(np.bincount(self.source, minlength=self.n), out=indptr[1:])
        data = np.ones(len(self), bool) if values is None else values
        return sp.csr_array((data, self.target, indptr), shape=(self.n, self.n))


def _number_groups(group: np.ndarray, ids: np.ndarray, time: np.ndarray | None) -> np.ndarray:
    """Renumber groups by their content, so that the order of loading leaves no trace."""
    group = np.unique(group, return_inverse=True)[1]
    content = ids if time is None else scramble(time).view(np.int64) ^ ids
    return np.argsort(np.argsort(fingerprints(group, content))).astype(np.int32)[group]
