"""The one mapping between the user's keys and node numbers."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from neolink.checks import listed
from neolink.errors import InputError, unknown_name

Pairs: TypeAlias = pd.DataFrame | Iterable[tuple[Any, Any]]
ENDS = ("source", "target")
WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,99})(\.0+)?")  # a key in text: 17 or 17.0, not 017
_FLOATS = (float, np.floating)
_LEAST_TELLING_PAIRS = 5  # fewer may fit another reading by chance


def exact_keys(values: Any) -> pd.Index:
    """Keys with each whole float as an integer: JavaScript stores 17 as 17.0.

    Left to itself, pandas would do the reverse, which rounds integers past 2^53.
    """
    keys = pd.Index(values, dtype=getattr(values, "dtype", object), tupleize_cols=False)
    if isinstance(keys, pd.CategoricalIndex):
        keys = pd.Index(np.asarray(keys), tupleize_cols=False)
    if keys.dtype.kind == "f":
        floats = keys.to_numpy(np.float64, na_value=np.nan)
        if ((np.trunc(floats) == floats) & (np.abs(floats) < 2.0**63)).all():
            return keys.astype(np.int64)
    elif keys.dtype != object:
        return keys
    plain = keys.to_numpy(object)
    if any(issubclass(kind, _FLOATS) for kind in set(map(type, plain))):
        keys = pd.Index(list(map(_whole, plain)), dtype=object, tupleize_cols=False)
    return keys.infer_objects() if keys.inferred_type in ("integer", "string") else keys


def _whole(key: Any) -> Any:
    is_whole = isinstance(key, _FLOATS) and key.is_integer() and abs(float(key)) < 2.0**63
    return int(key) if is_whole else key


def distinct_keys(values: Any, what: str) -> pd.Index:
    """The distinct keys among `values`, sorted. Missing keys and mixed types are refused."""
    given = exact_keys(values)
    keys = given.unique()
    if keys.hasnans:
        raise InputError(f"{given.isna().sum():,} of the {what} have no key.")
    typed = keys.infer_objects()
    # Fractions make all the keys floats, unless that would round one.
    keys = keys if typed.dtype.kind == "f" and typed.tolist() != keys.tolist() else typed
    if keys.dtype == object:
        examples = {type(key).__name__: key for key in keys}
        if len(examples) > 1:
            mix = " and ".join(f"{kind} ({key!r})" for kind, key in sorted(examples.items()))
            raise InputError(f"The keys of the {what} mix types: {mix}. Use one type.")
    return keys.sort_values()


class Keys:
    """Nodes are numbered kind by kind, and by key within a kind, so ties break by key.

    `kinds` maps each label to its sorted, distinct keys. In a user-item graph, `item_labels` are
    the last kinds.
    """

    def __init__(self, kinds: Mapping[str, pd.Index], item_labels: Sequence[str] = ()):
        self.kinds, self.item_labels = dict(kinds), tuple(item_labels)
        self._starts = np.cumsum([0, *map(len, self.kinds.values())])
        users = [label for label in kinds if label not in item_labels]
        self._labels = {"source": users, "target": list(item_labels) or users}
        self.n_users = int(self._starts[len(users)]) if item_labels else 0

    def __len__(self) -> int:
        return int(self._starts[-1])

    @cached_property
    def index(self) -> pd.Index:
        """The index of every node table: by key, or by (label, key) with several kinds."""
        if len(self.kinds) == 1:
            return self._plain.rename("key")
        labels = self._label_of(np.arange(len(self)))
        return pd.MultiIndex.from_arrays([labels, self._plain], names=["label", "key"])

    def find(self, keys: Any, end: str = "source", labels: Any = None) -> np.ndarray:
        """Node numbers, or -1 for a key that is not here.

        Keys are looked up among the kinds at that `end` of a link, unless `labels` gives each
        one's label or they are (label, key) pairs.
        """
        keys = _as_sequence(keys)
        if len(self.kinds) > 1 and isinstance(keys, pd.MultiIndex):
            labels, keys = keys.get_level_values(0), keys.get_level_values(1)
        elif len(self.kinds) > 1 and len(keys) and all(isinstance(key, tuple) for key in keys):
            labels, keys = [key[0] for key in keys], [key[-1] for key in keys]
        keys = exact_keys(keys)
        rows = np.full(len(keys), -1, np.int32)
        for (label, known), start in zip(self.kinds.items(), self._starts, strict=False):
            if labels is None and label not in self._labels[end]:
                continue
            place = known.get_indexer(keys)
            found = place >= 0 if labels is None else (place >= 0) & (np.asarray(labels) == label)
            if (twice := found & (rows >= 0)).any():
                raise InputError(
                    f"The key {keys[twice].tolist()[0]!r} belongs to several labels. "
                    f"Give (label, key), or a column {end + '_label'!r}."
                )
            rows[found] = start + place[found]
        return rows

    def rows(self, keys: Any, end: str = "source", labels: Any = None) -> np.ndarray:
        """Like `find`, but a key that is not here is an error."""
        keys = _as_sequence(keys)
        rows = self.find(keys, end, labels)
        if (rows < 0).any():
            example = pd.Series(list(keys), dtype=object)[rows < 0].tolist()[0]
            known = self.kinds[self._labels[end][0]][:1].tolist()
            hint = f" Its keys look like {known[0]!r}." if known else ""
            raise InputError(
                f"{(rows < 0).sum():,} {end} keys are not in the graph; "
                f"for example {example!r}.{hint}"
            )
        return rows

    def find_pairs(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """The node numbers of the pairs of two different nodes that are both here."""
        frame = pair_frame(pairs)
        source, target = (self.find(frame[end], end, frame.get(f"{end}_label")) for end in ENDS)
        known = (source >= 0) & (target >= 0) & (source != target)
        return source[known], target[known]

    def count_known(self, pairs: Pairs, ends: Sequence[str] = ENDS) -> int:
        """How many pairs have a node at each of those `ends`.

        It is an error if far more would with the columns swapped, or with the keys respelt: a rule
        that quietly matches nothing would let through all that it bans.
        """
        frame = pair_frame(pairs)
        found = [self.find(frame[end], end, frame.get(f"{end}_label")) >= 0 for end in ends]
        known = int(np.all(found, axis=0).sum())
        if 2 * known >= len(frame) or len(frame) < _LEAST_TELLING_PAIRS:
            return known
        held = {
            end: _loosely(key for label in self._labels[end] for key in self.kinds[label].tolist())
            for end in ends
        }
        given = [_loosely(frame[end].tolist()) for end in ENDS]
        readings = {"if letter case, type and padding were ignored. Spell the keys alike": given}
        # The names of things, unlike the nodes at both ends, often equal some nodes' keys.
        if len(ends) == 2 or 10 * known < len(frame):
            readings["with the two columns swapped. Put the source first"] = given[::-1]
        for cause, columns in readings.items():
            found = [keys.isin(held[end]) for end, keys in zip(ends, columns, strict=False)]
            if 2 * (count := np.all(found, axis=0).sum()) > max(4 * known, len(frame)):
                raise InputError(
                    f"Only {known:,} of {len(frame):,} pairs match the graph's keys, but "
                    f"{count:,} would {cause}."
                )
        return known

    def pair_rows(self, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """The node numbers of every pair. An unknown key or a node with itself is an error."""
        frame = pair_frame(pairs)
        source, target = (self.rows(frame[end], end, frame.get(f"{end}_label")) for end in ENDS)
        if (same := source == target).any():
            key = frame["source"][same].tolist()[0]
            raise InputError(f"A pair needs two different nodes, not ({key!r}, {key!r}).")
        return source, target

    def pair_table(self, source: np.ndarray, target: np.ndarray, **columns: Any) -> pd.DataFrame:
        """`source` and `target` as keys, then `columns`, then the label of an end whose keys
        alone would be ambiguous, as `source_label` or `target_label`."""
        keys, labels = {}, {}
        for end, rows in zip(ENDS, (source, target), strict=True):
            keys[end], ambiguous = self._keys_at(rows, end)
            if ambiguous:
                labels[f"{end}_label"] = self._label_of(rows)
        return pd.DataFrame(keys | columns | labels, copy=False)

    def _keys_at(self, rows: np.ndarray, end: str) -> tuple[pd.Index, bool]:
        if len(self._labels[end]) == 1:
            label = self._labels[end][0]
            known = self.kinds[label]
            start = int(self._starts[list(self.kinds).index(label)])
            place = rows - start if start else rows
            if len(place) == 0 or (place.min() >= 0 and place.max() < len(known)):
                return known.take(place), False
        return self._plain.take(rows), True

    @cached_property
    def _plain(self) -> pd.Index:
        first, *others = self.kinds.values()
        if any(other.dtype != first.dtype for other in others):
            first = first.astype(object)  # Or integers would be rounded to floats.
        return first.append(others)

    def _label_of(self, rows: np.ndarray) -> np.ndarray:
        labels = np.array(list(self.kinds), object)
        return labels[np.searchsorted(self._starts, rows, side="right") - 1]


def find_sides(
    keys: Any, edges: Any, advice: str, node_types: Iterable[np.ndarray] = ()
) -> np.ndarray:
    """Whether each key of a user-item graph is a "source" or a "target" of the `edges`.

    Where that is open, the first of the `node_types` decides whose values go with the sides.
    """
    is_user, is_item = (pd.Index(edges[end].unique()).get_indexer(keys) >= 0 for end in ENDS)
    if (is_user != is_item).all():
        return np.where(is_user, *ENDS)
    for types in node_types:
        users, items = set(types[is_user & ~is_item]), set(types[is_item & ~is_user])
        if users and items and not users & items and set(types) == users | items:
            return np.where(np.isin(types, list(users)), *ENDS)
    raise InputError(
        f"The edges do not tell whether the node {keys[is_user == is_item].tolist()[0]!r} is a "
        f"user or an item. {advice}"
    )


def column(frame: pd.DataFrame, name: Any) -> pd.Series:
    """A table's column, or an error that lists the near matches."""
    if name not in frame.columns:
        raise unknown_name("column", name, frame.columns)
    values = frame[name]
    if isinstance(values, pd.DataFrame):
        raise InputError(f"{values.shape[1]} columns are named {name!r}.")
    return values


def _as_sequence(keys: Any) -> Any:
    if isinstance(keys, pd.Index | pd.Series | np.ndarray):
        return keys
    return listed(keys) if keys is not None else [None]  # An unknown key, rather than no keys.


def _loosely(keys: Iterable[Any]) -> pd.Index:
    text = pd.Index([str(key).casefold() for key in keys], dtype=str)
    return text.str.replace(r"^0+|\.0+$|[\s_'\"-]", "", regex=True)


def pair_frame(pairs: Pairs) -> pd.DataFrame:
    """Pairs as a table with the columns `source` and `target`."""
    if isinstance(pairs, pd.DataFrame):
        for end in ENDS:
            column(pairs, end)
        return pairs
    try:
        if isinstance(pairs, np.ndarray):
            return pd.DataFrame(pairs, columns=list(ENDS))
        return pd.DataFrame(list(pairs), columns=list(ENDS), dtype=object)
    except (TypeError, ValueError) as error:
        raise InputError(
            "Pairs are a DataFrame with the columns source and target, or a list of key pairs."
        ) from error
