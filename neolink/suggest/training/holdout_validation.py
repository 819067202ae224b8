"""The test that ends every fit: the model against each heuristic, on links held out.

It gives the quality line, chooses the fallback, and calibrates the scores. With d the difference in
NDCG@10 between two methods on each of n sources, one clearly beats the other when

    mean(d) > c * std(d) / √n

Pairing by source takes out most of the noise. c is 1, or 2 against popularity where hits are rare.
The more heuristics there are, the more often one leads by luck. So with more than the eight classic
ones, c rises until that chance is the same (Bonferroni's correction).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency
from neolink.pairs import ranking_heuristics
from neolink.pairs.best_pairs import ScoredPairs, join, ranks
from neolink.pairs.common_neighbor_scores import OVERLAPS
from neolink.pairs.ranking_heuristics import CLASSIC, Heuristics
from neolink.runtime.runner import Runner
from neolink.suggest.evaluation.ranking_metrics import list_metrics
from neolink.suggest.evaluation.visible_context import assumptions
from neolink.suggest.features.candidate_retrieval import source_chunks, walk_batches
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.ranker import Ranker, bounded_heuristic
from neolink.suggest.scorers import UntrainedScorer
from neolink.suggest.training.calibration import HEAD, Outcomes, calibrate
from neolink.suggest.training.folds import HELD_OUT_SOURCES, Fold, is_active, sample

K = 10
MODEL = "model"
_SHOP_RULE = "carted_then_viewed"  # for a graph with such events that is too small to learn from

_JUDGED_SOURCES = 600
_SOURCES_WITHOUT_HITS = 2_400
_ENOUGH_LISTS = 100  # to compare heuristics on
_FINALISTS = 2  # the heuristics that are measured again on all sources
_RARE_HITS = 0.02  # an NDCG at which a sample of lists holds only a few hits


@dataclass(frozen=True)
class Quality:
    """NDCG@10 over `lists` whose source had a link to find. `model` is None if nothing was
    learned, and `heuristic_ndcg` too if the lists were too few to compare anything."""

    split: str
    lists: int
    model: float | None = None
    heuristic: str | None = None  # the best one
    heuristic_ndcg: float | None = None
    ranked_by: str = "rooted_pagerank"  # "model", or a heuristic
    calibrated: bool = False

    def __str__(self) -> str:
        note = "" if self.calibrated else " Scores order the lists, but are not probabilities."
        if self.heuristic_ndcg is None:
            return f"Too few links to learn from, so the lists follow {self.ranked_by}.{note}"
        if self.model is None:
            return (
                f"The model found no pattern to learn, so the lists follow {self.ranked_by}, which "
                f"no heuristic clearly beats: NDCG@{K} is {self.heuristic_ndcg:.4f} "
                f"({self.lists:,} lists, {self.split}).{note}"
            )
        verdict = "" if self.ranked_by == MODEL else f" The lists follow {self.ranked_by}."
        if self.ranked_by == MODEL and self.model < self.heuristic_ndcg:
            verdict = " That gap is within the noise, so the lists follow the model."
        if self.ranked_by != MODEL and self.model > self.heuristic_ndcg:
            verdict = f" That gap is within the noise, so the lists follow {self.ranked_by}."
        return (
            f"NDCG@{K} is {self.model:.3f} for the model and {self.heuristic_ndcg:.3f} for the "
            f"best heuristic, {self.heuristic} ({self.lists:,} lists, {self.split})."
            f"{verdict}{note}"
        )


class _Holdout(NamedTuple):
    """A held-out fold, and the sources whose lists are made."""

    fold: Fold
    prepared: PreparedGraph
    heuristics: Heuristics
    judged: np.ndarray  # those on which the model and the heuristics are compared
    sources: np.ndarray  # those that calibrate
    weight: np.ndarray  # for each node, how many nodes it stands for


def validate(
    ranker: Ranker,
    folds: list[tuple[Fold, PreparedGraph]],
    rng: np.random.Generator,
    runner: Runner,
) -> tuple[Ranker, Quality]:
    """The ranker calibrated, and set to follow a heuristic that beats it."""
    held = [_holdout(fold, prepared, len(folds), rng) for fold, prepared in folds]
    split = held[0].fold.split
    described = "; ".join([split.description, *assumptions(split.visible)])
    quality = Quality(described, sum(len(each.judged) for each in held))
    whole = [each._replace(judged=_linked_sources(each.fold)) for each in held]
    rivals = _rivals(held)
    if held[0].prepared.config.types_of_interest and _SHOP_RULE in rivals:
        quality = replace(quality, ranked_by=_SHOP_RULE)
    lists: list[ScoredPairs] = []
    if quality.lists and not isinstance(ranker.scorer, UntrainedScorer):
        lists = [_lists(ranker, each, runner) for each in held]
        sampled = _baselines(held, rivals, runner)
        quality = _compare(quality, _ndcg(held, lists), sampled, len(rivals))
        ours = _ndcg(whole, lists)
        if max(quality.model or 0, quality.heuristic_ndcg or 0) < _RARE_HITS:
            quality = _compare_rare(quality, ours, _baselines(whole, rivals, runner))
        elif quality.ranked_by != MODEL and len(ours) > quality.lists:
            # One of many often leads a small sample by luck, so it must lead on all sources too.
            leaders = sorted(rivals, key=lambda name: -sampled[name].mean())[:_FINALISTS]
            quality = _compare(quality, ours, _baselines(whole, leaders, runner), len(rivals))
    elif quality.lists >= _ENOUGH_LISTS:
        quality = _compare_rare(quality, None, _baselines(whole, rivals, runner))
    if quality.ranked_by != MODEL:
        ranker = replace(ranker, heuristic=quality.ranked_by)
        lists = [_lists(ranker, each, runner) for each in held]
    filled = [rows for rows in lists if len(rows[0])]
    if filled and (fitted := calibrate(Outcomes(*join(filled)[2:]), not held[0].fold.over_time)):
        return replace(ranker, calibration=fitted), replace(quality, calibrated=True)
    return ranker, quality


def _holdout(fold: Fold, prepared: PreparedGraph, folds: int, rng: np.random.Generator) -> _Holdout:
    """Sources with nothing to find calibrate too, since all of their suggestions are wrong."""
    fold = fold._replace(sources=sample(fold.sources, HELD_OUT_SOURCES, rng))
    graph, has_hidden = fold.split.visible, fold.split.hidden.degrees > 0
    judged = sample(_linked_sources(fold), _JUDGED_SOURCES // folds, rng)
    others = np.flatnonzero(graph.rules.sources & ~has_hidden)
    sources = np.union1d(fold.sources, sample(others, _SOURCES_WITHOUT_HITS // folds, rng))
    stratum = 2 * has_hidden + is_active(graph)
    everyone = np.bincount(stratum[graph.rules.sources], minlength=4)
    weight = everyone / np.maximum(np.bincount(stratum[sources], minlength=4), 1)
    heuristics = Heuristics(graph.links, graph.context)
    return _Holdout(fold, prepared, heuristics, judged, sources, weight[stratum])


def _rivals(held: list[_Holdout]) -> list[str]:
    """The heuristics that every fold offers. A user and an item share no neighbours."""
    first, *others = (each.heuristics.offered(each.fold.split.include_linked) for each in held)
    always_zero = OVERLAPS if held[0].heuristics.links.bipartite else ()
    shared = set(first).intersection(*others).difference(always_zero)
    return [name for name in first if name in shared]


def _baselines(held: list[_Holdout], names: Sequence[str], runner: Runner) -> dict[str, np.ndarray]:
    """For each heuristic, the NDCG of each judged source."""
    ndcgs = runner.without_cluster().map(_heuristic_ndcg, (held,), names, "Validating")
    return dict(zip(names, ndcgs, strict=True))


def _heuristic_ndcg(held: list[_Holdout], name: str) -> np.ndarray:
    lists = []
    for each in held:
        scorer = each.heuristics.scorer(name, exact=False)
        lists.append(bounded_heuristic(each.prepared, scorer).lists(K, each.judged))
    return _ndcg(held, lists)


def _compare(
    quality: Quality, ours: np.ndarray, baselines: dict[str, np.ndarray], rivals: int
) -> Quality:
    """The lists follow the model, unless one of that many `rivals` clearly beats it."""
    best = max(baselines, key=lambda name: baselines[name].mean())
    theirs = baselines[best]
    winner = best if _leads(theirs, ours, 1, rivals) else MODEL
    return Quality(quality.split, len(ours), float(ours.mean()), best, float(theirs.mean()), winner)


def _compare_rare(
    quality: Quality, ours: np.ndarray | None, baselines: dict[str, np.ndarray]
) -> Quality:
    """Where hardly any link is found, neighbourhoods say little and luck picks the leader. So the
    lists follow popularity, which also costs the least, unless something clearly beats it."""
    best = max(baselines, key=lambda name: baselines[name].mean())
    clear = _leads(baselines[best], baselines["popularity"], 2, len(baselines))
    winner = best if clear else "popularity"
    theirs = baselines[winner]
    if ours is None:
        return Quality(quality.split, len(theirs), None, winner, float(theirs.mean()), winner)
    winner = MODEL if _leads(ours, theirs, 1) else winner
    strongest = float(baselines[best].mean())
    return Quality(quality.split, len(ours), float(ours.mean()), best, strongest, winner)


def _leads(ours: np.ndarray, theirs: np.ndarray, standard_errors: float, best_of: int = 1) -> bool:
    lead = ours - theirs
    by_luck = ndtr(-standard_errors) * min(len(CLASSIC) / best_of, 1)
    return bool(lead.mean() > -ndtri(by_luck) * lead.std() / np.sqrt(len(lead)))


def _ndcg(held: list[_Holdout], lists: list[ScoredPairs]) -> np.ndarray:
    by_fold = [
        list_metrics(rows[0], rows[1], each.fold.split.hidden, each.judged, K)["ndcg"]
        for each, rows in zip(held, lists, strict=True)
    ]
    return np.concatenate(by_fold)


def _linked_sources(fold: Fold) -> np.ndarray:
    """Heuristics have nothing for a node with no links or events, which would flatter the model."""
    return fold.sources[is_active(fold.split.visible)[fold.sources]]


def _lists(ranker: Ranker, holdout: _Holdout, runner: Runner) -> ScoredPairs:
    """Source, target and the columns of `Outcomes`, for each shortlist, best first."""
    split, prepared = holdout.fold.split, holdout.prepared
    chunks = source_chunks(holdout.sources, 2 * prepared.config.shortlist_size)
    fallback = ranker.fallback(split.visible.links, prepared)
    shared = (prepared, ranker, fallback, split.hidden, holdout.weight)
    return join(runner.map(_list_chunk, shared, chunks, "Validating"))


def _list_chunk(
    prepared: PreparedGraph,
    ranker: Ranker,
    fallback: ranking_heuristics.TargetFinder | None,
    hidden: Adjacency,
    weight: np.ndarray,
    sources: np.ndarray,
) -> ScoredPairs:
    parts = []
    for walks in walk_batches(prepared, sources):
        ranked = ranker.rank(walks, fallback)
        row, source, target, _ = ranked.candidates.pairs
        target = target[ranked.order]  # The order keeps each source's pairs together.
        outcomes = Outcomes(
            ranked.margins[ranked.order],
            are_linked(source, target, hidden),
            weight[source],
            ranked.list_features.T[row],
            ranked.head_minimum[row],
            ranks(row) <= HEAD,
        )
        parts.append((source, target, *outcomes))
    return join(parts)
