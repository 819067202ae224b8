"""Classic scores of node pairs, and the best unlinked pairs by one of them."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from neolink.checks import MAX_BEST_PAIRS, MAX_K, MAX_LENGTH, check_count, check_names, check_number
from neolink.errors import InputError
from neolink.graph import Graph
from neolink.graph.arguments import links_of, source_rows
from neolink.graph.keys import Pairs
from neolink.pairs import heuristics
from neolink.pairs.best_pairs import ScoredPairs, best_pairs, in_batches, join, ranks
from neolink.pairs.distances import distances
from neolink.pairs.katz import check_finite, katz_scores, katz_walk, plan_katz
from neolink.pairs.overlaps import OVERLAPS, overlaps, preferential_attachment
from neolink.runtime.runner import Runner

SCORES = (*OVERLAPS, "preferential_attachment", "distance", "katz")
DEFAULT_SCORES = ("common_neighbors", "jaccard", "adamic_adar", "katz")


def pair_scores(
    graph: Graph,
    pairs: Pairs | None = None,
    scores: str | Iterable[str] = DEFAULT_SCORES,
    *,
    beta: float | None = None,
    max_length: int | None = None,
    exact: bool | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> pd.DataFrame:
    """`source`, `target` and a column for each score, for `pairs` in order, or for every link.

    With N(u) the neighbours of u in either direction, and d(u) their number:

    - common_neighbors: |N(u) & N(v)|
    - jaccard: |N(u) & N(v)| / |N(u) | N(v)|, or 0 without neighbours
    - adamic_adar, resource_allocation: the sum of 1 / ln d(w), or 1 / d(w), over common neighbours
    - preferential_attachment: d(u) d(v)
    - distance: the length of the shortest path from u to v, infinite without one
    - katz: the sum over l >= 1 of beta^l A^l, up to `max_length` if given. By default `beta` is
      half of 1 / the spectral radius, and is kept in `attrs["beta"]`. Past a work budget the sum
      stops at length 3 unless `exact`, and `attrs["approximated"]` says so.

    Only distance and katz follow directions and weights.

    >>> graph = Graph.from_edges(pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]}))
    >>> pair_scores(graph, [("a", "c")], ["common_neighbors", "adamic_adar"])
      source target  common_neighbors  adamic_adar
    0      a      c                 1     1.442695
    """
    names = check_scores(scores)
    _check_katz_options(beta, max_length)
    links, runner = links_of(graph), Runner(n_jobs, progress, client)
    source, target = (links.source, links.target) if pairs is None else graph.keys.pair_rows(pairs)
    columns: dict[str, np.ndarray] = {}
    attrs: dict[str, Any] = {"approximated": {}}
    if "katz" in names:  # First, because a bad beta should fail before other work.
        n_sources = np.count_nonzero(np.bincount(source))
        katz = plan_katz(links, int(n_sources), beta, max_length, exact)
        columns["katz"] = katz_scores(links, katz, source, target, runner)
        attrs = {"approximated": {"katz": katz.note} if katz.note else {}, "beta": katz.beta}
    if set(names) & set(OVERLAPS):
        columns |= overlaps(links, source, target, names, runner)
    if "preferential_attachment" in names:
        columns["preferential_attachment"] = preferential_attachment(links, source, target)
    if "distance" in names:
        columns["distance"] = distances(links, source, target, runner)
    table = graph.keys.pair_table(source, target, **{name: columns[name] for name in names})
    table.attrs = attrs
    return table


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
    n_jobs: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> pd.DataFrame:
    """`source`, `target`, `score` and `rank`: each node's best `k` unlinked targets by one score.

    With `n`, the best `n` pairs of the whole graph instead, best first, each undirected pair once.
    `rank` counts from 1, within a source or within those `n`. Only pairs that the graph's rules
    allow and that score above 0 appear, and ties go by key.

    `score` is one of `pair_scores` apart from distance, or rooted_pagerank, rp3beta or popularity.
    A user and an item share no neighbours, so rank those by rp3beta, rooted_pagerank or katz.

    >>> graph = Graph.from_edges(pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]}))
    >>> top_pairs(graph, "jaccard", n=5)
      source target  score  rank
    0      a      c    1.0     1
    """
    k = check_count("k", k, MAX_K)
    n = None if n is None else check_count("n", n, MAX_BEST_PAIRS)
    running = {"n_jobs": n_jobs, "progress": progress, "client": client}
    plan = _Ranking(graph, score, sources, include_linked, beta, max_length, exact, **running)
    if n is None:
        return plan.table(join(plan.lists(plan.sources, k)))
    best = best_pairs(plan.lists, plan.sources, n, symmetric=not graph.directed)
    return plan.table(best, np.arange(1, len(best[0]) + 1))


def top_pair_batches(
    graph: Graph, score: str, k: int, **options: Any
) -> Iterator[tuple[pd.Index, pd.DataFrame]]:
    """`top_pairs`' lists a part at a time, with the sources asked about. There is always a part."""
    k, plan = check_count("k", k, MAX_K), _Ranking(graph, score, **options)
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
        **running: Any,
    ):
        links, runner = links_of(graph), Runner(**running)
        self.keys, rules = graph.keys, graph.rules
        self.sources = source_rows(graph, sources)
        listed = self.sources[rules.sources[self.sources]]
        scorer, self.attrs = plan_ranking(graph, score, listed, beta, max_length, exact)
        self.lists = partial(
            heuristics.stream_targets,
            links,
            rules,
            scorer,
            runner=runner,
            include_linked=include_linked,
        )

    def table(self, lists: ScoredPairs, rank: np.ndarray | None = None) -> pd.DataFrame:
        source, target, value = lists
        if "beta" in self.attrs:
            check_finite(value, self.attrs["beta"])
        rank = ranks(source) if rank is None else rank
        table = self.keys.pair_table(source, target, score=value, rank=rank)
        table.attrs = self.attrs
        return table


def plan_ranking(
    graph: Graph,
    score: str,
    sources: np.ndarray,
    beta: float | None = None,
    max_length: int | None = None,
    exact: bool | None = None,
    budget: float | None = None,
) -> tuple[heuristics.Scorer, dict[str, Any]]:
    """What `top_pairs` ranks these node numbers' targets by, and its result's `attrs`."""
    _check_katz_options(beta, max_length)
    if score == "distance":
        raise InputError("Distance cannot rank pairs: most would tie. Use 'katz' instead.")
    attrs: dict[str, Any] = {}
    notes = []
    if score == "katz":
        katz = plan_katz(graph.links, len(sources), beta, max_length, exact)
        scorer: heuristics.Scorer = katz_walk(graph.links, katz)
        attrs["beta"] = katz.beta
        notes.append(katz.note)
    else:
        scorer = heuristics.heuristic(graph.links, score)
    budget = np.inf if exact else budget or heuristics.WALK_BUDGET
    scorer, note = heuristics.within_budget(scorer, sources, budget)
    said = ", and ".join(filter(None, [*notes, note]))
    return scorer, attrs | {"approximated": {score: said} if said else {}}


def check_scores(scores: str | Iterable[str] | None) -> list[str]:
    """The distinct names, in order. An unknown one is an error."""
    return check_names("pair score", DEFAULT_SCORES if scores is None else scores, SCORES)


def _check_katz_options(beta: object, max_length: object) -> None:
    if beta is not None:
        check_number("beta", beta, positive=True)
    if max_length is not None:
        check_count("max_length", max_length, MAX_LENGTH)
