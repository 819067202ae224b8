"""Running a query of the library on a database. A mistake is an error, not an empty answer."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from neolink.checks import MAX_BEST_PAIRS, check_count, check_names, listed, require
from neolink.errors import InputError, unknown_name
from neolink.graph.keys import WHOLE_NUMBER
from neolink.jobs.definition.job_options import checked
from neolink.neo4j.job_node import read_definitions
from neolink.neo4j.job_plan import Call, make_plan
from neolink.neo4j.queries.inlined_conditions import with_inlined_conditions
from neolink.neo4j.queries.query import Query
from neolink.neo4j.queries.query_library import offered_pair
from neolink.neo4j.queries.query_parts import QueryParts
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.selection_checks import check_spelling
from neolink.neo4j.read.user_cypher_checks import check_cypher
from neolink.neo4j.rule_cypher import with_default_block
from neolink.neo4j.selection import all_of
from neolink.neo4j.store import Neo4j


def checked_values(query: Query, given: Mapping[str, Any], write: bool) -> dict[str, Any]:
    """A value for each of the query's parameters."""
    values = {parameter.name: parameter.default for parameter in query.parameters}
    check_names("parameter", given, values)
    values.update(given)
    for name, description, _ in query.parameters:
        if values[name] is None:
            raise InputError(
                f"The query {query.name!r} needs the parameter {name!r}: {description}."
            )
    if "limit" in values:
        values["limit"] = check_count("limit", _as_integer(values["limit"]), MAX_BEST_PAIRS)
    if "properties" in values:
        values["properties"] = given = _parsed(values["properties"], "{")
        require(isinstance(given, Mapping), "properties", 'a map, such as {"rating": 5}', given)
    if query.writes and not write:
        raise InputError(
            f"The query {query.name!r} changes the database. Add --write (write=True in Python)."
        )
    return values


class QueryCall:
    """A query with its `job`: as the database remembers it, and with the call's options."""

    def __init__(self, query: Query, db: Neo4j, options: Mapping[str, Any]):
        self._query, self._connection = query, db.connection
        self._job_nodes = read_definitions(db.connection)
        given, once = dict(db.options), checked(options)
        # One of the job's several types picks the link to create. It is no other selection.
        picked = (given | once).get("rel", ()) if query.creates_link and "job" in given else ()
        remembered = db.name in self._job_nodes and self._job_nodes[db.name].sound_definition()
        if remembered and len(picked) == 1 and set(picked) < set(remembered.rel):
            given["rel"] = once["rel"] = remembered.rel
        plan = make_plan(db.connection, Call(given, once, all_sources=False), self._job_nodes)
        self._named = call = replace(plan.definition, rel=picked or plan.definition.rel)
        self.job = with_inlined_conditions(with_default_block(call, plan.job or call), query.body)
        self._parts = QueryParts(query.name, self.job)
        self._scanner = Scanner(db.connection, self.job.params)
        check_cypher(self._scanner, self.job)

    def rows(self, values: dict[str, Any]) -> list[dict[str, Any]]:
        query, text = self._query, self._query.body(self.job)
        check_spelling(self._scanner, self._named)  # The default block is nobody's slip.
        for name, node in (("key", "w" if query.on_items else "u"), ("other", "v")):
            if name in values:
                values[name] = self._stored_key(node, values[name])
        if "keys" in values:
            values["keys"] = [
                it for key in _keys(values["keys"]) for it in self._spellings("w", key)
            ]
        if values.get("properties") and not self.job.rel_where:
            raise InputError("properties are only for a job with rel_where, which they must meet.")
        if query.writes and not self.job.target_label and values["key"] == values["other"]:
            raise InputError("key and other name the same node.")
        rows = (self._connection.write if query.writes else self._connection.read)(text, values)
        if not rows and query.needs_job:
            self._check_written(values)
        if not rows and query.creates_link and self.job.rel_where:
            self._check_not_offered(values)
        return [dict(row) for row in rows]

    def _check_written(self, values: Mapping[str, Any]) -> None:
        check_names("job", self.job.name, self._job_nodes)
        if self._query.on_items and not self._job_nodes[self.job.name].names("similar"):
            raise InputError(
                f"The job {self.job.name!r} has stored no lists for its items. Run it with "
                "--similar 10 (similar=10 in Python)."
            )
        if self._query.needs_written:
            kind, *wanted = self._query.needs_written
            names = [self.job.prefix + name.format_map(values) for name in wanted]
            written = [name for each in self._job_nodes.values() for name in each.names(kind)]
            if not set(names) & set(written):
                raise unknown_name(f"written {kind} property", names[0], written)

    def _check_not_offered(self, values: Mapping[str, Any]) -> None:
        """If the suggestion stands, only `rel_where` can have kept it from becoming a link."""
        if self._connection.read(f"{offered_pair(self._parts)} RETURN 1", values):
            raise InputError(
                f"The new link would fail rel_where={self._named.rel_where!r}, and so count as a "
                "dislike. Nothing was changed. Give it properties that meet the condition, as in "
                """properties='{"rating": 5}'."""
            )

    def _spellings(self, node: str, key: Any) -> list[Any]:
        """How a key may be stored: as it is, or as the number that it spells."""
        labels = self._parts.labels(node)
        if len(labels) > 1 and isinstance(key, str) and key.partition(":")[0] in labels:
            key = key.split(":", 1)
        *label, key = key if isinstance(key, list | tuple) and len(labels) > 1 else [key]
        number = _as_integer(key)
        forms = [key] if number is key else [key, number]
        return [[*label, each] if label else each for each in forms]

    def _stored_key(self, node: str, key: Any) -> Any:
        """The key as it is stored. It must name one node, or a write could reach several."""
        parts = self._parts
        labels, name = parts.labels(node), parts.key_name(node)
        spellings = self._spellings(node, key)
        key = spellings[0][-1] if isinstance(spellings[0], list) and len(labels) > 1 else key
        selected = all_of([*parts.selected(node), *parts.has_label(node, "$key")])
        lookup = (
            f"MATCH {parts.lookup(node, '$key')} "
            f"RETURN count(CASE WHEN {selected} THEN 1 END), count({node})"
        )
        counts = [(each, self._connection.read(lookup, {"key": each})[0]) for each in spellings]
        # A node outside the selection is no mistake: it has left it, and the answer is empty.
        spelling, (inside, anywhere) = max(counts, key=lambda each: [*map(bool, each[1])])
        if inside > 1:
            advice = f" Name its label too, as in {labels[0]}:{key}." if len(labels) > 1 else ""
            raise InputError(
                f"{inside:,} nodes have the {name!r} {key!r}; a key names one.{advice}"
            )
        if not anywhere:
            raise InputError(
                f"There is no {' or '.join(map(repr, labels))} with the {name!r} {key!r}."
            )
        return spelling


def _keys(given: Any) -> list[Any]:
    """From a list, or from text: keys with commas between them, or a JSON list."""
    given = _parsed(given, "[")
    return [key.strip() for key in given.split(",")] if isinstance(given, str) else listed(given)


def _parsed(value: Any, bracket: str) -> Any:
    """Text that is JSON and starts with the bracket, as data. Anything else stays as it is."""
    if isinstance(value, str) and value.startswith(bracket):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _as_integer(value: Any) -> Any:
    text = str(value) if isinstance(value, str | float) else ""
    whole = WHOLE_NUMBER.fullmatch(text)
    return int(whole[1]) if whole and abs(int(whole[1])) < 2**63 else value
