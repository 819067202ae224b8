"""Node measures against igraph, NetworKit and rustworkx, and the error of sampling.

Each side's time is one default call on a graph that it has built and not yet used; building has a
row of its own. A peer's tolerance is tightened only if its default answer disagrees, and the row
then names it. A call that takes neolink under 20 ms has no row. One of under 0.1 s must keep up
with the fastest peer, and a longer one must be twice as fast.

To keep the run to minutes, a slow call is timed once, a peer that trails far behind sits out, and
exact searches run on a part of a large graph. The output names the peers and the parts.
"""

import warnings
from collections import defaultdict
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

import networkit as nk
import numpy as np
from rustworkx import FailedToConverge
from scipy.sparse.csgraph import breadth_first_order

import neolink as nl
from benchmarks.harness import Bench, DisagreementError, Timing, check_agreement
from benchmarks.measure_peers import PEERS, Call, igraph_of, networkit_of
from neolink.measures import MEASURES

GRAPHS: dict[str, dict[str, Any]] = {
    "ego_facebook": {},
    "ca_condmat_lcc": {},
    "ego_twitter": {},
    "caida_routers": {},
    "seal_power": {},
    "wiki_vote": {"directed": True},
    "slashdot0902": {"directed": True},
    "lastfm_lightgcn": {"bipartite": True},
    "vis_coauthors": {"weight": "weight"},
    "road_sydney": {"directed": True, "cost": "weight"},
}
LARGEST = ("ego_twitter", "caida_routers", "slashdot0902")  # No exact search is raced on them.
BY_PATHS = ("closeness", "betweenness")  # Harmonic centrality is the same search as closeness.
OTHERS = (
    *("degree", "pagerank", "eigenvector", "katz_centrality", "hits"),
    *("clustering", "core_number", "components"),
)
_LEAST_SECONDS = 0.02
_SECONDS_TO_BE_TWICE_AS_FAST = 0.1
_AGREEMENT = 1e-4  # Loose, so that a peer which stops iterating early still counts.
_TOLERANCES = [10.0**-digits for digits in range(7, 16)]
_MOST_SEARCHED_NODES = 8000  # Beyond that a peer takes minutes, except for closeness by hops.
_QUICK_NODES = 3000
_TRIAL_NODES = 1200
_HOPELESS = 2  # times as long in the trial as a peer that has been counted


def run(bench: Bench) -> None:
    nk.setNumberOfThreads(bench.threads)
    for dataset in filter(bench.wants, GRAPHS):
        graph = bench.graph(dataset, **GRAPHS[dataset])
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            _race_building(bench, dataset, graph)
            _race_others(bench, dataset, graph)
            if dataset not in LARGEST:
                _race_paths(bench, dataset, graph)
        if dataset == "ego_twitter":
            _measure_defaults(bench, dataset, graph)


def _race_building(bench: Bench, dataset: str, graph: nl.Graph) -> None:
    """neolink starts from the file's rows; the peers are given distinct links by node number."""
    ours = bench.time(partial(bench.graph, dataset, **GRAPHS[dataset]), patience=0.5)
    if ours.seconds < _LEAST_SECONDS:
        return
    links = graph.links
    given = links.n, links.source, links.target, links.directed
    seconds = {
        name: bench.time(partial(build, *given), patience=0.5).seconds
        for name, build in {"igraph": igraph_of, "NetworKit": networkit_of}.items()
    }
    bench.compare("building the graph", dataset, ours.seconds, seconds)


def _race_others(bench: Bench, dataset: str, graph: nl.Graph) -> None:
    peers = _peers(graph)
    for measure in filter(peers.__contains__, OTHERS):
        options = {"n_jobs": bench.threads} if measure == "clustering" else {}
        compute = partial(MEASURES[measure], **options)
        compute(graph)  # compiles
        ours = bench.time(compute, partial(_fresh, graph))
        if ours.seconds >= _LEAST_SECONDS:
            _race(bench, measure, dataset, ours, peers[measure], trial={})


def _race_paths(bench: Bench, dataset: str, whole: nl.Graph) -> None:
    small = _part(whole, _TRIAL_NODES)
    for measure in BY_PATHS:
        by_hops = measure == "closeness" and whole.links.cost is None
        size = _QUICK_NODES if bench.quick else whole.n_nodes if by_hops else _MOST_SEARCHED_NODES
        graph = _part(whole, size) if size < whole.n_nodes else whole
        name = dataset if graph is whole else f"{dataset}, {size:,} nodes"
        compute = partial(MEASURES[measure], exact=True, n_jobs=bench.threads)
        compute(small)  # compiles
        ours = bench.time(compute, partial(_fresh, graph), patience=1)
        if ours.seconds >= _LEAST_SECONDS:
            trial = {
                peer: bench.time(call.compute, call.fresh, patience=0.1).seconds
                for peer, call in _peers(small)[measure].items()
            }
            _race(bench, measure, name, ours, _peers(graph)[measure], trial)


def _peers(graph: nl.Graph) -> dict[str, dict[str, Call]]:
    """By measure, then by peer."""
    found = defaultdict(dict)
    for name, calls in PEERS.items():
        for measure, call in calls(graph.links).items():
            found[measure][name] = call
    return dict(found)


def _race(
    bench: Bench,
    measure: str,
    dataset: str,
    ours: Timing,
    peers: dict[str, Call],
    trial: dict[str, float],
) -> None:
    """Record `ours` against each peer that agrees with it. The best in the trial goes first."""
    seconds: dict[str, float] = {}
    best_in_trial = inf
    for name in sorted(peers, key=lambda name: trial.get(name, 0)):
        if (lag := trial.get(name, 0) / best_in_trial) > _HOPELESS:
            print(f"  {name} sits out {measure}: {lag:.1f}x slower on {_TRIAL_NODES:,} nodes.")
            continue
        try:
            fastest = min(seconds.values(), default=inf)
            taken, tolerance = _time_to_agree(bench, measure, ours.result, peers[name], fastest)
        except (DisagreementError, FailedToConverge) as error:
            print(f"  {name} is not counted. {error}")
            continue
        seconds[f"{name} (tol {tolerance:g})" if tolerance else name] = taken
        best_in_trial = min(best_in_trial, trial.get(name, inf))
    if not seconds:
        raise DisagreementError(f"No peer confirms {measure}.")
    target = 2 if ours.seconds >= _SECONDS_TO_BE_TWICE_AS_FAST else 1
    bench.compare(measure, dataset, ours.seconds, seconds, target)


def _time_to_agree(
    bench: Bench, measure: str, ours: Any, call: Call, fastest: float
) -> tuple[float, float | None]:
    """The seconds of the default call, or else at the loosest tolerance that agrees; and that one.

    Tightening stops once the peer is slower than the `fastest` that has agreed.
    """
    for tolerance in [None, *_TOLERANCES] if call.iterative else [None]:
        compute = partial(call.compute, tol=tolerance) if tolerance else call.compute
        theirs = bench.time(compute, call.fresh, patience=0)
        try:
            check_agreement(measure, ours, call.convert(theirs.result), _AGREEMENT)
        except DisagreementError as error:
            failure = error
            if theirs.seconds > fastest:
                break
            continue
        if theirs.seconds < 1:
            theirs = bench.time(compute, call.fresh, patience=0.5)
        return theirs.seconds, tolerance
    raise DisagreementError(f"After {theirs.seconds:.3g} s, {failure}")


def _measure_defaults(bench: Bench, dataset: str, graph: nl.Graph) -> None:
    """The time of the default table, and how near sampling comes to the exact values."""
    seconds, table = bench.time(
        partial(nl.centralities, n_jobs=bench.threads), partial(_fresh, graph)
    )
    note = " ".join(f"{name}: {how}" for name, how in table.attrs["approximated"].items())
    bench.figure("five default measures", dataset, seconds, unit=" s", note=note)
    sampled = {"closeness": nl.closeness(graph, samples=1024, n_jobs=bench.threads)}
    if not bench.quick:
        sampled["betweenness"] = table["betweenness"]
    for measure, estimate in sampled.items():
        exact = MEASURES[measure](graph, exact=True, n_jobs=bench.threads)
        top = exact.nlargest(100).index
        error = (estimate / exact - 1).abs()
        overall = (estimate - exact).abs().sum() / exact.sum()
        note = f"mean error {error[top].mean():.2%} in the top 100; total error {overall:.2%}"
        overlap = len(top.intersection(estimate.nlargest(100).index))
        bench.figure(f"sampled {measure}, top 100", dataset, overlap, 95, note=note)


def _fresh(graph: nl.Graph) -> nl.Graph:
    """As `Graph.from_edges` leaves it: with its adjacency, and nothing else derived."""
    return replace(graph, links=replace(graph.links).indexed())


def _part(graph: nl.Graph, size: int) -> nl.Graph:
    """The nodes nearest to the one of highest degree, and the links among them."""
    links = graph.links
    near = breadth_first_order(links.both.matrix(), links.both.degrees.argmax())[0][:size]
    edges = graph.edges.assign(source=links.source, target=links.target)
    edges = edges[np.isin(links.source, near) & np.isin(links.target, near)]
    roles = {role: role for role in ("weight", "cost") if role in edges}
    return nl.Graph.from_edges(edges, directed=graph.directed, **roles)
