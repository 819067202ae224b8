"""The mark: a property that says which values a job wrote on that very node or relationship.

It is a row of entries, each four characters for a name and five for a checksum of its value.
Four entries still fit inside one of Neo4j's property records, which keeps pair scores cheap.
"""

import datetime
import hashlib
import re
import string
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from neo4j import time

from neolink.graph.id_sets import as_ids
from neolink.neo4j.quoting import quote
from neolink.neo4j.read.bulk_scan import Chunk
from neolink.neo4j.value_conversion import stored

_ENTRY = np.dtype([("name", "S4"), ("value", "S5")])
_DIGITS = np.frombuffer((string.digits + string.ascii_letters).encode(), np.uint8)
_ANY_MARK = re.compile(r"written_by_[0-9a-f]{12}\Z")
# What a missing property is read as. NaN will not do: the application may have stored one.
_ABSENT = -1.2345678912345e-300
_FLOAT_SALT, _BOOLEAN_SALT = 0x9E3779B97F4A7C15, 0xD1B54A32D192ED03  # 1, 1.0 and true differ


def mark_name(job: str, prefix: str = "") -> str:
    """
    >>> mark_name("Person-KNOWS", "nl_")
    'nl_written_by_ff71337ff6bf'
    """
    return f"{prefix}written_by_{hashlib.sha256(job.encode()).hexdigest()[:12]}"


def is_mark(name: str) -> bool:
    return bool(_ANY_MARK.search(name))


def name_tag(name: str) -> str:
    """How the entry for this property starts."""
    return _spelt(np.array([_digest(name)], np.uint64), 4)[0].decode()


@dataclass(frozen=True)
class Marks:
    """The marks of several nodes or relationships, as one row of entries for each."""

    entries: np.ndarray

    @classmethod
    def parse(cls, texts: Sequence[Any]) -> "Marks":
        """Whatever does not look like a mark vouches for nothing."""
        sound = [t if type(t) is str and t.isascii() and t.isalnum() else "" for t in texts]
        width = max(max(map(len, sound), default=0) // _ENTRY.itemsize, 1)
        rows = np.array(sound, f"S{width * _ENTRY.itemsize}")
        entries = rows.view(_ENTRY).reshape(-1, width)
        entries[np.strings.str_len(entries["value"]) < 5] = np.zeros((), _ENTRY)
        return cls(entries)

    def __getitem__(self, at: Any) -> "Marks":
        return Marks(self.entries[at])

    @property
    def present(self) -> np.ndarray:
        return (self.entries["name"] != b"").any(axis=1)

    def name(self, name: str) -> np.ndarray:
        """Whether each mark says that the job wrote this property, with whatever value."""
        return np.any(self._places(name), axis=1)

    def vouch(self, name: str, values: np.ndarray) -> np.ndarray:
        """Whether each mark says that the job wrote this very value."""
        rows, places = np.nonzero(self._places(name))
        vouched = np.zeros(len(values), bool)
        vouched[rows[self.entries["value"][rows, places] == _checksums(values[rows])]] = True
        return vouched

    def texts(
        self, written: Mapping[str, np.ndarray], dropped: Iterable[str] = ()
    ) -> list[str | None]:
        """The marks once these values are written and these names dropped. None if empty."""
        old = self.entries.copy()
        for name in (*written, *dropped):
            old[self._places(name)] = np.zeros((), _ENTRY)
        new = np.zeros((len(old), len(written) + 1), _ENTRY)
        for place, (name, values) in enumerate(written.items()):
            present = pd.notna(values)
            new["name"][present, place] = name_tag(name)
            new["value"][present, place] = _checksums(values[present])
        new["name"][:, -1] = "\n"
        lines = np.hstack([old.view(np.uint8), new.view(np.uint8)]).tobytes()
        return [line or None for line in lines.translate(None, b"\0").decode().splitlines()]

    def _places(self, name: str) -> np.ndarray:
        return self.entries["name"].view("<u4") == int.from_bytes(name_tag(name).encode(), "little")


@dataclass(frozen=True)
class StoredValues:
    """What some nodes or relationships hold under some names, and the job's marks on them."""

    ids: np.ndarray
    marks: Marks
    values: dict[str, np.ndarray]

    @staticmethod
    def columns(holder: str, mark: str, names: Iterable[str]) -> dict[str, str]:
        values = {
            f"value{place}": f"coalesce({holder}.{quote(name)}, {_ABSENT})"
            for place, name in enumerate(names)
        }
        return {"id": f"id({holder})", "mark": f"coalesce({holder}.{quote(mark)}, '')", **values}

    @classmethod
    def of(cls, chunk: Chunk, names: Iterable[str]) -> "StoredValues":
        ids = as_ids(chunk["id"])
        values = {name: stored(chunk[f"value{place}"], ids) for place, name in enumerate(names)}
        return cls(ids, Marks.parse(chunk["mark"]), values)

    def __getitem__(self, at: Any) -> "StoredValues":
        values = {name: column[at] for name, column in self.values.items()}
        return StoredValues(self.ids[at], self.marks[at], values)

    def has(self, name: str) -> np.ndarray:
        return self.values[name] != _ABSENT

    def foreign(self, name: str) -> np.ndarray:
        """Where there is a value although the job never wrote that name there."""
        return self.has(name) & ~self.marks.name(name)


def _checksums(values: np.ndarray) -> np.ndarray:
    """Equal for a value as it is sent and as it is read back. Marks outlive releases, so this
    relies on no library's hash."""
    if values.dtype.kind == "f":
        bits = (values + 0.0).view(np.uint64) ^ _FLOAT_SALT  # -0.0 + 0.0 is 0.0
    elif values.dtype.kind in "ib":
        salt = _BOOLEAN_SALT if values.dtype.kind == "b" else 0
        bits = values.astype(np.int64).view(np.uint64) ^ salt
    else:
        bits = np.fromiter(map(_bits, values), np.uint64, len(values))
    # SplitMix64's finaliser: every bit of the value reaches every character.
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB
    return _spelt(bits ^ bits >> 31, 5)


def _bits(value: Any) -> int:
    if isinstance(value, float):
        return int.from_bytes(struct.pack("<d", value + 0.0), "little") ^ _FLOAT_SALT
    if isinstance(value, int):
        return value % 2**64 ^ (_BOOLEAN_SALT if isinstance(value, bool) else 0)
    return _digest(_canonical(value))


def _canonical(value: Any) -> str:
    if isinstance(value, list):  # Neo4j stores [1, 2.5] as [1.0, 2.5].
        items = (float(item) if type(item) is int else item for item in value)
        return str([_bits(item) for item in items])
    if isinstance(value, time.Date | time.Time | time.DateTime):
        value = value.to_native()
    if isinstance(value, datetime.datetime) and value.tzinfo:
        return f"instant {value.timestamp()}"
    if isinstance(value, time.Duration) and not value.months:
        return f"span {(value.days * 86400 + value.seconds) * 10**6 + value.nanoseconds // 1000}"
    if isinstance(value, datetime.timedelta):
        return f"span {(value.days * 86400 + value.seconds) * 10**6 + value.microseconds}"
    if isinstance(value, bytes | bytearray):
        return f"bytes {value.hex()}"
    return f"{'text' if isinstance(value, str) else 'other'} {value}"


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest())


def _spelt(numbers: np.ndarray, length: int) -> np.ndarray:
    """The last digits of each number in base 62, as bytes."""
    base = len(_DIGITS)
    digits = np.empty((len(numbers), length), np.uint8)
    for place in range(length):
        rest = numbers // base
        digits[:, place], numbers = numbers - rest * base, rest
    return _DIGITS[digits].view(f"S{length}").ravel()
