"""What walks and features need to know of guests: sources with events that the graph lacks.

All that follows from a guest's own history is computed as a member's is. What takes the whole graph
a member keeps. A newcomer, which has no link in the graph, gets it by one step from its neighbours:

    pagerank     0.15 + 0.85 times what they pass on
    core         the largest h such that h of them have a core of h or more
    component    the largest of theirs
    vectors      the direction of their sum

For anything else it gets the median of the graph's sources. The graph's own hops and its targets'
features stay as they are.
"""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from neolink.graph.attribute_encoding import unit_rows
from neolink.graph.context import REJECTED
from neolink.graph.event_index import entries_of, rows_from
from neolink.graph.links import Adjacency, Links, pair_ids
from neolink.graph.rules import Rules
from neolink.pairs.best_pairs import ranks
from neolink.pairs.common_neighbor_scores import overlaps_without
from neolink.suggest.features.history import History
from neolink.suggest.features.node_features import own_features
from neolink.suggest.features.own_hops import own_hops
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.features.sparse_walks import Filter, Hop

_SAMPLED_SOURCES = 101
_SAMPLED_HOLDERS = 16  # of a token


class GuestOrigins(PreparedGraph):
    """The `origins` of `Walks`, with a row for each of the `nodes`, which are negative for
    strangers. It has only the parts that are read by source, so that any other fails aloud."""

    def __init__(
        self,
        prepared: PreparedGraph,
        links: Links,
        history: History,
        nodes: np.ndarray,
        tenant: np.ndarray,
    ):
        self._prepared, self._history, self._nodes = prepared, history, nodes
        self.ones, self.most_popular = prepared.ones, prepared.most_popular
        self.separate_tokens, config = prepared.separate_tokens, prepared.config
        self._newcomer = self._kept(prepared.node_features["degree"]) == 0
        self._admit(links, tenant * config.by_tenant)
        self.hops = own_hops(history, config, prepared.typical_strength)
        features = own_features(history, config, prepared.node_features["degree"])
        if not links.bipartite:
            features["clustering"] = self._overlaps(links)
        if prepared.content.tokens:
            self._add_tokens()
        self._add_node_table(links, features)
        self._add_vectors()

    def first_allowed(
        self, by_popularity: Adjacency, rules: Rules, sources: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        # Rows are counted from the end, so that none is taken for the node with its number.
        # Hence a spare last tenant, to match the last of `indptr`.
        rules = rules._replace(tenant=np.append(rules.tenant, np.int32(0)))
        return super().first_allowed(by_popularity, rules, sources - len(rules.tenant), count)

    def _kept(self, by_node: np.ndarray, of_strangers: np.ndarray | float = 0) -> np.ndarray:
        rows = by_node[np.maximum(self._nodes, 0)]
        rows[self._nodes < 0] = of_strangers
        return rows

    def _admit(self, links: Links, tenant: np.ndarray) -> None:
        prepared, history, nodes = self._prepared, self._history, self._nodes
        barred = [] if prepared.include_linked else [history.own]
        if REJECTED in history.context:
            barred += history.typed(REJECTED)[: 1 if links.directed else 2]
        itself = pair_ids(np.flatnonzero(nodes >= 0), nodes[nodes >= 0])
        self.linked = rows_from(len(nodes), itself, *(pair_ids(e.row, e.other) for e in barred))
        nobody = Adjacency.empty(len(nodes))
        node = np.where(nodes < 0, np.int32(prepared.size - 1), nodes)
        self.rules = prepared.rules._replace(tenant=tenant, banned=nobody)
        self.anyone = Filter(*nobody, np.zeros_like(node), prepared.anyone.open_to, node)
        self.candidate_filter = Filter(
            *self.linked, tenant, prepared.candidate_filter.open_to, node
        )

    def _overlaps(self, links: Links) -> np.ndarray:
        """Add the hop that follows them, and give the clustering."""
        both, nobody = self._history.both, self.rules.banned
        found = overlaps_without(
            links.both, nobody, *both.adjacency.pairs(), (both.adjacency, self._nodes)
        )
        if "high-overlap" in self._prepared.hops:
            weights = (0.01 + found["jaccard"]) / self._prepared.mean_overlap
            self.hops["high-overlap"] = Hop.along(both.adjacency, weights)
        degree = both.adjacency.degrees
        return both.entry_sums(found["common_neighbors"]) / np.maximum(degree * (degree - 1), 1)

    def _add_tokens(self) -> None:
        prepared, history, n_rows = self._prepared, self._history, len(self._nodes)
        held, content = prepared.hops["to tokens"], prepared.content
        row, entries = entries_of(held.indptr, self._nodes)
        parts, spans = [(pair_ids(row, held.indices[entries]), held.weights[entries])], {}
        first = prepared.first_token
        for name, tokens in content.tokens.items():
            spans[name] = first, first + tokens.shape[1]
            type = name.removeprefix("context ")
            if type != name and type in history.context:
                things, rarity = content.token_things[type]
                for side in history.typed(type):
                    token = things.get_indexer(side.other)
                    row, token = side.row[token >= 0], token[token >= 0]
                    parts.append((pair_ids(row, first + token), rarity[token]))
            first += tokens.shape[1]
        ids, weights = map(np.concatenate, zip(*parts, strict=True))
        ids, once = np.unique(ids, return_index=True)
        self.hops["to tokens"] = hop = Hop.along(rows_from(n_rows, ids), weights[once])
        for name in self.separate_tokens:
            its = np.flatnonzero((hop.indices >= spans[name][0]) & (hop.indices < spans[name][1]))
            rows = Adjacency(its.searchsorted(hop.indptr), hop.indices[its])
            self.hops[name] = Hop.along(rows, hop.weights[its])

    def _add_node_table(self, links: Links, own: dict[str, np.ndarray]) -> None:
        prepared, history = self._prepared, self._history
        n_sources = links.n_users or links.n
        sample = np.sort(prepared.node_table[: n_sources : n_sources // _SAMPLED_SOURCES + 1], 0)
        self.node_table = self._kept(prepared.node_table, sample[len(sample) // 2])
        self.node_features = ours = dict(
            zip(prepared.node_features, self.node_table.T, strict=True)
        )
        for name, values in own.items():
            ours[name][:] = values
        for name, quantiles in prepared.content.numbers.items():
            ours[f"attribute {name}"][:] = self._kept(quantiles, -1)
        if prepared.content.tokens:
            ours["popularity of content peers"] *= np.diff(self.hops["to tokens"].indptr) > 0
        self.component = self._kept(prepared.component, -1)

        theirs, (row, other) = prepared.node_features, history.both.adjacency.pairs()
        ours["core"][self._newcomer] = 0
        cores = theirs["core"][other]
        h = np.minimum(cores[np.lexsort((-cores, row))], ranks(row), dtype=np.float32)
        np.maximum.at(ours["core"], row, h)
        ours["component size"][self._newcomer] = 1
        np.maximum.at(ours["component size"], row, sizes := theirs["component size"][other])
        largest = sizes == ours["component size"][row]
        self.component[row[largest]] = prepared.component[other[largest]]
        if self._newcomer.any():
            name, into = "pagerank per link", history.sides[-1]
            # Dead ends raise what every node of a directed graph gets anyway.
            least = sample[0, list(ours).index(name)] if links.directed else 0.15
            passed_on = 0.85 * into.entry_sums(theirs[name][into.adjacency.indices])
            guess = (least + passed_on) / (1 + into.adjacency.degrees)
            ours[name][self._newcomer] = guess[self._newcomer]

    def _add_vectors(self) -> None:
        prepared, content = self._prepared, self._prepared.content
        self.content = replace(
            content,
            tokens={},
            numbers={name: self._kept(each, -1) for name, each in content.numbers.items()},
            embeddings={name: self._kept(each) for name, each in content.embeddings.items()},
        )
        self.diffused = {hops: self._kept(each) for hops, each in prepared.diffused.items()}
        self.profiles = [self._kept(each) for each in prepared.profiles]
        if not (self._newcomer.any() and (self.diffused or self.profiles)):
            return
        new, (row, other) = self._newcomer, self._history.both.adjacency.pairs()
        for hops, vectors in prepared.diffused.items():
            self.diffused[hops][new] = unit_rows(self._sums(row, other, 1, vectors))[new]
        if self.profiles:
            self._add_profiles(row, other)

    def _add_profiles(self, row: np.ndarray, other: np.ndarray) -> None:
        """A stranger's own is that of some nodes that hold its tokens."""
        theirs, ours, new = self._prepared.profiles, self.profiles, self._newcomer
        tokens, holders = self.hops["to tokens"], self._prepared.hops["from tokens"]
        entry, entries = entries_of(holders.indptr, tokens.indices, _SAMPLED_HOLDERS)
        holder_of = Adjacency(*tokens[:2]).pairs()[0][entry]
        alike = self._sums(holder_of, holders.indices[entries], 1, theirs[0])
        ours[0][self._nodes < 0] = unit_rows(alike)[self._nodes < 0]
        weights, own_weight = self._prepared.hops["all"].norm[other], self.hops["all"].norm[:, None]
        for hops in range(1, len(ours)):
            mixed = self._sums(row, other, weights, theirs[hops - 1]) + own_weight * ours[hops - 1]
            ours[hops][new] = unit_rows(mixed)[new]

    def _sums(
        self, row: np.ndarray, node: np.ndarray, weights: np.ndarray | float, vectors: np.ndarray
    ) -> np.ndarray:
        """For each row, of its nodes' vectors. The rows ascend."""
        indptr = row.searchsorted(np.arange(len(self._nodes) + 1))
        entries = np.full(len(node), weights, np.float32), node, indptr
        return sp.csr_array(entries, shape=(len(self._nodes), len(vectors))) @ vectors
