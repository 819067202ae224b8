"""What sets each cluster apart, as a sentence.

A trait's strength is (the cluster's mean - the overall mean) / the overall standard deviation, so
that numbers, categories and words compete on one scale. The three strongest are named.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from neolink.graph.attribute_encoding import Block
from neolink.graph.links import Links
from neolink.nodes.feature_groups import Inputs

_MOST_TRAITS = 3
_MOST_TERMS = 3
_NOTABLE = 0.3  # standard deviations


class _Trait(NamedTuple):
    cluster: int
    strength: float
    words: str


def describe(inputs: Inputs, nodes: np.ndarray, cluster: np.ndarray) -> list[str]:
    """A sentence for each of the clusters 0, 1, ... that `cluster` assigns to `nodes`."""
    inside = np.flatnonzero(cluster >= 0)
    shape = (cluster.max() + 1, len(nodes))
    members = sp.csr_array((np.ones(len(inside)), (cluster[inside], inside)), shape=shape)
    traits: list[_Trait] = []
    for block in inputs.blocks:
        if block.kind == "number":
            traits += _number_traits(block.name, block.values[nodes, 0], members, block.dated)
        elif block.kind != "embedding":
            traits += _term_traits(block, nodes, members)
    for name, values in inputs.centralities.items():
        found = _number_traits(str(name).replace("_", " "), values.to_numpy()[nodes], members)
        # Centralities move together, and should not crowd out the attributes.
        traits += [trait._replace(strength=trait.strength / 3) for trait in found]
    phrases: list[list[str]] = [[] for _ in range(shape[0])]
    for trait in sorted(traits, key=lambda trait: -trait.strength):
        if len(phrases[trait.cluster]) < _MOST_TRAITS:
            phrases[trait.cluster].append(trait.words)
    for number, words in _link_phrases(inputs.propagation.links, nodes, cluster):
        phrases[number].append(words)
    return ["; ".join(found) or "near the average in every column" for found in phrases]


def _number_traits(
    name: str, values: np.ndarray, members: sp.csr_array, dated: bool = False
) -> Iterator[_Trait]:
    present = ~np.isnan(values)
    known = values[present].astype(np.float64)
    if len(known) == 0 or known.std() <= 1e-6 * np.abs(known).max():
        return
    overall, spread = known.mean(), known.std()
    counts, sums = members @ present, members @ np.where(present, values, 0)
    show, levels = (_date, ("early", "late")) if dated else (_number, ("low", "high"))
    for cluster in np.flatnonzero(counts).tolist():
        mean = sums[cluster] / counts[cluster]
        if (strength := abs(mean - overall) / spread) >= _NOTABLE:
            level = levels[int(mean > overall)]
            words = f"{level} {name} (mean {show(mean)}, against {show(overall)} overall)"
            yield _Trait(cluster, strength, words)


def _term_traits(block: Block, nodes: np.ndarray, members: sp.csr_array) -> Iterator[_Trait]:
    holds = (block.values[nodes] > 0).astype(np.float64)
    overall, counts, sizes = holds.mean(axis=0), members @ holds, members.sum(axis=1)
    for cluster, size in enumerate(sizes):
        shares = counts[[cluster]].toarray()[0] / size
        # The added constant keeps very rare terms from standing out.
        strengths = (shares - overall) / np.sqrt(overall * (1 - overall) + 0.02)
        best = np.argsort(-strengths, kind="stable")[:_MOST_TERMS]
        if terms := [term for term in best if strengths[term] >= _NOTABLE]:
            verb = "is" if block.kind == "category" else "has"
            listed = ", ".join(
                f"{block.terms[term]!r} ({shares[term]:.0%}, against {overall[term]:.0%} overall)"
                for term in terms
            )
            yield _Trait(cluster, strengths[terms[0]], f"{block.name} {verb} {listed}")


def _link_phrases(
    links: Links, nodes: np.ndarray, cluster: np.ndarray
) -> Iterator[tuple[int, str]]:
    cluster_of = np.full(links.n, -1)
    cluster_of[nodes] = cluster
    source, target = cluster_of[links.source], cluster_of[links.target]
    among = (source >= 0) & (target >= 0)
    ends = np.bincount(np.concatenate([source[among], target[among]]))
    within = 2 * np.bincount(source[among & (source == target)], minlength=len(ends))
    for number in np.flatnonzero(ends).tolist():
        yield number, f"{within[number] / ends[number]:.0%} of its links stay inside"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _date(days: float) -> str:
    return str(np.datetime64(int(days), "D"))
