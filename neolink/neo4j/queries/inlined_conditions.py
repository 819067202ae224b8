"""A user's condition, made fit to stand inside a query of the library."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from neolink.jobs.definition.job_options import CONDITIONS, Definition
from neolink.neo4j.parameters import literal

# The variables that the library's queries have bound wherever they test a condition.
_BOUND = re.compile(
    r"[uvwsr]2?|[mab]\d+|[uv]_(member|namesake)|entry|entries|unseen|pair|forth|back|dated"
)
_NAME = r"(?:\w+|`(?:``|[^`])*`)"
_TOKEN = re.compile(
    rf"""'(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*" | //[^\n]* | /\*.*?\*/  # text and comments
    | [{{,]\s*{_NAME}\s*:                                              # a map's key
    | (?<!\.)\.\s*{_NAME}                                              # a property
    | :\s*[!(]*{_NAME}(?:[|&][!(]*{_NAME})*                            # labels or types
    | \$(?P<parameter>{_NAME}) | (?P<word>{_NAME}) | (?P<tab>\t)""",
    re.VERBOSE | re.DOTALL,
)


def with_inlined_conditions(job: Definition) -> Definition:
    conditions = job.options(CONDITIONS)
    conditions |= {name: inlined(text, job.params) for name, text in conditions.items()}
    return replace(job, **conditions)


def inlined(condition: str, params: Mapping[str, Any]) -> str:
    """With its parameters' values written in, and with no variable that a query has too: a
    pattern would be tied to the query's node.

    >>> inlined("EXISTS { (n)-[:AT]->(u:Shop {u: $u}) WHERE u.u <> '$u' }", {"u": 7})
    "EXISTS { (n)-[:AT]->(u_own:Shop {u: 7}) WHERE u_own.u <> '$u' }"
    """
    suffix = "_own"
    while suffix in condition:
        suffix += "_"

    def replaced(token: re.Match[str]) -> str:
        name = re.sub(r"^`|`$", "", token["parameter"] or token["word"] or "").replace("``", "`")
        if token["parameter"] and name in params:
            return literal(params[name])
        if token["word"] and _BOUND.fullmatch(name):
            return name + suffix
        return " " if token["tab"] else token[0]  # Printing would spell a tab out.

    return _TOKEN.sub(replaced, condition)
