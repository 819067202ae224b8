"""The demo: the whole job, some queries and a report, on a generated graph in its own server."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neolink.jobs.nightly_run import run
from neolink.jobs.report_job import report
from neolink.jobs.run_summary import Summary
from neolink.neo4j import queries
from neolink.neo4j.local import LocalServer
from neolink.neo4j.local.server_folder import user_folder
from neolink.neo4j.store import Neo4j
from neolink.neo4j.write.write_counts import WriteCounts
from neolink.runtime.atomic_files import FilePath

QUESTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "suggestions": ("People whom user 17 may know", {"key": 17, "limit": 5}),
    "influencers": ("The most influential people", {"limit": 3}),
    "strongest_ties": ("The strongest ties", {"limit": 3}),
}
_PEOPLE = 600
_LINKS = 3600
_CLUBS = 10
_CIRCLE = 12  # close friends within a club
_CHANCES = {"friend of a friend": 0.45, "circle": 0.3, "club": 0.22, "anyone": 0.03}


class Demo(NamedTuple):
    server: LocalServer
    loaded: WriteCounts
    summary: Summary
    answers: dict[str, list[dict[str, Any]]]  # to the `QUESTIONS`


def run_demo(out: FilePath, keep: bool, progress: bool) -> Demo:
    """`out` is the report's file. With `keep`, the server goes on running."""
    with _own_server(keep, progress) as server, _connect(server, progress) as db:
        loaded = db.load(*_friendships())
        summary = run(db, write=True, progress=progress)
        answers = {name: queries.get(name).run(db, given) for name, (_, given) in QUESTIONS.items()}
        report(db, out, caption="name", clusters="club", title="neolink demo", progress=progress)
    return Demo(server, loaded, summary, answers)


def _friendships(seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Edges and nodes of a network that grows in clubs, circles and through mutual friends."""
    rng = np.random.default_rng(seed)
    people = np.arange(_PEOPLE)
    groups = {"club": people * _CLUBS // _PEOPLE, "circle": people // _CIRCLE, "anyone": 0 * people}
    activity = rng.lognormal(0, 0.7, _PEOPLE)
    friends: list[list[int]] = [[] for _ in people]
    links: list[tuple[int, int]] = []

    def anyone(among: np.ndarray) -> int:
        return int(rng.choice(among, p=activity[among] / activity[among].sum()))

    while len(links) < _LINKS:
        person = len(links) if len(links) < _PEOPLE else anyone(people)  # Nobody stays alone.
        way = rng.choice(list(_CHANCES), p=list(_CHANCES.values()))
        if way in groups:
            other = anyone(people[groups[way] == groups[way][person]])
        else:
            other = int(rng.choice(friends[rng.choice(friends[person])])) if friends[person] else -1
        if other not in (-1, person, *friends[person]):
            friends[person].append(other)
            friends[other].append(person)
            links.append((person, other))
    nodes = {
        "name": [f"user {person}" for person in people],
        "club": [f"club {club + 1}" for club in groups["club"]],
    }
    return pd.DataFrame(links, columns=["source", "target"]), pd.DataFrame(nodes)


@contextmanager
def _own_server(keep: bool, progress: bool) -> Iterator[LocalServer]:
    """A running server that is not the user's. Unless it is kept, nothing of it stays."""
    with tempfile.TemporaryDirectory(prefix="neolink-demo-") as scratch:
        server = LocalServer(user_folder() / "demo" if keep else scratch, heap="512m")
        finished = False
        try:
            yield server.start(progress)
            finished = True
        finally:
            if not (keep and finished):
                server.stop(force=not keep)


def _connect(server: LocalServer, progress: bool) -> Neo4j:
    """Every part of the login is given, so that no NEO4J_ variable can fill one in."""
    login: dict[str, Any] = {"user": server.user, "password": server.password, "database": "neo4j"}
    return Neo4j(server.uri, label="Person", rel="KNOWS", key="id", **login, progress=progress)
