"""A measure's values as the user gets them: indexed by key, and with a note if they are inexact."""

import numpy as np
import pandas as pd

from neolink.graph import Graph

NOT_CONVERGED = "The iteration did not converge; these are its last values."


def measure_series(graph: Graph, name: str, values: np.ndarray, note: str = "") -> pd.Series:
    """`note` says what was done in place of the exact computation."""
    series = pd.Series(values, index=graph.keys.index, name=name, copy=False)
    series.attrs["approximated"] = {name: note} if note else {}
    return series
