"""neolink against Open GDS, on one server that this part installs, starts and warms up.

Both sides start from the stored graph, with nothing precomputed: GDS's projection counts wherever
neolink's read does. neolink is called with its defaults. Choose rows with --races, and by their
data sets with --only. --quick leaves out the two large graphs and the pair scores.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd

import neolink as nl
from benchmarks.gds_peer import SAMPLING, Gds
from benchmarks.generated import social_edges
from benchmarks.harness import Bench, DisagreementError, check_agreement
from benchmarks.nodes import hidden_half, read_nodes
from benchmarks.servers import Database, database
from neolink.neo4j.local.server_folder import cache_folder
from neolink.suggest.evaluation.ranking_metrics import list_metrics
from neolink.suggest.evaluation.split_choice import choose_split
from neolink.suggest.evaluation.splits import Split

K = 10
JOB_TARGETS = {"ca_grqc": None, "ca_condmat_lcc": 2, "ego_twitter": 3, "slashdot0902": 2}
LIST_TARGETS = {"ego_twitter": 2}
# These are for computing alone. On the job's graphs, GDS samples betweenness as its job does.
MEASURE_TARGETS: dict[str, dict[str, int | None]] = {
    **{
        dataset: {"pagerank": 2, "eigenvector": 2, "closeness": 4, "betweenness": None}
        for dataset in JOB_TARGETS
    },
    "ego_facebook": {"closeness": 4, "betweenness": 4},
    "seal_power": {"closeness": 2, "betweenness": 2},
}
PAIR_TARGETS = {"ca_grqc": None, "ego_facebook": 20}
LABELLED = ("cora", "lastfm_asia", "pubmed")
DIRECTED = ("slashdot0902",)
SLOW = ("ego_twitter", "slashdot0902")
_PAIR_SCORES = ["common_neighbors", "adamic_adar"]
_AGREEMENT = 1e-4
_WARM_UP_SIZE = (3000, 30_000)


def run(bench: Bench) -> None:
    races: dict[str, tuple[Callable[..., None], Iterable[str]]] = {
        "job": (race_job, JOB_TARGETS),
        "measures": (race_measures, MEASURE_TARGETS),
        "classes": (race_classes, LABELLED),
        "pairs": (race_pairs, () if bench.quick else PAIR_TARGETS),
    }
    chosen = [
        (race, dataset)
        for race, datasets in map(races.__getitem__, dict.fromkeys(bench.races))
        for dataset in filter(bench.wants, datasets)
        if not (bench.quick and dataset in SLOW)
    ]
    if not chosen:
        return
    with database(heap="6g", page_cache="2g", gds=True) as db:
        _warm_up(db, bench.threads)
        for race, dataset in chosen:
            gds = Gds(db, f"{race.__name__}_{dataset}", bench.threads)
            with _noting_disagreement(bench, dataset):
                race(bench, dataset, bench.graph(dataset, directed=dataset in DIRECTED), gds)
            gds.release()


@contextmanager
def _noting_disagreement(bench: Bench, dataset: str) -> Iterator[None]:
    """A disagreement is a missed target, so that a long run still gives its other rows."""
    try:
        yield
    except DisagreementError as error:
        bench.figure("answers agree", dataset, 0, 1, note=str(error))


def _warm_up(db: Database, threads: int) -> None:
    """Both sides compile their code on a small graph."""
    db.load("warm_up", nl.Graph.from_edges(social_edges(*_WARM_UP_SIZE)).links)
    gds = Gds(db, "warm_up", threads)
    gds.whole_job(directed=False)
    gds.release()
    db.run_job("warm_up", threads)


def race_job(bench: Bench, dataset: str, graph: nl.Graph, gds: Gds) -> None:
    """Five measures and ten suggestions for each node, written, and judged on hidden links.

    Each job gets its own copy of the graph, with the same random tenth of the links left out.
    """
    db, split = gds.db, choose_split(graph, None, None, False, 0)[0]
    db.load(gds.name, split.visible.links)
    gds.whole_job(graph.directed)
    theirs = _judge(db, gds.name, "gds_suggested", "probability", split, either_way=True)
    total = {"GDS": sum(gds.stages.values())}
    print(f"  GDS: {_listed(gds.stages)}")

    direction = ["--directed"] if graph.directed else []
    for work, name, options, target in (
        ("job without pair scores", f"{gds.name}_lean", ["--scores", "none"], JOB_TARGETS[dataset]),
        ("default job", f"{gds.name}_default", [], None),
    ):
        db.load(name, split.visible.links)
        job = db.run_job(name, bench.threads, *options, *direction)
        print(f"  neolink: {_listed(json.loads(job.output)['seconds'])}")
        bench.compare(work, dataset, job.seconds, total, target)
        for what, value in _judge(db, name, "SUGGESTED", "score", split).items():
            bench.figure(f"  {what}, against GDS's", dataset, value, round(theirs[what], 4))
    for measure in ("degree", "pagerank", "eigenvector", "closeness"):
        with _noting_disagreement(bench, dataset):
            _check_measure(db.column(name, f"nl_{measure}"), gds, measure)
    if dataset in LIST_TARGETS:
        _race_lists(bench, dataset, gds)


def _judge(
    db: Database, name: str, rel: str, score: str, split: Split, either_way: bool = False
) -> dict[str, float]:
    """The quality of the stored suggestions. GDS's have no direction, so they serve both ends."""
    arrow = "-" if either_way else "->"
    stored = db.query(
        f"MATCH (a:{name})-[r:{rel}]{arrow}(b) "
        f"RETURN a.id AS source, collect([b.id, r.{score}]) AS entries"
    ).explode("entries")
    stored[["target", "score"]] = stored["entries"].tolist()
    return list_quality(stored.astype({"target": int}), split)


def list_quality(suggestions: pd.DataFrame, split: Split) -> dict[str, float]:
    """NDCG and recall of each source's best `K`, over every node that has a hidden link.

    A repeat, or a link that exists, takes no place in a list.
    """
    lists = suggestions.sort_values(["source", "score"], ascending=[True, False], kind="stable")
    source, target = lists[["source", "target"]].drop_duplicates().to_numpy(np.int32).T
    new = split.visible.links.find(source, target) < 0
    judged = np.flatnonzero(split.hidden.degrees)
    found = list_metrics(source[new], target[new], split.hidden, judged, K)
    return {f"NDCG@{K}": found["ndcg"].mean(), f"recall@{K}": found["recall"].mean()}


def _race_lists(bench: Bench, dataset: str, gds: Gds) -> None:
    def lists(graph: nl.Graph) -> pd.DataFrame:
        return nl.LinkPredictor(n_jobs=bench.threads).fit(graph).suggest(graph)

    lists(nl.Graph.from_edges(social_edges(300, 1000)))  # loads the kernels
    selection = gds.db.selection(gds.name)
    seconds = bench.time(lambda: lists(selection.read()), patience=0).seconds
    theirs = {"GDS": sum(gds.stages[stage] for stage in ("projection", "training", "suggesting"))}
    bench.compare("read, fit and all lists", dataset, seconds, theirs, LIST_TARGETS[dataset])


def race_measures(bench: Bench, dataset: str, graph: nl.Graph, gds: Gds) -> None:
    """Each measure from the store to its values in memory, and then the computing alone.

    GDS's computing time is the one that it reports, which leaves out its write.
    """
    gds.db.load(gds.name, graph.links)
    read = partial(gds.db.selection(gds.name).read, directed=graph.directed)
    reading = bench.time(read).seconds
    projecting, projection = bench.time(lambda _: gds.project(graph.directed), gds.release)
    small = nl.Graph.from_edges(bench.edges(dataset)[:2000], directed=graph.directed)
    for measure, target in MEASURE_TARGETS[dataset].items():
        sampled = measure == "betweenness" and dataset in JOB_TARGETS
        options = SAMPLING if sampled else {}
        bench.time(partial(gds.write_measure, projection, measure, **options), patience=8)
        threads = {"n_jobs": bench.threads} if measure in ("closeness", "betweenness") else {}
        compute = partial(getattr(nl, measure), **threads)
        compute(small)  # compiles
        ours, values = bench.time(compute, read)
        theirs = gds.computing[measure]
        with _noting_disagreement(bench, dataset):
            if sampled:
                _compare_errors(bench, dataset, gds, values.to_numpy(), graph)
            else:
                _check_measure(values.to_numpy(), gds, measure)
            work = f"read and {measure}"
            bench.compare(work, dataset, reading + ours, {"GDS": projecting + theirs})
            bench.compare(f"{measure} alone", dataset, ours, {"GDS": theirs}, target)


def race_pairs(bench: Bench, dataset: str, graph: nl.Graph, gds: Gds) -> None:
    def write() -> None:
        selection = gds.db.selection(gds.name)
        selection.write(relationships=score(selection.read()))

    gds.db.load(gds.name, graph.links)
    score = partial(nl.pair_scores, scores=_PAIR_SCORES, n_jobs=bench.threads)
    score(graph)  # compiles
    gds.write_pair_scores()
    seconds = bench.time(write, patience=0).seconds
    for name in _PAIR_SCORES:
        both = gds.db.query(f"MATCH ()-[r:{gds.name}]->() RETURN r.nl_{name}, r.gds_{name}")
        check_agreement(name, *both.to_numpy(float).T)
    theirs = {"GDS": gds.stages["pair scores"]}
    bench.compare("two pair scores, written", dataset, seconds, theirs, PAIR_TARGETS[dataset])


def race_classes(bench: Bench, dataset: str, graph: nl.Graph, gds: Gds) -> None:
    """From the store to written predictions, on links alone, with half of the labels known."""
    db, name = gds.db, gds.name
    db.load(name, graph.links)
    labels = read_nodes(bench, dataset)["label"].reindex(graph.keys.index).reset_index(drop=True)
    hidden = hidden_half(labels.mask(labels == -1), seed=0)
    known = labels.drop(hidden)[lambda values: values >= 0].astype(int)
    db.query(
        f"UNWIND $rows AS row MATCH (n:{name} {{id: row[0]}}) SET n:{name}_known, n.label = row[1]",
        rows=list(known.items()),
    )
    db.query(f"MATCH (n:{name}) WHERE n.label IS NULL SET n:{name}_unknown")

    def theirs() -> None:
        gds.classify(f"{name}_known", f"{name}_unknown")

    def ours() -> None:
        result = nl.classify_nodes(
            selection.read(properties="label"), "label", n_jobs=bench.threads
        )
        selection.write(nodes=result.table.loc[~result.table["known"], ["prediction"]])

    selection, seconds = db.selection(name), {}
    for side, work, reset in (("GDS", theirs, gds.release), ("neolink", ours, selection.clean)):
        # A short run is repeated, which warms its side up.
        seconds[side] = bench.time(lambda _, work=work: work(), reset, patience=10).seconds
    accuracy = {
        side: 100 * np.mean(db.column(name, f"{side}_prediction")[hidden] == labels[hidden])
        for side in ("nl", "gds")
    }
    bench.compare("node classification", dataset, seconds.pop("neolink"), seconds, 3)
    bench.figure("its accuracy, against GDS's", dataset, accuracy["nl"], round(accuracy["gds"], 1))


def _check_measure(ours: np.ndarray, gds: Gds, measure: str) -> None:
    theirs = gds.db.column(gds.name, f"gds_{measure}")
    if measure == "eigenvector" and not theirs.any():  # As if the eigenvalue's power overflowed.
        print("  GDS's eigenvector is all zeros, so it is not compared. Its time still counts.")
        return
    if measure == "pagerank":  # GDS does not scale it.
        theirs = theirs / theirs.sum()
    check_agreement(measure, ours, theirs, _AGREEMENT)


def _compare_errors(
    bench: Bench, dataset: str, gds: Gds, ours: np.ndarray, graph: nl.Graph
) -> None:
    """The error of a betweenness that may be sampled, with GDS's as the target."""
    exact = _exact_betweenness(graph, bench.threads)
    theirs = gds.db.column(gds.name, "gds_betweenness")
    theirs = theirs * (exact.sum() / theirs.sum())  # GDS leaves a sample's sum unscaled.
    errors = [round(100 * np.abs(each - exact).sum() / exact.sum(), 3) for each in (ours, theirs)]
    top = [set(np.argsort(-each, kind="stable")[:100]) for each in (ours, theirs, exact)]
    note = f"of the exact top 100, neolink has {len(top[0] & top[2])}, GDS {len(top[1] & top[2])}"
    bench.figure("betweenness error", dataset, *errors, at_most=True, unit="%", note=note)


def _exact_betweenness(graph: nl.Graph, threads: int) -> np.ndarray:
    """This reference takes longer than the job, so it is kept under a hash of the links."""
    digest = hashlib.sha256(np.concatenate(graph.links.out)).hexdigest()
    path = cache_folder() / "exact-betweenness" / f"{digest}-{graph.kind}.npy"
    if not path.exists():
        values = nl.betweenness(graph, exact=True, n_jobs=threads).to_numpy()
        path.parent.mkdir(exist_ok=True)
        np.save(path, values)
    return np.load(path)


def _listed(seconds: dict[str, float]) -> str:
    return ", ".join(f"{stage} {taken:.1f} s" for stage, taken in seconds.items())
