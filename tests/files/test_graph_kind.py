import pandas as pd
import pytest

import neolink as nl

pytestmark = pytest.mark.filterwarnings("error")

TWO_NAMES = [
    *("user,item", "user,film", "userid,itemid", "user_id:token,item_id:token", "customer_id,sku"),
    *("Kunde,Artikel", "from_user,to_item", "# user item"),
]
ONE_KIND = [
    *("source,target", "from,to", "src,dst", "u,v", "node1,node2", "user_a,user_b", "id_1,id_2"),
    *("FromNodeId,ToNodeId", "Person.id,Person.id", "follower,followee", "from_city,to_city"),
]
RING = [(n, n % 30 + 1) for n in range(1, 31)]
ALL_BUT_ONE = "".join(f"{a} {b}\n{b} {a}\n" for a, b in RING) + "1 3\n"


@pytest.mark.parametrize("header", TWO_NAMES)
def test_two_names_over_shared_keys_raise_a_question(file, header):
    path = file(f"{header}\n1,2\n2,3\n3,1\n")
    for options in ({}, {"directed": True}):
        with pytest.raises(nl.NeolinkError, match=r"key 1.*--bipartite or --no-bipartite"):
            nl.read_edges(path, **options)
    assert nl.read_edges(path, bipartite=True).n_nodes == 6
    assert nl.read_edges(path, bipartite=False).n_nodes == 3


@pytest.mark.parametrize("header", TWO_NAMES)
def test_two_names_over_separate_keys_are_users_and_items(file, header):
    path = file(f"{header}\nu1,i1\nu2,i1\nu2,i2\n")
    graph = nl.read_edges(path)
    assert graph.nodes.index.tolist() == [
        *(("source", "u1"), ("source", "u2"), ("target", "i1"), ("target", "i2"))
    ]
    assert "--no-bipartite" in graph.notes[0]
    with pytest.raises(nl.NeolinkError, match="--no-bipartite"):
        nl.read_edges(path, directed=True)
    assert nl.read_edges(path, directed=True, bipartite=False).kind == "directed"


@pytest.mark.parametrize("header", ONE_KIND)
@pytest.mark.parametrize(
    "rows", ["1,2\n2,3\n", "1,2\n3,2\n", "ann,bob\nbob,cy\n", "u1,u2\nu2,u3\n"]
)
def test_a_header_of_one_kind_raises_no_question(file, header, rows):
    graph = nl.read_edges(file(f"{header}\n{rows}"))
    assert (repr(graph), graph.notes) == ("<Graph: undirected, 3 nodes, 2 edges>", ())


def test_a_key_is_shared_even_where_pandas_wrote_it_as_a_float(file):
    with pytest.raises(nl.NeolinkError, match=r"key '2'.*--bipartite"):
        nl.read_edges(file("employee,manager\n1,2.0\n2,3.0\n"))


def test_parquet_and_named_columns_follow_the_same_rule(file, tmp_path):
    pd.DataFrame({"user": [1, 2], "film": [2, 3]}).to_parquet(parquet := tmp_path / "e.parquet")
    named = {"source": "user", "target": "film"}
    for path, options in ((parquet, {}), (file("n,film,user\n0,2,1\n0,3,2\n"), named)):
        with pytest.raises(nl.NeolinkError, match="--bipartite"):
            nl.read_edges(path, **options)


@pytest.mark.parametrize("more", ["", "2,1\n", "2,1\n3,2\n"])
def test_no_row_changes_the_direction_of_a_neo4j_admin_file(file, more):
    path = file(f":START_ID,:END_ID\n1,2\n2,3\n{more}")
    assert repr(nl.read_edges(path)) == "<Graph: undirected, 3 nodes, 2 edges>"
    assert nl.read_edges(path, directed=True).n_edges == 2 + more.count("\n")


@pytest.mark.parametrize(
    "content",
    [
        f"# Directed graph\n{ALL_BUT_ONE}",
        f"%%MatrixMarket matrix coordinate pattern general\n30 30 61\n{ALL_BUT_ONE}",
        "Source Target Type\n" + ALL_BUT_ONE.replace("\n", " Directed\n", 60)[:-1] + " Mixed\n",
        "<graphml><graph edgedefault='undirected'><edge source='1' target='3' directed='true'/>"
        + "".join(f"<edge source='{a}' target='{b}'/>" for a, b in RING)
        + "</graph></graphml>",
    ],
    ids=["SNAP", "Matrix Market", "Gephi", "GraphML"],
)
def test_one_odd_row_raises_a_question_about_direction(file, content):
    path = file(content, "graph.txt")
    with pytest.raises(nl.NeolinkError, match="--directed or --no-directed"):
        nl.read_edges(path)
    assert repr(nl.read_edges(path, directed=False)) == "<Graph: undirected, 30 nodes, 31 edges>"
