"""Bulk reads. One record carries whole columns, because the driver is slow for each record.

Everything is found by `id()`, a number, which is far cheaper to send and to look up than
`elementId()`. Ids are reused after a delete, so no write trusts one without checking it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from operator import eq
from time import sleep
from typing import Any, TypeAlias

import numpy as np

from neolink.graph.id_sets import as_ids, distinct
from neolink.neo4j.connection import Connection
from neolink.neo4j.errors import ServerMemoryError
from neolink.neo4j.quoting import any_of, quote
from neolink.runtime.runner import map_in_order

Chunk: TypeAlias = dict[str, list[Any]]  # equally long columns, with NaN for null
VALUES_PER_CHUNK = 200_000  # what the server holds at once; a 512 MB heap takes several times this
IDS_PER_PASS = 1_000_000
_SESSIONS = 2
_PAUSES = (0.02, 0.1)
SEEK = {
    "node": "MATCH (n) WHERE id(n) = neolink_id",
    "relationship": "MATCH ()-[n]->() WHERE id(n) = neolink_id",
}


def joined(chunks: Iterable[Chunk], names: Iterable[str]) -> Chunk:
    parts = list(chunks)
    return {name: list(chain.from_iterable(part[name] for part in parts)) for name in names}


@dataclass(frozen=True)
class Scanner:
    """Columns are given as {name: Cypher expression}. `params` are the user's."""

    connection: Connection
    params: Mapping[str, Any] = field(default_factory=dict)

    def read(self, query: str, **params: Any) -> list[Any]:
        """Run a query, in which each of `params` is called $neolink_<name>."""
        return self.connection.read(query, self._with_own(params))

    def ids(self, labels: Iterable[str]) -> np.ndarray:
        """The sorted ids of the nodes with any of these labels."""
        return self._gather_ids(f"MATCH (n:{any_of(labels)})")

    def start_ids(self, relationship_type: str) -> np.ndarray:
        """The sorted ids of the nodes that a relationship of this type starts from."""
        match = f"MATCH (n)-[:{any_of([relationship_type])}]->()"
        return self._gather_ids(match, "DISTINCT id(n)", among="MATCH (n)")

    def ids_with(self, pattern: str, name: str) -> np.ndarray:
        """The sorted ids of the nodes or relationships `n` in a pattern that have this property."""
        return self._gather_ids(f"MATCH {pattern} WHERE n.{quote(name)} IS NOT NULL WITH n")

    def ids_meeting(self, ids: np.ndarray, condition: str, kind: str = "node") -> np.ndarray:
        """The sorted ids, among these, of the nodes or relationships `n` that meet `condition`."""
        chunks = self.look_up(ids, {"id": "id(n)"}, condition, kind)
        return distinct(*(as_ids(chunk["id"]) for chunk in chunks))

    def _gather_ids(self, match: str, ids: str = "id(n)", among: str = "") -> np.ndarray:
        """In as many passes as the count of `among`, or else of the match itself, calls for."""
        if not (at_most := self.read(f"{among or match} RETURN count(n)")[0][0]):
            return distinct()
        passes = at_most // IDS_PER_PASS + 1
        query = f"{match} WHERE id(n) % $neolink_passes = $neolink_part RETURN collect({ids})"
        while True:
            try:
                found = (self.read(query, passes=passes, part=part)[0][0] for part in range(passes))
                return distinct(*map(as_ids, found))
            except ServerMemoryError:
                if passes > IDS_PER_PASS // 1000:
                    raise
                passes *= 4

    def look_up(
        self,
        ids: np.ndarray,
        columns: Mapping[str, str],
        condition: str = "true",
        kind: str = "node",
        batch: int | None = None,
        required: str = "",
    ) -> Iterator[Chunk]:
        """Columns of each node or relationship `n` with one of these ids that meets `condition`."""
        # SKIP 0 keeps the planner on the seek by id, whatever indexes the condition could use.
        query = (
            f"UNWIND $neolink_ids AS neolink_id {SEEK[kind]} WITH n SKIP 0 WHERE {condition} "
            f"RETURN {returned(columns)}"
        )

        def fetch(part: np.ndarray) -> list[Chunk]:
            """Read again if the `required` column has a gap: a node or relationship shows no
            properties during the commit that creates or deletes it."""
            for pause in _PAUSES if required else ():
                chunks = self._fitting(query, part, columns)
                values = (chunk[required] for chunk in chunks)
                if all(all(map(eq, column, column)) for column in values):  # NaN is not itself.
                    return chunks
                sleep(pause)
            return self._fitting(query, part, columns)

        size = batch or max(VALUES_PER_CHUNK // 2 // len(columns), 1)
        return _in_parallel(fetch, (ids[at : at + size] for at in range(0, len(ids), size)))

    def expand(
        self,
        ids: np.ndarray,
        types: Iterable[str],
        arrow: str,
        columns: Mapping[str, str],
        condition: str = "true",
        advance: Callable[[float], None] = lambda nodes: None,
        test: str | None = None,
    ) -> Iterator[Chunk]:
        """Columns of each relationship `r` from a node `a` with one of these ids to any `b`.

        `arrow` is "->", "<-", or "-" for both directions. A `test` is the user's condition on `r`.
        It adds the column "met": 1, 0, or NaN where that is unknown.
        """
        left, right = ("<-", "-") if arrow == "<-" else ("-", arrow)
        step, tested = f"{left}[r:{any_of(types)}]{right}", ""
        if test:  # In a scope of its own, where the names a and b are free.
            met = f"CASE WHEN (\n{test}\n) THEN 1 WHEN NOT (\n{test}\n) THEN 0 END"
            tested = f"CALL (r) {{ RETURN {met} AS neolink_met }} "
            columns = {**columns, "met": "neolink_met"}
        start = "UNWIND $neolink_ids AS neolink_id MATCH (a) WHERE id(a) = neolink_id WITH a SKIP 0"
        match = f"{start} MATCH (a){step}(b) WHERE {condition} {tested}"
        query = f"{match} RETURN {returned(columns)}"
        most = max(VALUES_PER_CHUNK // len(columns), 1)
        # A hub's relationships are gathered once, which takes little room, and sent in slices.
        hub_query = (
            f"{start} MATCH (a){step}() WHERE {condition} WITH a, collect(r) AS every "
            f"UNWIND range(0, size(every) - 1, {most}) AS first "
            f"CALL (a, every, first) {{ UNWIND every[first..first + {most}] AS r "
            "WITH a, r, CASE startNode(r) WHEN a THEN endNode(r) ELSE startNode(r) END AS b "
            f"{tested}RETURN {returned(columns)} }} "
            f"RETURN {', '.join(f'column{i}' for i in range(len(columns)))}"
        )

        def fetch(batch: tuple[np.ndarray, bool]) -> list[Chunk]:
            part, is_hub = batch
            try:
                chunks = self._fitting(hub_query if is_hub else query, part, columns)
            except ServerMemoryError:
                chunks = self.stream(match, columns, ids=part.tolist())
            advance(len(part))
            return chunks

        degree = {"id": "id(n)", "degree": f"COUNT {{ (n){left}[:{any_of(types)}]{right}() }}"}
        counted = self.look_up(ids, degree, batch=10_000)
        batches = chain.from_iterable(_by_degree(chunk, most) for chunk in counted)
        return _in_parallel(fetch, batches)

    def stream(self, match: str, columns: Mapping[str, str], **params: Any) -> list[Chunk]:
        """Read a record for each row: slow, but the server holds nothing."""
        query = f"{match} RETURN {returned(columns, '')}"

        def gather(transaction: Any) -> list[Chunk]:
            result = transaction.run(query, self._with_own(params))
            chunks = []
            while records := result.fetch(10_000):
                values = map(list, zip(*records, strict=True))
                chunks.append(dict(zip(columns, values, strict=True)))
            return chunks

        return self.connection.transact(gather)

    def _with_own(self, params: Mapping[str, Any]) -> dict[str, Any]:
        own = {f"neolink_{name}": value for name, value in {**params, "null": np.nan}.items()}
        return {**self.params, **own}

    def _fitting(self, query: str, ids: np.ndarray, names: Iterable[str]) -> list[Chunk]:
        """The query's records for these ids, halved until they fit in the server's memory."""
        try:
            records = self.read(query, ids=ids.tolist())
        except ServerMemoryError:
            if len(ids) == 1:
                raise
            halves = np.array_split(ids, 2)
            return [chunk for half in halves for chunk in self._fitting(query, half, names)]
        return [dict(zip(names, record, strict=True)) for record in records]


def returned(columns: Mapping[str, str], function: str = "collect") -> str:
    """What follows RETURN: a list for each column or, with no function, a record for each row."""
    # collect() drops nulls, which would put the columns out of step.
    filled = "coalesce({}, $neolink_null)".format
    values = [value if value.startswith("id(") else filled(value) for value in columns.values()]
    return ", ".join(f"{function}({value}) AS column{i}" for i, value in enumerate(values))


def _by_degree(counted: Chunk, most: int) -> Iterator[tuple[np.ndarray, bool]]:
    """Batches of nodes with about `most` relationships in all, and each hub by itself."""
    ids, degrees = as_ids(counted["id"]), as_ids(counted["degree"])
    for hub in ids[degrees > most]:
        yield np.array([hub]), True
    batched = (degrees > 0) & (degrees <= most)
    batch_of = np.cumsum(degrees[batched]) // most
    if batched.any():
        for batch in np.split(ids[batched], np.flatnonzero(np.diff(batch_of)) + 1):
            yield batch, False


def _in_parallel(fetch: Callable[[Any], list[Chunk]], batches: Iterable[Any]) -> Iterator[Chunk]:
    """The chunks in order. The server works on the next batches while the caller takes one."""
    return chain.from_iterable(map_in_order(fetch, batches, _SESSIONS, ahead=_SESSIONS, wait=False))
