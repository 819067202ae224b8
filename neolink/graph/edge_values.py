"""Turning the user's weights, costs and times into checked numbers."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neolink.errors import InputError
from neolink.graph.links import Events, Links, pair_ids

_WANTED = {
    "weight": "a number, 0 or more",
    "cost": "a number above 0",
    "time": "all numbers or all ISO dates like 2024-02-01",
}
_DISLIKES = (
    " If those are dislikes or returns, leave them out of the links with rel_where (--rel-where),"
    " a condition that a link must meet: the model then learns from them too."
)
_PER_SECOND = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
# Where each way of writing a time puts recent dates. Epochs run from 1980 to 2050.
_TIME_UNITS = {
    "years": (1800, 2100),
    "yyyymmdd": (18000101, 21001231),
    **{unit: (3.15e8 * scale, 2.53e9 * scale) for unit, scale in _PER_SECOND.items()},
}


def of_edges(role: str, column: pd.Series) -> np.ndarray:
    """The edges' "weight", "cost" or "time", with NaN where one lacks it. Most must have it.

    Dates and ISO 8601 text become seconds since 1970, UTC. Errors use the Series' name.
    """
    values = with_gaps(role, column)
    gaps = np.isnan(values)
    if 2 * gaps.sum() > len(gaps):
        raise InputError(
            f"{gaps.sum():,} of {len(gaps):,} edges have a missing value as their {role} "
            f"{column.name!r}, too many to fill in. Give them one, or do without: leave out "
            f"--{role} ({role}= in Python), and any column {role!r} of your own cypher."
        )
    return values


def with_gaps(role: str, column: pd.Series) -> np.ndarray:
    """`of_edges`, where any number of the values may be missing."""
    values = _read(role, column)
    gaps = np.isnan(values)
    gaps[gaps] = _is_blank(column[gaps])
    _refuse(role, column, ~np.isfinite(values) & ~gaps)
    return values


def of_context(column: pd.Series, links: Links, type: str) -> np.ndarray | None:
    """The times of another type's events, with NaN for gaps. They must be in the links' unit, or
    every one of them would fall on the same side of any cut."""
    if links.events.time is None:
        return None
    times = with_gaps("time", column.rename(f"{column.name} of {type}"))
    ours, theirs = (each[each > 0] for each in (links.events.time, times))
    if len(ours) and len(theirs):
        _in_one_unit(np.r_[ours, theirs], f"{column.name} of the links and of {type}")
        low, high = min(ours.max(), theirs.max()), max(ours.min(), theirs.min())
        if high > max(10 * low, _TIME_UNITS["seconds"][0]):  # A counter, beside dates.
            raise InputError(
                f"The times {column.name!r} mix units: the links have ones like {ours[0]:.15g}, "
                f"and {type} like {theirs[0]:.15g}. Convert them to one unit."
            )
    return times


def strengths(column: pd.Series) -> np.ndarray:
    """Weights with no gaps."""
    return _complete("weight", column)


def instant(value: Any, name: str) -> float:
    """One time, on the scale of the edges' times."""
    return float(_complete("time", pd.Series([value], name=name))[0])


def fill_gaps(
    events: Events, names: Mapping[str, Any], directed: bool
) -> tuple[Events, tuple[str, ...]]:
    """The events with a value in each gap, and a sentence on each role that had any.

    `names` maps the roles that the events have to the user's names for them.
    """
    notes, linking = [], events.source != events.target
    for role, name in names.items():
        values = getattr(events, role)
        gaps = np.isnan(values)
        if not gaps.any():
            continue
        usual = np.nanmin(values) if role == "time" else np.nanmedian(values)
        how = "the oldest" if role == "time" else f"the median, {usual:.6g}"
        # A link has its first time and its least cost, which a guess must not undercut.
        guesses = values[gaps] if role == "weight" else _least_of_link(events, values, directed)
        if (~np.isnan(guesses) & linking[gaps]).any():
            how += f", unless a repeat of the same link has a {role}"
        guesses = np.nan_to_num(guesses, nan=usual)
        if role == "time" and events.group is not None:  # A split must not cut through a group.
            guesses = pd.Series(guesses).groupby(events.group[gaps]).transform("min").to_numpy()
        filled = values.copy()
        filled[gaps] = guesses
        events = events._replace(**{role: filled})
        if count := (gaps & linking).sum():
            notes.append(
                f"No {role} {name!r} on {count:,} of {linking.sum():,} edges: each counts as {how}."
            )
    return events, tuple(notes)


def plain_iso(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Dates as Neo4j and Java write them, in the ISO 8601 that pandas and Arrow read.

    A zone's name gives way to its offset, in whole minutes. Nanoseconds go: they would confine a
    column to the years 1677 to 2262.
    """
    if pc.any(pc.ends_with(text, "]")).as_py():
        text = pc.replace_substring_regex(text, r"(Z|[+-]\d\d:?\d\d(?::\d\d)?)\[.*\]$", r"\1")
    if pc.any(pc.ends_with(text, "]")).as_py():  # A name with no offset before it.
        cells = [cell and _with_offset(cell) for cell in text.to_pylist()]
        text = pa.chunked_array([cells], text.type)
    return pc.replace_substring_regex(text, r"(:\d\d\.\d{6})\d+|([+-]\d\d:\d\d):\d\d$", r"\1\2")


def _with_offset(text: str) -> str:
    local, _, zone = text.removesuffix("]").partition("[")
    try:
        return datetime.fromisoformat(local).replace(tzinfo=ZoneInfo(zone)).isoformat()
    except (ValueError, LookupError, OSError):  # It names no zone, or none that exists.
        return text


def _least_of_link(events: Events, values: np.ndarray, directed: bool) -> np.ndarray:
    """For each gap, the least value among its link's repeats, or NaN."""
    source, target = events.source, events.target
    if not directed:
        source, target = np.minimum(source, target), np.maximum(source, target)
    least = pd.Series(values).groupby(pair_ids(source, target), sort=False).transform("min")
    return least.to_numpy()[np.isnan(values)]


def _complete(role: str, column: pd.Series) -> np.ndarray:
    values = _read(role, column)
    _refuse(role, column, ~np.isfinite(values))
    return values


def _read(role: str, column: pd.Series) -> np.ndarray:
    """NaN stands for a value that is missing or unfit for the role."""
    if role == "time":
        return _times(column)
    values = _numbers(column)
    values[values <= 0 if role == "cost" else values < 0] = np.nan
    return values


def _times(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "M":
        return _seconds(pd.to_datetime(column, utc=True))
    if pd.api.types.is_numeric_dtype(column):
        return _in_one_unit(_numbers(column), column.name)
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    numbers = _numbers(pd.Series(distinct))
    rest = pd.Series(distinct)[np.isnan(numbers)].dropna()
    text = plain_iso(pa.chunked_array([rest.astype(str).tolist()], pa.string())).to_pandas()
    dates = np.full(len(distinct), np.nan)
    dates[rest.index] = _seconds(pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce"))
    numbers, dates = numbers[codes], dates[codes]
    # Years and epochs are not on the scale of dates, so the rarer kind is the fault.
    if np.isfinite(numbers).sum() > np.isfinite(dates).sum():
        return _in_one_unit(numbers, column.name)
    return dates


def _seconds(dates: pd.Series) -> np.ndarray:
    since_1970 = dates.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")
    return since_1970 / np.timedelta64(1, "s")


def _in_one_unit(times: np.ndarray, name: Any) -> np.ndarray:
    """The times, unless they gather in the ranges of two units, with next to nothing between."""
    positive = times[(times > 0) & np.isfinite(times)]
    if not len(positive) or positive.max() < 100 * positive.min():
        return times
    fitting = {unit: _could_be(unit, positive) for unit in _TIME_UNITS}
    others = positive[~np.any(list(fitting.values()), axis=0)]
    found = []
    for unit, fits in fitting.items():
        # A counter passes through a unit's range too, but it goes on just above it.
        top = _TIME_UNITS[unit][1]
        if fits.sum() > ((others > top) & (others < 30 * top)).sum():
            found.append(f"{fits.sum():,} look like {unit} ({positive[fits][0]:.0f})")
    if len(found) > 1 and 2 * len(others) < len(positive):
        raise InputError(
            f"The times {name!r} mix units, so their order is wrong: {' and '.join(found)}. "
            "Convert them to one unit, or leave out --time (time= in Python)."
        )
    return times


def _could_be(unit: str, times: np.ndarray) -> np.ndarray:
    low, high = _TIME_UNITS[unit]
    fits = (times >= low) & (times <= high)
    inside = times[fits]
    if unit == "yyyymmdd":
        month, day = np.divmod(inside % 10_000, 100)
        fits[fits] = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    elif unit in _PER_SECOND:  # But not a day of January 1970 in the next finer unit.
        fits[fits] = inside % (86_400_000 * _PER_SECOND[unit]) != 0
    return fits


def _numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "Mm":
        return np.full(len(column), np.nan)
    return pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan, copy=True)


def _is_blank(column: pd.Series) -> np.ndarray:
    blank = column.isna().to_numpy(copy=True)
    blank[~blank] = [isinstance(value, str) and not value.strip() for value in column[~blank]]
    return blank


def _refuse(role: str, column: pd.Series, bad: np.ndarray) -> None:
    if bad.any():
        example = column[bad].head(1).tolist()[0]
        shown = "a missing value" if pd.isna(example) is True else repr(example)
        negative = role == "weight" and (_numbers(column[bad]) < 0).any()
        raise InputError(
            f"The {role} {column.name!r} must be {_WANTED[role]}, but {bad.sum():,} of "
            f"{len(column):,} values are not; for example {shown}.{_DISLIKES * int(negative)}"
        )
