"""A clock that needs no unit: a moment's age is the share of the links' events that came later."""

from typing import NamedTuple

import numpy as np


class Clock(NamedTuple):
    """Turns times into ages."""

    times: np.ndarray  # of the links' events: distinct and ascending
    later: np.ndarray  # the share of them after each, and before these the share 1

    @classmethod
    def of(cls, time: np.ndarray) -> "Clock":
        times, counts = np.unique(time, return_counts=True)
        return cls(times, np.r_[1, 1 - np.cumsum(counts) / max(len(time), 1)])

    def ages(self, time: np.ndarray) -> np.ndarray:
        return self.later[np.searchsorted(self.times, time, side="right")]
