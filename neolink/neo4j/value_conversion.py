"""Values on their way between pandas and Neo4j."""

import datetime
import math
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from neo4j import spatial, time, vector

from neolink.errors import InputError

_TEMPORAL = (datetime.date, datetime.time, datetime.timedelta)


def time_expression(value: str) -> str:
    """Cypher for a time as a number or ISO text. The driver is slow to build temporal objects."""
    return (
        f"CASE WHEN {value} IS :: INTEGER | FLOAT | STRING THEN {value} "
        f"ELSE coalesce(toStringOrNull({value}), valueType({value})) END"  # A list is no gap.
    )


def objects(values: list[Any]) -> np.ndarray:
    """The values as they are: lists stay elements, and no integer becomes a float."""
    return np.fromiter(values, object, len(values))


def attribute(values: np.ndarray) -> pd.Series:
    """A stored property as a column of the type that pandas users expect."""
    kind = pd.api.types.infer_dtype(values, skipna=True)
    if kind in ("integer", "boolean") and pd.isna(values).any():
        return pd.Series(values, dtype="Int64" if kind == "integer" else "boolean")
    if kind == "mixed-integer-float":
        return pd.Series(values, dtype=np.float64)
    return pd.Series(values).infer_objects()


def identifiers(values: np.ndarray) -> pd.Series:
    """Stored values, none a list, as objects that are equal exactly when Cypher's `=` says so."""

    def identifier(value: Any) -> Any:
        if value is None or type(value) in (int, float, str):  # Python compares these exactly.
            return value
        # In Python, true equals 1, and one instant is equal in every zone.
        return f"{value!r} {getattr(value, 'tzinfo', '')}".encode()

    return pd.Series(objects(list(map(identifier, values))), dtype=object)


def native(value: Any) -> Any:
    """One stored value without the driver's types. Embeddings become arrays, to save memory."""
    if isinstance(value, spatial.Point):
        return np.array(value)
    if isinstance(value, time.Duration):
        return (value.months * 30.436875 + value.days) * 86400 + value.seconds
    if isinstance(value, time.Date | time.DateTime):
        moment = pd.Timestamp(value.to_native())
        return moment.tz_convert("UTC") if moment.tzinfo else moment
    if isinstance(value, time.Time):
        return value.hour * 3600 + value.minute * 60 + value.second
    if isinstance(value, vector.Vector):
        return value.to_numpy().astype(np.float64)
    if isinstance(value, list) and value and isinstance(value[0], float):
        return np.array(value)
    return value


def storable(column: pd.Series) -> np.ndarray:
    """A column as floats, integers, booleans or objects. NaN and None stand for no value."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fib":
        values = column.to_numpy()
        if column.dtype.kind == "f":
            values = values.astype(np.float64, copy=False)
            infinite = np.isinf(values)
            return np.where(infinite, np.nan, values) if infinite.any() else values
        return values
    if isinstance(column.dtype, pd.StringDtype):
        return column.to_numpy(object, na_value=None)
    try:
        return objects([_storable(value) for value in column.astype(object)])
    except TypeError as error:
        raise InputError(f"Neo4j cannot store {error} in the column {column.name!r}.") from None


def _storable(value: Any) -> Any:
    if isinstance(value, list | tuple | np.ndarray):
        return [_storable(item) for item in value]
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, str | bytes) or (isinstance(value, int) and -(2**63) <= value < 2**63):
        return value
    if isinstance(value, pd.Timestamp):
        value = value.to_pydatetime(warn=False)
    if isinstance(value, datetime.datetime) and isinstance(value.tzinfo, ZoneInfo):
        # The driver works out a wrong offset for such a zone, or fails.
        return value.astimezone(datetime.timezone(value.utcoffset() or datetime.timedelta()))
    if isinstance(value, _TEMPORAL):
        return value
    raise TypeError(repr(value)[:60])


def parameter(values: np.ndarray) -> list[Any]:
    """A storable column as the driver takes it. A null removes the property; NaN would not."""
    if values.dtype.kind == "f" and np.isnan(values).any():
        return np.where(np.isnan(values), None, values).tolist()  # type: ignore[call-overload]
    return values.tolist()


def stored(values: list[Any], like: np.ndarray) -> np.ndarray:
    """A column that was read back, ready to be compared with the storable column `like`."""
    types = set(map(type, values))
    if types == {float} or (types == {int} and like.dtype.kind == "i"):
        return np.fromiter(values, np.float64 if float in types else np.int64, len(values))
    return objects(values)


def differs(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Where a stored column is not what a storable one says."""
    unequal = old != new
    if new.dtype.kind in "ibf" and old.dtype.kind != new.dtype.kind:
        # 1, 1.0 and true are equal in Python, but an application would see the difference.
        wanted = {"i": int, "b": bool, "f": float}[new.dtype.kind]
        unequal |= np.array([type(value) is not wanted for value in old.tolist()], bool)
    unequal[unequal] = ~(pd.isna(old[unequal]) & pd.isna(new[unequal]))
    return unequal
