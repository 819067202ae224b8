"""Features of single nodes: centralities, and recent activity on a dated graph.

Activity is the sum of 0.5^(age / half-life) over a node's links. A link's age is the share of all
events that came after its first: a clock that needs no unit.
"""

import numpy as np
import scipy.sparse as sp

from neolink.graph.attribute_encoding import unit_rows
from neolink.graph.links import Links
from neolink.measures.clustering_coefficient import clustering_coefficients
from neolink.measures.core_number import core_numbers
from neolink.measures.pagerank import pagerank_scores
from neolink.runtime.runner import Runner
from neolink.suggest.model_config import ModelConfig

_DIFFUSION_HOPS = (12, 48)
_DIFFUSION_WIDTH = 48
_HALF_LIVES = {"now": 0.004, "lately": 0.03, "long-term": 0.2}


def event_ages(time: np.ndarray) -> np.ndarray:
    """For each event, the share of events that came later."""
    _, moment, counts = np.unique(time, return_inverse=True, return_counts=True)
    return (1 - np.cumsum(counts) / max(len(moment), 1))[moment]


def node_features(
    links: Links, config: ModelConfig, ages: np.ndarray | None, runner: Runner
) -> dict[str, np.ndarray]:
    both = links.both.matrix()
    degree = links.both.degrees.astype(np.float64)
    features = {
        "degree": degree,
        "neighbour degree": both @ np.log1p(degree) / np.maximum(degree, 1),
        "pagerank per link": pagerank_scores(links, weighted=False, tolerance=1e-4)
        * links.n
        / (1 + links.into.degrees),
        "core": core_numbers(links),
    }
    if not links.bipartite:
        features["clustering"] = clustering_coefficients(links, runner)
    if links.directed:
        mutual = links.out.degrees + links.into.degrees - degree
        features |= {
            "in-degree": links.into.degrees,
            "out-degree": links.out.degrees,
            "share returned": mutual / np.maximum(links.into.degrees, 1),
            "share answered": mutual / np.maximum(links.out.degrees, 1),
        }
    if config.weighted and links.weight is not None:
        features["mean weight"] = _at_ends(links, links.weight) / np.maximum(degree, 1)
    if config.repeated:
        features["events per link"] = _at_ends(links, links.repeats) / np.maximum(degree, 1)
    if ages is not None:
        features |= _activity(links, ages)
    return {name: values.astype(np.float32) for name, values in features.items()}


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


def _at_ends(links: Links, values: np.ndarray) -> np.ndarray:
    return np.bincount(links.source, values, links.n) + np.bincount(links.target, values, links.n)


def _activity(links: Links, ages: np.ndarray) -> dict[str, np.ndarray]:
    features: dict[str, np.ndarray] = {}
    born = ages[links.first_event]
    for name, half_life in _HALF_LIVES.items():
        fresh = 0.5 ** (born / half_life)
        if links.directed:
            features[f"links made {name}"] = np.bincount(links.source, fresh, links.n)
            features[f"links received {name}"] = np.bincount(links.target, fresh, links.n)
        features[f"new links {name}"] = _at_ends(links, fresh)
    events = links.sum_events(0.5 ** (ages / _HALF_LIVES["lately"]))
    features["events lately"] = _at_ends(links, events)
    features["trend"] = features["new links lately"] / (1 + features["new links long-term"])
    features["spike"] = features["new links now"] / (1 + features["new links lately"])
    features["age"], features["idle"] = np.zeros(links.n), np.ones(links.n)
    for end in (links.events.source, links.events.target):
        np.maximum.at(features["age"], end, ages)
        np.minimum.at(features["idle"], end, ages)
    features["active span"] = features["age"] - features["idle"]
    return features
