"""Fetch the jars of a Neo4j release from Maven Central, and check each against its listed sum."""

import hashlib
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from neolink.errors import import_extra
from neolink.neo4j.local.server_folder import LocalServerError
from neolink.runtime.progress import bar

_THREADS = 8
_ATTEMPTS = 3
_RETRY_PAUSE = 0.5
_TIMEOUT = 30


class Jar(NamedTuple):
    coordinate: str  # group:artifact:version[:classifier]
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return self.coordinate.replace(":", "-") + ".jar"

    def is_at(self, path: Path) -> bool:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self.sha256


def jars_of(version: str) -> list[Jar]:
    lines = Path(__file__).with_name(f"neo4j-{version}.txt").read_text("utf-8").splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return [Jar(coordinate, int(size), sha256) for coordinate, size, sha256 in rows]


def fetch(jars: Sequence[Jar], folder: Path, progress: bool = False) -> None:
    """Fill `folder` with whichever jars are missing or damaged. Only checked files arrive in it."""
    missing = [jar for jar in jars if not jar.is_at(folder / jar.name)]
    if not missing:
        return
    folder.mkdir(parents=True, exist_ok=True)
    total = sum(jar.size for jar in missing)
    with (
        bar(f"Downloading Neo4j ({total / 1e6:.0f} MB)", total, progress) as advance,
        import_extra("filelock", "local").FileLock(folder / "download.lock"),
    ):
        download = _Download(folder, advance)
        pool = ThreadPoolExecutor(_THREADS)
        try:
            largest_first = sorted(missing, key=lambda jar: -jar.size)
            for task in as_completed([pool.submit(download.get, jar) for jar in largest_first]):
                task.result()
        finally:
            download.cancelled.set()
            pool.shutdown(cancel_futures=True)
            shutil.rmtree(download.scratch, ignore_errors=True)


class _Download:
    """jgo trusts whatever is in its own cache, so that is a scratch folder, emptied first."""

    def __init__(self, folder: Path, advance: Callable[[float], None]) -> None:
        self.folder = folder
        self.advance = advance
        self.cancelled = threading.Event()
        self.scratch = folder / "partial"
        shutil.rmtree(self.scratch, ignore_errors=True)
        maven = import_extra("jgo.maven", "local")
        mirror = os.environ.get("NEOLINK_MAVEN_URL")
        self.maven = maven.MavenContext(
            resolver=maven.PythonResolver(progress_callback=self._track),
            repo_cache=self.scratch,
            local_repos=[],
            remote_repos={"mirror": mirror.rstrip("/")} if mirror else None,
            timeout=_TIMEOUT,
        )

    def get(self, jar: Jar) -> None:
        if jar.is_at(self.folder / jar.name):  # Another process fetched it while this one waited.
            self.advance(jar.size)
            return
        for attempt in range(_ATTEMPTS):
            time.sleep(attempt * _RETRY_PAUSE)
            self._check_cancelled()
            cause = self._try(jar)
            if cause is None:
                return
        raise LocalServerError(
            f"Could not download {jar.coordinate}: {cause}. Check the connection to Maven Central "
            "(or to NEOLINK_MAVEN_URL) and try again; finished files are kept."
        )

    def _try(self, jar: Jar) -> str | None:
        """Download once, and say what went wrong. jgo's messages can hold a mirror's password."""
        group, name, version, *classifier = jar.coordinate.split(":")
        release = self.maven.project(group, name).at_version(version)
        artifact = release.artifact(classifier="".join(classifier))
        artifact.cached_path.unlink(missing_ok=True)
        try:
            path = artifact.resolve()
        except RuntimeError:
            return "the repository did not serve it"
        except OSError as error:
            return error.strerror or type(error).__name__
        if not jar.is_at(path):
            return "its SHA-256 sum is not the expected one"
        path.replace(self.folder / jar.name)
        return None

    @contextmanager
    def _track(self, name: str, size: int) -> Iterator[Callable[[int], None]]:
        def received(count: int) -> None:
            self._check_cancelled()
            self.advance(count)

        yield received

    def _check_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError
