"""Pair scores of all edges, and each node's best pairs, beside NetworKit, igraph and scipy.

Each side starts from its own form of the graph and makes its default call. Whatever else it needs
is timed: the list of edges, the degrees, Katz's β, and for neolink and scipy the adjacency.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import igraph
import networkit
import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.lib.stride_tricks import sliding_window_view
from scipy.sparse.linalg import eigsh

import neolink as nl
from benchmarks.harness import Bench, check_agreement

DATASETS = ("ego_facebook", "email_enron", "caida_routers", "ego_twitter")
SLOWEST = "ego_twitter"
NETWORKIT_INDICES = {
    "common_neighbors": networkit.linkprediction.CommonNeighborsIndex,
    "jaccard": networkit.linkprediction.JaccardIndex,
    "adamic_adar": networkit.linkprediction.AdamicAdarIndex,
}
K = 10  # the default of `top_pairs`
BLOCK_ROWS = 1000
PATIENCE = 1  # seconds, after which a call is not repeated
UNJUDGED_SECONDS, BRIEF_SECONDS = 0.02, 0.1


def run(bench: Bench) -> None:
    networkit.setNumberOfThreads(bench.threads)
    warm = nl.Graph.from_edges(pd.DataFrame({"source": [0, 1], "target": [1, 2]}))
    nl.pair_scores(warm, exact=False)
    nl.top_pairs(warm, "adamic_adar")
    for dataset in DATASETS:
        if not bench.wants(dataset) or (bench.quick and dataset == SLOWEST):
            continue
        peers = Peers(bench.graph(dataset), bench.threads)
        for score in (*NETWORKIT_INDICES, "katz"):
            if (score, dataset) != ("katz", SLOWEST):  # scipy's cube would take many minutes.
                ours = partial(nl.pair_scores, scores=score)
                race(bench, dataset, f"{score} of all edges", ours, score, peers.of_edges(score))
        # Only scipy can list the best pairs without scoring, and holding, all of them. It is spared
        # what neolink's time includes: breaking ties by key, and the table of keys.
        selections = {
            "scipy by row": partial(peers.top_adamic_adar, best_by_row),
            "scipy padded": partial(peers.top_adamic_adar, best_by_padding),
        }
        ours = partial(nl.top_pairs, score="adamic_adar")
        race(bench, dataset, "top_pairs", ours, "score", selections)


def race(
    bench: Bench, dataset: str, work: str, ours: Callable, column: str, peers: dict[str, Callable]
) -> None:
    """A brief call has to keep up with the fastest peer, and a longer one to be twice as fast."""
    fresh = partial(bench.graph, dataset)
    seconds, table = bench.time(partial(ours, n_jobs=bench.threads), fresh, PATIENCE)
    if seconds < UNJUDGED_SECONDS:
        return
    theirs = {}
    for peer, call in peers.items():
        theirs[peer], values = bench.time(call, patience=PATIENCE)
        if peer == "networkit":  # Putting its answer in order is left out of its time.
            values = [value for _, value in sorted(values, key=lambda row: sorted(row[0]))]
        check_agreement(f"{work}, {peer}", table[column], values)
    bench.compare(work, dataset, seconds, theirs, target=1 if seconds < BRIEF_SECONDS else 2)


def best_by_row(scores: sp.csr_array) -> np.ndarray:
    """The quicker way for long rows."""
    lists = []
    for row in np.split(-scores.data, scores.indptr[1:-1]):
        best = np.argpartition(row, K)[:K] if len(row) > K else slice(None)
        lists.append(np.sort(row[best]))
    return -np.concatenate(lists)


def best_by_padding(scores: sp.csr_array) -> np.ndarray:
    """Rows of like length at once, since a Python loop over short rows would hold the GIL."""
    lengths = np.diff(scores.indptr)
    widths = 1 << np.ceil(np.log2(np.maximum(lengths, K))).astype(int)
    data, best = np.concatenate([scores.data, np.zeros(widths.max())]), np.zeros((len(lengths), K))
    for width in np.unique(widths):
        alike = np.flatnonzero(widths == width)
        padded = sliding_window_view(data, width)[scores.indptr[alike]]
        padded *= np.arange(width) < lengths[alike, None]
        top = np.take_along_axis(padded, np.argpartition(padded, -K)[:, -K:], axis=1)
        best[alike] = -np.sort(-top)
    return best[best > 0]


def adamic_adar_worth(degrees: np.ndarray) -> np.ndarray:
    return 1 / np.log(np.maximum(degrees, 2))


class Peers:
    """Each peer's own form of a graph, built outside the timings as neolink's is."""

    def __init__(self, graph: "nl.Graph", threads: int):
        links, self.threads = graph.links, threads
        self.upper = sp.triu(links.both.matrix(), format="csr")  # Each edge once, as in a Graph.
        pairs = list(zip(links.source.tolist(), links.target.tolist(), strict=True))
        self.igraph = igraph.Graph(links.n, pairs)
        self.networkit = networkit.Graph(links.n)
        for pair in pairs:
            self.networkit.addEdge(*pair)

    def of_edges(self, score: str) -> dict[str, Callable]:
        """The calls that give this score for every edge."""
        if score == "katz":
            return {"scipy": self.short_katz}
        index = NETWORKIT_INDICES[score]
        calls = {
            "networkit": lambda: index(self.networkit).runOn(list(self.networkit.iterEdges())),
            "scipy": partial(self.overlap, score),
        }
        if score == "jaccard":
            calls["igraph"] = lambda: self.igraph.similarity_jaccard(
                pairs=self.igraph.get_edgelist(), loops=False
            )
        return calls

    def overlap(self, score: str) -> np.ndarray:
        """From the two ends' rows, which is quicker than from the matrix's square."""
        matrix, (source, target) = self.upper + self.upper.T, self.upper.tocoo().coords
        degrees = np.diff(matrix.indptr)
        worth = adamic_adar_worth(degrees) if score == "adamic_adar" else np.ones(len(degrees))

        def block(edges: slice) -> np.ndarray:
            return matrix[source[edges]].multiply(matrix[target[edges]]) @ worth

        sums = self._in_blocks(block, len(source), 10 * BLOCK_ROWS)
        return sums / (degrees[source] + degrees[target] - sums) if score == "jaccard" else sums

    def short_katz(self) -> np.ndarray:
        """To length 3, which is neolink's default on graphs of this size."""
        matrix = self.upper + self.upper.T
        beta = 0.5 / eigsh(matrix, 1, which="LA", tol=1e-10, return_eigenvectors=False)[0]

        def block(rows: slice) -> np.ndarray:
            edges, two = self.upper[rows].tocoo(), matrix[rows] @ matrix
            walks = beta**2 * two + beta**3 * (two @ matrix)
            return beta + walks.multiply(edges).tocsr()[edges.coords] if edges.nnz else np.zeros(0)

        return self._in_blocks(block, matrix.shape[0], BLOCK_ROWS // 5)

    def top_adamic_adar(self, select: Callable) -> np.ndarray:
        matrix = self.upper + self.upper.T
        weighted = sp.diags_array(adamic_adar_worth(np.diff(matrix.indptr))) @ matrix
        barred = matrix + sp.eye_array(matrix.shape[0], format="csr")

        def block(rows: slice) -> np.ndarray:
            scores = matrix[rows] @ weighted
            return select(scores - scores.multiply(barred[rows]))

        return self._in_blocks(block, matrix.shape[0], BLOCK_ROWS)

    def _in_blocks(self, block: Callable, count: int, size: int) -> np.ndarray:
        """scipy's sparse routines release the GIL, so it gets the same threads."""
        slices = [slice(start, start + size) for start in range(0, count, size)]
        with ThreadPoolExecutor(self.threads) as pool:
            return np.concatenate(list(pool.map(block, slices)))
