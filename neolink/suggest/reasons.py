"""Why a pair was suggested, in terms that its source can check on the graph that it may see."""

import numpy as np
import pandas as pd

from neolink.graph.keys import Keys
from neolink.pairs.overlaps import OVERLAPS, neighbor_worth
from neolink.runtime.runner import Runner
from neolink.suggest.features.pair_features import PATHS, Features
from neolink.suggest.features.snapshot import Snapshot
from neolink.suggest.visibility import Sight

_BASES = ("links", "context", "attributes", "popularity")  # The first that speaks is the basis.
_OVERLAPS = ["common_neighbors", "jaccard", "adamic_adar"]
_MOST_LEADING_ITEMS = 5


def basis_and_paths(
    snapshot: Snapshot, source: np.ndarray, features: Features
) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, the number of its basis, and its paths of three links."""

    def speaks(*starts: str) -> np.ndarray:
        # A cosine or a nearness is above 0 for almost any pair, so it is evidence of nothing.
        rows = [
            row
            for row, name in enumerate(features.names)
            if name.startswith(starts) and not name.endswith((": cosine", ": nearness"))
        ]
        return np.asarray(features.values[rows].any(axis=0))

    links = speaks("links:", "reverse link:", "linked already:")
    context, attributes = speaks("context "), speaks("attribute ")
    # Nodes like the source link to the target. One without attributes is like them by context.
    alike = speaks("alike:")
    described = np.zeros(len(source), bool)
    for name, tokens in snapshot.affinities.tokens.items():
        if name.startswith("attribute "):
            described |= tokens.indptr[source + 1] > tokens.indptr[source]
    evidence = [links, context | alike & ~described, attributes | alike]
    basis = np.select(evidence, range(3), 3).astype(np.int8)
    return basis, np.rint(features.named((PATHS,))[0]).astype(np.int64)


def explanation(
    keys: Keys, sight: Sight, snapshot: Snapshot, rows: tuple[np.ndarray, ...], features: Features
) -> pd.DataFrame:
    """`rows` are source, target and score."""
    source, target, _ = rows
    columns = dict(zip(features.names, features.values, strict=True))  # Views of `features`.
    if len(source):
        _hide_unseen(sight, source, target, columns)
    rows = (*rows, *basis_and_paths(snapshot, source, features))
    table = suggestion_table(keys, sight, rows, np.zeros(len(source)), Runner(1))
    names = keys.index.get_level_values(-1)
    between = [
        names[go_betweens(sight, *pair)].tolist() for pair in zip(source, target, strict=True)
    ]
    table.insert(3, "mutual_neighbors", pd.Series(between, dtype=object))
    return pd.concat([table.drop(columns="rank"), pd.DataFrame(columns)], axis=1)


def suggestion_table(
    keys: Keys, sight: Sight, rows: tuple[np.ndarray, ...], rank: np.ndarray, runner: Runner
) -> pd.DataFrame:
    source, target, score, basis, paths = rows
    exact = sight.overlaps(source, target, _OVERLAPS, Runner(runner.threads))
    return keys.pair_table(
        source,
        target,
        score=score,
        rank=rank,
        basis=pd.Index(_BASES).take(basis),
        **{name: exact[name] for name in _OVERLAPS},
        paths=paths,
    )


def go_betweens(sight: Sight, source: int, target: int) -> np.ndarray:
    """The mutual neighbours, the most telling (least busy) first. From a user to an item: the
    user's items that share the most users with it."""
    links = sight.links
    if not len(sight.rules.seen_by(source, np.array([target]))):
        return np.zeros(0, np.int32)
    if not links.bipartite or (source < links.n_users) == (target < links.n_users):
        ours, theirs = sight.neighbors(source, source), sight.neighbors(source, target)
        mutual = np.intersect1d(ours, theirs, assume_unique=True)
        return mutual[
            np.argsort(sight.degrees(np.full(len(mutual), source), mutual), kind="stable")
        ]
    user, item = sorted((source, target))
    items, fans = (
        np.setdiff1d(sight.neighbors(source, user), [item]),
        np.setdiff1d(sight.neighbors(source, item), [user]),
    )
    cosines = np.array([_share(sight.neighbors(source, own), fans) for own in items])
    return items[
        np.argsort(-cosines, kind="stable")[: min(np.count_nonzero(cosines), _MOST_LEADING_ITEMS)]
    ]


def _share(users: np.ndarray, fans: np.ndarray) -> float:
    return len(np.intersect1d(users, fans, assume_unique=True)) / np.sqrt(len(users))


def _hide_unseen(
    sight: Sight, source: np.ndarray, target: np.ndarray, columns: dict[str, np.ndarray]
) -> None:
    """Mend the features that count blocked nodes although no walk entered one.

    Degrees and overlaps are counted again. A node's other traits would take the whole graph for
    each viewer, so they are left empty, as is all about a target that the viewer may not see.
    """
    rows = np.flatnonzero(sight.has_blocks(source))
    viewer, other = source[rows], target[rows]
    exact = sight.overlaps(viewer, other, list(OVERLAPS), Runner(1))
    ours, theirs = sight.degrees(viewer, viewer), sight.degrees(viewer, other)
    common = exact["common_neighbors"]
    seen = {
        "links: common neighbours": common,
        "links: jaccard": exact["jaccard"],
        "links: overlap": common / np.maximum(np.minimum(ours, theirs), 1),
        # As features, these two are scaled by the source's degree as well.
        "links: adamic-adar": exact["adamic_adar"] * neighbor_worth(ours, "adamic_adar"),
        "links: resource allocation": exact["resource_allocation"] / np.maximum(ours, 1),
        "source degree": ours,
        "target degree": theirs,
    }
    unseen = ~sight.rules.sees(source, target)
    for name, values in columns.items():
        is_trait = name.startswith(("source ", "target ", "gap in ", "same component"))
        if name in seen:
            values[rows] = seen[name]
        elif is_trait and not name.startswith(("source attribute ", "target attribute ")):
            values[rows] = np.nan
        if not name.startswith("source "):
            values[unseen] = np.nan if is_trait else 0
