import pandas as pd
import pytest

import neolink as nl
from neolink.suggest.evaluation.split_choice import choose_split
from tests.suggest.evaluation.test_splits import hidden_pairs

COLUMNS = ["user", "film", "kind", "stars", "day"]
EARLIER = pd.DataFrame(
    [
        *[("a", "x", "rate", 5, 1), ("b", "y", "rate", 5, 1), ("c", "z", "rate", 5, 1)],
        *[("a", "y", "rate", 1, 1), ("c", "z", "view", None, 1)],
    ],
    columns=COLUMNS,
)
# Only b-x is an answer: a rejected y before, and b rejects z after all.
LATER = pd.DataFrame(
    [
        *[("b", "x", "rate", 5, 2), ("c", "x", "view", None, 2), ("c", "y", "rate", 2, 2)],
        *[("a", "y", "rate", 5, 2), ("b", "z", "rate", 5, 2), ("b", "z", "rate", 1, 3)],
    ],
    columns=COLUMNS,
)


def films(rows):
    roles = {"source": "user", "target": "film", "type": "kind", "time": "day"}
    return nl.Graph.from_edges(rows, bipartite=True, rel="rate", rel_where="stars > 3", **roles)


def test_only_links_that_are_never_rejected_are_answers():
    by_role = LATER.rename(columns={"user": "source", "film": "target", "kind": "type"})
    splits = [choose_split(films(pd.concat([EARLIER, LATER])), 1, None, False, 0)]
    for hidden in (LATER, by_role, films(LATER), [("b", "x"), ("a", "y")]):
        splits.append(choose_split(films(EARLIER), None, hidden, False, 0))
    for split, _ in splits:
        assert hidden_pairs(split) == [("b", "x")]
        # A later rejection is not known yet, so b may still be offered z.
        lists = nl.top_pairs(split.visible, "popularity").groupby("source").target.sum()
        assert lists.to_dict() == {"a": "z", "b": "xz", "c": "xy"}


def test_a_table_without_a_link_is_refused():
    with pytest.raises(nl.NeolinkError, match="None of the 2 rows of hidden is a link"):
        nl.evaluate(films(EARLIER), hidden=LATER[1:3])
