"""What every benchmark shares: data sets, timing, the agreement check and the table of ratios.

A part is a module of this package with a function `run(bench: Bench) -> None`.
"""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import neolink as nl
from benchmarks import RACES


class Timing(NamedTuple):
    seconds: float
    result: Any


class DisagreementError(Exception):
    """Two tools gave different answers, so their times cannot be compared."""


@dataclass
class Bench:
    data: Path
    threads: int = 2
    repeats: int = 5
    only: Sequence[str] = ()  # data sets; all when empty
    quick: bool = False  # a part may then leave out its slowest rows
    races: Sequence[str] = RACES  # of the part `gds`
    part: str = ""
    rows: list[dict[str, Any]] = field(default_factory=list)

    def wants(self, dataset: str) -> bool:
        """Whether the data set was asked for and is there. A missing one is reported."""
        if self.only and dataset not in self.only:
            return False
        if not (found := (self.data / dataset).is_dir()):
            print(f"{dataset}: not in {self.data}, skipped")
        return found

    def edges(self, dataset: str) -> pd.DataFrame:
        """The data set's edge rows. The frame is shared: do not change it."""
        return _read_edges(self.data / dataset / "edges.csv.gz")

    def graph(self, dataset: str, **options: Any) -> "nl.Graph":
        """A new Graph, which remembers nothing: not even its adjacency is built."""
        return nl.Graph.from_edges(self.edges(dataset), **options)

    def time(
        self, work: Callable[..., Any], fresh: Callable[[], Any] | None = None, patience: float = 3
    ) -> Timing:
        """The best of `repeats` runs of `work()`, or of `work(fresh())` with `fresh` untimed.

        Repeating stops once the runs have taken `patience` seconds, so compile kernels first.
        """
        best, spent = math.inf, 0.0
        for _ in range(self.repeats):
            arguments = () if fresh is None else (fresh(),)
            started = time.perf_counter()
            result = work(*arguments)
            seconds = time.perf_counter() - started
            best, spent = min(best, seconds), spent + seconds
            if spent > patience:
                break
        return Timing(best, result)

    def compare(
        self,
        work: str,
        dataset: str,
        seconds: float,
        peers: Mapping[str, float],
        target: float | None = None,
    ) -> None:
        """Record how many times as fast as the fastest peer neolink was."""
        fastest = min(peers, key=peers.__getitem__)
        others = ", ".join(f"{peer} {taken:.3g} s" for peer, taken in sorted(peers.items()))
        self.figure(
            work,
            dataset,
            peers[fastest] / seconds,
            target,
            unit="x",
            note=f"neolink {seconds:.3g} s; {others}",
            seconds={"neolink": seconds, **peers},
        )

    def figure(
        self,
        work: str,
        dataset: str,
        value: float,
        target: float | None = None,
        *,
        at_most: bool = False,
        unit: str = "",
        note: str = "",
        **details: Any,
    ) -> None:
        """Record and print a figure. It should reach `target`, or with `at_most` stay under it."""
        met = None if target is None else bool(value <= target if at_most else value >= target)
        row = {"part": self.part, "work": work, "dataset": dataset, "value": float(value)}
        self.rows.append(row | {"unit": unit, "target": target, "met": met, "note": note} | details)
        goal = "" if target is None else f"{'<=' if at_most else '>='} {target:g}{unit}"
        verdict = {None: "", True: "ok", False: "MISSED"}[met]
        shown = f"{value:.4g}{unit}"
        print(f"{work:<30} {dataset:<18} {shown:>9} {goal:>9} {verdict:<6} {note}", flush=True)


def check_agreement(what: str, ours: Any, theirs: Any, tolerance: float = 1e-6) -> None:
    """Raise unless the values differ by at most `tolerance` of the largest finite one."""
    ours, theirs = np.asarray(ours, np.float64), np.asarray(theirs, np.float64)
    if ours.shape != theirs.shape:
        raise DisagreementError(f"{what}: shapes {ours.shape} and {theirs.shape}")
    allowed = tolerance * np.abs(ours[np.isfinite(ours)]).max(initial=0)
    if (wrong := ~np.isclose(ours, theirs, rtol=0, atol=allowed)).any():
        raise DisagreementError(
            f"{what}: {wrong.sum():,} of {wrong.size:,} values differ; "
            f"for example {ours[wrong][0]} and {theirs[wrong][0]}"
        )


@cache
def _read_edges(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, keep_default_na=False)
