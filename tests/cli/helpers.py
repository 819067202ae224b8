"""The command line in this process and as its own, and a small graph to run it on."""

import io
import json
import shlex
import subprocess
import sys
from typing import NamedTuple

import networkx as nx
import pandas as pd
import pytest

from tests.conftest import versions_to_test

PEOPLE = "--label Person --rel KNOWS --key id"
NEOLINK = [sys.executable, "-m", "neolink"]
on_one_version = pytest.mark.parametrize("server", versions_to_test()[:1], indirect=True)


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out), converters={"because": json.loads})


def start(line, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*NEOLINK, *shlex.split(line)], **pipes | options)


def teams():
    """Edges and nodes of six teams of ten, whose even members are active."""
    graph = nx.relaxed_caveman_graph(6, 10, 0.25, seed=1)
    edges = nx.to_pandas_edgelist(graph).sample(frac=0.8, random_state=0)
    edges = edges[edges["source"] != edges["target"]].sort_index()
    nodes = pd.DataFrame({"id": range(60)})
    nodes = nodes.assign(team="t" + (nodes["id"] // 10).astype(str), active=nodes["id"] % 2 == 0)
    return edges, nodes


def pairs(table):
    return set(zip(table["source"], table["target"], strict=True))
