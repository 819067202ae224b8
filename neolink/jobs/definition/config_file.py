"""neolink.toml: one table for each job, whose keys are the Python keywords."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from neolink.errors import InputError, unknown_name
from neolink.jobs.definition.job_options import OPTIONS, Definition, checked
from neolink.runtime.atomic_files import FilePath

# These concern the machine that runs the job, so the database does not remember them.
PATHS = ("model", "save_model", "out", "out_similar", "out_nodes", "out_relationships")
_LOCAL = {**dict.fromkeys((*PATHS, "format", "database"), str), "n_jobs": int}
_LOGIN = ("uri", "user", "username", "password", "auth", "env_file")
_PER_CALL = ("write", "force", "redefine", "sources")


class ConfiguredJob(NamedTuple):
    options: dict[str, Any]  # those of its definition, `job` among them
    local: dict[str, Any]


def read_config(path: FilePath) -> dict[str, ConfiguredJob]:
    """The file's jobs by name, all checked. Paths in it are relative to the file."""
    file = Path(path)
    try:
        document = tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {str(path)!r} as TOML in UTF-8: {cause}.") from None
    place = repr(str(path))
    try:
        jobs = {}
        for name, table in _tables(document).items():
            place = f"{str(path)!r}, job {name!r}"
            jobs[name] = _job(name, table, file.parent)
        return jobs
    except InputError as error:
        raise InputError(f"In {place}: {error}") from None


def _tables(document: Mapping[str, Any]) -> Mapping[str, Mapping[str, Any]]:
    _refuse_logins(document)
    tables = document.get("jobs", {})
    if not isinstance(tables, dict):
        raise InputError("jobs must be tables, each under a line like [jobs.home].")
    for key, value in [*document.items(), *tables.items()]:
        if key != "jobs" and not isinstance(value, dict):
            raise InputError(f"The key {key!r} must come after a line like [jobs.home].")
    for key in document.keys() - {"jobs"}:
        raise unknown_name("table", key, ["jobs"])
    if not tables:
        raise InputError("There is no job. To get a first one, run: neolink init")
    return tables


def _job(name: str, table: Mapping[str, Any], folder: Path) -> ConfiguredJob:
    _refuse_logins(table)
    for key, value in table.items():
        if key in _PER_CALL:
            raise InputError(f"{key} is decided for each call. Give it as --{key}.")
        if key == "job":
            raise InputError("The table's heading names the job. Remove the key job.")
        if key not in OPTIONS and key not in _LOCAL:
            raise unknown_name("key", key, {*OPTIONS, *_LOCAL} - {"job"})
        if key in _LOCAL and type(value) is not _LOCAL[key]:
            wanted = "text" if _LOCAL[key] is str else "a whole number"
            raise InputError(f"{key} must be {wanted}, not {value!r}.")
    options = checked({key: table[key] for key in table if key in OPTIONS} | {"job": name})
    if not Definition(**options).label:
        raise InputError("Name the nodes to work on with label.")
    local = {key: table[key] for key in table if key in _LOCAL}
    for key in local.keys() & set(PATHS):
        local[key] = "-" if local[key] == "-" else str(folder / Path(local[key]).expanduser())
    return ConfiguredJob(options, local)


def _refuse_logins(table: Mapping[str, Any]) -> None:
    for key in table:
        if key.lower().removeprefix("neo4j_") in _LOGIN:
            raise InputError(
                f"A login stays out of this file, so that it can be shared. Remove {key}, and set "
                "NEO4J_URI, NEO4J_USERNAME and NEO4J_PASSWORD, or give --env-file."
            )
