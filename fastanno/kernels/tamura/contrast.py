"""Tamura's contrast, σ² / μ₄^¼, in a sliding window.

Running sums of fourth powers cancel badly. But the windows of a 13×13 block of pixels all hold the block's
middle pixel, so powers taken about that pivot stay in proportion to the windows' own moments. Each window is then
a sum of what lies before the pivot and what lies after it, along the rows and again down the columns (van Herk
1992), and nothing is ever subtracted. Each vector lane does a block of its own.
"""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import polynomial
from fastanno.kernels.core.jit import strict_step
from fastanno.kernels.core.transpose import LANES, load_columns, store_columns
from fastanno.kernels.tamura.padding import (
    RADIUS,
    SIDE_MARGIN,
    TOP_MARGIN,
    WINDOW,
    empty_aligned,
    store_clipped,
    stride_of,
)

_SPAN = LANES * WINDOW  # the columns of the blocks that are done together
#: The work array holds rows of vectors: four sums of powers for each of a block's columns. Row n < WINDOW sums
#: the n rows above the pivot. Three more hold the rows from the pivot down, one row's part left of the pivot, and
#: one row's pixels.
_ROW, _BELOW, _LEFT, _PIXELS = 4 * WINDOW, WINDOW, WINDOW + 1, WINDOW + 2
_FLAT = 1e-28  # a sum of fourth powers that float32 can still tell from 0
_INVERSE_ROOT_BITS = 0x4F587800
#: x^(−¼) on [0.88, 1.135], times the factor that turns the windows' sums into means.
_CORRECTION = tuple(WINDOW**-1.5 * c for c in (-0.116302486, 0.506685781, -0.914476525, 1.52409014))


@strict_step
def _add_powers(sums: tuple[Any, ...], x: Any) -> tuple[Any, ...]:
    square = x * x
    return sums[0] + x, sums[1] + square, simd.fma(square, x, sums[2]), simd.fma(square, square, sums[3])


@strict_step
def _load_four(work: np.ndarray, row: int, column: int) -> tuple[Any, ...]:
    at = row * _ROW + 4 * column
    firsts, squares = simd.load_row(work, at, LANES), simd.load_row(work, at + 1, LANES)
    return firsts, squares, simd.load_row(work, at + 2, LANES), simd.load_row(work, at + 3, LANES)


@strict_step
def _store_four(work: np.ndarray, row: int, column: int, four: tuple[Any, ...]) -> None:
    at = row * _ROW + 4 * column
    simd.store_row(work, at, four[0])
    simd.store_row(work, at + 1, four[1])
    simd.store_row(work, at + 2, four[2])
    simd.store_row(work, at + 3, four[3])


@strict_step
def _plus(a: tuple[Any, ...], b: tuple[Any, ...]) -> tuple[Any, ...]:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@strict_step
def _add_image_row(padded: np.ndarray, at: int, pivot: Any, work: np.ndarray, source: int, target: int) -> None:
    """Work row `target` = row `source` + the sums of powers over each run of 13 among the 25 pixels from `at`."""
    for first in range(0, 2 * WINDOW - 1, 4):
        _store_four(work, _PIXELS, first // 4, load_columns(padded, at + first, WINDOW))
    zero = simd.splat(np.float32(0), LANES)
    sums: tuple[Any, ...] = (zero, zero, zero, zero)
    for x in range(WINDOW - 2, -1, -1):
        sums = _add_powers(sums, simd.load_row(work, _PIXELS * _ROW + x, LANES) - pivot)
        _store_four(work, _LEFT, x, sums)
    sums = (zero, zero, zero, zero)
    for x in range(WINDOW):
        sums = _add_powers(sums, simd.load_row(work, _PIXELS * _ROW + WINDOW - 1 + x, LANES) - pivot)
        _store_four(work, target, x, _plus(_plus(sums, _load_four(work, _LEFT, x)), _load_four(work, source, x)))


@strict_step
def _contrast(work: np.ndarray, above: int, column: int) -> Any:
    """x^(−¼) is taken as y (x y⁴)^(−¼), where y is a guess, good to 3%, from a quarter of x's bits."""
    firsts, squares, cubes, fourths = _plus(_load_four(work, above, column), _load_four(work, _BELOW, column))
    shift = firsts * (-1 / WINDOW**2)
    second = simd.fma(shift, firsts, squares)
    fourth = simd.maximum(simd.fma(4 * shift, simd.fma(0.75 * shift, squares + second, cubes), fourths), _FLAT)
    y = simd.reinterpret(_INVERSE_ROOT_BITS - (simd.reinterpret(fourth, np.int32) >> 2), np.float32)
    return second * y * polynomial(fourth * (y * y) * (y * y), _CORRECTION)


@strict_step
def _fill_blocks(padded: np.ndarray, middle: int, stride: int, rows: int, work: np.ndarray, strip: np.ndarray) -> None:
    """Fill `rows` rows of `strip`. The first block's windows start at `middle` in the pivots' row."""
    pivot = load_columns(padded, middle + WINDOW - 1, WINDOW)[0]
    for up in range(1, WINDOW):
        _add_image_row(padded, middle - up * stride, pivot, work, up - 1, up)
    for down in range(rows):
        _add_image_row(padded, middle + down * stride, pivot, work, _BELOW if down else 0, _BELOW)
        for x in range(WINDOW):
            simd.store_row(work, _PIXELS * _ROW + x, _contrast(work, WINDOW - 1 - down, x))
        for first in range(WINDOW - 1, -1, -4):  # the last column's three spare neighbours are overwritten next
            store_columns(strip, down * (_SPAN + LANES) + first, WINDOW, *_load_four(work, _PIXELS, first // 4))


@strict_step
def fill_contrast(padded: np.ndarray, out: np.ndarray) -> None:
    """σ² / μ₄^¼ of the window about each pixel; 0 where it is flat."""
    height, width = out.shape
    stride = stride_of(width)
    work = empty_aligned((_PIXELS + 1) * _ROW * LANES).view(np.float32)
    strip = empty_aligned(WINDOW * (_SPAN + LANES)).view(np.float32)
    for place in range(_ROW):
        simd.store_row(work, place, simd.splat(np.float32(0), LANES))
        simd.store_row(work, _LEFT * _ROW + place, simd.splat(np.float32(0), LANES))
    for top in range(0, height, WINDOW):
        rows = min(WINDOW, height - top)
        for left in range((width - 1) // _SPAN * _SPAN, -1, -_SPAN):  # what overruns a row is then overwritten
            _fill_blocks(
                padded, (top + TOP_MARGIN + RADIUS) * stride + left + SIDE_MARGIN - RADIUS, stride, rows, work, strip
            )
            for down in range(rows):
                for x in range(0, min(_SPAN, width - left), LANES):
                    store_clipped(out, top + down, left + x, simd.load(strip, down * (_SPAN + LANES) + x, LANES))
