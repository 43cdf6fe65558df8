import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from bench.peers import moments as peer
from fastanno.kernels.tamura.directionality import count_directions
from fastanno.kernels.tamura.maps import tamura_maps
from tests.naive import moments as naive


def texture(height, width, seed=0):
    """Detail at several scales, in steps of 1/64, which every sum holds exactly."""
    random = np.random.default_rng(seed)
    layers = [gaussian_filter(random.normal(0, 12 * scale, (height, width)), scale) for scale in (0.6, 2, 6)]
    return (np.round((50 + sum(layers)).clip(0, 100) * 64) / 64).astype(np.float32)


def assert_matches_naive(lightness):
    coarseness, contrast, directionality = tamura_maps(lightness)
    np.testing.assert_array_equal(coarseness, naive.coarseness(lightness))
    np.testing.assert_allclose(contrast, naive.contrast(lightness), rtol=5e-4)
    np.testing.assert_allclose(directionality, naive.directionality(lightness), atol=2e-4)


@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 150), (150, 1), (2, 2), (13, 13), (40, 64), (70, 131), (27, 209), (15, 430)]
)
def test_matches_the_definitions(shape):
    assert_matches_naive(texture(*shape))


@settings(max_examples=25)
@given(st.integers(1, 30), st.integers(1, 100), st.integers(0, 99))
def test_any_shape(height, width, seed):
    assert_matches_naive(texture(height, width, seed))


def test_extreme_steps_do_not_overflow():
    lightness = np.full((80, 80), -10, np.float32)
    lightness[:, 40:] = lightness[70:] = 110
    assert_matches_naive(lightness)


def test_coarseness_of_unrounded_values_differs_only_at_ties():
    lightness = np.random.default_rng(0).normal(50, 0.3, (50, 60)).astype(np.float32) + texture(50, 60) / 2
    gaps = naive.box_differences(lightness)
    chosen = np.take_along_axis(gaps, tamura_maps(lightness)[:1].astype(int) - 1, axis=0)[0]
    assert (chosen > gaps.max(axis=0) - 2e-4).all()


def test_matches_opencv():
    lightness = texture(64, 96)
    assert np.mean(np.abs(tamura_maps(lightness) - peer.tamura(lightness)) > 1e-3) < 0.002


@pytest.mark.parametrize("level", [0, 53.585, 100])
def test_a_flat_image(level):
    maps = tamura_maps(np.full((30, 45), level, np.float32))
    assert (maps[0] == 1).all() and not maps[1:].any()


@pytest.mark.parametrize("ripple", [1e-4, 1e-2, 0.4])
def test_contrast_of_a_nearly_flat_area_beside_a_strong_edge(ripple):
    lightness = np.full((50, 70), 97.3, np.float32)
    lightness[np.random.default_rng(0).random(lightness.shape) < 0.01] += ripple
    lightness[:9] = lightness[:, :11] = 0
    np.testing.assert_allclose(tamura_maps(lightness)[1], naive.contrast(lightness), rtol=5e-4)


def test_contrast_when_the_pivot_is_the_only_outlier():
    lightness = np.full((39, 39), 99, np.float32)
    lightness[19, 19] = 1
    np.testing.assert_allclose(tamura_maps(lightness)[1], naive.contrast(lightness), rtol=5e-4)


@pytest.mark.parametrize(("down", "right"), [(0, 1), (1, 0), (1, 1), (1, -1)])
def test_a_ramp_has_one_direction(down, right):
    y, x = np.indices((24, 24)) - 12
    lightness = (50 + 2 * (down * y + right * x)).astype(np.float32)
    assert not tamura_maps(lightness)[2, 7:-7, 7:-7].any()
    assert_matches_naive(lightness)


def test_noise_has_nearly_every_direction():
    lightness = np.random.default_rng(0).uniform(0, 100, (40, 41)).astype(np.float32)
    entropies = tamura_maps(lightness)[2]
    expected = np.exp(entropies)
    count_directions(entropies)
    np.testing.assert_allclose(entropies, expected, rtol=1e-5)
    assert 14 < entropies[7:-7, 7:-7].mean() < 16
