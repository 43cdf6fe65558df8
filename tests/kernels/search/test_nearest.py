import faiss
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastanno.kernels.search.nearest import nearest_rows, smallest
from tests.naive import guo

sizes = {"seed": st.integers(0, 999), "photos": st.integers(1, 200), "count": st.integers(0, 210)}


@given(**sizes)
def test_smallest_is_a_stable_sort(seed, photos, count):
    distances = np.random.default_rng(seed).choice([-0.0, 0.0, 0.5, 1, 3, np.inf], (3, photos))
    np.testing.assert_array_equal(smallest(distances, count), guo.nearest(distances, count))


@given(values=st.integers(1, 70), **sizes)
def test_l1_matches_the_naive_version_ties_included(seed, photos, count, values):
    rows = np.random.default_rng(seed).integers(-2, 3, (photos + 3, values)).astype(np.float32)
    expected = guo.nearest(guo.l1(rows[:3], rows[3:]), count)
    np.testing.assert_array_equal(nearest_rows(rows[:3], rows[3:], count), expected)


@pytest.mark.parametrize("euclidean", [False, True])
def test_rows_agree_with_faiss(euclidean):
    rows = np.random.default_rng(0).random((3010, 64), np.float32)
    squares, expected = faiss.knn(rows[:10], rows[10:], 8, faiss.METRIC_L2 if euclidean else faiss.METRIC_L1)
    positions, distances = nearest_rows(rows[:10], rows[10:], 8, euclidean=euclidean)
    np.testing.assert_array_equal(positions, expected)
    np.testing.assert_allclose(distances**2 if euclidean else distances, squares, rtol=1e-5)
