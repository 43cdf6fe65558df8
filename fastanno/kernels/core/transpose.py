"""Loads and stores for kernels in which each lane works on its own stretch of a float32 array.

Gather and scatter instructions are slow or missing on most CPUs. Moving four neighbouring values of each lane at
once needs only 128-bit accesses and 4×4 transposes, whose shuffles are the cheap kind that stays within 128 bits.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_step

LANES = simd.NATIVE_LANES


def _in_each_quad(*order: int) -> Callable[..., Any]:
    """A shuffle of two vectors of four lanes, repeated in every four lanes."""
    return simd.shuffler(quad + lane % 4 + lane // 4 * LANES for quad in range(0, LANES, 4) for lane in order)


_zip_low, _zip_high = _in_each_quad(0, 4, 1, 5), _in_each_quad(2, 6, 3, 7)
_low_pairs, _high_pairs = _in_each_quad(0, 1, 4, 5), _in_each_quad(2, 3, 6, 7)
_first_quad, _join_quads, _first_lanes = (simd.shuffler(range(lanes)) for lanes in (4, 8, LANES))


@strict_step
def _transpose_quads(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any, Any, Any]:
    ab_low, ab_high = _zip_low(a, b), _zip_high(a, b)
    cd_low, cd_high = _zip_low(c, d), _zip_high(c, d)
    first, second = _low_pairs(ab_low, cd_low), _high_pairs(ab_low, cd_low)
    return first, second, _low_pairs(ab_high, cd_high), _high_pairs(ab_high, cd_high)


@strict_step
def _load_quads(array: np.ndarray, at: int, step: int) -> Any:
    """LANES / 4 runs of four values, `step` apart. A narrower vector repeats runs, and the compiler drops them."""
    last = LANES // 4 - 1
    a, b = simd.load(array, at, 4), simd.load(array, at + min(1, last) * step, 4)
    c, d = simd.load(array, at + min(2, last) * step, 4), simd.load(array, at + min(3, last) * step, 4)
    return _first_lanes(_join_quads(a, b), _join_quads(c, d))


@strict_step
def _store_quads(array: np.ndarray, at: int, step: int, values: Any) -> None:
    for quad in range(LANES // 4):
        simd.store(array, at + quad * step, _first_quad(values, values))
        values = simd.slide(values, values, 4)


@strict_step
def load_columns(array: np.ndarray, at: int, stride: int) -> tuple[Any, Any, Any, Any]:
    """Four vectors: lane i of vector k is `array.flat[at + i * stride + k]`."""
    a, b = _load_quads(array, at, 4 * stride), _load_quads(array, at + stride, 4 * stride)
    c, d = _load_quads(array, at + 2 * stride, 4 * stride), _load_quads(array, at + 3 * stride, 4 * stride)
    return _transpose_quads(a, b, c, d)


@strict_step
def store_columns(array: np.ndarray, at: int, stride: int, a: Any, b: Any, c: Any, d: Any) -> None:
    """The inverse of `load_columns`."""
    a, b, c, d = _transpose_quads(a, b, c, d)
    _store_quads(array, at, 4 * stride, a)
    _store_quads(array, at + stride, 4 * stride, b)
    _store_quads(array, at + 2 * stride, 4 * stride, c)
    _store_quads(array, at + 3 * stride, 4 * stride, d)
