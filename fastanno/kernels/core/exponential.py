"""Exponentials and logarithms of float32 vectors of any length. Numba's own do not vectorise.

Each splits off the binary exponent with integer operations and gives the rest to a minimax polynomial.
"""

import math
from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_step

LN_2 = math.log(2)
LOG2_E = 1 / LN_2

_LEAST_EXPONENT = -125.0
ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float32's low bits
_ONE_BITS, _ROOT_HALF_BITS, _MANTISSA = 0x3F800000, 0x3F3504F3, 0x007FFFFF

# 2^x on [−½, ½]; log2(1 + x) / x on [√½ − 1, √2 − 1]; log2(x) − x − 126 on [1, 2].
_EXP2 = (0.00132647239, 0.00967151287, 0.0555073375, 0.240222421, 0.693146978, 1.0)
_LOG2 = (-0.14574296, 0.23688979, -0.25006931, 0.28670755, -0.3600872, 0.48093944, -0.72135715, 1.44269477)
_ROUGH_LOG2 = (0.0448730874, -0.416559784, 1.63113727, -3.55077626, 4.09169891, -128.80036068)


@strict_step
def polynomial(x: Any, coefficients: tuple[float, ...]) -> Any:
    """Horner's rule, with constant coefficients from the highest power down."""
    value = simd.fma(x, coefficients[0], coefficients[1])
    for coefficient in coefficients[2:]:
        value = simd.fma(value, x, coefficient)
    return value


@strict_step
def exp2(x: Any) -> Any:
    """2^x for x < 128, to 3 parts in 10⁷. Exactly 1 at 0, and exactly 0 from −∞ to −125."""
    rounded = x + ROUNDER
    fraction = polynomial(x - (rounded - ROUNDER), _EXP2)
    bits = simd.reinterpret(fraction, np.int32) + (simd.reinterpret(rounded, np.int32) << 23)
    return simd.select(x > _LEAST_EXPONENT, simd.reinterpret(bits, np.float32), 0)


@strict_step
def exp(x: Any) -> Any:
    """e^x for x < 88. Exactly 0 below −87."""
    return exp2(x * LOG2_E)


@strict_step
def log2(x: Any) -> Any:
    """The binary logarithm of positive x, to 2 parts in 10⁷ or so. Exactly 0 at 1, and −127 at 0."""
    bits = simd.reinterpret(x, np.int32) - _ROOT_HALF_BITS
    offset = simd.reinterpret((bits & _MANTISSA) + _ROOT_HALF_BITS, np.float32) - 1
    return simd.fma(offset, polynomial(offset, _LOG2), simd.convert(bits >> 23, np.float32))


@strict_step
def log(x: Any) -> Any:
    """The natural logarithm of positive x. About −88 at 0."""
    return log2(x) * LN_2


@strict_step
def _mantissa(x: Any) -> Any:
    """The m in [1, 2) for which |x| = m 2^e."""
    return simd.reinterpret((simd.reinterpret(x, np.int32) & _MANTISSA) | _ONE_BITS, np.float32)


@strict_step
def rough_log2(x: Any) -> Any:
    """`log2` to within 3·10⁻⁵, in half the operations: a float's bits, read as an integer, are nearly it."""
    bits = simd.convert(simd.reinterpret(x, np.int32), np.float32)
    return simd.fma(bits, 2.0**-23, polynomial(_mantissa(x), _ROUGH_LOG2))
