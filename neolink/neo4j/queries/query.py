"""`Query`: one query of the library, with its parameters and its text for a job."""

import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

from neolink.jobs.definition.job_options import Definition, checked
from neolink.neo4j.queries.inlined_conditions import with_inlined_conditions
from neolink.neo4j.queries.query_parts import QueryParts
from neolink.neo4j.rule_cypher import with_default_block

if TYPE_CHECKING:
    from neolink.neo4j.store import Neo4j

# The jobs of the files in cypher/.
EXAMPLE = {"label": "Person", "rel": "KNOWS", "key": "id"}
_SHOP = {"label": "Customer", "rel": "BOUGHT", "key": "id", "target_label": "Product"}
_PARAMETER = re.compile(r"^// +\$(\w+)(?: = (\S+))? +(.+)$", re.MULTILINE)


class Parameter(NamedTuple):
    name: str
    description: str
    default: Any  # None where a value is required


@dataclass(frozen=True)
class Query:
    template: Callable[[QueryParts], str]
    writes: bool = False
    creates_link: bool = False  # Of a job's several types, the caller then names one.
    on_items: bool = False  # It reads the items' own lists, so its keys are items'.
    needs_job: bool = True  # Without a job that has written, it finds nothing.
    # Nor does it without one of these properties, as ("node" or "relationship", name, ...).
    needs_written: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.template.__name__

    @property
    def heading(self) -> str:
        """The template's docstring, as comments."""
        lines = [line.strip() for line in (inspect.getdoc(self.template) or "").splitlines()]
        return "".join(f"//{'   ' if line.startswith('$') else ' '}{line}\n" for line in lines)

    @property
    def description(self) -> str:
        return self.heading.splitlines()[0].removeprefix("// ")

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return tuple(
            Parameter(name, description, json.loads(default or "null"))
            for name, default, description in _PARAMETER.findall(self.heading)
        )

    @property
    def example(self) -> dict[str, str]:
        """The selection that its file in cypher/ is for."""
        return _SHOP if self.on_items else EXAMPLE

    @property
    def text(self) -> str:
        """The query as it is in cypher/."""
        return self.render(Definition(**checked(self.example)))

    def render(self, selection: Definition, **options: Any) -> str:
        """The query for a job, with its rules and the values of its `params` written in.

        `options`, such as `directed` or `include_linked`, replace the selection's own.
        """
        job = replace(selection, **checked(options))
        job = with_inlined_conditions(with_default_block(job, job), self.body)
        return f"{self.heading}{self.body(job)}\n"

    def body(self, job: Definition) -> str:
        """The text below the heading, for a job whose conditions are inlined."""
        return self.template(QueryParts(self.name, job))

    def job_of(self, db: "Neo4j", **options: Any) -> Definition:
        """The definition to render for `db`'s job as it is now, checked by the server."""
        from neolink.neo4j.queries.query_call import QueryCall  # It loads numpy and the driver.

        return QueryCall(self, db, options).job

    def run(
        self,
        db: "Neo4j",
        params: Mapping[str, Any] | None = None,
        *,
        write: bool = False,
        **options: Any,
    ) -> list[dict[str, Any]]:
        """The query's rows, under the rules of `db`'s job. One that writes runs only with `write`.

        Parameters may be text as typed on a command line: "42" also finds the key 42.
        """
        from neolink.neo4j.queries.query_call import QueryCall, checked_values

        values = checked_values(self, params or {}, write)
        return QueryCall(self, db, options).rows(values)
