"""The user's labels as numbers to learn from, and back."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neolink.errors import InputError

MAX_CLASSES = 1000
MAX_PROBABILITIES = 200_000_000  # nodes x classes


class Classes(NamedTuple):
    """Classes are numbered as they first appear, so what they are called changes no result."""

    labels: pd.Series
    one_hot: np.ndarray

    @classmethod
    def of(cls, given: pd.Series, n_nodes: int) -> "Classes":
        try:
            codes, distinct = pd.factorize(given)
        except TypeError as error:
            raise InputError(
                f"The target {given.name!r} must hold one class for each node, not lists."
            ) from error
        if len(distinct) < 2:
            raise InputError(
                f"The target {given.name!r} has one class only, {given.tolist()[0]!r}. Missing "
                "values count as unknown, so give some nodes of the other class its label."
            )
        fractions = given.dtype.kind == "f" and (given % 1 != 0).any()
        limit = min(MAX_CLASSES, MAX_PROBABILITIES // n_nodes)
        if len(distinct) > limit or (fractions and len(distinct) > max(10, len(given) / 2)):
            cause = f"the limit is {limit:,} classes" if len(distinct) > limit else "few repeat"
            raise InputError(
                f"The target {given.name!r} has {len(distinct):,} different values, and {cause}. "
                "Merge rare classes, or use regression for a quantity."
            )
        labels = given.iloc[np.unique(codes, return_index=True)[1]].reset_index(drop=True)
        return cls(labels, np.eye(len(distinct), dtype=np.float32)[codes])

    def table(self, probabilities: np.ndarray) -> dict[str, Any]:
        """The columns of a classifier's result."""
        probabilities = probabilities / probabilities.sum(axis=1, keepdims=True, dtype=np.float64)
        names = self.names
        return {
            "prediction": self.labels.array.take(probabilities.argmax(axis=1)),
            "probability": probabilities.max(axis=1),
            **{f"probability_{names[c]}": probabilities[:, c] for c in self.order},
        }

    @property
    def names(self) -> list[str]:
        """Each class as text. Missing values turn whole labels into floats, which this undoes."""
        labels = self.labels.tolist()
        names = [str(int(x) if isinstance(x, float) and x.is_integer() else x) for x in labels]
        return names if len(set(names)) == len(names) else list(map(repr, labels))

    @property
    def order(self) -> np.ndarray:
        """The class numbers in the order of their labels."""
        mixed = self.labels.dtype == object and len(set(map(type, self.labels))) > 1
        return np.argsort(np.array(self.names) if mixed else self.labels.to_numpy())


def is_known(column: pd.Series) -> np.ndarray:
    """Which nodes have a label. Blank text is none."""
    known = column.notna().to_numpy()
    if column.dtype.kind == "O":
        known = known & (column.astype(str).str.strip() != "").to_numpy(bool, na_value=False)
    return known


def quantities(given: pd.Series) -> np.ndarray:
    cells = given if given.dtype.kind in "biuf" else given.astype(str)
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (bad := ~np.isfinite(numbers)).any():
        raise InputError(
            f"Regression needs finite numbers, but {bad.sum():,} values of the target "
            f"{given.name!r} are not; for example {given[bad].tolist()[0]!r}."
        )
    return numbers
