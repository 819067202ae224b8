"""The user's own Cypher is checked by its plan, before it runs: it may only read the graph."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from neolink.errors import InputError
from neolink.jobs.definition.job_options import CONDITIONS, Definition
from neolink.neo4j.quoting import any_of
from neolink.neo4j.read.bulk_scan import Scanner
from neolink.neo4j.selection import as_subquery, link_types

_UNTYPED_STEP = re.compile(r"\)<?-(\[[^:\]]*\])?->?\(")
_NAMED_TYPES = re.compile(r"(?<!NOT )\btype\(\w+\) (=|IN) ", re.IGNORECASE)
# In a plan: what can open a file or an address, or run other code. Index look-ups cannot.
_REACHES_OUT = re.compile(
    r"\bLoad ?CSV\b|CALL (?!db\.index\.)[\w`]|\bapoc\.cypher\.", re.IGNORECASE
)


def check_cypher(scanner: Scanner, definition: Definition) -> None:
    for option in definition.options((*CONDITIONS, "cypher")):
        _check_typed(definition, option, _steps_of(scanner, definition, option))


def check_remembered(scanner: Scanner, definition: Definition, options: Iterable[str]) -> None:
    """Refuse Cypher from a job's node that does more than read the graph."""
    try:
        for option in options:
            if _REACHES_OUT.search(_steps_of(scanner, definition, option)):
                raise InputError(
                    f"Its {option} loads a file or calls a procedure, which only Cypher that you "
                    "give yourself may do. Give the job's selection too, or its file."
                )
    except InputError as error:
        raise InputError(
            f"The remembered definition of the job {definition.name!r} is refused. {error}"
        ) from None


def explain_query(scanner: Scanner, definition: Definition) -> tuple[list[str], str]:
    """The columns of the user's query, and the steps of its plan."""
    columns, steps = _explain(scanner, "cypher", f"{as_subquery(definition)} RETURN *")
    if not {"source", "target"} <= set(columns):
        raise InputError(
            f"The cypher must return the keys as source and target, but returns {columns}."
        )
    return columns, steps


def _steps_of(scanner: Scanner, definition: Definition, option: str) -> str:
    """The steps of the plan for the user's query, or for one of the conditions."""
    if option == "cypher":
        return explain_query(scanner, definition)[1]
    condition = getattr(definition, option)
    match = "MATCH (n)"
    if option == "rel_where":
        match = f"MATCH ()-[r:{any_of(link_types(definition))}]->() WITH r"
    steps = _explain(scanner, option, f"{match} WHERE (\n{condition}\n) RETURN 1")[1]
    # Text that closes the bracket around it parses only there. What parses here too is one
    # expression, and so means the same in every query that it is put into.
    _explain(scanner, option, f"{match} RETURN CASE WHEN\n{condition}\nTHEN 1 END AS met")
    return steps


def _check_typed(definition: Definition, option: str, steps: str) -> None:
    """Refuse a pattern that matches any type, unless the query goes on to rule suggestions out."""
    ours = definition.suggested_type
    # The text may name the type in a comment, and the plan shows quoted text as a parameter.
    tests_ours = ours in getattr(definition, option) and (ours in steps or "type(" in steps.lower())
    if _UNTYPED_STEP.search(steps) and not (tests_ours or _NAMED_TYPES.search(steps)):
        raise InputError(
            f"The {option} has a relationship without a type, which would read suggestions as "
            f"links. Name the types, or write -[:!{ours}]-."
        )


def _explain(scanner: Scanner, option: str, query: str) -> tuple[list[str], str]:
    """A query's columns and plan. READ mode only routes a query, so its type is checked too."""

    def explain(transaction: Any) -> tuple[list[str], Any]:
        result = transaction.run(f"EXPLAIN {query}", dict(scanner.params))
        return list(result.keys()), result.consume()

    try:
        columns, summary = scanner.connection.transact(explain)
    except InputError as error:
        raise InputError(f"Check {option}. {error}") from None
    if summary.query_type != "r":
        raise InputError(f"The Cypher in {option} writes to the database. It may only read.")
    return columns, _steps(summary.plan)


def _steps(plan: Mapping[str, Any]) -> str:
    step = f"{plan['operatorType'].partition('@')[0]} {plan.get('args', {}).get('Details', '')}"
    return "\n".join([step, *map(_steps, plan.get("children", ()))])
