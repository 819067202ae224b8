"""The things that turn features into margins: higher is better, on a logarithmic scale."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.special import logit

from neolink.suggest.features.pair_features import Features
from neolink.suggest.neural_network import Network


@dataclass(frozen=True)
class Learned:
    names: tuple[str, ...]
    network: Network

    def margins(self, features: Features) -> np.ndarray:
        return self.network.margins(features.named(self.names))


@dataclass(frozen=True)
class UsersOwn:
    """A fitted scikit-learn classifier."""

    names: tuple[str, ...]
    pipeline: Any

    def margins(self, features: Features) -> np.ndarray:
        from neolink.runtime import sklearn_estimators

        if features.values.shape[1] == 0:
            return np.zeros(0, np.float32)
        # A product's last bits depend on the batch. In float64 they are rounded away below.
        table = self.pipeline[:-1].transform(features.named(self.names).T).astype(np.float64)
        with sklearn_estimators.one_thread():
            chance = sklearn_estimators.probabilities(self.pipeline[-1], table)[:, 1]
        return logit(np.clip(chance, 1e-6, 1 - 1e-6)).astype(np.float32)


@dataclass(frozen=True)
class Untrained:
    """For a graph too small to learn from: every pair score has one vote, and ties go to the
    busier target."""

    def margins(self, features: Features) -> np.ndarray:
        votes = features.named(tuple(name for name in features.names if ":" in name))
        degree = features.named(("target degree",))[0]
        return np.log(np.log1p(votes).mean(axis=0) + 1e-4 * np.log(2 + degree))


Scorer: TypeAlias = Learned | UsersOwn | Untrained
