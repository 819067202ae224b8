"""What a node model may look at: the chosen groups of features, columns and measures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import scipy.sparse as sp

from neolink.checks import check_names, check_seed, listed
from neolink.errors import InputError, unknown_name
from neolink.graph import Graph
from neolink.graph.attribute_encoding import Block, encode, unit_rows
from neolink.nodes.neighbor_propagation import Propagation
from neolink.runtime.runner import Runner

PREFIX = "nl_"
SUPERVISED_GROUPS = ("attributes", "centralities", "neighbors", "labels")
CLUSTER_GROUPS = ("attributes", "centralities", "neighbors", "position")
# Closeness and betweenness would take longer than all the rest.
_MEASURES = ("pagerank", "clustering", "core_number")
_SEPARATE_NUMBERS = 64
_NARROW = 16  # A block with more columns is condensed before a model sees it.

# A parameter search fits many models on one graph.
_centralities_by_graph: WeakKeyDictionary[Graph, dict[Any, pd.DataFrame]] = WeakKeyDictionary()


class FeatureChoice(NamedTuple):
    """The caller's options of these names. None stands for the default."""

    features: str | Sequence[str] | None
    columns: Sequence[Any] | None
    measures: Sequence[str] | None
    prefix: str

    def groups(self, offered: Sequence[str]) -> frozenset[str]:
        wanted = offered if self.features is None else self.features
        if not (groups := check_names("group of features", wanted, offered)):
            raise InputError(f"Choose at least one group of features from {', '.join(offered)}.")
        return frozenset(groups)

    def attributes(self, graph: Graph, target: Any = None) -> list[Any]:
        """The columns to learn from: never the target, nor one that neolink wrote."""
        written, columns = (PREFIX, self.prefix or PREFIX), self.columns
        if columns is None:
            columns = [name for name in graph.nodes.columns if not str(name).startswith(written)]
        names = [name for name in dict.fromkeys(listed(columns)) if name != target]
        for name in names:
            if name not in graph.nodes.columns:
                raise unknown_name("column", name, graph.nodes.columns)
            if str(name).startswith(written):
                raise InputError(
                    f"The column {name!r} has the prefix of neolink's own results, which may hold "
                    "the target. Leave it out, or rename it if it is yours."
                )
        return names


@dataclass(frozen=True, eq=False)
class Inputs:
    """The encoded attributes and context, the centralities and the links, before any label."""

    groups: frozenset[str]
    blocks: list[Block]
    context: list[Block]
    centralities: pd.DataFrame
    propagation: Propagation

    @classmethod
    def of(
        cls,
        graph: Graph,
        choice: FeatureChoice,
        offered: Sequence[str],
        runner: Runner,
        target: Any = None,
    ) -> "Inputs":
        groups, columns = choice.groups(offered), choice.attributes(graph, target)
        table = graph.nodes.loc[:, columns if groups & {"attributes", "neighbors"} else []]
        context = graph.context if "neighbors" in groups else {}
        centralities = pd.DataFrame()
        if "centralities" in groups:
            centralities = _centralities(graph, choice.measures, runner)
        return cls(
            groups,
            encode(table, _SEPARATE_NUMBERS),
            [
                Block(name, "tags", unit_rows(context[name].memberships(graph.n_nodes)[0]))
                for name in sorted(context)
            ],
            centralities,
            Propagation(graph.links),
        )

    @property
    def narrow(self) -> list[Block]:
        return [block for block in self.blocks if block.values.shape[1] <= _NARROW]

    @property
    def wide(self) -> list[Block]:
        return [block for block in self.blocks if block.values.shape[1] > _NARROW]

    @cached_property
    def columns(self) -> dict[str, np.ndarray]:
        """The features that need no labels, by name. NaN marks a gap."""
        own = dict(pair for block in self.narrow for pair in _columns(block))
        found = dict(own) if "attributes" in self.groups else {}
        if "centralities" in self.groups:
            found |= {f"{PREFIX}{name}": values for name, values in self.log_centralities.items()}
        if "neighbors" in self.groups:
            for name, values in own.items():
                for hops, mean in enumerate(self.propagation.means(values[:, None]), 1):
                    found[f"{name}_hop{hops}"] = mean[:, 0]
        return found

    @property
    def log_centralities(self) -> dict[str, np.ndarray]:
        """Centralities span orders of magnitude, so models get them on a logarithmic scale."""
        found = {}
        for name, column in self.centralities.items():
            values = column.to_numpy(np.float64)
            typical = np.median(values[values > 0]) if (values > 0).any() else 1
            found[str(name)] = np.arcsinh(2 * values / typical).astype(np.float32)
        return found


def seeded(random_state: int | None) -> np.random.Generator:
    return np.random.default_rng(None if random_state is None else check_seed(random_state))


def dense(values: Any) -> np.ndarray:
    return values.toarray() if sp.issparse(values) else values


def _columns(block: Block) -> Iterable[tuple[str, np.ndarray]]:
    values = dense(block.values).T
    if block.kind == "number":
        return [(block.name, values[0])]
    terms = block.terms or range(len(values))
    return zip((f"{block.name}={term}" for term in terms), values, strict=True)


def _centralities(graph: Graph, measures: Sequence[str] | None, runner: Runner) -> pd.DataFrame:
    from neolink.measures import centralities

    degrees = ("in_degree", "out_degree") if graph.directed else ("degree",)
    names = (*degrees, *_MEASURES) if measures is None else tuple(listed(measures))
    known = _centralities_by_graph.setdefault(graph, {})
    if names not in known:
        known[names] = centralities(
            graph, names, n_jobs=runner.threads, progress=runner.progress, client=runner.client
        )
    return known[names]
