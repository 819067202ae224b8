import pytest

import neolink as nl
from neolink.files import read_pairs
from neolink.files.file_source import FileSource

pytestmark = pytest.mark.filterwarnings("error")

EDGES = "source,target\nann,bob\nbob,cy\ncy,di\nfrom,to\n"
PAIRS = [["ann", "cy"], ["bob", "di"]]


@pytest.mark.parametrize(
    "content",
    [
        "ann,cy\nbob,di\n",
        "blocker,blocked\nann,cy\nbob,di\n",
        "blocker,blocked,reason\nann,cy,spam\nbob,di,spam\n",
        "ann,cy,spam\nbob,di,spam\n",
        "target,by,source\ncy,di,ann\ndi,cy,bob\n",
        "sep=~\nann~cy\nbob~di\n",
    ],
)
def test_the_graphs_keys_tell_the_header_and_the_ends(file, content):
    graph = nl.read_edges(file(EDGES))
    assert read_pairs(file(content, "pairs.csv"), graph).to_numpy().tolist() == PAIRS


@pytest.mark.parametrize(
    ("content", "header"),
    [("from,to\nann,cy\n", "source,target"), ("by,who,whom\ndi,ann,cy\n", "by,source,target")],
)
def test_a_question_names_a_header_and_no_flag(file, content, header):
    graph = nl.read_edges(file(EDGES))
    with pytest.raises(nl.NeolinkError, match=r"pairs\.csv.*header.*source.*target") as error:
        read_pairs(file(content, "pairs.csv"), graph)
    assert " --" not in str(error.value)
    mended = header + content[content.index("\n") :]
    assert read_pairs(file(mended, "pairs.csv"), graph).to_numpy().tolist() == PAIRS[:1]


def test_the_edge_files_options_reach_a_file_like_it(file):
    header = "film::stars::user::type\n"
    options = {"source": "user", "target": "film", "separator": "::", "bipartite": True}
    options |= {"types": ["saw"], "encoding": "utf-16"}
    source = FileSource(file(f"{header}1::1::2::saw\n2::2::1::saw\n".encode("utf-16")), options)
    later = file(f"{header}1::2::2::saw\n2::1::2::hid\n".encode("utf-16"), "later.csv")
    assert source.pairs(later, source.read()).to_numpy().tolist() == [[2, 1]]


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["team.csv.gz", "city.csv"], ["team", "city"]),
        (["ctx.team.csv", "ctx.city.csv"], ["ctx.team.csv", "ctx.city.csv"]),
        (["a/ctx.csv", "b/ctx.csv"], ["a/ctx.csv", "b/ctx.csv"]),
    ],
)
def test_every_context_file_counts(file, tmp_path, monkeypatch, files, names):
    monkeypatch.chdir(tmp_path)
    for name, content in zip(files, ["ann,red\n", "who,city\nann,Oslo\nbob,Rome\n"], strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        file(content, name)
    context = FileSource(file(EDGES), context=files).read().context
    assert [len(context[name].source) for name in names] == [1, 2]


@pytest.mark.parametrize("heading", ["type", "_type", "rel:TYPE"])
def test_a_later_snapshot_follows_the_types_though_it_lacks_one(file, heading):
    graph = nl.read_edges(file(EDGES))
    later = file(f"source,target,{heading}\nann,cy,KNOWS\nbob,di,BLOCKED\n", "later.csv")
    found = read_pairs(later, graph, types=["KNOWS", "MET"])
    assert found.to_numpy().tolist() == [["ann", "cy"]]
