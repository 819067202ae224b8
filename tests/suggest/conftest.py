import pytest

import neolink as nl
from tests.suggest.graphs import social


@pytest.fixture(scope="package")
def graph():
    return nl.Graph.from_edges(social().map("node-{:03}".format))


@pytest.fixture(scope="package")
def model(graph):
    return nl.LinkPredictor().fit(graph)
