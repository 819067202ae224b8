"""From margins to probabilities, learned on links that the scorer never saw."""

from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logit

from neolink.suggest.neural_network import Scaling
from neolink.suggest.training.folds import CHECK_SHARE, HIDDEN_SHARE

HEAD = 15  # the places of a list that the curve is fitted to

_LEAST_HITS = 5
_HITS_PER_KNOT = 200
_MOST_KNOTS = 16
_LEAST_SLOPE = 0.02  # Even a useless scorer keeps its order.
_BEND = 6
_PENALTY = 10.0
_STRETCHES = np.geomspace(1 / 4, 256, 61)
_PRIOR_HITS = 5


class Calibration(NamedTuple):
    """Log-odds are a rising curve of `slope` x margin plus a level for the source, so a source's
    list keeps its order. The level is linear in its `scaling`-squashed descriptors.

    Below a list's knee, the margin of its last place in the `HEAD`, margins fall `stretch` times
    as fast: the head alone cannot tell how soon a list runs dry.
    """

    slope: np.ndarray
    gain: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    level: np.ndarray
    knots: np.ndarray
    log_odds: np.ndarray
    stretch: np.ndarray
    at_random: np.ndarray  # whether links were hidden at random rather than by time

    @classmethod
    def guess(cls, descriptors: int) -> "Calibration":
        """With nothing to learn from: a margin of 0 has a chance of one in ten."""
        unused = np.zeros(descriptors, np.float32)
        knot, log_odds = np.zeros(1), logit([0.1])
        one = np.ones(1)
        return cls(one, unused, unused, unused, unused, knot, log_odds, one, np.array(False))

    def levels(self, descriptors: np.ndarray) -> np.ndarray:
        inputs = Scaling(self.gain, self.centre, self.spread).apply(descriptors)
        # Not a matrix product, whose last bits depend on the size of the batch.
        return np.cumsum(inputs * self.level[:, None], axis=0, dtype=np.float64)[-1]

    def chances(self, margins: np.ndarray, knees: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return self.from_log_odds(self.rehearsal_log_odds(margins, knees, levels))

    def rehearsal_log_odds(
        self, margins: np.ndarray, knees: np.ndarray, levels: np.ndarray
    ) -> np.ndarray:
        stretched = np.where(margins < knees, knees + self.stretch * (margins - knees), margins)
        raw = self.slope * stretched + levels
        beyond = raw - np.clip(raw, self.knots[0], self.knots[-1])
        return np.interp(raw, self.knots, self.log_odds) + beyond

    def from_log_odds(self, log_odds: np.ndarray, hidden_share: float = CHECK_SHARE) -> np.ndarray:
        """From the log-odds that a pair is a hidden link of a rehearsal.

        Without times, the graph is taken to lack a tenth of its real links, and the chance is
        that of being one of those. A rehearsal counts them as misses, though they look just like
        the links it hid. So the chance is the rehearsal's odds, times how many more are missing
        than were hidden, bent to stay below 1.
        """
        if not self.at_random:
            return expit(np.minimum(log_odds, 16))
        ratio = np.minimum(log_odds + np.log(HIDDEN_SHARE / hidden_share), 3)
        return np.exp(log_expit(_BEND * ratio) / _BEND)


def calibrate(
    margins: np.ndarray,
    descriptors: np.ndarray,
    hits: np.ndarray,
    weights: np.ndarray,
    at_random: bool,
) -> Calibration | None:
    """Fit to pairs: `descriptors` has a column for each. None if there are too few to go by."""
    if min(hits.sum(), (~hits).sum()) < _LEAST_HITS:
        return None
    scaling = Scaling.of(descriptors)
    inputs = np.vstack([np.ones_like(margins), margins, scaling.apply(descriptors)], dtype=float)
    weights = weights / weights[hits].mean()
    _, slope, *level = _logistic(inputs, hits, weights)
    fitted = Calibration.guess(len(level))._replace(
        slope=np.array([max(slope, _LEAST_SLOPE)]),
        level=np.array(level),
        at_random=np.array(at_random),
        **scaling._asdict(),
    )
    raw = fitted.slope * margins + fitted.levels(descriptors)
    knots, log_odds = _curve(raw, hits, weights)
    return fitted._replace(knots=knots, log_odds=log_odds)


def with_stretch(
    fitted: Calibration,
    margins: np.ndarray,
    knees: np.ndarray,
    levels: np.ndarray,
    hits: np.ndarray,
    weights: np.ndarray,
) -> Calibration:
    """With the stretch at which the given pairs, from below the head, expect their hits."""
    if not len(hits):
        return fitted
    weights = weights / (weights[hits] if hits.any() else weights).mean()

    def expected(stretch: float) -> float:
        trial = fitted._replace(stretch=np.array([stretch]))
        return weights @ expit(trial.rehearsal_log_odds(margins, knees, levels))

    ratio = (weights @ hits + _PRIOR_HITS) / (expected(1) + _PRIOR_HITS)
    # Over time there is one window to go by, and habits drift, so it is trusted by half.
    wanted = expected(1) * ratio ** (1 if fitted.at_random else 0.5)
    place = bisect_left(_STRETCHES[:-1], -wanted, key=lambda stretch: -expected(stretch))
    return fitted._replace(stretch=_STRETCHES[[place]])


def _logistic(inputs: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Newton's method for the weights of the intercept, the margin and the descriptors.

    Importing scikit-learn for this would take longer than fitting a small graph.
    """
    penalty = np.array([1e-6, 0.04 * _PENALTY, *[_PENALTY] * (len(inputs) - 2)])
    fitted = np.zeros(len(inputs))
    fitted[0] = logit(np.average(hits, weights=weights))
    for _ in range(50):
        chance = expit(fitted @ inputs)
        curvature = (inputs * (weights * chance * (1 - chance))) @ inputs.T + np.diag(penalty)
        step = np.linalg.solve(curvature, inputs @ (weights * (hits - chance)) - penalty * fitted)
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
    # A bin's knot is where its mean chance lies, not its mean log-odds.
    shift = logit(rates) - np.bincount(bins, weights * raw) / mass
    mean_chance = np.bincount(bins, weights * expit(raw + shift[bins])) / mass
    knots = logit(np.clip(mean_chance, 1e-15, 1 - 1e-15)) - shift
    has_flat_step = (np.diff(rates) <= 0).any()
    return knots, logit(rates) + has_flat_step * 0.01 * (knots - knots.mean())
