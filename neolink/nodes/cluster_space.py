"""Nodes as points to cluster, such that similar nodes are near.

Each part, such as one attribute or its mean over neighbours, is scaled to a total variance of 1,
so that units do not matter. It is then multiplied by its group's weight / sqrt(parts in the group),
so that a group of many parts does not outweigh the others.
"""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from neolink.graph.attribute_encoding import Block, unit_rows
from neolink.nodes.feature_groups import Inputs, dense

MISSING_RULE = (
    "A missing number counts as its column's median (the lower of two middle values); "
    "a missing category, list or text counts as empty."
)
# The spread that each group of features gets. A node's own attributes lead.
_WEIGHTS = {"attributes": 1, "neighbors": 0.7, "position": 0.5, "centralities": 0.25}
_DIMENSIONS = 16
_MOST_ROWS_FOR_AXES = 50_000


def node_points(inputs: Inputs, nodes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A row for each of `nodes`."""
    own = [condensed(block, rng) for block in inputs.blocks]
    parts: dict[str, list[np.ndarray]] = {"attributes": own}
    if "neighbors" in inputs.groups:
        parts["neighbors"] = [mean for values in own for mean in inputs.propagation.means(values)]
        parts["neighbors"] += [condensed(block, rng) for block in inputs.context]
    if "position" in inputs.groups:
        parts["position"] = [unit_rows(inputs.propagation.positions(rng))]
    parts["centralities"] = [values[:, None] for values in inputs.log_centralities.values()]
    columns = [np.empty((len(nodes), 0), np.float32)]
    for group in sorted(inputs.groups):
        varied = [part for values in parts[group] if (part := _scaled(values[nodes])).any()]
        columns += [part * (_WEIGHTS[group] / len(varied) ** 0.5) for part in varied]
    return np.hstack(columns)


def condensed(block: Block, rng: np.random.Generator) -> np.ndarray:
    """A block as a few dense columns: a wide one is projected on its main axes."""
    n, width = block.values.shape
    if width <= _DIMENSIONS:
        return dense(block.values)
    sample = block.values[np.sort(rng.choice(n, min(n, _MOST_ROWS_FOR_AXES), replace=False))]
    axes = randomized_svd(sample, _DIMENSIONS, n_iter=4, random_state=rng.integers(2**31))[2]
    return block.values @ axes.T


def _scaled(values: np.ndarray) -> np.ndarray:
    """Without gaps, centred, and with a total variance of 1; zeros if nothing varies."""
    values = values[:, ~np.isnan(values).all(axis=0)].astype(np.float64)
    if (gaps := np.isnan(values)).any():
        values = np.where(gaps, np.nanquantile(values, 0.5, axis=0, method="lower"), values)
    size = np.abs(values).max(initial=0)
    values -= values.mean(axis=0)
    if (spread := np.sqrt(values.var(axis=0).sum())) <= 1e-6 * size:
        return np.zeros(values.shape, np.float32)
    # Drawing in the tails keeps a few outliers from taking a cluster each.
    return np.arcsinh(values / spread).astype(np.float32)
