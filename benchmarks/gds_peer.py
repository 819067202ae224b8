"""The same jobs in GDS, by its manual's recipes. Whatever it writes starts with `gds_`."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import pandas as pd

from benchmarks.harness import DisagreementError
from benchmarks.servers import Database

SAMPLING = {"samplingSize": 1000, "samplingSeed": 0}  # of the sources, for betweenness
# The default of 20 rounds stops far short of convergence. The tolerance is GDS's own.
_SETTINGS: dict[str, dict[str, Any]] = {
    "degree": {},
    "pagerank": {"maxIterations": 10_000},
    "eigenvector": {"maxIterations": 10_000},
    "closeness": {"useWassermanFaust": True},
    "betweenness": {},
}
_LINKS = "beta.pipeline.linkPrediction"
_NODES = "beta.pipeline.nodeClassification"


class Gds:
    """One stored graph. `stages` holds the seconds of each step taken so far."""

    def __init__(self, db: Database, name: str, threads: int):
        self.db, self.name, self.threads = db, name, threads
        self.stages: dict[str, float] = {}
        self.computing: dict[str, float] = {}  # by GDS's own clock, without the write

    def whole_job(self, directed: bool) -> None:
        """Five measures and ten suggestions for each node."""
        projection = self.project(directed)
        options = {
            "degree": {"orientation": "UNDIRECTED"} if directed else {},
            "betweenness": SAMPLING,
        }
        for measure in _SETTINGS:
            self.write_measure(projection, measure, **options.get(measure, {}))
        # The link pipeline takes undirected relationships only.
        self._suggest(self.project(False, "SINGLE") if directed else projection)

    def project(self, directed: bool, repeats: str = "NONE", nodes: Any = None) -> str:
        orientation = "NATURAL" if directed else "UNDIRECTED"
        projection = f"{self.name}_{orientation}"
        links = {self.name: {"orientation": orientation, "aggregation": repeats}}
        with self._stage("projection"):
            threads = {"readConcurrency": self.threads}
            self._call("graph.project", projection, nodes or self.name, links, threads)
        return projection

    def write_measure(self, projection: str, measure: str, **options: Any) -> None:
        procedure = f"{measure.replace('pagerank', 'pageRank')}.write"
        settings = _SETTINGS[measure] | options
        with self._stage(measure):
            row = self._run(procedure, projection, writeProperty=f"gds_{measure}", **settings)
        if not row.get("didConverge", True):
            raise DisagreementError(f"GDS's {measure} did not converge on {self.name}.")
        seconds = row["computeMillis"] / 1000
        self.computing[measure] = min(seconds, self.computing.get(measure, seconds))

    def write_pair_scores(self) -> None:
        """A Cypher query runs on one thread, so each thread gets a query of its own."""
        scores = (
            f"MATCH (a)-[r:{self.name}]->(b) WHERE id(r) % $parts = $part RETURN collect([id(r), "
            "gds.alpha.linkprediction.commonNeighbors(a, b, $along), "
            "gds.alpha.linkprediction.adamicAdar(a, b, $along)]) AS rows"
        )

        def compute(part: int) -> list[Any]:
            along = {"relationshipQuery": self.name}
            return self.db.query(scores, parts=self.threads, part=part, along=along)["rows"][0]

        with self._stage("pair scores"), ThreadPoolExecutor(self.threads) as pool:
            for rows in pool.map(compute, range(self.threads)):
                self.db.query(
                    "UNWIND $rows AS row MATCH ()-[r]->() WHERE id(r) = row[0] "
                    "SET r.gds_common_neighbors = row[1], r.gds_adamic_adar = row[2]",
                    rows=rows,
                )

    def classify(self, known: str, unknown: str) -> None:
        """Learn `label` from the nodes labelled `known`, and write `gds_prediction` on the rest."""
        projection = self.project(False, nodes={known: {"properties": "label"}, unknown: {}})
        with self._stage("training"):
            self._start_pipeline(_NODES, 512, contextNodeLabels=[known, unknown])
            self._call(f"{_NODES}.selectFeatures", self.name, "embedding")
            target = {"targetNodeLabels": [known], "targetProperty": "label"}
            self._train(_NODES, projection, metrics=["ACCURACY"], **target)
        with self._stage("predicting"):
            target = {"targetNodeLabels": [unknown], "writeProperty": "gds_prediction"}
            self._run(f"{_NODES}.predict.write", projection, modelName=self.name, **target)

    def release(self) -> None:
        """Empty GDS's catalogues: the open edition holds only three models."""
        for kind in ("graph", "model", "pipeline"):
            column = f"{kind}Name"
            for name in self.db.query(f"CALL gds.{kind}.list() YIELD {column}")[column]:
                self.db.query(f"CALL gds.{kind}.drop($name) YIELD {column} RETURN 1", name=name)

    def _suggest(self, projection: str) -> None:
        with self._stage("training"):
            self._start_pipeline(_LINKS, 256)
            feature = {"nodeProperties": ["embedding"]}
            self._call(f"{_LINKS}.addFeature", self.name, "hadamard", feature)
            self._train(_LINKS, projection, targetRelationshipType=self.name)
        with self._stage("suggesting"):
            lists = {"mutateRelationshipType": "gds_suggested", "sampleRate": 0.5, "topK": 10}
            self._run(f"{_LINKS}.predict.mutate", projection, modelName=self.name, **lists)
        with self._stage("writing"):
            written = ("gds_suggested", "probability", {"concurrency": self.threads})
            self._call("graph.relationship.write", projection, *written)

    def _start_pipeline(self, kind: str, dimensions: int, **options: Any) -> None:
        self._call(f"{kind}.create", self.name)
        embedding = {"mutateProperty": "embedding", "embeddingDimension": dimensions}
        settings = embedding | {"randomSeed": 0, "concurrency": self.threads} | options
        self._call(f"{kind}.addNodeProperty", self.name, "fastRP", settings)
        self._call(f"{kind}.addLogisticRegression", self.name)

    def _train(self, kind: str, projection: str, **options: Any) -> None:
        names = {"pipeline": self.name, "modelName": self.name}
        self._run(f"{kind}.train", projection, randomSeed=0, **names, **options)

    def _run(self, procedure: str, projection: str, **settings: Any) -> pd.Series:
        return self._call(procedure, projection, settings | {"concurrency": self.threads})

    def _call(self, procedure: str, *arguments: Any) -> pd.Series:
        places = ", ".join(f"$arguments[{place}]" for place in range(len(arguments)))
        return self.db.query(f"CALL gds.{procedure}({places})", arguments=arguments).iloc[0]

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.stages[name] = self.stages.get(name, 0) + time.perf_counter() - started
