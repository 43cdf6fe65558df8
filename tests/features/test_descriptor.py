from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastanno.demo.scenes import draw_scene
from fastanno.errors import InputError
from fastanno.features.descriptor import extract

SIZES = [(192, 128), (128, 192), (181, 136), (768, 32), (32, 32), (1100, 40), (400, 300)]


@pytest.fixture(scope="module")
def photos():
    return [np.asarray(draw_scene(seed)[0].resize(size)) for seed, size in enumerate(SIZES)]


def test_a_row_is_finite_and_fits_in_8_kb(photos):
    rows = extract(photos)
    assert np.isfinite(rows).all() and rows[0].nbytes <= 8192
    assert extract([]).shape == (0, rows.shape[1])


def test_a_row_is_the_same_in_any_batch_and_on_any_thread(photos):
    with ThreadPoolExecutor(3) as pool:
        alone = np.concatenate(list(pool.map(extract, ([photo] for photo in photos))))
    assert np.array_equal(extract(photos[::-1])[::-1], alone)


def test_a_tiny_photo_is_refused():
    with pytest.raises(InputError, match="needs 32 pixels a side, not 50×20"):
        extract([np.zeros((20, 50, 3), np.uint8)])
