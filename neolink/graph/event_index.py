"""The entries and events of a few nodes, found at no cost that follows the graph's size."""

import numpy as np

from neolink.graph.id_sets import distinct
from neolink.graph.links import Adjacency, split_pair_ids


class EventIndex:
    """Of events that are sorted by source, as a graph's are."""

    def __init__(self, source: np.ndarray, target: np.ndarray):
        self._by_target = np.argsort(target, kind="stable")
        self._source, self._target = source, target[self._by_target]

    def of(self, nodes: np.ndarray) -> np.ndarray:
        """The places of the events at either end of which is one of the int32 `nodes`."""
        made, received = (
            _spans(ends.searchsorted(nodes), ends.searchsorted(nodes, "right"))[1]
            for ends in (self._source, self._target)
        )
        return distinct(made, self._by_target[received])


def entries_of(
    indptr: np.ndarray, nodes: np.ndarray, most: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """For each entry in the rows of `nodes`, or their first `most`: its node's place among those,
    and its own. A negative node has none."""
    starts, stops = indptr[np.maximum(nodes, 0)], indptr[np.maximum(nodes + 1, 0)]
    return _spans(starts, stops if most is None else np.minimum(stops, starts + most))


def rows_of(adjacency: Adjacency, nodes: np.ndarray) -> Adjacency:
    """A row for each of the `nodes`, which is empty for a negative one."""
    row, entries = entries_of(adjacency.indptr, nodes)
    return Adjacency(row.searchsorted(np.arange(len(nodes) + 1)), adjacency.indices[entries])


def rows_from(n_rows: int, *ids: np.ndarray) -> Adjacency:
    """From pair ids of (row, node), in any order. Repeats count once."""
    row, node = split_pair_ids(distinct(*ids))
    return Adjacency(row.searchsorted(np.arange(n_rows + 1)), node)


def _spans(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts = stops - starts
    span = np.arange(len(counts)).repeat(counts)
    return span, (stops - counts.cumsum())[span] + np.arange(len(span))
