"""What an evaluation asks of every method: the hidden links, and the sources and pairs judged."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from neolink.graph import Graph, source_rows
from neolink.graph.link_lookup import are_linked
from neolink.pairs.popularity import targets_by_popularity
from neolink.suggest.evaluation.splits import Split, may_suggest

MAX_SOURCES = 5_000  # with hidden links, and as many without
SAMPLED_PAIRS = 200_000


class WeightedPairs(NamedTuple):
    """Pairs, each of which stands for `weight` pairs."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray

    def take(self, rows: np.ndarray) -> "WeightedPairs":
        return WeightedPairs._make(column[rows] for column in self)


@dataclass(frozen=True)
class GroundTruth:
    split: Split
    asked: np.ndarray  # for each node, whether the result speaks for its list
    weight: np.ndarray  # for each node, how many sources it stands for: 0 unless it is judged
    seed: int

    @classmethod
    def of(cls, split: Split, sources: Any, seed: int) -> "GroundTruth":
        """Judge the given sources, or all, or on a large graph a sample."""
        graph, rng = split.visible, np.random.default_rng([seed, 1])
        asked = graph.rules.sources & np.isin(np.arange(graph.n_nodes), source_rows(graph, sources))
        weight, has_hidden = np.zeros(graph.n_nodes), split.hidden.degrees > 0
        # Sources that gain nothing count too: their confident suggestions are all wrong.
        for stratum in (np.flatnonzero(asked & has_hidden), np.flatnonzero(asked & ~has_hidden)):
            judged = rng.permutation(stratum)[: MAX_SOURCES if sources is None else None]
            weight[judged] = len(stratum) / max(len(judged), 1)
        return cls(split, asked, weight, seed)

    @property
    def graph(self) -> Graph:
        return self.split.visible

    @cached_property
    def sources(self) -> np.ndarray:
        return np.flatnonzero(self.weight).astype(np.int32)

    @cached_property
    def sources_with_links(self) -> np.ndarray:
        """The judged sources that have a hidden link."""
        return self.sources[self.split.hidden.degrees[self.sources] > 0]

    @property
    def sampled(self) -> bool:
        return len(self.sources) < self.asked.sum()

    @cached_property
    def n_hidden(self) -> int:
        """The hidden links of all the asked sources, each undirected one once."""
        source, target = self.split.hidden_pairs()
        return round((self.asked[source] * self.share(source, target)).sum())

    @cached_property
    def links(self) -> WeightedPairs:
        """The judged sources' hidden links."""
        source, target = self.split.hidden_pairs()
        return WeightedPairs(source, target, self.weight[source]).take(self.weight[source] > 0)

    @cached_property
    def non_links(self) -> WeightedPairs:
        """The judged sources' wrong answers: all, or else every so many from a random start."""
        rules, sources, rng = self.graph.rules, self.sources, np.random.default_rng([self.seed, 2])
        shuffled = targets_by_popularity(1 + rng.random(self.graph.n_nodes), rules)
        tenant = rules.tenant[sources]
        choices = shuffled.degrees[tenant]
        stride = max(1, int(np.ceil(choices.sum() / SAMPLED_PAIRS)))
        start = rng.integers(stride, size=len(sources))
        counts = (choices - start + stride - 1) // stride
        step = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        entries = np.repeat(shuffled.indptr[tenant] + start, counts) + step * stride
        source, target = np.repeat(sources, counts), shuffled.indices[entries]
        allowed = may_suggest(self.graph, source, target, self.split.include_linked)
        wrong = allowed & ~self.hits(source, target)
        return WeightedPairs(source, target, self.weight[source] * stride).take(wrong)

    def hits(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return are_linked(source, target, self.split.hidden)

    def share(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """A half for a pair that may also be suggested the other way round as the same link."""
        twice = self.graph.rules.allow(target, source) & self.asked[target]
        return np.where(twice & (not self.graph.directed), 0.5, 1.0)
