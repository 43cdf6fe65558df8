import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fastanno.features.likeness import fingerprints, is_edit, orientations
from fastanno.features.thumbnail import extract


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8)


def test_it_is_the_mean_of_each_cell_and_agrees_with_pillow():
    photo = np.asarray(Image.fromarray(noise(8, 12)).resize((192, 128)))
    (thumbnail,) = extract([photo])
    assert np.array_equal(thumbnail, photo.reshape(16, 8, 16, 12, 3).mean(axis=(1, 3, 4)).astype(np.uint8))
    assert thumbnail == pytest.approx(np.mean(Image.fromarray(photo).reduce((12, 8)), axis=2), abs=1.5)


@given(st.integers(32, 200), st.integers(32, 200))
def test_turning_a_photo_only_turns_its_thumbnail(height, width):
    thumbnails = extract(orientations(noise(height, width)))
    assert np.array_equal(thumbnails, orientations(thumbnails[0])) and len(set(fingerprints(thumbnails))) == 1
    assert is_edit(thumbnails[0], thumbnails[3], crops=False)
    assert not is_edit(thumbnails[0], extract([noise(height, width, 1)])[0], crops=False)
