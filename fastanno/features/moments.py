"""Moments of colour and texture (Yavlinsky et al., section 3)."""

from collections.abc import Sequence

import numpy as np

from fastanno.errors import InputError
from fastanno.kernels.lab import lab_planes
from fastanno.kernels.moments import GRID, LEAST_SIDE, fill_moments
from fastanno.kernels.tamura import tamura_maps

_CHANNELS = 6  # coarseness, contrast, directionality, L, a, b
_WHOLE, _TILED = 4 * _CHANNELS, GRID * GRID * _CHANNELS * 2


def extract(photos: Sequence[np.ndarray]) -> np.ndarray:
    """`(n, 132)` float32: four moments of each channel, then two of each channel in each of nine tiles."""
    rows = np.empty((len(photos), _WHOLE + _TILED), np.float32)
    whole = rows[:, :_WHOLE].reshape(-1, _CHANNELS, 4)
    tiled = rows[:, _WHOLE:].reshape(-1, GRID * GRID, _CHANNELS, 2)
    memory = np.empty(2 * max((photo.size for photo in photos), default=0), np.float32)
    for index, photo in enumerate(photos):
        height, width, _ = photo.shape
        if min(height, width) < LEAST_SIDE:
            raise InputError(f"moments need {LEAST_SIDE} pixels a side, not {width}×{height}: enlarge it")
        channels = memory[: _CHANNELS * height * width].reshape(_CHANNELS, height, width)
        tamura_maps(lab_planes(photo, channels[3:])[0], channels[:3])
        fill_moments(channels, whole[index], tiled[index])
    return rows
