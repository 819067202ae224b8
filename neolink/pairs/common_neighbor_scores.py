"""Scores of given pairs from the neighbours that they share, whatever the direction or weight.

    common_neighbors      |N(u) & N(v)|
    jaccard               |N(u) & N(v)| / |N(u) | N(v)|
    adamic_adar           Σ 1 / ln d(w), over the common neighbours w
    resource_allocation   Σ 1 / d(w)

The busier end's neighbours are marked once for all its pairs, and each pair reads only the other
end's list. So a pair costs its smaller degree, where a sparse product would cost the larger.
"""

import numpy as np

from neolink.graph import link_lookup
from neolink.graph.link_lookup import are_linked, is_linked
from neolink.graph.links import Adjacency, Links
from neolink.pairs.pair_groups import Groups, busier_first, map_pairs
from neolink.runtime import simd
from neolink.runtime.kernels import kernel_using
from neolink.runtime.runner import Runner

OVERLAPS = ("common_neighbors", "jaccard", "adamic_adar", "resource_allocation")
_WEIGHTED = ("adamic_adar", "resource_allocation")
_AHEAD = 4  # pairs whose rows are fetched from memory before they are read


def neighbor_worth(degrees: np.ndarray, score: str) -> np.ndarray:
    """What each node adds to Adamic-Adar or resource allocation as a common neighbour."""
    shared = np.maximum(degrees, 2)  # A common neighbour has at least two links.
    return 1 / (np.log(shared) if score == "adamic_adar" else shared)


def overlaps(
    links: Links, source: np.ndarray, target: np.ndarray, names: list[str], runner: Runner
) -> dict[str, np.ndarray]:
    """Those of `OVERLAPS` that are among `names`, for each pair."""
    degrees = links.both.degrees
    weighted = [name for name in _WEIGHTED if name in names]
    worths = np.array([neighbor_worth(degrees, name) for name in weighted])
    shared = (links.both, worths.reshape(len(weighted), links.n))
    pairs, work = busier_first(degrees, source, target), (degrees, degrees)
    common, *sums = map_pairs(
        _sum_common, shared, pairs, work, runner, "Pair scores", 1 + len(weighted)
    )
    columns = dict(zip(weighted, sums, strict=True))
    if "common_neighbors" in names:
        columns["common_neighbors"] = common.astype(np.int64)
    if "jaccard" in names:
        either = degrees.take(source) + degrees.take(target) - common
        columns["jaccard"] = common / np.maximum(either, 1)
    return columns


def overlaps_without(
    both: Adjacency,
    unseen: Adjacency,
    source: np.ndarray,
    target: np.ndarray,
    guests: tuple[Adjacency, np.ndarray] | None = None,
) -> dict[str, np.ndarray]:
    """All of `OVERLAPS` for each pair, in the graph that lacks its source's row of `unseen`.

    With `guests`, a source is a row of theirs, which may have links that the graph lacks. They are
    each one's neighbours, and its own node or a negative number.
    """
    own, nodes = guests or (both, None)

    def degrees(viewer: np.ndarray, node: np.ndarray) -> np.ndarray:
        seen = degrees_without(both, unseen, viewer, node)
        if nodes is None:
            return seen
        return seen + (are_linked(viewer, node, own) & ~are_linked(node, nodes[viewer], both))

    pair, node = _in_both_rows(own, source.astype(np.int32), both, target.astype(np.int32))
    hidden = are_linked(source, target, unseen)[pair] | are_linked(source[pair], node, unseen)
    pair, node = pair[~hidden], node[~hidden]
    common = np.bincount(pair, minlength=len(source))
    either = degrees_without(own, unseen, source, source) + degrees(source, target) - common
    columns = {"common_neighbors": common, "jaccard": common / np.maximum(either, 1)}
    shared = degrees(source[pair], node)
    for name in _WEIGHTED:
        columns[name] = np.bincount(pair, neighbor_worth(shared, name), len(source)).astype(float)
    return columns


def degrees_without(
    both: Adjacency, unseen: Adjacency, viewer: np.ndarray, node: np.ndarray
) -> np.ndarray:
    """Each node's degree in the graph that lacks its viewer's row of `unseen`."""
    pair, _ = _in_both_rows(unseen, viewer.astype(np.int32), both, node.astype(np.int32))
    return both.indptr[node + 1] - both.indptr[node] - np.bincount(pair, minlength=len(node))


@kernel_using(link_lookup)
def _in_both_rows(
    left: Adjacency, left_nodes: np.ndarray, right: Adjacency, right_nodes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes in both of a pair's rows, as the pair's number and the node, in that order."""
    pairs, nodes = [], []
    for pair in range(len(left_nodes)):
        short, u, long, v = left, left_nodes[pair], right, right_nodes[pair]
        if short.indptr[u + 1] - short.indptr[u] > long.indptr[v + 1] - long.indptr[v]:
            short, u, long, v = long, v, short, u
        for node in short.indices[short.indptr[u] : short.indptr[u + 1]]:
            if is_linked(v, node, long):
                pairs.append(pair)
                nodes.append(node)
    return np.array(pairs, np.int64), np.array(nodes, np.int32)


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
        # Unsigned indices spare numba's test for negative ones.
        neighbors = range(np.uint64(indptr[anchor]), np.uint64(indptr[anchor + 1]))
        for entry in neighbors:
            marked[np.uint32(indices[entry])] = 1
        for pair in range(groups.indptr[anchor], groups.indptr[anchor + 1]):
            simd.prefetch(indices, indptr[groups.others[min(pair + _AHEAD, last)]])
            other, count = groups.others[pair], np.uint64(0)
            for entry in range(np.uint64(indptr[other]), np.uint64(indptr[other + 1])):
                common[count] = node = np.uint32(indices[entry])
                count += marked[node]  # No branch: a node that is not common is overwritten.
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
