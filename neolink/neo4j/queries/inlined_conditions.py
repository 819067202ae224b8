"""A user's condition, made fit to stand inside a query of the library."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

from neolink.jobs.definition.job_options import CONDITIONS, Definition
from neolink.neo4j.parameters import literal

_SUBJECTS = dict.fromkeys(CONDITIONS, "n") | {"rel_where": "r"}  # what each condition is on
_NAME = r"(?:\w+|`(?:``|[^`])*`)"
_TOKEN = re.compile(
    rf"""'(?:\\.|[^'\\])*' | "(?:\\.|[^"\\])*" | //[^\n]* | /\*.*?\*/  # text and comments
    | [{{,]\s*{_NAME}\s*:                                              # a map's key
    | (?<!\.)\.\s*{_NAME}                                              # a property
    | :\s*[!(]*{_NAME}(?:[|&][!(]*{_NAME})*                            # labels or types
    | \w+(?:\.\w+)*[ ]*\( | (?:true|false|null|\d\w*)\b                # a function, a constant
    | \$(?P<parameter>{_NAME}) | (?P<word>{_NAME}) | (?P<tab>\t)""",
    re.VERBOSE | re.DOTALL,
)


def with_inlined_conditions(job: Definition, query: Callable[[Definition], str]) -> Definition:
    """The job with its conditions ready for the text that `query` gives."""
    conditions = job.options(_SUBJECTS)
    blanks: dict[str, Any] = dict.fromkeys(conditions, "true")
    words = (token["word"] for token in _TOKEN.finditer(query(replace(job, **blanks))))
    variables = {word for word in words if word and word.islower()}  # Keywords are in capitals.
    for name, text in conditions.items():
        conditions[name] = inlined(text, job.params, variables - {_SUBJECTS[name]})
    return replace(job, **conditions)


def inlined(condition: str, params: Mapping[str, Any], variables: Collection[str] = ()) -> str:
    """With its parameters' values written in, and with none of the query's `variables`: a
    pattern would be tied to the query's node.

    >>> inlined("EXISTS { (n)-[:AT]->(u:Shop {u: $u}) WHERE u.u <> '$u' }", {"u": 7}, {"u"})
    "EXISTS { (n)-[:AT]->(u_own:Shop {u: 7}) WHERE u_own.u <> '$u' }"
    """
    suffix = "_own"
    while suffix in condition:
        suffix += "_"

    def replaced(token: re.Match[str]) -> str:
        name = re.sub(r"^`|`$", "", token["parameter"] or token["word"] or "").replace("``", "`")
        if token["parameter"] and name in params:
            return literal(params[name])
        if token["word"] and name in variables:
            return name + suffix
        return " " if token["tab"] else token[0]  # Printing would spell a tab out.

    return _TOKEN.sub(replaced, condition)
