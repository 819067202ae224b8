"""A graph made ready for pair features: its hops, its meta-paths, and the features of its nodes."""

from collections.abc import Mapping

import numpy as np
import scipy.sparse as sp

from neolink.graph.context import Context
from neolink.graph.links import Adjacency, Links
from neolink.graph.rules import Rules
from neolink.measures.components import component_numbers
from neolink.pairs.popularity import targets_by_popularity
from neolink.runtime.runner import Runner
from neolink.suggest.features.attributes_and_context import Content
from neolink.suggest.features.item_neighbors import item_similarities
from neolink.suggest.features.meta_paths import (
    ITEM_NEIGHBORS,
    link_matrices,
    meta_paths,
    opposite,
    outgoing,
)
from neolink.suggest.features.node_features import diffusion_embeddings, event_ages, node_features
from neolink.suggest.features.sparse_walks import Filter, Hop
from neolink.suggest.model_config import LONGEST_WALK, ModelConfig


class PreparedGraph:
    """Holds no keys. Tokens are numbered after the nodes, so that one kind of hop serves all.

    Of the rules it keeps at most the tenants, so that no other rule can change a score.
    """

    def __init__(
        self,
        links: Links,
        rules: Rules,
        content: Content,
        config: ModelConfig,
        runner: Runner,
        context: Mapping[str, Context] | None = None,
    ):
        self.config, self.content, self.context = config, content, context or {}
        self.rules = config.training_rules(links, rules)
        self.size = links.n + sum(tokens.shape[1] for tokens in content.tokens.values())
        self.ones = np.ones(self.size, np.float32)
        one_tenant = np.zeros(self.size, np.int32)
        self.anyone = Filter(*Adjacency.empty(links.n), one_tenant, one_tenant)
        self.set_candidates(links, config.include_linked)

        time = links.events.time
        ages = event_ages(time) if config.dated and time is not None else None
        here = runner.without_cluster()  # These take less time than sending them would.
        self.node_features = features = node_features(links, config, ages, here)
        self.component = component_numbers(links)
        features["component size"] = np.bincount(self.component)[self.component]
        lately = features.get("links received lately", features.get("new links lately"))
        self.popularity = links.into.degrees if lately is None else lately
        self.most_popular = targets_by_popularity(1.0 + self.popularity, self.rules)

        matrices = link_matrices(links, config, ages, here)
        self.hops = {name: Hop.of(self._square(matrix)) for name, matrix in matrices.items()}
        self.outgoing = outgoing(self.hops)
        self.profiles = content.smoothed_profiles(matrices["all"])
        self.diffused = (
            diffusion_embeddings(matrices["all"]) if config.longest_walk == LONGEST_WALK else {}
        )
        if content.tokens:
            self._add_tokens(links.n)
        if config.item_neighbors:
            self._add_item_neighbors(links.n, runner)
        self.meta_paths = meta_paths(self.hops, links.bipartite)
        self.node_table = np.column_stack(list(features.values())).astype(np.float32)

    def set_candidates(self, links: Links, include_linked: bool) -> None:
        """Say who may be a candidate. `linked` holds the links that are no candidates."""
        self.linked = Adjacency.empty(links.n) if include_linked else links.out
        open_to = np.where(self.rules.targets, self.rules.tenant, np.int32(-1))
        self.candidate_filter = Filter(*self.linked, self.rules.tenant, open_to)

    def _square(self, matrix: sp.csr_array, first_column: int = 0) -> sp.csr_array:
        indptr = np.pad(matrix.indptr, (0, self.size - matrix.shape[0]), "edge")
        columns = matrix.indices + first_column if first_column else matrix.indices
        return sp.csr_array((matrix.data, columns, indptr), shape=(self.size, self.size))

    def _add_tokens(self, n: int) -> None:
        first = n
        for name, tokens in self.content.tokens.items():
            self.hops[name] = Hop.of(self._square(tokens, first))
            first += tokens.shape[1]
        held = sp.hstack(list(self.content.tokens.values()), format="csr")
        square = self._square(held, n)
        self.hops |= {"to tokens": Hop.of(square), "from tokens": Hop.of(square.T.tocsr())}
        by_token = np.log1p(self.popularity) @ held / np.maximum(held.sum(axis=0), 1e-9)
        by_node = held @ by_token / np.maximum(held.sum(axis=1), 1e-9)
        self.node_features["popularity of content peers"] = by_node
        for name, quantiles in self.content.numbers.items():
            self.node_features[f"attribute {name}"] = quantiles

    def _add_item_neighbors(self, n: int, runner: Runner) -> None:
        back, forth = self.hops[opposite(self.outgoing[0])], self.hops[self.outgoing[0]]
        similarities = item_similarities(back, forth, self.anyone, n, self.config, runner)
        self.hops[ITEM_NEIGHBORS] = Hop.of(self._square(similarities))
        self.node_features["similarity to item neighbours"] = similarities.sum(axis=1)
