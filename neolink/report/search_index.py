"""What the page's search knows: for each node its neighbourhood, its list and the reasons.

A neighbourhood holds only the nodes that its own node may see.
"""

import json
import math
from typing import Any

import numpy as np
import pandas as pd

from neolink.graph.link_lookup import are_linked
from neolink.graph.links import Links
from neolink.report.html_tags import Markup, number, readable, shorten
from neolink.report.report_tables import ReportTables

_REASONS = ("common_neighbors", "paths", "jaccard", "adamic_adar")
_MOST_BYTES = 8_000_000
_NEIGHBOURS_SHOWN = 14
_NEIGHBOURS_TRIED = 256
_MOST_MEASURES = 8
_OUT, _IN = 1, 2


def search_data(tables: ReportTables) -> tuple[Markup, int]:
    """JSON that is safe inside a script element, and the number of nodes that can be looked up."""
    searchable = tables.shown.searchable
    entries = _entries(tables)
    count = len(searchable)
    while True:
        data = _gather(tables, searchable[:count], entries[:count])
        text = json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", r"\u003c")
        if (size := len(text.encode())) <= _MOST_BYTES:
            return Markup(text), count
        count = int(count * 0.9 * _MOST_BYTES / size)


def _entries(tables: ReportTables) -> list[dict[str, Any]]:
    links, lists = tables.graph.links, tables.suggestions
    degrees = links.both.degrees
    source, target = lists["source"].to_numpy(), lists["target"].to_numpy()
    details = [[*row, text] for row, text in zip(_details(lists), _phrases(tables), strict=True)]
    entries = []
    for node in tables.shown.searchable:
        start, stop = np.searchsorted(source, [node, node + 1])
        seen = tables.graph.rules.seen_by(node, links.both.neighbors(node))
        neighbours, through = _neighbourhood(links, degrees, seen, target[start:stop])
        entry = {"degree": len(seen), "neighbours": neighbours}
        entry |= {"suggested": target[start:stop], "through": through, "why": details[start:stop]}
        if links.directed:
            here = np.full(len(neighbours), node)
            out, into = links.find(here, neighbours) >= 0, links.find(neighbours, here) >= 0
            entry["ways"] = (_OUT * out + _IN * into).tolist()
        entries.append(entry)
    return entries


def _details(lists: pd.DataFrame) -> list[list[Any]]:
    """For each suggestion: its score, its basis, then `_REASONS`, with null for what is unknown."""
    numbers = lists.reindex(columns=["score", *_REASONS]).astype(float).to_numpy().tolist()
    bases = lists["basis"].tolist() if "basis" in lists else ["links"] * len(lists)
    rounded = ([_short(value) for value in row] for row in numbers)
    return [
        [row[0], shorten(basis, 20), *row[1:]] for row, basis in zip(rounded, bases, strict=True)
    ]


def _phrases(tables: ReportTables) -> list[str]:
    """For each suggestion: its `reason` with the names of its `because`, or nothing."""
    lists, graph = tables.suggestions.reset_index(drop=True), tables.graph
    if "reason" not in lists:
        return [""] * len(lists)
    phrases = lists["reason"].fillna("").map(lambda reason: shorten(reason, 40)).astype(object)
    if "because" in lists and "target_label" not in lists:  # A key alone would be ambiguous.
        keys = lists["because"].explode().dropna()
        nodes = pd.Series(graph.keys.find(keys, "target"), keys.index).loc[lambda found: found >= 0]
        names = pd.Series(tables.names(nodes.to_numpy()), nodes.index, object)
        phrases += (": " + names.groupby(level=0).agg("; ".join)).reindex(lists.index).fillna("")
        seen = graph.rules.sees(lists["source"].to_numpy()[nodes.index], nodes.to_numpy())
        phrases[nodes.index[~seen]] = ""
    return phrases.tolist()


def _short(value: float) -> float | None:
    if not math.isfinite(value):
        return None
    return int(value) if value.is_integer() else float(f"{value:.4g}")


def _neighbourhood(
    links: Links, degrees: np.ndarray, neighbours: np.ndarray, suggested: np.ndarray
) -> tuple[np.ndarray, list[int]]:
    """The neighbours that lead to the most suggestions, and for each suggestion a bit mask of
    those that it is linked to."""
    neighbours = neighbours[np.argsort(-degrees[neighbours], kind="stable")[:_NEIGHBOURS_TRIED]]
    pairs = np.repeat(suggested, len(neighbours)), np.tile(neighbours, len(suggested))
    linked = are_linked(*pairs, links.both).reshape(len(suggested), len(neighbours))
    # Each suggestion has one vote to share, so that one with few mutual neighbours shows them.
    votes = (linked / np.maximum(linked.sum(axis=1, keepdims=True), 1)).sum(axis=0)
    shown = np.argsort(-votes, kind="stable")[:_NEIGHBOURS_SHOWN]
    return neighbours[shown], (linked[:, shown] @ (1 << np.arange(len(shown)))).tolist()


def _gather(
    tables: ReportTables, searchable: np.ndarray, entries: list[dict[str, Any]]
) -> dict[str, Any]:
    """Number the nodes for the page: the drawn, the other searchable, then those only mentioned."""
    mentioned = [entry[part] for entry in entries for part in ("neighbours", "suggested")]
    nodes = pd.unique(np.concatenate([tables.shown.drawn, searchable, *mentioned]).astype(int))
    place = np.zeros(tables.graph.n_nodes, int)
    place[nodes] = np.arange(len(nodes))
    measures = tables.measures.iloc[searchable, :_MOST_MEASURES]
    colour, colours = pd.factorize(np.array(tables.colours(nodes)))
    return {
        "names": tables.names(nodes),
        "keys": tables.keys(searchable),
        "kinds": _kinds(tables, searchable),
        "colours": colours.tolist(),
        "colour": colour.tolist(),
        "isItem": tables.are_items(nodes).astype(int).tolist(),
        "measures": [readable(name) for name in measures],
        "entries": [
            entry
            | {part: place[entry[part]].tolist() for part in ("neighbours", "suggested")}
            | {"measures": [number(value) for value in values]}
            for entry, values in zip(entries, measures.to_numpy().tolist(), strict=True)
        ],
    }


def _kinds(tables: ReportTables, nodes: np.ndarray) -> list[str]:
    """What tells a node from another with its key: its label, or its side."""
    index = tables.graph.keys.index
    if index.nlevels == 1:
        return [""] * len(nodes)
    sides = {"source": "user", "target": "item"}
    return [shorten(sides.get(label, label), 30) for label in index[nodes].get_level_values(0)]
