"""The folds that a model learns from: each hides some links, and shows the rest."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from neolink.graph import Graph
from neolink.pairs.plain_rules import own_events
from neolink.suggest.evaluation.splits import (
    Split,
    event_times,
    hide_after,
    hide_events,
    hiding_units,
    random_description,
    time_cut,
)
from neolink.suggest.model_config import ModelConfig

HIDDEN_SHARE = 0.1
# A held-out fold hides less, so that its lists look more like the real ones, and calibrate better.
HOLDOUT_SHARE = 0.04

_TRAINING_SOURCES = 12_000
_MOST_TRAINING_USERS = 20_000
HELD_OUT_SOURCES = 3_000
_MOST_FOLDS = 16
_MOST_DATED_FOLDS = 8
_MOST_HELD_OUT_FOLDS = 6
_EVENTS_IN_ALL_FOLDS = 4_000_000
_STEP_BETWEEN_CUTS = 0.03
_PLENTY_OF_LINKS = 60_000  # With fewer, more examples are worth going twice as far back.
_LEAST_DATED_SOURCES = 100
_NEWCOMER_SHARE = 0.03


class Fold(NamedTuple):
    """`sources` are those to learn from. No link that a `held_out` fold hides is a label in a
    fold that is `before_holdout`, so a model of the latter can be tested on the former."""

    split: Split
    sources: np.ndarray
    held_out: bool
    before_holdout: bool
    over_time: bool = False


def make_folds(
    graph: Graph,
    config: ModelConfig,
    rng: np.random.Generator,
    most_held_out: int = _MOST_HELD_OUT_FOLDS,
) -> list[Fold]:
    graph = replace(graph, rules=config.training_rules(graph.links, graph.rules))
    context = sum(len(each.source) for each in graph.context.values())
    events = len(graph.links.events.source) + context // 2  # Context costs less to prepare.
    affordable = _EVENTS_IN_ALL_FOLDS // max(events, 1)
    most = min(max(affordable, 2), _MOST_FOLDS)
    if config.dated:
        folds = _over_time(graph, config, most, rng)
        enough = _size([fold for fold in folds if fold.before_holdout]) >= _LEAST_DATED_SOURCES
        # A link that is hidden at random takes its views along, which would speak against views.
        if enough or config.types_of_interest:
            return folds
    return _at_random(graph, config, most, min(most_held_out, most // 2), rng)


def _with_hidden_links(split: Split) -> np.ndarray:
    return np.flatnonzero(split.hidden.degrees).astype(np.int32)


def is_active(graph: Graph) -> np.ndarray:
    """Whether each node has a link, or another event with a node that it could link to."""
    active = graph.links.both.degrees > 0
    for events in own_events(graph.links, graph.context):
        active[events.source] = True
    return active


def sample(nodes: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return nodes if len(nodes) <= count else np.sort(rng.choice(nodes, count, replace=False))


def _over_time(
    graph: Graph, config: ModelConfig, most: int, rng: np.random.Generator
) -> list[Fold]:
    """The newest window is held out, and at least one more ends before it starts."""
    count = min(most, _MOST_DATED_FOLDS)
    scarce = len(graph.links) < _PLENTY_OF_LINKS
    step = max(_STEP_BETWEEN_CUTS * (1 + scarce), HIDDEN_SHARE / (count - 1))
    windows: dict[float, float] = {}
    for newer in np.arange(count) * step:
        until = time_cut(graph, newer) if newer else np.inf
        windows.setdefault(time_cut(graph, newer + HIDDEN_SHARE), until)
    folds, newest = [], max(windows)
    time = event_times(graph.links)
    # Where one moment holds many events, such as a year, all those windows may be the same.
    if min(windows.values()) > newest and (earlier := time[time < newest]).size:
        windows[min(float(earlier.max()), *windows)] = newest
    elif config.types_of_interest and newest == time.min():  # An import, and a few days since.
        middle = time_cut(graph, np.mean(time > newest) / 2)
        windows, newest = {middle: np.inf} | ({newest: middle} if newest < middle else {}), middle
    each = 2 * _TRAINING_SOURCES // (len(windows) + 1)
    for cut, until in windows.items():
        split = hide_after(graph, cut, until, include_linked=config.include_linked)
        sources = _with_few_newcomers(split, config, each, rng)
        folds.append(Fold(split, sources, cut == newest, until <= newest, over_time=True))
    return [fold for fold in folds if len(fold.sources) or fold.held_out]


def _with_few_newcomers(
    split: Split, config: ModelConfig, count: int, rng: np.random.Generator
) -> np.ndarray:
    sources = _with_hidden_links(split)
    new = ~is_active(split.visible)[sources]
    known = sample(sources[~new], count, rng)
    share = 0.3 if config.attributes or split.visible.context else 0.05
    return np.union1d(known, sample(sources[new], int(share * len(known)) + 1, rng))


def _at_random(
    graph: Graph, config: ModelConfig, most: int, most_held_out: int, rng: np.random.Generator
) -> list[Fold]:
    units = hiding_units(graph.links, config.include_linked)
    draw = rng.random(units.max(initial=-1) + 1)
    held: list[Fold] = []
    while len(held) < most_held_out and _size(held) < HELD_OUT_SOURCES:
        hidden = draw // HOLDOUT_SHARE == len(held)
        split = _hide(graph, config, hidden[units], HOLDOUT_SHARE, rng)
        sources = sample(_with_hidden_links(split), HELD_OUT_SOURCES, rng)
        held.append(Fold(split, sources, held_out=True, before_holdout=False))
    reserved = HOLDOUT_SHARE * len(held)
    others: list[Fold] = []
    # A user's list has fewer features, and fewer of the lists hold a hit.
    wanted = int(np.clip(0.6 * graph.links.n_users, _TRAINING_SOURCES, _MOST_TRAINING_USERS))
    wanted *= 1 + bool(config.types_of_interest)  # There is much more to learn.
    while len(others) < most - len(held) and _size(others) < wanted:
        hidden = (draw >= reserved) & (rng.random(len(draw)) < HIDDEN_SHARE / (1 - reserved))
        split = _hide(graph, config, hidden[units], HIDDEN_SHARE, rng)
        sources = sample(_with_hidden_links(split), wanted - _size(others), rng)
        others.append(Fold(split, sources, held_out=False, before_holdout=True))
    return held + others


def _size(folds: list[Fold]) -> int:
    return sum(len(fold.sources) for fold in folds)


def _hide(
    graph: Graph, config: ModelConfig, hidden: np.ndarray, share: float, rng: np.random.Generator
) -> Split:
    """Where attributes or context can speak for them, a few nodes pose as new: none of their
    links shows. Those links stay hidden at the usual rate, so the scores stay probabilities."""
    shown, events = ~hidden, graph.links.events
    # A node with one link becomes new anyway when that link is hidden.
    many_leaves = np.sum(graph.links.both.degrees == 1) >= 0.1 * graph.n_nodes
    if (config.attributes or graph.context) and not many_leaves:
        new = rng.random(graph.n_nodes) < _NEWCOMER_SHARE
        shown &= ~(new[events.source] | new[events.target])
    return hide_events(
        graph, shown, hidden, random_description(graph.links, share), config.include_linked
    )
