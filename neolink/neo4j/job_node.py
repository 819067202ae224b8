"""The (:NeolinkJob) node: what a job is, and what it owns. docs/written.md has the format.

The application can edit the node, so whatever is read from it is checked.
"""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from neolink.errors import InputError
from neolink.jobs.definition.job_options import CONDITIONS, JOB_LABEL, Definition, checked
from neolink.neo4j.connection import Connection
from neolink.neo4j.errors import RefusedError
from neolink.neo4j.parameters import from_plain, to_plain

FORMAT = 2
# Two selections that differ in one of these would replace each other's results.
GRAPH = ("label", "rel", "target_label", "via", "target_rel", "where", "cypher")


@dataclass
class JobNode:
    """The properties of one job's node, as they were read."""

    fields: dict[str, Any]
    element_id: str | None = None

    @property
    def name(self) -> str:
        return self.fields["name"]

    @property
    def exists(self) -> bool:
        """A node that holds only the lease of a first run is no job yet."""
        return "selection" in self.fields or self.has_definition

    @property
    def has_definition(self) -> bool:
        """A node that was written in format 1 has none, until a full run states it."""
        return "definition" in self.fields

    @property
    def settled(self) -> bool:
        return self.fields.get("settled") is True

    def names(self, kind: str) -> list[str]:
        """The properties that the job has written on a "node", a "relationship", a "suggestion", or
        an entry of an item's list, "similar"."""
        return self.names_in(f"{kind}_properties")

    def names_in(self, field: str) -> list[str]:
        names = self.fields.get(field, [])
        if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
            raise InputError(
                f"The node of the job {self.name!r} is damaged: its {field} is no list of names. "
                "Mend or remove that property."
            )
        return names

    def number(self, field: str) -> float:
        """A size at the last run, or 0."""
        value = self.fields.get(field)
        return value if isinstance(value, int | float) else 0

    def identity(self) -> dict[str, Any]:
        """The `identity` of the job's selection. It is all that format 1 knows of a definition."""
        try:
            return dict(json.loads(self.fields["selection"]))
        except (KeyError, TypeError, ValueError, RecursionError):
            return {}

    def agrees(self, other: Definition, options: Iterable[str]) -> bool:
        """Whether these options of the job's selection are the other's."""
        own, theirs = self.identity(), identity(other)
        return all(own.get(name) == theirs.get(name) for name in options)

    def selects_as(self, other: Definition) -> bool:
        """Whether the job is on the same nodes and links."""
        return self.agrees(other, (*GRAPH, "params") if other.cypher or other.where else GRAPH)

    def definition(self) -> Definition:
        try:
            options = json.loads(self.fields["definition"])
            if not isinstance(options, dict) or not options.get("label"):
                raise InputError("It names no label.")
            options = checked(options | {"job": self.name})
            options["params"] = from_plain(options.get("params", {}))
            return Definition(**options)
        except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
            cause = error if isinstance(error, InputError) else "It is not what neolink stored."
            raise InputError(
                f"The remembered definition of the job {self.name!r} is damaged. {cause} State "
                "the job again with: neolink run, its selection and rules, and --redefine --write"
            ) from None

    def sound_definition(self) -> Definition | None:
        """None if there is none, or a damaged one."""
        try:
            return self.definition()
        except InputError:
            return None

    def check_format(self) -> None:
        if self.number("format") > FORMAT:
            raise RefusedError(
                f"The job {self.name!r} was written by a later neolink, in format "
                f"{self.fields['format']}. Upgrade neolink."
            )


def identity(definition: Definition) -> dict[str, Any]:
    """Plain data that is equal for selections of the same thing. Parameters appear as a digest."""
    given = to_plain(definition.options((*GRAPH, *CONDITIONS)))
    if definition.params:
        text = json.dumps(definition.params, sort_keys=True, default=_spelling)
        given["params"] = hashlib.sha256(text.encode()).hexdigest()[:16]
    return given


def _spelling(value: Any) -> str:
    """As format 1 spelt Python's own dates."""
    return str(value.to_native() if hasattr(value, "to_native") else value)


def storable(definition: Definition) -> dict[str, Any]:
    """The definition as plain data. An estimator that is an object is code, and is left out."""
    options = definition.options()
    if not isinstance(options.get("estimator"), str):
        options.pop("estimator", None)
    return to_plain({name: value for name, value in options.items() if name != "job"})


def read_definitions(connection: Connection, with_ids: bool = False) -> dict[str, JobNode]:
    """Every job in the database, by name. The ids of what it wrote can take megabytes."""
    wanted = "true" if with_ids else "NOT field ENDS WITH '_ids' AND NOT field ENDS WITH '_marks'"
    # A node without a name is the user's own.
    rows = connection.read(
        f"MATCH (j:{JOB_LABEL}) WHERE j.name IS :: STRING NOT NULL "
        f"RETURN [field IN keys(j) WHERE {wanted} | [field, j[field]]], elementId(j)"
    )
    found = [({name: v for name, v in pairs if v is not None}, place) for pairs, place in rows]
    return {fields["name"]: JobNode(fields, place) for fields, place in found if "name" in fields}


def own_and_others(connection: Connection, name: str) -> tuple[JobNode, list[JobNode]]:
    job_nodes = read_definitions(connection, with_ids=True)
    return job_nodes.pop(name, JobNode({"name": name})), list(job_nodes.values())
