"""The tables that are written, checked before anything is."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from neolink.checks import check_frame
from neolink.errors import InputError
from neolink.graph.keys import ENDS, column
from neolink.graph.links import pair_ids
from neolink.neo4j.quoting import quote
from neolink.neo4j.read.node_reader import Nodes
from neolink.neo4j.value_conversion import objects, storable

_NOT_VALUES = (*ENDS, "source_label", "target_label")


@dataclass(frozen=True)
class Table:
    """Values by the names that they get in Neo4j, and the keys of their rows."""

    frame: pd.DataFrame
    values: dict[str, np.ndarray]
    sides: tuple[str, ...] = ENDS  # where the source and the target are looked for

    @classmethod
    def of_nodes(cls, given: Any, prefix: str) -> "Table":
        if isinstance(given, pd.Series) and given.name is not None:
            given = given.to_frame()
        frame = check_frame("nodes", given)
        if frame.index.has_duplicates:
            key = frame.index[frame.index.duplicated()].tolist()[0]
            raise InputError(f"The table of nodes repeats the key {key!r}.")
        return cls(frame, _values(frame, frame.columns, prefix))

    @classmethod
    def of_pairs(cls, given: Any, what: str, prefix: str) -> "Table":
        frame = check_frame(what, given)
        for end in ENDS:
            column(frame, end)
        names = [name for name in frame.columns if name not in _NOT_VALUES]
        return cls(frame, _values(frame, names, prefix))

    @classmethod
    def of_suggestions(cls, given: Any) -> "Table":
        """None stands for empty lists."""
        given = pd.DataFrame({"source": [], "target": [], "rank": []}) if given is None else given
        frame = check_frame("suggestions", given)
        if "job" in frame.columns:
            raise InputError("Suggestions cannot have a column 'job': it holds the job's name.")
        if "rank" not in frame.columns:
            labels = ["source_label"] if "source_label" in frame.columns else []
            lists = frame.groupby([column(frame, "source"), *labels], sort=False)
            by_score = "score" in frame.columns
            rank = lists["score"].rank("first", False) if by_score else lists.cumcount() + 1
            frame = frame.assign(rank=rank.astype("Int64"))
        table = cls.of_pairs(frame.drop(columns="because", errors="ignore"), "suggestions", "")
        if "because" in frame.columns:
            table.values["because"] = _key_lists(column(frame, "because"))
        return table

    @classmethod
    def of_similar(cls, given: Any) -> "Table":
        """Lists from item to item."""
        return replace(cls.of_suggestions(check_frame("similar", given)), sides=("target",) * 2)

    def __len__(self) -> int:
        return len(self.frame)

    def ends(self, nodes: Nodes) -> tuple[np.ndarray, np.ndarray]:
        """The node numbers of each row's pair, or -1."""
        frame = self.frame
        source, target = (
            nodes.find(frame[end], side, frame.get(f"{end}_label"))
            for end, side in zip(ENDS, self.sides, strict=True)
        )
        return source, target

    def locate_nodes(self, nodes: Nodes) -> "Located":
        numbers = nodes.find(self.frame.index)
        return Located(numbers, numbers, self.values)

    def locate_pairs(self, nodes: Nodes) -> "Located":
        source, target = self.ends(nodes)
        known = np.flatnonzero((source >= 0) & (target >= 0))
        pairs = pair_ids(source[known], target[known])
        if (np.diff(np.sort(pairs)) == 0).any():
            self._refuse(known[pd.Index(pairs).duplicated()], "is in the table more than once")
        self._refuse(known[source[known] == target[known]], "joins a node to itself")
        return Located(source, target, self.values)

    def _refuse(self, rows: np.ndarray, fault: str) -> None:
        if len(rows):
            pair = tuple(self.frame[end].iloc[rows[:1]].tolist()[0] for end in ENDS)
            raise InputError(f"The pair {pair!r} {fault}.")


@dataclass(frozen=True)
class Located:
    """A table with node numbers in place of keys, and -1 for a node that is not there."""

    source: np.ndarray
    target: np.ndarray  # in a table of nodes, the same as `source`
    values: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.source)


def _values(frame: pd.DataFrame, names: Iterable[Any], prefix: str) -> dict[str, np.ndarray]:
    values = {f"{prefix}{name}": storable(column(frame, name)) for name in names}
    for name in values:
        quote(name)
    return values


def _key_lists(given: pd.Series) -> np.ndarray:
    """Lists of keys, as they are stored. Two labels' keys may be of two types, which one property
    cannot hold, so a list keeps those that are like its first."""
    lists = objects(given.tolist())
    if set(map(type, lists)) != {list}:
        lists = storable(given)
    types = set(map(type, chain.from_iterable(each for each in lists if type(each) is list)))
    if types <= {int} or types <= {str}:  # Converting each key would take longer than sending it.
        return lists
    return objects([_like_the_first(each) for each in storable(given)])


def _like_the_first(keys: Any) -> Any:
    if not isinstance(keys, list):
        return keys
    return [key for key in keys if isinstance(key, str) == isinstance(keys[0], str)]
