"""A file's bytes and text, the table that every format is read into, and how errors are worded."""

import gzip
import io
import os
import sys
import unicodedata
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from neolink.checks import require
from neolink.errors import InputError
from neolink.runtime.atomic_files import FilePath

_NOT_READ = {".xlsx", ".xls", ".ods", ".json", ".jsonl", ".gexf", ".zip", ".tar", ".bz2", ".xz"}


class FileWarning(UserWarning):
    """A file was read, but something in it may not be what its author meant."""


@dataclass(frozen=True)
class Dialect:
    """What the user says about all the files of one call. None leaves it to their content."""

    separator: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    encoding: str = "utf-8"
    suspect_keys: str | None = None

    def __post_init__(self) -> None:
        if self.separator == r"\t":  # As a shell passes it.
            object.__setattr__(self, "separator", "\t")
        mark, choice = self.separator, self.suspect_keys
        is_usable = isinstance(mark, str) and mark and not set(mark) & set('"\r\n\0')
        require(mark is None or is_usable, "separator", "text with no quote or line end", mark)
        require(self.decimal in (None, ".", ","), "decimal", "'.' or ','", self.decimal)
        require(choice in (None, "keep", "skip"), "suspect_keys", "'keep' or 'skip'", choice)


@dataclass(frozen=True)
class Sheet:
    """Rows and columns, with what the file says about them."""

    table: pa.Table
    typed: bool = True  # False: every cell is text, as written
    named: bool = True  # False: the file has no header
    separator: str | None = None
    comments: str = ""
    directed: bool | str = False  # text: why the file leaves it open
    bipartite: bool = False
    unordered: bool = False  # the format does not keep the order of an edge's ends
    nodes: pa.Table | None = None  # keys in the first column


@dataclass(frozen=True)
class InputFile:
    data: bytes
    suffix: str
    dialect: Dialect

    @classmethod
    def open(cls, path: FilePath, dialect: Dialect) -> "InputFile":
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
                f"It is not {self.dialect.encoding} text. Save it as UTF-8, or name the encoding "
                f"of all the files, such as cp1252 or utf-16, with {option('encoding')}."
            ) from error
        # Joining files leaves the byte-order mark of each in the middle.
        return unicodedata.normalize("NFC", text.replace("\ufeff", ""))


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Begin every error with the file's name."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give a file's path, not a {type(path).__name__}.")
    try:
        yield
    except InputError as error:
        name = "Standard input" if path == "-" else os.fspath(path)
        raise InputError(f"{name}: {error}") from error


def warn(message: str) -> None:
    warnings.warn(message, FileWarning, stacklevel=2)


def unreadable(kind: str, error: Exception) -> InputError:
    """A library's complaint about a file, on one printable line."""
    cause = "".join(letter if letter.isprintable() else " " for letter in str(error)[:300])
    return InputError(f"It is not valid {kind}: {cause}")


def option(keyword: str) -> str:
    return f"--{keyword.replace('_', '-')} ({keyword}= in Python)"


def yes_or_no(keyword: str) -> str:
    flag = keyword.replace("_", "-")
    return f"Say which with --{flag} or --no-{flag} ({keyword}=True or {keyword}=False in Python)."


def quoted(cells: Sequence[str]) -> str:
    return ", ".join(repr(cell[:40]) for cell in cells[:30]) + (", ..." if len(cells) > 30 else "")
