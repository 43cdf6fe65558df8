import numpy as np
import pytest

from fastanno.features import descriptor, moments, thumbnail
from fastanno.kernels.image.groups import PHOTOS_A_CALL


@pytest.mark.parametrize("feature", [descriptor, moments, thumbnail])
def test_a_row_does_not_depend_on_the_other_photos_of_its_group(feature):
    random = np.random.default_rng(0)
    sizes = [(32, 32), (32, 1100), (300, 200), *random.integers(32, 200, (2 * PHOTOS_A_CALL, 2))]
    photos = [random.integers(256, size=(*size, 3), dtype=np.uint8) for size in sizes]
    photos[3], photos[4].flags.writeable = photos[3][::-1], False
    assert np.array_equal(feature.extract(photos), [feature.extract([photo])[0] for photo in photos])
    assert not len(feature.extract([]))
