"""The report: its pictures, and the page that holds them."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from functools import cached_property
from html import escape
from importlib import resources
from string import Template
from typing import Any

import numpy as np
import pandas as pd

from neolink.checks import check_frame, listed
from neolink.graph import Graph
from neolink.report import bar_charts
from neolink.report.graph_picture import draw_graph
from neolink.report.html_tags import FAINT, Markup, Picture, join, number, readable, shorten, tag
from neolink.report.report_tables import COLOURS, ReportTables
from neolink.report.search_index import search_data
from neolink.runtime.atomic_files import FilePath, replacing

_METRICS = {
    "ndcg": "NDCG",
    "precision": "Precision",
    "recall": "Recall",
    "mrr": "MRR",
    "hits": "Hits",
    "auc": "AUC",
    "average_precision": "Average precision",
    "coverage": "Coverage",
}
_MOST_CENTRAL = 10
_MOST_NOTES = 30


class Report:
    """A graph and its results as one offline page. A notebook shows it, or any of its `pictures`.

    `centralities` and `clusters` are indexed by key. `size` is the centrality that sizes nodes,
    by default PageRank, and `caption` the node attribute that names them. `suggestions` need only
    cover `report_nodes(graph)`. `calibration` defaults to the one in `evaluation.attrs`.
    `importance` is indexed by feature. What is not given is left out of the page.
    """

    def __init__(
        self,
        graph: Graph,
        *,
        centralities: pd.DataFrame,
        size: str | None = None,
        clusters: pd.Series | None = None,
        suggestions: pd.DataFrame | None = None,
        evaluation: pd.DataFrame | None = None,
        calibration: pd.DataFrame | None = None,
        importance: pd.Series | None = None,
        caption: str | None = None,
        title: str = "Graph report",
        notes: Sequence[str] = (),
    ):
        self._tables = ReportTables(graph, centralities, size, clusters, suggestions, caption)
        self._evaluation = None if evaluation is None else check_frame("evaluation", evaluation)
        self._title = shorten(title, 200)
        self._notes = listed(notes)
        for table in (centralities, evaluation):
            approximated = {} if table is None else table.attrs.get("approximated", {})
            self._notes += [f"{readable(name)}: {how}" for name, how in approximated.items()]
        drawing, self._summary = draw_graph(self._tables)
        self.pictures: dict[str, Picture] = {"graph": drawing}
        if evaluation is not None:
            self.pictures["evaluation"] = bar_charts.comparison_chart(evaluation)
            if calibration is None:
                calibration = pd.DataFrame(evaluation.attrs.get("calibration"))
        if calibration is not None and len(check_frame("calibration", calibration)):
            self.pictures["calibration"] = bar_charts.calibration_chart(calibration)
        if importance is not None and len(importance):
            self.pictures["importance"] = bar_charts.importance_chart(importance)

    def save(self, path: FilePath) -> None:
        """Write the page, whole or not at all."""
        with replacing(path) as temporary:
            temporary.write_bytes(self.html.encode())

    @cached_property
    def html(self) -> str:
        tables, graph = self._tables, self._tables.graph
        data, n_searchable = search_data(tables)
        script = _asset("report.js")
        reach = f"Search all {graph.n_nodes:,} nodes"
        if n_searchable < graph.n_nodes:
            reach = f"Search covers a sample: {n_searchable:,} of the best-connected nodes"
        kind = "User-item" if graph.bipartite else "Directed" if graph.directed else "Undirected"
        return Template(_asset("report.html")).substitute(
            title=join([self._title]),
            facts=f"{kind} graph · {graph.n_nodes:,} nodes · {graph.n_edges:,} links",
            drawing=self.pictures["graph"].svg,
            summary=join([self._summary]),
            legend=_legend(tables),
            reach=reach,
            central=_most_central(tables, n_searchable),
            sections=join(self._sections()),
            style=_asset("report.css"),
            data=data,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )

    def _repr_html_(self) -> str:
        return (
            '<iframe sandbox="allow-scripts" style="width:100%;height:900px;border:0" '
            f'srcdoc="{escape(self.html)}"></iframe>'
        )

    def _sections(self) -> Iterable[Markup]:
        if self._evaluation is not None:
            attrs = self._evaluation.attrs
            split = shorten(attrs["split"], 600).rstrip(".") + ". " if "split" in attrs else ""
            depth = f" at {attrs['k']}" if "k" in attrs else ""
            yield _section(
                "The model beside the heuristics",
                f"{split}Bars show NDCG{depth}, which is 1 when every list begins with the hidden "
                "links. Lines show 95% intervals.",
                tag(
                    "div",
                    self.pictures["evaluation"].svg,
                    _metrics(self._evaluation),
                    class_="pair",
                ),
                wide=True,
            )
        if "calibration" in self.pictures:
            yield _section(
                "Calibration",
                "Suggestions in bands, from the highest scores to the lowest. A score is a fair "
                "probability if the share found among the hidden links is near the share expected.",
                self.pictures["calibration"].svg,
            )
        if "importance" in self.pictures:
            yield _section(
                "Feature importance",
                "The features that the model leans on most, with each one's share.",
                self.pictures["importance"].svg,
            )
        if self._notes:
            notes = (tag("li", shorten(note, 600)) for note in self._notes[:_MOST_NOTES])
            yield _section("Notes", "", tag("ul", *notes), wide=True)


def _asset(name: str) -> str:
    return (resources.files(__package__) / "assets" / name).read_text("utf-8")


def _section(heading: str, explanation: str, content: Markup, wide: bool = False) -> Markup:
    parts = tag("h2", heading), tag("p", explanation), content
    return tag("section", *parts, class_="card wide" if wide else "card")


def _table(headings: Iterable[str], rows: Iterable[Iterable[Any]]) -> Markup:
    head = tag("tr", *(tag("th", heading) for heading in headings))
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("div", tag("table", tag("thead", head), tag("tbody", *body)), class_="scroll")


def _metrics(evaluation: pd.DataFrame) -> Markup:
    table = bar_charts.best_methods(evaluation).filter(list(_METRICS)).astype(float)
    best = table.max()

    def cell(metric: str, value: float) -> str:
        text = number(value) if metric == "hits" or np.isnan(value) else f"{value:.3f}"
        return tag("b", text) if value == best[metric] else text

    rows = ([readable(name), *map(cell, table, row)] for name, row in table.iterrows())
    return _table(["Method", *map(_METRICS.__getitem__, table)], rows)


def _swatch(colour: str) -> Markup:
    return tag("i", class_="swatch", style=f"background:{colour}")


def _legend(tables: ReportTables) -> Markup:
    if len(tables.cluster_names) == 0:
        return Markup()
    drawn = tables.cluster[tables.shown.drawn]
    sizes = np.bincount(tables.cluster + 1, minlength=len(tables.cluster_names) + 1)[1:]
    entries = [
        tag("li", _swatch(colour), shorten(name, 30), tag("small", f" ({size:,})"))
        for colour, name, size in zip(
            COLOURS[: drawn.max() + 1], tables.cluster_names, sizes, strict=False
        )
    ]
    if ((drawn < 0) | (drawn >= len(COLOURS))).any():
        entries.append(tag("li", _swatch(FAINT), "others"))
    return tag("ul", tag("li", "Clusters (nodes):"), *entries, class_="legend")


def _most_central(tables: ReportTables, n_searchable: int) -> Markup:
    """The top of the whole graph by the chosen centrality, with a few other measures."""
    names = [tables.size, *tables.measures.columns.drop(tables.size)][:5]
    top = tables.measures.nlargest(_MOST_CENTRAL, tables.size)[names]
    nodes = top.index.to_numpy()
    places = pd.Index(tables.shown.searchable[:n_searchable]).get_indexer(nodes)
    labels = (
        join([_swatch(colour), name if place < 0 else tag("button", name, data_node=place)])
        for name, colour, place in zip(
            tables.names(nodes), tables.colours(nodes), places, strict=True
        )
    )
    rows = ([label, *map(number, row)] for label, row in zip(labels, top.to_numpy(), strict=True))
    return _table(["Node", *map(readable, names)], rows)
