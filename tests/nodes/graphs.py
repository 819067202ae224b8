"""Generated graphs in which it is known where the signal lies."""

import numpy as np
import pandas as pd

import neolink as nl


def planted(group, degree=6, inside=0.9, seed=0):
    """Edges of which the share `inside` stay within a group of nodes."""
    rng = np.random.default_rng(seed)
    source = np.repeat(np.arange(len(group)), degree // 2)
    target = rng.integers(len(group), size=len(source))
    stays = rng.random(len(source)) < inside
    for value in np.unique(group):
        rows = stays & (group[source] == value)
        target[rows] = rng.choice(np.flatnonzero(group == value), rows.sum())
    return pd.DataFrame({"source": source, "target": target})


def noise(n, seed=0):
    return planted(np.zeros(n), seed=seed)


def groups(n, count, seed=0):
    return np.random.default_rng(seed + 1).permutation(n) % count


def half_known(edges, truth, columns=None, **options):
    """A graph whose column `y` holds the truth for the even nodes."""
    nodes = pd.DataFrame({"y": pd.Series(truth).iloc[::2], **(columns or {})}, range(len(truth)))
    return nl.Graph.from_edges(edges, nodes=nodes, **options)


def accuracy(result, truth):
    """On the odd nodes."""
    return np.mean(result.table["prediction"].to_numpy()[1::2] == np.asarray(truth)[1::2])
