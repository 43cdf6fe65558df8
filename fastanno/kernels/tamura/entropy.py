"""The entropies of 16-bin histograms that hold at most 169 counts, one histogram in each lane.

Four counts are the bytes of one int32, so a lane of four vectors is a histogram. Where the CPU looks up 64
bytes in a table at once (AVX-512 VBMI), logarithms come from a table; elsewhere from a polynomial. Either
way the entropy is good to 2·10⁻⁴, and is exactly 0 if one bin holds everything.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import LN_2, rough_log2
from fastanno.kernels.core.jit import strict_step
from fastanno.kernels.tamura.padding import LANES

_HAS_BYTE_TABLES = "+avx512vbmi" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")

#: ln n in units of 1 / _UNIT, as two signed digits in base 256.
_UNIT = 6000
_LOGS = np.rint(_UNIT * np.log(np.arange(192).clip(1))).astype(np.int32)
_HIGH_DIGITS, _LOW_DIGITS = ((_LOGS + 128) >> 8).astype(np.int8), _LOGS.astype(np.int8)


_primitive: Callable[..., Any] = intrinsic


def _instruction(name: str, result: simd.Vector, *operands: Any) -> Any:
    """The signature and code of one AVX-512 instruction."""

    def code(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(context.get_value_type(result), [arg.type for arg in args])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.x86.avx512.{name}"), args)

    return result(*operands), code


@_primitive
def _pick(typing: Any, first: Any, indices: Any, second: Any) -> Any:
    """Bytes of `first` followed by `second`, by the low seven bits of each index."""
    return _instruction("vpermi2var.qi.512", first, first, indices, second)


@_primitive
def _dot_bytes(typing: Any, unsigned: Any, signed: Any) -> Any:
    """The products of bytes, summed in pairs."""
    return _instruction("pmaddubs.w.512", simd.Vector(types.int16, 32), unsigned, signed)


@_primitive
def _dot_words(typing: Any, first: Any, second: Any) -> Any:
    """The products of int16, summed in pairs."""
    return _instruction("pmaddw.d.512", simd.Vector(types.int32, 16), first, second)


@strict_step
def _times_digit(counts: Any, digits: np.ndarray) -> Any:
    """n times a digit of ln n. Sums of these fit int16, since the counts sum to at most 169."""
    n, rest = simd.reinterpret(counts, np.uint8), simd.load(digits, 128, 64)
    usual = _pick(simd.load(digits, 0, 64), n, simd.load(digits, 64, 64))
    return _dot_bytes(n, simd.select(n < 128, usual, _pick(rest, n, rest)))


@strict_step
def _join_digits(high: Any, low: Any) -> Any:
    return _dot_words(high, simd.splat(np.int16(256), 32)) + _dot_words(low, simd.splat(np.int16(1), 32))


@strict_step
def _spread_by_table(total: Any, histograms: tuple[Any, ...]) -> Any:
    high = low = simd.splat(np.int16(0), 32)
    for counts in histograms:
        high, low = high + _times_digit(counts, _HIGH_DIGITS), low + _times_digit(counts, _LOW_DIGITS)
    whole = _join_digits(_times_digit(total, _HIGH_DIGITS), _times_digit(total, _LOW_DIGITS))
    return simd.convert(whole - _join_digits(high, low), np.float32) * (1 / _UNIT)


@strict_step
def _spread_by_polynomial(total: Any, histograms: tuple[Any, ...]) -> Any:
    parts = simd.splat(np.float32(0), LANES)
    for counts in histograms:
        for shift in range(0, 32, 8):
            n = simd.convert(counts >> shift & 0xFF, np.float32)
            parts = simd.fma(n, rough_log2(n), parts)
    n = simd.convert(total, np.float32)
    return (n * rough_log2(n) - parts) * LN_2


#: N ln N − Σ n ln n, for counts n that sum to N.
_spread = _spread_by_table if _HAS_BYTE_TABLES else _spread_by_polynomial


@strict_step
def entropy(histograms: tuple[Any, ...]) -> Any:
    """In nats, from four int32 vectors of four counts a lane; 0 for an empty histogram."""
    total = (histograms[0] + histograms[1]) + (histograms[2] + histograms[3])
    total += total >> 16
    total = (total + (total >> 8)) & 0xFF
    return _spread(total, histograms) / simd.convert(simd.maximum(total, 1), np.float32)
