"""The moments of one photo's six channels, in one call: each call from Python takes the GIL again."""

import numpy as np

from fastanno.kernels.core.jit import strict_kernel
from fastanno.kernels.image.lab import fill_lab
from fastanno.kernels.tamura.directionality import count_directions
from fastanno.kernels.tamura.maps import fill_maps
from fastanno.kernels.tamura.moments import fill_moments
from fastanno.kernels.tamura.padding import empty_aligned


@strict_kernel
def fill_channel_moments(rgb: np.ndarray, photo: int, wholes: np.ndarray, tileds: np.ndarray) -> None:
    """Fill `wholes[photo]`, `(2, 3, 4)`, and `tileds[photo]`, `(2, 9, 3, 2)`: texture first, then colour."""
    height, width, _ = rgb.shape
    planes = empty_aligned(rgb.size).view(np.float32).reshape(3, height, width)
    fill_lab(rgb, planes)
    fill_moments(planes, wholes[photo, 1], tileds[photo, 1])
    fill_maps(planes[0], 0, 0, planes)  # it copies the lightness first
    count_directions(planes[2])
    fill_moments(planes, wholes[photo, 0], tileds[photo, 0])
