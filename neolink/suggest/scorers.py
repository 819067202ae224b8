"""Scorers turn the features of pairs into margins: raw scores, on the scale of log-odds."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy.special import logit

from neolink.suggest.features.pair_features import Features
from neolink.suggest.neural_network import Network


@dataclass(frozen=True)
class NetworkScorer:
    names: tuple[str, ...]
    network: Network

    def margins(self, features: Features) -> np.ndarray:
        return self.network.margins(features.named(self.names))


@dataclass(frozen=True)
class EstimatorScorer:
    """The user's scikit-learn classifier, fitted."""

    names: tuple[str, ...]
    pipeline: Any

    def margins(self, features: Features) -> np.ndarray:
        from neolink.runtime import sklearn_estimators

        if features.values.shape[1] == 0:
            return np.zeros(0, np.float32)
        # A product's last bits depend on the batch. In float64 they are rounded away below.
        table = self.pipeline[:-1].transform(features.named(self.names).T).astype(np.float64)
        with sklearn_estimators.one_thread():
            probability = sklearn_estimators.probabilities(self.pipeline[-1], table)[:, 1]
        return logit(np.clip(probability, 1e-6, 1 - 1e-6)).astype(np.float32)


@dataclass(frozen=True)
class UntrainedScorer:
    """For a graph too small to learn from: every pair score has one vote, and ties go to the
    busier target."""

    def margins(self, features: Features) -> np.ndarray:
        votes = features.named(tuple(name for name in features.names if ":" in name))
        degree = features.named(("target degree",))[0]
        return np.log(np.log1p(votes).mean(axis=0) + 1e-4 * np.log(2 + degree))


Scorer: TypeAlias = NetworkScorer | EstimatorScorer | UntrainedScorer
