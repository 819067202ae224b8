"""Features of single nodes: centralities, recent activity, habits, and other events.

Activity is the sum of 0.5^(age / half-life) over a node's links, by the age of their first events.
A rate is pulled toward 0 by a few imagined cases, so that one lucky event does not make it 1.
"""

import numpy as np
import scipy.sparse as sp

from neolink.graph.attribute_encoding import unit_rows
from neolink.graph.links import Links
from neolink.measures.clustering_coefficient import clustering_coefficients
from neolink.measures.components import component_numbers
from neolink.measures.core_number import core_numbers
from neolink.measures.pagerank import pagerank_scores
from neolink.runtime.runner import Runner
from neolink.suggest.features.history import EventRows, History
from neolink.suggest.features.hop_names import streams
from neolink.suggest.features.own_hops import STEP_FADE, faded
from neolink.suggest.model_config import ModelConfig

_DIFFUSION_HOPS = (12, 48)
_DIFFUSION_WIDTH = 48
_HALF_LIVES = {"now": 0.004, "lately": 0.03, "long-term": 0.2}
_IMAGINED_CASES = 3


def own_features(
    history: History, config: ModelConfig, degrees: np.ndarray
) -> dict[str, np.ndarray]:
    """Those that follow from a row of the history, and the `degrees` of the graph's nodes."""
    both, sides = history.both, history.sides
    degree = both.adjacency.degrees
    per_link = 1 / np.maximum(degree, 1)
    features = {
        "degree": degree,
        "neighbour degree": both.entry_sums(np.log1p(degrees[both.adjacency.indices])) * per_link,
    }
    if history.directed:
        out, into = (side.adjacency.degrees for side in sides)
        features |= {
            "in-degree": into,
            "out-degree": out,
            "share returned": (out + into - degree) / np.maximum(into, 1),
            "share answered": (out + into - degree) / np.maximum(out, 1),
        }
    if config.weighted:
        sums = map(EventRows.entry_sums, sides, history.strengths())
        features["mean weight"] = sum(sums) * per_link
    if config.repeated:
        features["events per link"] = np.bincount(both.row, minlength=both.n_rows) * per_link
    if config.dated:
        features |= _activity(history, config)
    for name in config.event_types:
        features |= _of_type(history, config, name)
    return features


def graph_features(links: Links, runner: Runner) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Those that take the whole graph, and each node's component."""
    pagerank = pagerank_scores(links, weighted=False, tolerance=1e-4)
    component = component_numbers(links)
    features = {
        "pagerank per link": pagerank * links.n / (1 + links.into.degrees),
        "core": core_numbers(links),
        "component size": np.bincount(component)[component],
    }
    if not links.bipartite:
        features["clustering"] = clustering_coefficients(links, runner)
    return features, component


def step_features(history: History, config: ModelConfig) -> dict[str, np.ndarray]:
    """How often a node is in the sources' last steps: what is rising, by their own clocks."""
    features: dict[str, np.ndarray] = {}
    for stream, types in streams(config).items():
        events = history.of_types(types)
        ever = np.bincount(events.other, minlength=events.n_rows) + _IMAGINED_CASES
        weights = {"last": events.steps_back == 0, "latest": faded(STEP_FADE, events.steps_back)}
        for when, weight in weights.items():
            count = np.bincount(events.other, weight, events.n_rows)
            features[f"{stream} in {when} steps"] = count
            features[f"share of {stream} in {when} steps"] = count / ever
    return features


def diffusion_embeddings(links: sp.csr_array) -> dict[int, np.ndarray]:
    """Random values after so many hops of diffusion. Their cosine tells how close two nodes of a
    sparse graph are when no short walk joins them."""
    step = sp.diags_array(1 / (1 + links.sum(axis=1))) @ (
        links + sp.eye_array(links.shape[0], dtype=np.float32)
    )
    values = np.random.default_rng(0).standard_normal(
        (links.shape[0], _DIFFUSION_WIDTH), np.float32
    )
    found = {}
    for hops in range(1, max(_DIFFUSION_HOPS) + 1):
        values = step @ values
        if hops in _DIFFUSION_HOPS:
            found[hops] = unit_rows(values - values.sum(axis=0) / max(len(values), 1))
    return found


def _activity(history: History, config: ModelConfig) -> dict[str, np.ndarray]:
    both, sides, features = history.both, history.sides, {}
    born = [side.extreme(np.maximum, side.age) for side in sides]
    for name, half_life in _HALF_LIVES.items():
        fresh = [
            side.entry_sums(faded(0.5, age / half_life, 80))
            for side, age in zip(sides, born, strict=True)
        ]
        if history.directed:
            features[f"links made {name}"], features[f"links received {name}"] = fresh
        features[f"new links {name}"] = np.sum(fresh, axis=0)
    lately = [side.by_row(faded(0.5, side.age / _HALF_LIVES["lately"], 80)) for side in sides]
    features["events lately"] = np.sum(lately, axis=0)
    features["trend"] = features["new links lately"] / (1 + features["new links long-term"])
    features["spike"] = features["new links now"] / (1 + features["new links lately"])
    features["age"], features["idle"] = np.zeros(both.n_rows), np.ones(both.n_rows)
    np.maximum.at(features["age"], both.row, both.age)
    np.minimum.at(features["idle"], both.row, both.age)
    features["active span"] = features["age"] - features["idle"]
    if config.follows_order:
        features["trending"] = lately[-1]
        features["steps"] = np.bincount(history.own.steps.row, minlength=both.n_rows)
    if config.follows_order and config.repeated:
        again = sides[-1].entry_sums(sides[-1].repeats > 1)
        features["share repeated"] = again / (sides[-1].adjacency.degrees + _IMAGINED_CASES)
    return features


def _of_type(history: History, config: ModelConfig, name: str) -> dict[str, np.ndarray]:
    """The conversion rate is the share of a node's pairs with such an event that are linked."""
    forth, back = history.typed(name)
    ends = {"made": (forth, history.out), "received": (back, history.into)}
    if history.bipartite:  # A node is at one end only.
        ends = {"": (EventRows.joined([forth, back]), history.both)}
    features = {}
    for end, (events, links) in ends.items():
        pairs, prefix = events.adjacency.degrees, f"context {name} {end}".rstrip()
        linked = events.entry_sums(events.entries_in(links if history.directed else history.both))
        features[f"{prefix}, pairs"] = pairs
        features[f"{prefix}, conversion rate"] = linked / (pairs + _IMAGINED_CASES)
        if config.follows_order:
            features[f"{prefix}, lately"] = events.by_row(
                faded(0.5, events.age / _HALF_LIVES["lately"], 80)
            )
    return features
