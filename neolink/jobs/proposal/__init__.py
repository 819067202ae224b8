"""`neolink init`: a commented neolink.toml for a database, which runs as it is."""

import re
from itertools import chain, count, islice

from neolink.errors import InputError
from neolink.jobs.definition.job_options import Definition
from neolink.jobs.proposal import name_hints
from neolink.jobs.proposal.candidate_links import Candidate, candidates, many_to_many
from neolink.jobs.proposal.commented_toml import Line, comment, table
from neolink.jobs.proposal.proposed_options import proposed_options
from neolink.jobs.proposal.schema_sample import Schema
from neolink.neo4j.connection import Connection

_MOST_JOBS = 4


def propose(connection: Connection) -> str:
    """The file's text: the likeliest job, and others commented out. The database is only read."""
    schema = Schema(connection)
    notes = []
    if schema.unusable:
        unusable = ", ".join(map(repr, sorted(schema.unusable)))
        notes.append(f"Names with a backslash or a null character cannot be used: {unusable}.")
    linked = (
        job for job in candidates(schema) if connection.read(f"MATCH {job.pairs} RETURN 1 LIMIT 1")
    )
    if (first := next(linked, None)) is None:
        empty = (
            "The database has no relationships between labelled nodes to propose a job for. "
            "Choose another with --database, or put a graph into it with: neolink load"
        )
        raise InputError(" ".join([empty, *notes]))
    if schema.jobs:
        notes.append(
            f"The jobs in the database stay as they are: {', '.join(sorted(schema.jobs))}."
        )

    rows: list[str] = []
    names, running = set(schema.jobs), 0
    others = (job for job in linked if _is_plausible(job, first))
    for job in (first, *islice(others, _MOST_JOBS - 1)):
        active = job is first or (running == 1 and _is_another_product(job, first))
        lines = proposed_options(schema, job, check_keys=active)
        has_key = any(line.key == "key" and line.active for line in lines)
        if not (active or has_key):
            continue
        active = job is first or (active and has_key)
        running += active
        name = _new_name(job, names)
        names.add(name)
        lines += _prefix(schema, name, job is first)
        rows += table(name, _title(job, active), lines, active)
    header = (
        "Save this as neolink.toml. `neolink run --config neolink.toml` shows what it would "
        'write, and --write stores it. Shares come from samples. Check each "Unsure".'
    )
    return "\n".join([*chain.from_iterable(map(comment, [header, *notes])), *rows, ""])


def _is_plausible(job: Candidate, first: Candidate) -> bool:
    shaped = job.via or many_to_many(job.links)
    return bool(shaped) and job.likelihood > first.likelihood / 200


def _is_another_product(job: Candidate, first: Candidate) -> bool:
    """Such as people to follow beside things to buy, and not views beside purchases."""
    apart = len(job.labels) != len(first.labels) or not set(job.labels) & set(first.labels)
    wanted = name_hints.says(job.links.type, name_hints.WANTED) and not job.types & first.types
    return (
        apart and wanted and first.via not in job.labels and job.likelihood > first.likelihood / 5
    )


def _title(job: Candidate, active: bool) -> str:
    what = f"{job.target} nodes to each {job.label}, learned from {job.links.type}."
    return f"Suggests {what}" if active else f"Unsure: you may rather want to suggest {what}"


def _new_name(job: Candidate, taken: set[str]) -> str:
    parts = re.findall(r"[^\W_]+", f"{job.links.type} {job.via or ''}".lower())
    name = "_".join(parts) or "links"
    return next(new for new in chain([name], (f"{name}_{n}" for n in count(2))) if new not in taken)


def _prefix(schema: Schema, name: str, first: bool) -> list[Line]:
    """The usual prefix goes to the first job, unless something in the database has it."""
    usual = Definition.prefix
    own = (f"{usual}{name}{n if n > 1 else ''}_" for n in count(1))
    prefix = next(
        prefix
        for prefix in chain([usual] if first else [], own)
        if not any(held.startswith(prefix) for held in schema.property_names)
    )
    schema.property_names.add(prefix)
    return (
        []
        if prefix == usual
        else [Line("prefix", prefix, f"so as not to collide with other {usual} properties")]
    )
