import pandas as pd
import pytest

import neolink as nl
from neolink.files import FileWarning
from neolink.files.file_source import FileSource
from neolink.graph.context import REJECTED
from tests.graph.typed_tables import TYPED, contents, events, shop, shop_rows

pytestmark = pytest.mark.filterwarnings("error")

ROWS = "a,b,buy\nb,c,view\na,c,hide\n"
RATINGS = "user,film,rating,day\nann,f1,5,2024-01-01\nann,f2,1,2024-01-02\nbob,f2,4,2024-01-03\n"


def test_a_file_gives_the_tables_graph_though_things_have_words_as_keys(file):
    rows = shop_rows()
    text = rows.astype({"time": "Int64"}).to_csv(index=False)
    graph = nl.read_edges(file(text), bipartite=True, **TYPED)
    assert contents(graph) == contents(shop(rows))
    assert sorted(graph.things) == ["c0", "c1", "c2", "c3", "c4"]


def test_the_links_alone_say_what_kind_of_graph_it_is(file):
    edges = file("user,item,type\n1,10,buy\n2,11,buy\n2,12,view\n1,10,view\n10,toys,in\n12,7,in\n")
    graph = nl.read_edges(edges, rel="buy", nodes=file("id,price\n10,3\n12,4\n", "nodes.csv"))
    assert graph.nodes["price"].dropna().to_dict() == {("target", 10): 3, ("target", 12): 4}
    assert sorted(graph.things) == ["7", "toys"]


def test_one_node_with_a_word_as_its_key_makes_all_keys_text(file):
    edges = file("source,target,type\n1,2,buy\n1,2,view\n2,3,view\nx,3,view\n")
    assert list(nl.read_edges(edges, rel="buy").keys.index) == ["1", "2", "3", "x"]


@pytest.mark.parametrize(
    ("heading", "options", "links", "context"),
    [
        ("source,target,type\n", {"rel": "buy"}, 1, ["hide", "view"]),
        (":START_ID,:END_ID,:TYPE\n", {"rel": ["buy", "view"]}, 2, ["hide"]),
        ("from,to,what\n", {"type": "what", "rel": "buy", "types": "view"}, 1, ["view"]),
        ("from,to,what\n", {"type": "what", "types": ["buy", "view"]}, 2, []),
        ("", {"type": 3, "rel": "buy", "header": False}, 1, ["hide", "view"]),
    ],
)
def test_rel_chooses_the_links_and_types_the_rows(file, heading, options, links, context):
    graph = nl.read_edges(file(heading + ROWS), **options)
    assert (graph.n_edges, list(graph.context)) == (links, context)


@pytest.mark.parametrize(
    ("heading", "options", "said"),
    [
        ("type", {"type": "type"}, "Name the type to predict"),
        ("type", {"rel": "Buy"}, "Did you mean 'buy'"),
        ("what", {"rel": "buy"}, "Name it with --type"),
        (":TYPE", {}, "--rel.*--types"),
        ("what", {"rel_where": "wat == 'buy'"}, "columns source, target, what"),
    ],
)
def test_a_question_about_types_names_its_answer(file, heading, options, said):
    with pytest.raises(nl.NeolinkError, match=said):
        nl.read_edges(file(f"source,target,{heading}\n{ROWS}"), **options)


@pytest.mark.parametrize("heading", ["type", "Event Type", "action"])
def test_types_that_nothing_heeds_are_pointed_out(file, heading):
    with pytest.warns(FileWarning, match="'buy', 'view', 'hide'.*--type"):
        assert nl.read_edges(file(f"source,target,{heading}\n{ROWS}")).n_edges == 3


@pytest.mark.parametrize("condition", ["rating > 3", "Rating > 3", "user == 'bob' or film == 'f1'"])
def test_rel_where_may_name_any_column(file, condition):
    graph = nl.read_edges(file(RATINGS), rel_where=condition, time="day")
    assert events(graph, REJECTED) == [("ann", "f2", pd.Timestamp("2024-01-02").timestamp())]


def test_slips_in_types_and_ratings_are_pointed_out(file):
    with pytest.warns(FileWarning, match="'buy' and 'Buy'"):
        nl.read_edges(file(f"source,target,type\n{ROWS}c,d,Buy\n"), rel="buy")
    with pytest.raises(nl.NeolinkError, match="'good' is not a number"):
        nl.read_edges(file(f"{RATINGS}bob,f1,good,\n"), rel_where="rating > 3", time="day")


def test_of_later_rows_only_links_count(file):
    heading = "source,target,stars,what\n"
    options = {"type": "what", "rel": "buy", "rel_where": "stars > 3"}
    source = FileSource(file(f"{heading}a,b,5,buy\nb,c,,view\n"), options)
    graph = source.read()
    for later in (f"{heading}a,c,4,buy\nb,c,1,buy\nc,b,5,view\n", "source,target\na,c\n"):
        assert source.pairs(file(later, "later.csv"), graph).to_numpy().tolist() == [["a", "c"]]
    with pytest.raises(nl.NeolinkError, match="None of its rows is of the type 'buy'"):
        source.pairs(file(f"{heading}a,c,4,view\n", "later.csv"), graph)


def test_a_context_file_is_read_with_its_times(file):
    views = file("user,day,film\nbob,02/01/2024,f1\nann,,f2\n", "views.csv")
    graph = FileSource(file(RATINGS), {"dayfirst": True}, context=[views]).read(time="day")
    day = pd.Timestamp("2024-01-02").timestamp()
    assert events(graph, "views") == [("ann", "f2", None), ("bob", "f1", day)]
