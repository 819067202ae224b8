"""Conditions on the rows of a table, written as pandas expressions."""

import pandas as pd

from neolink.errors import InputError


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
            f"{error}"
        ) from None
