"""Features that depend on known labels. A node's own label never reaches its own features.

With y a known node's class (one-hot) or number, p the mean of y, and P the propagation matrix:

    mass   = P^h k, where k is 1 at a known node: how much label arrives over h hops
    excess = P^h (y - p) / mass
    lift   = log(1 + excess / p), or for a number the excess itself
    vote   = excess * sqrt(mass)

The lift ignores how many labels stand behind it, and the vote grows with them as a z-score does.
A wide attribute, such as text, becomes one score for each class by ridge regression on y - p.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from neolink.nodes.feature_groups import Inputs
from neolink.nodes.neighbor_propagation import Propagation
from neolink.runtime.runner import Runner

FOLDS = 5
_MOST_HOPS = 6
_PROPAGATION_HOPS = 8
_SHARE_FLOOR = 0.03  # Keeps the logarithm of a class that no neighbour has finite.
_TINY = np.float32(1e-12)


@dataclass(frozen=True, eq=False)
class KnownLabels:
    """The nodes with a label. `values` has a column for each class, or one for a number."""

    nodes: np.ndarray
    values: np.ndarray
    fold: np.ndarray
    unit: float  # A number's features are in this unit, so that they fit in 32 bits.

    @classmethod
    def in_folds(
        cls, nodes: np.ndarray, values: np.ndarray, rng: np.random.Generator
    ) -> "KnownLabels":
        """Dealt into random folds, with each class spread evenly over them."""
        order = np.lexsort((rng.random(len(nodes)), values.argmax(axis=1)))
        fold = np.empty(len(nodes), np.int64)
        fold[order] = np.arange(len(nodes)) % FOLDS
        unit = values.std() if values.shape[1] == 1 else 1
        return cls(nodes, values, fold, float(unit or 1))

    @property
    def is_number(self) -> bool:
        return self.values.shape[1] == 1

    def take(self, rows: np.ndarray) -> "KnownLabels":
        return KnownLabels(self.nodes[rows], self.values[rows], self.fold[rows], self.unit)


class Features(NamedTuple):
    columns: np.ndarray  # nodes x columns, NaN for a gap
    votes: np.ndarray  # nodes x sources x classes: how much each source favours each class

    def take(self, rows: np.ndarray) -> "Features":
        return Features(self.columns[rows], self.votes[rows])

    def flat(self) -> np.ndarray:
        nodes, sources, classes = self.votes.shape
        return np.hstack([self.columns, self.votes.reshape(nodes, sources * classes)])


class LabelFeatures:
    """Every node's features, when only the labels of `given` are known."""

    def __init__(self, inputs: Inputs, given: KnownLabels):
        self._inputs, self._is_number = inputs, given.is_number
        self._prior = given.values.sum(axis=0) / max(len(given.nodes), 1)
        centred = ((given.values - self._prior) / given.unit).astype(np.float32)
        self._scores = dict(_attribute_scores(inputs, given.nodes, centred))
        self._reached = {}
        if "labels" in inputs.groups:
            self._reached = dict(_spread(inputs.propagation, given.nodes, centred))

    def at(self, nodes: np.ndarray) -> Features:
        columns = [values[nodes] for values in self._inputs.columns.values()]
        votes = [scores[nodes] for scores in self._scores.values()]
        for reached in self._reached.values():
            sums, mass = np.hsplit(reached[nodes], [-1])
            excess = sums / (mass + _TINY)
            columns.append(np.sqrt(mass[:, 0]))
            votes += [self._lift(excess), excess * np.sqrt(mass)]
        n, classes = len(nodes), len(self._prior)
        return Features(
            np.stack(columns, axis=1) if columns else np.empty((n, 0), np.float32),
            np.stack(votes, axis=1) if votes else np.empty((n, 0, classes), np.float32),
        )

    def names(self, classes: Sequence[str] = ()) -> list[str]:
        """The columns of `Features.flat`; without `classes`, one name for each source of votes."""
        columns = [*self._inputs.columns, *(f"{name}_reach" for name in self._reached)]
        parts = [f"{name}_{part}" for name in self._reached for part in ("lift", "vote")]
        endings = [f"_{name}" for name in classes] or [""]
        return columns + [name + ending for name in (*self._scores, *parts) for ending in endings]

    def _lift(self, excess: np.ndarray) -> np.ndarray:
        """How far a class's share, or the mean, is above that of all the known nodes."""
        return excess if self._is_number else np.log1p(excess / (self._prior + _SHARE_FLOOR))


def out_of_fold(
    inputs: Inputs, known: KnownLabels, wanted: KnownLabels, held_out: Sequence[int], runner: Runner
) -> dict[int | None, Features]:
    """The features of the `wanted` nodes, each from the labels outside its own fold.

    They are under the key None. Under each fold of `held_out`, that fold's labels are hidden from
    every node as well, so a model that is fitted on the other folds has seen nothing of them.
    """
    folds = np.unique(wanted.fold).tolist()
    views: list[int | None] = [None, *held_out]
    # Hiding folds a and b serves a's nodes while b is held out, and the reverse.
    hidden = sorted({_hidden_folds(fold, view) for fold in folds for view in views})
    shared = (inputs, known, wanted)
    results = runner.map(_features_without, shared, hidden, "Features")
    parts = dict(zip(hidden, results, strict=True))
    order, found = np.argsort(np.argsort(wanted.fold, kind="stable")), {}
    for view in views:
        by_fold = [parts[_hidden_folds(fold, view)][fold] for fold in folds]
        found[view] = Features(*map(np.concatenate, zip(*by_fold, strict=True))).take(order)
    return found


def _hidden_folds(fold: int, view: int | None) -> tuple[int, ...]:
    return (fold,) if view is None else tuple(sorted({fold, view}))


def _features_without(
    inputs: Inputs, known: KnownLabels, wanted: KnownLabels, folds: tuple[int, ...]
) -> dict[int, Features]:
    label_features = LabelFeatures(inputs, known.take(~np.isin(known.fold, folds)))
    return {fold: label_features.at(wanted.nodes[wanted.fold == fold]) for fold in folds}


def _spread(
    propagation: Propagation, nodes: np.ndarray, values: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Sums of the labels at several distances. A last column sums 1 for each label."""
    seeds = np.zeros((propagation.links.n, values.shape[1] + 1), np.float32)
    seeds[nodes, :-1], seeds[nodes, -1] = values, 1
    for side, step in propagation.directed_steps.items():
        yield f"labels_{side}", step @ seeds
    yield "labels_hop1", (propagated := propagation.step @ seeds)
    yield "labels_hop2", (reached := propagation.step @ propagated)
    distant = np.zeros_like(seeds)
    for _ in range(2, _MOST_HOPS):
        reached = propagation.step @ reached
        distant += reached
    yield f"labels_hop3to{_MOST_HOPS}", distant
    # Here a known node passes on its own label only, as in label propagation.
    unknown = 1 - seeds[:, -1:]
    for _ in range(1, _PROPAGATION_HOPS):
        propagated = propagation.step @ (propagated * unknown + seeds)
    yield "labels_propagated", propagated


def _attribute_scores(
    inputs: Inputs, nodes: np.ndarray, targets: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Each wide block condensed to a score for each class, at a node and around it."""
    for block in inputs.wide:
        own = block.values @ _ridge(block.values[nodes], targets, penalty=5, steps=5)
        if "attributes" in inputs.groups:
            yield f"{block.name}_score", own
        if "neighbors" in inputs.groups:
            mean = inputs.propagation.mean
            yield f"{block.name}_hop1_score", (near := mean @ own)
            yield f"{block.name}_hop2_score", mean @ near
            # What matters in a neighbour may differ from what matters in the node itself.
            weights = _ridge(block.values, targets, penalty=2, steps=2, mix=mean[nodes])
            yield f"{block.name}_neighbors_score", mean @ (block.values @ weights)
    for block in inputs.context if "neighbors" in inputs.groups else ():
        weights = _ridge(block.values[nodes], targets, penalty=2, steps=3)
        yield f"{block.name}_context_score", block.values @ weights


def _ridge(table: Any, targets: np.ndarray, penalty: int, steps: int, mix: Any = None) -> Any:
    """Ridge regression on `mix @ table`, by a few steps of preconditioned conjugate gradients.

    That product is never formed. All the targets advance at once, which scipy's solvers cannot do.
    """
    mix = sp.eye_array(len(targets), dtype=np.float32, format="csr") if mix is None else mix
    diagonal = ((mix**2).sum(axis=0) @ table**2 + penalty)[:, None]
    residual = table.T @ (mix.T @ targets)
    weights, direction = np.zeros_like(residual), residual / diagonal
    size = (residual * direction).sum(axis=0)
    for _ in range(steps):
        predicted = mix @ (table @ direction)
        change = table.T @ (mix.T @ predicted) + penalty * direction
        rate = size / ((direction * change).sum(axis=0) + _TINY)
        weights += rate * direction
        residual -= rate * change
        previous, size = size, (residual**2 / diagonal).sum(axis=0)
        direction = residual / diagonal + size / (previous + _TINY) * direction
    return weights
