"""Which typed walks tell where links form, such as customer, product, category, product.

Each hidden link (u, v) is set against decoys (u, v'), where v' is the target of another hidden
link, so that mere popularity counts for nothing. For every sequence w of up to three typed hops,

    x_w(u, v) = ln(1 + p_w(u, v) / the median of p_w above 0)

where p_w is the chance that a random walk from u along w ends at v. Forward selection then adds to
a logistic regression the x_w with the largest score statistic, until none is significant. A walk
that speaks against a pair is found like one that speaks for it, and one that repeats what others
say is not. The walks of links alone are in the regression from the start.

The first two hops are sampled and the third is looked up, so the cost depends neither on the size
of the graph nor on the number of types.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from neolink.graph import Graph
from neolink.graph.links import pair_ids
from neolink.graph.stand_ins import as_pair_events
from neolink.suggest.evaluation.splits import may_suggest
from neolink.suggest.features.hop_names import backward, forward, link_hops, types_in
from neolink.suggest.model_config import ModelConfig
from neolink.suggest.training.folds import Fold

_LINKS = 1_000
_DECOYS = 2  # for each link
_LEAST_PER_HOP = 12  # edges that one node offers along one kind of hop, before paths are thinned
_PATHS_PER_SOURCE = 600
_CHOICES_PER_SOURCE = 10_000  # of a path and its next kind of hop
_CONTENDERS = 1_500
_MOST_WALKS = 24
_LEAST_SCORE = 3.7  # standard errors: among a thousand useless walks, one in five fits finds one


class _Paths(NamedTuple):
    """Where sampled walks have come to."""

    origin: np.ndarray
    node: np.ndarray
    walk: np.ndarray  # its hops so far, as digits from 1
    chance: np.ndarray

    def take(self, rows: np.ndarray) -> "_Paths":
        return _Paths._make(column[rows] for column in self)


def find_walks(
    folds: list[Fold], config: ModelConfig, rng: np.random.Generator
) -> tuple[tuple[str, ...], ...]:
    """By the links that one fold hides. It is one whose labels the validation does not use."""
    split = next((fold.split for fold in folds if fold.before_holdout), None)
    if split is None or not split.visible.context:
        return ()
    graph, (source, target) = split.visible, split.hidden_pairs()
    # Each link's decoys are the targets of its neighbours in this order, and so of its own tenant.
    shuffle = rng.permutation(len(source))
    by_tenant = np.argsort(graph.rules.tenant[source[shuffle]], kind="stable")
    order, chosen = shuffle[by_tenant], np.flatnonzero(by_tenant < _LINKS)
    source, origin = source[order[chosen]], np.tile(np.arange(len(chosen)), 1 + _DECOYS)
    target = np.concatenate([np.roll(target[order], turn)[chosen] for turn in range(1 + _DECOYS)])
    possible = np.flatnonzero(may_suggest(graph, source[origin], target, config.include_linked))
    is_link = possible < len(source)
    if is_link.all():
        return ()
    walks, inputs = _TypedGraph(graph, config, rng).inputs(
        source, origin[possible], target[possible]
    )
    known = {(hop,) for name in config.event_types for hop in (forward(name), backward(name))}
    is_new = np.array([bool(types_in(walk)) and walk not in known for walk in walks], bool)
    inputs[_are_unplaced(walks, graph)] = 0
    return tuple(walks[place] for place in _selected(inputs, is_link, is_new))


def _are_unplaced(walks: list[tuple[str, ...]], graph: Graph) -> list[bool]:
    """Splits remove a hidden pair's own unplaced events, so those would speak against any link.
    One that goes through a thing, such as an order, takes two hops."""
    unplaced = {name for name, each in graph.context.items() if not each.can_be_placed(graph.links)}
    by_length = {1: unplaced, 2: unplaced & as_pair_events(graph.context, graph.links).keys()}
    return [not by_length.get(len(walk), set()).isdisjoint(types_in(walk)) for walk in walks]


class _TypedGraph:
    """Every edge of every type in both directions, by start and kind of hop."""

    def __init__(self, graph: Graph, config: ModelConfig, rng: np.random.Generator):
        links, self._rng = graph.links, rng
        ends = dict(zip(link_hops(config), (links.out.pairs(), links.into.pairs()), strict=False))
        for name in sorted(graph.context):
            events = graph.context[name]
            ends[forward(name)], ends[backward(name)] = events[:2], events[1::-1]
        self._names, self._base = list(ends), len(ends) + 1
        start, end = map(np.concatenate, zip(*ends.values(), strict=True))
        hop = np.repeat(np.arange(1, self._base), [len(each[0]) for each in ends.values()])
        order = np.argsort(pair_ids(start, hop), kind="stable")
        start, self._end, hop = start[order], end[order], hop[order]
        # A group holds the edges from one node along one kind of hop.
        self._first = np.flatnonzero(np.diff(pair_ids(start, hop), prepend=-1))
        self._sizes = np.diff(self._first, append=len(start))
        self._group_start, self._group_hop = start[self._first], hop[self._first]
        ids = pair_ids(start, self._end)
        by_ends = np.argsort(ids, kind="stable")
        ids, group = ids[by_ends], np.repeat(np.arange(len(self._first)), self._sizes)[by_ends]
        # Repeats are looked up as one edge: a bot may have viewed one page 100,000 times.
        firsts = np.flatnonzero(np.diff(ids, prepend=-1) | np.diff(group, prepend=-1))
        self._ids, self._group_of = ids[firsts], group[firsts]
        self._repeats = np.diff(firsts, append=len(ids))
        self._hops_from = np.bincount(self._group_start, minlength=graph.n_nodes)

    def inputs(
        self, source: np.ndarray, origin: np.ndarray, target: np.ndarray
    ) -> tuple[list[tuple[str, ...]], np.ndarray]:
        """The walks that reach the most pairs, and a row of x for each. `origin` is each pair's
        place in `source`."""
        count = len(source)
        paths = _Paths(np.arange(count), source, np.zeros(count, np.int64), np.ones(count))
        arrivals = [self._arrivals(paths, origin, target)]
        for _ in range(2):
            paths = self._onward(paths, count)
            paths = paths.take(paths.node != source[paths.origin])
            arrivals.append(self._arrivals(paths, origin, target))
        walk, pair, chance = map(np.concatenate, zip(*arrivals, strict=True))
        cells, cell = np.unique(walk * len(origin) + pair, return_inverse=True)
        chance, (walk, pair) = np.bincount(cell, chance), np.divmod(cells, len(origin))
        codes, first, reached = np.unique(walk, return_index=True, return_counts=True)
        contenders = np.argsort(-reached, kind="stable")[:_CONTENDERS]
        inputs = np.zeros((len(contenders), len(origin)), np.float32)
        for row, place in enumerate(contenders):
            its = slice(first[place], first[place] + reached[place])
            inputs[row, pair[its]] = np.log1p(chance[its] / np.median(chance[its]))
        return [self._hops(code) for code in codes[contenders]], inputs

    def _hops(self, code: int) -> tuple[str, ...]:
        earlier, last = divmod(code, self._base)
        return (*(self._hops(earlier) if earlier else ()), self._names[last - 1])

    def _onward(self, paths: _Paths, origins: int) -> _Paths:
        """One more hop of every kind, thinned to a bounded number of paths for each origin."""
        paths = self._affordable(paths, origins)
        path, group = _matches(paths.node, self._group_start)
        taken = np.minimum(self._sizes[group], max(_PATHS_PER_SOURCE // self._base, _LEAST_PER_HOP))
        wanted = np.bincount(paths.origin[path], taken, origins)[paths.origin[path]]
        taken = taken * np.minimum(_PATHS_PER_SOURCE / wanted, 1)
        counts = (taken + self._rng.random(len(taken))).astype(np.int64)
        row, place = _spread(counts)
        stride = self._sizes[group] / np.maximum(counts, 1)
        offset = (place + self._rng.random(len(counts))[row]) * stride[row]
        before, group = paths.take(path[row]), group[row]
        return _Paths(
            before.origin,
            self._end[self._first[group] + offset.astype(np.int64)],
            before.walk * self._base + self._group_hop[group],
            before.chance / taken[row],
        )

    def _affordable(self, paths: _Paths, origins: int) -> _Paths:
        """Where nodes have very many types, only a sample of an origin's paths goes on."""
        choices = np.bincount(paths.origin, self._hops_from[paths.node], origins)[paths.origin]
        if choices.max(initial=0) <= _CHOICES_PER_SOURCE:
            return paths
        share = _CHOICES_PER_SOURCE / np.maximum(choices, _CHOICES_PER_SOURCE)
        kept = self._rng.random(len(share)) < share
        return paths._replace(chance=paths.chance / share).take(kept)

    def _arrivals(
        self, paths: _Paths, origin: np.ndarray, target: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The walk, the pair and the chance of each way to reach a pair's target in one hop."""
        pair, path = _matches(origin, paths.origin)
        found, edge = _matches(pair_ids(paths.node[path], target[pair]), self._ids)
        path, group = path[found], self._group_of[edge]
        walk = paths.walk[path] * self._base + self._group_hop[group]
        return walk, pair[found], paths.chance[path] * self._repeats[edge] / self._sizes[group]


def _matches(wanted: np.ndarray, ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places in both arrays of all pairs of equal values."""
    first = np.searchsorted(ordered, wanted)
    found = (
        np.flatnonzero(ordered.take(first, mode="clip") == wanted) if len(ordered) else first[:0]
    )
    row, place = _spread(np.searchsorted(ordered, wanted[found], side="right") - first[found])
    return found[row], first[found][row] + place


def _spread(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each place as often as its count, and beside it 0, 1, ... up to that count."""
    row = np.repeat(np.arange(len(counts)), counts)
    return row, np.arange(len(row)) - (np.cumsum(counts) - counts)[row]


def _selected(inputs: np.ndarray, is_link: np.ndarray, is_new: np.ndarray) -> list[int]:
    """Forward selection among the new rows, with the others in the regression already."""
    design = np.vstack([np.ones(len(is_link)), inputs[~is_new]])
    weights, squares = np.zeros(len(design)), inputs * inputs
    chosen: list[int] = []
    while len(chosen) < _MOST_WALKS:
        for _ in range(4):  # Newton's method, with a unit prior.
            probability = expit(weights @ design)
            variance = probability * (1 - probability)
            curvature = (design * variance) @ design.T + np.eye(len(design))
            weights += np.linalg.solve(curvature, design @ (is_link - probability) - weights)
        shared = inputs @ (design * variance).T.astype(np.float32)
        explained = np.sum(shared * np.linalg.solve(curvature, shared.T).T, axis=1)
        unexplained = np.maximum(squares @ variance.astype(np.float32) - explained, 0)
        residual = (is_link - expit(weights @ design)).astype(np.float32)
        score = is_new * np.abs(inputs @ residual) / np.sqrt(unexplained + 1)
        score[chosen] = 0
        if score.max(initial=0) < _LEAST_SCORE:
            break
        chosen.append(int(score.argmax()))
        design, weights = np.vstack([design, inputs[chosen[-1]]]), np.r_[weights, 0]
    return chosen
