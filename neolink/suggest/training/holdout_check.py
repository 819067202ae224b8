"""The test that ends every fit: the model against each plain score, on links held out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Adjacency
from neolink.pairs import heuristics
from neolink.pairs.best_pairs import ScoredPairs, join, ranks
from neolink.runtime.runner import Runner
from neolink.suggest import shortlists
from neolink.suggest.evaluation.ranking_metrics import list_metrics
from neolink.suggest.features.snapshot import Snapshot
from neolink.suggest.ranker import Ranker, best_first, knees, plain_lister
from neolink.suggest.scorers import Untrained
from neolink.suggest.training.calibration import HEAD, calibrate, with_stretch
from neolink.suggest.training.folds import Fold, sample

K = 10
MODEL = "model"

_RIVAL_SOURCES = 600
_IDLE_SOURCES = 2_400
_ENOUGH_LISTS = 100  # to compare plain scores on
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
                f"no plain score clearly beats: NDCG@{K} is {self.heuristic_ndcg:.4f} "
                f"({self.lists:,} lists, {self.split}).{note}"
            )
        verdict = "" if self.ranked_by == MODEL else f" The lists follow {self.ranked_by}."
        if self.ranked_by == MODEL and self.model < self.heuristic_ndcg:
            verdict = " That gap is within the noise, so the lists follow the model."
        if self.ranked_by != MODEL and self.model > self.heuristic_ndcg:
            verdict = f" That gap is within the noise, so the lists follow {self.ranked_by}."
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
    whole = [each._replace(judged=_linked_sources(each.fold)) for each in checks]
    lists: list[ScoredPairs] = []
    if quality.lists and not isinstance(ranker.scorer, Untrained):
        lists = [_lists(ranker, each, runner) for each in checks]
        quality = _compare(quality, checks, lists, heuristics.HEURISTICS, runner)
        if max(quality.model or 0, quality.heuristic_ndcg or 0) < _RARE_HITS:
            quality = _compare_rare(quality, whole, lists, runner)
        elif quality.ranked_by != MODEL and sum(len(each.judged) for each in whole) > quality.lists:
            # One of eight often leads a small sample by luck, so it must lead on all sources too.
            quality = _compare(quality, whole, lists, [quality.ranked_by], runner)
    elif quality.lists >= _ENOUGH_LISTS:
        quality = _compare_rare(quality, whole, lists, runner)
    if quality.ranked_by != MODEL:
        ranker = replace(ranker, heuristic=quality.ranked_by)
        lists = [_lists(ranker, each, runner) for each in checks]
    if filled := [rows for rows in lists if len(rows[0])]:
        _, _, margins, hits, weights, descriptors, knee, head = join(filled)
        at_random, rest = not checks[0].fold.over_time, ~head
        fitted = calibrate(margins[head], descriptors[head].T, hits[head], weights[head], at_random)
        if fitted is not None:
            levels = fitted.levels(descriptors[rest].T)
            fitted = with_stretch(
                fitted, margins[rest], knee[rest], levels, hits[rest], weights[rest]
            )
            return replace(ranker, calibration=fitted), replace(quality, calibrated=True)
    return ranker, quality


def _compare(
    quality: Quality,
    checks: list[_Checked],
    lists: list[ScoredPairs],
    names: Sequence[str],
    runner: Runner,
) -> Quality:
    ours, rivals = _ndcg(checks, lists), _rivals(checks, names, runner)
    best = max(rivals, key=lambda name: rivals[name].mean())
    return replace(
        quality,
        lists=len(ours),
        model=float(ours.mean()),
        heuristic=best,
        heuristic_ndcg=float(rivals[best].mean()),
        ranked_by=best if _leads(rivals[best], ours, 1) else MODEL,
    )


def _compare_rare(
    quality: Quality, checks: list[_Checked], lists: list[ScoredPairs], runner: Runner
) -> Quality:
    """Where hardly any link is found, neighbourhoods say little and luck picks the leader. So the
    lists follow popularity, which also costs the least, unless something clearly beats it."""
    rivals = _rivals(checks, heuristics.HEURISTICS, runner)
    best = max(rivals, key=lambda name: rivals[name].mean())
    best = best if _leads(rivals[best], rivals["popularity"], 2) else "popularity"
    theirs = rivals[best]
    quality = replace(
        quality,
        lists=len(theirs),
        heuristic=best,
        heuristic_ndcg=float(theirs.mean()),
        ranked_by=best,
    )
    if not lists:
        return quality
    ours = _ndcg(checks, lists)
    return replace(
        quality, model=float(ours.mean()), ranked_by=MODEL if _leads(ours, theirs, 1) else best
    )


def _leads(ours: np.ndarray, theirs: np.ndarray, standard_errors: float) -> bool:
    lead = ours - theirs
    return bool(lead.mean() > standard_errors * lead.std() / np.sqrt(len(lead)))


def _rivals(checks: list[_Checked], names: Sequence[str], runner: Runner) -> dict[str, np.ndarray]:
    found = Runner(runner.threads).map(_rival_ndcg, (checks,), names, "")
    return dict(zip(names, found, strict=True))


def _ndcg(checks: list[_Checked], lists: list[ScoredPairs]) -> np.ndarray:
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


def _lists(ranker: Ranker, checked: _Checked, runner: Runner) -> ScoredPairs:
    split, snapshot = checked.fold.split, checked.snapshot
    chunks = shortlists.source_chunks(checked.sources, 2 * snapshot.recipe.depth)
    plain = ranker.plain(split.visible.links, snapshot)
    shared = (snapshot, ranker, plain, split.hidden, checked.weight)
    return join(runner.map(_checked_chunk, shared, chunks, "Checking"))


def _checked_chunk(
    snapshot: Snapshot,
    ranker: Ranker,
    plain: heuristics.Lister | None,
    hidden: Adjacency,
    weight: np.ndarray,
    sources: np.ndarray,
) -> ScoredPairs:
    """Source, target, margin, hit, weight, descriptors and knee of each shortlist, best first, and
    whether each pair is in its list's head."""
    depth, parts = snapshot.recipe.depth, []
    for walks in shortlists.batches(snapshot, sources, depth):
        found, margins, descriptors, *_ = ranker.score(walks, plain)
        pairs = found.pairs
        best = best_first(pairs, margins)
        source, target = pairs.source[best], pairs.target[best]
        hits, described = are_linked(source, target, hidden), descriptors.T[pairs.row[best]]
        knee, head = knees(pairs, margins, best)[pairs.row], ranks(pairs.row) <= HEAD
        parts.append((source, target, margins[best], hits, weight[source], described, knee, head))
    return join(parts)


def _rival_ndcg(checks: list[_Checked], name: str) -> np.ndarray:
    lists = []
    for fold, snapshot, judged, _, _ in checks:
        scorer = heuristics.heuristic(fold.split.visible.links, name, exact=False)
        lists.append(plain_lister(snapshot, scorer).lists(K, judged))
    return _ndcg(checks, lists)
