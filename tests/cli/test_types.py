"""A column of types, on the command line."""

from pathlib import Path

import pandas as pd

import neolink as nl
from neolink.errors import InputError
from neolink.jobs import evaluation_job
from tests.cli.helpers import on_one_version, pairs

LOG = "from,to,what,stars\na,b,buy,5\nb,c,buy,4\nb,d,buy,4\nb,e,buy,5\na,c,view,\na,d,buy,1\n"


def test_only_what_is_of_the_type_and_meets_the_condition_is_a_link(cli):
    Path("log.csv").write_text(LOG)
    line = "suggest log.csv --type what --rel buy --rel-where 'stars > 3' --score jaccard"
    result = cli(f"{line} --sources a")
    assert pairs(result.table) == {("a", "c"), ("a", "e")}
    assert "left out: 1 edges that fail rel_where" in result.err
    options = {"type": "what", "rel": "buy", "rel_where": "stars > 3", "score": "jaccard"}
    summary = nl.run("log.csv", **options, sources="a", measures=None, scores=None)
    assert pairs(summary.tables["suggestions"]) == pairs(result.table)


def test_max_per_takes_a_column_of_the_node_table(cli):
    Path("e.csv").write_text("source,target\na,b\nb,c\nb,d\nb,e\n")
    Path("n.csv").write_text("id,category,age\nc,x,1\nd,x,2\ne,y,3\n")
    line = "suggest e.csv --nodes n.csv --properties age --score jaccard --sources a"
    assert pairs(cli(f"{line} --max-per category=1").table) == {("a", "c"), ("a", "e")}
    options = {"score": "jaccard", "sources": "a", "measures": None, "scores": None}
    summary = nl.run(nl.read_edges("e.csv", nodes="n.csv"), max_per={"category": 1}, **options)
    assert pairs(summary.tables["suggestions"]) == {("a", "c"), ("a", "e")}


def test_similar_reaches_run_and_suggest(cli):
    Path("e.csv").write_text("user,item\nann,x\nann,y\nbob,x\nbob,y\ncy,z\ncy,x\n")
    for command in ("run", "suggest"):
        line = f"{command} e.csv --score rp3beta --similar 1"
        assert "--out-similar" in cli(line, code=2).err
        cli(f"{line} --out-similar {command}.csv")
        assert pairs(pd.read_csv(f"{command}.csv")) == {("x", "y"), ("y", "x"), ("z", "x")}


@on_one_version
def test_a_typed_file_is_loaded_and_a_later_one_is_read_by_the_flags(
    cli, cypher, neo4j_env, monkeypatch
):
    Path("log.csv").write_text(LOG)
    load = "load log.csv --type what --label Person --key id --write"
    assert "5 'buy', 1 'view'" in " ".join(cli(load).out.split())
    cli(load)
    counts = cypher("MATCH ()-[r]->() RETURN type(r) AS type, count(*) AS n ORDER BY type")
    assert counts == [{"type": "buy", "n": 5}, {"type": "view", "n": 1}]

    def stop(suggester, graph, hidden, **options):  # Training would only take time.
        raise InputError(f"hidden: {hidden.to_numpy().tolist()}")

    monkeypatch.setattr(evaluation_job, "judge", stop)
    Path("later.csv").write_text("source::target::what\na::e::buy\nc::é::view\n", "utf-16")
    flags = "--hidden later.csv --separator :: --encoding utf-16 --type what"
    assert (
        "hidden: [['a', 'e']]" in cli(f"evaluate --label Person --rel buy --key id {flags}", 2).err
    )
