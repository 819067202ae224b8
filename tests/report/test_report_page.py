import itertools
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from neolink import NeolinkError
from neolink.report import report_nodes, shown_nodes
from neolink.report.bar_charts import best_methods
from tests.report.examples import HOSTILE, full_report, graph_of, report_of


def drawn(picture, name):
    return ElementTree.fromstring(picture._repr_svg_()).findall(f".//{{*}}{name}")


def test_pictures_are_valid_svg_with_the_tables_values():
    pictures = full_report(HOSTILE + "\0\x1b").pictures
    text = {name: [t.text.strip() for t in drawn(pictures[name], "text")] for name in pictures}
    assert text["evaluation"] == ["model", "0.400", HOSTILE, "0.200"]
    assert text["calibration"] == ["9 pairs", "10.00% expected", "20.00% found"]
    assert text["importance"] == ["Adamic-Adar", "75.0%", HOSTILE, "25.0%"]
    model, other = (float(bar.get("width")) for bar in drawn(pictures["evaluation"], "rect")[1:])
    assert model == pytest.approx(2 * other, abs=0.2)
    assert [p.get("d").count("M") for p in drawn(pictures["graph"], "path") if p.get("class")] == [
        1
    ]


def test_clusters_lie_apart_and_size_follows_the_centrality():
    stars = [(hub, hub + leaf) for hub in (0, 100, 200) for leaf in range(1, 30)]
    graph = graph_of([*stars, (0, 100), (100, 200)])
    clusters = graph.keys.index.to_series() // 100
    circles = drawn(report_of(graph, clusters=clusters).pictures["graph"], "circle")
    points = np.array([complex(float(c.get("cx")), float(c.get("cy"))) for c in circles])
    radii = np.array([float(c.get("r")) for c in circles])
    colours = np.array([c.get("fill") for c in circles])
    apart = abs(points - points[:, None]) - radii - radii[:, None]
    assert apart[~np.eye(len(points), dtype=bool)].min() > 0
    assert (radii > 2 * radii.min()).sum() == len(set(colours)) == 3
    for one, other in itertools.permutations(set(colours), 2):
        centre = points[colours == one].mean()
        assert (
            abs(points[colours == one] - centre).max()
            < abs(points[colours == other] - centre).min()
        )


@pytest.mark.parametrize("pairs", [[(1, 1)], [(1, 2)], [(1, 2), (3, 4), (5, 5)]])
def test_tiny_graphs_are_drawn(pairs):
    graph = graph_of(pairs)
    circles = drawn(report_of(graph).pictures["graph"], "circle")
    assert len({(c.get("cx"), c.get("cy")) for c in circles}) == graph.n_nodes
    assert all(0 < float(c.get("cx")) < 860 and 0 < float(c.get("cy")) < 660 for c in circles)


def test_a_neighbourhood_holds_only_what_its_node_may_see():
    nodes = pd.DataFrame({"tenant": ["a", "a", "a", "a", "b", None, "a"]})
    graph = graph_of([(end, middle) for end in (0, 1) for middle in range(2, 7)], nodes=nodes)
    graph = graph.with_rules(within="tenant", exclude=[(3, 0)], dismissed=[(0, 6)])
    suggestions = pd.DataFrame({"source": 0, "target": [1, 3, 4], "score": 0.5})
    page = report_of(graph, suggestions=suggestions).html
    data = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page, re.DOTALL)[1])
    entries = dict(zip(data["keys"], data["entries"], strict=True))
    seen = {
        key: "".join(sorted(data["names"][node] for node in entry["neighbours"]))
        for key, entry in entries.items()
    }
    assert seen == {"0": "26", "1": "236", "2": "01", "3": "1", "4": "", "5": "", "6": "01"}
    assert all(entries[key]["degree"] == len(names) for key, names in seen.items())
    assert [data["names"][node] for node in entries["0"]["suggested"]] == ["1"]
    assert entries["0"]["through"] == [0b11]


def test_the_same_graph_in_another_order_gives_the_same_page():
    pairs = np.random.default_rng(0).integers(0, 80, (300, 2))
    assert report_of(graph_of(pairs)).html == report_of(graph_of(pairs[::-1])).html


def test_only_sampled_nodes_that_get_lists_are_asked_for(monkeypatch):
    monkeypatch.setattr(shown_nodes, "MOST_SEARCHABLE", 2)
    graph = graph_of([("a", "x"), ("b", "x"), ("b", "y")], bipartite=True)
    assert report_nodes(graph).tolist() == [("source", "b")]


def test_a_large_graph_with_the_longest_names_stays_under_10_mb(tmp_path, monkeypatch):
    monkeypatch.setattr(
        shown_nodes, "MOST_DRAWN", 50
    )  # Quicker; the names are what fills the file.
    n = 30_000
    nodes = pd.DataFrame({"name": ["<" * 500] * n})
    graph = graph_of(np.random.default_rng(0).integers(0, n, (5 * n, 2)), nodes=nodes)
    report_of(graph, caption="name").save(path := tmp_path / "report.html")
    assert path.stat().st_size < 10_000_000
    assert "Search covers a sample" in path.read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"size": "degre"}, "Did you mean 'degree'"),
        ({"caption": "name"}, "no node property 'name'"),
        ({"clusters": pd.Series([0], index=["z"])}, "by the graph's keys"),
        ({"suggestions": pd.DataFrame({"source": [1], "target": [9], "score": [1]})}, "not in the"),
        ({"suggestions": [(1, 2)]}, "suggestions must be a pandas DataFrame"),
        ({"evaluation": {"ndcg": 1}}, "evaluation must be a pandas DataFrame"),
        ({"calibration": [0.5]}, "calibration must be a pandas DataFrame"),
    ],
)
def test_tables_that_do_not_fit_the_graph_are_refused(options, cause):
    with pytest.raises(NeolinkError, match=cause):
        report_of(graph_of([(1, 2)]), **options)


def test_a_model_that_loses_to_many_heuristics_is_still_shown():
    evaluation = pd.DataFrame({"ndcg": range(19)}, ["model", *"abcdefghijklmnopqr"]) / 20
    assert best_methods(evaluation).index.tolist() == [*"rqponmlkjih", "model"]
