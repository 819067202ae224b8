"""A misspelt label, type or property is an error that names what was meant."""

import difflib
import re
from collections.abc import Iterable

from neolink.checks import check_names, listed
from neolink.errors import InputError, unknown_name
from neolink.jobs.definition.job_options import JOB_LABEL, Definition
from neolink.neo4j import rule_cypher
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.read.user_cypher_checks import check_cypher

_SHORTEST_STEM = 3
_FILLERS = {"was", "user", "with"}


def check_selection(scanner: Scanner, definition: Definition) -> None:
    """Refuse misspelt labels and types, and Cypher of the user's that is faulty or writes."""
    check_spelling(scanner, definition)
    check_cypher(scanner, definition)


def check_spelling(scanner: Scanner, definition: Definition) -> None:
    labels, types = (names_in_use(scanner, name) for name in ("labels", "relationshipTypes"))
    check_names("label", [*definition.key_of, *listed(definition.via)], labels)
    needed = (*(() if definition.cypher else definition.rel), *definition.target_rel)
    check_names("relationship type", [*needed, *definition.context], types)
    # Nobody may have blocked or dismissed anyone yet, so there an unused type has to look misspelt.
    named = set(rule_cypher.ban_types(definition, definition.options(rule_cypher.BANS)))
    others = set(types) - {*needed, *rule_cypher.ban_types(definition), definition.suggested_type}
    for name in sorted(named - set(types)):
        if any(part.strip() in types for part in name.split(",")):
            raise InputError(f"There is no relationship type {name!r}. Give several as a list.")
        if (meant := _look_alike(name, others)) and not _was_in_use(scanner, definition, name):
            raise InputError(f"There is no relationship type {name!r}. Did you mean {meant!r}?")


def names_in_use(scanner: Scanner, what: str) -> list[str]:
    return [row[0] for row in scanner.read(f"CALL db.{what}()")]


def no_nodes(
    scanner: Scanner, labels: Iterable[str], option: str, condition: str | None
) -> InputError:
    """The error for a condition that selects nothing."""
    cause = f"meets {option}={' '.join(condition.split())!r}" if condition else "is left"
    return unknown_property(scanner, "n", condition or "") or InputError(
        f"The selection is empty: no {' or '.join(labels)} node {cause}."
    )


def unknown_property(scanner: Scanner, variable: str, condition: str) -> InputError | None:
    """The error for a property in a condition that nothing in the database has."""
    known = names_in_use(scanner, "propertyKeys")
    unknown = [name for name in re.findall(rf"\b{variable}\.(\w+)", condition) if name not in known]
    return unknown_name("property", unknown[0], known) if unknown else None


def _was_in_use(scanner: Scanner, definition: Definition, name: str) -> bool:
    """Whether the job has run with relationships of this type, of which the last is now gone."""
    job = f"MATCH (j:{JOB_LABEL} {{name: $neolink_job}})"
    query = f"{job} WHERE $neolink_type IN [] + j.rule_types RETURN 1"
    return bool(scanner.read(query, job=definition.name, type=name))


def _look_alike(name: str, known: Iterable[str]) -> str | None:
    """The name that this one may be a slip for, or another form of: BLOCKS for HAS_BLOCKED."""

    def stems(text: str) -> set[str]:
        words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text).casefold())
        bare = {re.sub(r"(ing|ed|es|s|e)$", "", word) for word in words}
        return {stem for stem in bare if len(stem) >= _SHORTEST_STEM} - _FILLERS

    for other in sorted(each for each in known if each.casefold() != f"un{name.casefold()}"):
        likeness = difflib.SequenceMatcher(None, name.casefold(), other.casefold()).ratio()
        if likeness >= 0.8 or (stems(name) and stems(name) == stems(other)):
            return other
    return None
