"""An application changes the graph at random while commands run, with and without their flags.

NEOLINK_RANDOM_SEEDS=50 runs more of these histories.
"""

import os
import random

import networkx as nx
import pytest

from tests.cli.helpers import PEOPLE
from tests.neo4j.helpers import snapshot

SIZE, STEPS = 36, 10
RULES = {
    "where": "--where 'n.region <> $far' --params far=south",
    "source_where": "--source-where n.active",
    "target_where": "--target-where 'n.stock > 0'",
    "within": "--within tenant",
    "exclude": "--exclude BLOCKED",
}
OWN = "nl_degree: 'mine', degree: 'mine', nl_jaccard: 'mine', jaccard: 'mine'"
CHANGES = [
    "SET a.tenant = b.tenant",
    "REMOVE a.tenant",
    "SET a.region = 'south'",
    "SET a.active = NOT a.active, b.stock = 1 - b.stock",
    "CREATE (a)-[:BLOCKED]->(b)",
    "MATCH (a)-[:KNOWS]-(w) WITH a, w LIMIT 1 CREATE (w)-[:BLOCKED]->(a)",
    "MATCH (a)-[:SUGGESTED]->(v) WITH a, v LIMIT 1 CREATE (a)-[:DISMISSED]->(v)",
    "MATCH (a)-[:SUGGESTED]->(v) WITH a, v LIMIT 1 CREATE (v)-[:KNOWS]->(a)",
    f"DETACH DELETE a CREATE (:Company {{{OWN}}})-[:KNOWS {{{OWN}}}]->(:Company {{{OWN}}})",
    f"REMOVE a:Person SET a:Archived, a += {{{OWN}}}",
    f"CREATE (b)-[:KNOWS {{{OWN}}}]->(:Person {{id: $new, region: 'north', tenant: 0, {OWN}}})",
]


@pytest.fixture
def kept_schema():
    return ("neolink_job_name",)


class World:
    """The database as it is now, and what the job's rules make of it."""

    def __init__(self, cypher, rules):
        self.rules = rules
        rows = cypher("MATCH (n:Person) RETURN properties(n) AS n")
        self.nodes = {row["n"]["id"]: row["n"] for row in rows}
        rows = cypher("MATCH (a:Person)-[r]->(b:Person) RETURN a.id AS a, b.id AS b, type(r) AS t")
        self.ties = {(row["a"], row["t"], row["b"]) for row in rows}

    def tied(self, a, kind, b):
        return (a, kind, b) in self.ties or (b, kind, a) in self.ties

    def has(self, rule, holds):
        return rule not in self.rules or bool(holds)

    def sees(self, u, w):
        ours, theirs = self.nodes[u], self.nodes[w]
        return (
            self.has("where", "south" not in (ours["region"], theirs["region"]))
            and self.has("within", ours.get("tenant", "none") == theirs.get("tenant"))
            and self.has("exclude", not self.tied(u, "BLOCKED", w))
        )

    def allows(self, u, v):
        return (
            self.sees(u, v)
            and self.has("source_where", self.nodes[u].get("active"))
            and self.has("target_where", self.nodes[v].get("stock"))
            and (u, "DISMISSED", v) not in self.ties
            and not self.tied(u, "KNOWS", v)
        )

    def mutual(self, u, v):
        shared = [w for w in self.nodes if self.tied(u, "KNOWS", w) and self.tied(v, "KNOWS", w)]
        return {w for w in shared if self.sees(u, w)}


def users_values(cypher):
    nodes, relationships, _ = snapshot(cypher)
    own = ("id", "region", "tenant", "active", "stock")
    return {
        (row["id"], name): value
        for row in [*nodes, *relationships]
        for name, value in row["values"].items()
        if name in own or value == "mine"
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("NEOLINK_RANDOM_SEEDS", "1"))))
def test_no_rule_breaks_and_no_value_of_the_users_changes(cli, cypher, server, neo4j_env, seed):
    rng = random.Random(f"{server.version} {seed}")
    cypher(
        "UNWIND $links AS link MERGE (a:Person {id: link[0]}) MERGE (b:Person {id: link[1]}) "
        "CREATE (a)-[:KNOWS]->(b)",
        links=list(nx.powerlaw_cluster_graph(SIZE, 4, 0.6, rng.randrange(999)).edges),
    )
    for key in range(SIZE):
        values = {"tenant": rng.randrange(2), "active": rng.random() < 0.8}
        values |= {"stock": int(rng.random() < 0.8), "region": "north" if key % 9 else "south"}
        cypher("MATCH (n {id: $key}) SET n += $values", key=key, values=values)
    rules = rng.sample(sorted(RULES), rng.randint(3, 5))
    prefix = rng.choice(["", "--prefix ''"])
    stated = f"{PEOPLE} {' '.join(map(RULES.get, rules))} {prefix} --job home"
    cli(f"run {stated} --k 4 --save-model m --write")

    for step in range(STEPS):
        for change in rng.sample(CHANGES, 3):
            a, b = rng.sample(range(SIZE), 2)
            ends = "MATCH (a:Person {id: $a}), (b:Person {id: $b})"
            cypher(f"{ends} {change}", a=a, b=b, new=SIZE + step)
        world, before = World(cypher, rules), users_values(cypher)
        selected = [
            key
            for key, node in world.nodes.items()
            if world.has("where", node["region"] != "south")
        ]
        viewers = rng.sample(sorted(selected), 2)
        check_serving(cli, cypher, world, viewers)
        job = rng.choice(["--job home", f"{PEOPLE} --job home", stated])
        refreshed, command = rng.choice(
            [
                (world.nodes, f"run {rng.choice([stated, '--job home'])} --model m"),
                (world.nodes, f"suggest {job} --model m --exclude MUTED"),
                (viewers, f"suggest {job} --model m --sources {viewers[0]},{viewers[1]}"),
                ((), f"enrich {job} --measures degree --scores jaccard,distance"),
                ((), f"run {PEOPLE} --job home --model m"),
            ]
        )
        dropping = command.startswith(f"run {PEOPLE} --job")
        cli(f"{command} --write --force -q", code=4 if dropping else 0)
        assert users_values(cypher) == before, command
        stored = (
            "MATCH (u:Person)-[s:SUGGESTED]->(v) RETURN u.id AS u, v.id AS v, s.common_neighbors"
        )
        for u, v, count in (row.values() for row in cypher(stored)):
            if u in refreshed:
                assert world.allows(u, v) and count == len(world.mutual(u, v)), (command, u, v)

    cli("clean --job home --write")
    assert users_values(cypher) == before
    nodes, relationships, _ = snapshot(cypher)
    assert sum(len(row["values"]) for row in [*nodes, *relationships]) == len(before)


def check_serving(cli, cypher, world, viewers):
    texts = {
        name: cli(f"query {name} --job home").out
        for name in ("suggestions", "mutual_neighbors", "paths")
    }
    for u in world.nodes:
        for row in cypher(texts["suggestions"], key=u, limit=10):
            v = row["suggestion"]
            assert world.allows(u, v), (u, v)
            if u in viewers:
                pair = {"key": u, "other": v, "limit": 999}
                named = {each["neighbor"] for each in cypher(texts["mutual_neighbors"], **pair)}
                assert named == {w for w in world.mutual(u, v) if not world.tied(u, "BLOCKED", w)}
                steps = {w for path in cypher(texts["paths"], **pair) for w in path.values()}
                assert all(world.sees(u, w) for w in steps)
