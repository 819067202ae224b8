import networkx as nx
import pandas as pd
import pytest

import neolink as nl
from neolink.files import read_tables

pytestmark = pytest.mark.filterwarnings("error")

MATRIX = "%%MatrixMarket matrix coordinate "
PAJEK = '*Vertices 3\n1 "a b"\n2 "c"\n3 "alone"\n'
ONE_WAY, UNDIRECTED, TWO_SIDES = "directed", "undirected", "user-item"


@pytest.mark.parametrize(
    ("content", "kind", "nodes", "edges"),
    [
        ("# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n2\t1\n2\t3\n", ONE_WAY, 3, 3),
        ("# Directed graph\n# FromNodeId\tToNodeId\n1\t2\n2\t1\n3\t3\n", UNDIRECTED, 3, 1),
        ("% asym posweighted\n% 2 2 2\n1 2  1.5\n2 1\t2 \n", ONE_WAY, 2, 2),
        ("% sym unweighted\n1 2\n", UNDIRECTED, 2, 1),
        ("% bip unweighted\n1 1\n1 2\n", TWO_SIDES, 3, 2),
        ("Source,Target,Type\na,b,Directed\nb,a,Directed\n", ONE_WAY, 2, 2),
        ("userId,movieId,rating\n1,2,5\n", TWO_SIDES, 2, 1),
        ("since:int|:START_ID(P)|:END_ID(P)\n2020|1|2\n", UNDIRECTED, 2, 1),
        (":START_ID,:END_ID,:TYPE\n1,2,R\n2,1,R\n2,3,R\n", UNDIRECTED, 3, 2),
        (":START_ID(P),:END_ID(Q)\n1,1\n", TWO_SIDES, 2, 1),
        (MATRIX + "pattern symmetric\n% note\n4 4 2\n2 1\n3 1\n", UNDIRECTED, 4, 2),
        (MATRIX + "real general\n2 2 1\n1 2 0.5\n", ONE_WAY, 2, 1),
        (MATRIX + "real general\n2 3 1\n1 1 0.5\n", TWO_SIDES, 5, 1),
        (PAJEK + "*Arcs\n*Edges\n1 2\n", UNDIRECTED, 3, 1),
        (PAJEK + "*Arcs\n1 2\n2 1\n*Edges\n", ONE_WAY, 3, 2),
        ("*Vertices 3 1\n*Edges\n2 1\n1 3\n", TWO_SIDES, 3, 2),
    ],
)
def test_a_format_states_its_kind(file, content, kind, nodes, edges):
    graph = nl.read_edges(file(content, "graph.txt"))
    assert repr(graph) == f"<Graph: {kind}, {nodes} nodes, {edges} edges>"


def test_the_user_overrules_the_file(file):
    assert nl.read_edges(file("% asym\n1 2\n2 1\n"), directed=False).n_edges == 1
    symmetric = file(MATRIX + "real symmetric\n2 2 1\n2 1 0.5\n")
    assert nl.read_edges(symmetric, weight="weight").edges["weight"].tolist() == [0.5]
    assert nl.read_edges(symmetric, directed=True).n_edges == 2


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
@pytest.mark.parametrize(
    ("suffix", "write"),
    [("graphml", nx.write_graphml), ("gml", nx.write_gml), ("net", nx.write_pajek)],
)
def test_what_networkx_writes_is_read_back(tmp_path, kind, suffix, write):
    original = kind()
    original.add_weighted_edges_from([("b c", "007", 2.5), ("007", "NA", 1.0)])
    original.add_node("alone")
    write(original, path := tmp_path / f"graph.{suffix}")
    graph = nl.read_edges(path, weight="weight")
    expected = nl.Graph.from_networkx(original, weight="weight")
    pd.testing.assert_frame_equal(graph.edges, expected.edges)
    assert graph.keys.index.tolist() == ["007", "NA", "alone", "b c"]


def test_gml_nodes_that_share_a_label_stay_apart(file):
    nodes = 'node [ id 1 label "x" ] node [ id 2 label "x" ]'
    graph = nl.read_edges(file(f"graph [ {nodes} edge [ source 1 target 2 ] ]", "g.gml"))
    assert graph.nodes["label"].to_dict() == {1: "x", 2: "x"}


def test_an_undirected_file_marks_its_items(tmp_path):
    original = nx.Graph([("item", "user")])
    nx.set_node_attributes(original, {"item": 1, "user": 0}, "bipartite")
    nx.write_graphml(original, path := tmp_path / "graph.graphml")
    assert nl.read_edges(path, bipartite=True).edges.to_numpy().tolist() == [["user", "item"]]


def test_parquet_keeps_its_types(tmp_path):
    frame = pd.DataFrame({"src": ["1"], "dst": ["2"], "at": [pd.Timestamp("2024-01-02")]})
    frame.to_parquet(path := tmp_path / "edges.parquet")
    assert read_tables(path).edges.to_numpy().tolist() == frame.to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("g.parquet", "a,b\n", "not valid Parquet"),
        ("g.mtx", MATRIX + "pattern general\n3 3 2\n1 2\n", "not valid Matrix Market"),
        ("g.mtx", MATRIX + "pattern general\n3000000000 3 1\n1 2\n", "limit"),
        ("g.graphml", "<graphml><graph>", "not valid GraphML"),
        ("g.gml", "graph [ node [", "not valid GML"),
        ("g.net", PAJEK + "*Arcs\n1 2\n*Edges\n2 3\n", "mixes"),
        ("g.csv", "Source,Target,Type\na,b,Directed\nb,c,Undirected\n", "mixes"),
        ("g.xlsx", "PK", "save the table as CSV"),
    ],
)
def test_a_broken_file_is_refused(file, name, content, cause):
    with pytest.raises(nl.NeolinkError, match=cause):
        nl.read_edges(file(content, name))


def graphml(keys, body, edges="directed"):
    return (
        '<?xml version="1.0"?><graphml xmlns="http://graphml.graphdrawing.org/xmlns">'
        f'{keys}<graph edgedefault="{edges}">{body}</graph></graphml>'
    )


def apoc(second_type):
    keys = "".join(
        f'<key id="{name}" for="{owner}" attr.name="{name}"/>'
        for name, owner in [("id", "node"), ("name", "node"), ("label", "edge"), ("w", "edge")]
    )
    nodes = "".join(
        f'<node id="n{n}"><data key="id">{2**53 + n}</data>'
        f'<data key="name">P &amp; {n}</data></node>'
        for n in range(3)
    )
    edges = "".join(
        f'<edge id="e{n}" source="n{n}" target="n2" label="{kind}">'
        f'<data key="label">{kind}</data><data key="w">{n}.5</data></edge>'
        for n, kind in enumerate(["KNOWS", second_type])
    )
    return graphml(keys, nodes + edges)


def test_graphml_as_apoc_writes_it_keeps_every_property_and_id(file):
    tables = read_tables(file(apoc("KNOWS"), "g.graphml"))
    assert tables.nodes.to_dict("index") == {
        f"n{n}": {"id": 2**53 + n, "name": f"P & {n}"} for n in range(3)
    }
    assert tables.edges.to_dict("list") == {
        "source": ["n0", "n1"],
        "target": ["n2", "n2"],
        "w": [0.5, 1.5],
        "label": ["KNOWS", "KNOWS"],
        "id": ["e0", "e1"],
    }


def test_graphml_keeps_declared_text_defaults_and_an_edges_two_ids(file):
    keys = (
        '<key id="a" for="node" attr.name="id" attr.type="long"><default>7</default></key>'
        '<key id="b" for="node" attr.name="zip" attr.type="string"/>'
        '<key id="c" for="edge" attr.name="id" attr.type="int"/>'
        '<key id="d" for="node" yfiles.type="nodegraphics"/>'
    )
    body = (
        f'<node id="{2**53 + 1}"><data key="a">1</data><data key="b">123</data></node>'
        '<node id="2"><data key="b">NA</data><data key="d"><shape>round</shape></data></node>'
        f'<edge id="9" source="2" target="{2**53 + 1}"><data key="c">4</data></edge>'
    )
    tables = read_tables(file(graphml(keys, body), "g.graphml"))
    assert tables.nodes.to_dict() == {
        "id": {2**53 + 1: 1, 2: 7},
        "zip": {2**53 + 1: "123", 2: "NA"},
    }
    assert tables.edges.to_dict("records") == [
        {"source": 2, "target": 2**53 + 1, "id": 4, "edge_id": "9"}
    ]


@pytest.mark.parametrize(
    "content",
    [
        apoc("BLOCKED"),
        ":START_ID,:END_ID,:TYPE\nn0,n2,KNOWS\nn1,n2,BLOCKED\n",
        "_start,_end,_type\nn0,n2,KNOWS\nn1,n2,BLOCKED\n",
    ],
)
def test_of_several_types_only_the_named_are_links(file, content):
    path = file(content, "graph.txt")
    with pytest.raises(nl.NeolinkError, match=r"'KNOWS', 'BLOCKED'.*--types"):
        nl.read_edges(path)
    assert nl.read_edges(path, types="KNOWS").edges.to_numpy().tolist() == [["n0", "n2"]]
    assert nl.read_edges(path, types=["KNOWS", "BLOCKED"]).n_edges == 2
    with pytest.raises(nl.NeolinkError, match="Did you mean 'KNOWS'"):
        nl.read_edges(path, types="KNOW")
