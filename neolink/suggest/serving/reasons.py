"""Why a pair was suggested, in terms that its source can check on the graph that it may see."""

import numpy as np
import pandas as pd

from neolink.graph.id_sets import among
from neolink.pairs.common_neighbor_scores import OVERLAPS, neighbor_worth
from neolink.runtime.runner import Runner
from neolink.suggest.features.pair_features import PATHS, Features
from neolink.suggest.features.prepared_graph import PreparedGraph
from neolink.suggest.serving.viewer_graph import ViewerGraph

_BASES = ("links", "context", "attributes", "popularity")  # The first that speaks is the basis.
_OVERLAPS = ["common_neighbors", "jaccard", "adamic_adar"]
_MOST_LEADING_ITEMS = 5


def basis_and_paths(
    origins: PreparedGraph, source: np.ndarray, features: Features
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
    context, attributes = speaks("context ", "walk "), speaks("attribute ")
    # Nodes like the source link to the target. One without attributes is like them by context.
    peers = speaks("content peers:")
    has_attributes = np.zeros(len(source), bool)
    for name in origins.separate_tokens:
        if name.startswith("attribute "):
            tokens = origins.hops[name]
            has_attributes |= tokens.indptr[source + 1] > tokens.indptr[source]
    evidence = [links, context | peers & ~has_attributes, attributes | peers]
    basis = np.select(evidence, range(3), 3).astype(np.int8)
    return basis, np.rint(features.named((PATHS,))[0]).astype(np.int64)


def explanation(
    view: ViewerGraph, rows: tuple[np.ndarray, ...], features: Features
) -> pd.DataFrame:
    """`rows` are source, target and score."""
    source, target, _ = rows
    columns = dict(zip(features.names, features.values, strict=True))  # Views of `features`.
    if len(source):
        _hide_unseen(view, source, target, columns)
    rows = (*rows, *basis_and_paths(view.prepared(True, Runner(1)), source, features))
    table = suggestion_table(view, rows, np.zeros(len(source)), Runner(1))
    keys = view.keys.index.get_level_values(-1)
    pairs = zip(source, target, strict=True)
    mutual = [keys[_mutual_neighbors(view, *pair)].tolist() for pair in pairs]
    table.insert(3, "mutual_neighbors", pd.Series(mutual, dtype=object))
    return pd.concat([table.drop(columns="rank"), pd.DataFrame(columns)], axis=1)


def suggestion_table(
    view: ViewerGraph, rows: tuple[np.ndarray, ...], rank: np.ndarray, runner: Runner
) -> pd.DataFrame:
    source, target, score, basis, paths = rows
    exact = view.overlaps(source, target, _OVERLAPS, runner.without_cluster())
    return view.pair_table(
        source,
        target,
        score=score,
        rank=rank,
        basis=pd.Index(_BASES).take(basis),
        **{name: exact[name] for name in _OVERLAPS},
        paths=paths,
        **view.reasons.columns(view.viewers, source, target, runner.threads),
    )


def _mutual_neighbors(view: ViewerGraph, source: int, target: int) -> np.ndarray:
    """The mutual neighbours, the most telling (least busy) first. From a user to an item: the
    user's items that share the most users with it."""
    links = view.links
    if not len(view.rules.seen_by(source, np.array([target]))):
        return np.zeros(0, np.int32)
    if (source < links.n_users) == (target < links.n_users):
        ours, theirs = view.neighbors(source, source), view.neighbors(source, target)
        mutual = np.intersect1d(ours, theirs, assume_unique=True)
        degrees = view.degrees(np.full(len(mutual), source), mutual)
        return mutual[np.argsort(degrees, kind="stable")]
    user, item = sorted((source, target))
    items = np.setdiff1d(view.neighbors(source, user), [item])
    its_users = np.setdiff1d(view.neighbors(source, item), [user])
    audiences = (view.neighbors(source, own) for own in items)
    cosines = np.array([among(users, its_users).sum() / np.sqrt(len(users)) for users in audiences])
    count = min(np.count_nonzero(cosines), _MOST_LEADING_ITEMS)
    return items[np.argsort(-cosines, kind="stable")[:count]]


def _hide_unseen(
    view: ViewerGraph, source: np.ndarray, target: np.ndarray, columns: dict[str, np.ndarray]
) -> None:
    """Mend the features that count blocked nodes although no walk entered one.

    Degrees and overlaps are counted again. A node's other features would take the whole graph for
    each viewer, so they are left empty, as is all about a target that the viewer may not see.
    """
    rows = np.flatnonzero(view.has_blocks[source])
    viewer, other = source[rows], target[rows]
    exact = view.overlaps(viewer, other, list(OVERLAPS), Runner(1))
    ours, theirs = view.degrees(viewer, viewer), view.degrees(viewer, other)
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
    unseen = ~view.rules.sees(source, target)
    for name, values in columns.items():
        of_node = name.startswith(("source ", "target ", "gap in ", "same component"))
        if name in seen:
            values[rows] = seen[name]
        elif of_node and not name.startswith(("source attribute ", "target attribute ")):
            values[rows] = np.nan
        if not name.startswith("source "):
            values[unseen] = np.nan if of_node else 0
