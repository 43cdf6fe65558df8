"""Tamura's coarseness: the scale at which the boxes on either side of a pixel differ most."""

from typing import Any

import numpy as np

from fastanno.kernels import simd
from fastanno.kernels.jit import strict_step
from fastanno.kernels.planes import LANES, MARGIN, put

_SCALES = 5
#: Lightness is summed as whole multiples of 2⁻¹⁴, so that sums are exact and ties are true ties. The sums
#: may wrap around; the difference of two 32×32 boxes fits 31 bits while lightness spans less than 128.
_UNIT = 2.0**14
_LAST_LANE = (LANES - 1,) * LANES


@strict_step
def _running_sum(values: Any) -> Any:
    zero = simd.splat(np.int32(0), LANES)
    values += simd.slide(zero, values, 15)
    values += simd.slide(zero, values, 14)
    values += simd.slide(zero, values, 12)
    return values + simd.slide(zero, values, 8)


@strict_step
def _summed_areas(padded: np.ndarray) -> np.ndarray:
    """At each place, the sum over the rows up to it and the columns up to it."""
    height, stride = padded.shape
    sums = np.empty((height, stride), np.int32)
    for y in range(height):
        before = simd.splat(np.int32(0), LANES)
        for at in range(y * stride, (y + 1) * stride, LANES):
            along = _running_sum(simd.convert(simd.fma(simd.load(padded, at, LANES), _UNIT, 0.5), np.int32))
            row = before + along
            before += simd.shuffle(along, along, _LAST_LANE)
            simd.store(sums, at, row + simd.load(sums, at - stride, LANES) if y else row)
    return sums


@strict_step
def _gap(sums: np.ndarray, corner: int, along: int, across: int) -> Any:
    """|box after − box before| a corner. Each box is `along` long and reaches `across` to either side."""
    before = simd.load(sums, corner - along + across, LANES) - simd.load(sums, corner - along - across, LANES)
    middle = simd.load(sums, corner + across, LANES) - simd.load(sums, corner - across, LANES)
    after = simd.load(sums, corner + along + across, LANES) - simd.load(sums, corner + along - across, LANES)
    gap = (after - middle) - (middle - before)
    return simd.maximum(gap, 0 - gap)


@strict_step
def fill_coarseness(padded: np.ndarray, out: np.ndarray) -> None:
    """The k in 1…5 at which neighbouring boxes of side 2^k differ most in mean; the least k wins a tie."""
    sums, stride = _summed_areas(padded), padded.shape[1]
    for y in range(out.shape[0]):
        for x in range(0, out.shape[1], LANES):
            corner = (y + MARGIN - 1) * stride + x + MARGIN - 1
            best, widest = simd.splat(np.float32(1), LANES), simd.splat(np.int32(0), LANES)
            for k in range(1, _SCALES + 1):
                half = 1 << (k - 1)
                sideways = _gap(sums, corner, 2 * half, half * stride)
                upright = _gap(sums, corner, 2 * half * stride, half)
                gap = simd.maximum(sideways, upright) << 2 * (_SCALES - k)
                best, widest = simd.select(gap > widest, k, best), simd.maximum(gap, widest)
            put(out, y, x, best)
