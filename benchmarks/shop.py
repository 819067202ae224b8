"""What a shop's views and carts are worth, on events that went through a real Neo4j.

The newest purchases are hidden. The model must beat itself without context, and every heuristic.
"""

from dataclasses import replace

import neolink as nl
from benchmarks.harness import Bench, check_agreement
from benchmarks.servers import database
from neolink.suggest.evaluation.split_choice import choose_split

DATASET, BOUGHT = "retailrocket", "buy"
_SELECTION = {"label": "Customer", "rel": BOUGHT, "target_label": "Product", "key": "id"}


def run(bench: Bench) -> None:
    if not bench.wants(DATASET):
        return
    events = bench.edges(DATASET)
    with database("1g") as db:
        nl.Neo4j(db.driver, **_SELECTION).load(events, type="type")
        context = sorted(set(events.type) - {BOUGHT})
        graph = nl.Neo4j(db.driver, **_SELECTION, context=context).read(time="time")
    table = nl.evaluate(graph, n_jobs=bench.threads)

    # On its own, a run without context would leave out those who had only viewed so far.
    split = choose_split(graph, None, None, False, 0)[0]
    later = graph.keys.pair_table(*split.hidden_pairs())
    bare = nl.evaluate(replace(split.visible, context={}), hidden=later, n_jobs=bench.threads)
    check_agreement("links to find", table.attrs["hidden_links"], bare.attrs["hidden_links"])

    ours, rivals = table.ndcg["model"], table.ndcg.drop("model")
    bench.figure("NDCG@10", DATASET, ours, note=table.attrs["split"])
    for rival, ndcg in {"no context": bare.ndcg["model"], **rivals[rivals > 0]}.items():
        bench.figure(f"over {rival}", DATASET, ours / ndcg, 1, unit="x", note=f"NDCG@10 {ndcg:.4f}")
