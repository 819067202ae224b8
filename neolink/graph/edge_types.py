"""A table of edges with types: which rows are links, and what the ends of the others are.

The links' keys say who is a node. An end of another type is a node too if its keys are like theirs,
as a viewed product is, and otherwise a thing outside the graph, as a category is.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from neolink.checks import check_names, listed, require
from neolink.errors import InputError
from neolink.graph.conditions import evaluate_condition
from neolink.graph.context import REJECTED, Context, coincide
from neolink.graph.id_sets import distinct
from neolink.graph.key_likeness import jaccard, likeness, n_shared, range_agreement
from neolink.graph.keys import ENDS, Keys, column, exact_keys
from neolink.graph.links import pair_ids

THING = "thing"
# "source" and "target" are a user-item graph's sides. Any other graph's nodes are all "source".
Sides: TypeAlias = tuple[str, str]
Coded: TypeAlias = tuple[np.ndarray, pd.Index]  # an end's column: a code for each row, and the keys

_ONE_KIND = ("source", "source")
_CLEARLY_MORE = 1.5


class EdgeSchema(NamedTuple):
    """What the user calls the parts of an edge, so that later events can be given alike."""

    rel: tuple[str, ...] = ()  # the types that are links
    columns: Mapping[str, Any] = {}  # by role: source, target, type, time, weight or cost
    rel_where: str | None = None  # if it is a condition on a table's rows


def coded_ends(frame: pd.DataFrame, source: Any, target: Any) -> dict[str, Coded]:
    """Looking up text is slow, so each key is then looked up once."""
    ends = dict(zip(ENDS, (column(frame, source), column(frame, target)), strict=True))
    for keys in ends.values():
        if missing := keys.isna().sum():
            raise InputError(f"{missing:,} edges have no key in the column {keys.name!r}.")
    return {end: pd.factorize(keys) for end, keys in ends.items()}


def rows_by_type(
    frame: pd.DataFrame, type: Any, rel: Any, rel_where: str | None
) -> tuple[np.ndarray, dict[str, np.ndarray], tuple[str, ...]]:
    """The numbers of the rows that are links, those of each other type, and the links' types."""
    links, others, predicted = np.arange(len(frame)), {}, type_names(rel)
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
        others = _rows_of_others(codes, names, predicted)
    if rel_where is not None:
        require(isinstance(rel_where, str), "rel_where", "a condition in text", rel_where)
        met = evaluate_condition(frame.iloc[links], "rel_where", rel_where).to_numpy()
        if len(links) and not met.any():
            raise InputError(f"None of the {len(links):,} edges meets rel_where={rel_where!r}.")
        links, others[REJECTED] = links[met], links[~met]
    return links, others, predicted


def _rows_of_others(
    codes: np.ndarray, names: Sequence[str], rel: Sequence[str]
) -> dict[str, np.ndarray]:
    rows = pd.Series(codes).groupby(codes).indices
    return {name: rows[code] for code, name in enumerate(names) if name not in rel}


def type_codes(types: pd.Series) -> tuple[np.ndarray, list[str]]:
    """A code for each row, and each code's type as text."""
    if missing := types.isna().sum():
        raise InputError(f"{missing:,} edges have no type in the column {types.name!r}.")
    codes, values = pd.factorize(types)
    merged, names = pd.factorize(pd.Index(list(map(_name, values)), dtype=object))
    return merged[codes], list(names)


def type_names(types: Any) -> tuple[str, ...]:
    """One type or several, as sorted text."""
    return tuple(sorted(set(map(_name, listed(types)))))


def leading_types(types: pd.Series, rel: Sequence[str]) -> list[str]:
    """The types whose keys say who is a node: those of `rel` that occur, or with no `rel` the
    commonest."""
    codes, names = type_codes(types)
    commonest = pd.Series(np.bincount(codes), names).sort_index().nlargest(1)
    return [name for name in rel if name in names] if rel else list(commonest.index)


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
        self.sides = dict.fromkeys(others, ENDS if bipartite else _ONE_KIND)
        unclear = [name for name in others if name != REJECTED]
        if not bipartite:
            self.sides |= self._one_kind(unclear, listed_nodes)
            return
        if listed_nodes.nlevels > 1:
            label, key = (listed_nodes.get_level_values(level) for level in (0, -1))
            self._known = {end: _united([self._known[end], key[label == end]]) for end in ENDS}
        link_ids = distinct(pair_ids(*(ends[end][0][self._links] for end in ENDS)))
        self.sides |= {name: self._user_item(name, link_ids) for name in unclear}
        self.sides |= dict.fromkeys(self._unattached(), ENDS)

    @classmethod
    def of(
        cls, frame: pd.DataFrame, type: Any, rel: Sequence[str], bipartite: bool, nodes: pd.Index
    ) -> "TypedEdges":
        """For a table with `source` and `target`. Here `rel` may be empty: `nodes` then tell."""
        codes, names = type_codes(column(frame, type))
        links = np.flatnonzero(np.isin(names, rel)[codes])
        ends = coded_ends(frame, *ENDS)
        return cls(frame, ends, links, _rows_of_others(codes, names, rel), bipartite, nodes)

    def node_keys(self) -> dict[str, pd.Index]:
        """The keys of the nodes that the rows name, by side."""
        return {
            side: exact_keys(_united([self._keys(self._links, side), *self._on(side)]))
            for side in ENDS
        }

    def thing_keys(self) -> pd.Index:
        things = _united(self._on(THING))
        return things[np.argsort(things.astype(str))]

    def context(
        self, keys: Keys, times: Mapping[str, np.ndarray | None]
    ) -> tuple[dict[str, Context], pd.Index]:
        """The events by type, and the keys of their things."""
        things, context = self.thing_keys(), {}
        for name, rows in self._others.items():
            numbers = []
            for end, side in zip(ENDS, self.sides[name], strict=True):
                codes, given = self._ends[end]
                used, place = np.unique(codes[rows], return_inverse=True)
                if side == THING:
                    numbers.append(len(keys) + things.get_indexer(exact_keys(given[used]))[place])
                else:
                    numbers.append(keys.find(given[used], side)[place])
            context[name] = Context(numbers[0], numbers[1], times.get(name))
        return context, things

    def notes(self) -> tuple[str, ...]:
        """How the types were read, where that is not as the links are."""
        words = {"source": "users", "target": "items"} if self._bipartite else {"source": "nodes"}
        words[THING] = "things outside the graph"
        usual = ENDS if self._bipartite else _ONE_KIND
        by_sides: dict[Sides, list[str]] = {}
        for name in sorted(self.sides):
            by_sides.setdefault(self.sides[name], []).append(repr(name))
        return tuple(
            f"By their keys, the rows of {', '.join(names)} lead from {words[sides[0]]} to "
            f"{words[sides[1]]}."
            for sides, names in by_sides.items()
            if sides != usual
        )

    def _keys(self, rows: np.ndarray, end: str) -> pd.Index:
        codes, keys = self._ends[end]
        return exact_keys(keys[np.flatnonzero(np.bincount(codes[rows], minlength=len(keys)))])

    def _on(self, side: str, leaving_out: Sequence[str] = ()) -> list[pd.Index]:
        return [
            self._keys(rows, end)
            for name, rows in self._others.items()
            for end, its_side in zip(ENDS, self.sides[name], strict=True)
            if its_side == side and name not in leaving_out
        ]

    def _one_kind(self, names: Sequence[str], listed_nodes: pd.Index) -> dict[str, Sides]:
        """A key names one node, so an end that shares a key with the nodes consists of nodes."""
        nodes = _united([*self._known.values(), listed_nodes])
        stated = {(name, end): self._stated(name, end) for name in names for end in ENDS}
        things = {(name, end): self._keys(self._others[name], end) for name, end in stated}

        def is_node(each: tuple[str, str]) -> bool:
            return stated[each] in ENDS or (not stated[each] and n_shared(things[each], nodes) > 0)

        while joined := list(filter(is_node, things)):
            nodes = _united([nodes, *map(things.pop, joined)])

        def side(name: str, end: str) -> str:
            return THING if (name, end) in things else "source"

        return {name: (side(name, "source"), side(name, "target")) for name in names}

    def _user_item(self, name: str, link_ids: np.ndarray) -> Sides:
        """Users and items may share keys, so rows that often repeat links are taken first."""
        rows = self._others[name]
        stated = [self._stated(name, end) for end in ENDS]
        sources, targets = (self._keys(rows, end) for end in ENDS)
        source, target = (self._ends[end][0][rows] for end in ENDS)
        may_repeat = not any(stated) and range_agreement(targets, len(rows), self._known["target"])
        if may_repeat and coincide(source, target, link_ids):
            return ENDS
        alike = [
            {side: likeness(keys, len(rows), known) for side, known in self._known.items()}
            for keys in (sources, targets)
        ]
        first, second = (
            said or _likeliest(like, end)
            for said, like, end in zip(stated, alike, ENDS, strict=True)
        )
        if not stated[0] and second == THING and all(alike[0].values()):
            first = self._holders(name, sources)
        elif not stated[0] and (first, second) == (THING, "target"):  # Or just the first few users.
            first = "source" if n_shared(sources, self._known["source"]) == len(sources) else THING
        return first, second

    def _holders(self, name: str, keys: pd.Index) -> str:
        """The side that holds a type's things, where its keys fit both: one far better."""
        known = self._known.values()
        if all(n_shared(keys, each) for each in known) and not n_shared(*known):
            raise InputError(
                f"The sources of the type {name!r} are both users and items. Give the users' rows "
                "one type, and the items' rows another."
            )
        misfit = {side: 1 - jaccard(keys, known) for side, known in self._known.items()}
        best, other = sorted(misfit, key=misfit.__getitem__)
        if misfit[other] <= _CLEARLY_MORE * misfit[best] + 0.05:
            raise InputError(
                f"The sources of the type {name!r} could be users or items, which share keys. "
                "Add a column source_label that says 'source' (a user) or 'target' (an item) "
                "in its rows, or give users and items different keys."
            )
        return best

    def _unattached(self) -> list[str]:
        """The types that would join only things to things, none of them a node's. That would say
        nothing, so they are rather about users and items that have no link yet."""
        loose = [name for name, sides in self.sides.items() if sides == (THING, THING)]
        held = _united(self._on(THING, leaving_out=loose))

        def is_held(name: str, end: str) -> bool:
            keys = self._keys(self._others[name], end)
            return bool(self._stated(name, end)) or 2 * n_shared(keys, held) > len(keys)

        return [name for name in loose if not any(is_held(name, end) for end in ENDS)]

    def _stated(self, name: str, end: str) -> str | None:
        if f"{end}_label" not in self._frame:
            return None
        labels = column(self._frame, f"{end}_label").iloc[self._others[name]].dropna().unique()
        if len(labels) > 1:
            raise InputError(f"The rows of the type {name!r} differ in their {end}_label.")
        return labels[0] if len(labels) and labels[0] in (*ENDS, THING) else None


def _likeliest(alike: Mapping[str, float], usual: str) -> str:
    best = max(alike, key=lambda side: alike[side] * (_CLEARLY_MORE if side == usual else 1))
    return best if alike[best] else THING


def _united(parts: list[pd.Index]) -> pd.Index:
    """As objects where the types differ, since appending would round large integers."""
    parts = [part for part in parts if len(part)] or [pd.Index([], dtype=object)]
    if len({part.dtype for part in parts}) > 1:
        parts = [part.astype(object) for part in parts]
    return parts[0].append(parts[1:]).unique()
