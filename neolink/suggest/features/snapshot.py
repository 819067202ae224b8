"""A graph made ready for features: its hops, the routes along them, and its nodes' traits."""

import numpy as np
import scipy.sparse as sp

from neolink.graph.links import Links
from neolink.graph.rules import Rules
from neolink.measures.components import components
from neolink.pairs.popularity import queues
from neolink.pairs.walk_lists import nobody
from neolink.runtime.runner import Runner
from neolink.suggest.features.affinities import Affinities
from neolink.suggest.features.item_neighbors import twin_matrix
from neolink.suggest.features.node_features import event_ages, node_traits, regions
from neolink.suggest.features.routes import link_matrices, opposite, outgoing, routes_along
from neolink.suggest.features.sparse_walks import Gate, Hop
from neolink.suggest.recipe import LONGEST_WALK, Recipe


class Snapshot:
    """Holds no keys. Tokens are numbered after the nodes, so that one kind of hop serves all.

    Of the rules it keeps at most the tenants, so that no other rule can change a score.
    """

    def __init__(
        self, links: Links, rules: Rules, affinities: Affinities, recipe: Recipe, runner: Runner
    ):
        self.recipe, self.affinities, self.n = recipe, affinities, links.n
        self.rules = rules = recipe.learned_rules(links, rules)
        self.size = links.n + sum(tokens.shape[1] for tokens in affinities.tokens.values())
        self.ones = np.ones(self.size, np.float32)
        everyone = np.zeros(self.size, np.int32)
        self.anyone = Gate(*nobody(links.n), everyone, everyone)
        self.admit(links, recipe.include_linked)

        time = links.events.time
        ages = event_ages(time) if recipe.dated and time is not None else None
        here = runner.without_cluster()  # These take less time than sending them would.
        self.traits = node_traits(links, recipe, ages, here)
        self.component = components(links)
        self.traits["component size"] = np.bincount(self.component)[self.component]
        lately = self.traits.get("links received lately", self.traits.get("new links lately"))
        self.popularity = links.into.degrees if lately is None else lately
        self.queues = queues(1.0 + self.popularity, rules)

        matrices = link_matrices(links, recipe, ages, here)
        self.hops = {name: Hop.of(self._square(matrix)) for name, matrix in matrices.items()}
        self.outgoing = outgoing(self.hops)
        self.profiles = affinities.smoothed_profiles(matrices["both"])
        self.regions = regions(matrices["both"]) if recipe.hops == LONGEST_WALK else {}
        if affinities.tokens:
            self._add_tokens()
        if recipe.twins:
            self._add_twins(runner)
        self.routes = routes_along(self.hops, links.bipartite)
        self.trait_names = list(self.traits)
        self.trait_table = np.column_stack(list(self.traits.values())).astype(np.float32)

    def admit(self, links: Links, include_linked: bool) -> None:
        """Set the gate that candidates must pass."""
        self.linked = nobody(links.n) if include_linked else links.out
        open_to = np.where(self.rules.targets, self.rules.tenant, np.int32(-1))
        self.gate = Gate(*self.linked, self.rules.tenant, open_to)

    def _square(self, matrix: sp.csr_array, first_column: int = 0) -> sp.csr_array:
        indptr = np.pad(matrix.indptr, (0, self.size - matrix.shape[0]), "edge")
        columns = matrix.indices + first_column if first_column else matrix.indices
        return sp.csr_array((matrix.data, columns, indptr), shape=(self.size, self.size))

    def _add_tokens(self) -> None:
        first = self.n
        for name, tokens in self.affinities.tokens.items():
            self.hops[name] = Hop.of(self._square(tokens, first))
            first += tokens.shape[1]
        holds = sp.hstack(list(self.affinities.tokens.values()), format="csr")
        square = self._square(holds, self.n)
        self.hops |= {"holds": Hop.of(square), "held by": Hop.of(square.T.tocsr())}
        typical = np.log1p(self.popularity) @ holds / np.maximum(holds.sum(axis=0), 1e-9)
        alike = holds @ typical / np.maximum(holds.sum(axis=1), 1e-9)
        self.traits["popularity of the alike"] = alike
        self.traits |= {f"attribute {name}": each for name, each in self.affinities.numbers.items()}

    def _add_twins(self, runner: Runner) -> None:
        out, recipe = self.outgoing[0], self.recipe
        back, forth = self.hops[opposite(out)], self.hops[out]
        twins = twin_matrix(back, forth, self.anyone, self.n, recipe.twins, recipe.visits, runner)
        self.hops["twins"] = Hop.of(self._square(twins))
        self.traits["twin mass"] = twins.sum(axis=1)
