"""A file's bytes and text, and the table that every format is read into."""

import gzip
import io
import os
import sys
import unicodedata
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from neolink.errors import InputError
from neolink.runtime.atomic_files import FilePath
from neolink.runtime.passwords import without_passwords

_NOT_READ = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".gexf", ".zip", ".tar", ".bz2", ".xz"}


class FileWarning(UserWarning):
    """A file was read, but something in it may not be what its author meant."""


def warn(message: str) -> None:
    warnings.warn(message, FileWarning, stacklevel=2)


@dataclass(frozen=True)
class Dialect:
    """What the user says about a text file. None leaves it to the file's content."""

    separator: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if self.separator == r"\t":  # As a shell passes it.
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and len(self.separator.encode()) != 1:
            raise InputError(f"The separator must be one ASCII character, not {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"decimal must be '.' or ',', not {self.decimal!r}.")


@dataclass(frozen=True)
class Sheet:
    """Rows and columns, with what the file says about them."""

    table: pa.Table
    typed: bool = True  # False: every cell is text, as written
    named: bool = True  # False: the file has no header
    separator: str | None = None
    directed: bool | None = None
    bipartite: bool = False
    symmetric: bool = False  # the order of an edge's ends was not kept
    nodes: pa.Table | None = None  # keys in the first column
    comments: str = ""


@dataclass(frozen=True)
class Source:
    data: bytes
    suffix: str
    dialect: Dialect

    @classmethod
    def open(cls, path: FilePath, dialect: Dialect) -> "Source":
        name = os.fspath(path)
        suffix = Path(name.lower().removesuffix(".gz")).suffix
        if suffix in _NOT_READ:
            raise InputError(f"{suffix} files are not read. Unpack it, or save the table as CSV.")
        try:
            data = sys.stdin.buffer.read() if name == "-" else Path(name).expanduser().read_bytes()
            return cls(gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data, suffix, dialect)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"Cannot read it: {getattr(error, 'strerror', 0) or error}.") from None

    def text(self) -> str:
        """The content, with one kind of line end and one spelling for each accented letter."""
        try:
            text = io.TextIOWrapper(io.BytesIO(self.data), self.dialect.encoding).read()
        except LookupError as error:
            raise InputError(f"There is no encoding {self.dialect.encoding!r}.") from error
        except UnicodeError as error:
            raise InputError(
                f"It is not {self.dialect.encoding} text. Save it as UTF-8, "
                "or name its encoding, such as encoding='cp1252' or 'utf-16'."
            ) from error
        return unicodedata.normalize("NFC", text.removeprefix("\ufeff"))


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Begin every error with the file's name."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give a file's path, not a {type(path).__name__}.")
    name = "Standard input" if path == "-" else os.fspath(path)
    try:
        yield
    except InputError as error:
        raise InputError(f"{without_passwords(name)}: {error}") from error


def unreadable(kind: str, error: Exception) -> InputError:
    """A library's complaint about a file, on one printable line."""
    cause = "".join(letter if letter.isprintable() else " " for letter in str(error)[:300])
    return InputError(f"It is not valid {kind}: {cause}")
