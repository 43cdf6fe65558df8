import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.special import log_softmax

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.scoring.gaussian import Training, gaussian_log_sums
from tests.naive.kde import log_posteriors


def collection(photos, values, words, offset=0.0):
    random = np.random.default_rng(photos)
    labels = random.random((photos, words)) < 0.1
    labels[random.integers(photos, size=words), np.arange(words)] = True
    return (offset + random.standard_t(5, (photos, values))).astype(np.float32), labels


def assert_accurate(queries, points, labels, bandwidth):
    by_photo = csr_array(labels)
    by_word = by_photo.tocsc()
    lists = (a.astype(np.int32) for a in (by_photo.indptr, by_photo.indices, by_word.indptr, by_word.indices))
    half_squares = (np.square(points, dtype=float).sum(axis=1) / 2).astype(np.float32)
    training = Training(*map(frozen, (points, half_squares, *lists)))
    found = log_softmax(gaussian_log_sums(queries, training, float(bandwidth)).astype(float), axis=1)
    squares = np.array([np.square(query - points).sum(axis=1) for query in queries])
    expected = log_posteriors(-squares / (2 * bandwidth**2), labels)
    assert (np.abs(found - expected) <= np.maximum(1e-3, 2.5e-7 * np.abs(expected))).all()


@given(st.integers(1, 70), st.integers(1, 140), st.integers(1, 40), st.integers(1, 140))
def test_any_shape(photos, values, words, queries):
    points, labels = collection(photos, values, words)
    assert_accurate(np.random.default_rng(1).normal(size=(queries, values)), points, labels, 1)


@pytest.mark.parametrize("values", [2, 12, 108, 768])
@pytest.mark.parametrize("reach", [1, 10, 16, 26, 35, 41, 48, 500])
def test_queries_near_training_rows_where_the_product_cancels(values, reach):
    """`reach` is how many bandwidths the rows lie from the origin."""
    points, labels = collection(100, values, 30, offset=20)
    queries = points[:64] + np.random.default_rng(1).normal(0, 0.3, (64, values))
    assert_accurate(queries, points, labels, 20 * np.sqrt(values) / reach)


@pytest.mark.parametrize("distance", [10, 45, 55, 80, 1e4])
def test_a_word_whose_photos_are_all_far_away(distance):
    points, labels = collection(60, 12, 5)
    points[labels[:, 0], 0] += distance
    assert_accurate(np.random.default_rng(1).normal(0, 0.2, (9, 12)), points, labels, 1)


@pytest.mark.parametrize("distance", [30, 1e3, 1e5])
def test_a_query_far_from_every_photo(distance):
    points, labels = collection(60, 12, 5)
    assert_accurate(distance + np.random.default_rng(1).normal(size=(9, 12)), points, labels, 1)
