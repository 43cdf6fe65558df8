import numpy as np
import pytest

from fastanno import tamura
from fastanno.errors import InputError
from fastanno.kernels.tamura.maps import tamura_maps


def noise(height, width):
    return np.random.default_rng(0).uniform(0, 100, (height, width)).astype(np.float32)


@pytest.mark.parametrize("shape", [(1, 1), (209, 378), (450, 800), (1, 5000), (5000, 1)])
@pytest.mark.parametrize("workers", [1, 3])
def test_tiles_leave_no_trace(shape, workers):
    np.testing.assert_array_equal(tamura(noise(*shape), workers=workers), tamura_maps(noise(*shape)))


def test_takes_any_real_array():
    whole = noise(20, 30).round()
    for same in (whole.tolist(), whole.astype(np.uint8), np.asfortranarray(whole, float), whole.repeat(2, 1)[:, ::2]):
        np.testing.assert_array_equal(tamura(same), tamura(whole))


@pytest.mark.parametrize(
    ("lightness", "reason"),
    [
        (np.zeros((4, 4, 3)), "shape"),
        (np.zeros((0, 4)), "shape"),
        ([[1, 2], [3]], "array"),
        ([["a"]], "real numbers"),
        ([[0, 255]], "from 0 to 100"),
        ([[5, np.nan]], "from 0 to 100"),
        ([[5, -np.inf]], "from 0 to 100"),
    ],
)
def test_bad_input_is_named(lightness, reason):
    with pytest.raises(InputError, match=reason):
        tamura(lightness)


def test_workers_are_checked():
    with pytest.raises(InputError, match="workers"):
        tamura([[1]], workers=0)
