"""An edge file with its rules: for files, what `Neo4j` is for a database."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from neolink.errors import InputError
from neolink.files.edge_file import read_edges
from neolink.files.input_file import naming
from neolink.files.pair_file import read_pairs
from neolink.graph import Graph
from neolink.graph.conditions import evaluate_condition
from neolink.graph.keys import ENDS, column
from neolink.runtime.atomic_files import FilePath

_LEAST_MATCHING = 0.1  # of the pairs in a rule's file
_FOR_ALL_FILES = ("separator", "encoding", "suspect_keys", "decimal", "dayfirst")


@dataclass(frozen=True)
class FileSource:
    """`options` are those of `read_edges`.

    `exclude`, `dismissed` and `context` are files of pairs. `within` is a column of the node
    table, and the two conditions are pandas expressions over its columns, such as "stock > 0".
    `max_per` is as in `Graph.with_rules`.
    """

    path: FilePath
    options: Mapping[str, Any] = field(default_factory=dict)
    exclude: Sequence[FilePath] = ()
    dismissed: Sequence[FilePath] = ()
    context: Sequence[FilePath] = ()
    within: str | None = None
    source_where: str | None = None
    target_where: str | None = None
    max_per: Mapping[str, int] | None = None

    def __str__(self) -> str:
        return "standard input" if self.path == "-" else os.fspath(self.path)

    @property
    def paths(self) -> list[FilePath]:
        """Every file that `read` opens."""
        given = (
            self.path,
            self.options.get("nodes"),
            *self.exclude,
            *self.dismissed,
            *self.context,
        )
        return [each for each in given if isinstance(each, str | os.PathLike)]

    def read(self, properties: Sequence[str] | None = None, **options: Any) -> Graph:
        """The graph. `properties` chooses among the node table's columns; by default all."""
        graph = self._with_rules(read_edges(self.path, **{**self.options, **options}))
        if properties is None:
            return graph
        chosen = {name: column(graph.nodes, name) for name in properties}
        return replace(graph, nodes=pd.DataFrame(chosen, index=graph.nodes.index))

    def pairs(self, path: FilePath, graph: Graph) -> pd.DataFrame:
        """A file of further links, such as a later snapshot. Its rows count as the graph's did."""
        schema = graph.schema
        named = self.options.get("rel") or self.options.get("types")
        type = self.options.get("type") or ("type" if named else schema.columns.get("type"))
        types = named or schema.rel
        return self._pairs(path, graph, type=type, types=types, rel_where=schema.rel_where)

    def _pairs(self, path: FilePath, graph: Graph, **options: Any) -> pd.DataFrame:
        options |= {name: self.options[name] for name in _FOR_ALL_FILES if name in self.options}
        ends = [self.options.get(end) for end in ENDS]
        return read_pairs(path, graph, edge_columns=ends, **options)

    def _with_rules(self, graph: Graph) -> Graph:
        for rule in ("exclude", "dismissed"):
            for path in getattr(self, rule):
                graph, pairs = self._matching(graph, rule, path)
                graph = graph.with_rules(**{rule: pairs})
        for name, path in _context_names(self.context).items():
            graph, pairs = self._matching(graph, "context", path)
            with naming(path):
                if name in graph.context:
                    raise InputError(f"The edge file has a type {name!r} too. Rename this file.")
                graph = graph.with_context(name, pairs)
        if self.max_per:
            graph = graph.with_rules(max_per=self.max_per)
        if not (self.within or self.source_where or self.target_where):
            return graph
        if graph.nodes.columns.empty:
            raise InputError("A rule on the nodes' attributes needs a node table. Give --nodes.")
        if self.within and self.within in graph.node_text:
            text = graph.node_text[self.within].reindex(graph.nodes.index)
            graph = replace(graph, nodes=graph.nodes.assign(**{self.within: text}))
        return graph.with_rules(
            sources=_meeting(graph, "source_where", self.source_where),
            targets=_meeting(graph, "target_where", self.target_where),
            within=self.within,
        )

    def _matching(self, graph: Graph, option: str, path: FilePath) -> tuple[Graph, pd.DataFrame]:
        """A file's pairs, of which a fair share must be in the graph, which notes the others."""
        time = graph.schema.columns.get("time") if option == "context" else None
        pairs = self._pairs(path, graph, context=option == "context", time=time)
        with naming(path):
            known = graph.keys.count_known(pairs, ENDS[:1] if option == "context" else ENDS)
            if known < _LEAST_MATCHING * len(pairs):
                first = tuple(pairs[end].iloc[:1].tolist()[0] for end in ENDS)
                raise InputError(
                    f"Only {known:,} of {len(pairs):,} pairs match the graph's keys; the first is "
                    f"{first!r}. Check the order of the columns and the spelling of the keys. If "
                    f"they are right, remove the rows of absent nodes, or leave out --{option}."
                )
        if known < len(pairs):
            note = (
                f"{len(pairs) - known:,} of {len(pairs):,} pairs in {os.fspath(path)} name a node "
                "that is not in the graph, and are ignored."
            )
            graph = replace(graph, notes=(*graph.notes, note))
        return graph, pairs


def _context_names(paths: Sequence[FilePath]) -> dict[str, FilePath]:
    """A saved model knows its context by these names, so they are as short as tells them apart."""
    whole = [os.fspath(path) for path in paths]
    file_names = [Path(path).name for path in paths]
    choices = ([name.partition(".")[0] for name in file_names], file_names, whole)
    names = next(names for names in choices if len(set(names)) == len(set(whole)))
    return dict(zip(names, paths, strict=True))


def _meeting(graph: Graph, option: str, condition: str | None) -> pd.Index | None:
    if condition is None:
        return None
    met = evaluate_condition(graph.nodes, option, condition).to_numpy()
    if not met.any():
        raise InputError(f"No node meets {option}={condition!r}.")
    return graph.keys.index[met]
