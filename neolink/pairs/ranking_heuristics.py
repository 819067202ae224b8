"""The scores that rank targets with no training, and each source's best targets by one.

With A the adjacency, D its diagonal matrix of degrees and P = D^-1 A:

    common_neighbors, jaccard   A², and that over the size of the two ends' joint neighbourhood
    adamic_adar                 A (ln D)^-1 A
    resource_allocation         A D^-1 A
    katz                        Σ β^l A^l
    rooted_pagerank             Σ 0.25 (0.75 P)^l, for l up to 6
    rp3beta                     P³ D^-0.4
    popularity                  the target's in-degree
    preferential_attachment     the product of the two degrees

Only Katz follows weights, and only it and popularity follow directions. The scores that heed
direction and time are in directed_and_recent.py, and a shop's in plain_rules.py.
"""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from neolink.errors import InputError, unknown_name
from neolink.graph.context import Context
from neolink.graph.links import Adjacency, Links
from neolink.graph.rules import Rules
from neolink.pairs.best_pairs import ScoredPairs
from neolink.pairs.common_neighbor_scores import OVERLAPS, neighbor_worth
from neolink.pairs.directed_and_recent import DirectedAndRecent
from neolink.pairs.katz import check_katz_options, katz_walk, plan_katz
from neolink.pairs.pair_groups import split_nodes
from neolink.pairs.plain_rules import (
    PlainRule,
    PlainRuleFinder,
    bought_most,
    carted_then_viewed,
    own_events,
)
from neolink.pairs.popularity import ProductFinder, ProductScore, targets_by_popularity
from neolink.pairs.top_targets_by_walk import WalkFinder, walk_scores
from neolink.pairs.walk_sums import UNBOUNDED, Walk, walk_work
from neolink.runtime.runner import Runner

_DIRECTION = "a directed graph (--directed)"
_SIDES = "a directed or a user-item graph"
_ONE_KIND = "one kind of node, since two hops from a user reach no item"
_TIMES = "times (--time)"
_EVENTS = "other events between sources and targets (--context), with times if the links have them"
_REPEATS = "include_linked (--include-linked)"
_NEEDS = {
    "onward": [_DIRECTION],
    "same_taste": [_DIRECTION],
    "reciprocal": [_DIRECTION],
    "trending": [_TIMES],
    "recent_two_hops": [_TIMES, _ONE_KIND],
    "recent_three_hops": [_TIMES],
    "peers_lately": [_TIMES, _SIDES],
    "recent_reciprocal": [_TIMES, _DIRECTION],
    "carted_then_viewed": [_EVENTS],
    "bought_most": [_REPEATS],
}

CLASSIC = (*OVERLAPS, "katz", "rooted_pagerank", "rp3beta", "popularity")  # Any graph offers these.
HEURISTICS = (*CLASSIC, *_NEEDS)
RANKINGS = (*HEURISTICS, "preferential_attachment")
WALK_BUDGET = 1e10  # links followed, over all sources

Scorer: TypeAlias = Walk | ProductScore | PlainRule
TargetFinder: TypeAlias = WalkFinder | ProductFinder | PlainRuleFinder

_LEAST_STEP_VISITS, _MOST_STEP_VISITS = 1_000, 50_000  # links followed in a bounded step
_WORK_PER_PLACE = 100  # of a list, in links followed


class Heuristics:
    """The scores of one graph, which share what they can."""

    def __init__(self, links: Links, context: Mapping[str, Context]):
        self.links, self._context, self._walks = links, context, DirectedAndRecent(links)

    def offered(self, include_linked: bool) -> list[str]:
        """Those of `HEURISTICS` that suit the graph."""
        return [name for name in HEURISTICS if not self._lacking(name, include_linked)]

    def check(self, name: str, include_linked: bool) -> None:
        """Refuse a score that does not suit the graph."""
        if lacking := self._lacking(name, include_linked):
            raise InputError(f"Ranking by {name} needs {' and '.join(lacking)}.")

    def scorer(
        self, name: str, *, include_linked: bool = True, exact: bool | None = None
    ) -> Scorer:
        """A score by name. One that looks past two hops has bounded steps. `exact` is for Katz."""
        self.check(name, include_linked)
        links, walks = self.links, self._walks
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
                katz = plan_katz(links, links.n, exact=exact)
                return katz_walk(links, katz)._replace(visits=visits)
            case "rooted_pagerank":
                return Walk(both, 0.25 * 0.75 ** np.arange(1, 7), per_link, per_link, visits=visits)
            case "rp3beta":
                third = np.array([0.0, 0.0, 1.0])
                return Walk(both, third, per_link, per_link, per_link**0.4, visits=visits)
            case "popularity":
                return ProductScore(ones, links.into.degrees.astype(np.float64))
            case "preferential_attachment":
                return ProductScore(degrees, degrees)
            case "onward":
                return walks.onward()
            case "same_taste" | "reciprocal":
                return walks.by_peers(False, name == "reciprocal")._replace(visits=visits)
            case "peers_lately" | "recent_reciprocal":
                return walks.by_peers(True, name == "recent_reciprocal")._replace(visits=visits)
            case "trending":
                return ProductScore(ones, walks.trending)
            case "recent_two_hops":
                return walks.recent_hops(2)
            case "recent_three_hops":
                return walks.recent_hops(3)._replace(visits=visits)
            case "carted_then_viewed":
                return carted_then_viewed(links, self._context, self._in_demand())
            case "bought_most":
                return bought_most(links, self._in_demand())
        raise unknown_name("score to rank by", name, RANKINGS)

    def _in_demand(self) -> np.ndarray:
        dated = self.links.time is not None
        return self._walks.trending if dated else self.links.into.degrees.astype(np.float64)

    def _lacking(self, name: str, include_linked: bool) -> list[str]:
        links, needs = self.links, _NEEDS.get(name, ())
        has = {
            _DIRECTION: links.directed,
            _SIDES: links.directed or links.bipartite,
            _ONE_KIND: not links.bipartite,
            _TIMES: links.time is not None,
            _EVENTS: _EVENTS in needs and any(own_events(links, self._context)),
            _REPEATS: include_linked,
        }
        return [need for need in needs if not has[need]]


def target_finder(scorer: Scorer, rules: Rules, linked: Adjacency) -> TargetFinder:
    """What finds each source's best allowed targets by this score, apart from those `linked`."""

    def by_product(product: ProductScore) -> ProductFinder:
        return ProductFinder(product, targets_by_popularity(product.end, rules), rules, linked)

    def by_walk(walk: Walk) -> WalkFinder:
        return WalkFinder(walk, rules, linked, bool(rules.tenant.any() or not rules.targets.all()))

    if isinstance(scorer, PlainRule):
        return PlainRuleFinder(scorer, by_walk(scorer.own), by_product(scorer.popular))
    return by_walk(scorer) if isinstance(scorer, Walk) else by_product(scorer)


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

    Sources ascend. Within one, the best come first and ties go by node number.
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
    heuristics: Heuristics,
    score: str,
    sources: np.ndarray,
    beta: float | None = None,
    max_length: int | None = None,
    exact: bool | None = None,
    budget: float | None = None,
    include_linked: bool = True,
) -> tuple[Scorer, dict[str, Any]]:
    """What `top_pairs` ranks these node numbers' targets by, and its result's `attrs`."""
    check_katz_options(beta, max_length)
    if score == "distance":
        raise InputError("Distance cannot rank pairs: most would tie. Use 'katz' instead.")
    attrs: dict[str, Any] = {}
    notes = []
    if score == "katz":
        katz = plan_katz(heuristics.links, len(sources), beta, max_length, exact)
        scorer: Scorer = katz_walk(heuristics.links, katz)
        attrs["beta"] = katz.beta
        notes.append(katz.note)
    else:
        scorer = heuristics.scorer(score, include_linked=include_linked)
    budget = np.inf if exact else budget or WALK_BUDGET
    scorer, note = _within_budget(scorer, sources, budget)
    said = ", and ".join(filter(None, [*notes, note]))
    return scorer, attrs | {"approximated": {score: said} if said else {}}


def _within_budget(scorer: Scorer, sources: np.ndarray, budget: float) -> tuple[Scorer, str]:
    """The scorer, exact if the budget allows; and, if it does not, a sentence that says so."""
    if not isinstance(scorer, Walk):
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
    if isinstance(scorer, PlainRule):
        return np.maximum(*(scores_at(part, source, target, runner) for part in scorer))
    return walk_scores(scorer, source, target, runner)
