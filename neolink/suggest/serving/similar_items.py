"""Each item's own list: the items that its buyers also want.

Items meet in sets: a basket, a user's history, what a user viewed, a category. With x(s, i) the
strength of item i in the set s, and w(s) the weight of its kind over the root of its size,

    d(i)        = Σ w(s) x(s, i)²
    score(i, j) = Σ w(s) x(s, i) x(s, j) / (d(i) + m) * (m / (d(j) + m))^¼

where m is the median of d. The first factor is the share of i's sets that hold j, shrunk where
they are few. Unlike a cosine, such shares can be added over a basket, in which an item with a firm
companion then outvotes a best seller. The second factor damps best sellers as targets. x² falls
from 1 for the newest event to ¼ for the oldest. Nothing is trained.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from neolink.checks import MAX_K, check_count
from neolink.errors import InputError
from neolink.graph import Graph, links_of
from neolink.graph.attribute_encoding import encode
from neolink.graph.baskets import basket_numbers
from neolink.graph.context import REJECTED
from neolink.graph.links import Adjacency, pair_ids, scramble
from neolink.graph.quotas import Quotas
from neolink.graph.rules import Rules
from neolink.pairs.best_pairs import ScoredPairs, join, ranks
from neolink.pairs.pair_groups import split_nodes
from neolink.pairs.pair_reasons import FILLER, OF_PURCHASES
from neolink.pairs.quota_lists import Queue, deepened_lists
from neolink.pairs.ranking_heuristics import target_finder
from neolink.pairs.top_targets_by_walk import walk_scores
from neolink.pairs.walk_sums import Walk, walk_work
from neolink.runtime.runner import Runner

# The weights of the kinds of set.
_BASKET, _HISTORY, _OTHER_EVENTS, _SHARED_VALUE = 1.0, 0.25, 0.1, 0.002
_POPULARITY_DAMPING = 0.25
_OLDEST = 0.25  # what the oldest event counts, beside the newest
# These bound the work for one item. The strongest stay.
_MOST_SETS_OF_AN_ITEM, _MOST_ITEMS_OF_A_SET = 2000, 500
_BEST_FILLER = 1e-4  # Popular items fill a list, but must not sway the sum over a basket.
_OF_ARROWS = "linked together", "mutual followers"  # `OF_PURCHASES`, in a directed graph


class _Sets(NamedTuple):
    """The sets of one kind."""

    reason: str  # what is true of two items that share one
    members: sp.csr_array  # sets x nodes, holding x²
    weights: np.ndarray
    of_events: bool


def similar_items(graph: Graph, k: int, runner: Runner) -> pd.DataFrame:
    """The table of `LinkPredictor.similar`."""
    k = min(check_count("k", k, MAX_K), links_of(graph).n)
    check_has_items(graph)
    is_item = (np.arange(graph.n_nodes) >= graph.links.n_users) & graph.rules.has_tenant
    # `sources` is a rule on users, and a sold-out item still has a page.
    rules = graph.rules._replace(sources=is_item)
    kinds = list(_kinds(graph))
    demand, typical = _demand(kinds, rules)
    walk = _walk(kinds, demand, typical, rules)
    appeal = (demand + typical) / (demand + 2 * typical)  # It rises with demand, from ½ to 1.
    quotas, nobody = graph.quotas or Quotas.none(graph.n_nodes), Adjacency.empty(graph.n_nodes)
    by_appeal = Queue.of(quotas, rules, nobody, appeal)
    lists, items = partial(_lists, walk, rules, runner), np.flatnonzero(is_item).astype(np.int32)
    found = join(deepened_lists(by_appeal, lists, items, k) if graph.quotas else lists(items, k))
    fillers = _fillers(found, by_appeal, appeal, k)
    filler_kind = len(kinds) + (demand <= typical)[fillers[1]]
    kind = np.r_[_first_shared_kind(walk, kinds, found, runner), filler_kind]
    order = np.argsort(np.r_[found[0], fillers[0]], kind="stable")
    source, target, score = (column[order] for column in join([found, fillers]))
    kind = kind[order]
    reason = pd.Index([*(sets.reason for sets in kinds), "popular", FILLER]).take(kind)
    table = graph.keys.pair_table(
        source, target, score=score, rank=ranks(source), reason=reason, because=None
    )
    leading = zip(table["source"].tolist(), (kind < len(kinds)).tolist(), strict=True)
    because = [[key] if leads else [] for key, leads in leading]
    return table.assign(because=pd.Series(because, dtype=object))


def check_has_items(graph: Graph) -> None:
    if graph.kind == "undirected":
        raise InputError(
            "similar needs items, and this graph is undirected with one kind of node. Read it as "
            "users and items (bipartite), or as directed, where every target is an item."
        )


def _kinds(graph: Graph) -> Iterator[_Sets]:
    """The most telling first. No set reaches across tenants."""
    n, n_users, rules = graph.n_nodes, graph.links.n_users, graph.rules
    events = rules.inside_tenants(graph.links).events
    user, item = events.source, events.target
    recency = _recency(events.time, rules.tenant[item])
    together, also = OF_PURCHASES if graph.bipartite else _OF_ARROWS
    if (basket := basket_numbers(events)) is not None:
        yield _sets(together, _BASKET, basket, item, rules, recency)
    yield _sets(also, _HISTORY, user, item, rules, recency)

    shared = []
    for name in sorted(graph.context.keys() - {REJECTED}):
        source, target, time = graph.context[name]
        item, other = np.r_[source, target], np.r_[target, source]
        counts = (item >= n_users) & (item < n)
        to_node = np.flatnonzero(counts & (other < n))
        counts[to_node] = rules.sees(item[to_node], other[to_node])
        rows, things = np.flatnonzero(counts & (other < n_users)), counts & (other >= n_users)
        if len(rows):
            times = None if time is None else np.tile(time, 2)[rows]
            recency = _recency(times, rules.tenant[item[rows]])
            yield _sets(
                f"also {name.lower()}", _OTHER_EVENTS, other[rows], item[rows], rules, recency
            )
        shared.append((name, other[things], item[things]))
    for block in encode(graph.nodes.iloc[n_users:]):
        if block.kind in ("category", "tags"):
            holder, value = block.values.nonzero()
            shared.append((block.name, value, holder + n_users))
    for name, value, item in shared:
        if len(item):
            yield _sets(f"same {name.lower()}", _SHARED_VALUE, value, item, rules)


def _recency(time: np.ndarray | None, tenant: np.ndarray) -> np.ndarray:
    """Age is the share of the tenant's events that are later, so it needs no unit."""
    if time is None:
        return np.ones(len(tenant))
    age = 1 - pd.Series(time).groupby(tenant).rank(method="max", pct=True).fillna(0.5)
    return _OLDEST ** age.to_numpy()


def _sets(
    reason: str,
    weight: float,
    name: np.ndarray,
    item: np.ndarray,
    rules: Rules,
    recency: np.ndarray | None = None,
) -> _Sets:
    """From a row for each time that an item joined the set of that `name`."""
    number, names = pd.factorize(pair_ids(name, rules.tenant[item]))
    strength = np.ones(len(item)) if recency is None else recency
    members = sp.csr_array((strength, (number, item)), shape=(len(names), len(rules.tenant)))
    np.minimum(members.data, 1, out=members.data)  # Repeats make up for age, and no more.
    return _Sets(reason, members, weight / np.sqrt(np.diff(members.indptr)), recency is not None)


def _demand(kinds: list[_Sets], rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """By node: d, from events alone, and its tenant's m."""
    demand = np.sum([sets.weights @ sets.members for sets in kinds if sets.of_events], axis=0)
    wanted = pd.Series(demand).where(demand > 0)
    return demand, wanted.groupby(rules.tenant).transform("median").fillna(1).to_numpy()


def _walk(kinds: list[_Sets], demand: np.ndarray, typical: np.ndarray, rules: Rules) -> Walk:
    """From an item to its sets, which are numbered after the nodes, and on to their items."""
    n, weights = len(demand), np.concatenate([sets.weights for sets in kinds])
    members = sp.vstack([sets.members for sets in kinds], format="csr").sqrt().tocoo()
    number, item, strength = members.row, members.col, members.data
    forth = _strongest(item, number, strength * weights[number], _MOST_SETS_OF_AN_ITEM)
    # A category holds no evidence for one item over another, so the popular ones lead.
    of_values = np.repeat([not s.of_events for s in kinds], [len(s.weights) for s in kinds])
    returning = np.where(of_values[number], np.sqrt(1 + demand / typical)[item], strength)
    back = np.flatnonzero(rules.targets[item])
    back = back[_strongest(number[back], item[back], returning[back], _MOST_ITEMS_OF_A_SET)]
    ends = np.r_[item[forth], n + number[back]], np.r_[n + number[forth], item[back]]
    steps = sp.csr_array(
        (np.r_[strength[forth], returning[back]], ends), shape=(n + len(weights),) * 2
    )
    followed = np.bincount(item[forth], (weights[number] * strength**2)[forth], n)
    padding = np.zeros(len(weights))
    return Walk(
        adjacency=Adjacency.of(steps),
        steps=np.array([0.0, 1.0]),
        start=np.r_[1 / (followed + typical), padding],
        through=np.r_[np.zeros(n), weights],
        end=np.r_[(1 + demand / typical) ** -_POPULARITY_DAMPING, padding],
        strengths=steps.data,
    )


def _strongest(row: np.ndarray, column: np.ndarray, value: np.ndarray, most: int) -> np.ndarray:
    """Whether each entry is among the `most` largest of its row. Ties go by a hash."""
    kept = np.bincount(row)[row] <= most
    at = np.flatnonzero(~kept)
    at = at[np.lexsort((scramble(pair_ids(row[at], column[at])), -value[at], row[at]))]
    kept[at] = ranks(row[at]) <= most
    return kept


def _lists(
    walk: Walk, rules: Rules, runner: Runner, items: np.ndarray, k: int
) -> Iterator[ScoredPairs]:
    # Walks start and end at nodes, so the rules need not cover the sets.
    finder = target_finder(walk, rules, Adjacency.empty(len(rules.sources)))
    chunks = split_nodes(items, walk_work(walk)[items] + k, len(walk.start))
    return runner.map(finder.lists, (k,), chunks, "Finding similar items")


def _first_shared_kind(
    walk: Walk, kinds: list[_Sets], pairs: ScoredPairs, runner: Runner
) -> np.ndarray:
    """For each pair that the walk found, the first kind of set that holds both items."""
    source, target, _ = pairs
    kind_of = np.repeat(np.arange(len(kinds)), [len(sets.weights) for sets in kinds])
    kind_of = np.pad(kind_of, (len(walk.start) - len(kind_of), 0))
    first, open_pairs = np.full(len(source), len(kinds) - 1), np.arange(len(source))
    for kind in range(len(kinds) - 1):
        only = walk._replace(through=walk.through * (kind_of == kind))
        shares = walk_scores(only, source[open_pairs], target[open_pairs], runner) > 0
        first[open_pairs[shares]], open_pairs = kind, open_pairs[~shares]
    return first


def _fillers(found: ScoredPairs, by_appeal: Queue, appeal: np.ndarray, k: int) -> ScoredPairs:
    """The most popular items that make each list full, with scores below its others."""
    short = by_appeal.rules.sources & (np.bincount(found[0], minlength=len(appeal)) < k)
    source, target = by_appeal.following(np.flatnonzero(short), found, k)
    ceiling = np.full(len(appeal), _BEST_FILLER)
    np.minimum.at(ceiling, found[0], found[2])
    return source, target, ceiling[source] * appeal[target]
