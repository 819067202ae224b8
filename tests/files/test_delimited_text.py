import networkx as nx
import pytest

import neolink as nl
from neolink.files import read_tables

pytestmark = pytest.mark.filterwarnings("error")

NAMES = [["Ann", 'Bo "B", Li'], ['Bo "B", Li', "a\\b"]]


def rows(path, **options):
    return read_tables(path, **options).edges.to_numpy().tolist()


@pytest.mark.parametrize("separator", ["::", "<SEP>", "§", " -> ", "~"])
def test_any_separator_can_be_named(file, separator):
    path = file(separator.join(["1", "20", "4", "978300760\n2", "21", "5", "978300761\n"]))
    assert rows(path, separator=separator) == [[1, 20, 4, 978300760], [2, 21, 5, 978300761]]


@pytest.mark.parametrize(
    ("content", "separator"), [("1::2::4\n1::3::5\n", "::"), ("1,2,3;4\n1,3,5;6\n", ",")]
)
def test_an_unknown_or_doubtful_separator_raises_a_question(file, content, separator):
    with pytest.raises(nl.NeolinkError, match="--separator"):
        rows(file(content))
    found = rows(file(content), separator=separator, source=1, target=2)
    assert [row[:2] for row in found] == [[1, 2], [1, 3]]


@pytest.mark.parametrize("nodes", ["1::F::30\n2::M::40\n", "1,F,30\n2,M,40\n"])
def test_the_separator_reaches_the_node_file_if_it_fits(file, nodes):
    graph = nl.read_edges(file("1::2\n"), nodes=file(nodes, "users.dat"), separator="::")
    assert graph.nodes.to_numpy().tolist() == [["F", 30], ["M", 40]]


@pytest.mark.parametrize("keys", ["abc", [1, 2, 3]])
def test_the_attributes_that_networkx_writes_are_no_cells(tmp_path, keys):
    path, expected = tmp_path / "edges.txt", [list(keys[:2]), list(keys[1:])]
    for first, options in (({}, {}), ({"w": 1}, {}), ({"w": 1, "t": "O'x"}, {"separator": " "})):
        nx.write_edgelist(nx.Graph([(*keys[:2], first), (*keys[1:], {})]), path)
        assert rows(path, **options) == expected
    with pytest.raises(nl.NeolinkError, match=r"networkx.*--separator"):
        rows(path)


@pytest.mark.parametrize(
    "content",
    [
        'a.name,b.name\n"""Ann""","""Bo ""B"", Li"""\n"""Bo ""B"", Li""","""a\\b"""\n',
        'a.name,b.name\n"""Ann""","""Bo \\""B\\"", Li"""\n"""Bo \\""B\\"", Li""","""a\\b"""\n',
        'a.name, b.name\n"Ann", "Bo \\"B\\", Li"\n"Bo \\"B\\", Li", "a\\\\b"\n',
        'a.name,b.name\nAnn,"Bo ""B"", Li"\n"Bo ""B"", Li",a\\b\n',
    ],
    ids=["Browser", "Browser with backslashes", "cypher-shell", "CSV"],
)
def test_neo4js_exports_give_the_names_as_stored(file, content):
    assert rows(file(content)) == NAMES


def test_quotes_and_backslashes_that_belong_to_a_key_stay(file):
    path = file('source,target\n"""Heroes""","C:\\dir\\"\nAnn,"\\\\host"\n')
    assert rows(path) == [['"Heroes"', "C:\\dir\\"], ["Ann", "\\\\host"]]


def test_keeping_suspect_keys_does_not_keep_a_browser_exports_quotes(file):
    path = file('source,target\n"""A""","""B"""\n"""B""",null\n')
    assert rows(path, suspect_keys="keep") == [["A", "B"], ["B", "null"]]
