"""Shortest paths over costs, by Dijkstra's algorithm: distances, and Brandes' dependencies.

    distance[v] = the least distance[u] + cost(u, v) over links u -> v

Distances are found for 32 sources at once, one in each lane of a node's row. Dependencies, whose
formula is in `brandes.py`, need each source's own order of the nodes, so they go one by one.
"""

import numpy as np

from neolink.measures.paths.search_order import Rows
from neolink.runtime import simd
from neolink.runtime.kernels import kernel_using

# Lengths this close are equal: 0.1 + 0.2 ties with 0.3.
_TIE = 1 + 1e-12
_MOST_PATHS = 1e290
# Unsigned arithmetic spares numba a test for negative indices.
_TOP = _ONE = np.uint64(1)

# A binary heap from place 1: its keys, its nodes, and each node's place in it, or 0.
_Heap = tuple[np.ndarray, np.ndarray, np.ndarray]


def sum_costs(
    out: Rows, into: Rows, sources: np.ndarray, by_source: bool
) -> tuple[np.ndarray, int]:
    """Like `bit_search.sum_hops`, for up to 32 sources."""
    n = len(out.indptr) - 1
    distances = simd.float_rows(n)
    distances.fill(np.inf)
    distances[sources, np.arange(len(sources))] = 0
    work = _correct_distances(*out[:2], _costs(out), _empty_heap(n), sources, distances)
    sums, lane_sums = np.empty((n, 3)), simd.float_rows(3)
    _sum_distances(distances, sums, lane_sums)
    return (lane_sums.T[: len(sources)] if by_source else sums), work


def cost_dependencies(
    out: Rows, sources: np.ndarray, shares: np.ndarray, mass: np.ndarray, scaled: bool
) -> tuple[np.ndarray, int]:
    """Like `brandes.hop_dependencies`, one source after another, for any number of paths."""
    n, costs = len(mass), _costs(out)
    heap = _empty_heap(n)
    order, steps = np.empty(n, np.uint32), np.empty((len(costs), 2), np.uint32)
    distance, (scores, paths, carried) = np.full(n, np.inf), np.zeros((3, n))
    all_work = 0
    for source, share in zip(sources, shares, strict=True):
        n_reached, n_steps, work = _settle(*out[:2], costs, heap, source, distance, order, steps)
        lists = order[:n_reached], steps[:n_steps]
        _add_dependencies(
            out.indices, costs, *lists, distance, paths, carried, mass, scaled, share, scores
        )
        all_work += work
    return scores, all_work


def _costs(rows: Rows) -> np.ndarray:
    return np.ones(len(rows.indices)) if rows.costs is None else rows.costs


def _empty_heap(n: int) -> _Heap:
    keys = np.full(n + 2, np.inf)
    keys[0] = -1  # Nothing rises past it.
    return keys, np.empty(n + 2, np.uint32), np.zeros(n, np.uint32)


@kernel_using(simd)
def _offer(heap: _Heap, size: np.uint64, node: np.uint32, key: float) -> np.uint64:
    """Add the node, or lower its key. Returns the heap's size."""
    keys, nodes, place = heap
    hole = np.uint64(place[node])
    size += np.uint64(hole == 0)
    hole = hole if hole else size
    key = min(key, keys[hole])
    while keys[hole >> _ONE] > key:
        keys[hole], nodes[hole] = keys[hole >> _ONE], nodes[hole >> _ONE]
        place[nodes[hole]] = hole
        hole >>= _ONE
    keys[hole], nodes[hole], place[node] = key, node, hole
    return size


@kernel_using(simd)
def _drop_top(heap: _Heap, size: np.uint64) -> np.uint64:
    keys, nodes, place = heap
    top, key, node = nodes[_TOP], keys[size], nodes[size]
    hole, child = _TOP, _TOP + _TOP
    while child < size:
        child += np.uint64(keys[child + _ONE] < keys[child])
        if keys[child] >= key:
            break
        keys[hole], nodes[hole] = keys[child], nodes[child]
        place[nodes[hole]] = hole
        hole, child = child, child + child
    keys[hole], nodes[hole], place[node] = key, node, hole
    keys[size], place[top] = np.inf, 0
    return size - _ONE


@kernel_using(simd)
def _correct_distances(
    indptr: np.ndarray,
    indices: np.ndarray,
    costs: np.ndarray,
    heap: _Heap,
    sources: np.ndarray,
    distances: np.ndarray,
) -> int:
    """Dijkstra's algorithm in every lane, with a node queued by its least changed distance.

    Each visit settles at least one lane, and most of them when the sources are close together
    (Yanagisawa, 2010). Returns the work.
    """
    size, work = np.uint64(0), 0
    for source in sources:
        size = _offer(heap, size, np.uint32(source), 0.0)
    while size:
        node = heap[1][_TOP]
        size = _drop_top(heap, size)
        here = simd.load(distances, node)
        for entry in range(indptr[node], indptr[node + 1]):
            neighbor = indices[entry]
            offered = simd.add(here, simd.repeat(costs[entry]))
            known = simd.load(distances, neighbor)
            shorter = simd.below(offered, known)
            if shorter:
                simd.store(distances, neighbor, simd.minimum(offered, known))
                key = simd.least(simd.where(shorter, offered, simd.repeat(np.inf)))
                size = _offer(heap, size, neighbor, key)
        work += 3 * int(np.int64(indptr[node + 1] - indptr[node])) + 64
    return work


@kernel_using(simd)
def _sum_distances(distances: np.ndarray, sums: np.ndarray, lane_sums: np.ndarray) -> None:
    zeros, ones = simd.repeat(0.0), simd.repeat(1.0)
    for node in range(len(distances)):
        lengths = simd.load(distances, node)
        reached = simd.below(zeros, lengths) & simd.below(lengths, simd.repeat(np.inf))
        for column, terms in enumerate((ones, lengths, simd.divide(ones, lengths))):
            counted = simd.where(reached, terms, zeros)
            sums[node, column] = simd.total(counted)
            simd.store(lane_sums, column, simd.add(simd.load(lane_sums, column), counted))


@kernel_using(simd)
def _settle(
    indptr: np.ndarray,
    indices: np.ndarray,
    costs: np.ndarray,
    heap: _Heap,
    source: int,
    distance: np.ndarray,
    order: np.ndarray,
    steps: np.ndarray,
) -> tuple[int, int, int]:
    """Dijkstra's algorithm. Returns how many nodes and steps it listed, and the work.

    `order` gets the nodes, nearest first. `steps` gets (from, entry) for the links that were on a
    shortest path when they were read.
    """
    distance[source] = 0.0
    size = _offer(heap, np.uint64(0), np.uint32(source), 0.0)
    n_reached = n_steps = work = 0
    while size:
        node = order[n_reached] = heap[1][_TOP]
        n_reached += 1
        size, length = _drop_top(heap, size), distance[node]
        for entry in range(indptr[node], indptr[node + 1]):
            neighbor = indices[entry]
            offered, known = length + costs[entry], distance[neighbor]
            if offered > known * _TIE or (known <= length and heap[2][neighbor] == 0):
                continue
            steps[n_steps, 0], steps[n_steps, 1] = node, entry
            n_steps += 1
            if offered < known:
                distance[neighbor] = offered
                size = _offer(heap, size, neighbor, offered)
        work += int(np.int64(indptr[node + 1] - indptr[node])) + 48
    return n_reached, n_steps, work


@kernel_using(simd)
def _add_dependencies(
    indices: np.ndarray,
    costs: np.ndarray,
    order: np.ndarray,
    steps: np.ndarray,
    distance: np.ndarray,
    paths: np.ndarray,
    carried: np.ndarray,
    mass: np.ndarray,
    scaled: bool,
    share: float,
    scores: np.ndarray,
) -> None:
    """Add one search to `scores`, and clear `distance`, `paths` and `carried` for the next."""
    paths[order[0]], most, n_steps = 1.0, 1.0, 0
    for step in range(len(steps)):  # Keep the shortest, now as (from, to).
        node, entry = steps[step, 0], steps[step, 1]
        neighbor = indices[entry]
        shortest = distance[node] + costs[entry] <= distance[neighbor] * _TIE
        paths[neighbor] += paths[node] if shortest else 0.0
        most = max(most, paths[neighbor])
        steps[n_steps, 0], steps[n_steps, 1] = node, neighbor
        n_steps += shortest
    in_logs = most > _MOST_PATHS
    if in_logs:
        for node in order[1:]:
            paths[node] = -np.inf
        for step in range(n_steps):
            node, neighbor = steps[step, 0], steps[step, 1]
            paths[neighbor] = np.logaddexp(paths[neighbor], paths[node])
    for step in range(n_steps - 1, -1, -1):
        node, neighbor = steps[step, 0], steps[step, 1]
        part = np.exp(paths[node] - paths[neighbor]) if in_logs else paths[node] / paths[neighbor]
        own = mass[neighbor] / distance[neighbor] if scaled else mass[neighbor]
        carried[node] += part * (own + carried[neighbor])
    carried[order[0]] = 0.0
    for node in order:
        scores[node] += share * carried[node] * (distance[node] if scaled else 1.0)
        distance[node], paths[node], carried[node] = np.inf, 0.0, 0.0
