"""Conditions on the rows of a table, written as pandas expressions."""

import pandas as pd

from neolink.errors import InputError

_TEXT = ("string", "mixed", "mixed-integer")


def evaluate_condition(table: pd.DataFrame, option: str, condition: str) -> pd.Series:
    """Whether each row meets it. As in Cypher's WHERE, a row for which that is unknown does not."""
    try:
        met = table.eval(condition, local_dict={}, global_dict={}).astype("boolean")
        return pd.Series(met.fillna(False).to_numpy(bool).reshape(len(table)), table.index)
    except Exception as error:  # pandas raises whatever the expression does.
        names = ", ".join(map(str, table.columns[:20]))
        example = "rating >= 4" if option == "rel_where" else "stock > 0 and city == 'Oslo'"
        raise InputError(
            f'{option}={condition!r} is not a condition like "{example}" on the columns {names}: '
            f"{error}{_stray_text(table, condition)}"
        ) from None


def _stray_text(table: pd.DataFrame, condition: str) -> str:
    """A few words make a column of numbers text, which no number compares with."""
    for name, values in table.items():
        if str(name) in str(condition) and pd.api.types.infer_dtype(values) in _TEXT:
            words = values[pd.to_numeric(values, errors="coerce").isna()].dropna()
            if 0 < len(words) < values.count():
                return f". In {name!r}, {words.iloc[0]!r} is not a number."
    return ""
