"""The application's query for one node's suggestions, with every rule on."""

import statistics
import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

import neolink as nl
from benchmarks.harness import Bench, DisagreementError
from benchmarks.servers import database
from neolink.neo4j import queries

DATASET = "ego_twitter"
CALLS = 1000
WARM_UP = 3000  # An application's server has long since compiled this path.
RULES: dict[str, Any] = {
    "where": "n.region <> $far",
    "params": {"far": 0},
    "source_where": "n.active",
    "target_where": "n.stock > 0",
    "within": "tenant",
    "exclude": "BLOCKED",
}
# Each rule fails for a few nodes, so that most lists are full and most nodes pay for every check.
_SET_UP = (
    "MATCH (n:Person) CALL (n) { SET n.region = n.id % 50, n.active = n.id % 47 > 0, "
    "n.stock = n.id % 19, n.tenant = n.id % 43 = 0 } IN TRANSACTIONS",
    "MATCH (a:Person)-[r:Person]->(b) WHERE id(r) % 100 = 0 "
    "CREATE (a)-[:BLOCKED]->(b), (b)-[:DISMISSED]->(a)",
)


def run(bench: Bench) -> None:
    if not bench.wants(DATASET):
        return
    links = bench.graph(DATASET).links
    with database("2g") as db:
        db.load("Person", links)
        for statement in _SET_UP:
            db.query(statement)
        job = nl.Neo4j(db.driver, label="Person", rel="Person", key="id", **RULES)
        nl.run(job, measures=(), scores=(), write=True, n_jobs=bench.threads)
        query = queries.get("suggestions")
        text = query.render(query.job_of(job))

        plan = db.driver.execute_query(f"EXPLAIN {text}", key=1, limit=10).summary.plan
        scans = [name for name in _operators(plan) if "Scan" in name]
        seconds, rows = [], []
        with db.driver.session() as session:
            for key in np.random.default_rng(0).integers(links.n, size=WARM_UP + CALLS).tolist():
                started = time.perf_counter()
                rows.append(len(session.run(text, key=key, limit=10).values()))
                seconds.append(time.perf_counter() - started)
    if statistics.median(rows) < 10:
        raise DisagreementError("Most lists came back short, so the query did too little work.")
    times = 1000 * np.array(seconds[WARM_UP:])
    note = f"median of {CALLS} through the driver; 99% took under {np.quantile(times, 0.99):.1f} ms"
    bench.figure("suggestions", DATASET, np.median(times), 5, at_most=True, unit=" ms", note=note)
    bench.figure("scans in its plan", DATASET, len(scans), 0, at_most=True, note=", ".join(scans))


def _operators(plan: Mapping[str, Any]) -> Iterator[str]:
    yield plan["operatorType"]
    for child in plan.get("children", ()):
        yield from _operators(child)
