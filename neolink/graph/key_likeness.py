"""Whether a column's keys are of the same kind as known ones: viewed products as bought ones.

likeness = shared keys / the keys of the smaller set. Unlike Jaccard's score, it stays high for a
rare type. Numbers from 1 are shared by chance, as 20 categories are with 5,000 products, so for
numbers it is multiplied by how well the two ranges agree.
"""

import numpy as np
import pandas as pd

_LEAST_OVERLAP = 0.2
_LEAST_AGREEMENT = 0.5
_BY_SPELLING = 0.1  # below any likeness by shared keys
_SAMPLE = 100


def likeness(keys: pd.Index, rows: int, known: pd.Index) -> float:
    """From 0 to 1, for the distinct keys of so many rows."""
    if not (len(keys) and len(known)) or not (agreement := range_agreement(keys, rows, known)):
        return 0
    overlap = n_shared(keys, known) / min(len(keys), len(known))
    if overlap > _LEAST_OVERLAP:
        return overlap * agreement
    spellings = _spellings(keys)
    return _BY_SPELLING if spellings != {"0"} and spellings <= _spellings(known) else 0


def range_agreement(keys: pd.Index, rows: int, known: pd.Index) -> float:
    """The lesser share of one set that lies in the other's range, or 0 if that is small. It is 1
    for text. A few rows span little by chance, so they are given a margin."""
    if (ours := _numbers(keys)) is None or (theirs := _numbers(known)) is None:
        return 1

    def covers(one: np.ndarray, count: int, other: np.ndarray) -> float:
        return np.mean((other >= one.min()) & (other <= one.max())) + 2 / count

    agreement = min(covers(ours, rows, theirs), covers(theirs, len(theirs), ours), 1)
    return agreement if agreement > _LEAST_AGREEMENT else 0


def jaccard(keys: pd.Index, known: pd.Index) -> float:
    shared = n_shared(keys, known)
    return shared / max(len(keys) + len(known) - shared, 1)


def n_shared(keys: pd.Index, known: pd.Index) -> int:
    return int(np.sum(known.get_indexer(keys) >= 0))


def _numbers(keys: pd.Index) -> np.ndarray | None:
    """Also where they are text, as a file's are when some other keys are."""
    try:
        return keys.to_numpy().astype(np.float64) if len(keys) else None
    except (TypeError, ValueError, OverflowError):
        return None


def _spellings(keys: pd.Index) -> set[str]:
    """`sku-17` and `sku-4` are spelt alike."""
    sample = keys[:: len(keys) // _SAMPLE + 1].astype(str)
    return set(sample.str.replace(r"\d+", "0", regex=True))
