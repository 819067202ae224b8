import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import neolink as nl
from neolink.suggest.model_file_upgrades import FORMAT
from tests.suggest.graphs import frame, social


class Homemade(LogisticRegression):
    pass


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    model.save(path := tmp_path_factory.mktemp("models") / "friends.model")
    return path


def rewritten(path, folder, **changes):
    with np.load(path) as arrays:
        np.savez(folder / "changed.npz", **{**arrays, **changes})
    return folder / "changed.npz"


def test_a_loaded_model_gives_the_same_answers_on_a_later_snapshot(model, saved):
    later = nl.Graph.from_edges(social(350).map("node-{:03}".format))
    loaded = nl.LinkPredictor.load(saved)
    table = loaded.suggest(later)
    pd.testing.assert_frame_equal(table, model.suggest(later), check_exact=True)
    unlisted = [("node-001", "node-349"), ("node-200", "node-300")]
    assert loaded.predict(later, unlisted).tolist() == model.predict(later, unlisted).tolist()
    assert table.source.nunique() == 350
    assert loaded.quality_ == model.quality_


def test_a_file_of_format_1_still_gives_its_scores():
    folder = Path(__file__).parent / "format-1"
    graph = nl.read_edges(folder / "edges.csv", directed=True, time="time", weight="weight")
    expected = pd.read_csv(folder / "scores.csv")
    model = nl.LinkPredictor.load(folder / "model")
    np.testing.assert_allclose(model.predict(graph, expected), expected.score, rtol=1e-3)
    assert set(model.feature_importances_.index) <= set(model.explain(graph, expected).columns)


def test_a_file_of_format_2_still_gives_its_scores():
    folder, node = Path(__file__).parent / "format-2", np.arange(150)
    nodes = pd.DataFrame({"age": node % 37, "team": [f"team {each % 7}" for each in node]})
    graph = nl.Graph.from_edges(pd.read_csv(folder / "edges.csv"), time="time", nodes=nodes)
    graph = graph.with_context("WORKS_AT", frame(enumerate(node % 11)))
    model, expected = nl.LinkPredictor.load(folder / "model"), pd.read_csv(folder / "scores.csv")
    np.testing.assert_allclose(model.predict(graph, expected), expected.score, rtol=1e-3)
    assert set(model.feature_importances_.index) <= set(model.explain(graph, expected).columns)


def test_a_file_of_format_3_still_gives_its_lists():
    folder = Path(__file__).parent / "format-3"
    graph = nl.Graph.from_edges(pd.read_csv(folder / "edges.csv"), bipartite=True, time="time")
    brands = frame((item, f"brand {item % 6}") for item in range(60)).assign(source_label="target")
    expected = pd.read_csv(folder / "lists.csv")
    model = nl.LinkPredictor.load(folder / "model")
    lists = model.suggest(graph.with_context("BRAND", brands), 5, sources=range(4))
    pd.testing.assert_frame_equal(lists[expected.columns], expected, rtol=1e-3)


def test_the_file_holds_no_keys(saved):
    with zipfile.ZipFile(saved) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"common neighbours" in content
    assert b"node-" not in content


def test_a_graph_of_another_kind_is_refused(saved):
    with pytest.raises(nl.NeolinkError, match=r"is undirected, and this one is directed"):
        nl.LinkPredictor.load(saved).suggest(nl.Graph.from_edges(social(30), directed=True))


def test_a_graph_without_what_the_model_learned_from_is_refused():
    edges, nodes = social(30).assign(w=1), pd.DataFrame({"age": range(30)})
    model = nl.LinkPredictor().fit(nl.Graph.from_edges(edges, weight="w", nodes=nodes))
    with pytest.raises(nl.NeolinkError, match=r"weights.* and the attributes 'age'"):
        model.suggest(nl.Graph.from_edges(edges))


@pytest.mark.parametrize("damage", ["missing", "text", "cut", "pickle", "shape"])
def test_a_bad_file_is_named(damage, saved, tmp_path):
    path = tmp_path / "changed.npz"
    if damage in ("text", "cut"):
        path.write_bytes(b"source,target" if damage == "text" else saved.read_bytes()[:900])
    elif damage != "missing":
        inner = np.array([print], object) if damage == "pickle" else np.zeros((2, 2))
        rewritten(saved, tmp_path, **{"scorer.inner": inner})
    with pytest.raises(nl.NeolinkError, match=r"changed\.npz"):
        nl.LinkPredictor.load(path)


def test_a_file_with_any_byte_changed_or_cut_is_refused_or_unharmed(model, graph, saved, tmp_path):
    whole, rng, path = saved.read_bytes(), np.random.default_rng(0), tmp_path / "changed"
    expected, refused = model.suggest(graph, sources=["node-007"]), 0
    # Half of the places are in the zip's directory, which no checksum covers.
    for place in [*rng.integers(len(whole), size=100), *len(whole) - rng.integers(1, 1900, 100)]:
        changed = bytes([whole[place] ^ 1 << rng.integers(8)])
        middle = [changed, changed, b""][place % 3]
        path.write_bytes(whole[:place] + middle + whole[place + 1 :] * bool(place % 7))
        try:
            loaded = nl.LinkPredictor.load(path)
        except nl.NeolinkError as error:
            refused += "is damaged" in str(error) and "\n" not in str(error)
        else:
            pd.testing.assert_frame_equal(loaded.suggest(graph, sources=["node-007"]), expected)
    assert refused > 120


def test_any_array_with_wrong_contents_is_refused(saved, tmp_path):
    with np.load(saved) as stored:
        arrays = {name: stored[name] for name in stored if name.startswith(("scorer", "calib"))}
    for name, array in arrays.items():
        wrong = [np.zeros((2, 2, 2))]
        if array.ndim:
            wrong += [array * np.nan, np.full_like(array, 1e30), array[:0], array.astype(str)]
        for each in wrong:
            with pytest.raises(nl.NeolinkError, match="is damaged"):
                nl.LinkPredictor.load(rewritten(saved, tmp_path, **{name: each}))


@pytest.mark.parametrize(
    ("part", "name", "value"),
    [
        ("config", "shortlist_size", 0),
        ("config", "visits", 1.5),
        ("config", "longest_walk", 10**5),
        ("config", "kind", "a\nb"),
        ("config", "context", [[]]),
        ("config", "typed_walks", [["item neighbours"]]),
        ("config", "event_types", [1]),
        ("quality", "model", "good"),
        ("settings", "estimator", "forest"),
        ("importances", "target degree", "much"),
        ("features", "scorer", []),
        (None, "heuristic", "luck"),
        (None, "offset", None),
        (None, "format", "1"),
    ],
)
def test_a_header_with_wrong_contents_is_refused(part, name, value, saved, tmp_path):
    with np.load(saved) as arrays:
        header = json.loads(arrays["neolink"].tobytes())
    (header[part] if part else header)[name] = value
    text = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with pytest.raises(nl.NeolinkError, match="is damaged"):
        nl.LinkPredictor.load(rewritten(saved, tmp_path, neolink=text))


def test_a_newer_format_asks_for_an_upgrade(saved, tmp_path):
    header = np.frombuffer(json.dumps({"format": FORMAT + 1}).encode(), np.uint8)
    with pytest.raises(nl.NeolinkError, match="Upgrade"):
        nl.LinkPredictor.load(rewritten(saved, tmp_path, neolink=header))


def test_an_estimator_with_code_of_its_own_is_not_saved(tmp_path):
    model = nl.LinkPredictor(Homemade()).fit(nl.Graph.from_edges(social(60)))
    with pytest.raises(nl.NeolinkError, match="Homemade"):
        model.save(tmp_path / "model")
    assert list(tmp_path.iterdir()) == []
