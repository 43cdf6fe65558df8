"""The moments of one photo's six channels, in one call: each call from Python takes the GIL again."""

import numpy as np

from fastanno.kernels.directionality import count_directions
from fastanno.kernels.jit import strict_kernel
from fastanno.kernels.lab import fill_lab
from fastanno.kernels.moments import fill_moments
from fastanno.kernels.planes import aligned
from fastanno.kernels.tamura import fill_maps


@strict_kernel
def fill_channel_moments(rgb: np.ndarray, photo: int, wholes: np.ndarray, tileds: np.ndarray) -> None:
    """Fill `wholes[photo]`, `(2, 3, 4)`, and `tileds[photo]`, `(2, 9, 3, 2)`: texture first, then colour."""
    height, width, _ = rgb.shape
    planes = aligned(rgb.size).view(np.float32).reshape(3, height, width)
    fill_lab(rgb, planes)
    fill_moments(planes, wholes[photo, 1], tileds[photo, 1])
    fill_maps(planes[0], 0, 0, planes)  # it copies the lightness first
    count_directions(planes[2])
    fill_moments(planes, wholes[photo, 0], tileds[photo, 0])
