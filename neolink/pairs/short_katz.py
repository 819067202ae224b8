"""Katz up to length 3 at given pairs: βA + β²A² + β³A³, where A holds the strengths or ones.

With B = βA, the score of (u, v) is row u of I + B + B², times column v of B. The row is spread
once for all the pairs of the busier end, and each pair then costs only its smaller degree. No
power of A is stored, because A³ is nearly dense in a social graph.
"""

from typing import NamedTuple

import numpy as np

from neolink.graph.links import Adjacency, Links
from neolink.pairs.pair_groups import Groups, busier_first, map_pairs
from neolink.runtime.kernels import inlined, kernel
from neolink.runtime.runner import Runner

_SEARCH_COST = 16  # of one binary search, in links followed
_NODES_WIPED_PER_LINK = 16  # Wiping this many in a row costs as much as following one link.


class _Rows(NamedTuple):
    """The rows of A, or its columns."""

    indptr: np.ndarray
    indices: np.ndarray
    strengths: np.ndarray  # empty for all ones


def short_katz(
    links: Links, beta: float, length: int, source: np.ndarray, target: np.ndarray, runner: Runner
) -> np.ndarray:
    """The score of each pair, from walks of at most `length` steps: 1, 2 or 3."""

    def from_first_ends(
        ahead: _Rows, behind: _Rows, pairs: tuple[np.ndarray, np.ndarray]
    ) -> np.ndarray:
        degrees = np.diff(ahead.indptr)
        spreading = Adjacency(*ahead[:2]).matrix() @ degrees if length == 3 else degrees
        shared, work = (ahead, behind, float(beta), length), (spreading, np.diff(behind.indptr))
        return map_pairs(_score_groups, shared, pairs, work, runner, "Katz")[0]

    weight, no_weights = links.weight, np.zeros(0)
    out = _Rows(*links.out, no_weights if weight is None else links.along_out(weight))
    if not links.directed:
        return from_first_ends(out, out, busier_first(links.both.degrees, source, target))
    into = _Rows(*links.into, no_weights if weight is None else links.along_into(weight))
    onward = links.out.degrees[source] >= links.into.degrees[target]
    scores = np.empty(len(source))
    scores[onward] = from_first_ends(out, into, (source[onward], target[onward]))
    scores[~onward] = from_first_ends(into, out, (target[~onward], source[~onward]))
    return scores


@kernel
def _score_groups(
    ahead: _Rows, behind: _Rows, beta: float, length: int, groups: Groups, anchors: np.ndarray
) -> np.ndarray:
    """Spread two steps along `ahead` from each anchor, and pull the last along `behind`."""
    row = np.zeros(len(ahead.indptr) - 1)  # of I + B + B², for one anchor at a time
    scores, done = np.zeros(groups.indptr[anchors[-1] + 1] - groups.indptr[anchors[0]]), 0
    for anchor in anchors:
        others = groups.others[groups.indptr[anchor] : groups.indptr[anchor + 1]]
        longest_list, followed = 0, 0  # A hub's longer list is cheaper to search than to read.
        for other in others:
            longest_list += _SEARCH_COST * len(_entries(behind, other))
        row[anchor] = 1
        for first in _entries(ahead, anchor):
            middle, damped = ahead.indices[first], beta * _strength(ahead, first)
            row[middle] += damped if length > 1 else 0.0
            if length < 3:
                continue
            if len(_entries(ahead, middle)) > longest_list:
                for place, other in enumerate(others):
                    scores[done + place] += damped * beta * _two_steps(ahead, middle, behind, other)
                continue
            followed += len(_entries(ahead, middle))
            for second in _entries(ahead, middle):
                row[np.uint32(ahead.indices[second])] += damped * beta * _strength(ahead, second)
        for other in others:
            total = scores[done]
            for last in _entries(behind, other):
                total += row[np.uint32(behind.indices[last])] * _strength(behind, last)
            scores[done] = beta * total
            done += 1
        if followed * _NODES_WIPED_PER_LINK > len(row):
            row[:] = 0
        else:
            _retrace(ahead, anchor, longest_list if length == 3 else 0, row)
    return scores


@inlined
def _retrace(ahead: _Rows, anchor: int, longest_list: int, row: np.ndarray) -> None:
    """Zero the places that the anchor has spread to."""
    row[anchor] = 0
    for first in _entries(ahead, anchor):
        middle = ahead.indices[first]
        row[middle] = 0
        if len(_entries(ahead, middle)) <= longest_list:
            for second in _entries(ahead, middle):
                row[np.uint32(ahead.indices[second])] = 0


@inlined
def _two_steps(ahead: _Rows, hub: int, behind: _Rows, node: int) -> float:
    """A² from `hub` to `node`, by looking the node's neighbours up in the hub's list."""
    total, first = 0.0, ahead.indptr[hub]
    neighbors = ahead.indices[first : ahead.indptr[hub + 1]]
    for entry in _entries(behind, node):
        place = np.searchsorted(neighbors, behind.indices[entry])
        if place < len(neighbors) and neighbors[place] == behind.indices[entry]:
            total += _strength(ahead, first + place) * _strength(behind, entry)
    return total


@inlined
def _entries(rows: _Rows, node: int) -> range:
    # Unsigned indices spare numba's test for negative ones.
    return range(np.uint64(rows.indptr[node]), np.uint64(rows.indptr[node + 1]))


@inlined
def _strength(rows: _Rows, entry: int) -> float:
    return rows.strengths[entry] if len(rows.strengths) else 1.0
