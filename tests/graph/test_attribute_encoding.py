import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from neolink.graph.attribute_encoding import encode


def only(values, **options):
    (block,) = encode(pd.DataFrame({"x": pd.Series(values, **options)}))
    assert block.values.dtype == np.float32
    return block


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([1, np.inf, 3], float),
        ([1, None, 3], "Int64"),
        ([1, None, Decimal(3)], object),
        ([1, pd.NA, 3.0], object),
        ([1, np.nan, 3], "Sparse[float]"),
        (["1970-01-02", None, "1970-01-04T00:00:00Z"], None),
        ([datetime.date(1970, 1, 2), None, datetime.date(1970, 1, 4)], object),
        (pd.to_datetime(["1970-01-02", None, "1970-01-04"], utc=True), None),
        (pd.to_timedelta([1, None, 3], "D"), None),
    ],
)
def test_numbers_and_dates(values, dtype):
    block = only(values, dtype=dtype)
    assert block.kind == "number"
    np.testing.assert_array_equal(block.values, [[1], [np.nan], [3]])


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (["b", "a", None, "b ", "a"], None),
        (["b", "a", "", "b", "a"], "category"),
        (["b", 1, "once", "b", 1], object),
        ([True, False, None, True, False], "boolean"),
        ([True, False, None, True, False], object),
    ],
)
def test_categories(values, dtype):
    block = only(values, dtype=dtype)
    assert block.kind == "category"
    assert block.values.toarray().tolist() == [[0, 1], [1, 0], [0, 0], [0, 1], [1, 0]]


def test_columns_that_relate_no_nodes_are_dropped():
    nodes = pd.DataFrame({"id": [f"{n}-af-0c-9e" for n in range(50)], "one": 1, "same": "a"})
    assert encode(nodes.assign(empty=None, lists=[[]] * 50, name=nodes["id"] + " Smith")) == []
    assert encode(nodes.iloc[:0]) == []


def test_tags_weigh_rare_ones_more():
    block = only([["a", "b"], {"b", "a"}, "a", None, [], ["once", None]])
    assert (block.kind, block.terms) == ("tags", ["a", "b"])
    rows = block.values.toarray()
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), [1, 1, 1, 0, 0, 0], rtol=1e-6)
    assert rows[0, 1] > rows[0, 0]
    assert only([[1, 2], [2], [1, 2, 3]]).kind == "tags"


def test_text_in_any_script():
    texts = ["Graphs, trees and more", "no GRAPHS/here at all", "我喜欢图论", "图论很难", None]
    block = only([*texts, "мне нравится हिन्दी", "हिन्दी это Нравится!"])
    assert block.kind == "text"
    assert set(block.terms) == {"graphs", "图", "论", "нравится", "हिन्दी"}
    cosine = (block.values @ block.values.T).toarray()
    np.testing.assert_allclose(cosine[[0, 2, 5, 0, 4], [1, 3, 6, 2, 4]], [1, 1, 1, 0, 0], rtol=1e-6)


def test_embeddings():
    block = only([[3, 4], None, np.array([0.0, 2.0]), []])
    assert block.kind == "embedding"
    np.testing.assert_allclose(block.values, [[0.6, 0.8], [0, 0], [0, 1], [0, 0]])


def test_a_bag_of_words_is_the_same_block_however_it_is_stored():
    words = sp.random_array((80, 50), density=0.1, rng=0, format="csr") > 0
    dense = pd.DataFrame(words.toarray())
    tables = [
        dense,
        dense.astype(int).iloc[:, ::-1],
        pd.DataFrame.sparse.from_spmatrix(words * 1.0),
    ]
    results = [encode(table.assign(age=np.arange(80))) for table in tables]
    for bag, age in results:
        assert (bag.kind, age.kind) == ("tags", "number")
        assert (bag.values != results[0][0].values).nnz == 0
        assert bag.values.nnz == words.nnz


def test_a_signed_sparse_table_stays_sparse():
    signed = sp.random_array((80, 50), density=0.2, rng=0, format="csr")
    signed.data -= 0.5
    (block,) = encode(pd.DataFrame.sparse.from_spmatrix(signed))
    assert sp.issparse(block.values) and block.values.min() == 0


def test_many_dense_columns_are_an_embedding_whatever_their_units():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 40)))
    (block,), (rescaled,) = encode(table), encode(table * np.arange(1, 41) + 5)
    assert block.kind == "embedding"
    np.testing.assert_allclose(block.values, rescaled.values, atol=1e-5)


def test_import_is_light():
    code = "import sys, neolink.graph.attribute_encoding\n"
    code += "exit(bool({'sklearn', 'numba'} & {*sys.modules}))"
    subprocess.run([sys.executable, "-c", code], check=True)
