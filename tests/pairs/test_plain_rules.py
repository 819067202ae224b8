import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.pairs.ranking_heuristics import Heuristics, scores_at
from neolink.runtime.runner import Runner

# Half of the pairs of the type "z" were bought afterwards, and none of "a". f and then g sell best.
EVENTS = pd.DataFrame(
    [
        *[("bob", "b", "z", 1), ("bob", "b", "buy", 2), ("bob", "f", "buy", 9)],
        *[("cy", "f", "buy", 9), ("cy", "g", "buy", 8), ("di", "g", "buy", 8)],
        *[("di", "f", "buy", 9), ("ann", "h", "buy", 1), ("ann", "c", "z", 1)],
        *[("ann", "d", "a", 2), ("ann", "d", "a", 3), ("ann", "e", "a", 7), ("ann", "c", "a", 1)],
    ],
    columns=["source", "target", "type", "time"],
)


def shop(events=EVENTS, **options):
    unsold = pd.DataFrame(index=pd.MultiIndex.from_product([["target"], list("cde")]))
    return nl.Graph.from_edges(
        events, nodes=unsold, bipartite=True, type="type", rel="buy", **options
    )


def list_of(graph, score="carted_then_viewed", k=5, **options):
    return "".join(nl.top_pairs(graph, score, k, sources=["ann"], **options).target)


def test_the_better_type_leads_then_the_latest_or_most_frequent_and_then_the_popular():
    assert list_of(shop()) == "cdefg"
    assert list_of(shop(time="time")) == "cedfg"
    assert list_of(shop(), k=2) == "cd"
    assert list_of(shop().with_rules(dismissed=[("ann", "c"), ("ann", "f")])) == "degb"


def test_a_plain_rule_keeps_to_max_per():
    shelves = pd.DataFrame({"source": list("cdef"), "source_label": "target", "target": "dairy"})
    graph = shop().with_context("shelf", shelves).with_rules(max_per={"shelf": 2})
    assert list_of(graph) == "cdgb"


def test_an_event_after_the_link_did_not_lead_to_it():
    late = pd.DataFrame([(user, "f", "a", 10) for user in ("bob", "cy", "di")], columns=[*EVENTS])
    events = pd.concat([EVENTS, late])
    assert list_of(shop(events), k=3) == "dce"
    assert list_of(shop(events, time="time"), k=3) == "ced"


def test_undated_events_beside_dated_links_and_rejected_rows_are_not_used():
    undated = EVENTS.assign(time=EVENTS.time.mask(EVENTS.type == "z"))
    assert list_of(shop(undated, time="time"), k=3) == "edc"
    for graph in (
        shop(EVENTS.assign(time=EVENTS.time.where(EVENTS.type == "buy")), time="time"),
        shop(EVENTS.query("type == 'buy'"), rel_where="time > 1"),
    ):
        assert "carted_then_viewed" not in Heuristics(graph.links, graph.context).offered(True)


@pytest.mark.parametrize(("directed", "first"), [(True, "b"), (False, "x")])
def test_an_event_counts_for_both_ends_only_where_links_have_no_direction(directed, first):
    rows = [("ann", "a", "buy"), ("x", "b", "buy"), ("a", "b", "buy"), ("x", "ann", "met")]
    events = pd.DataFrame(rows, columns=["source", "target", "type"])
    graph = nl.Graph.from_edges(events, directed=directed, type="type", rel="buy")
    assert list_of(graph, k=1) == first


def test_bought_most_goes_by_repeats_then_the_latest_and_then_the_popular():
    rows = [("ann", item, "buy", time) for item, time in zip("bbi", [1, 2, 5], strict=True)]
    events = pd.concat([EVENTS, pd.DataFrame(rows, columns=[*EVENTS])])
    assert list_of(shop(events, time="time"), "bought_most", include_linked=True) == "bihfg"


def test_pairs_score_as_in_the_lists():
    graph = shop(time="time")
    table = nl.top_pairs(graph, "carted_then_viewed")
    scorer = Heuristics(graph.links, graph.context).scorer("carted_then_viewed")
    assert np.array_equal(scores_at(scorer, *graph.keys.pair_rows(table), Runner(1)), table.score)
