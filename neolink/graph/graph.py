"""The immutable graph: keys, links, attributes, context, and who may be suggested to whom."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from neolink.checks import check_frame, check_limits, check_size
from neolink.errors import InputError, unknown_name
from neolink.graph import edge_values
from neolink.graph.context import REJECTED, REJECTED_CAUSE, Context, nodes_among_things, numbered
from neolink.graph.edge_types import EdgeSchema, TypedEdges, coded_ends, rows_by_type
from neolink.graph.id_sets import distinct, without
from neolink.graph.keys import (
    ENDS,
    Keys,
    Pairs,
    column,
    distinct_keys,
    exact_keys,
    find_sides,
    pair_frame,
)
from neolink.graph.links import Adjacency, Events, Links, pair_ids, split_pair_ids
from neolink.graph.quotas import Quotas, column_values, context_values
from neolink.graph.rules import Rules
from neolink.graph.stranger_rules import StrangerRules


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """Build one with `from_edges`, `from_networkx`, `from_scipy`, `read_edges` or `Neo4j.read`.

    >>> graph = Graph.from_edges(pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]}))
    >>> graph.n_nodes, graph.n_edges
    (3, 2)
    """

    keys: Keys
    links: Links
    nodes: pd.DataFrame  # attributes, one row for each node number, indexed by `keys.index`
    rules: Rules
    context: Mapping[str, Context] = field(default_factory=dict)  # by type
    things: pd.Index = field(default_factory=lambda: pd.Index([], dtype=object))  # their keys
    schema: EdgeSchema = field(default_factory=EdgeSchema)
    dropped: Mapping[str, int] = field(default_factory=dict)  # what reading left out, by cause
    notes: tuple[str, ...] = ()  # what reading assumed, as sentences for a summary
    # A node file's own text, for columns whose type merges values such as 1.1 and 1.10.
    node_text: Mapping[str, pd.Series] = field(default_factory=dict)
    quotas: Quotas | None = None  # the rule `max_per`, which is on lists and not on pairs
    stranger_rules: StrangerRules = field(default_factory=StrangerRules)

    @classmethod
    def from_edges(
        cls,
        frame: pd.DataFrame,
        *,
        source: str = "source",
        target: str = "target",
        nodes: pd.DataFrame | None = None,
        directed: bool = False,
        bipartite: bool = False,
        weight: str | None = None,
        cost: str | None = None,
        time: str | None = None,
        group: str | None = None,
        type: str | None = None,
        rel: Any = None,
        rel_where: str | None = None,
    ) -> "Graph":
        """From one row for each edge.

        `nodes` is indexed by key, and holds attributes and nodes with no edges. With `bipartite`,
        sources are users and targets are items, and `nodes` is indexed by (label, key) with the
        labels "source" and "target". Rows with the same `group` (a paper, an order) are hidden
        together in training and evaluation.

        With a column of `type`s, the rows of the types in `rel` are links and the others are
        context. A row that fails `rel_where`, such as "rating >= 4", is no link, its pair is never
        suggested, and the model learns from it.
        """
        check_frame("edges", frame)
        if source == target:
            raise InputError(f"The column {source!r} cannot be both source and target.")
        coded = coded_ends(frame, source, target)
        link_rows, others, predicted = rows_by_type(frame, type, rel, rel_where)
        node_keys = {end: unique for end, (_, unique) in coded.items()}
        if others:
            listed = pd.Index([]) if nodes is None else nodes.index
            typed = TypedEdges(frame, coded, link_rows, others, bipartite, listed)
            node_keys = typed.node_keys()
        if nodes is not None and bipartite:
            nodes = _label_sides(nodes, node_keys)
        keys = _keys_of(node_keys, nodes, bipartite)
        named = {"weight": weight, "cost": cost, "time": time, "group": group}
        named = {role: name for role, name in named.items() if name is not None}
        chosen = link_rows if others else slice(None)
        details = {role: column(frame, name).iloc[chosen] for role, name in named.items()}
        rows = [keys.find(unique, end)[codes[chosen]] for end, (codes, unique) in coded.items()]
        dropped = {REJECTED_CAUSE: len(others.get(REJECTED, ()))}
        graph = cls.from_rows(
            keys, rows[0], rows[1], nodes=nodes, directed=directed, dropped=dropped, **details
        )
        columns = named | {"source": source, "target": target, "type": type}
        graph = replace(graph, schema=EdgeSchema(predicted, columns, rel_where))
        if not others:
            return graph
        times = {
            name: edge_values.of_context(column(frame, time).iloc[its_rows], graph.links, name)
            for name, its_rows in (others.items() if time is not None else ())
        }
        graph = replace(graph, notes=(*graph.notes, *typed.notes()))
        return graph.with_typed_events(*typed.context(keys, times))

    @classmethod
    def from_rows(
        cls,
        keys: Keys,
        source: np.ndarray,
        target: np.ndarray,
        *,
        nodes: pd.DataFrame | None = None,
        directed: bool = False,
        weight: pd.Series | None = None,
        cost: pd.Series | None = None,
        time: pd.Series | None = None,
        group: pd.Series | None = None,
        dropped: Mapping[str, int] | None = None,
    ) -> "Graph":
        """From edges that are already node numbers of `keys`. Every other builder ends here."""
        check_size(len(keys), len(source))
        if weight is not None and cost is not None:
            raise InputError("Give weight (a strength) or cost (a length), not both.")
        if group is not None and group.hasnans:
            raise InputError(f"{group.isna().sum():,} edges have no group {group.name!r}.")
        roles = {"weight": weight, "cost": cost, "time": time}
        given = {role: each for role, each in roles.items() if each is not None}
        events = Events(
            source,
            target,
            **{role: edge_values.of_edges(role, each) for role, each in given.items()},
            group=None if group is None else pd.factorize(group)[0],
        )
        directed = bool(directed) and not keys.n_users
        names = {role: each.name for role, each in given.items()}
        events, notes = edge_values.fill_gaps(events, names, directed)
        links = Links.build(len(keys), events, directed, keys.n_users)
        counts = {"self-loops": len(source) - len(links.events.source), **(dropped or {})}
        return cls(
            keys,
            links.indexed(),
            pd.DataFrame(index=keys.index) if nodes is None else _align(nodes, keys),
            Rules.default(links),
            dropped={cause: count for cause, count in counts.items() if count},
            notes=notes,
        )

    @classmethod
    def from_networkx(
        cls,
        graph: Any,
        *,
        weight: str | None = None,
        cost: str | None = None,
        time: str | None = None,
    ) -> "Graph":
        """From any networkx graph, with its direction, parallel edges and node attributes."""
        edges = list(graph.edges(data=True))
        frame = pd.DataFrame(
            [edge[:2] for edge in edges], columns=["_source", "_target"], dtype=object
        )
        for name in filter(None, (weight, cost, time)):
            frame[name] = [edge[2].get(name) for edge in edges]
        index = exact_keys(list(graph))
        return cls.from_edges(
            frame,
            source="_source",
            target="_target",
            nodes=pd.DataFrame([data for _, data in graph.nodes(data=True)], index=index),
            directed=graph.is_directed(),
            weight=weight,
            cost=cost,
            time=time,
        )

    @classmethod
    def from_scipy(
        cls, matrix: Any, *, directed: bool = False, bipartite: bool = False, weighted: bool = False
    ) -> "Graph":
        """From a matrix whose nonzero entries are links. The keys are row and column numbers.

        An undirected matrix may hold a link on either side of the diagonal, or equally on both.
        """
        entries = sp.csr_array(matrix, dtype=np.float64)
        rows, columns = entries.shape
        if bipartite:
            keys = Keys({"source": pd.RangeIndex(rows), "target": pd.RangeIndex(columns)}, ENDS[1:])
        elif rows == columns:
            keys = Keys({"node": pd.RangeIndex(rows)})
        else:
            raise InputError(f"A {rows} x {columns} matrix is not square. Is it bipartite=True?")
        edges = (entries if directed or bipartite else _one_side(entries, weighted)).tocoo(True)
        edges.sum_duplicates()
        edges.eliminate_zeros()
        weight = pd.Series(edges.data, name="matrix") if weighted else None
        return cls.from_rows(
            keys, edges.row, edges.col + keys.n_users, directed=directed, weight=weight
        )

    def with_context(self, name: str, memberships: pd.DataFrame) -> "Graph":
        """Add ties that inform suggestions and are not predicted, such as a shared employer.

        Each row says that the node `source` (with `source_label`, if needed) belongs to the thing
        `target`, which is any value or another node's key, since its `time` if there is one. Rows
        of nodes that are not in the graph are ignored.
        """
        self.keys.count_known(memberships, ["source"])
        node = self.keys.find(column(memberships, "source"), labels=memberships.get("source_label"))
        known = (node >= 0) & column(memberships, "target").notna().to_numpy()
        node, rows = node[known], memberships[known]
        labels = rows.get("target_label")
        target = nodes_among_things(self.keys, self.links, node, rows["target"], labels)
        thing, things = pd.factorize(rows["target"][target < 0])
        target[target < 0] = self.n_nodes + thing
        dates = [each for each in (self.schema.columns.get("time"), "time") if each in rows.columns]
        time = edge_values.of_context(column(rows, dates[0]), self.links, name) if dates else None
        return self.with_typed_events({name: Context(node, target, time)}, things)

    def with_typed_events(self, context: Mapping[str, Context], things: pd.Index) -> "Graph":
        """Add context whose ends are node numbers, or `n_nodes` plus a place in `things`."""
        n = self.n_nodes
        context, things = numbered(context, things, n, n + len(self.things))
        graph = replace(self, things=self.things.append(things.astype(object)))
        return graph.with_history(self.links, {**self.context, **context})

    def with_rules(
        self,
        *,
        sources: Any = None,
        targets: Any = None,
        exclude: Pairs | None = None,
        dismissed: Pairs | None = None,
        within: str | pd.Series | None = None,
        max_per: Mapping[str, int] | None = None,
    ) -> "Graph":
        """Narrow who may be suggested to whom. Rules add to those that the graph has.

        Only `sources` get lists, and only `targets` appear in them. A pair in `exclude` is never
        suggested in either direction; one in `dismissed`, not from its source to its target.
        `within` is a column of `nodes`, or a Series by key, whose value both ends must share: a
        node without one takes no part. A key that is not in the graph counts only when it comes
        with `events`.

        With `max_per={"category": 3}`, at most three entries of a list share a value of that column
        of `nodes`, or are tied to the same thing by that type of context.
        """
        gets_list, appears, tenant, banned, blocked, has_tenant = self.rules
        numbers, strangers = np.arange(self.n_nodes), self.stranger_rules
        if sources is not None:
            gets_list = gets_list & np.isin(numbers, self.keys.find(sources, "source"))
        if targets is not None:
            appears = appears & np.isin(numbers, self.keys.find(targets, "target"))
        if within is not None:
            shared = column(self.nodes, within) if isinstance(within, str) else within
            shared = self.node_text.get(within, shared) if isinstance(within, str) else shared
            # Numbered first, since the gaps that aligning leaves would round large integers.
            numbered = pd.DataFrame({"code": pd.factorize(shared)[0]}, shared.index)
            codes = _align(numbered, self.keys)["code"].fillna(-1).to_numpy(np.int64)
            strangers = strangers.within(self.keys, numbered["code"], codes)
            has_tenant = has_tenant & (codes >= 0)
            gets_list, appears = gets_list & has_tenant, appears & has_tenant
            tenant = pd.factorize(tenant.astype(np.int64) << 32 | codes + 1)[0].astype(np.int32)
        if dismissed is not None:
            pairs, unsettled = self._ruled_out(dismissed)
            banned, strangers = banned.with_pairs(pairs), strangers.dismissing(self.keys, unsettled)
        if exclude is not None:
            pairs, unsettled = self._ruled_out(exclude)
            blocks, strangers = (pairs, pairs[::-1]), strangers.blocking(self.keys, unsettled)
            banned, blocked = banned.with_pairs(*blocks), blocked.with_pairs(*blocks)
        quotas = self.quotas
        for name, most in check_limits("max_per", {} if max_per is None else max_per).items():
            quotas = (quotas or Quotas.none(self.n_nodes)).adding(self._values_of(name), most)
        rules = Rules(gets_list, appears, tenant, banned, blocked, has_tenant)
        return replace(self, rules=rules, quotas=quotas, stranger_rules=strangers)

    def _values_of(self, name: str) -> sp.csr_array:
        if name in self.nodes.columns:
            cells = self.node_text[name] if name in self.node_text else column(self.nodes, name)
            return column_values(cells.reindex(self.nodes.index))
        if name not in self.context:
            known = [*self.nodes.columns, *self.context]
            raise unknown_name("node column or context type for max_per", name, known)
        return context_values(self.context[name], self.n_nodes)

    def _ruled_out(self, pairs: Pairs) -> tuple[tuple[np.ndarray, np.ndarray], pd.DataFrame]:
        """The pairs of nodes, and the rows to search for strangers."""
        frame = pair_frame(pairs)
        source, target = self.keys.find_pairs(frame)
        if len(source) == len(frame):
            return (source, target), frame[:0]
        self.keys.count_known(frame)  # Refuses swapped columns and respelt keys.
        return (source, target), frame

    def with_history(self, links: Links, context: Mapping[str, Context]) -> "Graph":
        """The same nodes with other links and context: how a split hides some.

        The ban on a rejected pair comes and goes with its event, or it would tell of the future.
        """
        rules, before, after = self.rules, self.context.get(REJECTED), context.get(REJECTED)
        if before is not after:
            kept = without(pair_ids(*rules.banned.pairs()), rejected_ids(self.context, links))
            ids = distinct(kept, pair_ids(*rules.blocked.pairs()), rejected_ids(context, links))
            rules = rules._replace(banned=Adjacency.from_pairs(*split_pair_ids(ids), links.n))
        return replace(self, links=links, context=context, rules=rules)

    @property
    def n_nodes(self) -> int:
        return self.links.n

    @property
    def n_edges(self) -> int:
        """The number of distinct links."""
        return len(self.links)

    @property
    def directed(self) -> bool:
        return self.links.directed

    @property
    def bipartite(self) -> bool:
        return self.links.bipartite

    @property
    def kind(self) -> str:
        return "user-item" if self.bipartite else "directed" if self.directed else "undirected"

    @property
    def edges(self) -> pd.DataFrame:
        """One row for each link: `source`, `target`, and `weight`, `cost` or `time` if given."""
        links = self.links
        given = [
            role for role in ("weight", "cost", "time") if getattr(links.events, role) is not None
        ]
        details = {role: getattr(links, role).copy() for role in given}
        return self.keys.pair_table(links.source, links.target, **details)

    def __repr__(self) -> str:
        return f"<Graph: {self.kind}, {self.n_nodes:,} nodes, {self.n_edges:,} edges>"


def links_of(graph: Graph) -> Links:
    """Its links. Anything but a Graph is an error."""
    if not isinstance(graph, Graph):
        raise InputError(
            f"Give a neolink Graph, not {type(graph).__module__}.{type(graph).__name__}. "
            "Build one with Graph.from_edges or Graph.from_networkx."
        )
    return graph.links


def source_rows(graph: Graph, sources: Any) -> np.ndarray:
    """The ascending numbers of these keys, or for None of all the nodes that get lists."""
    if sources is None:
        return np.flatnonzero(graph.rules.sources)
    return distinct(graph.keys.rows(sources))


def rejected_ids(context: Mapping[str, Context], links: Links) -> np.ndarray:
    """The sorted ids of the pairs that fail `rel_where`; both ways if links have no direction."""
    if REJECTED not in context:
        return distinct()
    source, target, _ = context[REJECTED]
    back = [] if links.directed else [pair_ids(target, source)]
    return distinct(pair_ids(source, target), *back)


def _keys_of(ends: dict[str, pd.Index], nodes: pd.DataFrame | None, bipartite: bool) -> Keys:
    def united(parts: list[Any], what: str) -> pd.Index:
        parts = [distinct_keys(part, what) for part in parts if len(part)] or [pd.Index([])]
        if len({part.dtype for part in parts}) > 1:  # Appending would round large integers.
            return distinct_keys(np.concatenate([part.to_numpy(object) for part in parts]), what)
        return distinct_keys(parts[0].append(parts[1:]), what)

    listed = pd.Index([]) if nodes is None else nodes.index
    if not bipartite:
        if isinstance(listed, pd.MultiIndex):
            raise InputError("Index nodes by key alone; (label, key) is for bipartite=True.")
        return Keys({"node": united([*ends.values(), listed], "nodes")})
    label, key = listed.get_level_values(0), listed.get_level_values(-1)
    return Keys({end: united([ends[end], key[label == end]], f"{end}s") for end in ENDS}, ENDS[1:])


def _label_sides(nodes: pd.DataFrame, ends: dict[str, pd.Index]) -> pd.DataFrame:
    """Index a user-item graph's nodes by (label, key). Plain keys do where the edges tell."""
    if isinstance(nodes.index, pd.MultiIndex):
        if strangers := set(nodes.index.get_level_values(0)) - set(ENDS):
            raise InputError(f"Label nodes 'source' or 'target', not {min(map(str, strangers))!r}.")
        return nodes
    advice = "Index nodes by (label, key), with the labels 'source' and 'target'."
    sides = find_sides(nodes.index, ends, advice)
    return nodes.set_axis(pd.MultiIndex.from_arrays([sides, nodes.index]))


def _align(nodes: pd.DataFrame, keys: Keys) -> pd.DataFrame:
    if nodes.index.has_duplicates:
        repeated = nodes.index[nodes.index.duplicated()]
        raise InputError(
            f"{len(repeated):,} node keys are repeated; for example {repeated.tolist()[0]!r}."
        )
    if nodes.index.nlevels != keys.index.nlevels:
        raise InputError(f"Index the node values by ({', '.join(keys.index.names)}).")
    if len(nodes) < len(keys):
        # Plain integers would turn into floats beside missing values, and class labels with them.
        whole = [name for name, dtype in nodes.dtypes.items() if dtype in (np.int64, np.int32)]
        nodes = nodes.astype(dict.fromkeys(whole, "Int64")) if whole else nodes
    if nodes.index.nlevels == 1:
        nodes = nodes.set_axis(exact_keys(nodes.index))
    return nodes.reindex(keys.index)


def _one_side(matrix: sp.csr_array, weighted: bool) -> sp.csr_array:
    """The matrix with each undirected link once, so that a symmetric weight is not doubled."""
    upper, lower = sp.triu(matrix, format="csr"), sp.tril(matrix, -1).T.tocsr()
    on_both = (upper != 0).multiply(lower != 0)
    if weighted and (upper - lower).multiply(on_both).count_nonzero():
        raise InputError("The matrix is not symmetric. Is it directed=True?")
    return upper + lower - lower.multiply(on_both)
