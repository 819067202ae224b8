"""The options that hold for one call, and that no job remembers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from neolink.checks import MAX_EDGES, check_count
from neolink.runtime.runner import Runner


@dataclass(frozen=True, kw_only=True)
class CallOptions:
    """`run` describes those that users give."""

    write: bool = False
    force: bool = False
    redefine: bool = False
    format: str | None = None
    keep: int | None = 10
    n_jobs: int | None = None
    progress: bool = False
    client: Any = None
    is_run: bool = False  # whether the call stands for the whole job
    all_sources: bool = True
    once: Mapping[str, Any] = field(default_factory=dict)  # a `Definition`'s, for this call alone

    def __post_init__(self) -> None:
        Runner(self.n_jobs)  # Refuses a wrong number now.
        if self.keep is not None:
            check_count("keep", self.keep, MAX_EDGES, least=0)

    @classmethod
    def split(cls, options: Mapping[str, Any]) -> tuple["CallOptions", dict[str, Any]]:
        """The call's own options, and the rest."""
        rest = dict(options)
        own = {each.name: rest.pop(each.name) for each in fields(cls) if each.name in rest}
        return cls(**own), rest

    @property
    def running(self) -> dict[str, Any]:
        """The keywords that every long computation takes."""
        return {"n_jobs": self.n_jobs, "progress": self.progress, "client": self.client}
