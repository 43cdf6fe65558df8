import cv2
import numpy as np
import pytest

from fastanno.kernels.image.lab import to_lab
from tests.naive import moments as naive


def colours(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (1, 63), (8, 8), (5, 13), (300, 401)])
def test_matches_the_definition(shape):
    rgb = colours(*shape)
    np.testing.assert_allclose(to_lab(rgb), naive.lab(rgb), atol=0.005)


def test_dark_colours_across_both_linear_segments():
    rgb = np.indices((40, 40, 40), np.uint8).reshape(3, 1600, 40).transpose(1, 2, 0)
    np.testing.assert_allclose(to_lab(rgb), naive.lab(rgb), atol=0.005)


def test_matches_opencv():
    rgb = colours(64, 64)
    theirs = cv2.cvtColor(rgb / np.float32(255), cv2.COLOR_RGB2Lab)  # interpolated from a table
    np.testing.assert_allclose(to_lab(rgb), np.moveaxis(theirs, 2, 0), atol=0.6)


def test_greys_have_no_colour_at_all():
    lightness, a, b = to_lab(np.arange(256, dtype=np.uint8).repeat(3).reshape(1, 256, 3))[:, 0]
    assert not a.any() and not b.any()
    assert lightness[0] == 0 and 99.999 < lightness[-1] <= 100
    assert (np.diff(lightness) > 0).all()


def test_a_pixel_does_not_depend_on_its_place():
    rgb = colours(21, 37)
    np.testing.assert_array_equal(to_lab(rgb[::-1, 3:]), to_lab(rgb)[:, ::-1, 3:])
