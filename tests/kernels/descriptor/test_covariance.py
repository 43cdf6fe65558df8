import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import fractional_matrix_power

from fastanno.kernels.core.product import aligned_zeros
from fastanno.kernels.descriptor.covariance import OCTAVES, POWER, SIDE, add_products, fill_matrix_power, to_fixed_point
from fastanno.kernels.descriptor.feature_maps import new_maps


@given(st.integers(1, 40), st.integers(1, 2500))
def test_products_match_numpy(size, count):
    random = np.random.default_rng(size)
    features, channels, out = new_maps(40, count), random.permutation(40)[:size], aligned_zeros((SIDE, SIDE))
    features[:] = random.normal(size=features.shape) * random.choice([0, 1e-4, 1, 100], (40, 1))
    features[channels[0]] = 3  # the greatest sum for a length
    chosen, units = features[channels, :count].astype(float), np.empty(40, np.float32)
    add_products(features, units, channels, to_fixed_point(features, count, units), out)
    lengths = np.linalg.norm(chosen, axis=1)
    tolerance = 1e-4 + 3e-5 * np.sqrt(count)  # a constant channel's values are all rounded the same way
    assert (np.abs(np.tril(out[:size, :size] - chosen @ chosen.T)) <= tolerance * np.outer(lengths, lengths)).all()


@pytest.mark.parametrize("size", [1, 12, 18, 25, 33, 39, SIDE])
def test_the_root_is_its_polynomial_of_the_eigenvalues(size):
    vectors = np.random.default_rng(size).normal(size=(size, 60)) * np.geomspace(1, 0.01, size)[:, None]
    sums, out = aligned_zeros((SIDE, SIDE)), np.empty(size * (size + 1) // 2, np.float32)
    sums[:size, :size] = matrix = vectors @ vectors.T
    fill_matrix_power(sums, size, matrix.trace(), aligned_zeros((3, SIDE, SIDE)), out)
    values, axes = np.linalg.eigh(matrix / matrix.trace())
    roots = sum((1 - 2**-POWER) * 2 ** (-k * POWER) * (1 - (1 - values) ** 2**k) for k in range(OCTAVES + 1))
    np.testing.assert_allclose(out, (axes * roots @ axes.T)[np.tril_indices(size)], atol=1e-5)


def test_the_root_follows_scipys_power_up_to_a_constant():
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(12, 12)))[0]
    matrix = axes * np.geomspace(0.1, 1, 12) @ axes.T
    sums, out = aligned_zeros((SIDE, SIDE)), np.empty(78, np.float32)
    sums[:12, :12] = matrix
    fill_matrix_power(sums, 12, 1.0, aligned_zeros((3, SIDE, SIDE)), out)
    below = np.tril_indices(12)
    apart = below[0] != below[1]
    np.testing.assert_allclose(out[apart], fractional_matrix_power(matrix, POWER)[below][apart], atol=0.02)
