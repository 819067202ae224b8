import gzip
import io
import sys

import pandas as pd
import pytest

import neolink as nl
from neolink.files import FileWarning, parse_keys, read_pairs, read_tables

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = "source,target,weight,date\nAnn Lee,José,1.5,2024-02-13\nBob,Ann Lee,1200,2024-03-01\n"
SEMICOLONS = CLEAN.replace(",", ";")


def pairs(path, **options):
    return read_tables(path, **options).edges[["source", "target"]].to_numpy().tolist()


def assert_clean(path, **options):
    edges = read_tables(path, weight="weight", time="date", **options)
    table = edges.edges[["source", "target", edges.roles["weight"], edges.roles["time"]]]
    assert table.to_numpy().tolist() == [
        ["Ann Lee", "José", 1.5, pd.Timestamp("2024-02-13")],
        ["Bob", "Ann Lee", 1200, pd.Timestamp("2024-03-01")],
    ]


def dated(first, second):
    return CLEAN.replace("2024-02-13", first).replace("2024-03-01", second)


SAME = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": CLEAN.replace("\nBob", "\n  \n,,,\nBob") + ",,,\n\n",
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace("Ann Lee", '"Ann Lee"').replace(",", " \t "),
    "padding": CLEAN.replace("Ann Lee", '"Ann Lee"').replace(",", ", "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "capitals": CLEAN.replace("source,target,weight", "SOURCE ,Target,Weight"),
    "separator line": "sep=;\n" + SEMICOLONS,
    "decimal comma": SEMICOLONS.replace("1.5", "1,5").replace("1200", "1.200"),
    "thousands": CLEAN.replace("1200", '"1,200.0"'),
    "decomposed accent": CLEAN.replace("é", "e\u0301"),
    "joined files": CLEAN.replace("\nBob", "\nsource,target,weight,date\nBob"),
    "joined files with marks": CLEAN.replace("\nBob", "\n\ufeffsource,target,weight,date\nBob"),
    "underlined header": CLEAN.replace("date\n", "date\n------,------,------,----\n"),
    "Markdown": "".join(
        f"| {line.replace(',', ' | ')} |\n"
        for line in CLEAN.replace("date\n", "date\n:--,---,--:,---\n").splitlines()
    ),
    "comments": "# a, b\n" + CLEAN.replace("\nBob", "\n# w,x,y,z\nBob"),
    "banner": "# " * 200 + "\n" + CLEAN,
    "commented header": "# " + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "day first": dated("13/02/2024", "01/03/2024"),
    "month first": dated("2/13/2024", "3/1/2024"),
    "month names": dated("13 Feb 2024", "1 Mar 2024"),
    "year first": dated("2024/02/13", "2024/03/01"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_files_as_people_save_them_give_the_same_table(file, content):
    assert_clean(file(content))


@pytest.mark.parametrize("title", ["Edges from A to B\n\n", "Edges,,,\n", "Made,today\nBy,me\n\n"])
def test_a_title_is_skipped_and_named(file, title):
    with pytest.warns(FileWarning, match="above the table"):
        assert_clean(file(title + CLEAN))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert_clean("-")


@pytest.mark.parametrize(
    ("content", "cause", "option"),
    [
        (CLEAN.encode("cp1252"), "not utf-8", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), "not utf-8", {"encoding": "utf-16"}),
        (SEMICOLONS.replace("1.5", "1,500"), "'1,500' could be decimal", {"decimal": ","}),
        (CLEAN.replace(",", "~"), "separat", {"separator": "~"}),
    ],
)
def test_what_the_file_does_not_tell_takes_an_option(file, content, cause, option):
    with pytest.raises(nl.NeolinkError, match=cause):
        assert_clean(file(content))
    assert_clean(file(content), **option)


@pytest.mark.parametrize(
    "time", ["3/13/2024 1:05 PM", "2024-03-13T14:05:00+01:00[Europe/Berlin]", "13.03.2024 13:05"]
)
def test_times_of_day(file, time):
    graph = nl.read_edges(file(f"source,target,at\n1,2,{time}\n"), time="at")
    assert graph.edges["time"][0] == pd.Timestamp("2024-03-13T13:05Z").timestamp()


def test_an_ambiguous_date_matters_only_when_it_is_used(file):
    path = file(dated("01/02/2024", "03/04/2024"))
    assert nl.read_edges(path).n_edges == 2
    with pytest.raises(nl.NeolinkError, match=r"'01/02/2024'.*dayfirst"):
        nl.read_edges(path, time="date")
    assert read_tables(path, dayfirst=True).edges["date"].dt.month.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("1 2\n3 4\n", [1, 2]),
        ("1\t2\n3\t4\n5 6\n", [1, 2]),
        ("1 2 0,5\n3 4 1,5\n", [1, 2]),
        ("left,right\n1,2\n", [1, 2]),
        ("a,b\nb,c\n", ["a", "b"]),
        ("u1,i1\nu2,i2\n", ["u1", "i1"]),
        ("ann,bob,3\ncy,di,4\n", ["ann", "bob"]),
        ("left,right,weight\nann,bob,3\n", ["ann", "bob"]),
        ("#python,#java\n#java,#go\n", ["#python", "#java"]),
        ("weight,to,from\n1,b,a\n", ["a", "b"]),
        ("id,node_2,node_1\n1,b,a\n", ["a", "b"]),
        ("source_name,target_name,source,target\nx,y,a,b\n", ["a", "b"]),
        (",0,1\n0,5,6\n1,6,7\n", [5, 6]),
    ],
)
def test_headers_and_ends_are_told_from_the_content(file, content, first):
    assert pairs(file(content))[0] == first


@pytest.mark.parametrize("content", ["ann,bob\ncy,di\n", "from,to\nto,be\n", "x,1\n2,3\n"])
def test_a_doubtful_first_row_is_never_guessed(file, content):
    with pytest.raises(nl.NeolinkError, match="header=True or header=False"):
        pairs(file(content))
    assert len(pairs(file(content), header=True)) == 1
    assert len(pairs(file(content), header=False)) == 2


def test_columns_by_name_or_number(file):
    path = file("p,q,r\n1,2,3\n")
    with pytest.raises(nl.NeolinkError, match="'p', 'q', 'r'"):
        pairs(path)
    assert pairs(path, source="r", target="P") == pairs(path, source=3, target="1") == [[3, 1]]
    bare = file("1 2 5\n2 3 7\n")
    assert nl.read_edges(bare, weight="column3").edges["weight"].tolist() == [5, 7]
    assert nl.read_edges(bare, weight="weight").edges["weight"].tolist() == [5, 7]
    assert nl.read_edges(bare, time=3).edges["time"].tolist() == [5, 7]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("source,target,weight\n", "no edges"),
        (CLEAN + "Total,,1201.5,\n", "'target' has no key.*'Total'"),
        (CLEAN + "Cy,Di\n", "Line 4 has 2 cells"),
        ('source,weight,target\na,1,"b\nc,1,d\n', "never closed"),
        (CLEAN.replace("1.5", "lots"), "'lots'"),
        (CLEAN.replace("weight", "wieght"), "Did you mean 'wieght'"),
        (CLEAN.replace("Bob", "Bob\0"), "Line 3 holds a NUL"),
        (gzip.compress(CLEAN.encode())[:-9], "Cannot read"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(file, content, cause):
    with pytest.raises(nl.NeolinkError, match=rf"edges\.csv: .*{cause}"):
        read_tables(file(content), weight="weight")


@pytest.mark.parametrize("key", ["007", "NA", "null", "nan", "1.0", "+1", "-0", "0x1", str(2**64)])
def test_one_key_that_is_no_canonical_integer_makes_all_text(file, key):
    assert pairs(file(f"source,target\n7,8\n8,{key}\n")) == [["7", "8"], ["8", key]]


def test_integers_are_exact(file):
    big = 2**53 + 1
    graph = nl.read_edges(file(f"source,target\n{big},{big - 1}\n-5,0\n"))
    assert graph.keys.index.tolist() == [-5, 0, big - 1, big]


def test_keys_that_look_alike_stay_apart_and_are_pointed_out(file):
    with pytest.warns(FileWarning, match="'Bob' and 'bob'"):
        assert nl.read_edges(file("source,target\nBob,ann\nann,bob\n")).n_nodes == 3


def test_rows_swallowed_by_stray_quotes_are_pointed_out(file):
    with pytest.warns(FileWarning, match="spans several lines"):
        nl.read_edges(file('source,target\n"a,b\nc",d\n'))


def test_tables_keep_repeats_loops_and_types(file):
    edges = read_tables(
        file("from,to,n,ok,zip\n1,2,3,true,01\n1,2,,false,02\n2,2,4,true,03\n")
    ).edges
    assert edges.to_dict("list") == {
        "source": [1, 1, 2],
        "target": [2, 2, 2],
        "n": [3, None, 4],
        "ok": [True, False, True],
        "zip": ["01", "02", "03"],
    }


def test_typed_keys_and_pair_files_take_the_graphs_type(file):
    numbers = nl.read_edges(file("1 2\n2 3\n"))
    text = nl.read_edges(file("source,target\n1,2\n2,007\n"))
    assert parse_keys(numbers, ["1", "007", "9"]) == [1, "007", 9]
    assert parse_keys(text, ["1", "007"]) == ["1", "007"]
    later = file("source,target\n1,3\nnew,1\n")
    assert read_pairs(later, numbers).to_numpy().tolist() == [[1, 3], ["new", 1]]
    assert len(numbers.keys.find_pairs(read_pairs(later, numbers))[0]) == 1
    assert read_pairs(file("1 2\n"), text).to_numpy().tolist() == [["1", "2"]]


def test_a_pair_file_finds_keys_that_a_database_spells_decomposed(file):
    graph = nl.Graph.from_edges(pd.DataFrame({"source": ["Jose\u0301"], "target": ["x"]}))
    assert read_pairs(file("source,target\nJosé,x\n"), graph)["source"][0] == "Jose\u0301"


def test_zone_names_gaps_and_extreme_years_in_any_row(file):
    times = [
        "0001-01-01T00:00:00Z",
        "",
        "2024-05-10T10:30+02:00[Europe/Berlin]",
        "2024-05-10T10:30:00.500000001[Europe/Berlin]",
        "9999-12-31",
    ]
    rows = "".join(f"{row},{row + 1},{time}\n" for row, time in enumerate(times))
    path = file(f"source,target,at\n{rows}")
    expected = [-62135596800, -62135596800, 1715329800, 1715329800.5, 253402214400]
    assert nl.read_edges(path, time="at").edges["time"].tolist() == expected
    stored = read_tables(path, time="at").edges["at"]
    assert stored.dtype.kind == "M" and stored.isna().sum() == 1


def test_a_typed_whole_number_finds_its_key_with_or_without_a_point():
    for other in (2**53 + 1, 2.5):
        graph = nl.Graph.from_edges(pd.DataFrame({"source": [17.0], "target": [other]}))
        keys = parse_keys(graph, ["17", "17.0", str(other), "17.5"])
        assert keys == [17, 17, other, "17.5"]
