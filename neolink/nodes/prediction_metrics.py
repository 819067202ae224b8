"""How good predictions on held-out nodes are.

    log loss = the mean of -ln p(true class)        r2 = 1 - the mean squared error / the variance
    F1 = 2 right / (actual + guessed)               AUC = P(a member outscores another node)

The values are scikit-learn's, whose import takes longer than classifying a small graph.
"""

import numpy as np


def loss(predicted: np.ndarray, truth: np.ndarray) -> float:
    """Log loss for classes, and squared error for a number."""
    if predicted.shape[1] == 1:
        return float(np.mean((predicted[:, 0] - truth) ** 2))
    return float(-np.log(np.maximum(predicted[np.arange(len(truth)), truth], 1e-9)).mean())


def class_scores(probabilities: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Balanced accuracy, F1 and AUC are unweighted means over the classes among `truth`."""
    guess, classes = probabilities.argmax(axis=1), probabilities.shape[1]
    actual, guessed, right = (
        np.bincount(rows, minlength=classes) for rows in (truth, guess, truth[guess == truth])
    )
    present = np.flatnonzero(actual)
    return {
        "accuracy": right.sum() / len(truth),
        "balanced_accuracy": np.mean(right[present] / actual[present]),
        "f1": np.mean(2 * right[present] / (actual + guessed)[present]),
        "auc": float(np.mean([_auc(probabilities[:, c], truth == c) for c in present])),
        "log_loss": loss(probabilities, truth),
    }


def number_scores(predicted: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    squared = loss(predicted, truth)
    return {
        "r2": 1 - squared / truth.var() if np.ptp(truth) else np.nan,
        "mae": np.abs(predicted[:, 0] - truth).mean(),
        "rmse": np.sqrt(squared),
    }


def _auc(scores: np.ndarray, positive: np.ndarray) -> float:
    negatives = np.sort(scores[~positive])
    if len(negatives) == 0:
        return np.nan
    beaten = [np.searchsorted(negatives, scores[positive], side) for side in ("left", "right")]
    return float(np.mean(beaten)) / len(negatives)
