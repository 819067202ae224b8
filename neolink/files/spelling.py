"""Keys as files spell them: integers if all are written as canonical integers, else text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from neolink.errors import InputError
from neolink.files.source import warn
from neolink.graph import Graph
from neolink.graph.keys import exact_keys

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,99})(\.0+)?")


class KeyColumn(NamedTuple):
    values: pa.ChunkedArray
    typed: bool  # text is meant as text, as in Parquet

    @classmethod
    def of(cls, values: pa.ChunkedArray, typed: bool) -> "KeyColumn":
        """Keys of any type, as int64 or text."""
        if pa.types.is_dictionary(values.type):
            values = values.cast(values.type.value_type)
        kind = values.type
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            try:
                return cls(values.cast(pa.int64()), typed)
            except pa.ArrowInvalid:
                pass  # Fractions and numbers past 64 bits are kept as text.
        try:
            return cls(values.cast(pa.large_string()), typed)
        except pa.ArrowException as error:
            raise InputError(f"Keys must be integers or text, not {kind}.") from error

    def text(self) -> pa.ChunkedArray:
        return self.values.cast(pa.large_string())

    def integers(self) -> pa.ChunkedArray | None:
        if self.values.type == pa.int64():
            return self.values
        if self.typed and len(self.values):
            return None
        try:
            self.values[:100].cast(pa.int64())  # A cast that fails is slow.
            numbers = self.values.cast(pa.int64())
        except pa.ArrowInvalid:
            return None
        return numbers if numbers.cast(self.values.type).equals(self.values) else None


def settle(columns: Sequence[KeyColumn]) -> list[pd.Series]:
    """The columns with one type of key for them all."""
    numbers = []
    for column in columns:
        if (whole := column.integers()) is None:
            return [column.text().to_pandas() for column in columns]
        numbers.append(whole)
    return [whole.to_pandas() for whole in numbers]


def parse_keys(graph: Graph, keys: Iterable[Any], end: str = "source") -> list[Any]:
    """Keys that were typed as text, in the type that the graph has at that `end` of its links.

    Text that matches no key stays text, so that looking it up names it.
    """
    return in_graph_type(graph, pd.Series([str(key) for key in keys], dtype=str), end).tolist()


def in_graph_type(graph: Graph, text: pd.Series, end: str) -> pd.Series:
    codes, distinct = pd.factorize(text)
    nodes = graph.keys.index.get_level_values(-1)
    if graph.bipartite:
        nodes = nodes[: graph.keys.n_users] if end == "source" else nodes[graph.keys.n_users :]
    known = nodes.tolist()
    # A file's text is trimmed and normalised, which a database's keys need not be.
    spelt = {unicodedata.normalize("NFC", str(key)).strip(): key for key in known}
    spelt |= {str(key): key for key in known}
    numbers = {key for key in known if isinstance(key, int | float)}

    def key_of(cell: str) -> Any:
        if cell in spelt:
            return spelt[cell]
        whole = _WHOLE.fullmatch(cell) if numbers else None
        return int(whole[1]) if whole and (not whole[2] or int(whole[1]) in numbers) else cell

    return pd.Series(exact_keys(list(map(key_of, distinct.tolist()))).take(codes))


def warn_of_lookalikes(distinct: pd.Index, what: str) -> None:
    """Point out texts that may be one thing spelt in two ways."""
    text = pa.array(distinct, pa.large_string())
    plain = text if pc.all(pc.string_is_ascii(text)).as_py() else pc.utf8_normalize(text, "NFKC")
    plain = pc.replace_substring_regex(pc.utf8_lower(plain), "\\.0*$|[ '\u2018\u2019\u200b]", "")
    if pc.count_distinct(plain).as_py() < len(distinct):
        folded = plain.to_pandas()
        twins = folded[folded.duplicated(keep=False)]
        first, second = distinct[twins.index[twins == twins.iloc[0]][:2]]
        warn(
            f"{len(twins):,} {what} differ from another only in letter case, spaces or "
            f"punctuation, such as {first[:60]!r} and {second[:60]!r}. They are kept apart."
        )


def warn_of_slips(keys: pd.Index) -> None:
    """Point out text keys that look like mistakes."""
    if len(keys) == 0 or pd.api.types.is_integer_dtype(keys):
        return
    warn_of_lookalikes(keys, "keys")
    text = pa.array(keys, pa.large_string())
    if broken := text.filter(pc.match_substring(text, "\n")):
        warn(f"A key spans several lines. Is a quotation mark astray? {broken[0].as_py()[:80]!r}")
    strays = text.filter(pc.invert(pc.match_substring_regex(text, "^-?[0-9]+$")))
    if 0 < 20 * len(strays) <= len(keys):
        warn(f"All keys are read as text, because a few are not numbers: {strays[0].as_py()!r}.")
