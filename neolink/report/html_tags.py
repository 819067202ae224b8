"""Building HTML and SVG in which the user's text stays text."""

import html
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

INK, MUTED, FAINT, ACCENT = "#1d2433", "#5d6779", "#b4bcc9", "#2f6fde"
_CONTROL_CODES = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e]")
_NAMES = {
    "adamic_adar": "Adamic-Adar",
    "jaccard": "Jaccard",
    "katz": "Katz",
    "pagerank": "PageRank",
    "rooted_pagerank": "rooted PageRank",
}


class Markup(str):
    """Text that is already HTML. Any other text is escaped when it is put in a tag."""


@dataclass(frozen=True, repr=False)
class Picture:
    """An SVG image, which a notebook shows."""

    svg: Markup

    def _repr_svg_(self) -> str:
        return str(self.svg)


def tag(name: str, /, *children: Any, **attributes: Any) -> Markup:
    """An element. In attribute names `_` stands for `-`, and None leaves one out."""
    spelt = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escape(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{name}{spelt}>{join(children)}</{name}>")


def join(children: Iterable[Any]) -> Markup:
    return Markup("".join(c if isinstance(c, Markup) else _escape(c) for c in children))


def picture(width: float, height: float, description: str, *children: Markup) -> Picture:
    return Picture(
        tag(
            "svg",
            tag("rect", width="100%", height="100%", fill="white", class_="paper"),
            *children,
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {width:.0f} {height:.0f}",
            width=round(width),
            role="img",
            aria_label=description,
            font_family="system-ui, sans-serif",
            font_size=13,
            fill=INK,
        )
    )


def shorten(value: Any, most: int) -> str:
    text = str(value)
    return _CONTROL_CODES.sub(" ", text if len(text) <= most else text[: most - 1].rstrip() + "…")


def readable(name: Any) -> str:
    """The name of a method, measure or feature, for a reader."""
    return _NAMES.get(name) or shorten(name, 36).replace("_", " ")


def number(value: float) -> str:
    """Three digits that matter, with no exponent for the sizes that measures have."""
    if not math.isfinite(value):
        return "n/a"
    if abs(value) >= 100 or value == int(value):
        return f"{value:,.0f}"
    decimals = 2 - math.floor(math.log10(abs(value)))
    return f"{value:.{decimals}f}" if decimals <= 8 else f"{value:.1e}"


def _escape(value: Any) -> str:
    text = f"{value:.1f}" if isinstance(value, float) else str(value)
    return html.escape(_CONTROL_CODES.sub(" ", text))
