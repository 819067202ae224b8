"""What one call does with a job: the definition that it follows, and the one that it leaves.

A `run` with a selection states the job, and settles it. Every other call follows the job as the
database remembers it. Until a job is settled, its writes add their options to its definition.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from neolink.errors import unknown_name
from neolink.jobs import changes
from neolink.jobs.definition import CONDITIONS, DEFAULTS, STAGES, Definition, with_role
from neolink.jobs.options import Role
from neolink.neo4j import catalog
from neolink.neo4j.connection import Connection
from neolink.neo4j.errors import ConflictError, RefusedError
from neolink.neo4j.parameters import from_plain, to_plain
from neolink.neo4j.record import GRAPH, Record, identity, read_definitions
from neolink.neo4j.scan import Scanner

_REDEFINE = "--redefine (redefine=True in Python)"
# What the job's node lists when a stage has results in the database.
_RESULTS = {
    "measures": "recurring_node_properties",
    "scores": "recurring_relationship_properties",
    "k": "suggested_types",
}


class Call(NamedTuple):
    """`stated` are the options that state the job if the call is a full run. `once` never do."""

    stated: Mapping[str, Any]
    once: Mapping[str, Any] = {}
    is_run: bool = False
    all_sources: bool = True
    redefine: bool = False


@dataclass(frozen=True)
class Plan:
    definition: Definition  # for this call
    record: Record  # the job's node as it was found, or an empty one
    job: Definition | None  # the definition after a write. A node of format 1 may have none.
    settled: bool  # whether a run has stated that definition, or this call does
    full: bool = False  # whether this call is a full run
    restates: bool = False  # whether a write stores `job`
    notes: tuple[str, ...] = ()

    @property
    def reads_a_part(self) -> bool:
        """Whether the call's own `where` leaves out some of the job's graph."""
        return self.job is not None and self.definition.where != self.job.where

    @property
    def lists_a_part(self) -> bool:
        """Whether the call's own rules leave out some of the nodes that the job has lists for."""
        own = self.definition.source_where
        return self.reads_a_part or (self.job is not None and own != self.job.source_where)


def make_plan(connection: Connection, call: Call) -> Plan:
    """Refuses a call that conflicts with its job, and a definition that would lose a rule."""
    stated, once = _comparable(call.stated), _comparable(call.once)
    typed = Definition(**stated) if stated.get("label") else None
    name = typed.name if typed else stated["job"]
    records = read_definitions(connection)
    record = records.get(name, Record({"name": name}))
    record.check_format()
    if typed is None and not record.exists:
        raise unknown_name("job", name, [each for each in records if records[each].exists])
    given = stated | once
    skipped = [stage for stage in STAGES if given.get(stage, ...) is None]
    leaves_results = any(record.names_in(_RESULTS[stage]) for stage in skipped)
    full = call.is_run and call.all_sources and not leaves_results
    if typed and (full or call.redefine or not record.has_definition):
        definition = _followed(typed, once, settled=full)
        plan = _stating(record, typed if full else definition, full, call.redefine)
        notes = () if record.exists else _namesakes(typed, records)
        return replace(plan, definition=definition, notes=notes)
    if not record.has_definition:
        raise RefusedError(
            f"The job {name!r} was written by an earlier neolink, which did not record its rules. "
            "Run it once as before, with its selection and all its rules, and --write."
        )
    plan = _following(record, stated, once, full, call)
    _check_remembered(connection, record.definition(), stated)
    return plan


def name_to_clean(connection: Connection, stated: Mapping[str, Any]) -> str:
    """Cleaning needs only the job's name, so it works even where the definition is damaged."""
    if stated.get("job"):
        return stated["job"]
    typed = Definition(**stated)
    record = read_definitions(connection).get(typed.name)
    stored, given = record.identity() if record else {}, identity(typed)
    if record and stored and any(stored.get(name) != given[name] for name in given.keys() & GRAPH):
        raise _name_taken(record)
    return typed.name


def _check_remembered(connection: Connection, job: Definition, stated: Mapping[str, Any]) -> None:
    """Cypher that the call repeats is the user's own. The rest comes from an editable node."""
    cypher = job.options((*CONDITIONS, "cypher"))
    untyped = [name for name, text in cypher.items() if text != stated.get(name)]
    catalog.check_remembered(Scanner(connection, job.params), job, untyped)


def _stating(record: Record, typed: Definition, full: bool, redefine: bool) -> Plan:
    if record.exists and not redefine:
        _check_replaces(record, typed)
    if record.exists and not (record.has_definition or full):
        return Plan(typed, record, None, False)  # Only a full run knows all the rules of format 1.
    job = typed if full else _without_skips(typed)
    return Plan(typed, record, job, full or record.settled, full, restates=True)


def _following(
    record: Record, stated: Mapping[str, Any], once: Mapping[str, Any], full: bool, call: Call
) -> Plan:
    job, settled = record.definition(), record.settled
    lasting = {name: value for name, value in stated.items() if value is not None}
    if call.redefine:
        job = changes.edited(job, lasting)
        definition = _followed(changes.edited(job, stated), once)
        return Plan(definition, record, job, settled or full, full, restates=True)
    # An unsettled job has no stages to hand on to a call that selects it, which chooses its own.
    is_open = "label" in stated and not settled
    stages = {name: DEFAULTS[name] for name in with_role(Role.STAGE)} if is_open else {}
    definition = replace(job, **stages)
    for given in (stated, once):
        definition = _followed(definition, given, settled=not is_open)
    held = job.options(with_role(Role.RULE, Role.SETTING)).keys() - {"params", *stated, *once}
    taken = changes.describe(definition.options(sorted(held)))
    notes = (f"From the job: {taken}.",) if taken and "label" in stated else ()
    restates = not settled and call.all_sources
    if restates and is_open:
        if "job" not in stated:  # Another `where` needs a name of its own, and holds for this call.
            lasting.pop("where", None)
        job = changes.for_call(job, lasting)
    return Plan(definition, record, job, settled or full, full, restates, notes)


def _followed(job: Definition, given: Mapping[str, Any], settled: bool = True) -> Definition:
    if found := changes.conflicts(job, given, settled):
        raise ConflictError(
            f"This call conflicts with the job {job.name!r}: {'; '.join(found)}. Leave that out, "
            f"give another job's name with --job, or change this job with {_REDEFINE}."
        )
    return changes.for_call(job, given)


def _check_replaces(record: Record, new: Definition) -> None:
    before, after = record.identity(), identity(new)
    if record.has_definition:
        lost = changes.lost_rules(record.definition(), new)
    else:
        recorded = [name for name in (*CONDITIONS, "params") if name in before]
        changed = [name for name in recorded if before[name] != after.get(name)]
        lost = [changes.change(name, before[name], after.get(name)) for name in changed]
    if lost:
        raise ConflictError(
            f"This would drop or change a rule of the job {new.name!r}: {'; '.join(lost)}. Put it "
            f"back, give this job another name with --job, or confirm the change with {_REDEFINE}."
        )
    if new.job is None and not record.selects_as(new):
        raise _name_taken(record)


def _name_taken(record: Record) -> ConflictError:
    return ConflictError(
        f"The job {record.name!r} already stands for another selection: "
        f"{json.dumps(record.identity(), ensure_ascii=False)}. Give this one a name of its own "
        f"with --job (job= in Python), or give it the name {record.name!r} to mean the other."
    )


def _namesakes(new: Definition, records: Mapping[str, Record]) -> tuple[str, ...]:
    """Whoever leaves out --job starts a second job, to which the first one's rules do not apply."""
    same = [each.name for each in records.values() if each.selects_as(new)]
    if new.job or not same:
        return ()
    return (f"This is a new job. To follow the rules of {same[0]!r} on these links, add --job.",)


def _without_skips(typed: Definition) -> Definition:
    skipped = [stage for stage in STAGES if getattr(typed, stage) is None]
    return replace(typed, **{stage: DEFAULTS[stage] for stage in skipped})


def _comparable(options: Mapping[str, Any]) -> dict[str, Any]:
    """With the parameters as they would come back from the job's node."""
    if "params" not in options:
        return dict(options)
    return {**options, "params": from_plain(to_plain(options["params"]))}
