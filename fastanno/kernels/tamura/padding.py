"""Padding an image by repeating its edges, so that Tamura's windows need no checks of bounds."""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_step

LANES = 16
#: The side of the window of contrast and directionality, and its radius.
WINDOW, RADIUS = 13, 6
#: The margins of a padded image. Pixel (0, 0) is at row TOP_MARGIN and column SIDE_MARGIN.
TOP_MARGIN, SIDE_MARGIN = 33, 32


@strict_step
def empty_aligned(count: int) -> np.ndarray:
    """Room for `count` int32 that starts on a cache line: a vector that straddles two takes twice as long."""
    memory = np.empty(count + LANES, np.int32)
    start = -np.intp(memory.ctypes.data) % 64 // 4
    return memory[start : start + count]


@strict_step
def stride_of(width: int) -> int:
    """The length of a padded row: whole groups of four vectors, both margins, and one vector more."""
    return (width + 63) // 64 * 64 + 2 * SIDE_MARGIN + LANES


@strict_step
def pad(image: np.ndarray, top: int, left: int, height: int, width: int) -> np.ndarray:
    """A part of an image with what lies around it, or else its edge pixels, as one flat array."""
    rows, columns = image.shape
    stride = stride_of(width)
    padded = empty_aligned((height + 2 * TOP_MARGIN) * stride).view(np.float32)
    first, last = max(left - SIDE_MARGIN, 0), min(left - SIDE_MARGIN + stride, columns)
    for y in range(height + 2 * TOP_MARGIN):
        row, start = min(max(top + y - TOP_MARGIN, 0), rows - 1), y * stride + SIDE_MARGIN - left
        for at in range(y * stride, start + first, LANES):
            simd.store(padded, at, simd.splat(image[row, 0], LANES))
        for at in range((y + 1) * stride, start + last, -LANES):
            simd.store(padded, at - LANES, simd.splat(image[row, columns - 1], LANES))
        whole = last - (last - first) % LANES
        for x in range(first, whole, LANES):
            simd.store(padded, start + x, simd.load(image, row * columns + x, LANES))
        for x in range(whole, last):
            padded[np.uintp(start + x)] = image[row, np.uintp(x)]
    return padded


@strict_step
def store_clipped(image: np.ndarray, y: int, x: int, values: Any) -> None:
    """Write a vector into row `y` from column `x` on, as far as the image goes.

    It may overrun into the rows below, so write those later.
    """
    at = y * image.shape[1] + x
    if at + simd.count_lanes(values) <= image.size:
        simd.store(image, at, values)
    else:
        for lane in range(image.shape[1] - x):
            image[y, np.uintp(x + lane)] = simd.lane(values, lane)
