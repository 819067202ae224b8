"""The entries of A, A² and A³ at given pairs, where A holds the links' strengths or ones."""

from typing import NamedTuple

import numpy as np

from neolink.graph.links import Adjacency, Links
from neolink.pairs.pair_groups import Groups, map_pairs
from neolink.runtime.kernels import kernel
from neolink.runtime.runner import Runner

_SEARCH_COST = 16  # A binary search, in visits of one link.


class _Rows(NamedTuple):
    indptr: np.ndarray
    indices: np.ndarray
    values: np.ndarray


def short_walks(
    links: Links, source: np.ndarray, target: np.ndarray, longest: int, runner: Runner
) -> np.ndarray:
    """A row for each length from 1 to `longest`, at most 3, and a column for each pair."""

    def count(ahead: _Rows, behind: _Rows, pairs: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        degrees = np.diff(ahead.indptr)
        spreading = Adjacency(*ahead[:2]).matrix() @ degrees if longest == 3 else degrees
        works = (spreading, np.diff(behind.indptr))
        shared, priority = (ahead, behind, longest), None if links.directed else degrees
        return map_pairs(_count_walks, shared, pairs, priority, *works, runner, "Katz")

    out = _rows(links, links.out)
    if not links.directed:
        return count(out, out, (source, target))[:longest]
    into = _rows(links, links.into)
    onward = links.out.degrees[source] >= links.into.degrees[target]
    walks = np.empty((3, len(source)))
    walks[:, onward] = count(out, into, (source[onward], target[onward]))
    walks[:, ~onward] = count(into, out, (target[~onward], source[~onward]))
    return walks[:longest]


def _rows(links: Links, adjacency: Adjacency) -> _Rows:
    if links.weight is None:
        return _Rows(*adjacency, np.ones(len(adjacency.indices)))
    along = links.along_out if adjacency is links.out else links.along_into
    return _Rows(*adjacency, along(links.weight))


@kernel
def _count_walks(
    ahead: _Rows, behind: _Rows, longest: int, groups: Groups, anchors: np.ndarray
) -> np.ndarray:
    """Spread up to two steps from each anchor, and pull the last step from each other end."""
    n = len(ahead.indptr) - 1
    one_step, two_steps = np.zeros(n), np.zeros(n)
    offset = groups.indptr[anchors[0]]
    others = groups.others[offset : groups.indptr[anchors[-1] + 1]]
    walks = np.zeros((3, len(others)))
    for anchor in anchors:
        start, stop = groups.indptr[anchor] - offset, groups.indptr[anchor + 1] - offset
        if start == stop:
            continue
        pull_work = 0
        for pair in range(start, stop):
            pull_work += len(_span(behind, others[pair]))
        for entry in _span(ahead, anchor):
            node, strength = ahead.indices[entry], ahead.values[entry]
            one_step[node] = strength
            if longest < 3:
                continue
            if len(_span(ahead, node)) <= _SEARCH_COST * pull_work:
                for far in _span(ahead, node):
                    two_steps[np.uint32(ahead.indices[far])] += strength * ahead.values[far]
            else:  # It is cheaper to look the few pairs up in a hub's list than to read it.
                for pair in range(start, stop):
                    walks[2, pair] += strength * _look_up(ahead, node, behind, others[pair])
        for pair in range(start, stop):
            walks[0, pair] = one_step[others[pair]]
            walks[1, pair] = _pull(behind, others[pair], one_step)
            if longest == 3:
                walks[2, pair] += _pull(behind, others[pair], two_steps)
        for entry in _span(ahead, anchor):
            node = ahead.indices[entry]
            one_step[node] = 0
            if longest == 3 and len(_span(ahead, node)) <= _SEARCH_COST * pull_work:
                for far in _span(ahead, node):
                    two_steps[np.uint32(ahead.indices[far])] = 0
    return walks


@kernel
def _span(rows: _Rows, node: int) -> range:
    """A node's entries. Unsigned indices spare numba's test for negative ones."""
    return range(np.uint64(rows.indptr[node]), np.uint64(rows.indptr[node + 1]))


@kernel
def _pull(rows: _Rows, node: int, mass: np.ndarray) -> float:
    total = 0.0
    for entry in _span(rows, node):
        total += mass[np.uint32(rows.indices[entry])] * rows.values[entry]
    return total


@kernel
def _look_up(ahead: _Rows, hub: int, behind: _Rows, node: int) -> float:
    """A² from `hub` to `node`."""
    total, low, end = 0.0, ahead.indptr[hub], ahead.indptr[hub + 1]
    for entry in _span(behind, node):
        high = end
        while low < high:
            middle = (low + high) // 2
            if ahead.indices[middle] < behind.indices[entry]:
                low = middle + 1
            else:
                high = middle
        if low < end and ahead.indices[low] == behind.indices[entry]:
            total += ahead.values[low] * behind.values[entry]
    return total
