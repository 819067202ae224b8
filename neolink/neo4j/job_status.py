"""How each job is doing, for people and monitors, and the note that a failed run leaves."""

import contextlib
from datetime import UTC, datetime
from typing import Any

from neo4j.time import DateTime

from neolink.errors import InputError, NeolinkError
from neolink.jobs.definition.job_options import JOB_LABEL
from neolink.neo4j.connection import Connection
from neolink.neo4j.errors import BusyError, ConnectError
from neolink.neo4j.job_node import JobNode, read_definitions, storable

_LONGEST_ERROR = 1000
_DIED = "The run ended without a word: its process was killed, or lost the server."


def list_jobs(connection: Connection) -> list[dict[str, Any]]:
    """Each job as plain data, by name. docs/nightly.md describes the fields."""
    now = connection.read("RETURN datetime()")[0][0].to_native()
    job_nodes = read_definitions(connection)
    return [_status(job_nodes[name], now) for name in sorted(job_nodes)]


def note_failure(connection: Connection, name: str, error: BaseException, is_run: bool) -> None:
    """Put a full run's error on its job's node, if the job is known and the server answers.

    Without `is_run`, the call would have been a full run only of a job that no run has stated.
    """
    if isinstance(error, BusyError | ConnectError):
        return
    if isinstance(error, KeyboardInterrupt):
        text = str(error) or "Interrupted."
    else:
        text = str(error) if isinstance(error, NeolinkError) else f"{type(error).__name__}: {error}"
    statement = (
        f"MATCH (j:{JOB_LABEL} {{name: $name}}) "
        "WHERE $is_run OR NOT coalesce(j.settled = true, false) "
        "SET j.error = $error, j.failed_at = datetime(), j.started_at = null"
    )
    params = {"name": name, "is_run": is_run, "error": " ".join(text.split())[:_LONGEST_ERROR]}
    with contextlib.suppress(NeolinkError):  # The run's own error is the one to report.
        connection.write(statement, params, timeout=1, patience=1)


def _status(job_node: JobNode, now: datetime) -> dict[str, Any]:
    started, finished, failed, leased = (
        _moment(job_node, field)
        for field in ("started_at", "finished_at", "failed_at", "lease_until")
    )
    running, error = bool(leased and leased > now), job_node.fields.get("error")
    if started and not running:
        failed, error = started, _DIED
    try:
        job_node.check_format()
        definition = storable(job_node.definition()) if job_node.has_definition else None
    except NeolinkError as refusal:
        definition, error = None, str(refusal) if isinstance(refusal, InputError) else error
    state = "ok" if finished else "no full run"
    return {
        "name": job_node.name,
        "status": "failed" if error else "running" if running else state,
        "running": running,
        "finished_at": finished and finished.isoformat(),
        "hours_ago": finished and round((now - finished).total_seconds() / 3600, 2),
        "failed_at": failed and failed.isoformat(),
        "error": error and str(error),
        "quality": job_node.fields.get("quality"),
        "nodes": job_node.fields.get("nodes"),
        "edges": job_node.fields.get("edges"),
        "definition": definition,
    }


def _moment(job_node: JobNode, field: str) -> datetime | None:
    value = job_node.fields.get(field)
    return value.to_native().astimezone(UTC) if isinstance(value, DateTime) else None
