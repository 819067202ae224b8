"""The user's tables, checked and lined up with the graph's node numbers."""

import numpy as np
import pandas as pd

from neolink.checks import check_frame
from neolink.errors import InputError, unknown_name
from neolink.graph import Graph, links_of
from neolink.graph.keys import column
from neolink.report.html_tags import ACCENT, FAINT, shorten
from neolink.report.shown_nodes import choose_nodes

COLOURS = (
    *("#3b75d1", "#f08a24", "#2fa66a", "#d9485f", "#8e63ce", "#19a7b8"),
    *("#c9a60a", "#e377c2", "#8c5a3c", "#86b817", "#27408b", "#f4a08c"),
)
_LONGEST_LIST = 10
_LONGEST_NAME = 60


class ReportTables:
    """`measures` and `cluster` have a row for each node. Clusters count from 0, by falling number
    of drawn nodes, and -1 is none. `suggestions` are those of searchable nodes, by source and rank.
    """

    def __init__(
        self,
        graph: Graph,
        centralities: pd.DataFrame,
        size: str | None,
        clusters: pd.Series | None,
        suggestions: pd.DataFrame | None,
        caption: str | None,
    ):
        if links_of(graph).n == 0:
            raise InputError("The graph has no nodes to show.")
        numbers = check_frame("centralities", centralities).select_dtypes("number")
        self.measures = measures = _by_node(numbers, graph, "centralities").astype(float)
        if size is None:
            size = "pagerank" if "pagerank" in measures else next(iter(measures), "pagerank")
        if size not in measures:
            raise unknown_name("centrality", size, measures.columns)
        if caption is not None and caption not in graph.nodes:
            raise unknown_name("node property", caption, graph.nodes.columns)
        self.graph, self.size, self.shown = graph, size, choose_nodes(graph.links)
        self.cluster, self.cluster_names = _number_clusters(clusters, graph, self.shown.drawn)
        self.suggestions = _lists(suggestions, graph, self.shown.searchable)
        self.captions = None if caption is None else column(graph.nodes, caption)

    def keys(self, nodes: np.ndarray) -> list[str]:
        keys = self.graph.keys.index[nodes].get_level_values(-1)
        return [shorten(key, _LONGEST_NAME) for key in keys.tolist()]

    def names(self, nodes: np.ndarray) -> list[str]:
        """Each node's caption, or else its key."""
        keys = self.keys(nodes)
        if self.captions is None:
            return keys
        captions = self.captions.iloc[nodes].astype(object).fillna("").tolist()
        names = (shorten(caption, _LONGEST_NAME).strip() for caption in captions)
        return [name or key for name, key in zip(names, keys, strict=True)]

    def colours(self, nodes: np.ndarray) -> list[str]:
        if len(self.cluster_names) == 0:
            return [ACCENT] * len(nodes)
        return [COLOURS[c] if 0 <= c < len(COLOURS) else FAINT for c in self.cluster[nodes]]

    def are_items(self, nodes: np.ndarray) -> np.ndarray:
        return (nodes >= self.graph.links.n_users) & self.graph.bipartite


def _by_node(table: pd.DataFrame, graph: Graph, what: str) -> pd.DataFrame:
    index = graph.keys.index
    if not table.index.equals(index):
        if table.index.has_duplicates or not index.isin(table.index).any():
            raise InputError(f"Index the {what} by the graph's keys, each once.")
        table = table.reindex(index)
    return table.reset_index(drop=True)


def _number_clusters(
    clusters: pd.Series | None, graph: Graph, drawn: np.ndarray
) -> tuple[np.ndarray, pd.Index]:
    if clusters is None:
        return np.full(graph.n_nodes, -1), pd.Index([])
    by_node = _by_node(clusters.astype(object).to_frame(), graph, "clusters").iloc[:, 0]
    codes, names = pd.factorize(by_node)
    sizes = np.bincount(codes[drawn] + 1, minlength=len(names) + 1)[1:]
    order = np.argsort(-sizes, kind="stable")
    return np.append(np.argsort(order), -1)[codes], names[order]


def _lists(suggestions: pd.DataFrame | None, graph: Graph, searchable: np.ndarray) -> pd.DataFrame:
    if suggestions is None:
        suggestions = pd.DataFrame(columns=["source", "target", "score"])
    source, target = graph.keys.pair_rows(check_frame("suggestions", suggestions))
    score = column(suggestions, "score").astype(float)
    lists = suggestions.assign(source=source, target=target, score=score)
    shown = np.isin(source, searchable) & graph.rules.sees(source, target)
    lists = lists[shown].reset_index(drop=True)
    by = ["source", "rank" if "rank" in lists else "score"]
    lists = lists.sort_values(by, ascending=[True, "rank" in lists], kind="stable")
    return lists.groupby("source").head(_LONGEST_LIST)
