import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import fractional_matrix_power
from scipy.ndimage import gaussian_filter

from fastanno.kernels.core.product import aligned_zeros
from fastanno.kernels.descriptor.covariance import POWER, SIDE, add_products, put_root
from fastanno.kernels.descriptor.describe import WIDTH, describe, new_workspace
from fastanno.kernels.descriptor.feature_maps import halve, new_sheet
from fastanno.kernels.image.lab import lab_planes
from tests.naive import descriptor as naive


def random_photo(height, width, seed=0, blur=1.5):
    pixels = gaussian_filter(np.random.default_rng(seed).normal(size=(height, width, 3)), (blur, blur, 0))
    return (128 + pixels * (60 / pixels.std())).clip(0, 255).astype(np.uint8)


def described(photo, litter=0.0):
    height, width, _ = photo.shape
    work, out = new_workspace(height * width, width), np.empty(WIDTH, np.float32)
    for sheet in work:
        sheet.fill(litter)
    describe(work, photo.copy(), out)
    return out


@settings(max_examples=15)
@given(st.integers(32, 90), st.integers(32, 150), st.sampled_from([0, 1, 4]))
def test_the_descriptor_matches_its_naive_twin(height, width, blur):
    photo = random_photo(height, width, blur=blur)
    np.testing.assert_allclose(described(photo), naive.describe(lab_planes(photo)), atol=2e-3)


@pytest.mark.parametrize("shape", [(128, 192), (32, 768), (32, 3300), (768, 32), (33, 39), (71, 37)])
def test_what_the_workspace_held_does_not_matter(shape):
    photo = random_photo(*shape)
    assert np.array_equal(described(photo), described(photo, litter=np.nan))


def test_a_mirror_image_has_the_same_descriptor():
    photo = random_photo(64, 100)
    change = described(photo) - described(photo[:, ::-1])
    assert np.linalg.norm(change) < 0.3 * np.linalg.norm(described(photo) - described(random_photo(64, 100, seed=1)))


@pytest.mark.parametrize("colour", [(0, 0, 0), (255, 255, 255), (0, 0, 255)])
def test_a_flat_photo_is_finite_and_has_no_grain(colour):
    out = described(np.full((40, 50, 3), colour, np.uint8))
    assert np.isfinite(out).all() and out[-1] == 0


def test_only_noise_has_grain():
    assert described(random_photo(128, 192, blur=0))[-1] > 2 and described(random_photo(128, 192, blur=3))[-1] == 0


def test_halving_by_eye():
    source, out = new_sheet(1, 16), new_sheet(1, 4)
    source[0, :16] = np.outer([0, 8, 0, 0], [8, 0, 0, 16]).ravel()
    halve(source, 4, 4, new_sheet(1, 4), out)
    assert out[0, :4].tolist() == np.outer([3, 1], [4, 8]).ravel().tolist()


@given(st.integers(1, 40), st.integers(1, 2500))
def test_products_match_numpy(size, count):
    random = np.random.default_rng(size)
    features, planes, out = new_sheet(40, count), random.permutation(40)[:size], aligned_zeros((SIDE, SIDE))
    features[:] = random.normal(size=features.shape)
    chosen = features[planes, :count].astype(float)
    add_products(features, planes, count, out)
    np.testing.assert_allclose(np.tril(out[:size, :size]), np.tril(chosen @ chosen.T), atol=5e-3)


def test_the_root_follows_scipys_power_up_to_a_constant():
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(12, 12)))[0]
    matrix = axes * np.geomspace(0.1, 1, 12) @ axes.T
    sums, out = aligned_zeros((SIDE, SIDE)), np.empty(78, np.float32)
    sums[:12, :12] = matrix
    put_root(sums, 12, 1.0, aligned_zeros((3, SIDE, SIDE)), out)
    below = np.tril_indices(12)
    apart = below[0] != below[1]
    np.testing.assert_allclose(out[apart], fractional_matrix_power(matrix, POWER)[below][apart], atol=0.02)
