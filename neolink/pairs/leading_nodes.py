"""For a viewer and a target, the three nodes that best lead from one to the other.

Each search gives them strongest first, with -1 for none, and their strengths. With d the degree:

    by_two_ties      own nodes a that are tied to the target                     1 / d(a)
    by_three_ties    own nodes a that share c neighbours or baskets with it      c / √d(a)
    by_any_walk      the own node from which a shortest walk reaches the target
    by_shared_value  nodes that hold one of some values                          the value's worth

A pair costs bounded work, so a search may miss a node, but whatever it finds is there. A pair's
result does not depend on the other pairs. These are sorted by `row`, their viewer's place in the
`Sight`. No tie may leave a tenant, and each viewer must see its targets.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numba.extending import register_jitable

from neolink.graph import link_lookup
from neolink.graph.link_lookup import is_linked
from neolink.graph.links import Adjacency
from neolink.runtime.kernels import inlined, kernel_using

MOST_LEADS = 3
Leads: TypeAlias = tuple[np.ndarray, np.ndarray]  # nodes and strengths, a row for each pair

_VISITS = 2048  # the entries that one search reads, about
_MARKED_NEIGHBORS = 512  # of a target
_MOST_OWN = 256
_LANES = 16  # targets that one pass over the viewer's own nodes serves, a bit for each


class Sight(NamedTuple):
    """Whom each viewer may be shown: others of its tenant that are not in its row of `blocked`."""

    node: np.ndarray  # int32, by viewer; -1 for one that is not in the graph
    tenant: np.ndarray  # int32, by viewer; -1 for none
    blocked: Adjacency  # by viewer
    tenant_of_node: np.ndarray


@inlined
def _sees(sight: Sight, row: int, node: int) -> bool:
    inside = sight.tenant[row] >= 0 and sight.tenant[row] == sight.tenant_of_node[node]
    return inside and node != sight.node[row] and not is_linked(row, node, sight.blocked)


@register_jitable
def _row(rows: Adjacency, row: int) -> np.ndarray:
    return rows.indices[rows.indptr[row] : rows.indptr[row + 1]]


@inlined
def _degree(rows: Adjacency, row: int) -> int:
    return rows.indptr[row + 1] - rows.indptr[row]


@register_jitable
def _spread(nodes: np.ndarray, most: int) -> np.ndarray:
    return nodes[:: (len(nodes) - 1) // most + 1 if len(nodes) else 1]


@inlined
def _offer(leads: Leads, pair: int, node: int, strength: float) -> None:
    """Keep the node if it is among the pair's strongest. Of equals, the earlier stays ahead."""
    nodes, strengths = leads
    for place in range(MOST_LEADS - 1, -1, -1):
        if strength <= strengths[pair, place]:
            break
        if place + 1 < MOST_LEADS:
            nodes[pair, place + 1] = nodes[pair, place]
            strengths[pair, place + 1] = strengths[pair, place]
        nodes[pair, place], strengths[pair, place] = node, strength


@inlined
def _end_of_run(row: np.ndarray, start: int, most: int) -> int:
    stop = start
    while stop < min(len(row), start + most) and row[stop] == row[start]:
        stop += 1
    return stop


@kernel_using(link_lookup)
def no_leads(count: int) -> Leads:
    return np.full((count, MOST_LEADS), -1, np.int32), np.zeros((count, MOST_LEADS))


@kernel_using(link_lookup)
def are_seen(sight: Sight, row: np.ndarray, node: np.ndarray) -> np.ndarray:
    return np.array([_sees(sight, row[pair], node[pair]) for pair in range(len(row))], np.bool_)


@kernel_using(link_lookup)
def by_two_ties(
    sight: Sight,
    own: Adjacency,
    last: Adjacency,
    ties: Adjacency,
    row: np.ndarray,
    target: np.ndarray,
) -> Leads:
    """Own nodes in the target's row of `last`. Degrees are those of `ties`."""
    leads = no_leads(len(row))
    for pair in range(len(row)):
        short, u, long, v = own, row[pair], last, target[pair]
        if _degree(short, u) > _degree(long, v):
            short, u, long, v = long, v, short, u
        for node in _spread(_row(short, u), _VISITS):
            strength = 1 / _degree(ties, node)
            if strength > leads[1][pair, -1] and is_linked(v, node, long):  # The first is cheap.
                _offer(leads, pair, node, strength * _sees(sight, row[pair], node))
    return leads


@kernel_using(link_lookup)
def by_three_ties(
    sight: Sight,
    own: Adjacency,
    ties: Adjacency,
    owner: np.ndarray,
    row: np.ndarray,
    target: np.ndarray,
) -> Leads:
    """A neighbour in `ties` counts if the viewer sees its `owner`, which ascends: a basket's user,
    or a node itself.

    Of a busy node only the first neighbours are read. Those of two nodes are alike, which two
    random samples would not be, and the count is scaled up by the smaller share that was read."""
    leads, marks = no_leads(len(row)), np.zeros(len(owner), np.uint16)
    common, share, start = np.zeros(_LANES, np.int32), np.ones(_LANES), 0
    while start < len(row):
        viewer, stop = row[start], _end_of_run(row, start, _LANES)
        for lane, end in enumerate(target[start:stop]):
            share[lane] = min(1, _MARKED_NEIGHBORS / _degree(ties, end))
            for node in _row(ties, end)[:_MARKED_NEIGHBORS]:
                marks[np.uint32(node)] |= 1 << lane
        _unmark(marks, owner, sight.node[viewer])
        for node in _row(sight.blocked, viewer):
            _unmark(marks, owner, node)
        nodes, least_share = _spread(_row(own, viewer), _MOST_OWN), 1.0
        most = max(2 * _VISITS // max(len(nodes), 1), 1)
        for node in nodes:
            common[:], degree = 0, _degree(ties, node)
            if not (degree and _sees(sight, viewer, node)):
                continue
            for other in _row(ties, node)[:most]:
                bits = np.int32(marks[np.uint32(other)])
                if bits:
                    for lane in range(_LANES):
                        common[lane] += bits >> lane & 1
            least_share, norm = min(least_share, most / degree), 1 / np.sqrt(degree)
            for lane in range(stop - start):
                if common[lane]:
                    strength = norm * common[lane] / min(share[lane], most / degree)
                    _offer(leads, start + lane, node, strength)
        for pair in range(start, stop):
            for node in _row(ties, target[pair])[:_MARKED_NEIGHBORS]:
                marks[np.uint32(node)] = 0
            if leads[0][pair, 0] < 0 and min(least_share, share[pair - start]) < 1:
                _look_up_shared(sight, viewer, nodes, ties, owner, target[pair], leads, pair)
        start = stop
    return leads


@register_jitable
def _unmark(marks: np.ndarray, owner: np.ndarray, node: int) -> None:
    marks[np.searchsorted(owner, node) : np.searchsorted(owner, node, "right")] = 0


@register_jitable
def _look_up_shared(
    sight: Sight,
    row: int,
    own: np.ndarray,
    ties: Adjacency,
    owner: np.ndarray,
    target: int,
    leads: Leads,
    pair: int,
) -> None:
    """For a quiet node and a busy one, whose first neighbours seldom meet."""
    for node in own:
        if not _sees(sight, row, node):
            continue
        quiet, busy = (
            (node, target) if _degree(ties, node) < _degree(ties, target) else (target, node)
        )
        common = 0
        for other in _spread(_row(ties, quiet), max(_VISITS // 4 // len(own), 1)):
            common += is_linked(busy, other, ties) and _sees(sight, row, owner[other])
        if common:
            _offer(leads, pair, node, common / np.sqrt(_degree(ties, node)))


@kernel_using(link_lookup)
def by_any_walk(
    sight: Sight, own: Adjacency, ties: Adjacency, row: np.ndarray, target: np.ndarray
) -> Leads:
    """A breadth-first search from all the own nodes at once."""
    leads, origin = no_leads(len(row)), np.zeros(len(ties.indptr), np.int32)  # an own node + 1
    queue, start = np.empty(_MOST_OWN + _VISITS, np.int32), 0
    while start < len(row):
        viewer, stop = row[start], _end_of_run(row, start, len(row))
        size, head, visits, pending = 0, 0, _VISITS, start
        for node in _spread(_row(own, viewer), _MOST_OWN):
            if _sees(sight, viewer, node):
                queue[size], origin[node] = node, node + 1
                size += 1
        while head < size and visits and pending < stop:
            nodes = _row(ties, queue[head])[:visits]
            for node in nodes:
                if not origin[node] and _sees(sight, viewer, node):
                    queue[size], origin[node] = node, origin[queue[head]]
                    size += 1
            head, visits = head + 1, visits - len(nodes)
            while pending < stop and origin[target[pending]]:
                pending += 1
        for pair in range(start, stop):
            _offer(leads, pair, origin[target[pair]] - 1, 1.0 * (origin[target[pair]] > 0))
        for node in queue[:size]:
            origin[node] = 0
        start = stop
    return leads


@kernel_using(link_lookup)
def by_shared_value(
    sight: Sight,
    held: Adjacency,
    worth: np.ndarray,
    values: tuple[Adjacency, np.ndarray],
    nodes: tuple[Adjacency, np.ndarray],
    row: np.ndarray,
) -> Leads:
    """`values` and `nodes` are each some rows, and which of them is each pair's. `held` has the
    values of every node."""
    leads = no_leads(len(row))
    for pair in range(len(row)):
        wanted, visits = values[1][pair], _VISITS // 2
        if not _degree(values[0], wanted):
            continue
        for node in _spread(_row(nodes[0], nodes[1][pair]), _MOST_OWN):
            strength = 0.0
            for value in _row(held, node)[:visits]:
                if worth[value] > strength and is_linked(wanted, value, values[0]):
                    strength = worth[value]
            if strength and _sees(sight, row[pair], node):
                _offer(leads, pair, node, strength)
            visits -= _degree(held, node)
            if visits <= 0:
                break
    return leads
