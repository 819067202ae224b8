"""Where nodes go: each cluster fills a disc of its own, and linked discs lie side by side.

Within a disc, stress majorisation minimises the sum of (distance - hops)^2 / hops^2 over pairs of
nodes. It needs no random start, so the same graph always gives the same picture.

Points are complex numbers, in units of the usual distance between two neighbouring nodes.
"""

import numpy as np
from scipy.sparse.csgraph import shortest_path

_ROUNDS = 80
_GAP = 0.9
_GRID_ROWS = 110
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def arrange(ties: np.ndarray, cluster: np.ndarray, room: np.ndarray, aspect: float) -> np.ndarray:
    """A point for each node. `room` is the radius that it needs; `aspect` is width / height."""
    cluster = np.unique(cluster, return_inverse=True)[1]
    members = [np.flatnonzero(cluster == number) for number in range(cluster.max() + 1)]
    points = np.zeros(len(ties), complex)
    for nodes in members:
        points[nodes] = _fill_disc(ties[np.ix_(nodes, nodes)], room[nodes])
    radii = np.array([(abs(points[nodes]) + room[nodes]).max() for nodes in members])
    source, target = np.nonzero(ties & (cluster != cluster[:, None]))
    between = np.zeros((len(members), len(members)))
    np.add.at(between, (cluster[source], cluster[target]), 1)
    centres = _pack(radii, between, aspect)
    # Turn each disc so that the nodes with links elsewhere face those places.
    towards = centres[cluster[target]] - centres[cluster[source]]
    turn = np.zeros(len(members), complex)
    np.add.at(turn, cluster[source], towards / abs(towards) * points[source].conj())
    return centres[cluster] + points * np.exp(1j * np.angle(turn))[cluster]


def _fill_disc(ties: np.ndarray, room: np.ndarray) -> np.ndarray:
    count = len(ties)
    turns = np.arange(count)
    points = np.sqrt(turns) * np.exp(1j * _GOLDEN_ANGLE * turns)
    if count > 2:
        points = _follow_hops(ties, points)
    points -= points.mean()
    # Even out the density: a dense core opens up, and long tails come in.
    outwards = np.argsort(abs(points), kind="stable")
    radius = np.empty(count)
    radius[outwards] = 1.25 * np.sqrt(np.cumsum(room[outwards] ** 2) - room[outwards] ** 2 / 2)
    points = _separate(radius * np.exp(1j * np.angle(points)), room)
    return points - points.mean()


def _follow_hops(ties: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Move points until their distances are like the numbers of hops (stress majorisation)."""
    hops = shortest_path(ties, unweighted=True)
    hops[np.isinf(hops)] = max(hops[np.isfinite(hops)].max() * 0.7, 2)
    squared = hops**2 - (hops**2).mean(axis=0)
    spread, axes = np.linalg.eigh((squared.mean(axis=1, keepdims=True) - squared) / 2)
    # Classical scaling finds the overall shape; the spiral parts nodes that it puts on one spot.
    start = (axes[:, -2:] * np.sqrt(abs(spread[-2:]))) @ [1j, 1]
    points = start + 0.3 * points / abs(points).max()
    np.fill_diagonal(hops, np.inf)
    weight, pull = hops**-2.0, 1 / hops
    for _ in range(_ROUNDS):
        push = pull / (abs(points[:, None] - points) + 1e-9)
        wanted = (weight - push) @ points + push.sum(axis=1) * points
        points = (points + 3 * wanted / weight.sum(axis=1)) / 4
    return points


def _separate(points: np.ndarray, room: np.ndarray) -> np.ndarray:
    needed = room + room[:, None]
    np.fill_diagonal(needed, 0)
    for _ in range(_ROUNDS):
        distance = abs(points[:, None] - points) + 1e-9
        overlap = np.maximum(needed - distance, 0)
        if overlap.max() < 0.05:
            break
        push = 0.4 * overlap / distance
        points = points + push.sum(axis=1) * points - push @ points
    return points


def _pack(radii: np.ndarray, between: np.ndarray, aspect: float) -> np.ndarray:
    """Largest first, each disc takes the free spot nearest the middle and the discs it links to."""
    reach = 1.6 * np.sqrt(((radii + _GAP) ** 2).sum()) + radii.max()
    steps = np.linspace(-reach, reach, 2 * _GRID_ROWS + 1)
    spots = (steps + 1j * steps[:, None]).ravel()
    clearance = np.full(len(spots), np.inf)
    centres = np.zeros(len(radii), complex)
    order = np.argsort(-radii, kind="stable")
    low = high = 0j
    for placed, disc in enumerate(order):
        radius, earlier = radii[disc], order[:placed]
        free = spots[clearance >= min(radius + _GAP, clearance.max())]
        width = np.maximum(free.real + radius, high.real) - np.minimum(free.real - radius, low.real)
        height = np.maximum(free.imag + radius, high.imag) - np.minimum(
            free.imag - radius, low.imag
        )
        cost = 3 * np.maximum(width / aspect, height) + 0.3 * abs(free - (low + high) / 2)
        if (ties := between[disc, earlier]).any():
            cost += 0.7 * abs(free - ties @ centres[earlier] / ties.sum())
        centres[disc] = centre = free[cost.argmin()]
        clearance = np.minimum(clearance, abs(spots - centre) - radius)
        low = complex(min(low.real, centre.real - radius), min(low.imag, centre.imag - radius))
        high = complex(max(high.real, centre.real + radius), max(high.imag, centre.imag + radius))
    return centres
