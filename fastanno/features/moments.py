"""Moments of colour and texture (Yavlinsky et al., section 3)."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from fastanno.errors import InputError
from fastanno.kernels.directionality import count_directions
from fastanno.kernels.jit import frozen
from fastanno.kernels.lab import lab_planes
from fastanno.kernels.moments import GRID, LEAST_SIDE, fill_moments
from fastanno.kernels.product import aligned_zeros
from fastanno.kernels.tamura import fill_maps

_CHANNELS = 6  # coarseness, contrast, directions, L, a, b
_WHOLE, _TILED = 4 * _CHANNELS, GRID * GRID * _CHANNELS * 2


def extract(photos: Sequence[np.ndarray]) -> np.ndarray:
    """`(n, 132)` float32: four moments of each channel, then two of each channel in each of nine tiles."""
    rows = np.empty((len(photos), _WHOLE + _TILED), np.float32)
    wholes = rows[:, :_WHOLE].reshape(-1, _CHANNELS, 4)
    tileds = rows[:, _WHOLE:].reshape(-1, GRID * GRID, _CHANNELS, 2)
    memory = aligned_zeros((_CHANNELS * max((photo.size // 3 for photo in photos), default=0),))

    @cache
    def views(height: int, width: int) -> tuple[np.ndarray, ...]:
        if min(height, width) < LEAST_SIDE:
            raise InputError(f"moments need {LEAST_SIDE} pixels a side, not {width}×{height}: enlarge it")
        channels = memory[: _CHANNELS * height * width].reshape(_CHANNELS, height, width)
        return channels, channels[:3], channels[2], channels[3:], frozen(channels[3])

    for photo, whole, tiled in zip(photos, wholes, tileds, strict=True):
        channels, texture, directions, colour, lightness = views(*photo.shape[:2])
        lab_planes(photo, colour)
        fill_maps(lightness, 0, 0, texture)
        count_directions(directions)
        fill_moments(channels, whole, tiled)
    return rows
