"""Bar charts: the model beside the heuristics, calibration, and feature importance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from neolink.graph.keys import column
from neolink.report.html_tags import (
    ACCENT,
    FAINT,
    INK,
    MUTED,
    Markup,
    Picture,
    picture,
    readable,
    tag,
)

MOST_ROWS = 12
_WIDTH, _BAR, _GAP = 420, 15, 9


class _Bar(NamedTuple):
    value: float
    text: str
    colour: str
    interval: tuple[float, float] | None = None


def best_methods(evaluation: pd.DataFrame) -> pd.DataFrame:
    """The rows that fit on the page, best first. The model is among them, however it did."""
    ndcg = column(evaluation, "ndcg").dropna()
    shown = ndcg.mask(ndcg.index == "model", np.inf).nlargest(MOST_ROWS).index
    return evaluation.loc[shown].sort_values("ndcg", ascending=False, kind="stable")


def comparison_chart(evaluation: pd.DataFrame) -> Picture:
    """Each method's NDCG, best first, with its interval."""
    rows = []
    for method, row in best_methods(evaluation).iterrows():
        value = row["ndcg"]
        interval = row.get("ndcg_low", np.nan), row.get("ndcg_high", np.nan)
        colour = ACCENT if method == "model" else FAINT
        bar = _Bar(value, f"{value:.3f}", colour, interval if all(np.isfinite(interval)) else None)
        rows.append((readable(method), [bar]))
    return _bars("NDCG of the model and the heuristics", rows)


def calibration_chart(calibration: pd.DataFrame) -> Picture:
    """For each band of scores, what the model expected and what came true."""
    bands = zip(
        *(column(calibration, name) for name in ("score", "hit_rate", "pairs")), strict=True
    )
    rows = [
        (
            f"{pairs:,.0f} pairs",
            [_Bar(score, f"{score:.2%} expected", ACCENT), _Bar(rate, f"{rate:.2%} found", FAINT)],
        )
        for score, rate, pairs in bands
    ]
    return _bars("Mean score and hit rate in each band of scores", rows[::-1][:MOST_ROWS])


def importance_chart(importance: pd.Series) -> Picture:
    rows = [
        (readable(feature), [_Bar(share, f"{share:.1%}", ACCENT)])
        for feature, share in importance.nlargest(MOST_ROWS).items()
    ]
    return _bars("The features that matter most", rows)


def _bars(description: str, rows: Sequence[tuple[str, list[_Bar]]]) -> Picture:
    left = 12 + 7.0 * max((len(name) for name, _ in rows), default=0)
    reaches = [_reach(bar) for _, bars in rows for bar in bars]
    longest_text = max((len(bar.text) for _, bars in rows for bar in bars), default=0)
    scale = (_WIDTH - left - 10 - 7 * longest_text) / (max(reaches, default=0) or 1)
    shapes, top = [], 4.0
    for name, bars in rows:
        middle = top + len(bars) * (_BAR + 1) / 2
        shapes.append(tag("text", name, x=left - 8, y=middle + 4, text_anchor="end"))
        for bar in bars:
            shapes += _bar(bar, left, top, scale)
            top += _BAR + 1
        top += _GAP
    return picture(_WIDTH, top, description, *shapes)


def _reach(bar: _Bar) -> float:
    return max(0.0, bar.value, *(bar.interval or ()))


def _bar(bar: _Bar, left: float, top: float, scale: float) -> list[Markup]:
    width, middle = max(0.0, bar.value) * scale, top + _BAR / 2
    text_start = left + _reach(bar) * scale + 6
    shapes = [
        tag("rect", x=left, y=top, width=width, height=_BAR, rx=2, fill=bar.colour),
        tag("text", bar.text, x=text_start, y=middle + 4, font_size=12, fill=MUTED),
    ]
    if bar.interval:
        low, high = (left + max(0.0, end) * scale for end in bar.interval)
        shapes.append(tag("line", x1=low, x2=high, y1=middle, y2=middle, stroke=INK))
    return shapes
