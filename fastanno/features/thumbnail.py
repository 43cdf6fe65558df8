"""A tiny grey copy of a photo, by which it is known again after an edit."""

from collections.abc import Sequence

import numpy as np

from fastanno.kernels.image.groups import in_groups
from fastanno.kernels.image.thumbnail import fill_thumbnails
from fastanno.photos.sizes import require_sides

SIDE = 16


def extract(photos: Sequence[np.ndarray]) -> np.ndarray:
    """`(n, SIDE, SIDE)` uint8."""
    out = np.empty((len(photos), SIDE, SIDE), np.uint8)
    # Made here, since loading a kernel that allocates imports much of Numba.
    sums = np.empty(3 * max((photo.shape[1] for photo in photos), default=0), np.uint32)
    for photo in photos:
        require_sides(photo)
    for group, at in in_groups(photos):
        fill_thumbnails(group, sums, out[at])
    return out
