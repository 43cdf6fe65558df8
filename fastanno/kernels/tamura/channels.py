"""The moments of the six channels of a few photos, in one call."""

import numpy as np

from fastanno.kernels.core.jit import strict_kernel
from fastanno.kernels.image.groups import Photos
from fastanno.kernels.image.lab import fill_lab
from fastanno.kernels.tamura.directionality import count_directions
from fastanno.kernels.tamura.maps import fill_maps
from fastanno.kernels.tamura.moments import fill_moments
from fastanno.kernels.tamura.padding import empty_aligned


@strict_kernel
def fill_channel_moments(photos: Photos, whole: np.ndarray, tiled: np.ndarray) -> None:
    """Fill `whole`, `(photos, 2, 3, 4)`, and `tiled`, `(photos, 2, 9, 3, 2)`: texture first, then colour."""
    for photo in range(len(whole)):
        rgb = photos[photo]
        height, width, _ = rgb.shape
        channels = empty_aligned(rgb.size).view(np.float32).reshape(3, height, width)
        fill_lab(rgb, channels)
        fill_moments(channels, whole[photo, 1], tiled[photo, 1])
        fill_maps(channels[0], 0, 0, channels)  # it copies the lightness first
        count_directions(channels[2])
        fill_moments(channels, whole[photo, 0], tiled[photo, 0])
