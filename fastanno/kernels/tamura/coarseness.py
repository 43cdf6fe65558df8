"""Tamura's coarseness: the scale at which the boxes on either side of a pixel differ most."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_step
from fastanno.kernels.tamura.padding import LANES, SIDE_MARGIN, TOP_MARGIN, store_clipped, stride_of

_SCALES = 5
#: Lightness is summed as whole multiples of 2⁻¹⁴, so that sums are exact and ties are true ties. The sums
#: may wrap around; the difference of two 32×32 boxes fits 31 bits while lightness spans less than 128.
_UNIT = 2.0**14
#: A run of pixels is done at once, from aligned loads that reach the margin's width to either side of it.
_RUN = 4 * simd.NATIVE_LANES
_WIDE = _RUN + 2 * SIDE_MARGIN
_last_lane, _first_lanes = simd.shuffler([LANES - 1] * LANES), simd.shuffler(range(_RUN))


@strict_step
def _running_sum(values: Any) -> Any:
    zero = simd.splat(np.int32(0), LANES)
    values += simd.slide(zero, values, 15)
    values += simd.slide(zero, values, 14)
    values += simd.slide(zero, values, 12)
    return values + simd.slide(zero, values, 8)


@strict_step
def _summed_areas(padded: np.ndarray, stride: int) -> np.ndarray:
    """Overwrite each place with the sum over the rows up to it and the columns left of it.

    The first row is left as it is. It enters every row alike, and only differences of rows are used.
    """
    sums = padded.view(np.int32)
    for start in range(stride, len(padded), stride):
        before = simd.splat(np.int32(0), LANES)
        for at in range(start, start + stride - LANES, LANES):
            values = simd.convert(simd.fma(simd.load(padded, at, LANES), _UNIT, 0.5), np.int32)
            along = _running_sum(values)
            simd.store(sums, at, simd.load(sums, at - stride, LANES) + before + (along - values))
            before += _last_lane(along, along)
    return sums


def _scale(k: int) -> Callable[..., tuple[Any, Any]]:
    """The step that tries boxes of side 2^k. It is made for each k, since lanes move by constants only."""
    side, half = 2**k, 2 ** (k - 1)
    far_left, left, right, far_right = SIDE_MARGIN - side, SIDE_MARGIN - half, SIDE_MARGIN + half, SIDE_MARGIN + side

    @strict_step
    def try_scale(sums: np.ndarray, at: int, stride: int, best: Any, greatest: Any) -> tuple[Any, Any]:
        band = simd.load(sums, at + half * stride, _WIDE) - simd.load(sums, at - half * stride, _WIDE)
        ends = simd.slide(band, band, far_left) + simd.slide(band, band, far_right)
        horizontal = ends - 2 * simd.slide(band, band, SIDE_MARGIN)

        ends = simd.load(sums, at + side * stride, _WIDE) + simd.load(sums, at - side * stride, _WIDE)
        step = ends - 2 * simd.load(sums, at, _WIDE)
        vertical = simd.slide(step, step, right) - simd.slide(step, step, left)

        gap = simd.maximum(simd.maximum(horizontal, 0 - horizontal), simd.maximum(vertical, 0 - vertical))
        gap <<= 2 * (_SCALES - k)
        return simd.select(gap > greatest, k, best), simd.maximum(gap, greatest)

    return try_scale


_try_2, _try_4, _try_8, _try_16, _try_32 = (_scale(k) for k in range(1, _SCALES + 1))


@strict_step
def fill_coarseness(padded: np.ndarray, out: np.ndarray) -> None:
    """The k in 1…5 at which neighbouring boxes of side 2^k differ most in mean; the least k wins a tie.

    This overwrites `padded` with its summed-area table.
    """
    height, width = out.shape
    stride = stride_of(width)
    sums = _summed_areas(padded, stride)
    for y in range(height):
        for x in range(0, width, _RUN):
            at = (y + TOP_MARGIN - 1) * stride + x
            best, greatest = simd.splat(np.float32(1), _WIDE), simd.splat(np.int32(0), _WIDE)
            best, greatest = _try_2(sums, at, stride, best, greatest)
            best, greatest = _try_4(sums, at, stride, best, greatest)
            best, greatest = _try_8(sums, at, stride, best, greatest)
            best, greatest = _try_16(sums, at, stride, best, greatest)
            best, greatest = _try_32(sums, at, stride, best, greatest)
            store_clipped(out, y, x, _first_lanes(best, best))
