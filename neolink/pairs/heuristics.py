"""Each source's best targets by one classic score, with no training.

Only Katz follows weights, and only it and popularity follow directions.
"""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from neolink.errors import unknown_name
from neolink.graph.links import Adjacency, Links
from neolink.graph.rules import Rules
from neolink.pairs.best_pairs import ScoredPairs, join
from neolink.pairs.katz import katz_walk, plan_katz
from neolink.pairs.overlaps import neighbor_worth
from neolink.pairs.pair_groups import split_nodes
from neolink.pairs.popularity import Product, Queuer, queues
from neolink.pairs.walk_lists import (
    WORK_PER_PLACE,
    Walker,
    nobody,
    walk_chunks,
    walk_scores,
    walk_work,
)
from neolink.pairs.walk_sums import UNBOUNDED, Walk
from neolink.runtime.runner import Runner

HEURISTICS = (
    "common_neighbors",
    "jaccard",
    "adamic_adar",
    "resource_allocation",
    "katz",
    "rooted_pagerank",
    "rp3beta",
    "popularity",
)
RANKINGS = (*HEURISTICS, "preferential_attachment")
STEP_VISITS = 50_000
WALK_BUDGET = 1e10  # links followed, over all sources

Scorer: TypeAlias = Walk | Product
Lister: TypeAlias = Walker | Queuer

_LEAST_STEP_VISITS = 1_000


def lister(scorer: Scorer, rules: Rules, linked: Adjacency) -> Lister:
    """What makes the lists of a score, under the rules and without `linked`."""
    if isinstance(scorer, Product):
        return Queuer(scorer, queues(scorer.end, rules), rules, linked)
    return Walker(scorer, rules, linked, nobody(len(rules.tenant)))


def heuristic(
    links: Links, name: str, visits: int = STEP_VISITS, exact: bool | None = None
) -> Scorer:
    """A score by name. One that looks past two hops follows about `visits` links in each step.

    `exact` is as for `plan_katz`.
    """
    both, ones = links.both, np.ones(links.n)
    degrees = both.degrees.astype(np.float64)
    per_link = 1 / np.maximum(degrees, 1)
    second = np.array([0.0, 1.0])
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
            return Product(ones, links.into.degrees.astype(np.float64))
        case "preferential_attachment":
            return Product(degrees, degrees)
    raise unknown_name("score to rank by", name, RANKINGS)


def best_targets(
    links: Links,
    rules: Rules,
    score: str | Scorer,
    sources: np.ndarray,
    k: int,
    runner: Runner,
    *,
    include_linked: bool = False,
) -> ScoredPairs:
    """Source, target and score: each source's best `k` allowed targets with a score above 0.

    Sources keep their order. Within one, the best come first and ties go by node number.
    """
    return join(
        stream_targets(links, rules, score, sources, k, runner, include_linked=include_linked)
    )


def stream_targets(
    links: Links,
    rules: Rules,
    score: str | Scorer,
    sources: np.ndarray,
    k: int,
    runner: Runner,
    *,
    include_linked: bool = False,
) -> Iterator[ScoredPairs]:
    """`best_targets`, a few sources at a time."""
    scorer = heuristic(links, score) if isinstance(score, str) else score
    sources = np.asarray(sources, np.int32)
    sources = sources[rules.sources[sources]]
    linked = nobody(links.n) if include_linked else links.out
    k = min(k, links.n)
    if isinstance(scorer, Product):
        chunks = split_nodes(sources, np.full(len(sources), WORK_PER_PLACE * k))
    else:
        chunks = walk_chunks(scorer, sources, k)
    return runner.map(lister(scorer, rules, linked).lists, (k,), chunks, "Ranking")


def within_budget(scorer: Scorer, sources: np.ndarray, budget: float) -> tuple[Scorer, str]:
    """The scorer, exact if the budget allows; and, if it does not, a sentence that says so."""
    if isinstance(scorer, Product):
        return scorer, ""
    walk = scorer._replace(visits=UNBOUNDED)
    links, widest = len(walk.adjacency.indices), int(walk.adjacency.degrees.max(initial=0))
    plainly_cheap = len(walk.steps) == 1 or (
        len(walk.steps) == 2 and links * (widest + 1) <= budget
    )
    if plainly_cheap or walk_work(walk)[sources].sum() <= budget:
        return walk, ""
    affordable = budget / len(sources) / (len(walk.steps) - 1)
    visits = int(np.clip(round(affordable, -3), _LEAST_STEP_VISITS, STEP_VISITS))
    note = f"each step from a source followed only its heaviest {visits:,} links or so"
    return walk._replace(visits=visits), note


def scores_at(scorer: Scorer, source: np.ndarray, target: np.ndarray, runner: Runner) -> np.ndarray:
    """The score of each pair, at the cost of one walk from each different source."""
    if isinstance(scorer, Product):
        return scorer.start[source] * scorer.end[target]
    return walk_scores(scorer, source, target, runner)
