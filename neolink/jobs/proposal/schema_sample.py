"""What a database holds, from its count store and from samples. Only `key_fault` reads it all."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from neolink.errors import InputError
from neolink.jobs.definition.job_options import JOB_LABEL, Definition
from neolink.neo4j.connection import Connection
from neolink.neo4j.errors import ReadOnlyError
from neolink.neo4j.job_node import read_definitions
from neolink.neo4j.quoting import quote
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.node_reader import Nodes
from neolink.neo4j.value_conversion import objects, time_expression

MOST_SCANNED = 500_000  # rows that one query passes over
_SAMPLE = 1000
_MOST_TYPES = 40  # only the commonest are sampled
# Each property of x as [name, type, value]. Lists and the rest of a long text stay on the server.
_PROPERTIES = (
    "[k IN keys(x) | [k, valueType(x[k]), "
    f"CASE WHEN x[k] IS :: STRING THEN left(x[k], 200) ELSE {time_expression('x[k]')} END]]"
)


@dataclass
class Property:
    types: set[str]  # as Cypher names them: INTEGER, ZONED DATETIME
    values: pd.Series  # of the sampled holders that have it, as the reader would get a time
    share: float  # of the holders that have it


@dataclass
class Label:
    count: int
    properties: dict[str, Property]
    labels: dict[str, float]  # the share of these nodes that has each label


@dataclass(eq=False)
class Pattern:
    """The relationships (:start)-[:type]->(:end)."""

    start: str
    type: str
    end: str
    count: int  # an upper bound, where the type joins other labels too
    properties: dict[str, Property]
    per_start: float  # how many the start of a typical one has
    per_end: float
    forward: dict[str, float]  # by type, the share with another relationship from start to end
    backward: dict[str, float]


class Schema:
    """It leaves out all that neolink wrote, and names that Cypher cannot quote."""

    def __init__(self, connection: Connection):
        self._connection = connection
        self.label, self.key_fault = cache(self._label), cache(self._key_fault)
        self.unusable: set[str] = set()
        self.jobs = read_definitions(connection)
        kinds, records = ("node", "relationship"), self.jobs.values()
        self._written = {name for job in records for kind in kinds for name in job.names(kind)}
        self._written |= {str(job.fields["mark"]) for job in records if "mark" in job.fields}
        self.property_names = set(self._written)  # grows with each sample
        ours = {Definition.suggested_type, Definition.dismissed_type}
        for job in records:
            ours.update(job.names_in("suggested_types"))
            ours.add((job.sound_definition() or Definition).dismissed_type)
        # By type, the labels that it starts and ends at.
        self.ends: dict[str, tuple[set[str], set[str]]] = defaultdict(lambda: (set(), set()))
        for link in connection.read("CALL db.schema.visualization()")[0]["relationships"]:
            names = (link.start_node["name"], link.type, link.end_node["name"])
            if link.type not in ours and JOB_LABEL not in names and all(map(self._usable, names)):
                self.ends[link.type][0].add(names[0])
                self.ends[link.type][1].add(names[2])
        self.counts = {name: self._count(f"()-[:{quote(name)}]->()") for name in sorted(self.ends)}
        commonest = Counter(self.counts).most_common(_MOST_TYPES)
        self.patterns = [pattern for name, _ in commonest for pattern in self._patterns(name)]
        self.constrained = self._constrained()

    def _overlap(self, one: str, other: str) -> bool:
        """Whether two labels are largely on the same nodes."""
        return max(self.label(one).labels.get(other, 0), self.label(other).labels.get(one, 0)) > 0.3

    def values(self, match: str, name: str) -> pd.Series:
        """A property of the first MOST_SCANNED `x` that a pattern finds, with None for gaps."""
        rows, values = self._connection.read(
            f"MATCH {match} WITH x LIMIT {MOST_SCANNED} "
            f"RETURN count(*), collect({time_expression(f'x.{quote(name)}')})"
        )[0]
        return pd.Series(objects(values + [None] * (rows - len(values))), name=name).infer_objects()

    def try_on_pairs(self, pairs: str, count: int, tests: Mapping[str, str]) -> pd.DataFrame:
        """A column for each test, on sampled pairs `a`, `b`: 1 if it holds, 0, or NaN for null."""
        match = f"{pairs} WITH a, b, id(a) * 7919 + id(b) AS id"
        rows = self._sample(match, count, f"[{', '.join(tests.values())}]") if tests else []
        return pd.DataFrame([row[0] for row in rows], columns=list(tests), dtype=float)

    def _key_fault(self, label: str, key: str, where: str | None) -> str | None:
        """Why a run would refuse this key, if it would."""
        try:
            selection = Definition(label=[label], rel=["any"], key=key, where=where)
            Nodes.read(Scanner(self._connection), selection)
        except InputError as error:
            return str(error)
        return None

    def _label(self, name: str) -> Label:
        match = f"(x:{quote(name)})"
        count = self._count(match)
        rows = self._sample(f"{match} WITH x, id(x) AS id", count, f"{_PROPERTIES}, labels(x)")
        return Label(count, self._properties(rows), _shares([row[1] for row in rows]))

    def _patterns(self, name: str) -> Iterator[Pattern]:
        step = f"-[:{quote(name)}]->"
        starts = self._distinct(
            {s: self._count(f"(:{quote(s)}){step}()") for s in self.ends[name][0]}
        )
        ends = self._distinct(
            {e: self._count(f"(){step}(:{quote(e)})") for e in self.ends[name][1]}
        )
        for start, count in starts.items():
            rows = self._sample(
                f"(a:{quote(start)})-[x:{quote(name)}]->(b) WHERE a <> b WITH a, x, b, id(x) AS id",
                count,
                f"{_PROPERTIES}, labels(a) AS a_labels, labels(b) AS b_labels, "
                f"COUNT {{ (a){step}() }} AS per_start, COUNT {{ (){step}(b) }} AS per_end, "
                "COLLECT { MATCH (a)-[y]->(b) WHERE y <> x RETURN DISTINCT type(y) } AS forward, "
                "COLLECT { MATCH (b)-[y]->(a) RETURN DISTINCT type(y) } AS backward",
            )
            for end in ends:
                if own := [row for row in rows if end in row["b_labels"]]:
                    yield self._pattern(start, name, end, count * len(own) // len(rows), own)

    def _pattern(self, start: str, name: str, end: str, count: int, rows: list[Any]) -> Pattern:
        table = pd.DataFrame(map(dict, rows))
        # Nodes cannot be both users and items, so ends that overlap go by a label that all have.
        if start != end and self._overlap(start, end):
            shares = _shares([*table["a_labels"], *table["b_labels"]])
            if common := [s for s, share in shares.items() if share == 1 and self._usable(s)]:
                start = end = min(common, key=lambda label: self.label(label).count)
        return Pattern(
            *(start, name, end, count, self._properties(rows)),
            *(table["per_start"].median(), table["per_end"].median()),
            *(_shares(table["forward"].tolist()), _shares(table["backward"].tolist())),
        )

    def _distinct(self, counts: dict[str, int]) -> dict[str, int]:
        """One label for each kind of node: that with the most links, and then the narrowest."""
        commonest = [name for name, _ in Counter(dict(sorted(counts.items()))).most_common(6)]
        kept: dict[str, int] = {}
        for name in sorted(commonest, key=lambda name: (-counts[name], self.label(name).count)):
            if not any(self._overlap(name, other) for other in kept):
                kept[name] = counts[name]
        return kept

    def _sample(self, match: str, count: int, columns: str) -> list[Any]:
        """Rows chosen by a hash of their `id`. The first ones alone may all be one tenant's."""
        return self._connection.read(
            f"MATCH {match} LIMIT {MOST_SCANNED} "
            "WITH * WHERE (id % 2147483647) * 2654435761 % 4294967296 < $share * 4294967296 "
            f"WITH * LIMIT {2 * _SAMPLE} RETURN {columns}",
            {"share": _SAMPLE / min(max(count, 1), MOST_SCANNED)},
        )

    def _properties(self, rows: list[Any]) -> dict[str, Property]:
        held = pd.DataFrame([each for row in rows for each in row[0]], None, range(3), object)
        self.property_names.update(held[0])
        return {
            name: Property(
                {kind.removesuffix(" NOT NULL") for kind in group[1]},
                group[2].infer_objects().rename(name),
                len(group) / len(rows),
            )
            for name, group in held.groupby(0)
            if not (name in self._written or name.startswith(Definition.prefix))
            and self._usable(name)
        }

    def _constrained(self) -> set[tuple[str, str]]:
        """Each label and property that a constraint keeps unique."""
        try:
            rows = self._connection.read("SHOW CONSTRAINTS YIELD type, labelsOrTypes, properties")
        except ReadOnlyError:  # The user's role may not list them.
            return set()
        unique = (row for row in rows if "UNIQUE" in row[0] or "KEY" in row[0])
        return {(labels[0], names[0]) for _, labels, names in unique if len(names) == 1}

    def _count(self, match: str) -> int:
        return self._connection.read(f"MATCH {match} RETURN count(*)")[0][0]

    def _usable(self, name: str) -> bool:
        try:
            quote(name)
        except InputError:
            self.unusable.add(name)
        return name not in self.unusable


def _shares(lists: Sequence[Iterable[str]]) -> dict[str, float]:
    """The share of the lists that holds each name."""
    counts = Counter(name for names in lists for name in names)
    return {name: counts[name] / len(lists) for name in sorted(counts)}
