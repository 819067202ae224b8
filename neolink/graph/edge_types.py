"""A table of edges with types: which rows are links, and what the ends of the others are.

The links' keys say who is a node. An end of another type is a node too if its keys are like theirs,
as a viewed product is, and otherwise a thing outside the graph, as a category is.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from neolink.checks import check_names, listed
from neolink.errors import InputError
from neolink.graph.conditions import evaluate_condition
from neolink.graph.context import REJECTED, Context, coincide
from neolink.graph.keys import ENDS, Keys, column, exact_keys
from neolink.graph.links import pair_ids

THING = "thing"
# "source" and "target" are a user-item graph's sides. Any other graph's nodes are all "source".
Sides: TypeAlias = tuple[str, str]
Coded: TypeAlias = tuple[np.ndarray, pd.Index]  # an end's column: a code for each row, and the keys

_LEAST_LIKENESS_OF_NUMBERS = 0.2  # Small numbers equal some keys by chance.
_CLEARLY_MORE = 1.5


class EdgeSchema(NamedTuple):
    """What the user calls the parts of an edge, so that later events can be given alike."""

    rel: tuple[str, ...] = ()  # the types that are links
    columns: Mapping[str, Any] = {}  # by role: source, target, type, time, weight or cost
    rel_where: str | None = None  # if it is a condition on a table's rows


def rows_by_type(
    frame: pd.DataFrame, type: Any, rel: Any, rel_where: str | None
) -> tuple[np.ndarray, dict[str, np.ndarray], tuple[str, ...]]:
    """The numbers of the rows that are links, those of each other type, and the links' types."""
    links, others, predicted = np.arange(len(frame)), {}, tuple(map(_name, listed(rel)))
    if type is None and predicted:
        raise InputError("rel chooses among types. Name their column with type (--type).")
    if type is not None:
        codes, names = type_codes(column(frame, type))
        if not predicted and len(names) > 1:
            shown = ", ".join(map(repr, sorted(names)[:20]))
            raise InputError(f"Name the type to predict with rel (--rel): {type!r} holds {shown}.")
        check_names("type", predicted, names)
        predicted = predicted or tuple(names)
        links = np.flatnonzero(np.isin(names, predicted)[codes])
        rows = pd.Series(codes).groupby(codes).indices
        others = {name: rows[code] for code, name in enumerate(names) if name not in predicted}
    if rel_where is not None:
        met = evaluate_condition(frame.iloc[links], "rel_where", rel_where).to_numpy()
        if len(links) and not met.any():
            raise InputError(f"None of the {len(links):,} edges meets rel_where={rel_where!r}.")
        links, others[REJECTED] = links[met], links[~met]
    return links, others, predicted


def type_codes(types: pd.Series) -> tuple[np.ndarray, list[str]]:
    """A code for each row, and each code's type as text."""
    if missing := types.isna().sum():
        raise InputError(f"{missing:,} edges have no type in the column {types.name!r}.")
    codes, values = pd.factorize(types)
    merged, names = pd.factorize(pd.Index(list(map(_name, values)), dtype=object))
    return merged[codes], list(names)


def _name(type: Any) -> str:
    return str(exact_keys([type])[0])


class TypedEdges:
    """The rows of the types that are not links, with the side of the graph that each end is on."""

    def __init__(
        self,
        frame: pd.DataFrame,
        ends: Mapping[str, Coded],
        links: np.ndarray,
        others: Mapping[str, np.ndarray],
        bipartite: bool,
        listed_nodes: pd.Index,
    ):
        self._frame, self._ends, self._others = frame, ends, others
        self._links = np.r_[links, others[REJECTED]] if REJECTED in others else links
        self._bipartite = bipartite
        self._known = {end: self._keys(self._links, end) for end in ENDS}
        if not bipartite:
            self._sides = self._one_kind(listed_nodes)
            return
        if listed_nodes.nlevels > 1:
            label, key = (listed_nodes.get_level_values(level) for level in (0, -1))
            self._known = {end: _united([self._known[end], key[label == end]]) for end in ENDS}
        self._sides = {name: self._user_item(name, rows) for name, rows in others.items()}

    def node_keys(self) -> dict[str, pd.Index]:
        """The keys of the nodes that the rows name, by side."""
        return {
            side: exact_keys(_united([self._keys(self._links, side), *self._on(side)]))
            for side in ENDS
        }

    def context(
        self, keys: Keys, times: Mapping[str, np.ndarray | None]
    ) -> tuple[dict[str, Context], pd.Index]:
        """The events by type, and the keys of their things."""
        things = _united(self._on(THING))
        things = things[np.argsort(things.astype(str))]
        context = {}
        for name, rows in self._others.items():
            numbers = []
            for end, side in zip(ENDS, self._sides[name], strict=True):
                codes, given = self._ends[end]
                used, place = np.unique(codes[rows], return_inverse=True)
                if side == THING:
                    numbers.append(len(keys) + things.get_indexer(given[used])[place])
                else:
                    numbers.append(keys.find(given[used], side)[place])
            context[name] = Context(numbers[0], numbers[1], times.get(name))
        return context, things

    def notes(self) -> tuple[str, ...]:
        """How the types were read, where that is not as the links are."""
        words = {"source": "users", "target": "items"} if self._bipartite else {"source": "nodes"}
        words[THING] = "things outside the graph"
        usual = ENDS if self._bipartite else ("source", "source")
        by_sides: dict[Sides, list[str]] = {}
        for name in sorted(self._sides):
            by_sides.setdefault(self._sides[name], []).append(repr(name))
        return tuple(
            f"By their keys, the rows of {', '.join(names)} lead from {words[sides[0]]} to "
            f"{words[sides[1]]}."
            for sides, names in by_sides.items()
            if sides != usual
        )

    def _keys(self, rows: np.ndarray, end: str) -> pd.Index:
        codes, keys = self._ends[end]
        return exact_keys(keys[np.flatnonzero(np.bincount(codes[rows], minlength=len(keys)))])

    def _on(self, side: str) -> list[pd.Index]:
        return [
            self._keys(rows, end)
            for name, rows in self._others.items()
            for end, its_side in zip(ENDS, self._sides[name], strict=True)
            if its_side == side
        ]

    def _one_kind(self, listed_nodes: pd.Index) -> dict[str, Sides]:
        """A key names one node, so an end that shares a key with the nodes consists of nodes."""
        nodes = _united([*self._known.values(), listed_nodes])
        things = {
            (name, end): self._keys(rows, end)
            for name, rows in self._others.items()
            for end in ENDS
        }
        while joined := [each for each, keys in things.items() if _shared(keys, nodes)]:
            nodes = _united([nodes, *map(things.pop, joined)])

        def side(name: str, end: str) -> str:
            return THING if (name, end) in things else "source"

        return {name: (side(name, "source"), side(name, "target")) for name in self._others}

    def _user_item(self, name: str, rows: np.ndarray) -> Sides:
        """Users and items may share keys, so rows that often repeat links are taken first."""
        (source, _), (target, _) = self._ends.values()
        link_ids = pair_ids(source[self._links], target[self._links])
        stated = [self._stated(name, rows, end) for end in ENDS]
        if name == REJECTED or (not any(stated) and coincide(source[rows], target[rows], link_ids)):
            return ENDS
        likeness = [self._likeness(self._keys(rows, end)) for end in ENDS]
        first, second = (
            said or _likeliest(like, end)
            for said, like, end in zip(stated, likeness, ENDS, strict=True)
        )
        if not stated[0] and second == THING != first:
            fewer, more = sorted(likeness[0].values())
            if _CLEARLY_MORE * fewer > more:
                raise InputError(
                    f"The sources of the type {name!r} could be users or items, which share keys. "
                    "Add a column source_label that says 'source' (a user) or 'target' (an item) "
                    "in its rows, or give users and items different keys."
                )
        return first, second

    def _stated(self, name: str, rows: np.ndarray, end: str) -> str | None:
        if f"{end}_label" not in self._frame:
            return None
        labels = column(self._frame, f"{end}_label").iloc[rows].dropna().unique()
        if len(labels) > 1:
            raise InputError(f"The rows of the type {name!r} differ in their {end}_label.")
        return None if not len(labels) else labels[0] if labels[0] in ENDS else THING

    def _likeness(self, keys: pd.Index) -> dict[str, float]:
        """For each side, the Jaccard score of its keys and these."""
        least = _LEAST_LIKENESS_OF_NUMBERS if keys.dtype.kind in "iuf" else 0
        likeness = {}
        for side, known in self._known.items():
            shared = _shared(keys, known)
            score = shared / (len(keys) + len(known) - shared)
            likeness[side] = score if score > least else 0
        return likeness


def _likeliest(likeness: Mapping[str, float], usual: str) -> str:
    best = max(likeness, key=lambda side: likeness[side] * (_CLEARLY_MORE if side == usual else 1))
    return best if likeness[best] else THING


def _shared(keys: pd.Index, known: pd.Index) -> int:
    return int(np.sum(known.get_indexer(keys) >= 0))


def _united(parts: list[pd.Index]) -> pd.Index:
    """As objects where the types differ, since appending would round large integers."""
    parts = [part for part in parts if len(part)] or [pd.Index([], dtype=object)]
    if len({part.dtype for part in parts}) > 1:
        parts = [part.astype(object) for part in parts]
    return parts[0].append(parts[1:]).unique()
