import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fastanno.kernels.tamura.moments import fill_moments
from tests.naive import moments as naive


def moments(planes):
    whole, tiled = np.empty((len(planes), 4), np.float32), np.empty((9, len(planes), 2), np.float32)
    fill_moments(planes, whole, tiled)
    return whole, tiled


@given(st.integers(32, 70), st.integers(32, 200), st.sampled_from([1e-3, 1, 20]))
def test_matches_the_definition_however_small_the_spread(height, width, spread):
    noise = np.random.default_rng(0).exponential(spread, (2, height, width))
    planes = (90 + noise * np.array([1, -1])[:, None, None]).astype(np.float32)
    for found, expected in zip(moments(planes), naive.moments(planes), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5 * spread)


def test_matches_scipy():
    plane = np.random.default_rng(0).gamma(2, 9, (1, 40, 50)).astype(np.float32)
    roots = moments(plane)[0][0, 1:]
    np.testing.assert_allclose(roots ** [2, 3, 4], stats.moment(plane.ravel().astype(float), [2, 3, 4]), rtol=1e-4)


def test_flat_tiles_have_exactly_their_value_and_no_spread():
    levels = np.linspace(0.1, 99.7, 9, dtype=np.float32)
    _, tiled = moments(levels.reshape(1, 3, 3).repeat(11, axis=1).repeat(23, axis=2))
    assert tiled[:, 0].tolist() == [[level, 0] for level in levels.tolist()]
    assert moments(np.full((1, 37, 41), 53.3, np.float32))[0].tolist() == [[np.float32(53.3), 0, 0, 0]]
