import numpy as np
import pytest
from scipy.special import expit, logit

from neolink.suggest.training.calibration import LIST_FEATURES, Calibration, Outcomes, calibrate


def outcomes(margins, rates, count=4000, degree=0, in_head=True):
    """`count` pairs at each margin, of which exactly that rate are hits. The head ends at -4."""
    hits = np.concatenate([np.arange(count) < round(rate * count) for rate in rates])
    features = np.zeros((len(hits), len(LIST_FEATURES) + 1), np.float32)
    features[:, LIST_FEATURES.index("source degree")] = degree
    ones = np.ones(len(hits))
    margins = np.repeat(margins, count).astype(float)
    return Outcomes(margins, hits, ones, features, -4 * ones, np.full(len(hits), in_head))


def joined(*parts):
    return Outcomes._make(map(np.concatenate, zip(*parts, strict=True)))


def probabilities(calibration, margins, degree=0):
    asked = outcomes(margins, np.zeros(len(margins)), 1, degree)
    levels = calibration.levels(asked.list_features.T)
    log_odds = calibration.fold_log_odds(asked.margins, asked.head_minimum, levels)
    return calibration.probabilities(log_odds)


MARGINS = np.arange(-4.0, 1)
RATES = expit(0.8 * MARGINS - 0.5)


@pytest.mark.parametrize("rates", [RATES, [0.1, 0.12, 0.15, 0.4, 0.8]], ids=["logistic", "bent"])
def test_over_time_a_margin_gets_its_hit_rate(rates):
    fitted = calibrate(outcomes(MARGINS, rates), at_random=False)
    assert probabilities(fitted, MARGINS) == pytest.approx(rates, rel=0.02)


def test_at_random_the_odds_are_scaled_from_the_share_hidden_to_a_tenth():
    fitted = calibrate(outcomes(MARGINS, RATES), at_random=True)
    ratio = RATES / (1 - RATES) * 0.1 / 0.04
    expected = ratio / (1 + ratio**6) ** (1 / 6)
    assert probabilities(fitted, MARGINS) == pytest.approx(expected, rel=0.02)
    assert probabilities(fitted, [50.0]) < 1


def test_each_kind_of_list_gets_its_own_level():
    busy = expit(logit(RATES) + 1.5)
    both = joined(outcomes(MARGINS, RATES, degree=2), outcomes(MARGINS, busy, degree=50))
    fitted = calibrate(both, at_random=False)
    assert probabilities(fitted, MARGINS, degree=2) == pytest.approx(RATES, rel=0.03)
    assert probabilities(fitted, MARGINS, degree=50) == pytest.approx(busy, rel=0.03)


def test_a_weight_counts_as_that_many_pairs():
    sampled = outcomes(MARGINS, RATES)
    fitted = calibrate(sampled._replace(weights=np.where(sampled.hits, 1.0, 3)), at_random=False)
    assert probabilities(fitted, MARGINS) == pytest.approx(RATES / (3 - 2 * RATES), rel=0.02)


def test_margins_below_the_head_fall_as_fast_as_the_hits_do():
    rate = expit(0.8 * (-4 - 3 * 0.5) - 0.5)  # Half a unit below the head, at thrice the slope.
    tail = outcomes([-4.5], [rate], 40_000, in_head=False)
    fitted = calibrate(joined(outcomes(MARGINS, RATES), tail), at_random=True)
    assert fitted.stretch[0] == pytest.approx(3, rel=0.13)  # The grid's step is 12%.


def test_a_scorer_that_is_wrong_still_keeps_its_order():
    fitted = calibrate(outcomes(MARGINS, RATES[::-1]), at_random=False)
    assert (np.diff(probabilities(fitted, np.linspace(-9, 3, 50))) > 0).all()


@pytest.mark.parametrize("rate", [0.04, 0.96])
def test_four_hits_or_four_misses_are_too_few(rate):
    assert calibrate(outcomes([0], [rate], 100), at_random=False) is None
    assert probabilities(Calibration(), [0.0]) == pytest.approx(0.1)
