"""Moments of colour and texture (Yavlinsky et al., section 3)."""

from collections.abc import Sequence

import numpy as np

from fastanno.errors import InputError
from fastanno.kernels.channels import fill_channel_moments
from fastanno.kernels.lab import plain
from fastanno.kernels.moments import GRID, LEAST_SIDE


def extract(photos: Sequence[np.ndarray]) -> np.ndarray:
    """`(n, 132)` float32: four moments of each channel, then two of each channel in each of nine tiles.

    The channels are coarseness, contrast, directions, L, a and b.
    """
    count = len(photos)
    wholes, tileds = np.empty((count, 2, 3, 4), np.float32), np.empty((count, 2, GRID * GRID, 3, 2), np.float32)
    for at, photo in enumerate(photos):
        height, width, _ = photo.shape
        if height < LEAST_SIDE or width < LEAST_SIDE:
            raise InputError(f"moments need {LEAST_SIDE} pixels a side, not {width}×{height}: enlarge it")
        fill_channel_moments(plain(photo), at, wholes, tileds)
    return np.hstack([wholes.reshape(count, 24), tileds.swapaxes(1, 2).reshape(count, 108)])
