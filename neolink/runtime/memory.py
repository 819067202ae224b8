"""How much memory a job will need, judged from counts, and how much this machine gives it."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from neolink.errors import NeolinkError

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


class Cost(NamedTuple):
    """Bytes."""

    fixed: float = 0
    node: float = 0
    edge: float = 0

    def of(self, nodes: int, edges: int) -> float:
        return self.fixed + self.node * nodes + self.edge * edges


# What is held throughout, then what each stage adds at its peak.
_HELD = Cost(250e6, 250, 100)
_SCORE = Cost(edge=16)  # Each pair score waits for the writer while later stages run.
_PROPERTY = Cost(node=100)
_STAGES = {
    "measures": Cost(50e6, 400, 40),
    "scores": Cost(50e6, 100, 60),
    "ranking": Cost(50e6, 100, 40),
    "similar": Cost(50e6, 100, 200),
    "model": Cost(150e6, 900, 230),
}
# The model's training rows grow with the graph, up to a fixed number.
_TRAINING, _MOST_TRAINING = Cost(edge=7000), 600e6
_HELD_ROW = 60  # a suggestion that is not streamed


class TooLittleMemoryError(NeolinkError):
    """The job is expected to need more memory than the machine, or its container, has."""


class Work(NamedTuple):
    """What a job will do, as far as memory is concerned."""

    stages: tuple[str, ...] = ()
    scores: int = 0
    properties: int = 0
    rows: int = 0  # suggestions that are all held at once


def estimate(nodes: int, edges: int, work: Work) -> int:
    """The peak, in bytes."""
    held = _HELD.of(nodes, edges) + work.scores * _SCORE.of(nodes, edges)
    held += work.properties * _PROPERTY.of(nodes, edges)
    held += _HELD_ROW * min(work.rows, nodes * nodes)
    peaks = {stage: _STAGES[stage].of(nodes, edges) for stage in work.stages}
    if "model" in peaks:
        peaks["model"] += min(_TRAINING.of(nodes, edges), _MOST_TRAINING)
    return int(held + max(peaks.values(), default=0))


def check_memory(nodes: int, edges: int, work: Work, force: bool) -> int:
    """The estimate. Past what there is, it is an error; past what is free now, a warning."""
    needed, machine = estimate(nodes, edges, work), psutil.virtual_memory()
    most = min([machine.total, *_cgroup_limits()])
    free = min(most, machine.available + psutil.Process().memory_info().rss)
    need = f"{nodes:,} nodes and {edges:,} edges need about {needed / 1e9:.1f} GB of memory"
    if needed > most and not force:
        raise TooLittleMemoryError(
            f"{need}, and this machine allows {most / 1e9:.1f} GB. Select less, or try anyway "
            "with --force (force=True in Python)."
        )
    if needed > free:
        warnings.warn(f"{need}, and {free / 1e9:.1f} GB are free.", RuntimeWarning, stacklevel=2)
    return needed


def _cgroup_limits() -> Iterator[int]:
    """The limits on this process's control group and on those above it, in either version."""
    lines = _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else []
    for _, controllers, group in (line.split(":", 2) for line in lines):
        if controllers not in ("", "memory"):
            continue
        name = "memory.limit_in_bytes" if controllers else "memory.max"
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # Not mounted here, or "max".
                yield int((_CGROUPS / controllers / folder / name).read_text())
