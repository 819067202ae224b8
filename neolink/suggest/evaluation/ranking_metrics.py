"""How well lists and scores find hidden links.

With r the ranks of a source's hits among its first k, and h its number of hidden links:

    ndcg = sum of 1 / log2(r + 1), over the same sum for the ranks 1 to min(h, k)
    precision = hits / k        recall = hits / h        mrr = 1 / the least r

AUC and average precision take weighted pairs, so that a sample can stand for all the non-links.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency
from neolink.pairs.best_pairs import ranks

JACKKNIFE_GROUPS = 20

_UPPER_QUANTILE = 0.975
_CALIBRATION_BINS = 5


class Estimate(NamedTuple):
    """A value and the half-width of its 95% interval."""

    value: float
    half_width: float


class WeightedScores(NamedTuple):
    """Scores of pairs, each of which stands for `weight` pairs."""

    score: np.ndarray
    weight: np.ndarray
    group: np.ndarray  # below JACKKNIFE_GROUPS; pairs that may depend on each other share one


def list_metrics(
    source: np.ndarray, target: np.ndarray, hidden: Adjacency, sources: np.ndarray, k: int
) -> dict[str, np.ndarray]:
    """NDCG, precision, recall and MRR at `k`, with one value for each of `sources`.

    A source's rows are consecutive, best first. An empty place in a list is a miss, and a source
    with no hidden link gets 0.
    """
    n, rank = len(hidden.indptr) - 1, ranks(source)
    hit = (rank <= k) & are_linked(source, target, hidden)
    source, rank = source[hit], rank[hit]
    wanted = np.maximum(hidden.degrees[sources], 1)
    gains = 1 / np.log2(np.arange(k) + 2)
    ideal = np.cumsum(gains)[np.minimum(wanted, k) - 1]
    hits = np.bincount(source, minlength=n)[sources]
    first = ranks(source) == 1
    return {
        "ndcg": np.bincount(source, gains[rank - 1], n)[sources] / ideal,
        "precision": hits / k,
        "recall": hits / wanted,
        "mrr": np.bincount(source[first], 1 / rank[first], n)[sources].astype(np.float64),
    }


def mean_estimate(values: np.ndarray) -> Estimate:
    """The mean of values from 0 to 1."""
    # With a 0 and a 1 added to the spread, a few equal values do not look like certainty.
    spread = np.append(values, [0, 1]).std(ddof=1)
    quantile = stdtrit(len(values) + 1, _UPPER_QUANTILE)
    return Estimate(float(values.mean()), float(quantile * spread / np.sqrt(len(values))))


def hits_estimate(source: np.ndarray, hit: np.ndarray, weight: np.ndarray, n: int) -> Estimate:
    """The hits among the first `n` pairs, of rows that each stand for `weight` pairs."""
    counted = hit * np.clip(n - (np.cumsum(weight) - weight), 0, weight)
    by_source = np.bincount(source, counted)
    spread = np.sqrt(np.square(by_source).sum() + weight.max(initial=1) ** 2)
    return Estimate(float(counted.sum()), float(stdtrit(np.inf, _UPPER_QUANTILE) * spread))


def pair_metrics(links: WeightedScores, non_links: WeightedScores) -> dict[str, Estimate]:
    """AUC, in which a tie counts half, and average precision, in which ties enter together.

    The intervals come from leaving out one group at a time.
    """
    levels = np.unique(-links.score)
    found, wrong = _tally(links, levels), _tally(non_links, levels)
    values = _from_tallies(found.sum(axis=0), wrong.sum(axis=0))
    if min(np.count_nonzero(tally.any(axis=1)) for tally in (found, wrong)) < 2:
        half_widths = np.ones(2)
    else:
        others = (tally.sum(axis=0) - tally for tally in (found, wrong))
        replicas = np.array([_from_tallies(*rest) for rest in zip(*others, strict=True)])
        freedom = JACKKNIFE_GROUPS - 1
        half_widths = stdtrit(freedom, _UPPER_QUANTILE) * replicas.std(axis=0) * np.sqrt(freedom)
    estimates = map(Estimate, values.tolist(), half_widths.tolist())
    return dict(zip(("auc", "average_precision"), estimates, strict=True))


def calibration(score: np.ndarray, hit: np.ndarray, weight: np.ndarray) -> list[dict[str, float]]:
    """For each fifth of the scores, lowest first: the mean score beside the hit rate.

    Equal scores stay together. `pairs` and `hits` count the rows, whatever their weight.
    """
    if len(score) == 0:
        return []
    edges = np.quantile(score, np.arange(1, _CALIBRATION_BINS) / _CALIBRATION_BINS)
    fifth = np.searchsorted(edges, score)
    return [
        {
            "score": float(np.average(score[rows], weights=weight[rows])),
            "hit_rate": float(np.average(hit[rows], weights=weight[rows])),
            "pairs": int(rows.sum()),
            "hits": int(hit[rows].sum()),
        }
        for rows in (fifth == number for number in np.unique(fifth))
    ]


def _tally(pairs: WeightedScores, levels: np.ndarray) -> np.ndarray:
    """Each group's weight above the first level, at it, before the second, at that, and so on."""
    width = 2 * len(levels) + 1
    column = np.searchsorted(levels, -pairs.score) + np.searchsorted(levels, -pairs.score, "right")
    cells = np.bincount(pairs.group * width + column, pairs.weight, JACKKNIFE_GROUPS * width)
    return cells.reshape(JACKKNIFE_GROUPS, width)


def _from_tallies(found: np.ndarray, wrong: np.ndarray) -> np.ndarray:
    found_so_far, wrong_so_far = np.cumsum(found), np.cumsum(wrong)
    beaten = 1 - (wrong_so_far - wrong / 2) / wrong_so_far[-1]
    precision = found_so_far / np.maximum(found_so_far + wrong_so_far, np.finfo(float).tiny)
    return np.average([beaten, precision], axis=1, weights=found)
