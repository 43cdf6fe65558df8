"""The entropies of 16-bin histograms that hold at most 169 counts, one histogram in each lane.

For counts n that sum to N, the entropy is (N ln N − Σ n ln n) / N. It is good to 2·10⁻⁴, and exactly 0 if one
bin holds everything. Four counts are the bytes of one int32, so a lane of four vectors is a histogram.
"""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import LN_2, polynomial
from fastanno.kernels.core.jit import strict_step

_SCALE = 2.0**23  # a float32's bits, read as an integer, grow by this much when it doubles
#: (log2(m) − m + constant) / m, a minimax fit at the mantissas m of 1 to 169.
_FIT = (-0.08310785, 0.65365218, -2.13856779, 3.08652392)
_CORRECTION = tuple(_SCALE * c / 2 ** (len(_FIT) - at) for at, c in enumerate(_FIT))  # for 2m
#: Counts are taken times 256, as the second byte: from 2 on, a float32 without these bits is twice its mantissa.
_SECOND_BYTE, _LOW_EXPONENT = 0xFF00, 0x3F800000


@strict_step
def _scaled_log(n: Any) -> Any:
    """_SCALE log2(n), plus a constant that cancels in the entropy. Leaving both in saves two operations."""
    bits = simd.reinterpret(n, np.int32)
    twice_m = simd.reinterpret(bits & ~_LOW_EXPONENT, np.float32)
    return simd.fma(twice_m, polynomial(twice_m, _CORRECTION), simd.convert(bits, np.float32))


@strict_step
def _sum_n_log_n(counts: Any) -> Any:
    """Over the four bytes of each lane."""
    n = simd.convert(counts << 8 & _SECOND_BYTE, np.float32)
    total = n * _scaled_log(n)
    for shift in range(0, 24, 8):
        n = simd.convert(counts >> shift & _SECOND_BYTE, np.float32)
        total = simd.fma(n, _scaled_log(n), total)
    return total


@strict_step
def entropy(a: Any, b: Any, c: Any, d: Any) -> Any:
    """In nats, from four int32 vectors of four counts a lane; 0 for an empty histogram."""
    count = (a + b) + (c + d)
    count += count >> 16
    total = simd.convert((count + (count << 8)) & _SECOND_BYTE, np.float32)
    if not simd.bitmask(total > 0):  # common in skies
        return total
    parts = (_sum_n_log_n(a) + _sum_n_log_n(b)) + (_sum_n_log_n(c) + _sum_n_log_n(d))
    return (total * _scaled_log(total) - parts) * (LN_2 / _SCALE) / simd.maximum(total, 1)
