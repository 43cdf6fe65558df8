import numpy as np
import pytest

import fastanno
from fastanno.errors import InputError
from fastanno.kernels.emd.distance import normalise_signatures
from fastanno.models.emd import emd_matrix, nearest_signatures
from tests.signatures import degenerate_signatures, pot_matrix, random_signatures

each_kind = pytest.mark.parametrize("make", [random_signatures, degenerate_signatures])


def test_an_example_by_hand():
    distances = fastanno.emd_matrix([[[1, 50, 0, 0]]], [[[1, 50, 3, 4], [1, 65, 0, 0]], [[0, 9, 9, 9], [7, 50, 0, 0]]])
    np.testing.assert_allclose(distances, [[10, 0]], rtol=1e-6)


@each_kind
@pytest.mark.parametrize(("n", "m"), [(16, 16), (3, 16), (15, 2), (17, 8), (32, 32)])
def test_agrees_with_pot(make, n, m):
    a, b = make(1, 18, n), make(2, 25, m)
    np.testing.assert_allclose(emd_matrix(a, b), pot_matrix(a, b), rtol=5e-6, atol=1e-11)


@each_kind
@pytest.mark.parametrize("clusters", [2, 16, 32])
def test_is_a_metric(make, clusters):
    signatures = make(0, 80, clusters)
    distances = emd_matrix(signatures, signatures)
    assert distances.min() >= 0 and np.diag(distances).max() < 1e-12
    np.testing.assert_allclose(distances, distances.T, rtol=1e-6, atol=1e-12)
    assert (distances[:, None] <= (distances[:, :, None] + distances) * (1 + 1e-6) + 1e-12).all()


@each_kind
def test_order_splitting_and_scale_of_clusters_do_not_matter(make):
    a = make(0, 20, 8)
    same = np.concatenate([a[:, ::-1] * (3, 1, 1, 1), a], axis=1)
    assert np.diag(emd_matrix(a, same)).max() < 1e-10


def test_the_same_bits_in_any_batch_and_on_any_workers():
    a, b = random_signatures(1, 40, 6), random_signatures(2, 1100, 6)
    whole = emd_matrix(a, b, workers=1)
    assert (whole == emd_matrix(a[::-1], b, workers=3)[::-1]).all()
    assert (whole[:, 1050:1051] == emd_matrix(a, b[1050:1051])).all()


def test_no_signatures():
    some = random_signatures(0, 3)
    assert emd_matrix(some[:0], some).shape == (0, 3) and emd_matrix(some, some[:0]).shape == (3, 0)


def test_the_centre_of_a_cluster_without_mass_is_ignored():
    some = random_signatures(0, 3)
    some[:, 4, 0] = 0
    blank = some.copy()
    blank[:, 4, 1:] = np.nan, np.inf, -np.inf
    assert np.array_equal(emd_matrix(blank, some), emd_matrix(some, some))
    assert np.isnan(blank[:, 4, 1]).all()


def spoilt(where, value):
    signatures = random_signatures(0, 3)
    signatures[where] = value
    return signatures


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (spoilt(np.s_[1, 4, 0], -1), r"b\[1\] has a negative mass"),
        (spoilt(np.s_[2, :, 0], 0), r"b\[2\] has only zero masses"),
        (spoilt(np.s_[1, 4, 0], np.nan), r"b\[1\] holds nan"),
        (spoilt(np.s_[0, 4, 2], -np.inf), r"b\[0\] holds -inf"),
        (spoilt(np.s_[0, 4, 2], 1e305), "within ±1e"),
        (np.ones((2, 33, 4)), "the most is 32"),
        (np.ones((16, 4)), "shape"),
        (np.ones((2, 16, 3)), "shape"),
        (np.ones((2, 0, 4)), "shape"),
        (np.ones((2, 3, 4), complex), "real numbers"),
        ([[[1, 2, 3, 4]], [[1, 2]]], "real numbers"),
        ("photo.jpg", "real numbers"),
        (None, "real numbers"),
    ],
)
def test_bad_signatures_are_named(bad, message):
    with pytest.raises(InputError, match=message):
        emd_matrix(random_signatures(0, 2), bad)


@each_kind
@pytest.mark.parametrize("count", [0, 1, 10, 1000])
def test_nearest_is_exact_and_ties_go_to_the_earlier_row(make, count):
    rows = np.concatenate([make(0, 200)] * 2)
    queries = np.concatenate([rows[:5], make(1, 10)])
    distances = emd_matrix(queries, rows).astype(np.float32)
    expected = distances.argsort(axis=1, kind="stable")[:, :count]
    positions, nearest = nearest_signatures(normalise_signatures(queries), normalise_signatures(rows), count, workers=1)
    assert np.array_equal(positions, expected)
    assert np.array_equal(nearest, np.take_along_axis(distances, expected, axis=1))
