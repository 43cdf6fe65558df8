"""Tamura's three texture values at every pixel (Tamura et al. 1978; Howarth and Rüger 2004)."""

import numpy as np

from fastanno.kernels.core.jit import frozen, strict_kernel
from fastanno.kernels.tamura.coarseness import fill_coarseness
from fastanno.kernels.tamura.contrast import fill_contrast
from fastanno.kernels.tamura.directionality import fill_directionality
from fastanno.kernels.tamura.padding import pad


@strict_kernel
def fill_maps(lightness: np.ndarray, top: int, left: int, maps: np.ndarray) -> None:
    """Fill `maps`, `(3, height, width)`, for the part of `lightness` that starts at (`top`, `left`)."""
    padded = pad(lightness, top, left, maps.shape[1], maps.shape[2])
    fill_contrast(padded, maps[1])
    fill_directionality(padded, maps[2])
    fill_coarseness(padded, maps[0])


@strict_kernel
def all_within(lightness: np.ndarray, least: float, greatest: float) -> bool:
    """Whether every value is from `least` to `greatest`, in one pass."""
    values, within = lightness.reshape(-1), True
    for at in range(len(values)):
        within &= (values[at] >= np.float32(least)) & (values[at] <= np.float32(greatest))
    return within


def tamura_maps(lightness: np.ndarray) -> np.ndarray:
    """`(3, height, width)` coarseness, contrast and directionality of float32 CIE L."""
    maps = np.empty((3, *lightness.shape), np.float32)
    fill_maps(frozen(lightness), 0, 0, maps)
    return maps
