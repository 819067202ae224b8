"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from neolink.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]


def check_writable(path: FilePath) -> None:
    """Refuse, before any work, a path that `replacing` could not write. Nothing is left behind."""
    with _naming_failures(path):
        _create_beside(_destination(path)).unlink()


def check_distinct(outputs: Iterable[FilePath | None], inputs: Iterable[FilePath | None]) -> None:
    """No output may take the place of an input, or of another output."""
    taken = {_real(path) for path in inputs if path and path != "-"}
    for path in filter(None, outputs):
        if (real := _real(path)) in taken:
            raise InputError(
                f"Cannot write {os.fspath(path)!r}: this call reads or writes it already. Give "
                "each result one file of its own."
            )
        taken.add(real)


@contextmanager
def replacing(path: FilePath, private: bool = False) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` only if the block succeeds.

    The temporary file exists, is empty, and has the same suffix. A file that it replaces passes
    on its permissions, and a symbolic link is written through. A `private` file is instead one
    that only the user could ever read.
    """
    with _naming_failures(path):
        destination = _destination(path)
        temporary = _create_beside(destination, private)
        try:
            if destination.exists() and not private:
                shutil.copymode(destination, temporary)
            yield temporary
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            temporary.replace(destination)
        finally:
            temporary.unlink(missing_ok=True)


def _real(path: FilePath) -> str:
    return os.path.realpath(Path(path).expanduser())


def _destination(path: FilePath) -> Path:
    name, given = os.fspath(path), Path(path).expanduser()
    if given.is_dir() or name.endswith(("/", os.sep)):
        raise InputError(f"Cannot write {name!r}: it is a folder. Give a file's name.")
    if given.exists() and not given.is_file():
        raise InputError(f"Cannot write {name!r}: it is not a regular file.")
    if given.exists() and not os.access(given, os.W_OK):
        raise InputError(f"Cannot write {name!r}: it is read-only.")
    if not given.parent.is_dir():
        raise InputError(f"Cannot write {name!r}: there is no folder {str(given.parent)!r}.")
    return Path(_real(path))


def _create_beside(destination: Path, private: bool = False) -> Path:
    temporary = destination.with_name(f".neolink-{secrets.token_hex(6)}{destination.suffix}")
    temporary.touch(0o600 if private else 0o666, exist_ok=False)
    return temporary


@contextmanager
def _naming_failures(path: FilePath) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(path)!r}: {error.strerror or error}.") from None
