import networkx as nx
import pytest

import neolink as nl
from neolink.files import read_tables

pytestmark = pytest.mark.filterwarnings("error")

KARATE = nx.karate_club_graph()
EDGES = nx.to_pandas_edgelist(KARATE)
ENDS = EDGES[["source", "target"]]
MATRIX = nx.to_pandas_adjacency(KARATE)


def bare(table, index=False, **options):
    return table.to_csv(header=False, index=index, **options)


def ends(path, **options):
    return read_tables(path, bipartite=False, **options).edges.iloc[:, :2].to_numpy().tolist()


@pytest.mark.parametrize(
    "content",
    [
        bare(MATRIX),
        bare((MATRIX > 0).astype(int), sep=" "),
        bare(MATRIX.iloc[:20]),
        bare(MATRIX.rename(index="n{}".format), index=True),
        "0 1 1\n1 0 0\n1 0 0\n",
        "0,2,5\n2,0,7\n5,7,0\n",
    ],
    ids=["weighted", "blanks", "not square", "labelled", "tiny", "tiny and weighted"],
)
def test_a_matrix_is_not_taken_for_edges(file, content):
    with pytest.raises(nl.NeolinkError, match=r"adjacency matrix.*--source"):
        nl.read_edges(file(content))


@pytest.mark.parametrize(
    ("table", "columns", "cause"),
    [
        (ENDS.reset_index(), (2, 3), "row numbers"),
        (EDGES.reset_index(), (2, 3), "row numbers"),
        (ENDS.set_axis(ENDS.index * 7 % 101).reset_index(), (2, 3), "row numbers"),
        (ENDS.assign(since=2020).iloc[:, [2, 0, 1]], (2, 3), "columns 2 and 3 share"),
        (ENDS.assign(at="2020-01-02").iloc[:, [2, 0, 1]], (2, 3), "dates or fractions"),
        (ENDS.assign(w=0.5).iloc[:, [0, 2, 1]], (1, 3), "dates or fractions"),
        (ENDS.assign(type="BLOCKED"), (1, 2), "column 3 holds text"),
    ],
)
def test_without_a_header_other_likely_ends_raise_a_question(file, table, columns, cause):
    path = file(bare(table))
    with pytest.raises(nl.NeolinkError, match=f"{cause}.*--source.*--target"):
        ends(path)
    assert ends(path, source=columns[0], target=columns[1]) == ENDS.to_numpy().tolist()


@pytest.mark.parametrize(
    "table", [ENDS, EDGES, EDGES.assign(at=EDGES.index + 10**9), ENDS.assign(at="2020-01-02")]
)
def test_a_list_with_no_header_raises_no_question(file, table):
    assert ends(file(bare(table, sep="\t"))) == ENDS.to_numpy().tolist()


@pytest.mark.parametrize(
    "header",
    [
        *("order,customer,product,price", "person,firm,from,to", "item,user,rating,time"),
        *("created_by,owner,project,time", "a,b,c,d", "node1,node2,node3,node4"),
        *("from_name,to_name,from_id2,to_id2", ":START_ID,:START_ID,:END_ID,:END_ID"),
        *("source,target,target,time", "a:START_ID(P),b:START_ID(P),:END_ID(P),time"),
    ],
)
def test_a_header_that_offers_several_ends_raises_a_question(file, header):
    path = file(f"{header}\n1,2,3,4\n")
    with pytest.raises(nl.NeolinkError, match=r"--source.*--target"):
        ends(path)
    assert ends(path, source=2, target=3) == [[2, 3]]


@pytest.mark.parametrize(
    "header",
    [
        *("user,film,rating,timestamp", "user_id:token,item_id:token,rating:float,timestamp:float"),
        *("u,v,key,length", "protein1,protein2,combined_score,n", "src_ip,dst_ip,port,bytes"),
    ],
)
def test_a_header_that_leaves_one_pair_raises_none(file, header):
    assert ends(file(f"{header}\n1,2,3,4\n")) == [[1, 2]]
