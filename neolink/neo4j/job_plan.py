"""What one call does with a job: the definition that it follows, and the one that it leaves.

A `run` with a selection states the job, and settles it. Every other call follows the job as the
database remembers it. Until a job is settled, its writes add their options to its definition.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from neolink.errors import InputError, unknown_name
from neolink.jobs.definition import option_changes
from neolink.jobs.definition.job_options import (
    CONDITIONS,
    DEFAULTS,
    STAGES,
    Definition,
    checked,
    with_role,
)
from neolink.jobs.definition.option_kinds import Role
from neolink.neo4j.connection import Connection
from neolink.neo4j.errors import ConflictError, RefusedError
from neolink.neo4j.job_node import GRAPH, JobNode, identity, read_definitions
from neolink.neo4j.parameters import from_plain, to_plain
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.user_cypher_checks import check_remembered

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
    job_node: JobNode  # the job's node as it was found, or an empty one
    job: Definition | None  # the definition after a write. A node of format 1 may have none.
    settled: bool  # whether a run has stated that definition, or this call does
    full: bool = False  # whether this call is a full run
    restates: bool = False  # whether a write stores `job`
    notes: tuple[str, ...] = ()

    @property
    def kept(self) -> Definition | None:
        """The job as it was, if it keeps its graph and all those rules."""
        old, job = self.job_node.sound_definition(), self.job
        if old is None or job is None or not self.job_node.agrees(job, GRAPH):
            return None
        return None if option_changes.lost_rules(old, job) else old

    @property
    def reads_a_part(self) -> bool:
        """Whether the call's own `where` or `rel_where` leaves out some of the job's graph."""
        own, job = self.definition, self.job
        return job is not None and (own.where, own.rel_where) != (job.where, job.rel_where)

    @property
    def lists_a_part(self) -> bool:
        """Whether the call's own rules leave out some of the nodes that the job has lists for."""
        own = self.definition.source_where
        return self.reads_a_part or (self.job is not None and own != self.job.source_where)


def make_plan(connection: Connection, call: Call, job_nodes: Mapping[str, JobNode]) -> Plan:
    """Refuses a call that conflicts with its job, and a definition that would lose a rule."""
    stated, once = _comparable(call.stated), _comparable(call.once)
    typed = Definition(**stated) if stated.get("label") else None
    name = typed.name if typed else stated["job"]
    job_node = job_nodes.get(name, JobNode({"name": name}))
    job_node.check_format()
    if typed is None and not job_node.exists:
        raise unknown_name("job", name, [each for each in job_nodes if job_nodes[each].exists])
    full = call.is_run and call.all_sources and not _skips_a_stage(job_node, stated | once)
    if typed and (full or call.redefine or not job_node.has_definition):
        plan = _stating(job_node, typed, full, call.redefine)
        plan = replace(plan, definition=_followed(typed, once, settled=full))
        if not job_node.exists:
            notes = _namesakes(plan.definition, job_nodes.values(), call.all_sources)
            plan = replace(plan, notes=notes)
    elif job_node.has_definition:
        plan = _following(job_node, stated, once, full, call)
        _check_remembered(connection, job_node.definition(), stated)
    else:
        raise RefusedError(
            f"The job {name!r} was written by an earlier neolink, which did not record its rules. "
            "Run it once as before, with its selection and all its rules, and --write."
        )
    if call.redefine and plan.job and (lost := _lost_rules(job_node, plan.job)):
        plan = replace(plan, notes=(*plan.notes, f"By --redefine, {'; '.join(lost)}."))
    return plan


def job_to_clean(connection: Connection, stated: Mapping[str, Any]) -> Definition:
    """Cleaning needs only the job's name, so it works even where the definition is damaged."""
    typed = Definition(**_comparable(stated))
    job_node = read_definitions(connection).get(typed.name)
    if not (job_node and job_node.exists):
        return typed
    stored, job = job_node.identity(), job_node.sound_definition()
    differing = [name for name, it in identity(typed).items() if stored.get(name) != it]
    if job and typed.within not in (None, job.within):
        differing.append("within")
    if differing:
        raise ConflictError(
            f"The job {job_node.name!r} has another {' and '.join(differing)} than this call, and "
            "clean removes all that a job wrote. To mean that job, give its name alone."
        )
    if job_node.has_definition or "params" in stored:
        return typed
    # Format 1 has no marks, so its selection helps to tell which values are its own.
    with suppress(InputError):
        recorded = Definition(**checked(stored | {"job": job_node.name, "key": "unused"}))
        _check_remembered(connection, recorded, stated)
        return recorded
    return typed


def _skips_a_stage(job_node: JobNode, given: Mapping[str, Any]) -> bool:
    """Whether a run leaves out a stage of the job that has results in the database."""
    job = job_node.sound_definition()
    own = [stage for stage in STAGES if job is None or getattr(job, stage) is not None]
    skipped = [stage for stage in own if given.get(stage, ...) is None]
    return any(job_node.names_in(_RESULTS[stage]) for stage in skipped)


def _check_remembered(connection: Connection, job: Definition, stated: Mapping[str, Any]) -> None:
    """Cypher that the call repeats is the user's own. The rest comes from an editable node."""
    cypher = job.options((*CONDITIONS, "cypher"))
    untyped = [name for name, text in cypher.items() if text != stated.get(name)]
    check_remembered(Scanner(connection, job.params), job, untyped)


def _stating(job_node: JobNode, typed: Definition, full: bool, redefine: bool) -> Plan:
    if job_node.exists and not redefine:
        _check_replaces(job_node, typed)
    if job_node.exists and not (job_node.has_definition or full):
        note = "The job's rules are not on record until its next full run. Only those given hold."
        return Plan(typed, job_node, None, False, notes=(note,))
    job = typed if full else _without_skips(typed)
    return Plan(typed, job_node, job, full or job_node.settled, full, restates=True)


def _following(
    job_node: JobNode, stated: Mapping[str, Any], once: Mapping[str, Any], full: bool, call: Call
) -> Plan:
    job, settled = job_node.definition(), job_node.settled
    lasting = {name: value for name, value in stated.items() if value is not None}
    if call.redefine:
        job = option_changes.edited(
            job, {**lasting, "params": {**job.params, **stated.get("params", {})}}
        )
        skips = {name: value for name, value in stated.items() if value is None}
        definition = _followed(job if full else _without_skips(job), skips | dict(once))
        return Plan(definition, job_node, job, settled or full, full, restates=True)
    # An unsettled job has no stages to hand on to a call that selects it, which chooses its own.
    is_open = "label" in stated and not settled
    stages = {name: DEFAULTS[name] for name in with_role(Role.STAGE)} if is_open else {}
    definition = replace(job if full else _without_skips(job), **stages)
    for given in (stated, once):
        definition = _followed(definition, given, settled=not is_open)
    held = job.options(with_role(Role.RULE, Role.SETTING)).keys() - {"params", *stated, *once}
    taken = option_changes.describe(definition.options(sorted(held)))
    notes = (f"From the job: {taken}.",) if taken and "label" in stated else ()
    restates = not settled and call.all_sources
    if restates and is_open:
        if "job" not in stated:  # Another `where` needs a name of its own, and holds for this call.
            lasting.pop("where", None)
        job = option_changes.for_call(job, lasting)
    return Plan(definition, job_node, job, settled or full, full, restates, notes)


def _followed(job: Definition, given: Mapping[str, Any], settled: bool = True) -> Definition:
    if found := option_changes.conflicts(job, given, settled):
        raise ConflictError(
            f"This call conflicts with the job {job.name!r}: {'; '.join(found)}. Leave that out, "
            f"give another job's name with --job, or change this job with run {_REDEFINE}."
        )
    return option_changes.for_call(job, given)


def _check_replaces(job_node: JobNode, new: Definition) -> None:
    if job_node.has_definition:
        job_node.definition()  # A damaged one may have had any rule.
    if lost := _lost_rules(job_node, new):
        raise ConflictError(
            f"This would drop or change a rule of the job {new.name!r}: {'; '.join(lost)}. Put it "
            f"back, give this job another name with --job, or confirm it with run {_REDEFINE}."
        )
    if new.job is None and not job_node.agrees(new, GRAPH):
        raise ConflictError(
            f"The job {job_node.name!r} already stands for another selection: "
            f"{json.dumps(job_node.identity(), ensure_ascii=False)}. Give this one a name of its "
            f"own with --job (job= in Python), or give it the name {job_node.name!r} to mean the "
            "other."
        )


def _lost_rules(job_node: JobNode, new: Definition) -> list[str]:
    if old := job_node.sound_definition():
        return option_changes.lost_rules(old, new)
    before, after = job_node.identity(), identity(new)
    recorded = [name for name in (*CONDITIONS, "params") if name in before]
    changed = [name for name in recorded if before[name] != after.get(name)]
    return [option_changes.change(name, before[name], after.get(name)) for name in changed]


def _namesakes(new: Definition, others: Iterable[JobNode], is_whole: bool) -> tuple[str, ...]:
    """Whoever leaves out or mistypes --job names a new job, which lacks the real one's rules."""
    links = set(GRAPH) - {"where"}
    same = [each for each in others if each.agrees(new, links)]
    stricter = [each.name for each in same if _lost_rules(each, new)]
    if not stricter or len(stricter) < len(same):
        return ()
    advice = f"To follow the rules of {stricter[0]!r}, a job on the same links, name it with --job."
    if not is_whole:  # A query, or a few nodes' lists, is no way to start a job.
        raise ConflictError(f"There is no job {new.name!r}. {advice} To start a new job, run it.")
    return () if new.job else (f"{new.name!r} is a new job. {advice}",)


def _without_skips(typed: Definition) -> Definition:
    skipped = [stage for stage in STAGES if getattr(typed, stage) is None]
    return replace(typed, **{stage: DEFAULTS[stage] for stage in skipped})


def _comparable(options: Mapping[str, Any]) -> dict[str, Any]:
    """With the parameters as they would come back from the job's node."""
    if "params" not in options:
        return dict(options)
    return {**options, "params": from_plain(to_plain(options["params"]))}
