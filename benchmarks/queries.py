"""The application's queries: one node's suggestions with every rule on, and a basket's."""

import statistics
import time
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

import neolink as nl
from benchmarks.harness import Bench, DisagreementError
from benchmarks.servers import Database, database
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

SHOP = "online_retail"
KNOWN_SHARE = 0.9  # of the purchases; the baskets to complete are later
BASKETS = 400
_ORDERS = {"rel": "PLACED", "via": "Order", "target_rel": "CONTAINS", "target_label": "Product"}
_LOAD_ORDERS = """UNWIND $orders AS order
MERGE (c:Customer {id: order.source}) CREATE (c)-[:PLACED]->(o:Order {at: order.time})
FOREACH (key IN order.target |
  MERGE (p:Product {id: key}) CREATE (o)-[:CONTAINS]->(p) MERGE (c)-[:BOUGHT]->(p))"""
_COUNT = """MATCH (p:Product)<-[:{0}]-()-[:{0}]->(other:Product)
WHERE p.id IN $keys
WITH other, count(*) AS times WHERE NOT other.id IN $keys
RETURN other.id ORDER BY times DESC, other.id LIMIT $limit"""
USUAL_COUNTS = {"same order": _COUNT.format("CONTAINS"), "same customer": _COUNT.format("BOUGHT")}


def run(bench: Bench) -> None:
    if bench.wants(DATASET):
        _suggestions(bench)
    if bench.wants(SHOP):
        _basket(bench)


def _suggestions(bench: Bench) -> None:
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
        keys = np.random.default_rng(0).integers(links.n, size=WARM_UP + CALLS).tolist()
        answers, seconds = _asked(db, text, ({"key": key} for key in keys))
    if statistics.median(map(len, answers)) < 10:
        raise DisagreementError("Most lists came back short, so the query did too little work.")
    times = 1000 * np.array(seconds[WARM_UP:])
    note = f"median of {CALLS} through the driver; 99% took under {np.quantile(times, 0.99):.1f} ms"
    bench.figure("suggestions", DATASET, np.median(times), 5, at_most=True, unit=" ms", note=note)
    bench.figure("scans in its plan", DATASET, len(scans), 0, at_most=True, note=", ".join(scans))


def _basket(bench: Bench) -> None:
    """Given a random half of a later basket, how many of the other half are in the top ten?"""
    edges = bench.edges(SHOP)
    orders = edges.groupby(["source", "time"], as_index=False)["target"].agg(list)
    is_known = orders["time"] < edges["time"].quantile(KNOWN_SHARE)
    later = orders["target"][~is_known & (orders["target"].map(len) > 1)]
    rng = np.random.default_rng(0)
    sample = later.sample(BASKETS // 4 if bench.quick else BASKETS, random_state=rng)
    baskets = [rng.permutation(items).tolist() for items in sample]
    calls = [{"keys": items[: len(items) // 2]} for items in baskets]

    def measured(db: Database, text: str, warm_up: int) -> dict[str, float]:
        _asked(db, text, (calls[at % len(calls)] for at in range(warm_up)))
        answers, seconds = _asked(db, text, calls)
        pairs = zip(answers, baskets, strict=True)
        hits = sum(len({*answer} & {*items[len(items) // 2 :]}) for answer, items in pairs)
        return {"hits": hits, "ms": 1000 * statistics.median(seconds)}

    with database("2g") as db:
        for label in ("Customer", "Product"):
            db.query(f"CREATE CONSTRAINT FOR (n:{label}) REQUIRE n.id IS UNIQUE")
        known = orders[is_known].to_dict("records")
        for start in range(0, len(known), 1000):
            db.query(_LOAD_ORDERS, orders=known[start : start + 1000])
        job = nl.Neo4j(db.driver, label="Customer", key="id", time="at", **_ORDERS)
        nl.run(job, measures=(), scores=(), k=None, similar=10, write=True, n_jobs=bench.threads)
        query = queries.get("basket")
        ours = measured(db, query.render(query.job_of(job)), WARM_UP)
        # A count is millions of steps, so a few calls warm it up.
        usual = pd.DataFrame({name: measured(db, text, 20) for name, text in USUAL_COUNTS.items()})
    rival = usual.loc["hits"].idxmax()
    for figure, work, target in (("hits", "basket: hits", 1.2), ("ms", "basket: median time", 0.1)):
        others = ", ".join(f"{name} {value:.4g}" for name, value in usual.loc[figure].items())
        note = f"of the count by {rival}; neolink {ours[figure]:.4g} {figure}; {others}"
        ratio = ours[figure] / usual.loc[figure, rival]
        bench.figure(work, SHOP, ratio, target, at_most=target < 1, unit="x", note=note)


def _asked(
    db: Database, text: str, calls: Iterable[Mapping[str, Any]]
) -> tuple[list[list[Any]], list[float]]:
    """For each call's parameters: the first column of the top ten, and the seconds that it took."""
    answers, seconds = [], []
    with db.driver.session() as session:
        for parameters in calls:
            started = time.perf_counter()
            answers.append(session.run(text, dict(parameters), limit=10).value())
            seconds.append(time.perf_counter() - started)
    return answers, seconds


def _operators(plan: Mapping[str, Any]) -> Iterator[str]:
    yield plan["operatorType"]
    for child in plan.get("children", ()):
        yield from _operators(child)
