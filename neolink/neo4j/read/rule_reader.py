"""What rules are made of, by key: nodes that meet a condition, related pairs, and properties."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from neolink.errors import InputError
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.link_reader import neighbors
from neolink.neo4j.read.node_reader import Nodes, selected_ids
from neolink.neo4j.read.selection_checks import names_in_use, no_nodes
from neolink.neo4j.value_conversion import identifiers, objects


class RuleReader:
    """The answers are as `Graph.with_rules` takes them, and None where there is no such rule."""

    def __init__(self, scanner: Scanner, nodes: Nodes):
        self._scanner, self._nodes, self._job = scanner, nodes, nodes.definition
        self._in_use = set(names_in_use(scanner, "relationshipTypes"))

    def keys_meeting(self, option: str, labels: Sequence[str]) -> pd.Index | None:
        """The nodes that meet the option's condition. Some must have one of these labels."""
        if not (condition := getattr(self._job, option)):
            return None
        numbers = self._nodes.numbers(selected_ids(self._scanner, self._job, condition))
        keys = self._nodes.keys.index[numbers[numbers >= 0]]
        if not len(keys) or (keys.nlevels > 1 and not keys.isin(labels, level=0).any()):
            raise no_nodes(self._scanner, labels, option, condition)
        return keys

    def pairs(self, types: Sequence[str]) -> pd.DataFrame | None:
        """The start and the end of each relationship of these types."""
        if not (used := sorted(self._in_use.intersection(types))):
            return None
        source, ends = neighbors(self._scanner, self._nodes, np.sort(self._nodes.ids), used, "->")
        target = self._nodes.numbers(ends)
        return self._nodes.keys.pair_table(source[target >= 0], target[target >= 0])

    def values(self, option: str) -> pd.Series | None:
        """The property that the option names. Two values are equal when they are in Cypher."""
        if not (name := getattr(self._job, option)):
            return None
        values = self._cells(name)
        if any(isinstance(value, list) for value in values):
            raise InputError(f"{option}={name!r} must hold one value, not a list.")
        return pd.Series(values, self._nodes.keys.index, object)

    def columns(self, names: Sequence[str]) -> pd.DataFrame:
        """For each node and name: its neighbours by that type, or else that property."""
        cells = {
            name: self._neighbors(name) if name in self._in_use else self._cells(name)
            for name in names
        }
        return pd.DataFrame(cells, self._nodes.keys.index, dtype=object)

    def _neighbors(self, type: str) -> np.ndarray:
        node, ends = neighbors(self._scanner, self._nodes, np.sort(self._nodes.ids), [type], "-")
        stops = np.cumsum(np.bincount(node, minlength=len(self._nodes)))
        return objects(np.split(ends[np.argsort(node)], stops[:-1]))

    def _cells(self, name: str) -> np.ndarray:
        values = self._nodes.properties(self._scanner, [name], as_stored=True)[name]
        if pd.isna(values).all():
            self._nodes.check_property(self._scanner, name)
        single = np.array([not isinstance(value, list) for value in values], bool)
        values[single] = identifiers(values[single]).to_numpy()
        return values

    def notes_on_unused(self, types: Sequence[str]) -> list[str]:
        note = (
            "No {} relationship is in the database, or visible to this user, so it blocks no pair."
        )
        return [note.format(name) for name in types if name not in self._in_use]
