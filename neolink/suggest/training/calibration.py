"""From margins to probabilities, learned on links that the scorer never saw.

For a pair with margin m, in a list whose first `HEAD` places have margins of h or more:

    m'       = m, or below h:  h + stretch * (m - h)
    raw      = slope * m' + level . (the list's features, scaled)
    log-odds = curve(raw)

`raw` is Platt scaling with an intercept for each list, because a softmax margin says which links a
source gains and not how many. The curve is piecewise linear through the hit rates of bins: like
isotonic regression, but it rises strictly and goes on with slope 1 at both ends, so that a list
keeps its order and has no ties. Both are fitted to the heads of the lists, which are what users
see. The heads cannot tell how soon a list runs dry, so `stretch` is fitted to the rest.
"""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logit

from neolink.suggest.neural_network import Scaling
from neolink.suggest.training.folds import HIDDEN_SHARE, HOLDOUT_SHARE

HEAD = 15
# A list's features are the largest value of each of these, and last the log of the softmax's sum.
# Model files hold a weight for each, by position.
LIST_FEATURES = (
    "source degree",
    "source neighbour degree",
    "source clustering",
    "source out-degree",
    "source new links lately",
    "source new links long-term",
    "source idle",
    "links: resource allocation",
    "links: jaccard",
    "links: normalised walk of 3",
    "links: mean peer",
)

_LEAST_HITS = 5
_HITS_PER_KNOT = 200
_MOST_KNOTS = 16
_LEAST_SLOPE = 0.02  # Even a useless scorer keeps its order.
_CAP_SHARPNESS = 6
_PENALTY = 10.0
_STRETCHES = np.geomspace(1 / 4, 256, 61)
_PRIOR_HITS = 5


class Outcomes(NamedTuple):
    """Scored pairs of held-out lists, and which of them were hidden links."""

    margins: np.ndarray
    hits: np.ndarray
    weights: np.ndarray  # how many pairs each stands for
    list_features: np.ndarray  # a row for each pair
    head_minimum: np.ndarray
    in_head: np.ndarray

    def take(self, rows: np.ndarray) -> "Outcomes":
        return Outcomes._make(column[rows] for column in self)


class Calibration(NamedTuple):
    """The terms of the formulas above. The defaults give a margin of 0 a probability of 0.1."""

    slope: np.ndarray = np.ones(1)
    gain: np.ndarray = np.zeros(len(LIST_FEATURES) + 1, np.float32)  # These three: a `Scaling`.
    centre: np.ndarray = gain
    spread: np.ndarray = gain
    level: np.ndarray = gain
    knots: np.ndarray = np.zeros(1)  # These two: the curve.
    log_odds: np.ndarray = logit([0.1])
    stretch: np.ndarray = np.ones(1)
    at_random: np.ndarray = np.array(False)  # whether links were hidden at random, or by time

    def levels(self, list_features: np.ndarray) -> np.ndarray:
        """The intercept of each list, from a column of features for each."""
        inputs = Scaling(self.gain, self.centre, self.spread).apply(list_features)
        # Not a matrix product, whose last bits depend on the size of the batch.
        return np.cumsum(inputs * self.level[:, None], axis=0, dtype=np.float64)[-1]

    def fold_log_odds(
        self, margins: np.ndarray, head_minimum: np.ndarray, levels: np.ndarray
    ) -> np.ndarray:
        """The log-odds that each pair is a hidden link of a held-out fold."""
        stretched = head_minimum + self.stretch * (margins - head_minimum)
        raw = self.slope * np.where(margins < head_minimum, stretched, margins) + levels
        beyond = raw - np.clip(raw, self.knots[0], self.knots[-1])
        return np.interp(raw, self.knots, self.log_odds) + beyond

    def probabilities(self, log_odds: np.ndarray, hidden: float = HOLDOUT_SHARE) -> np.ndarray:
        """From the log-odds of being a hidden link in a fold that hides that share of them.

        Without times, the graph is taken to lack a tenth of its real links, and the probability is
        that of being one of those. A fold counts them as misses, though they look just like the
        links that it hid. So with r = odds * 0.1 / hidden, it is r, capped softly at 1:
        r / (1 + r^6)^(1/6).
        """
        if not self.at_random:
            return expit(np.minimum(log_odds, 16))
        log_ratio = np.minimum(log_odds + np.log(HIDDEN_SHARE / hidden), 3)
        return np.exp(log_expit(_CAP_SHARPNESS * log_ratio) / _CAP_SHARPNESS)


def calibrate(outcomes: Outcomes, at_random: bool) -> Calibration | None:
    """None if there are too few hits or misses to go by."""
    margins, hits, weights, list_features, *_ = outcomes.take(outcomes.in_head)
    if min(hits.sum(), (~hits).sum()) < _LEAST_HITS:
        return None
    scaling = Scaling.of(list_features.T)
    scaled = scaling.apply(list_features.T)
    inputs = np.vstack([np.ones_like(margins), margins, scaled], dtype=float)
    weights = weights / weights[hits].mean()
    _, slope, *level = _logistic_regression(inputs, hits, weights)
    fitted = Calibration(np.array([max(slope, _LEAST_SLOPE)]), *scaling, np.array(level))
    knots, log_odds = _curve(fitted.slope * margins + fitted.levels(list_features.T), hits, weights)
    fitted = fitted._replace(knots=knots, log_odds=log_odds, at_random=np.array(at_random))
    return _with_stretch(fitted, outcomes.take(~outcomes.in_head))


def _with_stretch(fitted: Calibration, tails: Outcomes) -> Calibration:
    """With the stretch at which the pairs below the heads expect as many hits as they have."""
    margins, hits, weights, list_features, head_minimum, _ = tails
    if not len(hits):
        return fitted
    weights = weights / (weights[hits] if hits.any() else weights).mean()
    levels = fitted.levels(list_features.T)

    def expected(stretch: float) -> float:
        stretched = fitted._replace(stretch=np.array([stretch]))
        return weights @ expit(stretched.fold_log_odds(margins, head_minimum, levels))

    ratio = (weights @ hits + _PRIOR_HITS) / (expected(1) + _PRIOR_HITS)
    # Over time there is one window to go by, and habits drift, so it is trusted by half.
    wanted = expected(1) * ratio ** (1 if fitted.at_random else 0.5)
    place = bisect_left(_STRETCHES[:-1], -wanted, key=lambda stretch: -expected(stretch))
    return fitted._replace(stretch=_STRETCHES[[place]])


def _logistic_regression(inputs: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Newton's method for the weights of the intercept, the margin and the list features.

    Importing scikit-learn for this would take longer than fitting a small graph.
    """
    penalty = np.array([1e-6, 0.04 * _PENALTY, *[_PENALTY] * (len(inputs) - 2)])
    fitted = np.zeros(len(inputs))
    fitted[0] = logit(np.average(hits, weights=weights))
    for _ in range(50):
        probability = expit(fitted @ inputs)
        curvature = (inputs * (weights * probability * (1 - probability))) @ inputs.T + np.diag(
            penalty
        )
        step = np.linalg.solve(
            curvature, inputs @ (weights * (hits - probability)) - penalty * fitted
        )
        fitted += step / max(1, np.abs(step).max())  # Full steps overshoot when hits are rare.
        if np.abs(step).max() < 1e-4:
            break
    return fitted


def _curve(raw: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Knots through the hit rates of bins of the scores, made to rise strictly."""
    count = int(np.clip(hits.sum() // _HITS_PER_KNOT, 1, _MOST_KNOTS))
    # Hits are scarce where scores are low, so the low bins are the smaller ones.
    shares = (np.arange(1, count) / count) ** 2
    shares = shares[shares * hits.sum() >= _HITS_PER_KNOT / 2]
    bins = np.unique(np.searchsorted(np.quantile(raw[hits], shares), raw), return_inverse=True)[1]
    mass, found = np.bincount(bins, weights), np.bincount(bins, weights * hits)
    rates = np.maximum.accumulate((found + 0.25) / (mass + 0.5))
    # A bin's knot is where its mean probability lies, not its mean log-odds.
    shift = logit(rates) - np.bincount(bins, weights * raw) / mass
    mean_probability = np.bincount(bins, weights * expit(raw + shift[bins])) / mass
    knots = logit(np.clip(mean_probability, 1e-15, 1 - 1e-15)) - shift
    has_flat_step = (np.diff(rates) <= 0).any()
    return knots, logit(rates) + has_flat_step * 0.01 * (knots - knots.mean())
