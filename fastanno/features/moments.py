"""Moments of colour and texture (Yavlinsky et al., section 3)."""

from collections.abc import Sequence

import numpy as np

from fastanno.kernels.image.groups import in_groups
from fastanno.kernels.tamura.channels import fill_channel_moments
from fastanno.kernels.tamura.moments import GRID
from fastanno.photos.sizes import require_sides


def extract(photos: Sequence[np.ndarray]) -> np.ndarray:
    """`(n, 132)` float32: four moments of each channel, then two of each channel in each of nine tiles.

    The channels are coarseness, contrast, directions, L, a and b.
    """
    count = len(photos)
    whole, tiled = np.empty((count, 2, 3, 4), np.float32), np.empty((count, 2, GRID * GRID, 3, 2), np.float32)
    for photo in photos:
        require_sides(photo)
    for group, at in in_groups(photos):
        fill_channel_moments(group, whole[at], tiled[at])
    return np.hstack([whole.reshape(count, 24), tiled.swapaxes(1, 2).reshape(count, 108)])
