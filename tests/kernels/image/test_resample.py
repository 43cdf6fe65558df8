import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fastanno.kernels.image.resample import resize
from tests.naive import resample as naive


def noise(height, width, low=0, high=256):
    return np.random.default_rng(height * width).integers(low, high, (height, width, 3), np.uint8)


@given(st.integers(1, 70), st.integers(6, 70), st.integers(4, 40), st.integers(4, 40), st.floats(0, 0.875))
def test_agrees_with_the_naive_version(height, width, rows, columns, shortfall):
    pixels, extent = noise(height, width), (height - shortfall, width - shortfall)
    expected = naive.resize(pixels, (rows, columns), extent)
    assert np.abs(resize(pixels, (rows, columns), extent) - expected).max() < 0.501


@pytest.mark.parametrize("shape", [(240, 320), (354, 530), (50, 70)])
def test_agrees_with_pillow(shape):
    pixels = noise(*shape, 80, 176)  # Pillow clips between its passes
    expected = np.asarray(Image.fromarray(pixels).resize((181, 135), Image.Resampling.LANCZOS), int)
    assert np.abs(resize(pixels, (135, 181)) - expected).max() <= 1


def test_the_same_size_changes_nothing():
    pixels = noise(33, 47)
    assert (resize(pixels, (33, 47)) == pixels).all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 1), (3, 5)])
def test_a_flat_photo_of_any_shape_stays_flat(shape):
    assert (resize(np.full((*shape, 3), (255, 7, 0), np.uint8), (37, 41)) == (255, 7, 0)).all()


def test_fine_stripes_do_not_alias():
    stripes = np.zeros((200, 330, 3), np.uint8)
    stripes[:, ::2] = 200
    assert np.abs(resize(stripes, (60, 100))[:, 3:-3].astype(int) - 100).max() <= 1
