"""The length of the shortest path between given pairs, by Dijkstra's search from both ends.

A path is the shortest once the two searches' radii add up to its length. The search from a source
is kept for all of its pairs, and gets a share of the work that grows with their number. So one pair
costs two small balls, and many cost about one whole search.
"""

import heapq
from typing import NamedTuple

import numpy as np

from neolink.graph.links import Adjacency, Links
from neolink.pairs.pair_groups import Groups, busier_first, map_pairs
from neolink.runtime.kernels import kernel
from neolink.runtime.runner import Runner

_TYPICAL_SEARCH = 20_000  # links followed


class _Direction(NamedTuple):
    adjacency: Adjacency
    costs: np.ndarray


def distances(links: Links, source: np.ndarray, target: np.ndarray, runner: Runner) -> np.ndarray:
    """In costs, or else hops, along the links' direction. Infinite where there is no path."""
    result = np.ones(len(source))  # Without costs, a linked pair needs no search.
    wanted = links.find(source, target) < 0 if links.cost is None else np.ones(len(source), bool)
    pairs = source[wanted], target[wanted]
    if not links.directed:
        pairs = busier_first(links.both.degrees, *pairs)
    costs = np.ones(len(links)) if links.cost is None else links.cost
    forward = _Direction(links.out, links.along_out(costs))
    backward = _Direction(links.into, links.along_into(costs)) if links.directed else forward
    shared, work = (forward, backward), np.full(links.n, _TYPICAL_SEARCH)
    result[wanted] = map_pairs(_search_groups, shared, pairs, (work, work), runner, "Distances")[0]
    return result


@kernel
def _search_groups(
    forward: _Direction, backward: _Direction, groups: Groups, sources: np.ndarray
) -> np.ndarray:
    n = len(forward.adjacency.indptr) - 1
    from_source, to_target = np.full(n, np.inf), np.full(n, np.inf)
    targets, offset = groups.others, groups.indptr[sources[0]]
    result = np.empty(groups.indptr[sources[-1] + 1] - offset)
    for source in sources:
        start, stop = groups.indptr[source], groups.indptr[source + 1]
        ahead, seen_ahead = _begin(source, from_source)
        work_ahead = work_behind = 0
        for pair in range(start, stop):
            behind, seen_behind = _begin(targets[pair], to_target)
            best, work_pair = from_source[targets[pair]], 0
            while ahead and behind and ahead[0][0] + behind[0][0] < best:
                next_ahead = _degree(forward, ahead[0][1])
                next_behind = _degree(backward, behind[0][1])
                # The backward searches are thrown away, so their work recurs for each pair left.
                expected_behind = work_behind + (work_pair + next_behind) * (stop - pair)
                if work_ahead + next_ahead <= expected_behind:
                    best = min(best, _settle(forward, ahead, seen_ahead, from_source, to_target))
                    work_ahead += next_ahead
                else:
                    best = min(best, _settle(backward, behind, seen_behind, to_target, from_source))
                    work_pair += next_behind
            result[pair - offset] = best
            work_behind += work_pair
            for node in seen_behind:
                to_target[node] = np.inf
        for node in seen_ahead:
            from_source[node] = np.inf
    return result


@kernel
def _begin(node: int, distance: np.ndarray) -> tuple[list[tuple[float, int]], list[int]]:
    """A new search's heap, and the nodes that it has seen."""
    distance[node] = 0
    return [(0.0, node)], [node]


@kernel
def _degree(direction: _Direction, node: int) -> int:
    return direction.adjacency.indptr[node + 1] - direction.adjacency.indptr[node]


@kernel
def _settle(
    direction: _Direction,
    heap: list[tuple[float, int]],
    seen: list[int],
    distance: np.ndarray,
    opposite: np.ndarray,
) -> float:
    """Settle the nearest node. Returns the shortest whole path that this reveals."""
    reach, node = heapq.heappop(heap)
    best = np.inf
    if reach > distance[node]:
        return best
    for entry in range(direction.adjacency.indptr[node], direction.adjacency.indptr[node + 1]):
        other, length = direction.adjacency.indices[entry], reach + direction.costs[entry]
        if length < distance[other]:
            if distance[other] == np.inf:
                seen.append(other)
            distance[other] = length
            heapq.heappush(heap, (length, other))
            best = min(best, length + opposite[other])
    return best
