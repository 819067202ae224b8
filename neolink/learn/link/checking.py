"""The test that ends every fit: the model against each plain score, on links held out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from neolink.algorithms import ranking
from neolink.algorithms.best_pairs import Lists, join
from neolink.algorithms.lookup import are_linked
from neolink.learn.link import search
from neolink.learn.link.calibration import calibrate
from neolink.learn.link.folds import Fold, sample
from neolink.learn.link.ranker import Ranker, best_first, plain_lister
from neolink.learn.link.scorers import Untrained
from neolink.learn.link.snapshot import Snapshot
from neolink.learn.metrics import list_metrics
from neolink.links import Adjacency
from neolink.parallel import Runner

K = 10
MODEL = "model"

_CALIBRATED_DEPTH = 15
_RIVAL_SOURCES = 600
_IDLE_SOURCES = 2_400


@dataclass(frozen=True)
class Quality:
    """NDCG@10 over `lists` whose source had a link to find. None if nothing was learned."""

    split: str
    lists: int
    model: float | None = None
    heuristic: str | None = None  # the best one
    heuristic_ndcg: float | None = None
    ranked_by: str = "rooted_pagerank"  # "model", or a heuristic
    calibrated: bool = False

    def __str__(self) -> str:
        note = "" if self.calibrated else " Scores order the lists, but are not probabilities."
        if self.model is None or self.heuristic_ndcg is None:
            return f"Too few links to learn from, so the lists follow {self.ranked_by}.{note}"
        verdict = "" if self.ranked_by == MODEL else f" The lists follow {self.ranked_by}."
        if self.ranked_by == MODEL and self.model < self.heuristic_ndcg:
            verdict = " That gap is within the noise, so the lists follow the model."
        return (
            f"NDCG@{K} is {self.model:.3f} for the model and {self.heuristic_ndcg:.3f} for the "
            f"best plain score, {self.heuristic} ({self.lists:,} lists, {self.split})."
            f"{verdict}{note}"
        )


class _Checked(NamedTuple):
    """A fold with its snapshot, and the sources whose lists are made."""

    fold: Fold
    snapshot: Snapshot
    judged: np.ndarray  # those on which the model and every plain score are compared
    sources: np.ndarray  # those that calibrate
    weight: np.ndarray  # for each node, how many nodes it stands for


def check(
    ranker: Ranker, staged: list[tuple[Fold, Snapshot]], rng: np.random.Generator, runner: Runner
) -> tuple[Ranker, Quality]:
    """The ranker calibrated, and set to follow a plain score that beats it."""
    checks = [
        _Checked(
            fold,
            snapshot,
            sample(_linked_sources(fold), _RIVAL_SOURCES // len(staged), rng),
            *_weighted_sources(fold, _IDLE_SOURCES // len(staged), rng),
        )
        for fold, snapshot in staged
    ]
    quality = Quality(checks[0].fold.split.description, sum(len(each.judged) for each in checks))
    if isinstance(ranker.scorer, Untrained) or quality.lists == 0:
        ranker = replace(ranker, heuristic=quality.ranked_by)
        lists = [_lists(ranker, each, runner) for each in checks]
    else:
        lists = [_lists(ranker, each, runner) for each in checks]
        quality = _compare(quality, checks, lists, ranking.HEURISTICS, runner)
        # One of eight often leads a small sample by luck, so it must lead on all sources too.
        whole = [each._replace(judged=_linked_sources(each.fold)) for each in checks]
        if quality.ranked_by != MODEL and sum(len(each.judged) for each in whole) > quality.lists:
            quality = _compare(quality, whole, lists, [quality.ranked_by], runner)
        if quality.ranked_by != MODEL:
            ranker = replace(ranker, heuristic=quality.ranked_by)
            lists = [_lists(ranker, each, runner) for each in checks]
    if filled := [rows for rows in lists if len(rows[0])]:
        _, _, margins, hits, weights, descriptors = join(filled)
        fitted = calibrate(margins, descriptors.T, hits, weights, not checks[0].fold.over_time)
        if fitted is not None:
            return replace(ranker, calibration=fitted), replace(quality, calibrated=True)
    return ranker, quality


def _compare(
    quality: Quality,
    checks: list[_Checked],
    lists: list[Lists],
    names: Sequence[str],
    runner: Runner,
) -> Quality:
    ours = _ndcg(checks, lists)
    found = Runner(runner.threads).map(_rival_ndcg, (checks,), names, "")
    rivals = dict(zip(names, found, strict=True))
    best = max(rivals, key=lambda name: rivals[name].mean())
    lead = rivals[best] - ours
    return replace(
        quality,
        lists=len(ours),
        model=float(ours.mean()),
        heuristic=best,
        heuristic_ndcg=float(rivals[best].mean()),
        ranked_by=best if lead.mean() > lead.std() / np.sqrt(len(lead)) else MODEL,
    )


def _ndcg(checks: list[_Checked], lists: list[Lists]) -> np.ndarray:
    return np.concatenate(
        [
            list_metrics(rows[0], rows[1], each.fold.split.hidden, each.judged, K)["ndcg"]
            for each, rows in zip(checks, lists, strict=True)
        ]
    )


def _linked_sources(fold: Fold) -> np.ndarray:
    """Plain scores have nothing for a node with no links, which would flatter the model."""
    return fold.sources[fold.split.visible.links.both.degrees[fold.sources] > 0]


def _weighted_sources(
    fold: Fold, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The fold's sources and some that gained nothing, and how many nodes each stands for."""
    graph, gains = fold.split.visible, fold.split.hidden.degrees > 0
    idle = sample(np.flatnonzero(graph.rules.sources & ~gains), count, rng)
    sources = np.union1d(fold.sources, idle).astype(np.int32)
    stratum = 2 * gains + (graph.links.both.degrees > 0)
    everyone = np.bincount(stratum[graph.rules.sources], minlength=4)
    return sources, (everyone / np.maximum(np.bincount(stratum[sources], minlength=4), 1))[stratum]


def _lists(ranker: Ranker, checked: _Checked, runner: Runner) -> Lists:
    split, snapshot = checked.fold.split, checked.snapshot
    chunks = search.source_chunks(checked.sources, 2 * snapshot.recipe.depth)
    plain = ranker.plain(split.visible.links, snapshot)
    shared = (snapshot, ranker, plain, split.hidden, checked.weight)
    return join(runner.map(_checked_chunk, shared, chunks, "Checking"))


def _checked_chunk(
    snapshot: Snapshot,
    ranker: Ranker,
    plain: ranking.Lister | None,
    hidden: Adjacency,
    weight: np.ndarray,
    sources: np.ndarray,
) -> Lists:
    """Source, target, margin, hit, weight and descriptors of the top of each list."""
    depth, parts = snapshot.recipe.depth, []
    for walks in search.batches(snapshot, sources, depth):
        found, margins, descriptors = ranker.score(walks, plain, depth)
        pairs = found.pairs
        best = best_first(pairs, margins, _CALIBRATED_DEPTH)
        source, target = pairs.source[best], pairs.target[best]
        hits, described = are_linked(source, target, hidden), descriptors.T[pairs.row[best]]
        parts.append((source, target, margins[best], hits, weight[source], described))
    return join(parts)


def _rival_ndcg(checks: list[_Checked], name: str) -> np.ndarray:
    lists = [
        plain_lister(fold.split.visible.links, snapshot, name).lists(K, judged)
        for fold, snapshot, judged, _, _ in checks
    ]
    return _ndcg(checks, lists)
