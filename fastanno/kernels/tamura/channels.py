"""The moments of one photo's six channels, in one call: each call from Python takes the GIL again."""

import numpy as np

from fastanno.kernels.core.jit import strict_kernel
from fastanno.kernels.image.lab import fill_lab
from fastanno.kernels.tamura.directionality import count_directions
from fastanno.kernels.tamura.maps import fill_maps
from fastanno.kernels.tamura.moments import fill_moments
from fastanno.kernels.tamura.padding import empty_aligned


@strict_kernel
def fill_channel_moments(rgb: np.ndarray, photo: int, whole: np.ndarray, tiled: np.ndarray) -> None:
    """Fill `whole[photo]`, `(2, 3, 4)`, and `tiled[photo]`, `(2, 9, 3, 2)`: texture first, then colour."""
    height, width, _ = rgb.shape
    channels = empty_aligned(rgb.size).view(np.float32).reshape(3, height, width)
    fill_lab(rgb, channels)
    fill_moments(channels, whole[photo, 1], tiled[photo, 1])
    fill_maps(channels[0], 0, 0, channels)  # it copies the lightness first
    count_directions(channels[2])
    fill_moments(channels, whole[photo, 0], tiled[photo, 0])
