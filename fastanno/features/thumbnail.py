"""A tiny grey copy of a photo, by which it is known again after an edit."""

from collections.abc import Sequence

import numpy as np

from fastanno.kernels.image.lab import writable
from fastanno.kernels.image.thumbnail import fill_thumbnail

SIDE = 16


def extract(photos: Sequence[np.ndarray]) -> np.ndarray:
    """`(n, SIDE, SIDE)` uint8."""
    out = np.empty((len(photos), SIDE, SIDE), np.uint8)
    # Made here, since loading a kernel that allocates imports much of Numba.
    sums = np.empty(3 * max((photo.shape[1] for photo in photos), default=0), np.uint32)
    for photo, thumbnail in zip(photos, out, strict=True):
        fill_thumbnail(writable(photo).reshape(len(photo), -1), sums, thumbnail)
    return out
