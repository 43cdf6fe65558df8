import cv2
import numpy as np
import pytest

from fastanno.features.histogram import extract
from tests.naive import guo


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 1), (2, 2), (3, 3), (16, 16), (37, 53), (70, 64)])
@pytest.mark.parametrize("step", [1, 51])  # few values put many pixels on the borders of bins
def test_matches_the_naive_version(shape, step):
    photo = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8) // step * step
    np.testing.assert_allclose(extract([photo])[0], guo.histogram(photo), atol=1e-6)


def test_a_large_flat_photo_fills_one_bin_a_channel():
    row = extract([np.full((400, 400, 3), (250, 130, 10), np.uint8)])[0]
    assert np.flatnonzero(row[:48]).tolist() == [7, 8 + 4, 16, 24, 32 + 7, 40 + 7]
    assert row[7] == pytest.approx(1 / 3) and (row[48:] == 1 / 16).all()


@pytest.mark.parametrize(("turns", "direction"), [(0, 0), (1, 12), (2, 8), (3, 4)])
def test_a_ramp_has_one_direction(turns, direction):
    brighter_rightwards = np.broadcast_to(np.arange(40, dtype=np.uint8)[:, None], (40, 40, 3))
    assert extract([np.rot90(brighter_rightwards, turns)])[0, 48 + direction] == 1


def test_colours_agree_with_opencv():
    photo = np.random.default_rng(1).integers(0, 256, (128, 192, 3), np.uint8)
    hsv = cv2.cvtColor(photo.astype(np.float32), cv2.COLOR_RGB2HSV) / (360, 1, 256)
    planes = np.concatenate([photo / 256, hsv], axis=2).reshape(-1, 6).T
    expected = np.concatenate([np.histogram(plane, 8, (0, 1))[0] for plane in planes]) / photo.size
    np.testing.assert_allclose(extract([photo])[0, :48], expected, atol=1e-3)


def test_no_photos_give_no_rows():
    assert extract([]).shape == (0, 64)
