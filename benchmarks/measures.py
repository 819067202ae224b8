"""Node measures against igraph, NetworKit and rustworkx, and the error of sampling.

Each side's time is one call on a graph that it has already built, and building has a row of its
own. neolink's graph is new for each call, which includes any renumbering and labelling the result.

To keep the run to minutes, a slow call is timed once, a peer that trails far behind sits out, and
the slowest exact searches run on a part of the graph. The output names the peers and the parts.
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
from benchmarks.harness import Bench, DisagreementError, check_agreement
from benchmarks.measure_peers import PEERS, Call, igraph_of, networkit_of
from neolink.measures import MEASURES
from neolink.measures.spectral import spectral_radius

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
BY_PATHS = ("closeness", "harmonic", "betweenness")
PATH_TARGETS = {
    "ego_facebook": (10, 2, 4),
    "ca_condmat_lcc": (10, 2, 4),
    "wiki_vote": (4, 2, 4),
    "lastfm_lightgcn": (4, 2, 4),
    "seal_power": (2, 2, 2),
    "vis_coauthors": (2, 2, 2),
    "road_sydney": (2, 2, 2),
}
OTHERS = (
    *("degree", "pagerank", "eigenvector", "katz_centrality", "hits"),
    *("clustering", "core_number", "components"),
)
_AGREEMENT = 1e-4  # Loose, so that a peer which stops iterating early still counts.
_QUICK_NODES = 5000
_TRIAL_NODES = 1200
_MOST_ROAD_NODES = 10_000  # On all of them, each peer takes minutes for each measure.
_HOPELESS = 2  # times as long in the trial as a peer that has been counted
_FAR_BEHIND = {  # Its power iteration crawls there.
    ("caida_routers", "eigenvector"): "rustworkx",
    ("ego_twitter", "eigenvector"): "rustworkx",
}


def run(bench: Bench) -> None:
    nk.setNumberOfThreads(bench.threads)
    for dataset in filter(bench.wants, GRAPHS):
        graph = bench.graph(dataset, **GRAPHS[dataset])
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            _race_building(bench, dataset, graph)
            _race_others(bench, dataset, graph)
            if dataset in PATH_TARGETS:
                _race_paths(bench, dataset, graph)
        if dataset == "ego_twitter":
            _measure_defaults(bench, dataset, graph)


def _race_building(bench: Bench, dataset: str, graph: nl.Graph) -> None:
    """neolink starts from the file's rows; the peers are given distinct links by node number."""
    links = graph.links
    given = links.n, links.source, links.target, links.directed
    ours = bench.time(partial(bench.graph, dataset, **GRAPHS[dataset]))
    builders = {"igraph": igraph_of, "NetworKit": networkit_of}
    seconds = {name: bench.time(partial(build, *given)).seconds for name, build in builders.items()}
    bench.compare("building the graph", dataset, ours.seconds, seconds)


def _race_others(bench: Bench, dataset: str, graph: nl.Graph) -> None:
    alpha = 0.5 / spectral_radius(graph.links)
    peers = _peers(graph, alpha)
    options = {"katz_centrality": {"alpha": alpha}, "clustering": {"n_jobs": bench.threads}}
    for measure in OTHERS:
        if measure in peers:
            compute = partial(MEASURES[measure], **options.get(measure, {}))
            compute(graph)  # compiles
            ours = bench.time(compute, partial(_fresh, graph))
            if slow := _FAR_BEHIND.get((dataset, measure)):
                print(f"  {slow} sits out {measure}: it is known to be over 10x slower here.")
                del peers[measure][slow]
            seconds = _race(bench, measure, ours.result, peers[measure], trial={})
            bench.compare(measure, dataset, ours.seconds, seconds, target=2)


def _race_paths(bench: Bench, dataset: str, whole: nl.Graph) -> None:
    small = _part(whole, _TRIAL_NODES)
    trials = _peers(small)
    for measure, target in zip(BY_PATHS, PATH_TARGETS[dataset], strict=True):
        size = _MOST_ROAD_NODES if dataset == "road_sydney" else whole.n_nodes
        if bench.quick or measure == "harmonic":  # It is the same search as closeness.
            size = _QUICK_NODES
        graph = _part(whole, size) if size < whole.n_nodes else whole
        name = dataset if graph is whole else f"{dataset}, {size:,} nodes"
        compute = partial(MEASURES[measure], exact=True, n_jobs=bench.threads)
        compute(small)  # compiles
        ours = bench.time(compute, partial(_fresh, graph), patience=1)
        rivals, trial = _peers(graph)[measure], _try(bench, trials[measure])
        seconds = _race(bench, measure, ours.result, rivals, trial)
        bench.compare(measure, name, ours.seconds, seconds, target)


def _peers(graph: nl.Graph, alpha: float = 0) -> dict[str, dict[str, Call]]:
    """By measure, then by peer."""
    found = defaultdict(dict)
    for name, calls in PEERS.items():
        for measure, call in calls(graph.links, alpha).items():
            found[measure][name] = call
    return dict(found)


def _try(bench: Bench, calls: dict[str, Call]) -> dict[str, float]:
    return {name: bench.time(call.compute, patience=0.1).seconds for name, call in calls.items()}


def _race(
    bench: Bench,
    measure: str,
    ours: Any,
    rivals: dict[str, Call],
    trial: dict[str, float],
) -> dict[str, float]:
    """The seconds of each peer that agrees with `ours`. The best in the trial goes first."""
    seconds: dict[str, float] = {}
    for name in sorted(rivals, key=lambda name: trial.get(name, 0)):
        lag = trial.get(name, 0) / min((trial.get(peer, inf) for peer in seconds), default=inf)
        if lag > _HOPELESS:
            print(f"  {name} sits out {measure}: {lag:.1f}x slower on {_TRIAL_NODES:,} nodes.")
            continue
        call = rivals[name]
        try:
            theirs = bench.time(call.compute, call.fresh, patience=0.5)
            check_agreement(measure, ours, call.convert(theirs.result), _AGREEMENT)
            seconds[name] = theirs.seconds
        except (DisagreementError, FailedToConverge) as error:
            print(f"  {name} is not counted. {error}")
    if not seconds:
        raise DisagreementError(f"No peer confirms {measure}.")
    return seconds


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
    return graph.with_links(replace(graph.links).indexed())


def _part(graph: nl.Graph, size: int) -> nl.Graph:
    """The nodes nearest to the one of highest degree, and the links among them."""
    links = graph.links
    near = breadth_first_order(links.both.matrix(), links.both.degrees.argmax())[0][:size]
    edges = graph.edges.assign(source=links.source, target=links.target)
    edges = edges[np.isin(links.source, near) & np.isin(links.target, near)]
    roles = {role: role for role in ("weight", "cost") if role in edges}
    return nl.Graph.from_edges(edges, directed=graph.directed, **roles)
