"""Whether a file's graph is user-item, and whether it is directed.

The format or the header decides. The rows may raise a question, but no one row changes the kind.
"""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from neolink.errors import InputError
from neolink.files import column_names as names
from neolink.files.file_formats import direction_of_mirrored
from neolink.files.input_file import Sheet, yes_or_no
from neolink.graph.id_sets import without
from neolink.graph.keys import ENDS
from neolink.graph.links import pair_ids

_SNAP_DIRECTED = re.compile(r"#\s*Directed\b")


def is_bipartite(
    sheet: Sheet, ends: Sequence[int], edges: pd.DataFrame, directed: bool | None
) -> tuple[bool, tuple[str, ...]]:
    """Whether sources and targets are two kinds of node, and a note if the keys decided that."""
    source, target = both = [sheet.table.column_names[place] for place in ends]
    fields = [names.Field.of(heading) for heading in both]
    if {field.kind for field in fields} == {"start_id", "end_id"}:
        return fields[0].space != fields[1].space, ()
    if not sheet.named or source == target or names.paired(both, names.ROLES + names.MARKS):
        return sheet.bipartite, ()
    keys = [pd.Index(edges[end].unique()) for end in ENDS]
    if keys[0].dtype.kind != "i":  # pandas writes 17 as 17.0 in a column that once had a gap.
        keys = [distinct.str.removesuffix(".0") for distinct in keys]
    in_both = keys[0].intersection(keys[1])[:1].tolist()
    if in_both or directed:
        cause = f"Both hold the key {in_both[0]!r}" if in_both else "Only one kind can be directed"
        raise InputError(
            f"Are {source!r} and {target!r} two kinds of node, like users and items, or one? "
            f"{cause}. {yes_or_no('bipartite')} To load two kinds, give --target-label."
        )
    return True, (
        f"{source!r} and {target!r} share no key, so they are read as users and items, and each "
        f"{source!r} gets a list. For the reverse, give --source; for one kind, --no-bipartite.",
    )


def is_directed(sheet: Sheet, edges: pd.DataFrame) -> bool:
    stated = sheet.directed
    if _SNAP_DIRECTED.match(sheet.comments):
        source, target = pd.factorize(pd.concat([edges[end] for end in ENDS]))[0].reshape(2, -1)
        forward, backward = np.sort(pair_ids(source, target)), np.sort(pair_ids(target, source))
        stated = direction_of_mirrored(len(without(forward, backward)), len(edges))
    for place in [] if sheet.typed else names.matching(sheet.table.column_names, "type"):  # Gephi
        kinds = set(pc.utf8_lower(sheet.table[place].unique()).to_pylist())
        if "directed" in kinds and sheet.nodes is None:
            stated = len(kinds) == 1 or "It mixes directed and undirected edges"
    if isinstance(stated, str):
        raise InputError(f"{stated}. Is the graph directed? {yes_or_no('directed')}")
    return stated


def oriented(edges: pd.DataFrame, directed: bool, bipartite: bool) -> pd.DataFrame:
    """For a format that does not keep the order of an undirected edge's ends."""
    if bipartite and edges["source"].isin(edges["target"].unique()).any():
        raise InputError(
            "It is undirected, and does not tell users from items. "
            "Give its nodes an attribute 'bipartite': 0 for users, 1 for items."
        )
    if bipartite or not directed:
        return edges
    reverse = edges.rename(columns={"source": "target", "target": "source"})
    return pd.concat([edges, reverse[edges["source"] != edges["target"]]], ignore_index=True)
