"""Scores of given pairs from the neighbours that they share, whatever the direction or weight.

The busier end's neighbours are marked once for all its pairs, and each pair reads only the other
end's list. So a pair costs its smaller degree, and hubs stay cheap.
"""

import numpy as np

from neolink.graph import link_lookup
from neolink.graph.link_lookup import is_linked
from neolink.graph.links import Adjacency, Links
from neolink.pairs.pair_groups import Groups, map_pairs
from neolink.runtime import simd
from neolink.runtime.kernels import kernel_using
from neolink.runtime.runner import Runner

OVERLAPS = ("common_neighbors", "jaccard", "adamic_adar", "resource_allocation")
_AHEAD = 4  # pairs whose rows are fetched from memory before they are read


def neighbor_worth(degrees: np.ndarray, score: str) -> np.ndarray:
    """What each node adds to Adamic-Adar or resource allocation as a common neighbour."""
    shared = np.maximum(degrees, 2)  # A common neighbour has at least two links.
    return 1 / (np.log(shared) if score == "adamic_adar" else shared)


def overlaps(
    links: Links, source: np.ndarray, target: np.ndarray, names: list[str], runner: Runner
) -> dict[str, np.ndarray]:
    """Those of `OVERLAPS` that are among `names`, for each pair."""
    if links.n == 0:
        return {name: np.zeros(0) for name in OVERLAPS}
    degrees = links.both.degrees
    weighted = [name for name in OVERLAPS[2:] if name in names]
    worths = np.array([neighbor_worth(degrees, name) for name in weighted])
    shared = (links.both, worths.reshape(len(weighted), links.n))
    common, *sums = map_pairs(
        _sum_common, shared, (source, target), degrees, degrees, degrees, runner, "Pair scores"
    )
    columns = dict(zip(weighted, sums, strict=True))
    if "common_neighbors" in names:
        columns["common_neighbors"] = common.astype(np.int64)
    if "jaccard" in names:
        either = degrees.take(source) + degrees.take(target) - common
        columns["jaccard"] = common / np.maximum(either, 1)
    return columns


def overlaps_without(
    both: Adjacency, unseen: Adjacency, source: np.ndarray, target: np.ndarray
) -> dict[str, np.ndarray]:
    """All of `OVERLAPS` for each pair, in the graph that lacks its source's row of `unseen`."""
    source, target = (np.require(end, np.int32, ["C", "W"]) for end in (source, target))
    common, adamic_adar, allocation = _sum_seen(both, unseen, source, target)
    either = sum(degrees_without(both, unseen, source, end) for end in (source, target)) - common
    columns = common.astype(np.int64), common / np.maximum(either, 1), adamic_adar, allocation
    return dict(zip(OVERLAPS, columns, strict=True))


def degrees_without(
    both: Adjacency, unseen: Adjacency, viewer: np.ndarray, node: np.ndarray
) -> np.ndarray:
    """Each node's degree in the graph that lacks its viewer's row of `unseen`."""
    return _seen_degrees(
        both, unseen, *(np.require(end, np.int32, ["C", "W"]) for end in (viewer, node))
    )


def preferential_attachment(links: Links, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    degrees = links.both.degrees
    return degrees[source] * degrees[target]


@kernel_using(link_lookup)
def _row(rows: Adjacency, node: int) -> np.ndarray:
    return rows.indices[rows.indptr[node] : rows.indptr[node + 1]]


@kernel_using(link_lookup)
def _seen_degree(both: Adjacency, unseen: Adjacency, viewer: int, node: int) -> int:
    """The shorter of the two rows is looked up in the longer."""
    degree = left = len(_row(both, node))
    if degree < len(_row(unseen, viewer)):
        for other in _row(both, node):
            left -= is_linked(viewer, other, unseen)
    else:
        for other in _row(unseen, viewer):
            left -= is_linked(node, other, both)
    return left


@kernel_using(link_lookup)
def _seen_degrees(
    both: Adjacency, unseen: Adjacency, viewer: np.ndarray, node: np.ndarray
) -> np.ndarray:
    degrees = np.empty(len(node), np.int64)
    for pair in range(len(node)):
        degrees[pair] = _seen_degree(both, unseen, viewer[pair], node[pair])
    return degrees


@kernel_using(link_lookup)
def _sum_seen(
    both: Adjacency, unseen: Adjacency, source: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """Rows of common neighbours, Adamic-Adar and resource allocation."""
    sums = np.zeros((3, len(source)))
    for pair, viewer in enumerate(source):
        quiet, busy = viewer, target[pair]
        if is_linked(viewer, busy, unseen):
            continue
        if len(_row(both, quiet)) > len(_row(both, busy)):
            quiet, busy = busy, quiet
        for node in _row(both, quiet):
            if is_linked(busy, node, both) and not is_linked(viewer, node, unseen):
                degree = _seen_degree(both, unseen, viewer, node)
                sums[0, pair] += 1
                sums[1, pair] += 1 / np.log(degree)
                sums[2, pair] += 1 / degree
    return sums


@kernel_using(simd)
def _sum_common(
    both: Adjacency, worths: np.ndarray, groups: Groups, anchors: np.ndarray
) -> np.ndarray:
    """A row with the number of common neighbours, then a row for the sum of each worth."""
    indptr, indices = both
    marked, common = np.zeros(len(indptr), np.uint8), np.empty(len(indptr), np.uint32)
    sums = np.empty((1 + len(worths), groups.indptr[anchors[-1] + 1] - groups.indptr[anchors[0]]))
    done, last = 0, len(groups.others) - 1
    for anchor in anchors:
        if groups.indptr[anchor] == groups.indptr[anchor + 1]:
            continue
        # Unsigned indices spare numba's test for negative ones.
        neighbors = range(np.uint64(indptr[anchor]), np.uint64(indptr[anchor + 1]))
        for entry in neighbors:
            marked[np.uint32(indices[entry])] = 1
        for pair in range(groups.indptr[anchor], groups.indptr[anchor + 1]):
            simd.prefetch(indices, indptr[groups.others[min(pair + _AHEAD, last)]])
            other, count = groups.others[pair], np.uint64(0)
            entries = range(np.uint64(indptr[other]), np.uint64(indptr[other + 1]))
            if len(worths) == 0:
                for entry in entries:
                    count += marked[np.uint32(indices[entry])]
            else:
                for entry in entries:  # Without a branch: a miss is overwritten.
                    common[count] = node = np.uint32(indices[entry])
                    count += marked[node]
            sums[0, done] = count
            for row in range(len(worths)):
                total = 0.0
                for place in range(count):
                    total += worths[row, common[place]]
                sums[1 + row, done] = total
            done += 1
        for entry in neighbors:
            marked[np.uint32(indices[entry])] = 0
    return sums
