"""The hops that follow from each source's own history: its links and events, in several weights.

strong           log2(1 + a link's weight or repeats / their median)
recent, newest   the sum of 0.5^(age / half-life) over its events. A model that does not follow
                 order counts the last event alone.
last step        1 for what the source did last
latest steps     the sum of 0.6^(steps back) over its events
"""

import numpy as np

from neolink.graph.links import Adjacency
from neolink.suggest.features.history import EventRows, History
from neolink.suggest.features.hop_names import (
    ANY,
    ANY_REVERSED,
    REPEATS,
    backward,
    forward,
    streams,
)
from neolink.suggest.features.sparse_walks import Hop
from neolink.suggest.model_config import ModelConfig

STEP_FADE = 0.6
_SLOW_STEP_FADE = 0.9
_LATEST_STEPS = 8
_HALF_LIVES = {"recent": 0.1, "newest": 0.03}  # as shares of all events


def own_hops(history: History, config: ModelConfig, typical_strength: float) -> dict[str, Hop]:
    hops = _link_hops(history, config, typical_strength) | _typed_hops(history, config)
    for stream, types in streams(config).items():
        events = history.of_types(types)
        back = events.steps_back
        fading = np.where(back < _LATEST_STEPS, faded(STEP_FADE, back), 0)
        hops[f"last step of {stream}"] = _where_positive(events, events.by_entry(back == 0))
        hops[f"latest steps of {stream}"] = _where_positive(events, events.by_entry(fading))
    if config.follows_order and config.include_linked:
        hops |= _repeat_hops(history.own)
    return hops


def link_strengths(history: History, config: ModelConfig) -> list[np.ndarray]:
    """For each of the history's sides."""
    return history.strengths() if config.weighted else [side.repeats for side in history.sides]


def faded(factor: float, turns: np.ndarray, most: int = 30) -> np.ndarray:
    """factor^turns, where what is older than `most` still counts for a little."""
    return np.exp(np.log(factor, dtype=np.float32) * np.minimum(turns, most, dtype=np.float32))


def _link_hops(history: History, config: ModelConfig, typical_strength: float) -> dict[str, Hop]:
    both, sides = history.both, history.sides

    def on_both(by_side: list[np.ndarray]) -> Hop:
        if len(sides) == 1:
            return Hop.along(both.adjacency, by_side[0])
        shares = [side.shared_out(each) for side, each in zip(sides, by_side, strict=True)]
        return Hop.along(both.adjacency, both.by_entry(np.concatenate(shares)))

    def freshness(side: EventRows, half_life: float) -> np.ndarray:
        if config.follows_order:
            return side.by_entry(faded(0.5, side.age / half_life))
        return faded(0.5, side.extreme(np.minimum, side.age) / half_life, 12)

    hops = {"all": Hop.along(both.adjacency)}
    if history.directed:
        hops |= {"out": Hop.along(history.out.adjacency), "in": Hop.along(history.into.adjacency)}
    repeats_are_summed = config.follows_order and history.bipartite  # by the recent hops
    if config.weighted or (config.repeated and not repeats_are_summed):
        strengths = link_strengths(history, config)
        hops["strong"] = on_both([np.log2(1 + each / typical_strength) for each in strengths])
    for when in ["recent"] * config.dated + ["newest"] * config.follows_order:
        fresh = [freshness(side, _HALF_LIVES[when]) for side in sides]
        if history.directed:
            hops[f"{when} out"] = Hop.along(history.out.adjacency, fresh[0])
            hops[f"{when} in"] = Hop.along(history.into.adjacency, fresh[1])
        if when == "recent" or not history.directed:
            hops[when] = on_both(fresh)
    return hops


def _repeat_hops(own: EventRows) -> dict[str, Hop]:
    steps = np.bincount(own.steps.row, minlength=own.n_rows)[own.adjacency.pairs()[0]]
    last, first = (own.extreme(pick, own.age) for pick in (np.minimum, np.maximum))
    usual_gap = (first - last) / np.maximum(own.repeats - 1, 1)
    weights = {
        "times": own.repeats,
        "share of steps": own.repeats / steps,
        "slowly faded steps": own.by_entry(faded(_SLOW_STEP_FADE, own.steps_back)),
        "steps since": 1 + own.extreme(np.minimum, own.steps_back),
        "time since": last,
        "time since over its usual gap": (usual_gap > 0) * (last + 0.01) / (usual_gap + 0.01),
    }
    return {REPEATS + name: Hop.along(own.adjacency, each) for name, each in weights.items()}


def _typed_hops(history: History, config: ModelConfig) -> dict[str, Hop]:
    hops = {}
    for name in config.walked_types:
        forth, back = history.typed(name)
        hops[forward(name)] = Hop.along(forth.adjacency)
        hops[backward(name)] = Hop.along(back.adjacency)
    for name in config.types_of_interest:
        events, hop = history.typed(name)[0], forward(name)
        hops[f"unlinked {hop}"] = _where_positive(events, ~events.entries_in(history.own))
        weights = {"times": events.repeats}
        if config.follows_order:
            weights["newest"] = events.by_entry(faded(0.5, events.age / _HALF_LIVES["newest"]))
            weights["latest"] = events.by_entry(faded(_SLOW_STEP_FADE, events.steps_back))
        hops |= {f"{how} {hop}": Hop.along(events.adjacency, each) for how, each in weights.items()}
    if types := config.types_of_interest:
        forth = back = history.of_types(types)
        if history.directed or history.bipartite:
            back = EventRows.joined([history.into, *(history.typed(name)[1] for name in types)])
        hops |= {ANY: Hop.along(forth.adjacency), ANY_REVERSED: Hop.along(back.adjacency)}
    return hops


def _where_positive(events: EventRows, weights: np.ndarray) -> Hop:
    kept, (indptr, indices) = np.flatnonzero(weights), events.adjacency
    return Hop.along(Adjacency(np.searchsorted(kept, indptr), indices[kept]), weights[kept])
