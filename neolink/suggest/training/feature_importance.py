"""Permutation importance: which features order the lists, for any kind of scorer.

A feature's importance is the variance, within lists, of the change in the margins when its values
are shuffled. Unlike a drop in NDCG it needs no hits, so a thousand pairs will do.
"""

import numpy as np

from neolink.suggest.neural_network import Examples
from neolink.suggest.scorers import Scorer
from neolink.suggest.training.training_examples import joined

_ROWS = 1_000


def importances(
    scorer: Scorer, parts: list[Examples], rng: np.random.Generator
) -> dict[str, float]:
    """As shares of their sum, the largest first."""
    parts = [part for part in parts if len(part.lengths)]
    if not parts:
        return {}
    lists = joined(parts[:: len(parts) // 8 + 1])
    owner = np.repeat(np.arange(len(lists.lengths)), lists.lengths)
    rows = np.flatnonzero(owner % (len(owner) // _ROWS + 1) == 0)
    features, owner = lists.features.at(rows), np.unique(owner[rows], return_inverse=True)[1]
    before, shuffle = scorer.margins(features), rng.permutation(len(rows))
    moved = {}
    for row, name in enumerate(features.names):
        values = features.values.copy()
        values[row] = values[row, shuffle]
        change = scorer.margins(features._replace(values=values)) - before
        change = change - (np.bincount(owner, change) / np.bincount(owner))[owner]
        moved[name] = float(np.mean(change**2))
    total = sum(moved.values()) or 1
    return {name: moved[name] / total for name in sorted(moved, key=lambda name: -moved[name])}
