import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import fractional_matrix_power

from fastanno.kernels.core.product import aligned_zeros
from fastanno.kernels.descriptor.covariance import POWER, SIDE, add_products, fill_matrix_power
from fastanno.kernels.descriptor.feature_maps import new_maps


@given(st.integers(1, 40), st.integers(1, 2500))
def test_products_match_numpy(size, count):
    random = np.random.default_rng(size)
    features, channels, out = new_maps(40, count), random.permutation(40)[:size], aligned_zeros((SIDE, SIDE))
    features[:] = random.normal(size=features.shape)
    chosen = features[channels, :count].astype(float)
    add_products(features, channels, count, out)
    np.testing.assert_allclose(np.tril(out[:size, :size]), np.tril(chosen @ chosen.T), atol=5e-3)


def test_the_root_follows_scipys_power_up_to_a_constant():
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(12, 12)))[0]
    matrix = axes * np.geomspace(0.1, 1, 12) @ axes.T
    sums, out = aligned_zeros((SIDE, SIDE)), np.empty(78, np.float32)
    sums[:12, :12] = matrix
    fill_matrix_power(sums, 12, 1.0, aligned_zeros((3, SIDE, SIDE)), out)
    below = np.tril_indices(12)
    apart = below[0] != below[1]
    np.testing.assert_allclose(out[apart], fractional_matrix_power(matrix, POWER)[below][apart], atol=0.02)
