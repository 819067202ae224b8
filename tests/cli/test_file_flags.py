"""Each flag for files changes the values that a command gives."""

from pathlib import Path

import pytest

from tests.cli.helpers import pairs, teams

PATH = {"a": 1, "b": 2, "c": 1}


@pytest.fixture
def measure(cli):
    """A measure by key, for an edge file with this content."""

    def run(content, flags="", name="degree", encoding="utf-8"):
        Path("e.csv").write_text(content, encoding)
        table = cli(f"enrich e.csv --measures {name} {flags}").table
        return table.set_index(list(table.columns[:-1]))[name].to_dict()

    return run


def test_weight_and_cost(measure):
    square = "source,target,n\na,b,10\nb,d,10\na,c,1\nc,d,1\n"
    for flag, between, beside in (("--weight n", "b", "c"), ("--cost 3", "c", "b")):
        betweenness = measure(square, flag, "betweenness")
        assert betweenness[between] > betweenness[beside] == 0


@pytest.mark.parametrize(
    ("content", "flags", "degrees"),
    [
        ("a::b\nb::c\n", "--separator ::", PATH),
        ("ann,bob\ncy,di\n", "--header --no-bipartite", {"cy": 1, "di": 1}),
        ("ann,bob\ncy,di\n", "--no-header", {"ann": 1, "bob": 1, "cy": 1, "di": 1}),
        ("p,q,r\nx,a,b\nx,b,c\n", "--source q --target 3 --header --no-bipartite", PATH),
        ("0,a,b\n1,b,c\n", "--source-column 2 --target-column 3", PATH),
        ("user,film\na,b\nb,c\n", "--no-bipartite", PATH),
        ("user,film\n1,1\n", "--bipartite", {("source", 1): 1, ("target", 1): 1}),
        (":START_ID,:END_ID,:TYPE\na,b,X\nb,c,Y\na,c,Z\n", "--types X,Y", PATH),
        ("source,target\na,b\nb,c\nc,1.2E+18\n", "--suspect-keys skip", PATH),
        ("source,target\na,1.2E+18\n", "--suspect-keys keep", {"a": 1, "1.2E+18": 1}),
    ],
)
def test_a_question_names_the_flag_that_answers_it(cli, measure, content, flags, degrees):
    assert measure(content, flags) == degrees
    error = cli("enrich e.csv --measures degree", code=2).err
    assert any(word in error for word in flags.split() if word.startswith("--"))


def test_encoding_reaches_every_file(cli):
    Path("e.csv").write_text("source,target\nJosé,b\nb,Zoë\nb,c\n", "cp1252")
    Path("n.csv").write_text("id,team\nJosé,é\nZoë,é\nb,é\nc,é\n", "cp1252")
    Path("x.csv").write_text("José,Zoë\n", "cp1252")
    line = "suggest e.csv --nodes n.csv --exclude x.csv --score jaccard"
    assert "--encoding" in cli(line, code=2).err
    table = cli(f"{line} --encoding cp1252").table
    assert pairs(table) == {("José", "c"), ("c", "José"), ("Zoë", "c"), ("c", "Zoë")}


@pytest.mark.parametrize(
    ("values", "flag", "answers"),
    [
        (("1,500", "2"), "--decimal", {"--decimal ,": "b", "--decimal .": "a"}),
        (("01/02/2024", "02/01/2024"), "--dayfirst", {"--dayfirst": "a", "--no-dayfirst": "b"}),
        (("01.02.2024", "02.01.2024"), "--dayfirst", {"--dayfirst": "a", "--no-dayfirst": "b"}),
    ],
)
def test_decimal_and_dayfirst_decide_which_value_is_larger(cli, values, flag, answers):
    Path("e.csv").write_text("source,target\nhub,a\nhub,b\nhub,c\n")
    Path("n.csv").write_text("id;x\na;{}\nb;{}\n".format(*values))
    assert flag in cli("enrich e.csv --nodes n.csv --measures degree").err
    for flags, larger in answers.items():
        line = f"suggest e.csv --nodes n.csv {flags} --score jaccard --sources c"
        assert pairs(cli(f"{line} --target-where 'x == x.max()'").table) == {("c", larger)}


def test_node_header(cli, measure):
    Path("n.csv").write_text("zed\nann\nbob\n")
    edges, linked = "source,target\nann,bob\n", {"ann": 1, "bob": 1}
    assert measure(edges, "--nodes n.csv --node-header") == linked
    assert measure(edges, "--nodes n.csv --no-node-header") == linked | {"zed": 0}
    assert "--node-header" in cli("enrich e.csv --nodes n.csv", code=2).err


def test_dismissed_holds_in_one_direction(cli):
    Path("e.csv").write_text("a::b\nb::c\n")
    Path("d.csv").write_text("who::whom\na::c\n")
    table = cli("suggest e.csv --separator :: --score jaccard --dismissed d.csv").table
    assert pairs(table) == {("c", "a")}


def test_each_context_file_gives_its_own_isolated_node_a_list(cli):
    edges, nodes = teams()
    edges[~edges.isin([0, 59]).any(axis=1)].to_csv("edges.csv", index=False)
    nodes[["id"]].to_csv("nodes.csv", index=False)
    nodes.loc[:29, ["id", "team"]].to_csv("ctx.low.csv", index=False)
    nodes.loc[30:, ["id", "team"]].to_csv("ctx.high.csv", index=False)
    files = "edges.csv --nodes nodes.csv --context ctx.low.csv,ctx.high.csv"
    table = cli(f"suggest {files} --sources 0,59 --k 3 --estimator logistic").table
    assert (table["source"] // 10 == table["target"] // 10).all() and len(table) == 6


def test_a_group_is_hidden_whole(cli):
    edges = teams()[0].iloc[:203]
    edges.assign(paper=[row // 7 for row in range(203)]).to_csv("edges.csv", index=False)
    line = "evaluate edges.csv --group paper --estimator logistic --json"
    assert cli(line).json["evaluation"]["hidden_links"] == 5 * 7  # and not a fifth of the rows
