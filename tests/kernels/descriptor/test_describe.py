import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from fastanno.kernels.descriptor.describe import fill_descriptors, new_workspace
from fastanno.kernels.descriptor.layout import WIDTH
from fastanno.kernels.image.groups import PHOTOS_A_CALL
from fastanno.kernels.image.lab import to_lab
from tests.naive import descriptor as naive


def random_photo(height, width, seed=0, blur=1.5):
    pixels = gaussian_filter(np.random.default_rng(seed).normal(size=(height, width, 3)), (blur, blur, 0))
    return (128 + pixels * (60 / pixels.std())).clip(0, 255).astype(np.uint8)


def described(photo, leftover=0.0):
    height, width, _ = photo.shape
    work, out = new_workspace(height * width, width), np.empty(WIDTH, np.float32)
    for maps in work:
        maps.fill(leftover)
    fill_descriptors(tuple(work), (photo.copy(),) * PHOTOS_A_CALL, out[None])
    return out


@settings(max_examples=15)
@given(st.integers(32, 90), st.integers(32, 150), st.sampled_from([0, 1, 4]))
def test_the_descriptor_matches_its_naive_twin(height, width, blur):
    photo = random_photo(height, width, blur=blur)
    np.testing.assert_allclose(described(photo), naive.describe(to_lab(photo)), atol=2e-3)


@pytest.mark.parametrize(
    "colours", [((0, 0, 255), (255, 255, 0)), ((0, 255, 0), (255, 0, 255)), ((9, 9, 9), (10, 9, 9))]
)
@pytest.mark.parametrize("stripe", [3, 4, 100])
def test_the_strongest_and_the_faintest_stripes_match_too(colours, stripe):
    photo = np.array(colours, np.uint8)[np.tile(np.arange(128)[:, None] // stripe % 2, 192)]
    np.testing.assert_allclose(described(photo), naive.describe(to_lab(photo)), atol=2e-3)


@pytest.mark.parametrize("shape", [(128, 192), (32, 768), (32, 3300), (768, 32), (33, 39), (71, 37)])
def test_what_the_workspace_held_does_not_matter(shape):
    photo = random_photo(*shape)
    assert np.array_equal(described(photo), described(photo, leftover=np.nan))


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
