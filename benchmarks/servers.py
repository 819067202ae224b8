"""Throwaway Neo4j servers, with or without GDS, and `neolink` as a measured process.

NEOLINK_BENCH_HEAP overrides a server's heap. GDS needs `mvn` and Java 17 or 21 on the PATH.
"""

import os
import shutil
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import neo4j
import numpy as np
import pandas as pd
import psutil

import neolink as nl
from neolink.graph.links import Links
from neolink.neo4j.local import LocalServer
from neolink.neo4j.local.jar_download import jars_of
from neolink.neo4j.local.server_folder import cache_folder

GDS_VERSION = "2.13.9"
_NEO4J_FOR_GDS = "5.26.30"
_GDS_PARTS = (
    "proc",
    "proc-sysinfo",
    "opengds-extension",
    "open-model-catalog",
    "open-write-services",
)
_ROWS_PER_BATCH = 20_000
_SECONDS_BETWEEN_POLLS = 0.02


class Finished(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


def run_command(*arguments: object, **environment: str) -> Finished:
    """Run `neolink` from its start to its exit. The peak is its resident memory.

    It is polled, because the kernel's own record would include the peak of this process.
    """
    command = [str(Path(sysconfig.get_path("scripts")) / "neolink"), *map(str, arguments)]
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output, ThreadPoolExecutor(1) as pool:
        started = time.perf_counter()
        child = subprocess.Popen(command, stdout=output, env=os.environ | environment)
        peak = pool.submit(_peak_memory, child)
        if child.wait():
            raise subprocess.CalledProcessError(child.returncode, command)
        seconds = time.perf_counter() - started
        output.seek(0)
        return Finished(seconds, peak.result(), output.read())


def _peak_memory(child: subprocess.Popen) -> int:
    peak = 0
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(child.pid)
        while child.returncode is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(_SECONDS_BETWEEN_POLLS)
    return peak


@dataclass
class Database:
    """A running server. Each graph in it has a `name`, which is both its label and its type."""

    server: LocalServer
    driver: neo4j.Driver

    def query(self, text: str, **parameters: Any) -> pd.DataFrame:
        with self.driver.session() as session:
            return session.run(text, parameters).to_df()

    def load(self, name: str, links: Links) -> None:
        """Nodes whose `id` is their number, and one relationship for each link, with no checks."""
        self.query(f"CREATE CONSTRAINT FOR (n:{name}) REQUIRE n.id IS UNIQUE")
        create = f"UNWIND $keys AS key CREATE (n:{name} {{id: key}}) RETURN collect(id(n)) AS ids"
        batches = _batches(np.arange(links.n))
        ids = np.concatenate([self.query(create, keys=keys).ids[0] for keys in batches])
        ends = _batches(ids[links.source]), _batches(ids[links.target])
        for sources, targets in zip(*ends, strict=True):
            self.query(
                "UNWIND range(0, size($sources) - 1) AS row "
                "MATCH (a) WHERE id(a) = $sources[row] MATCH (b) WHERE id(b) = $targets[row] "
                f"CREATE (a)-[:{name}]->(b)",
                sources=sources,
                targets=targets,
            )

    def column(self, name: str, property_name: str) -> np.ndarray:
        """A property of the graph's nodes, in the order of their numbers. NaN marks a gap."""
        query = f"MATCH (n:{name}) RETURN n.{property_name} AS value ORDER BY n.id"
        return self.query(query)["value"].to_numpy(float)

    def selection(self, name: str) -> "nl.Neo4j":
        return nl.Neo4j(self.driver, label=name, rel=name, key="id")

    def run_job(self, name: str, threads: int, *options: str, **environment: str) -> Finished:
        """`neolink run --write` on a graph. The output is its JSON summary."""
        flags = ("--n-jobs", threads, "--write", "--json", *options)
        return self.run_on(name, "run", *flags, **environment)

    def run_on(self, name: str, *arguments: object, **environment: str) -> Finished:
        """Any command on a graph."""
        return run_command(
            *(*arguments, "--label", name, "--rel", name, "--key", "id", "--quiet"),
            NEO4J_URI=self.server.uri,
            NEO4J_USERNAME=self.server.user,
            NEO4J_PASSWORD=self.server.password,
            NEO4J_DATABASE="neo4j",
            **environment,
        )


@contextmanager
def database(heap: str, page_cache: str = "1g", gds: bool = False) -> Iterator[Database]:
    """An empty server on loopback, which is gone afterwards."""
    settings = {"server.memory.pagecache.size": page_cache}
    options: dict[str, Any] = {"heap": os.environ.get("NEOLINK_BENCH_HEAP", heap)}
    if gds:
        settings["dbms.security.procedures.unrestricted"] = "gds.*"
        options |= {"version": _NEO4J_FOR_GDS, "plugins": gds_jars(), "java": _program("java")}
    with (
        tempfile.TemporaryDirectory() as home,
        LocalServer(home, settings=settings, **options) as server,
    ):
        auth = (server.user, server.password)
        try:
            with neo4j.GraphDatabase.driver(
                server.uri, auth=auth, notifications_min_severity="OFF"
            ) as driver:
                yield Database(server, driver)
        finally:
            server.stop(force=True)


def gds_jars() -> list[Path]:
    """Open GDS and those of its dependencies that Neo4j lacks. Maven fetches them once."""
    folder = cache_folder() / f"gds-{GDS_VERSION}"
    if not (folder / "jars").is_dir():
        _download_gds(folder)
    shipped = [jar.coordinate.split(":")[:2] for jar in jars_of(_NEO4J_FOR_GDS)]
    names = {f"{group}.{artifact}" for group, artifact in shipped}
    return [jar for jar in sorted((folder / "jars").glob("*.jar")) if jar.stem not in names]


def _download_gds(folder: Path) -> None:
    print(f"Downloading GDS {GDS_VERSION} into {folder}", flush=True)
    dependencies = "".join(
        f"<dependency><groupId>org.neo4j.gds</groupId><artifactId>{part}</artifactId>"
        f"<version>{GDS_VERSION}</version></dependency>"
        for part in _GDS_PARTS
    )
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion><groupId>neolink</groupId>"
        "<artifactId>gds-peer</artifactId><version>1</version>"
        f"<dependencies>{dependencies}</dependencies></project>",
        encoding="utf-8",
    )
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
    naming = ["-Dmdep.prependGroupId", "-Dmdep.stripVersion", "-DoutputDirectory=partial"]
    command = [_program("mvn"), "--batch-mode", "--quiet", goal, "-DincludeScope=runtime", *naming]
    subprocess.run(command, cwd=folder, check=True)
    (folder / "partial").rename(folder / "jars")


def _program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise SystemExit(f"The GDS benchmark needs {name} on the PATH.")
    return path


def _batches(values: np.ndarray) -> Iterator[list[int]]:
    for start in range(0, len(values), _ROWS_PER_BATCH):
        yield values[start : start + _ROWS_PER_BATCH].tolist()
