import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.scoring.votes import equal_votes, weighted_votes


def election(seed, k):
    """Dense labels with a last, empty row for −1; voters; and the kernels' last four arguments."""
    random = np.random.default_rng(seed)
    labels = random.random((30, 12)) < random.random(12)
    sparse, floor = csr_array(labels), np.full(12, 1e-5, np.float32)
    arguments = frozen(sparse.indptr), frozen(sparse.indices), floor, np.empty((6, 12), np.float32)
    return np.vstack([labels, np.zeros(12, bool)]), frozen(random.integers(-1, 30, (6, k))), arguments


@given(seed=st.integers(0, 999), k=st.integers(1, 40))
def test_equal_votes_are_shares_that_never_tie(seed, k):
    labels, voters, arguments = election(seed, k)
    equal_votes(voters, *arguments)
    out, shares = arguments[-1], labels[voters].mean(axis=1).astype(np.float32)
    np.testing.assert_allclose(out, np.maximum(shares, 1e-5), rtol=1e-5)
    assert out.max() <= 1 and (out >= shares)[shares < 1].all()
    for row, voted in zip(out, shares > 0, strict=True):
        assert len(set(row[voted])) == voted.sum()


@given(seed=st.integers(0, 999), k=st.integers(1, 40))
def test_weighted_votes_are_a_product(seed, k):
    labels, voters, arguments = election(seed, k)
    weights = np.linspace(1, 0.1, k, dtype=np.float32)
    weighted_votes(voters, weights, *arguments)
    np.testing.assert_allclose(arguments[-1], weights @ labels[voters] + 1e-5, rtol=1e-5)
