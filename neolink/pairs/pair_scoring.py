"""`pair_scores`: a table of classic scores for given pairs, or for every link."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from neolink.checks import check_names
from neolink.graph import Graph, links_of
from neolink.graph.keys import Pairs
from neolink.pairs.common_neighbor_scores import OVERLAPS, overlaps
from neolink.pairs.distances import distances
from neolink.pairs.katz import check_katz_options, katz_scores, plan_katz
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
    check_katz_options(beta, max_length)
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
        columns["preferential_attachment"] = links.both.degrees[source] * links.both.degrees[target]
    if "distance" in names:
        columns["distance"] = distances(links, source, target, runner)
    table = graph.keys.pair_table(source, target, **{name: columns[name] for name in names})
    table.attrs = attrs
    return table


def check_scores(scores: str | Iterable[str] | None) -> list[str]:
    """The distinct names, in order. An unknown one is an error."""
    return check_names("pair score", DEFAULT_SCORES if scores is None else scores, SCORES)
