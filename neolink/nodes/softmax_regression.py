"""The default classifier: logistic regression in which the classes share their main weights.

    logit[node, c] = sum over voters v of shared[v] * votes[node, v, c]  +  x[node] @ own[:, c]

It minimises the log loss with L2 penalties, by L-BFGS. A voter, such as the neighbours' labels,
weighs the same for every class. So a rare class borrows what the common ones taught, which
scikit-learn's model cannot do.

x holds 1, the other columns, and the votes for all classes, which matter where unlike nodes link.
Those terms are each class's own, and are heavily penalised.
"""

import numpy as np
from scipy.optimize import minimize

from neolink.nodes.label_features import Features

_USUAL_WEIGHT = 0.2  # With no labels to learn from, a vote for a class counts for that class.
_SHARED_PENALTY, _COLUMN_PENALTY, _CROSS_PENALTY, _BIAS_PENALTY = 3, 10, 100, 0.1
_MOST_CROSSED_CLASSES = 40
_MOST_ITERATIONS = 100


class SharedSoftmax:
    def fit(self, features: Features, target: np.ndarray) -> "SharedSoftmax":
        classes = features.votes.shape[2]
        self._learn_scales(features)
        # The only node of a class sees no vote for it, and would teach that votes mislead.
        learnable = np.bincount(target, minlength=classes) > 1
        votes, own = self._design(features.take(learnable[target]))
        self._shared = np.full(len(votes), _USUAL_WEIGHT, np.float32)
        self._own = np.zeros((own.shape[1], classes), np.float32)
        if learnable.sum() > 1:
            penalties = np.full((own.shape[1], 1), _CROSS_PENALTY, np.float32)
            penalties[0], penalties[1 : self._n_columns + 1] = _BIAS_PENALTY, _COLUMN_PENALTY
            renumbered = (np.cumsum(learnable) - 1)[target[learnable[target]]]
            self._shared, self._own[:, learnable] = _solve(
                votes[:, :, learnable], own, renumbered, penalties
            )
        # A class of one node is as much rarer than the rarest other one as the counts say.
        counts = np.bincount(target, minlength=classes) + 0.5
        if learnable.any():
            rarest = np.flatnonzero(learnable)[counts[learnable].argmin()]
            log_odds = np.log(counts[~learnable] / counts[rarest])
            self._own[0, ~learnable] = self._own[0, rarest] + log_odds
        return self

    def predict(self, features: Features) -> np.ndarray:
        """Each class's probability."""
        votes, own = self._design(features)
        return _softmax(own @ self._own + np.tensordot(self._shared, votes, 1))

    def _learn_scales(self, features: Features) -> None:
        columns = np.ma.masked_invalid(features.columns.astype(np.float64))
        self._center = np.ma.filled(columns.mean(axis=0), 0)
        spread = np.ma.filled(columns.std(axis=0), 0)
        self._spread = np.where(spread > 1e-6 * np.abs(self._center), spread, np.inf)
        self._gappy = np.isnan(features.columns).any(axis=0)
        self._n_columns = len(spread) + self._gappy.sum()
        size = np.sqrt(np.mean(features.votes**2, axis=(0, 2)))
        self._vote_size = np.where(size > 1e-4, size, 1)[:, None]

    def _design(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """Votes as voters x nodes x classes, and the columns of each class's own terms."""
        gaps = np.isnan(features.columns)
        columns = np.where(gaps, 0, np.arcsinh((features.columns - self._center) / self._spread))
        votes = features.votes / self._vote_size
        nodes, voters, classes = votes.shape
        own = [np.ones((nodes, 1)), columns, gaps[:, self._gappy]]
        if classes <= _MOST_CROSSED_CLASSES:
            own.append(votes.reshape(nodes, voters * classes))
        return votes.transpose(1, 0, 2), np.hstack(own, dtype=np.float32)


def _softmax(logits: np.ndarray, axis: int = 1) -> np.ndarray:
    odds = np.exp(np.maximum(logits - logits.max(axis=axis, keepdims=True), -40))
    return odds / odds.sum(axis=axis, keepdims=True)


def _solve(
    votes: np.ndarray, own: np.ndarray, target: np.ndarray, penalties: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The shared weights and each class's own that minimise the penalised log loss."""
    voters, nodes, classes = votes.shape
    # Classes come first, because numpy reduces slowly over a short last axis.
    flat_votes = votes.transpose(0, 2, 1).reshape(voters, classes * nodes)
    truth = (target, np.arange(nodes))

    def unpack(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = weights.astype(np.float32)
        return weights[:voters], weights[voters:].reshape(-1, classes)

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        shared, separate = unpack(weights)
        logits = separate.T @ own.T + (shared @ flat_votes).reshape(classes, nodes)
        errors, drift = _softmax(logits, axis=0), shared - _USUAL_WEIGHT
        loss = -np.log(errors[truth]).sum(dtype=np.float64)
        loss += (_SHARED_PENALTY * drift @ drift + (penalties * separate**2).sum()) / 2
        errors[truth] -= 1
        slopes = (
            flat_votes @ errors.ravel() + _SHARED_PENALTY * drift,
            ((errors @ own).T + penalties * separate).ravel(),
        )
        return loss / nodes, np.concatenate(slopes, dtype=np.float64) / nodes

    start = np.zeros(voters + own.shape[1] * classes)
    start[:voters] = _USUAL_WEIGHT
    options = {"maxiter": _MOST_ITERATIONS, "ftol": 1e-5}
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options)
    return unpack(best.x)
