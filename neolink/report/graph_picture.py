"""The picture of the graph: size by a centrality, colour by cluster, suggestions dashed."""

import numpy as np

from neolink.report.disc_layout import arrange
from neolink.report.html_tags import INK, MUTED, Markup, Picture, picture, readable, shorten, tag
from neolink.report.report_tables import ReportTables
from neolink.report.shown_nodes import strongest_ties

WIDTH, HEIGHT = 860, 660
_MARGIN = 34
_FONT = 12
_MOST_SUGGESTIONS = 25
_FIRST_LABELS = 45
_FIRST_LABELS_WIDTH = 3_200  # of all together, in pixels
_ZOOMS = (1, 2, 4, 8)


def draw_graph(tables: ReportTables) -> tuple[Picture, str]:
    """The picture, and a few sentences on what it shows and leaves out."""
    drawn = tables.shown.drawn
    ties, n_links = strongest_ties(tables.graph.links, drawn)
    points, radii = _place(tables, ties)
    suggested = _best_suggestions(tables)
    colours = tables.colours(drawn)
    layers = [
        _links(points, ties, tables.cluster[drawn], colours),
        _lines(
            points,
            suggested,
            stroke=INK,
            stroke_width="1.2",
            stroke_dasharray="5 3",
            class_="suggested",
        ),
        tag("g", class_="focus"),
        _nodes(points, radii, colours, tables.are_items(drawn)),
        _labels(points, radii, tables.names(drawn), tables.cluster[drawn]),
    ]
    summary = _summary(tables, int(ties.sum()) // 2, n_links, len(suggested))
    return picture(WIDTH, HEIGHT, summary, *layers), summary


def _place(tables: ReportTables, ties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres and radii in pixels. A node's area grows with its centrality."""
    drawn = tables.shown.drawn
    values = np.nan_to_num(tables.measures[tables.size].to_numpy()[drawn], posinf=0, neginf=0)
    values = values - values.min()
    radii = 0.24 + 0.7 * np.sqrt(values / (values.max() or 1))
    points = arrange(ties, tables.cluster[drawn], radii + 0.22, WIDTH / HEIGHT)
    low = complex((points.real - radii).min(), (points.imag - radii).min())
    span = complex((points.real + radii).max(), (points.imag + radii).max()) - low
    scale = min((WIDTH - 2 * _MARGIN) / span.real, (HEIGHT - 2 * _MARGIN) / span.imag, 120)
    centred = (points - low - span / 2) * scale + complex(WIDTH, HEIGHT) / 2
    return centred, radii * min(scale, 8 + scale / 3, 19)


def _best_suggestions(tables: ReportTables) -> np.ndarray:
    """Pairs of places among the drawn nodes: the best, but not all to one hub."""
    place = np.full(tables.graph.n_nodes, -1)
    place[tables.shown.drawn] = np.arange(len(tables.shown.drawn))
    lists = tables.suggestions
    lists = lists[(place[lists["source"]] >= 0) & (place[lists["target"]] >= 0)]
    best = lists.sort_values("score", ascending=False, kind="stable")
    best = best.drop_duplicates("source").drop_duplicates("target")
    pairs = np.sort(place[best[["source", "target"]].to_numpy(int)], axis=1)
    first = np.sort(np.unique(pairs, axis=0, return_index=True)[1])
    return pairs[first[:_MOST_SUGGESTIONS]]


def _lines(points: np.ndarray, pairs: np.ndarray, **style: str) -> Markup:
    steps = "".join(
        f"M{a.real:.1f} {a.imag:.1f}L{b.real:.1f} {b.imag:.1f}" for a, b in points[pairs]
    )
    return tag("path", d=steps, fill="none", vector_effect="non-scaling-stroke", **style)


def _links(points: np.ndarray, ties: np.ndarray, cluster: np.ndarray, colours: list[str]) -> Markup:
    pairs = np.argwhere(np.triu(ties))
    inside = cluster[pairs[:, 0]] == cluster[pairs[:, 1]]
    colour = np.array(colours)[pairs[:, 0]]
    faintness = np.clip(55 / max((~inside).sum(), 1), 0.06, 0.4)
    return tag(
        "g",
        _lines(points, pairs[~inside], stroke=MUTED, stroke_opacity=f"{faintness:.2f}"),
        *(
            _lines(points, pairs[inside & (colour == shade)], stroke=shade, stroke_opacity="0.38")
            for shade in dict.fromkeys(colours)
        ),
        class_="links",
    )


def _nodes(points: np.ndarray, radii: np.ndarray, colours: list[str], items: np.ndarray) -> Markup:
    shapes = []
    for point, radius, colour, is_item in zip(points, radii, colours, items, strict=True):
        if is_item:
            corner, side = point - 0.9 * radius * (1 + 1j), 1.8 * radius
            shapes.append(
                tag("rect", x=corner.real, y=corner.imag, width=side, height=side, fill=colour)
            )
        else:
            shapes.append(tag("circle", cx=point.real, cy=point.imag, r=radius, fill=colour))
    return tag("g", *shapes, stroke="white", stroke_width="0.8", class_="nodes")


def _labels(points: np.ndarray, radii: np.ndarray, names: list[str], cluster: np.ndarray) -> Markup:
    """Each label carries the least zoom at which it covers no more important one."""
    names = [shorten(name, 24) for name in names]
    half_widths = np.array([sum(map(_letter_width, name)) for name in names]) * _FONT / 2
    x = np.clip(points.real, half_widths + 2, WIDTH - half_widths - 2)
    zooms = _least_zooms(x, points.imag, radii, half_widths, cluster)
    labels = [
        tag(
            "text",
            names[node],
            x=x[node] if zooms[node] == 1 else points[node].real,
            y=points[node].imag,
            dy=f"{-(radii[node] + 3) / _FONT:.2f}em",
            data_zoom=zooms[node],
            display=None if zooms[node] == 1 else "none",
        )
        for node in range(len(names))
    ]
    halo = {"stroke": "white", "stroke_width": "0.28em", "stroke_linejoin": "round"}
    style = {"font_size": _FONT, "text_anchor": "middle", "paint_order": "stroke"}
    return tag("g", *labels, class_="labels", **halo, **style)


def _letter_width(letter: str) -> float:
    return 1.0 if ord(letter) >= 0x2E80 else 0.72 if letter.isupper() else 0.58


def _least_zooms(
    x: np.ndarray, y: np.ndarray, radii: np.ndarray, half_widths: np.ndarray, cluster: np.ndarray
) -> np.ndarray:
    order = np.argsort(-radii, kind="stable")
    leaders = np.sort(np.unique(cluster[order], return_index=True)[1])[: _FIRST_LABELS // 3]
    order = np.concatenate([order[leaders], np.delete(order, leaders)])
    zooms = np.full(len(x), 2 * _ZOOMS[-1])
    for zoom in _ZOOMS:
        top = y * zoom - radii
        padding = 14 if zoom == 1 and len(x) > 2 * _FIRST_LABELS else 3
        for node in order[zooms[order] > zoom]:
            shown = zooms <= zoom
            width = 2 * half_widths[shown].sum()
            if max(shown.sum() / _FIRST_LABELS, width / _FIRST_LABELS_WIDTH) >= zoom**2:
                break
            beside = abs(x - x[node]) * zoom < half_widths + half_widths[node] + padding
            if not (shown & beside & (abs(top - top[node]) < _FONT + padding)).any():
                zooms[node] = zoom
    return zooms


def _summary(tables: ReportTables, n_ties: int, n_links: int, n_suggested: int) -> str:
    graph, n_drawn = tables.graph, len(tables.shown.drawn)
    nodes = f"All {n_drawn:,} nodes"
    if n_drawn < graph.n_nodes:
        nodes = f"A sample: {n_drawn:,} of the best-connected of {graph.n_nodes:,} nodes"
    links = f"the {n_links:,} links among them"
    if n_ties < n_links:
        links = f"each one's strongest ties ({n_ties:,} of {links})"
    sentences = [f"{nodes}, with {links}.", f"Size shows {readable(tables.size)}."]
    if len(tables.cluster_names):
        sentences.append("Colour shows the cluster.")
    if graph.bipartite:
        sentences.append("Users are round and items square.")
    if graph.directed:
        sentences.append("Links are drawn and counted without their direction.")
    if n_suggested:
        sentences.append(f"Dashed: {n_suggested} of the best suggestions among these nodes.")
    return " ".join(sentences)
