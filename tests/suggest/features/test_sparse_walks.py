import numpy as np
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from neolink.graph.links import Adjacency
from neolink.suggest.features import sparse_walks
from neolink.suggest.features.sparse_walks import Filter, Hop, Vectors

N = 25
SOURCES = np.arange(N, dtype=np.int32)
EVERY_PAIR = Adjacency.of(sp.csr_array(np.ones((N, N))))


@given(st.integers(0, 1000), st.floats(0.02, 0.6))
def test_pushing_and_pulling_equal_matrix_products(seed, density):
    matrix = 3 * sp.random_array((N, N), density=density, rng=seed, format="csr")
    hop, back, scratch = Hop.of(matrix), Hop.of(matrix.T.tocsr()), sparse_walks.new_scratch(N)
    scratch[-1] = 2**31 - 200  # The numbering must start again on the way.
    one = sparse_walks.push(Vectors.at(SOURCES), hop, SOURCES, 10**6, scratch)
    pushed = sparse_walks.look_up(
        sparse_walks.push(one, hop, SOURCES, 10**6, scratch), EVERY_PAIR, scratch
    )
    pulled = sparse_walks.pull(one, hop.scale, back, EVERY_PAIR, N, scratch)
    for channel in range(4):
        step = hop.scale[:, [channel]] * matrix.toarray()
        np.testing.assert_allclose(pushed[channel], (step @ step).ravel(), rtol=1e-4)
        np.testing.assert_allclose(pulled[channel], (step @ step).ravel(), rtol=1e-4)


def test_a_hub_is_subsampled_and_keeps_its_mass():
    hop = Hop.of(sp.csr_array((np.ones(1000), ([0] * 1000, range(1, 1001))), shape=(1001, 1001)))
    reached = sparse_walks.push(
        Vectors.at(SOURCES[:1]), hop, SOURCES[:1], 400, sparse_walks.new_scratch(1001)
    )
    assert (len(reached.nodes), reached.values[:, sparse_walks.COUNT].sum()) == (100, 1000)


def test_strongest_keeps_the_best_that_pass_the_filter():
    values = np.float32([[64, 32, 16, 8, 4, 2, 0]]).T.copy()
    vectors = Vectors(np.array([0, 7]), SOURCES[:7], values)
    tenant = np.int32([0, 0, 1, 0, 0, 0, 0])
    admitted = Filter(
        *Adjacency.from_pairs(SOURCES[:1], SOURCES[1:2], 7),
        tenant,
        tenant,
        np.arange(7, dtype=np.int32),
    )
    for count, expected in ((2, [3, 4]), (9, [3, 4, 5])):
        factor, scratch = np.ones(7, np.float32), sparse_walks.new_scratch(7)
        assert (
            sparse_walks.strongest(
                vectors, 0, factor, count, admitted, SOURCES[:1], scratch
            ).tolist()
            == expected
        )
