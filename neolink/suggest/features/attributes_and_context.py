"""The content of nodes: their attributes and context, in the forms that features need.

Each becomes tokens that nodes hold, so that a walk can go from a node to a token and on to the
others that hold it. A number's tokens are cells of its quantiles, and an embedding's are its
nearest landmarks. A node's profile is its row of U S, scaled to length 1, where U S V' is the
truncated SVD of all tokens and embeddings side by side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from neolink.graph import Graph
from neolink.graph.attribute_encoding import Block, encode, unit_rows
from neolink.suggest.model_config import ModelConfig

_MOST_SEPARATE_ATTRIBUTES = 12  # Past so many, the remaining attributes share their features.
_NODES_PER_CELL = 40
_MOST_CELLS = 4096
_PROFILE_FLOATS = 32_000_000
_WIDEST_PROFILE = 256


class TokenThings(NamedTuple):
    """For each token of one type of context."""

    thing: pd.Index  # the number of its node or thing
    rarity: np.ndarray


@dataclass(frozen=True)
class Content:
    """None of it depends on the links."""

    attributes: tuple[str, ...]
    tokens: dict[str, sp.csr_array]  # nodes x tokens, for each attribute and each context
    numbers: dict[str, np.ndarray]  # quantiles from 0 to 1, and -1 where missing
    embeddings: dict[str, np.ndarray]
    profile: np.ndarray | None  # everything together in a few dense columns
    token_things: dict[str, TokenThings]  # for each type of context

    @classmethod
    def of(cls, graph: Graph, config: ModelConfig, fitting: bool = False) -> "Content":
        """What the `config` names; for `fitting`, every attribute that says something."""
        only = None if fitting else config.attributes
        blocks = [] if graph.nodes.empty or only == () else encode(graph.nodes)
        blocks = [block for block in blocks if only is None or block.name in only]
        numbers = {b.name: _quantiles(b.values[:, 0]) for b in blocks if b.kind == "number"}
        embeddings = {b.name: b.values for b in blocks if b.kind == "embedding"}
        tokens = {f"attribute {block.name}": _tokens(block, numbers) for block in blocks}
        if len(tokens) > _MOST_SEPARATE_ATTRIBUTES:
            others = [tokens.pop(name) for name in list(tokens)[_MOST_SEPARATE_ATTRIBUTES - 1 :]]
            tokens["attribute (others)"] = unit_rows(sp.hstack(others, format="csr"))
        of_context, things = _context_tokens(graph, config.context)
        static = [of_context[f"context {name}"] for name in things if name in config.static_context]
        parts = [*tokens.values(), *static, *embeddings.values()]
        profile = _profile(parts, graph.n_nodes) if parts else None
        names = tuple(block.name for block in blocks)
        return cls(names, tokens | of_context, numbers, embeddings, profile, things)

    def visible_in(self, graph: Graph, config: ModelConfig) -> "Content":
        """Without the context that a split has hidden from this graph."""
        changing = [name for name in config.context if name not in config.static_context]
        tokens, things = _context_tokens(graph, changing)
        return replace(self, tokens=self.tokens | tokens, token_things=self.token_things | things)

    def smoothed_profiles(self, links: sp.csr_array) -> list[np.ndarray]:
        """The profile as it is, and mixed with the neighbours' over one and two hops."""
        if self.profile is None:
            return []
        norm = (1 + links.sum(axis=1)[:, None]) ** np.float32(-0.5)
        profiles, mixed = [self.profile], self.profile
        for _ in range(2):
            mixed = norm * (links @ (norm * mixed) + norm * mixed)
            profiles.append(unit_rows(mixed))
        return profiles


def _quantiles(values: np.ndarray) -> np.ndarray:
    known = ~np.isnan(values)
    quantiles = np.full(len(values), -1, np.float32)
    quantiles[known] = (pd.Series(values[known]).rank().to_numpy() - 0.5) / known.sum()
    return quantiles


def _tokens(block: Block, numbers: dict[str, np.ndarray]) -> sp.csr_array:
    if block.kind == "number":
        return _number_cells(numbers[block.name])
    if block.kind == "embedding":
        return _embedding_cells(block.values)
    return block.values


def _number_cells(quantiles: np.ndarray) -> sp.csr_array:
    """Two grids half a cell apart, so that close values share a cell of at least one."""
    count = len(quantiles) // _NODES_PER_CELL + 2
    rows = np.flatnonzero(quantiles >= 0)
    position = quantiles[rows].astype(np.float64) * count
    cells = np.column_stack([position, count + position + 0.5]).astype(np.int64)
    return _holding(rows, cells, (len(quantiles), 2 * count + 2))


def _embedding_cells(vectors: np.ndarray) -> sp.csr_array:
    """Each node holds its three nearest landmarks, which are nodes picked at random."""
    rows = np.flatnonzero(vectors.any(axis=1))
    count = min(3 * len(rows) // _NODES_PER_CELL + 6, _MOST_CELLS, len(rows))
    landmarks = vectors[np.random.default_rng(0).choice(rows, count, replace=False)]
    held = min(3, count)
    cells = [
        np.argpartition(-vectors[part] @ landmarks.T, held - 1)[:, :held].copy()
        for part in np.array_split(rows, len(rows) // 2000 + 1)
    ]
    return _holding(rows, np.concatenate(cells), (len(vectors), count))


def _holding(rows: np.ndarray, cells: np.ndarray, shape: tuple[int, int]) -> sp.csr_array:
    entries = (np.repeat(rows, cells.shape[1]), cells.ravel())
    return unit_rows(sp.csr_array((np.ones(cells.size, np.float32), entries), shape=shape))


def _context_tokens(
    graph: Graph, types: Sequence[str]
) -> tuple[dict[str, sp.csr_array], dict[str, TokenThings]]:
    """Sharing a small team says more than sharing a large employer."""
    tokens, things = {}, {}
    for name in (name for name in types if name in graph.context):
        members, thing = graph.context[name].memberships(graph.n_nodes)
        rarity = (np.log(2 + members.sum(axis=0)) ** -0.5).astype(np.float32)
        weighted = rarity[members.indices], members.indices, members.indptr
        tokens[f"context {name}"] = sp.csr_array(weighted, members.shape)
        things[name] = TokenThings(pd.Index(thing), rarity)
    return tokens, things


def _profile(parts: list[Any], n: int) -> np.ndarray:
    """The leading singular directions of all parts side by side, by a randomised method."""
    width = int(np.clip(_PROFILE_FLOATS // max(n, 1), 16, _WIDEST_PROFILE))
    rng = np.random.default_rng(0)
    basis = sum(part @ rng.standard_normal((part.shape[1], width), np.float32) for part in parts)
    basis = np.linalg.qr(basis)[0]
    basis = sum(part @ (part.T @ basis) for part in parts)
    basis = np.linalg.qr(basis)[0]
    gram = sum((projected := part.T @ basis).T @ projected for part in parts)
    energy, directions = np.linalg.eigh(gram)
    profile = basis @ (directions * np.sqrt(np.maximum(energy, 0)))
    return unit_rows(np.ascontiguousarray(profile, np.float32))
