import inspect
import re
from dataclasses import fields
from pathlib import Path

import pytest

from neolink.cli.commands import COMMANDS, parse
from neolink.files import read_tables
from neolink.jobs.call_options import CallOptions
from neolink.jobs.definition.job_options import Definition
from neolink.jobs.nightly_run import run_stages


def flags_of(cli, command):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", cli(f"{command} --help").out))


def test_every_python_keyword_of_the_job_is_a_flag(cli):
    keywords = {field.name for field in fields(Definition)}
    for function in (run_stages, CallOptions, read_tables):
        keywords |= inspect.signature(function).parameters.keys()
    keywords -= {"db", "path", "options", "outputs", "keep", "all_columns", "progress", "client"}
    keywords -= {"is_run", "all_sources", "once"}  # The command decides these.
    assert {f"--{name.replace('_', '-')}" for name in keywords} <= flags_of(cli, "run")


def test_the_manual_names_every_command_and_flag(cli):
    manual = (Path(__file__).parents[2] / "docs/cli.md").read_text()
    named = set(re.findall(r"--[a-z][a-z-]*", manual))
    for command in COMMANDS:
        assert f"`{command}" in manual
        assert {flag for flag in flags_of(cli, command) if not flag.startswith("--no-")} <= named


def test_lists_and_parameters():
    line = ["run", "--rel", 'A, "B,C"', "--rel=D", "--params", "age=3", "--params", "zip=007"]
    _, args = parse([*line, "--params", '{"on": [true]}', "--no-directed"])
    assert args.rel == ["A", "B,C", "D"]
    assert dict(args.params) == {"age": 3, "zip": "007", "on": [True]}
    assert args.directed is False


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("sugest", "Did you mean 'suggest'"),
        ("suggest edges.csv --min-scor 1", "'--min-score'"),
        ("suggest edges.csv --k ten", "--k"),
        ("suggest edges.csv --k 10001", "from 1 to 10,000"),
        ("suggest edges.csv --min-score 2", "probability"),
        ("suggest edges.csv --n-jobs 0", "n_jobs"),
        ("suggest edges.csv --random-state -1", "whole number"),
        ("suggest edges.csv --score jacard", "'jaccard'"),
        ("suggest edges.csv --score jaccard --estimator knn", "not both"),
        ("suggest edges.csv --score jaccard --sources 1,99", "example 99"),
        ("suggest edges.csv --sources-file none.txt", "none.txt"),
        ("suggest edges.csv --model edges.csv", "not a neolink model"),
        ("suggest edges.csv --write", "neolink load"),
        ("suggest edges.csv --label Person", "--label is for Neo4j"),
        ("suggest edges.csv --out - --json", "--json"),
        ("suggest edges.csv --within team", "--nodes"),
        ("suggest edges.csv --nodes nodes.csv --source-where activ", "team, active"),
        ("suggest edges.csv --nodes nodes.csv --source-where team", "not a condition"),
        ("suggest edges.csv --nodes nodes.csv --properties teem", "'team'"),
        ("suggest edges.csv nodes.csv", "too many arguments"),
        ("suggest missing.csv", "missing.csv"),
        ("suggest", "Give an edge file, or"),
        ("suggest --label A --rel B --nodes nodes.csv", "--nodes is for an edge file"),
        ("suggest --label A --rel B --bipartite", "--target-label"),
        ("classify edges.csv --target team", "--nodes"),
        ("enrich edges.csv --measures pagerang", "'pagerank'"),
        ("enrich edges.csv --measures degree --scores jaccard", "--out-relationships"),
        ("enrich edges.csv --measures none --scores none", "nothing to do"),
        ("classify edges.csv", "--target"),
        ("report edges.csv --out report.pdf", ".html"),
        ("query sugestions", "'suggestions'"),
        ("query suggestions 42", "NAME=VALUE"),
        ("local restart", "'start'"),
        # These name no file that exists, so they are refused before the read.
        ("suggest missing.csv --out no/folder.csv", "no folder"),
        ("suggest missing.csv --out lists.xlsx", ".parquet"),
        ("suggest missing.csv --save-model no/model", "no folder"),
        ("suggest missing.csv --estimator nn", "'knn'"),
        ("cluster missing.csv --estimator means", "'kmeans'"),
    ],
)
def test_a_mistake_gets_one_line(cli, line, said):
    assert said in cli(line, code=2).err


@pytest.mark.parametrize("out", ["edges.csv", "./nodes.csv", "a.csv --out-nodes a.csv"])
def test_no_output_replaces_an_input_or_another_output(cli, out):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    cli(f"run edges.csv --nodes nodes.csv --out {out}", code=2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("run --help", 0),
        ("run --password s3cret --help", 0),
        ("--password=s3cret run", 2),
        ("run --pasword s3cret", 2),
        ("run --pasword=s3cret", 2),
        ("run edges.csv --password half s3cret", 2),
        ("run neo4j://neo4j:s3cret@127.0.0.1", 2),
        ("run --label A --rel B --env-file neo4j://neo4j:s3cret@127.0.0.1 --json", 2),
        ("neo4j://neo4j:s3cret@127.0.0.1", 2),
    ],
)
def test_no_output_holds_a_password(cli, monkeypatch, line, code):
    monkeypatch.setenv("NEO4J_PASSWORD", "s3cret")
    result = cli(line, code)
    assert "s3cret" not in result.out + result.err


def test_queries_are_listed_and_printed_without_a_server(cli):
    assert "suggestions" in [row["query"] for row in cli("query --json").json]
    text = cli("query suggestions --label Buyer --rel BOUGHT --key no --target-label Item").out
    assert "(u:Buyer {no: $key})" in text and "Person" not in text
