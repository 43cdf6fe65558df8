"""The moments of a photo's channels, whole and in 3×3 tiles (Yavlinsky et al., section 3).

The n-th central moment is given as its signed n-th root, so that every value has its channel's unit.
"""

import math

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_kernel, strict_step

GRID = 3
_LANES = 2 * simd.NATIVE_LANES  # a channel must be at least this wide
_COLUMNS = np.arange(_LANES, dtype=np.int32)


@strict_step
def _power_sums(
    channel: np.ndarray, rows: range, left: int, right: int, pivot: np.float32
) -> tuple[float, float, float, float]:
    """The sums of the first four powers of a tile's values less `pivot`."""
    width = channel.shape[1]
    firsts = squares = cubes = fourths = simd.splat(np.float32(0), _LANES)
    for x in range(left, right, _LANES):
        start = min(x, width - _LANES)
        columns = simd.load(_COLUMNS, 0, _LANES) + start
        inside = (columns >= x) & (columns < right)
        for y in rows:
            value = simd.select(inside, simd.load(channel, y * width + start, _LANES) - pivot, 0)
            square = value * value
            firsts, squares = firsts + value, squares + square
            cubes, fourths = simd.fma(square, value, cubes), simd.fma(square, square, fourths)
    return simd.total(firsts), simd.total(squares), simd.total(cubes), simd.total(fourths)


@strict_step
def _combine_tiles(parts: np.ndarray, pixels: int, out: np.ndarray) -> None:
    """A channel's four moments from its tiles' rows of (pixels, pivot, four sums of powers about it)."""
    mean = second = third = fourth = 0.0
    for tile in range(len(parts)):
        mean += parts[tile, 0] * parts[tile, 1] + parts[tile, 2]
    mean /= pixels
    for tile in range(len(parts)):
        count, shift = parts[tile, 0], parts[tile, 1] - mean
        firsts, squares, cubes, fourths = parts[tile, 2], parts[tile, 3], parts[tile, 4], parts[tile, 5]
        second += squares + shift * (2 * firsts + shift * count)
        third += cubes + shift * (3 * squares + shift * (3 * firsts + shift * count))
        fourth += fourths + shift * (4 * cubes + shift * (6 * squares + shift * (4 * firsts + shift * count)))
    out[0], out[1] = mean, math.sqrt(max(second, 0.0) / pixels)
    out[2], out[3] = math.copysign(abs(third / pixels) ** (1 / 3), third), (max(fourth, 0.0) / pixels) ** 0.25


@strict_kernel
def fill_moments(channels: np.ndarray, whole: np.ndarray, tiled: np.ndarray) -> None:
    """For `(n, height, width)` channels, fill `whole`, `(n, 4)`, and `tiled`, `(9, n, 2)`, tiles row by row.

    Powers are taken about the mean of a tile's middle row, which is near enough for them not to cancel.
    """
    count, height, width = channels.shape
    parts = np.empty((GRID * GRID, 6))
    for index in range(count):
        channel = channels[index]
        for tile in range(GRID * GRID):
            row, column = tile // GRID, tile % GRID
            rows = range(row * height // GRID, (row + 1) * height // GRID)
            left, right = column * width // GRID, (column + 1) * width // GRID
            middle = (rows.start + rows.stop) // 2
            pivot = channel[middle, left]
            offset = _power_sums(channel, range(middle, middle + 1), left, right, pivot)[0] / (right - left)
            pivot = np.float32(pivot + offset)
            sums, pixels = (_power_sums(channel, rows, left, right, pivot), (rows.stop - rows.start) * (right - left))
            shift = sums[0] / pixels
            tiled[tile, index, 0] = pivot + shift
            tiled[tile, index, 1] = math.sqrt(max(sums[1] / pixels - shift * shift, 0.0))
            parts[tile, 0], parts[tile, 1] = pixels, pivot
            for power in range(4):
                parts[tile, 2 + power] = sums[power]
        _combine_tiles(parts, height * width, whole[index])
