"""A graph made ready for pair features: its hops, its meta-paths, and the features of its nodes."""

from functools import partial

import numpy as np
import scipy.sparse as sp

from neolink.graph import Graph
from neolink.graph.clock import Clock
from neolink.graph.graph import rejected_ids
from neolink.graph.links import Adjacency, Links, split_pair_ids
from neolink.graph.rules import Rules
from neolink.pairs.common_neighbor_scores import overlaps
from neolink.pairs.popularity import most_popular_allowed, targets_by_popularity
from neolink.runtime.runner import Runner
from neolink.suggest.features.attributes_and_context import Content
from neolink.suggest.features.history import History
from neolink.suggest.features.hop_names import (
    ANY,
    ANY_REVERSED,
    CO_EVENTS,
    CO_LINKS,
    ITEM_NEIGHBORS,
    opposite,
    outgoing,
    streams,
)
from neolink.suggest.features.item_neighbors import item_similarities, step_hops
from neolink.suggest.features.meta_paths import meta_paths
from neolink.suggest.features.node_features import (
    diffusion_embeddings,
    graph_features,
    own_features,
    step_features,
)
from neolink.suggest.features.own_hops import link_strengths, own_hops
from neolink.suggest.features.sparse_walks import Filter, Hop, row_sums
from neolink.suggest.model_config import LONGEST_WALK, ModelConfig


class PreparedGraph:
    """Holds no keys. Things and then tokens are numbered after the nodes, so that one kind of hop
    serves all. The last number is spare: it stands for any source that the graph lacks.

    Of the rules it keeps at most the tenants, so that no other rule can change a score.
    """

    def __init__(self, graph: Graph, content: Content, config: ModelConfig, runner: Runner):
        links, n = graph.links, graph.n_nodes
        self.config, self.content, self.context = config, content, graph.context
        self.rules = config.training_rules(links, graph.rules)
        self.first_token = n + len(graph.things)
        self.size = self.first_token + sum(each.shape[1] for each in content.tokens.values()) + 1
        self.ones = np.ones(self.size, np.float32)
        one_tenant, nodes = np.zeros(self.size, np.int32), np.arange(self.size, dtype=np.int32)
        self.anyone = Filter(*Adjacency.empty(self.size), one_tenant, one_tenant, nodes)
        self.set_candidates(links, config.include_linked)

        time = links.events.time
        self.clock = Clock.of(time) if config.dated and time is not None else None
        history = History(links.events, graph.context, links, self.clock, self.size)
        self.typical_strength = _typical_strength(history, config)
        self.hops = own_hops(history, config, self.typical_strength)
        self.outgoing = outgoing(self.hops)

        here = runner.without_cluster()  # These take less time than sending them would.
        features, self.component = graph_features(links, here)
        features |= own_features(history, config, links.both.degrees)
        features |= step_features(history, config)
        self.node_features = features
        lately = features.get("links received lately", features.get("new links lately"))
        self.popularity = links.into.degrees if lately is None else lately[:n].astype(np.float32)
        self.most_popular = targets_by_popularity(1.0 + self.popularity, self.rules)
        others = (links.into.degrees, features["trending"][:n]) if config.follows_order else ()
        self.other_favorites = [targets_by_popularity(each, self.rules) for each in others]

        if config.overlap_walks:
            self._add_overlaps(links, here)
        both = links.both.matrix(self.hops["all"].weights)
        self.katz_damping = 0.5 / _leading_eigenvalue(both)
        self.profiles = content.smoothed_profiles(both)
        self.diffused = diffusion_embeddings(both) if config.longest_walk == LONGEST_WALK else {}
        self.separate_tokens = [
            name
            for name in content.tokens
            if config.separate_context or not name.startswith("context ")
        ]
        if content.tokens:
            self._add_tokens()
        if config.item_neighbors:
            self._add_item_neighbors(history, links, runner)
        self.meta_paths = meta_paths(self.hops, links.bipartite)
        self.node_table = np.stack([each[:n] for each in features.values()], 1, dtype=np.float32)
        self.node_features = dict(zip(features, self.node_table.T, strict=True))

    def set_candidates(self, links: Links, include_linked: bool) -> None:
        """Say who may be a candidate. `linked` holds the pairs that are none."""
        self.include_linked = include_linked
        self.linked = Adjacency.empty(links.n) if include_linked else links.out
        if len(rejected := rejected_ids(self.context, links)):
            self.linked = self.linked.with_pairs(split_pair_ids(rejected))
        open_to = np.full(self.size, -1, np.int32)
        open_to[: links.n] = np.where(self.rules.targets, self.rules.tenant, -1)
        self.candidate_filter = Filter(*self.linked, self.rules.tenant, open_to, self.anyone.node)

    def first_allowed(
        self, by_popularity: Adjacency, rules: Rules, sources: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The most popular candidates of each source: the lengths, and the targets."""
        return most_popular_allowed(by_popularity, rules, self.linked, sources, count)

    def _square(self, matrix: sp.csr_array, first_column: int = 0) -> sp.csr_array:
        indptr = np.pad(matrix.indptr, (0, self.size - matrix.shape[0]), "edge")
        columns = matrix.indices + first_column if first_column else matrix.indices
        return sp.csr_array((matrix.data, columns, indptr), shape=(self.size, self.size))

    def _add_overlaps(self, links: Links, runner: Runner) -> None:
        """A hop that weighs each link by (0.01 + its Jaccard score) / (0.01 + their mean)."""
        jaccard = overlaps(links, links.source, links.target, ["jaccard"], runner)["jaccard"]
        self.mean_overlap = 0.01 + jaccard.sum() / max(len(links), 1)
        weights = links.along_both((0.01 + jaccard) / self.mean_overlap)
        self.hops["high-overlap"] = Hop.along(Adjacency(*self.hops["all"][:2]), weights)

    def _add_tokens(self) -> None:
        first = self.first_token
        for name, tokens in self.content.tokens.items():
            if name in self.separate_tokens:
                self.hops[name] = Hop.of(self._square(tokens, first))
            first += tokens.shape[1]
        held = sp.hstack(list(self.content.tokens.values()), format="csr")
        square = self._square(held, self.first_token)
        self.hops |= {"to tokens": Hop.of(square), "from tokens": Hop.of(square.T.tocsr())}
        by_token = np.log1p(self.popularity) @ held / np.maximum(held.sum(axis=0), 1e-9)
        by_node = held @ by_token / np.maximum(held.sum(axis=1), 1e-9)
        self.node_features["popularity of content peers"] = by_node
        for name, quantiles in self.content.numbers.items():
            self.node_features[f"attribute {name}"] = quantiles

    def _add_item_neighbors(self, history: History, links: Links, runner: Runner) -> None:
        config, hops, out = self.config, self.hops, self.outgoing[0]
        items = np.arange(0 if config.user_neighbors else links.n_users, links.n)
        neighbors = partial(item_similarities, self.anyone, items, runner)
        count, visits, back = config.item_neighbors, config.visits, hops[opposite(out)]
        hops[ITEM_NEIGHBORS] = found = neighbors([back, hops[out]], back.norm, count, visits)
        self.node_features["similarity to item neighbours"] = row_sums(found.indptr, found.weights)
        if ANY in hops:
            to_sources = hops[ANY_REVERSED]
            hops[CO_EVENTS] = neighbors([to_sources, hops[ANY]], to_sources.norm, count, visits)
            hops[CO_LINKS] = neighbors([to_sources, hops[out]], back.norm, count, visits)
        for stream, types in streams(config).items():
            to_steps, onward, to_items = step_hops(history.of_types(types))
            later = neighbors([to_steps, onward, to_items], to_steps.norm, 2 * count, visits // 2)
            hops[f"next of {stream}"] = later
            hops[f"before of {stream}"] = Hop.of(later.matrix().T.tocsr())
            if links.bipartite:
                together = neighbors([to_steps, to_items], to_steps.norm, count, visits // 4)
                hops[f"together of {stream}"] = together


def _leading_eigenvalue(matrix: sp.csr_array) -> float:
    """Roughly, and at least 1."""
    vector, value = np.ones(matrix.shape[0], np.float32), 1.0
    for _ in range(5):
        vector = matrix @ (vector / max(np.linalg.norm(vector), 1))
        value = max(value, float(np.linalg.norm(vector)))
    return value


def _typical_strength(history: History, config: ModelConfig) -> float:
    if not (config.weighted or config.repeated):
        return 1
    strengths = link_strengths(history, config)[0]
    return float(np.median(strengths[strengths > 0])) if strengths.any() else 1
