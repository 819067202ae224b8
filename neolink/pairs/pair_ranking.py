"""`top_pairs`: each node's best targets by one heuristic, or the whole graph's best pairs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from neolink.checks import MAX_BEST_PAIRS, MAX_K, check_count
from neolink.graph import Graph, links_of, source_rows
from neolink.pairs.best_pairs import ScoredPairs, best_pairs, in_batches, join, ranks
from neolink.pairs.katz import check_finite
from neolink.pairs.pair_reasons import Reasons
from neolink.pairs.popularity import ProductScore
from neolink.pairs.quota_lists import ranked_lists
from neolink.pairs.ranking_heuristics import Heuristics, plan_ranking
from neolink.runtime.runner import Runner


def top_pairs(
    graph: Graph,
    score: str,
    k: int = 10,
    n: int | None = None,
    *,
    sources: Any = None,
    include_linked: bool = False,
    beta: float | None = None,
    max_length: int | None = None,
    exact: bool | None = None,
    reasons: bool = False,
    n_jobs: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> pd.DataFrame:
    """`source`, `target`, `score` and `rank`: each node's best `k` unlinked targets by one score.

    With `n`, the best `n` pairs of the whole graph instead, best first, each undirected pair once.
    `rank` counts from 1, within a source or within those `n`. Only pairs that the graph's rules
    allow and that score above 0 appear, and ties go by key. `reasons` adds the columns `reason`
    and `because`, as the model's lists have them.

    `score` is one of `pair_scores` apart from distance, or rooted_pagerank, rp3beta or popularity.
    A user and an item share no neighbours, so rank those by rp3beta, rooted_pagerank or katz.
    Where the graph has what they need, there are also:

    - with directions: onward, same_taste, reciprocal
    - with times: trending, recent_two_hops, recent_three_hops, peers_lately, recent_reciprocal
    - with context such as views: carted_then_viewed; with `include_linked`: bought_most

    >>> graph = Graph.from_edges(pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]}))
    >>> top_pairs(graph, "jaccard", n=5)
      source target  score  rank
    0      a      c    1.0     1
    """
    k = check_count("k", k, MAX_K)
    n = None if n is None else check_count("n", n, MAX_BEST_PAIRS)
    running = {"n_jobs": n_jobs, "progress": progress, "client": client}
    plan = _Ranking(
        graph, score, sources, include_linked, beta, max_length, exact, reasons, **running
    )
    if n is None:
        return plan.table(join(plan.lists(plan.sources, k)))
    best = best_pairs(plan.lists, plan.sources, n, symmetric=not graph.directed)
    return plan.table(best, np.arange(1, len(best[0]) + 1))


def top_pair_batches(
    graph: Graph, score: str, k: int, **options: Any
) -> Iterator[tuple[pd.Index, pd.DataFrame]]:
    """`top_pairs`' lists with their reasons, a part at a time and with the sources asked about.
    There is always a part."""
    k, plan = check_count("k", k, MAX_K), _Ranking(graph, score, **{"reasons": True} | options)
    for asked, chunks in in_batches(plan.lists(plan.sources, k), plan.sources, graph.n_nodes):
        yield graph.keys.index[asked], plan.table(join(chunks))


class _Ranking:
    """The options of `top_pairs`, checked and in terms of node numbers."""

    def __init__(
        self,
        graph: Graph,
        score: str,
        sources: Any = None,
        include_linked: bool = False,
        beta: float | None = None,
        max_length: int | None = None,
        exact: bool | None = None,
        reasons: bool = False,
        **running: Any,
    ):
        links, runner = links_of(graph), Runner(**running)
        self.keys, rules = graph.keys, graph.rules
        self.sources = source_rows(graph, sources)
        allowed = self.sources[rules.sources[self.sources]]
        heuristics, precision = Heuristics(links, graph.context), (beta, max_length, exact)
        scorer, self.attrs = plan_ranking(
            heuristics, score, allowed, *precision, include_linked=include_linked
        )
        self.lists = ranked_lists(graph, scorer, runner, include_linked)
        by_popularity = isinstance(scorer, ProductScore)
        self.reasons = Reasons(graph, by_popularity=by_popularity) if reasons else None
        self.threads = runner.threads

    def table(self, lists: ScoredPairs, rank: np.ndarray | None = None) -> pd.DataFrame:
        source, target, value = lists
        if "beta" in self.attrs:
            check_finite(value, self.attrs["beta"])
        rank = ranks(source) if rank is None else rank
        columns = {"score": value, "rank": rank}
        if self.reasons:
            columns |= self.reasons.columns(self.reasons.members, source, target, self.threads)
        table = self.keys.pair_table(source, target, **columns)
        table.attrs = self.attrs
        return table
