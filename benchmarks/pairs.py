"""Pair scores for all edges, and each node's best pairs, beside NetworKit, igraph and scipy."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import igraph
import networkit
import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy.lib.stride_tricks import sliding_window_view

import neolink as nl
from benchmarks.harness import Bench, check_agreement

DATASETS = ("ego_facebook", "ca_condmat_lcc", "email_enron", "caida_routers", "ego_twitter")
SLOWEST = "ego_twitter"
NETWORKIT_INDICES = {
    "common_neighbors": networkit.linkprediction.CommonNeighborsIndex,
    "jaccard": networkit.linkprediction.JaccardIndex,
    "adamic_adar": networkit.linkprediction.AdamicAdarIndex,
}
K = 10
BLOCK_ROWS = 1000


def run(bench: Bench) -> None:
    networkit.setNumberOfThreads(bench.threads)
    warm = nl.Graph.from_edges(pd.DataFrame({"source": [0, 1], "target": [1, 2]}))
    nl.pair_scores(warm, max_length=3)
    nl.top_pairs(warm, "adamic_adar")
    for dataset in DATASETS:
        if bench.wants(dataset) and not (bench.quick and dataset == SLOWEST):
            peers = Peers(bench.graph(dataset), bench.threads)
            for score in NETWORKIT_INDICES:
                compare_edge_scores(bench, dataset, score, peers.edge_scorers(score))
            if dataset != SLOWEST:  # There the cube is nearly dense, and takes many minutes.
                short_katz = {"scipy": partial(peers.short_katz, 0.001)}
                compare_edge_scores(bench, dataset, "katz", short_katz, beta=0.001, max_length=3)
            compare_top_pairs(bench, dataset, peers)


def compare_edge_scores(
    bench: Bench, dataset: str, score: str, peers: dict[str, Callable], **options: float
) -> None:
    ours = bench.time(
        partial(nl.pair_scores, scores=score, n_jobs=bench.threads, **options),
        partial(bench.graph, dataset),
    )
    seconds = {}
    for peer, work in peers.items():
        seconds[peer], values = bench.time(work)
        if peer == "networkit":  # Unpacking its answer is left out of its time.
            values = [value for _, value in values]
        check_agreement(f"{score}, {peer}", ours.result[score], values)
    bench.compare(f"{score} of all edges", dataset, ours.seconds, seconds, target=3)


def compare_top_pairs(bench: Bench, dataset: str, peers: "Peers") -> None:
    """Only scipy can list the best pairs without scoring, and holding, all of them.

    It is spared what neolink's time includes: breaking ties by key, and the table of keys.
    """
    ours = bench.time(
        partial(nl.top_pairs, score="adamic_adar", k=K, n_jobs=bench.threads),
        partial(bench.graph, dataset),
    )
    seconds = {}
    for peer, select in {"scipy by row": best_by_row, "scipy padded": best_by_padding}.items():
        seconds[peer], scores = bench.time(partial(peers.top_adamic_adar, select))
        check_agreement(f"top_pairs, {peer}", ours.result.score, scores)
    bench.compare("top_pairs", dataset, ours.seconds, seconds, target=10)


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


class Peers:
    """Each peer's own form of a graph, built outside the timings."""

    def __init__(self, graph: "nl.Graph", threads: int):
        links = graph.links
        self.threads = threads
        self.pairs = list(zip(links.source.tolist(), links.target.tolist(), strict=True))
        self.matrix = links.both.matrix()
        self.upper = sp.triu(self.matrix, format="csr")
        self.degrees = links.both.degrees
        self.igraph = igraph.Graph(links.n, self.pairs)
        self.networkit = networkit.Graph(links.n)
        for pair in self.pairs:
            self.networkit.addEdge(*pair)

    def edge_scorers(self, score: str) -> dict[str, Callable]:
        scorers = {
            "networkit": lambda: NETWORKIT_INDICES[score](self.networkit).runOn(self.pairs),
            "scipy": partial(self.overlap, score),
        }
        if score == "jaccard":
            scorers["igraph"] = lambda: self.igraph.similarity_jaccard(
                pairs=self.pairs, loops=False
            )
        return scorers

    def overlap(self, score: str) -> np.ndarray:
        """From the two ends' rows, which is quicker than from the matrix's square."""
        source, target = self.upper.tocoo().coords
        worth = self._worth() if score == "adamic_adar" else np.ones(len(self.degrees))

        def block(edges: slice) -> np.ndarray:
            return self.matrix[source[edges]].multiply(self.matrix[target[edges]]) @ worth

        sums = self._in_blocks(block, len(source), 10 * BLOCK_ROWS)
        if score == "jaccard":
            return sums / (self.degrees[source] + self.degrees[target] - sums)
        return sums

    def short_katz(self, beta: float) -> np.ndarray:
        def block(rows: slice) -> np.ndarray:
            edges, near = self.upper[rows].tocoo(), self.matrix[rows]
            two = near @ self.matrix
            walks = beta**2 * two + beta**3 * (two @ self.matrix)
            return beta + walks.multiply(edges).tocsr()[edges.coords] if edges.nnz else np.zeros(0)

        return self._in_blocks(block, len(self.degrees), BLOCK_ROWS // 5)

    def top_adamic_adar(self, select: Callable) -> np.ndarray:
        weighted = sp.diags_array(self._worth()) @ self.matrix
        barred = self.matrix + sp.eye_array(len(self.degrees), format="csr")

        def block(rows: slice) -> np.ndarray:
            scores = self.matrix[rows] @ weighted
            return select(scores - scores.multiply(barred[rows]))

        return self._in_blocks(block, len(self.degrees), BLOCK_ROWS)

    def _worth(self) -> np.ndarray:
        return 1 / np.log(np.maximum(self.degrees, 2))

    def _in_blocks(self, block: Callable, count: int, size: int) -> np.ndarray:
        """scipy's sparse routines release the GIL, so it gets the same threads."""
        slices = [slice(start, start + size) for start in range(0, count, size)]
        with ThreadPoolExecutor(self.threads) as pool:
            return np.concatenate(list(pool.map(block, slices)))
