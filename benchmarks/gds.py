"""neolink against Open GDS, on one server that this part installs, starts and warms up.

Choose rows by their data sets, with --only. --quick leaves out the two large graphs and the pair
scores. For the whole job each side gets its own copy of the graph, free of the other's results.
"""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pandas as pd

import neolink as nl
from benchmarks.gds_peer import Gds
from benchmarks.generated import social_edges
from benchmarks.harness import Bench, DisagreementError, check_agreement
from benchmarks.nodes import hidden_half, read_nodes
from benchmarks.servers import Database, database
from neolink.measures import MEASURES
from neolink.neo4j.local.home import cache_folder

JOB_TARGETS = {"ca_grqc": None, "ca_condmat_lcc": 2, "ego_twitter": 3, "slashdot0902": 2}
LIST_TARGETS = {"ego_twitter": 2}
PATH_TARGETS = {"ego_facebook": 4, "seal_power": 2}
PAIR_TARGETS = {"ca_grqc": None, "ego_facebook": 20}
LABELLED = ("cora", "lastfm_asia", "pubmed")
DIRECTED = ("slashdot0902",)
SLOW = ("ego_twitter", "slashdot0902")
_PAIR_SCORES = ["common_neighbors", "adamic_adar"]
_AGREEMENT = 1e-4
_WARM_UP_SIZE = (3000, 30_000)


def run(bench: Bench) -> None:
    jobs = [name for name in filter(bench.wants, JOB_TARGETS) if not (bench.quick and name in SLOW)]
    pairs = [] if bench.quick else list(filter(bench.wants, PAIR_TARGETS))
    races: dict[Callable[..., None], list[str]] = {
        race_job: jobs,
        race_paths: list(filter(bench.wants, PATH_TARGETS)),
        race_classes: list(filter(bench.wants, LABELLED)),
        race_pairs: pairs,
    }
    if not any(races.values()):
        return
    with database(heap="6g", page_cache="2g", gds=True) as db:
        _warm_up(db, bench.threads)
        for race, datasets in races.items():
            for dataset in datasets:
                graph = bench.graph(dataset, directed=dataset in DIRECTED)
                gds = Gds(db, f"{race.__name__}_{dataset}", bench.threads)
                db.load(gds.name, graph.links)
                with _noting_disagreement(bench, dataset):
                    race(bench, dataset, graph, gds)
                gds.release()


@contextmanager
def _noting_disagreement(bench: Bench, dataset: str) -> Iterator[None]:
    """The other rows are too dear to lose."""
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
    db, name = gds.db, _our_copy(gds)
    db.load(name, graph.links)
    their_count = gds.whole_job(graph.directed)
    direction = ["--directed"] if graph.directed else []
    job = db.run_job(name, bench.threads, "--scores", "none", *direction)
    our_count = db.query(f"MATCH (:{name})-[r:SUGGESTED]->() RETURN count(r) AS n")["n"][0]
    print(f"  GDS wrote {their_count:,} suggestions; {_listed(gds.stages)}")
    print(f"  neolink wrote {our_count:,}; {_listed(json.loads(job.output)['seconds'])}")
    comparable = ["pagerank", "eigenvector"]
    if not db.column(gds.name, "gds_eigenvector").any():  # As if the eigenvalue's power overflowed.
        print("  GDS's eigenvector is all zeros, so it is not compared. Its time still counts.")
        comparable.remove("eigenvector")
    for measure in ("degree", *comparable):
        with _noting_disagreement(bench, dataset):
            _check_measure(db.column(name, f"nl_{measure}"), gds, measure)
    total = {"GDS": sum(gds.stages.values())}
    bench.compare("job without pair scores", dataset, job.seconds, total, JOB_TARGETS[dataset])
    db.load(f"{name}_default", graph.links)
    default = db.run_job(f"{name}_default", bench.threads, *direction).seconds
    bench.figure("default job", dataset, default, unit=" s", note="with four scores on every link")

    for measure in comparable:
        with _noting_disagreement(bench, dataset):
            _race_measure(bench, dataset, gds, measure, 2)
    closeness = _race_measure(bench, dataset, gds, "closeness", 4)
    _compare_errors(bench, dataset, gds, "closeness", closeness)
    _compare_errors(bench, dataset, gds, "betweenness", _exact_betweenness(graph, bench.threads))
    if dataset in LIST_TARGETS:
        _race_lists(bench, dataset, gds)


def _our_copy(gds: Gds) -> str:
    return f"{gds.name}_neolink"


def race_paths(bench: Bench, dataset: str, graph: nl.Graph, gds: Gds) -> None:
    projection = gds.project(graph.directed)
    for measure in ("closeness", "betweenness"):
        bench.time(partial(gds.write_measure, projection, measure), patience=8)
        _race_measure(bench, dataset, gds, measure, PATH_TARGETS[dataset])


def race_pairs(bench: Bench, dataset: str, graph: nl.Graph, gds: Gds) -> None:
    def write() -> None:
        selection = gds.db.selection(gds.name)
        selection.write(relationships=score(selection.read()))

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


def _race_measure(bench: Bench, dataset: str, gds: Gds, measure: str, target: float) -> np.ndarray:
    """Against the computing time that GDS reported for its run. Returns the exact values."""
    exact = {"exact": True, "n_jobs": bench.threads}
    compute = partial(MEASURES[measure], **exact if measure.endswith("ness") else {})
    directed = dataset in DIRECTED
    compute(nl.Graph.from_edges(bench.edges(dataset)[:2000], directed=directed))  # compiles
    seconds, values = bench.time(compute, partial(bench.graph, dataset, directed=directed))
    _check_measure(values.to_numpy(), gds, measure)
    bench.compare(f"exact {measure}", dataset, seconds, {"GDS": gds.computing[measure]}, target)
    return values.to_numpy()


def _race_lists(bench: Bench, dataset: str, gds: Gds) -> None:
    def lists(graph: nl.Graph) -> pd.DataFrame:
        return nl.LinkPredictor(n_jobs=bench.threads).fit(graph).suggest(graph, k=10)

    lists(nl.Graph.from_edges(social_edges(300, 1000)))  # loads the kernels
    seconds = bench.time(lists, partial(bench.graph, dataset), patience=0).seconds
    theirs = {"GDS": gds.stages["training"] + gds.stages["suggesting"]}
    bench.compare("fit and all lists", dataset, seconds, theirs, LIST_TARGETS[dataset])


def _check_measure(ours: np.ndarray, gds: Gds, measure: str) -> None:
    theirs = gds.db.column(gds.name, f"gds_{measure}")
    if measure == "pagerank":  # GDS does not scale it.
        theirs = theirs / theirs.sum()
    check_agreement(measure, ours, theirs, _AGREEMENT)


def _compare_errors(bench: Bench, dataset: str, gds: Gds, measure: str, exact: np.ndarray) -> None:
    """The error of what the whole job wrote, with GDS's as the target."""
    ours = gds.db.column(_our_copy(gds), f"nl_{measure}")
    theirs = gds.db.column(gds.name, f"gds_{measure}")
    theirs = theirs * (exact.sum() / theirs.sum())  # GDS leaves a sample's sum unscaled.
    errors = [round(100 * np.abs(each - exact).sum() / exact.sum(), 3) for each in (ours, theirs)]
    top = [set(np.argsort(-each, kind="stable")[:100]) for each in (ours, theirs, exact)]
    note = f"of the exact top 100, neolink has {len(top[0] & top[2])}, GDS {len(top[1] & top[2])}"
    bench.figure(f"job's {measure} error", dataset, *errors, at_most=True, unit="%", note=note)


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
