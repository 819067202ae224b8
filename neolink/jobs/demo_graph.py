"""The demo's graph, and the server that it runs on."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from neolink.neo4j.local import LocalServer
from neolink.neo4j.local.server_folder import user_folder
from neolink.neo4j.store import Neo4j

SELECTION: dict[str, Any] = {"label": "Person", "rel": "KNOWS", "key": "id"}
_PEOPLE = 600
_LINKS = 3600
_CLUBS = 10
_CIRCLE = 12  # close friends within a club
_CHANCES = {"friend of a friend": 0.45, "circle": 0.3, "club": 0.22, "anyone": 0.03}


def friendships(seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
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
def own_server(keep: bool, progress: bool) -> Iterator[LocalServer]:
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


def connect(server: LocalServer, progress: bool) -> Neo4j:
    """Every part of the login is given, so that no NEO4J_ variable can fill one in."""
    login: dict[str, Any] = {"user": server.user, "password": server.password, "database": "neo4j"}
    return Neo4j(server.uri, **SELECTION, **login, progress=progress)
