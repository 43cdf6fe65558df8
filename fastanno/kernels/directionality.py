"""Tamura's directionality: the entropy of the histogram of gradient angles in a sliding window."""

import math
from typing import Any

import numpy as np

from fastanno.kernels import simd
from fastanno.kernels.exponential import LN_2, rough_log2
from fastanno.kernels.jit import strict_step
from fastanno.kernels.planes import LANES, MARGIN, REACH, WINDOW, put, sum_across_window

_BINS = 16
_WEAK = _BINS  # the bin of a gradient too weak to count
_THRESHOLD = 4.7
_SLOPES = tuple(math.tan(edge * math.pi / _BINS) for edge in (1, 2, 3))
#: Counts reach 169, so they are bytes. 64 columns of them give the windows of a strip 48 wide.
_BYTES, _STRIP = 64, 48


@strict_step
def _prewitt(padded: np.ndarray, at: int, along: int, across: int) -> Any:
    first = simd.load(padded, at + along - across, LANES) - simd.load(padded, at - along - across, LANES)
    second = simd.load(padded, at + along, LANES) - simd.load(padded, at - along, LANES)
    third = simd.load(padded, at + along + across, LANES) - simd.load(padded, at - along + across, LANES)
    return (first + third) + second


@strict_step
def _angle_bin(dx: Any, dy: Any) -> Any:
    """⌊16 θ / π⌋ for the angle θ of (dx, dy) modulo π: turn it back by π/2 and π/4, then compare slopes."""
    run, rise = simd.absolute(dx), simd.absolute(dy)
    strong = run + rise >= 2 * _THRESHOLD
    obtuse = (dx * dy <= 0) & (rise > 0)
    run, rise = simd.select(obtuse, rise, run), simd.select(obtuse, run, rise)
    steep = rise >= run
    run, rise = simd.select(steep, rise + run, run), simd.select(steep, rise - run, rise)
    found = simd.select(obtuse, 8, simd.splat(np.int32(0), LANES))
    found = simd.select(steep, found + 4, found)
    for slope in _SLOPES:
        found = simd.select(rise >= run * slope, found + 1, found)
    return simd.convert(simd.select(strong, found, _WEAK), np.uint8)


@strict_step
def _angle_bins(padded: np.ndarray, height: int, width: int) -> np.ndarray:
    """The bin of each pixel that some window holds. What lies right of them is read, but never counts."""
    stride, pitch = padded.shape[1], width + _BYTES
    bins = np.empty((height + 2 * REACH, pitch), np.uint8)
    for y in range(len(bins)):
        for x in range(0, width + 2 * REACH, LANES):
            at = (y + MARGIN - REACH) * stride + x + MARGIN - REACH
            dx, dy = _prewitt(padded, at, 1, stride), _prewitt(padded, at, stride, 1)
            simd.store(bins, y * pitch + x, _angle_bin(dx, dy))
    return bins


@strict_step
def _slide_down(entering: Any, leaving: Any, columns: np.ndarray, counts: np.ndarray) -> None:
    """Move each bin's counts by column down one row, and sum them into counts by window."""
    for index in range(_BINS):
        column = simd.load(columns, index * _BYTES, _BYTES)
        column = simd.select(entering == index, column + 1, column)
        column = simd.select(leaving == index, column - 1, column)
        simd.store(columns, index * _BYTES, column)
        simd.store(counts, index * _BYTES, sum_across_window(column))


@strict_step
def _entropy(counts: np.ndarray, x: int) -> Any:
    """(N ln N − Σ n ln n) / N for counts n that sum to N."""
    total = weighted = simd.splat(np.float32(0), LANES)
    for index in range(_BINS):
        count = simd.convert(simd.convert(simd.load(counts, index * _BYTES + x, LANES), np.int32), np.float32)
        total += count
        weighted = simd.fma(count, rough_log2(count), weighted)
    return (total * rough_log2(total) - weighted) * LN_2 / simd.maximum(total, 1)


@strict_step
def fill_directionality(padded: np.ndarray, out: np.ndarray) -> None:
    """The entropy, in nats, of the angles of the strong gradients in the window about each pixel."""
    height, width = out.shape
    bins = _angle_bins(padded, height, width)
    pitch = bins.shape[1]
    columns, counts = np.empty((_BINS, _BYTES), np.uint8), np.empty((_BINS, _BYTES), np.uint8)
    nothing = simd.splat(np.uint8(_WEAK), _BYTES)
    for left in range(0, width, _STRIP):
        for index in range(_BINS):
            simd.store(columns, index * _BYTES, simd.splat(np.uint8(0), _BYTES))
        for y in range(len(bins)):
            leaving = simd.load(bins, (y - WINDOW) * pitch + left, _BYTES) if y >= WINDOW else nothing
            _slide_down(simd.load(bins, y * pitch + left, _BYTES), leaving, columns, counts)
            if y >= 2 * REACH:
                for x in range(0, min(_STRIP, width - left), LANES):
                    put(out, y - 2 * REACH, left + x, _entropy(counts, x))
