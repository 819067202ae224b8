"""A generated social graph of any size, with hubs, communities and triangles."""

import numpy as np
import pandas as pd

from neolink.graph.links import pair_ids, split_pair_ids

_CIRCLE = 50  # nodes
_SHARE_IN_CIRCLES = 0.5
_TAIL = 1.5  # The share of nodes with a degree above d falls as d ** -_TAIL.


def social_edges(n: int, count: int) -> pd.DataFrame:
    """`count` distinct undirected edges among the keys below `n`, whose order tells nothing.

    Half join members of a small circle, which makes triangles. The rest go to the popular.
    """
    rng, drawn = np.random.default_rng(0), count * 3 // 2
    popularity = rng.permutation(np.arange(1, n + 1) ** (-1 / _TAIL))
    source = rng.integers(n, size=drawn)
    near = np.minimum(source // _CIRCLE * _CIRCLE + rng.integers(_CIRCLE, size=drawn), n - 1)
    popular = rng.choice(n, drawn, p=popularity / popularity.sum())
    target = np.where(rng.random(drawn) < _SHARE_IN_CIRCLES, near, popular)
    key = rng.permutation(n)
    source, target = key[source[source != target]], key[target[source != target]]
    distinct = pd.unique(pair_ids(np.minimum(source, target), np.maximum(source, target)))
    source, target = split_pair_ids(distinct[:count])
    return pd.DataFrame({"source": source, "target": target})
