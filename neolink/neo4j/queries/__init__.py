"""The Cypher library: list its queries, render one for a job, and run it."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, Any

from neolink.checks import MAX_BEST_PAIRS, check_count
from neolink.errors import InputError, unknown_name
from neolink.jobs.definition.options import CONDITIONS, Definition, checked
from neolink.neo4j.queries import templates
from neolink.neo4j.queries.conditions import self_contained
from neolink.neo4j.queries.terms import USUAL_BLOCK, Terms
from neolink.neo4j.selection import all_of

if TYPE_CHECKING:
    from neolink.neo4j.store import Neo4j

EXAMPLE = {"label": "Person", "rel": "KNOWS", "key": "id"}  # the job of the files in cypher/
_PARAMETER = re.compile(r"^// +\$(\w+)(?: = (\S+))? +(.+)$", re.MULTILINE)
_NEED_NO_JOB = ("mutual_neighbors", "paths")
# Without one of these properties, a query finds nothing.
_NEEDED_PROPERTIES = {
    "brokers": ("node", "community", "cluster"),
    "central": ("node", "{measure}"),
    "influencers": ("node", "pagerank"),
    "strongest_ties": ("relationship", "adamic_adar"),
    "weakest_ties": ("relationship", "jaccard"),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    description: str
    default: Any  # None where a value is required


@dataclass(frozen=True)
class Query:
    name: str
    heading: str  # as comments
    writes: bool
    template: Callable[[Terms], str]

    @property
    def description(self) -> str:
        return self.heading.splitlines()[0].removeprefix("// ")

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(
            Parameter(name, description, json.loads(default or "null"))
            for name, default, description in _PARAMETER.findall(self.heading)
        )

    @property
    def text(self) -> str:
        """The query as it is in cypher/."""
        return self.render(Definition(**checked(EXAMPLE)))

    def render(self, selection: Definition, **options: Any) -> str:
        """The query for a job, with its rules and the values of its `params` written in.

        `options`, such as `directed` or `include_linked`, replace the selection's own.
        """
        job = _self_contained(replace(selection, **checked(options)))
        return f"{self.heading}{self.template(Terms(self.name, job))}\n"

    def job_of(self, db: "Neo4j", **options: Any) -> Definition:
        """The definition to render for `db`'s job as it is now, checked by the server."""
        from neolink.neo4j.job_plan import Call, make_plan
        from neolink.neo4j.read.bulk_scan import Scanner
        from neolink.neo4j.read.catalog import check_cypher

        given, once = dict(db.options), checked(options)
        # A job may link by several types, and then the caller says which one `accept` creates.
        one = (given | once).get("rel", ()) if self.name == "accept" and "job" in given else ()
        if len(one) == 1 and set(one) < set(types := _remembered_types(db)):
            given["rel"] = types
            once.pop("rel", None)
        plan = make_plan(db.connection, Call(given, once, all_sources=False))
        job = replace(plan.definition, rel=one or plan.definition.rel)
        if plan.job and not plan.job.exclude:  # A call's own types only add to the usual one.
            job = replace(job, exclude=(*job.exclude, USUAL_BLOCK) if job.exclude else ())
        job = _self_contained(job)
        check_cypher(Scanner(db.connection, job.params), job)
        return job

    def run(
        self,
        db: "Neo4j",
        params: Mapping[str, Any] | None = None,
        *,
        write: bool = False,
        **options: Any,
    ) -> list[dict[str, Any]]:
        """The query's rows, under the rules of `db`'s job. One that writes runs only with `write`.

        Parameters may be text as typed on a command line: "42" also finds the key 42.
        """
        from neolink.neo4j.read.bulk_scan import Scanner
        from neolink.neo4j.read.catalog import check_names

        values = self._values(params or {})
        if self.writes and not write:
            raise InputError(
                f"The query {self.name!r} changes the database. Add --write (write=True in Python)."
            )
        job = self.job_of(db, **options)
        text, terms = self.render(job), Terms(self.name, job)
        # Unless the caller named it, the usual block is no slip for a type that is in use.
        typed = (*db.options.get("exclude", ()), *checked(options).get("exclude", ()))
        named = [name for name in job.exclude if name != USUAL_BLOCK or name in typed]
        check_names(Scanner(db.connection), replace(job, exclude=named))
        for name, node in (("key", "u"), ("other", "v")):
            if name in values:
                values[name] = _stored_key(db, terms, node, values[name])
        if self.writes and not job.target_label and values["key"] == values["other"]:
            raise InputError("key and other name the same node.")
        rows = (db.connection.write if self.writes else db.connection.read)(text, values)
        if not rows:
            self._explain_empty(db, job, values)
        return [dict(row) for row in rows]

    def _explain_empty(self, db: "Neo4j", selection: Definition, values: Mapping[str, Any]) -> None:
        """Raise if the answer is empty because of a misspelling, or because no job has written."""
        from neolink.neo4j.job_node import read_definitions

        if self.name in _NEED_NO_JOB:
            return
        jobs = read_definitions(db.connection)
        if selection.name not in jobs:
            raise unknown_name("job", selection.name, jobs)
        if self.name in _NEEDED_PROPERTIES:
            kind, *wanted = _NEEDED_PROPERTIES[self.name]
            names = [selection.prefix + name.format_map(values) for name in wanted]
            written = [name for job in jobs.values() for name in job.names(kind)]
            if not set(names) & set(written):
                raise unknown_name(f"written {kind} property", names[0], written)

    def _values(self, given: Mapping[str, Any]) -> dict[str, Any]:
        values = {parameter.name: parameter.default for parameter in self.parameters}
        for name in given.keys() - values.keys():
            raise unknown_name("parameter", name, values)
        values.update(given)
        for parameter in self.parameters:
            if values[parameter.name] is None:
                raise InputError(
                    f"The query {self.name!r} needs the parameter {parameter.name!r}: "
                    f"{parameter.description}."
                )
        if "limit" in values:
            values["limit"] = check_count("limit", _as_integer(values["limit"]), MAX_BEST_PAIRS)
        return values


@cache
def library() -> dict[str, Query]:
    """Every shipped query, by name."""
    every = sorted((*templates.READING, *templates.WRITING), key=lambda each: each.__name__)
    return {
        each.__name__: Query(each.__name__, _heading(each), each in templates.WRITING, each)
        for each in every
    }


def get(name: str) -> Query:
    """A query by its name, in which a hyphen may stand for an underscore.

    >>> get("strongest-ties").writes, get("dismiss").writes
    (False, True)
    """
    query = library().get(name.replace("-", "_"))
    if query is None:
        raise unknown_name("query", name, library())
    return query


def _heading(template: Callable[[Terms], str]) -> str:
    lines = [line.strip() for line in (inspect.getdoc(template) or "").splitlines()]
    return "".join(f"//{'   ' if line.startswith('$') else ' '}{line}\n" for line in lines)


def _self_contained(job: Definition) -> Definition:
    conditions = job.options(CONDITIONS)
    conditions |= {name: self_contained(text, job.params) for name, text in conditions.items()}
    return replace(job, **conditions)


def _remembered_types(db: "Neo4j") -> tuple[str, ...]:
    from neolink.neo4j.job_node import read_definitions

    record = read_definitions(db.connection).get(db.name)
    return tuple(record.definition().rel) if record and record.has_definition else ()


def _as_integer(value: Any) -> Any:
    text = str(value) if isinstance(value, str | float) else ""
    whole = re.fullmatch(r"(0|-?[1-9][0-9]{0,18})(\.0+)?", text)
    return int(whole[1]) if whole and abs(int(whole[1])) < 2**63 else value


def _stored_key(db: "Neo4j", terms: Terms, node: str, key: Any) -> Any:
    """The key as it is stored. It must name one node of the job, or a write could reach several."""
    labels, name = terms.labels(node), terms.key_name(node)
    if len(labels) > 1 and isinstance(key, str) and key.partition(":")[0] in labels:
        key = key.split(":", 1)
    *label, key = key if isinstance(key, list | tuple) and len(labels) > 1 else [key]
    selected = all_of([*terms.selected(node), *terms.has_label(node, "key")])
    lookup = (
        f"MATCH {terms.lookup(node, 'key')} "
        f"RETURN count(CASE WHEN {selected} THEN 1 END), count({node})"
    )
    number = _as_integer(key)
    forms = [key] if number is key else [key, number]
    spellings = [[*label, each] if label else each for each in forms]
    counts = [(each, db.connection.read(lookup, {"key": each})[0]) for each in spellings]
    # A node outside the selection is no mistake: it has left it, and the answer is empty.
    spelling, (inside, anywhere) = max(counts, key=lambda each: [*map(bool, each[1])])
    if inside > 1:
        advice = f" Name its label too, as in {labels[0]}:{key}." if len(labels) > 1 else ""
        raise InputError(f"{inside:,} nodes have the {name!r} {key!r}; a key names one.{advice}")
    if not anywhere:
        raise InputError(f"There is no {' or '.join(map(repr, labels))} with the {name!r} {key!r}.")
    return spelling
