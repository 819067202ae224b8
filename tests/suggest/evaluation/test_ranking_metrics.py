import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from neolink.graph.links import Adjacency
from neolink.suggest.evaluation import ranking_metrics


def test_list_metrics_by_hand():
    hidden = Adjacency.from_pairs(np.array([0, 0, 1, 2]), np.array([3, 5, 4, 4]), 7)
    source, target = np.array([1, 0, 0, 0, 0]), np.array([4, 2, 3, 4, 5])
    found = ranking_metrics.list_metrics(source, target, hidden, np.array([0, 1, 2, 6]), k=3)
    second = 1 / np.log2(3)
    assert found["ndcg"] == pytest.approx([second / (1 + second), 1, 0, 0])
    assert found["precision"] == pytest.approx([1 / 3, 1 / 3, 0, 0])
    assert found["recall"] == pytest.approx([0.5, 1, 0, 0])
    assert found["mrr"] == pytest.approx([0.5, 1, 0, 0])


def test_no_lists_at_all():
    hidden, none = Adjacency.from_pairs(np.array([0]), np.array([1]), 2), np.zeros(0, np.int32)
    found = ranking_metrics.list_metrics(none, none, hidden, np.array([0]), k=3)
    assert [values.tolist() for values in found.values()] == [[0]] * 4


def scored_sample(rng, size):
    label = rng.random(size) < 0.2
    score, weight = (rng.normal(size=size) + label).round(1), rng.integers(1, 5, size)
    columns = (score, weight, np.arange(size) % ranking_metrics.JACKKNIFE_GROUPS)
    sides = (
        ranking_metrics.WeightedScores._make(column[rows] for column in columns)
        for rows in (label, ~label)
    )
    return ranking_metrics.pair_metrics(*sides), label, score, weight


def test_pair_metrics_agree_with_scikit_learn_on_weights_and_ties():
    found, label, score, weight = scored_sample(np.random.default_rng(0), 500)
    for name, oracle in (("auc", roc_auc_score), ("average_precision", average_precision_score)):
        assert found[name].value == pytest.approx(oracle(label, score, sample_weight=weight))


def test_intervals_hold_the_truth_about_95_times_in_100():
    rng = np.random.default_rng(0)
    truth = scored_sample(rng, 400_000)[0]
    runs = [scored_sample(rng, 1000)[0] for _ in range(200)]
    for name, (value, _) in truth.items():
        assert (
            0.9
            <= np.mean([abs(run[name].value - value) < run[name].half_width for run in runs])
            < 1
        )
    means = [ranking_metrics.mean_estimate(rng.random(100) < 0.3) for _ in range(200)]
    assert 0.9 <= np.mean([abs(value - 0.3) < half_width for value, half_width in means]) < 1


def test_a_few_equal_values_are_not_certain():
    assert ranking_metrics.mean_estimate(np.zeros(3)).half_width > 0.3


def test_hits_count_weights_up_to_n():
    hit, weight = np.array([True, False, True, True]), np.array([2.0, 2, 4, 1])
    assert ranking_metrics.hits_estimate(np.arange(4), hit, weight, n=5).value == 3


def test_calibration_keeps_equal_scores_together():
    score, hit = np.repeat([0.1, 0.8], [6, 4]), np.array([1, 0, 0, 0, 0, 0, 1, 1, 1, 0], bool)
    assert ranking_metrics.calibration(score, hit, np.ones(10)) == [
        pytest.approx({"score": 0.1, "hit_rate": 1 / 6, "pairs": 6, "hits": 1}),
        pytest.approx({"score": 0.8, "hit_rate": 0.75, "pairs": 4, "hits": 3}),
    ]
