"""Conversions between float32 and float16, with NumPy's results. Its own take one value at a time."""

from typing import Any

import numpy as np

from fastanno.kernels.core.jit import frozen, strict_kernel, strict_step

_SHIFT = 13  # float32's fraction has this many more bits
_REBIAS = (127 - 15) << 23  # and its exponent this much more bias
_LEAST_NORMAL, _INFINITY, _NAN, _SIGN = 0x0400, 0x7C00, 0x7E00, 0x8000  # as float16
_WIDE_INFINITY = 0x7F800000
_HALF_BITS = 0x3F000000  # of ½: float32 just above it are 2⁻²⁴ apart, as the subnormal float16 are


@strict_step
def _as_float(bits: int) -> Any:
    return np.int32(bits).view(np.float32)


@strict_step
def _as_bits(value: float) -> Any:
    return np.float32(value).view(np.int32)


@strict_kernel
def _narrow(values: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(values)):
        bits = _as_bits(abs(values[at]))
        to_even = (1 << _SHIFT - 1) - 1 + (bits >> _SHIFT & 1)
        half: Any = min(np.int32(bits - _REBIAS + to_even) >> _SHIFT, _INFINITY)
        if half < _LEAST_NORMAL:
            half = _as_bits(abs(values[at]) + np.float32(0.5)) - _HALF_BITS
        out[at] = (_NAN if bits > _WIDE_INFINITY else half) | _as_bits(values[at]) >> 16 & _SIGN


@strict_kernel
def _widen(halves: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(halves)):
        half = halves[at] & _SIGN - 1
        bits = np.int32((half << _SHIFT) + _REBIAS)
        if half < _LEAST_NORMAL:
            bits = _as_bits(_as_float(half + _HALF_BITS) - np.float32(0.5))
        out[at] = bits | (_WIDE_INFINITY if half >= _INFINITY else 0) | (halves[at] & _SIGN) << 16


def to_float16(values: np.ndarray) -> np.ndarray:
    """Of float32."""
    out = np.empty(values.shape, np.float16)
    _narrow(frozen(values).reshape(-1), out.reshape(-1).view(np.uint16))
    return out


def to_float32(halves: np.ndarray) -> np.ndarray:
    """Of float16."""
    out = np.empty(halves.shape, np.float32)
    _widen(frozen(halves).reshape(-1).view(np.uint16), out.reshape(-1).view(np.int32))
    return out
