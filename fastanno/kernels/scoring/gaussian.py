"""Each word's sum of Gaussian kernel values (Yavlinsky et al., equations 3 and 5), 64 queries at a time.

The queries lie across the vector lanes and the training photos stream past, a few at a time. Each kernel
value comes from a float32 product, |q − t|² = |q|² + |t|² − 2 q·t, and joins its photo's words as a float64,
whose range makes a running maximum needless. Where that product may have cancelled too far for a word's sum
to be trusted, the sum is taken again from float64 differences.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import LN_2, LOG2_E, log, polynomial
from fastanno.kernels.core.jit import kernel, step, strict_kernel, strict_step
from fastanno.kernels.core.product import GROUP, aligned_zeros
from fastanno.kernels.core.tiles import TILE_ROWS, add_product
from fastanno.kernels.scoring.logsumexp import NEVER

_PHOTOS_A_BLOCK = 2 * TILE_ROWS
_LANES = 4 * simd.NATIVE_LANES  # queries whose kernel values, as float64, fill eight registers
_HALF = _LANES // 2
#: Kernel values are held times 2^_HEADROOM, so they can be as small as 2^−1980 and their sums still fit.
_HEADROOM = 960
_LEAST_EXPONENT = -1022 - _HEADROOM
_ROUNDER = 1.5 * 2**23 + 1022 + _HEADROOM  # adding it leaves a float64's exponent, less 1, in the low bits
_FRACTION_BITS = 20  # in the upper half of a float64
_EXP2 = tuple(2**_FRACTION_BITS * c for c in (0.0135341679, 0.0520114606, 0.241442757, 0.693003834, 1.00000259))
#: The product's rounding error grows with |t|² and with |q| |t| √values, in units of the bandwidth. While |t| and
#: |q| |t| √values are below these limits, it is under 10⁻³. The photos that matter to a word's sum have
#: |t| ≤ |q| + √(−2 log sum), so the sum itself shows whether it can be trusted.
_TRUSTED_LENGTH, _TRUSTED_PRODUCT = 50.0, 8000.0
_NEGLIGIBLE = 30  # a term below e⁻³⁰ of the greatest is skipped
_FARTHEST = 1e15  # standard deviations, whose squares still sum in float32


class Training(NamedTuple):
    """Standardised training rows, and their keywords both ways round."""

    points: np.ndarray  # (photos, values) float32
    half_squares: np.ndarray  # (photos,) float32: |t|² / 2
    photo_starts: np.ndarray  # photo p's words are words[photo_starts[p] : photo_starts[p + 1]]
    words: np.ndarray
    word_starts: np.ndarray  # word w's photos are photos[word_starts[w] : word_starts[w + 1]]
    photos: np.ndarray


@strict_kernel
def centre_and_weigh(rows: np.ndarray, centre: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """`out = (rows − centre) × weights`, taken in float64 and kept within ±_FARTHEST."""
    for row in range(len(rows)):
        for value in range(rows.shape[1]):
            scaled = (rows[row, value] - centre[value]) * weights[value]
            out[row, value] = min(max(scaled, -_FARTHEST), _FARTHEST)


@strict_step
def _wide_exp2(x: Any) -> tuple[Any, Any]:
    """2^(x + _HEADROOM) as float64, to 4 parts in 10⁶: only the upper half of its bits is computed.

    It gives the even lanes and the odd lanes apart, which takes no shuffle.
    """
    x = simd.maximum(x, _LEAST_EXPONENT)
    whole = simd.floor(x)
    fraction = simd.convert(polynomial(x - whole, _EXP2), np.int32)
    pairs = simd.reinterpret((simd.reinterpret(whole + _ROUNDER, np.int32) << _FRACTION_BITS) + fraction, np.uint64)
    return simd.reinterpret(pairs << 32, np.float64), simd.reinterpret(pairs >> 32 << 32, np.float64)


@strict_step
def _log_of_wide(even: Any, odd: Any) -> Any:
    """The float32 natural logarithm of a sum of values of `_wide_exp2`."""
    pairs = simd.reinterpret(even, np.uint64) >> 32 | simd.reinterpret(odd, np.uint64) >> 32 << 32
    upper = simd.reinterpret(pairs, np.int32)
    exponent = simd.convert((upper >> _FRACTION_BITS) - (1023 + _HEADROOM), np.float32)
    fraction = simd.convert(upper & (1 << _FRACTION_BITS) - 1, np.float32)
    return simd.fma(exponent, LN_2, log(simd.fma(fraction, 2.0**-_FRACTION_BITS, 1)))


@strict_step
def _add_kernels(
    training: Training,
    packed: np.ndarray,
    offsets: np.ndarray,
    rate: np.float32,
    products: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add 2^(packed·t − offset − rate |t|²/2) of each training photo t to its words' rows of `sums`."""
    points, half_squares, starts, words, _, _ = training
    for first in range(0, len(points), _PHOTOS_A_BLOCK):
        block = points[first : first + _PHOTOS_A_BLOCK]
        for row in range(len(block)):
            simd.store(products, row * GROUP, simd.splat(np.float32(0), GROUP))
        add_product(block, packed, products)
        for row in range(len(block)):
            photo = np.uintp(first + row)
            for lane in range(0, GROUP, _LANES):
                exponents = simd.load(products, row * GROUP + lane, _LANES) - simd.load(offsets, lane, _LANES)
                even, odd = _wide_exp2(exponents - half_squares[photo] * rate)
                for entry in range(starts[photo], starts[first + row + 1]):
                    at = words[np.uintp(entry)] * GROUP + lane
                    simd.store(sums, at, simd.load(sums, at, _HALF) + even)
                    simd.store(sums, at + _HALF, simd.load(sums, at + _HALF, _HALF) + odd)


@kernel
def _exact_log_sum(query: np.ndarray, points: np.ndarray, photos: np.ndarray, rate: float) -> float:
    """log Σ exp(−rate |q − t|² / 2) over some photos, in float64."""
    peak, total = -np.inf, 0.0
    for photo in photos:
        point, square = points[photo], 0.0
        for value in range(len(query)):
            square += (query[value] - point[value]) ** 2
        exponent = -0.5 * rate * square
        if exponent > peak:
            peak, total = exponent, total * math.exp(peak - exponent) + 1
        elif exponent > peak - _NEGLIGIBLE:
            total += math.exp(exponent - peak)
    return peak + math.log(total)


@step
def _pack_queries(queries: np.ndarray, rate: float, packed: np.ndarray, offsets: np.ndarray) -> None:
    for lane in range(len(queries)):
        square = 0.0
        for value in range(queries.shape[1]):
            packed[0, value, lane] = rate * queries[lane, value]
            square += queries[lane, value] ** 2
        offsets[lane] = rate * square / 2


@strict_step
def _redo_inexact_sums(
    query: np.ndarray, offset: float, training: Training, rate: float, exact: np.ndarray, row: np.ndarray
) -> None:
    """Recompute a row's untrusted sums in float64, and subtract its maximum before rounding to float32."""
    length = math.sqrt(2 * LN_2 * offset)
    spare = min(_TRUSTED_LENGTH, _TRUSTED_PRODUCT / (length * math.sqrt(len(query) + 8))) - length
    least = np.float32(-spare * spare / 2 if spare > 0 else np.inf)
    trusted = 0
    for word in range(len(row)):
        trusted += row[word] >= least
    if trusted == len(row):
        return
    points, _, _, _, starts, photos = training
    peak = -np.inf
    for word in range(len(row)):
        exact[word] = row[word]
        if not row[word] >= least:
            exact[word] = _exact_log_sum(query, points, photos[starts[word] : starts[word + 1]], rate)
        peak = max(peak, exact[word])
    for word in range(len(row)):
        row[word] = max(exact[word] - peak, NEVER)


@strict_kernel
def _fill_log_sums(
    queries: np.ndarray,
    training: Training,
    bandwidth: float,
    packed: np.ndarray,
    products: np.ndarray,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    rate, words = 1 / bandwidth**2, out.shape[1]
    offsets, exact = products[_PHOTOS_A_BLOCK], np.empty(words)
    for first in range(0, len(queries), GROUP):
        group = queries[first : first + GROUP]
        _pack_queries(group, rate * LOG2_E, packed, offsets)
        for at in range(0, sums.size, GROUP):
            simd.store(sums, at, simd.splat(0.0, GROUP))
        _add_kernels(training, packed, offsets, np.float32(rate * LOG2_E), products, sums)
        for word in range(words):
            for lane in range(0, GROUP, _LANES):
                at = word * GROUP + lane
                simd.store(products, lane, _log_of_wide(simd.load(sums, at, _HALF), simd.load(sums, at + _HALF, _HALF)))
            for lane in range(len(group)):
                out[np.uintp(first + lane), word] = products[0, lane]
        for lane in range(len(group)):
            _redo_inexact_sums(group[lane], offsets[lane], training, rate, exact, out[first + lane])


def gaussian_log_sums(queries: np.ndarray, training: Training, bandwidth: float) -> np.ndarray:
    """log Σ exp(−|q − t|² / 2λ²) over each word's photos, less a constant a row, as `(n, words)` float32.

    `queries` is `(n, values)` float64, standardised like the training rows.
    """
    words = len(training.word_starts) - 1
    packed, products = aligned_zeros((1, queries.shape[1], GROUP)), aligned_zeros((_PHOTOS_A_BLOCK + 1, GROUP))
    sums, out = (aligned_zeros((words, 2 * GROUP)).view(np.float64), np.empty((len(queries), words), np.float32))
    _fill_log_sums(queries, training, bandwidth, packed, products, sums, out)
    return out
