import csv
import json
import sys

import numpy as np
import pandas as pd
import pytest

import neolink as nl
from neolink.files import check_output, write_table

TABLE = pd.DataFrame(
    {"source": [2**53 + 1, 2], "target": ['a,"b"\nc', "é"], "score": [1 / 3e9, 0.5]}
)
READERS = {
    "csv": lambda path: pd.read_csv(path, engine="pyarrow"),
    "CSV.gz": lambda path: pd.read_csv(path, engine="pyarrow"),
    "tsv": lambda path: pd.read_csv(path, sep="\t", engine="pyarrow"),
    "parquet": pd.read_parquet,
    "jsonl": lambda path: pd.DataFrame(map(json.loads, path.read_bytes().splitlines())),
}


@pytest.mark.parametrize("suffix", READERS)
def test_chunks_are_written_exactly(tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    assert write_table(path, iter([TABLE[:0], TABLE[:1], TABLE[1:]])) == (2, 0)
    pd.testing.assert_frame_equal(READERS[suffix](path), TABLE, check_exact=True)


@pytest.mark.parametrize("suffix", READERS)
def test_a_failure_midway_leaves_the_old_file(file, suffix):
    def chunks():
        yield TABLE
        raise KeyboardInterrupt

    path = file("old", f"out.{suffix}")
    with pytest.raises(KeyboardInterrupt):
        write_table(path, chunks())
    assert [other.read_text() for other in path.parent.iterdir()] == ["old"]


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("keys", [[2**53 + 1, -2], ["=1+1", "é, 7"], ['a"\\\n', "b"]])
def test_lists_of_keys_read_back(tmp_path, suffix, keys):
    table = pd.DataFrame({"target": keys[0], "because": [[], keys, keys[1:], []]})
    path = tmp_path / f"out.{suffix}"
    assert write_table(path, [table[:1], table[1:]]).rows == 4
    parse = list if suffix in ("parquet", "jsonl") else json.loads
    assert list(map(parse, READERS[suffix](path).because)) == table.because.tolist()


def test_lists_of_mixed_keys_are_text_like_the_targets(tmp_path):
    table = pd.DataFrame({"target": ["a", "b"], "because": [[1], [2, "c"]]})
    write_table(tmp_path / "out.parquet", [table[:1], table[1:]])
    assert list(map(list, pd.read_parquet(tmp_path / "out.parquet").because)) == [["1"], ["2", "c"]]


def test_formulas_are_escaped_and_counted(tmp_path):
    runs = ["=1+1", "@SUM(1)", "+A1", "-2+3", "\t=1", "-cmd|x"]
    harmless = ["@ann", "@zoë_1", "-5", "+4915", "-1.5e3", "a=b", "007"]
    table = pd.DataFrame({"x": -1.5}, index=pd.Index(runs + harmless, name="key"))
    path = tmp_path / "out.csv"
    assert write_table(path, table).escaped == len(runs)
    with path.open(encoding="utf-8", newline="") as rows:
        assert [row[0] for row in csv.reader(rows)] == ["key", *(f"'{k}" for k in runs), *harmless]
    assert write_table(tmp_path / "out.parquet", table).escaped == 0


def test_standard_output_and_a_label_key_index(capsys):
    index = pd.MultiIndex.from_tuples([("User", 1), ("Item", "a")], names=["label", "key"])
    table = pd.DataFrame({"distance": [np.inf, 2.5]}, index=index)
    write_table("-", table)
    assert capsys.readouterr().out == "label,key,distance\nUser,1,inf\nItem,a,2.5\n"
    write_table("-", table[:1], "jsonl")
    assert json.loads(capsys.readouterr().out) == {"label": "User", "key": "1", "distance": None}


def test_an_empty_table_keeps_its_header(capsys):
    write_table("-", TABLE[:0])
    assert capsys.readouterr().out == "source,target,score\n"


def test_a_terminal_gets_no_control_codes(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout.buffer, "isatty", lambda: True)
    write_table("-", pd.DataFrame({"key": ["\x1b[2J"]}))
    assert capsys.readouterr().out == "key\n\\u001b[2J\n"


def test_the_path_is_checked_before_work(tmp_path):
    with pytest.raises(nl.NeolinkError, match=r"end its name in \.csv"):
        check_output(tmp_path / "out.xlsx")
    with pytest.raises(nl.NeolinkError, match="no folder"):
        check_output(tmp_path / "missing" / "out.csv")
