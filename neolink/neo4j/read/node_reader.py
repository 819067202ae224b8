"""The selected nodes at one moment: their keys, their ids, and how a write recognises them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neolink.checks import check_names, listed
from neolink.errors import InputError
from neolink.graph.id_sets import as_ids, distinct, joined_ids, without
from neolink.graph.keys import Keys, distinct_keys, exact_keys
from neolink.jobs.definition.job_options import Definition
from neolink.neo4j.quoting import any_of, quote
from neolink.neo4j.read.bulk_scan import Scanner, joined
from neolink.neo4j.selection import is_selected
from neolink.neo4j.value_conversion import native, objects
from neolink.neo4j.write.ownership_marks import is_mark

_NODES_WITH_PROPERTIES = 1000  # to a batch: each may hold an embedding or a long text


def selected_ids(
    scanner: Scanner, definition: Definition, condition: str | None = None
) -> np.ndarray:
    """The sorted ids of the selected nodes, whatever their keys, that also meet `condition`."""
    return scanner.ids_meeting(scanner.ids(definition.key_of), is_selected(definition, condition))


@dataclass(frozen=True, eq=False)
class Nodes:
    definition: Definition
    keys: Keys
    ids: np.ndarray  # by node number
    # The nodes as they were read, when results are written: see `find`.
    earlier: "Nodes | None" = field(default=None, repr=False)

    @classmethod
    def read(
        cls,
        scanner: Scanner,
        definition: Definition,
        *,
        strict: bool = True,
        earlier: "Nodes | None" = None,
    ) -> "Nodes":
        """Missing, repeated and mixed keys are an error if `strict`, and else are left out."""
        kinds, ids = {}, {}
        taken = joined_ids([])
        # A node with several of the labels counts once: as an item, and else by the first label.
        for label in (*definition.target_label, *definition.label):
            key = definition.key_of[label]
            columns = {"id": "id(n)", "key": f"n.{quote(key)}" if key else "elementId(n)"}
            labelled = without(scanner.ids([label]), taken)
            chunks = scanner.look_up(labelled, columns, is_selected(definition), required="key")
            found = joined(chunks, columns)
            keys = pd.Series(objects(found["key"]), as_ids(found["id"]), object)
            if strict:
                _check_keys(keys, label, key, scanner)
            kinds[label], ids[label] = _in_key_order(keys if strict else _usable(keys), label)
            taken = distinct(taken, labelled)
        ordered = {label: kinds[label] for label in definition.key_of}
        by_number = joined_ids(ids[label] for label in ordered)
        return cls(definition, Keys(ordered, definition.target_label), by_number, earlier)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def sources(self) -> np.ndarray:
        """The sorted ids of the nodes that links start from: the users, or else all."""
        return np.sort(self.ids[: self.keys.n_users] if self.definition.target_label else self.ids)

    def numbers(self, ids: Sequence[int] | np.ndarray) -> np.ndarray:
        """The node number of each id, or -1."""
        wanted = ids if isinstance(ids, np.ndarray) else as_ids(ids)
        return self._by_id.get_indexer(wanted).astype(np.int32)

    def find(self, keys: Any, end: str = "source", labels: Any = None) -> np.ndarray:
        """The node number of each key, or -1 if it is gone or is now another node's."""
        numbers = self.keys.find(keys, end, labels)
        if len(numbers) and numbers.max() < 0:
            self._check_key_type(keys, end)
        return numbers if self.earlier is None else np.where(self._same[numbers], numbers, -1)

    def guard(self, node: str) -> str:
        """Cypher that holds if `node` is the one that row `i` of `identify` stands for."""
        tests = [
            f"{node}:{quote(label)} AND {node}.{quote(key)} = ${node}_key[i]"
            for label, key in self.definition.key_of.items()
        ]
        if len(tests) == 1:
            return tests[0]
        cases = " ".join(f"WHEN {kind} THEN {test}" for kind, test in enumerate(tests))
        return f"CASE ${node}_kind[i] {cases} END"

    def identify(self, node: str, numbers: np.ndarray) -> dict[str, list[Any]]:
        """The parameters that find these nodes by id, as $<node>, and that `guard` checks."""
        given = {
            node: self.ids[numbers].tolist(),
            f"{node}_key": self._key_values[numbers].tolist(),
        }
        if len(self.keys.kinds) > 1:
            given[f"{node}_kind"] = self._kinds[numbers].tolist()
        return given

    def properties(
        self, scanner: Scanner, names: Sequence[str], as_stored: bool = False
    ) -> Mapping[str, np.ndarray]:
        """Each property's values as objects, by node number, with None where there is none."""
        table = np.full((len(self), len(names)), None, object)
        values = ", ".join(f"n.{quote(name)}" for name in names)
        columns = {"id": "id(n)", "values": f"[{values}]"}
        batch = max(_NODES_WITH_PROPERTIES // (len(names) // 50 + 1), 1)
        for chunk in scanner.look_up(np.sort(self.ids), columns, batch=batch) if names else ():
            flat = [value for row in chunk["values"] for value in row]
            if not (as_stored or set(map(type, flat)) <= {int, float, str, bool, type(None)}):
                flat = list(map(native, flat))
            table[self.numbers(chunk["id"])] = objects(flat).reshape(-1, len(names))
        return dict(zip(names, table.T, strict=True))

    def check_property(self, scanner: Scanner, name: str) -> None:
        """Refuse a property that no node with these labels has, selected or not."""
        labels = self.definition.key_of
        known = property_names(scanner, f"MATCH (n:{any_of(labels)})")
        check_names(f"{' or '.join(labels)} property", name, known)

    @cached_property
    def _by_id(self) -> pd.Index:
        return pd.Index(self.ids)

    @cached_property
    def _key_values(self) -> np.ndarray:
        keys = [keys.to_numpy() for keys in self.keys.kinds.values()]
        return keys[0] if len(keys) == 1 else np.concatenate(keys, dtype=object)

    @cached_property
    def _kinds(self) -> np.ndarray:
        sizes = list(map(len, self.keys.kinds.values()))
        return np.repeat(np.arange(len(sizes)), sizes)

    @cached_property
    def _same(self) -> np.ndarray:
        """Whether each node's key was its own, or nobody's, at the read. One more entry for -1."""
        assert self.earlier is not None
        then = self.earlier.keys.find(self.keys.index)
        return np.append((then < 0) | (self.earlier.ids[then] == self.ids), False)

    def _check_key_type(self, keys: Any, end: str) -> None:
        given = pd.Index(listed(keys)[:1]).get_level_values(-1).tolist()[0]
        held = [key for kind in self.keys.kinds.values() for key in kind[:1].tolist()]
        if held and all(isinstance(key, str) != isinstance(given, str) for key in held):
            raise InputError(
                f"The {end} keys are of another type than those in Neo4j: {given!r} and "
                f"{held[0]!r}. Convert them."
            )


def property_names(scanner: Scanner, match: str) -> list[str]:
    """The names of the properties of the `n` that a MATCH clause finds, without jobs' marks."""
    rows = scanner.read(f"{match} UNWIND keys(n) AS k RETURN DISTINCT k")
    return sorted(row[0] for row in rows if not is_mark(row[0]))


def _check_keys(keys: pd.Series, label: str, key: str | None, scanner: Scanner) -> None:
    missing = keys.isna()
    if len(keys) and missing.all():
        check_names(f"{label} property", key, property_names(scanner, f"MATCH (n:{quote(label)})"))
    if missing.any():
        raise InputError(
            f"{missing.sum():,} of {len(keys):,} {label} nodes have no key {key!r}; for example "
            f"the one with id(n) = {keys.index[missing][0]}. Give them one, or leave them out "
            f'with where="n.{quote(key)} IS NOT NULL".'
        )
    examples = {type(value): value for value in keys}
    for kind in examples.keys() - {int, float, str}:
        raise InputError(
            f"The key {key!r} of {label} nodes must be a number or text, not a {kind.__name__}."
        )
    if str in examples and len(examples) > 1:
        mix = " and ".join(sorted(f"{kind.__name__} ({v!r})" for kind, v in examples.items()))
        raise InputError(f"The keys {key!r} of the {label} nodes mix types: {mix}. Use one type.")
    if (repeated := keys.duplicated()).any():
        raise InputError(
            f"{repeated.sum():,} {label} nodes repeat another's key {key!r}; for example "
            f"{keys[repeated].iloc[0]!r}. Make the keys unique, or choose another key."
        )


def _usable(keys: pd.Series) -> pd.Series:
    """Without missing keys, keys of a rarer type, and all nodes that share a key."""
    keys = keys[keys.notna()]
    types = keys.map(lambda key: int if isinstance(key, float) else type(key))
    if types.nunique() > 1:
        keys = keys[types.isin(types.value_counts().index[:1])]
    return keys[~keys.duplicated(keep=False)]


def _in_key_order(keys: pd.Series, label: str) -> tuple[pd.Index, np.ndarray]:
    typed = exact_keys(keys)
    ordered = distinct_keys(typed, f"{label} nodes")
    ids = np.empty(len(keys), np.int64)
    ids[ordered.get_indexer(typed)] = keys.index
    return ordered, ids
