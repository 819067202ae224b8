"""The one way to number groups of nodes, such as components, communities and clusters."""

import numpy as np
import pandas as pd


def number_by_size(group: np.ndarray) -> np.ndarray:
    """Renumber groups from 0, largest first; among equals, the one with the first node first."""
    as_met = pd.factorize(group)[0]
    largest_first = np.argsort(-np.bincount(as_met), kind="stable")
    return np.argsort(largest_first)[as_met]
