"""The classic scores that rank targets with no training, and each source's best targets by one.

With A the adjacency, D its diagonal matrix of degrees and P = D^-1 A:

    common_neighbors, jaccard   A², and that over the size of the two ends' joint neighbourhood
    adamic_adar                 A (ln D)^-1 A
    resource_allocation         A D^-1 A
    katz                        Σ β^l A^l
    rooted_pagerank             Σ 0.25 (0.75 P)^l, for l up to 6
    rp3beta                     P³ D^-0.4
    popularity                  the target's in-degree
    preferential_attachment     the product of the two degrees

Only Katz follows weights, and only it and popularity follow directions.
"""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from neolink.errors import InputError, unknown_name
from neolink.graph import Graph
from neolink.graph.links import Adjacency, Links
from neolink.graph.rules import Rules
from neolink.pairs.best_pairs import ScoredPairs
from neolink.pairs.common_neighbor_scores import OVERLAPS, neighbor_worth
from neolink.pairs.katz import check_katz_options, katz_walk, plan_katz
from neolink.pairs.pair_groups import split_nodes
from neolink.pairs.popularity import ProductFinder, ProductScore, targets_by_popularity
from neolink.pairs.top_targets_by_walk import WalkFinder, walk_scores
from neolink.pairs.walk_sums import UNBOUNDED, Walk, walk_work
from neolink.runtime.runner import Runner

HEURISTICS = (*OVERLAPS, "katz", "rooted_pagerank", "rp3beta", "popularity")
RANKINGS = (*HEURISTICS, "preferential_attachment")
WALK_BUDGET = 1e10  # links followed, over all sources

Scorer: TypeAlias = Walk | ProductScore
TargetFinder: TypeAlias = WalkFinder | ProductFinder

_LEAST_STEP_VISITS, _MOST_STEP_VISITS = 1_000, 50_000  # links followed in a bounded step
_WORK_PER_PLACE = 100  # of a list, in links followed


def target_finder(scorer: Scorer, rules: Rules, linked: Adjacency) -> TargetFinder:
    """What finds each source's best allowed targets by this score, apart from those `linked`."""
    if isinstance(scorer, ProductScore):
        return ProductFinder(scorer, targets_by_popularity(scorer.end, rules), rules, linked)
    restricted = bool(rules.tenant.any() or not rules.targets.all())
    return WalkFinder(scorer, rules, linked, restricted)


def heuristic(links: Links, name: str, exact: bool | None = None) -> Scorer:
    """A score by name. One that looks past two hops has bounded steps. `exact` is for Katz."""
    both, ones = links.both, np.ones(links.n)
    degrees = both.degrees.astype(np.float64)
    per_link = 1 / np.maximum(degrees, 1)
    second, visits = np.array([0.0, 1.0]), _MOST_STEP_VISITS
    match name:
        case "common_neighbors" | "jaccard":
            return Walk(both, second, ones, ones, over_union=name == "jaccard")
        case "adamic_adar" | "resource_allocation":
            return Walk(both, second, ones, neighbor_worth(degrees, name))
        case "katz":
            return katz_walk(links, plan_katz(links, links.n, exact=exact))._replace(visits=visits)
        case "rooted_pagerank":
            return Walk(both, 0.25 * 0.75 ** np.arange(1, 7), per_link, per_link, visits=visits)
        case "rp3beta":
            third = np.array([0.0, 0.0, 1.0])
            return Walk(both, third, per_link, per_link, per_link**0.4, visits=visits)
        case "popularity":
            return ProductScore(ones, links.into.degrees.astype(np.float64))
        case "preferential_attachment":
            return ProductScore(degrees, degrees)
    raise unknown_name("score to rank by", name, RANKINGS)


def stream_targets(
    links: Links,
    rules: Rules,
    scorer: Scorer,
    sources: np.ndarray,
    k: int,
    runner: Runner,
    *,
    include_linked: bool = False,
) -> Iterator[ScoredPairs]:
    """Each source's best `k` allowed targets with a score above 0, a few sources at a time.

    Sources keep their order. Within one, the best come first and ties go by node number.
    """
    sources = np.asarray(sources, np.int32)
    sources = sources[rules.sources[sources]]
    linked = Adjacency.empty(links.n) if include_linked else links.out
    k = min(k, links.n)
    work = np.full(len(sources), float(_WORK_PER_PLACE * k))
    if isinstance(scorer, Walk):
        work += walk_work(scorer)[sources]
    chunks = split_nodes(sources, work, links.n)
    return runner.map(target_finder(scorer, rules, linked).lists, (k,), chunks, "Ranking")


def plan_ranking(
    graph: Graph,
    score: str,
    sources: np.ndarray,
    beta: float | None = None,
    max_length: int | None = None,
    exact: bool | None = None,
    budget: float | None = None,
) -> tuple[Scorer, dict[str, Any]]:
    """What `top_pairs` ranks these node numbers' targets by, and its result's `attrs`."""
    check_katz_options(beta, max_length)
    if score == "distance":
        raise InputError("Distance cannot rank pairs: most would tie. Use 'katz' instead.")
    attrs: dict[str, Any] = {}
    notes = []
    if score == "katz":
        katz = plan_katz(graph.links, len(sources), beta, max_length, exact)
        scorer: Scorer = katz_walk(graph.links, katz)
        attrs["beta"] = katz.beta
        notes.append(katz.note)
    else:
        scorer = heuristic(graph.links, score)
    budget = np.inf if exact else budget or WALK_BUDGET
    scorer, note = _within_budget(scorer, sources, budget)
    said = ", and ".join(filter(None, [*notes, note]))
    return scorer, attrs | {"approximated": {score: said} if said else {}}


def _within_budget(scorer: Scorer, sources: np.ndarray, budget: float) -> tuple[Scorer, str]:
    """The scorer, exact if the budget allows; and, if it does not, a sentence that says so."""
    if isinstance(scorer, ProductScore):
        return scorer, ""
    walk = scorer._replace(visits=UNBOUNDED)
    walk = walk._replace(work=walk_work(walk))
    if len(walk.steps) == 1 or walk.work[sources].sum() <= budget:
        return walk, ""
    affordable = budget / len(sources) / (len(walk.steps) - 1)
    visits = int(np.clip(round(affordable, -3), _LEAST_STEP_VISITS, _MOST_STEP_VISITS))
    note = f"each step from a source followed only its heaviest {visits:,} links or so"
    return walk._replace(visits=visits), note


def scores_at(scorer: Scorer, source: np.ndarray, target: np.ndarray, runner: Runner) -> np.ndarray:
    """The score of each pair, at the cost of one walk from each different source."""
    if isinstance(scorer, ProductScore):
        return scorer.start[source] * scorer.end[target]
    return walk_scores(scorer, source, target, runner)
