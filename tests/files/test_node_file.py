import pandas as pd
import pytest

import neolink as nl
from neolink.files import FileWarning
from neolink.files.file_source import FileSource

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def nodes(file):
    def read(content, edges="source,target\n1,2\n", **options):
        return nl.read_edges(file(edges), nodes=file(content, "nodes.csv"), **options).nodes

    return read


def test_attributes_are_typed_and_isolated_nodes_kept(nodes):
    table = nodes('id,age,land,tags,team\n1,30,NA,"[1, 2]",red\n2,NA,DE,[],NA\n3,41,FR,,blue\n')
    assert table["age"].to_dict() == {1: 30, 2: None, 3: 41}
    assert table["land"].tolist() == ["NA", "DE", "FR"]
    assert table["tags"].tolist() == [[1, 2], [], None]
    assert table["team"].isna().tolist() == [False, True, False]


def test_the_type_of_keys_is_decided_over_both_files(nodes):
    assert nodes("id\n1\n2\n007\n").index.tolist() == ["007", "1", "2"]
    assert nodes("id\n1\n", "source,target\n1,x\n").index.tolist() == ["1", "x"]


def test_neo4j_admin_headers(nodes):
    table = nodes("n:int[],pid:ID(P),zip:string,x:IGNORE,:LABEL\n4;5,1,123,x,A;B\n,2,456,x,A\n")
    assert table.to_dict("list") == {
        "n": [[4, 5], None],
        "zip": ["123", "456"],
        "labels": [["A", "B"], ["A"]],
    }


def test_the_key_is_the_column_that_the_edges_use(nodes):
    table = nodes("id,name\n1,ann\n2,bob\n", "source,target\nann,bob\n")
    assert table["id"].to_dict() == {"ann": 1, "bob": 2}
    with pytest.raises(nl.NeolinkError, match=r"'team', 'p', 'q'.*--key"):
        nodes("team,p,q\nx,1,2\ny,2,1\n")
    assert nodes("team,p,q\nx,1,2\ny,2,1\n", key="q")["team"].tolist() == ["y", "x"]


def test_row_numbers_named_id_are_not_taken_for_the_keys(nodes):
    table = nodes("id,member\n1,3\n2,8\n3,9\n", "source,target\n3,8\n8,9\n")
    assert table["id"].to_dict() == {3: 1, 8: 2, 9: 3}


def test_a_file_without_a_header_loses_no_node(nodes):
    assert nodes("1,red\n2,blue\n")["column2"].tolist() == ["red", "blue"]
    edges = "source,target\nann,bob\n"
    with pytest.raises(nl.NeolinkError, match="node_header"):
        nodes("zed\nann\nbob\n", edges)
    assert len(nodes("zed\nann\nbob\n", edges, node_header=False)) == 3


def test_a_frame_with_its_keys_in_a_column(file):
    frame = pd.DataFrame({"id": [2, 1], "x": [5, 6]})
    assert nl.read_edges(file("1 2\n"), nodes=frame, key="id").nodes.to_dict() == {
        "x": {1: 6, 2: 5}
    }


def test_parquet_lists_and_frames(file, tmp_path):
    frame = pd.DataFrame({"tags": [["a"], ["b", "c"]]}, index=[1, 2])
    frame.to_parquet(path := tmp_path / "nodes.parquet")
    for source in (path, frame):
        pd.testing.assert_frame_equal(
            nl.read_edges(file("1 2\n"), nodes=source).nodes, frame.rename_axis("key")
        )


@pytest.mark.parametrize(
    "content",
    [
        "label,key,x\nsource,1,5\ntarget,1,6\nsource,2,7\ntarget,3,8\n",
        "id,type,x\n1,user,5\n1,item,6\n2,user,7\n3,item,8\n",
    ],
)
def test_users_and_items_that_share_keys(nodes, content):
    table = nodes(content, "source,target\n1,1\n2,3\n", bipartite=True)
    assert table["x"].loc["source"].to_dict() == {1: 5, 2: 7}
    assert table["x"].loc["target"].to_dict() == {1: 6, 3: 8}


def test_categories_that_look_alike_are_pointed_out(nodes):
    with pytest.warns(FileWarning, match="values of 'city'.*'Oslo' and 'OSLO'"):
        assert nodes("id,city\n1,Oslo\n2,OSLO\n")["city"].nunique() == 2


def test_a_word_among_numbers_is_pointed_out(nodes):
    with pytest.warns(FileWarning, match="'about 4' is not a number"):
        nodes("id,age\n1,30\n2,31\n3,about 4\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,age\n1.0,3\n2.0,4\n", "No key in the column 'id' is in the edges"),
        ("id,age\n1,3\n2,4\nTotal,7\n", "looks like a total"),
        ("id,age\n1,3\n1,4\n", "repeated"),
        ("id,age\n1,3\n,4\n", "no key"),
    ],
)
def test_a_bad_node_file_is_refused(nodes, content, cause):
    with pytest.raises(nl.NeolinkError, match=cause):
        nodes(content)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1.1", "1.10"),
        ("01", "1"),
        ("1e3", "1000"),
        ("NA", "null"),
        ("NA", "7"),
        ("true", "True"),
        ("12345678901234567890", "12345678901234567891"),
        ("9007199254740993", "9007199254740992.0"),
        ("2024-01-01", "2024-01-01T00:00"),
    ],
)
@pytest.mark.filterwarnings("ignore::neolink.files.FileWarning")
def test_tenants_are_told_apart_by_their_text(file, one, other):
    table = file(f"id,tenant\n4,{other}\n1,{one}\n2,{one}\n3,{other}\n5,\n", "nodes.csv")
    edges = file("source,target\n1,3\n2,4\n5,6\n")
    from_flags = FileSource(edges, {"nodes": table}, within="tenant").read()
    assert from_flags.nodes["tenant"].tolist()[:4] == [one, one, other, other]
    for graph in (from_flags, nl.read_edges(edges, nodes=table).with_rules(within="tenant")):
        assert graph.rules.tenant[:4].tolist() == [0, 0, 1, 1]
        assert graph.rules.has_tenant.tolist() == [True] * 4 + [False] * 2


def test_an_amount_spelt_in_two_ways_is_still_a_number(nodes):
    assert nodes("id,price\n1,1.1\n2,1.10\n")["price"].tolist() == [1.1, 1.1]


def test_a_key_in_two_columns_raises_a_question(nodes):
    content = "firm:ID,person:ID\n1,2\n2,1\n"
    with pytest.raises(nl.NeolinkError, match=r"several columns.*--key"):
        nodes(content)
    assert nodes(content, key="person")["firm"].to_dict() == {1: "2", 2: "1"}


def test_a_header_in_two_rows_starts_at_its_second(nodes):
    with pytest.warns(FileWarning, match="above the table"):
        assert nodes("Who,Details,\nid,age,city\n1,30,Oslo\n")["age"].loc[1] == 30
