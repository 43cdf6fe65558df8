import numpy as np
import pytest

from fastanno.demo.scenes import draw_scene
from fastanno.errors import InputError
from fastanno.features.moments import extract
from tests.naive import moments as naive


def scene(seed, size):
    return np.asarray(draw_scene(seed, size)[0])


def test_a_row_is_texture_then_colour_then_tiles():
    photo = scene(0, (72, 48))
    colour = naive.lab(photo)
    coarseness, contrast, entropy = naive.tamura(colour[0])
    whole, tiled = naive.moments(np.array([coarseness, contrast, np.exp(entropy), *colour]))
    np.testing.assert_allclose(extract([photo])[0], [*whole.ravel(), *tiled.ravel()], atol=0.05)


def test_a_row_does_not_depend_on_its_batch():
    photos = [scene(seed, size) for seed, size in enumerate([(192, 128), (33, 200), (128, 192), (192, 128)])]
    rows = extract(photos)
    assert rows.shape == (4, 132) and rows.dtype == np.float32
    np.testing.assert_array_equal(rows, [extract([photo])[0] for photo in photos])
    assert extract([]).shape == (0, 132)


def test_flat_photos_differ_only_in_colour():
    rows = extract([np.full((40, 32 + level, 3), level, np.uint8) for level in (0, 77, 255)])
    assert np.isfinite(rows).all()
    assert np.flatnonzero(np.ptp(rows, axis=0)).tolist() == [12, *range(30, 132, 12)]  # the means of L


def test_a_photo_below_the_least_size_is_refused():
    with pytest.raises(InputError, match="32 pixels a side"):
        extract([np.zeros((100, 31, 3), np.uint8)])
