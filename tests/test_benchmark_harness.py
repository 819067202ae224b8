import networkx as nx
import numpy as np
import pandas as pd
import pytest

import neolink as nl
from benchmarks.__main__ import find_parts
from benchmarks.gds import list_quality
from benchmarks.harness import Bench, DisagreementError, check_agreement
from benchmarks.rivals import CLASSIC, rival_lists
from neolink.suggest.evaluation.splits import hide_given


def test_only_modules_with_an_entry_are_parts():
    assert "measures" in find_parts()
    assert not {"harness", "measure_peers", "__main__"} & set(find_parts())


def test_the_ratio_is_against_the_fastest_peer(tmp_path, capsys):
    bench = Bench(tmp_path)
    bench.compare("work", "graph", 2, {"slow": 100, "fast": 3}, target=2)
    assert (bench.rows[0]["value"], bench.rows[0]["met"]) == (1.5, False)
    assert "MISSED" in capsys.readouterr().out


def test_each_timed_run_gets_a_fresh_input(tmp_path):
    inputs = iter(range(10))
    assert Bench(tmp_path, repeats=3).time(str, fresh=inputs.__next__).result == "2"


@pytest.mark.parametrize("theirs", [[1, 2.1], [1, np.nan], [1, np.inf], [1]])
def test_answers_that_differ_are_not_compared(theirs):
    check_agreement("work", [1, np.inf], [1 + 1e-9, np.inf])
    with pytest.raises(DisagreementError):
        check_agreement("work", [1, 2], theirs)


def test_stored_suggestions_are_judged_without_repeats_and_existing_links():
    split = hide_given(nl.Graph.from_networkx(nx.path_graph(5)), np.array([0]), np.array([3]))
    stored = pd.DataFrame({"source": 0, "target": [3, 2, 1, 2], "score": [0.1, 0.5, 0.9, 0.5]})
    # Node 0 finds node 3 in second place, and node 3 has no list.
    assert list_quality(stored, split) == pytest.approx(
        {"NDCG@10": 1 / np.log2(3) / 2, "recall@10": 1 / 2}
    )


def test_each_classic_rival_finds_the_link_that_a_clique_lacks():
    clique = nx.lollipop_graph(6, 3)
    clique.remove_edge(0, 1)
    lists = rival_lists(nl.Graph.from_networkx(clique), np.array([0, 1]), 1)
    found = {name: targets.tolist() for name, (_, targets) in lists.items()}
    assert found == {name: [1, 0] for name in CLASSIC}
