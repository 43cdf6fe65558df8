"""Tamura's contrast, σ² / μ₄^¼, in a sliding window.

Running sums of fourth powers cancel badly. But the windows of a 13×13 block of pixels all hold the block's
middle pixel, so powers taken about that pixel stay in proportion to the windows' own moments. Each window
is then a sum of rows above the middle and rows below it (van Herk 1992), and nothing is ever subtracted.
"""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import polynomial
from fastanno.kernels.core.jit import strict_step
from fastanno.kernels.tamura.padding import (
    LANES,
    RADIUS,
    SIDE_MARGIN,
    TOP_MARGIN,
    WINDOW,
    empty_aligned,
    store_clipped,
    stride_of,
)

_WIDE = 2 * LANES  # a block's windows cover 25 columns
_LOW_HALF = tuple(range(LANES))
_FLAT = 1e-30  # a fourth moment that float32 can still tell from 0
_INVERSE_ROOT_BITS = 0x4F587800
_CORRECTION = (-0.116302486, 0.506685781, -0.914476525, 1.52409014)  # x^(−¼) on [0.88, 1.135]


@strict_step
def _add_powers(sums: tuple[Any, ...], x: Any) -> tuple[Any, ...]:
    square = x * x
    return sums[0] + x, sums[1] + square, simd.fma(square, x, sums[2]), simd.fma(square, square, sums[3])


@strict_step
def _window_mean(below: Any, above: np.ndarray, at: int) -> Any:
    """In each lane, the mean over its column and the next 12."""
    columns = below + simd.load(above, at, _WIDE)
    twos = columns + simd.slide(columns, columns, 1)
    fours = twos + simd.slide(twos, twos, 2)
    sums = (fours + simd.slide(fours, fours, 4)) + (simd.slide(fours, fours, 8) + simd.slide(columns, columns, 12))
    return simd.shuffle(sums, sums, _LOW_HALF) * (1 / WINDOW**2)


@strict_step
def _inverse_fourth_root(x: Any) -> Any:
    """y (x y⁴)^(−¼), where y is a guess, good to 3%, from a quarter of x's bits."""
    y = simd.reinterpret(_INVERSE_ROOT_BITS - (simd.reinterpret(x, np.int32) >> 2), np.float32)
    square = y * y
    return y * polynomial(x * square * square, _CORRECTION)


@strict_step
def _contrast(mean: Any, squares: Any, cubes: Any, fourths: Any) -> Any:
    """From the means of the first four powers."""
    mean_squared = mean * mean
    fourth = simd.fma(mean_squared, 6 * squares - 3 * mean_squared, simd.fma(-4 * mean, cubes, fourths))
    return (squares - mean_squared) * _inverse_fourth_root(simd.maximum(fourth, _FLAT))


@strict_step
def _fill_block(padded: np.ndarray, top: int, left: int, work: np.ndarray, out: np.ndarray) -> None:
    """`work` first holds each window's sums above the middle row, and then its means. The roots have a loop
    of their own, since the CPU overlaps short loops better."""
    stride = stride_of(out.shape[1])
    middle_row = (top + TOP_MARGIN + RADIUS) * stride + left + SIDE_MARGIN - RADIUS
    pivot = padded[middle_row + 2 * RADIUS]
    zero, rows = simd.splat(np.float32(0), _WIDE), min(WINDOW, len(out) - top)

    sums: tuple[Any, ...] = (zero, zero, zero, zero)
    for up in range(WINDOW):
        if up:
            sums = _add_powers(sums, simd.load(padded, middle_row - up * stride, _WIDE) - pivot)
        for power in range(4):
            simd.store(work, (4 * up + power) * _WIDE, sums[power])

    sums = (zero, zero, zero, zero)
    for down in range(rows):
        sums = _add_powers(sums, simd.load(padded, middle_row + down * stride, _WIDE) - pivot)
        at = 4 * (WINDOW - 1 - down) * _WIDE
        for power in range(4):
            place = at + power * _WIDE
            simd.store(work, place, _window_mean(sums[power], work, place))

    for down in range(rows):
        at = 4 * (WINDOW - 1 - down) * _WIDE
        mean, squares = simd.load(work, at, LANES), simd.load(work, at + _WIDE, LANES)
        cubes, fourths = simd.load(work, at + 2 * _WIDE, LANES), simd.load(work, at + 3 * _WIDE, LANES)
        contrast = _contrast(mean, squares, cubes, fourths)
        store_clipped(out, top + down, left, contrast)  # the next block overwrites the three spare lanes


@strict_step
def fill_contrast(padded: np.ndarray, out: np.ndarray) -> None:
    """σ² / μ₄^¼ of the window about each pixel; 0 where it is flat."""
    work = empty_aligned(4 * WINDOW * _WIDE).view(np.float32)
    for top in range(0, out.shape[0], WINDOW):
        for left in range(0, out.shape[1], WINDOW):
            _fill_block(padded, top, left, work, out)
