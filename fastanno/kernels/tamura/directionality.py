"""Tamura's directionality: the entropy of the histogram of gradient angles in a sliding window.

A whole histogram is added with a few integer additions. A row of a window holds at most 13 gradients, so its
counts are four bits each, eight bins to an int32; a window's counts are bytes, four to an int32.
"""

import math
from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import exp
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.tamura.entropy import entropy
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

#: A weaker (|dx| + |dy|) / 2 is noise. This is Tamura's threshold of 12 on a scale of 255, in units of L.
_LEAST_GRADIENT = 4.7
_SLOPES = tuple(math.tan(edge * math.pi / 16) for edge in (1, 2, 3))
_NATIVE = simd.NATIVE_LANES
_EVEN_BINS = 0x0F0F0F0F


@strict_step
def _prewitt(padded: np.ndarray, at: int, along: int, across: int) -> Any:
    first = simd.load(padded, at + along - across, LANES) - simd.load(padded, at - along - across, LANES)
    second = simd.load(padded, at + along, LANES) - simd.load(padded, at - along, LANES)
    third = simd.load(padded, at + along + across, LANES) - simd.load(padded, at - along + across, LANES)
    return (first + third) + second


@strict_step
def _votes(dx: Any, dy: Any) -> tuple[Any, Any]:
    """A 1 in bin ⌊16 θ / π⌋ if the gradient is strong, as the counts of the acute and of the obtuse angles.

    The angle θ, modulo π, is turned back by π/2 and by π/4 if it can be, and its slope then compared.
    """
    run, rise = simd.absolute(dx), simd.absolute(dy)
    vote = simd.convert(run + rise >= 2 * _LEAST_GRADIENT, np.int32)
    obtuse = (dx * dy <= 0) & (rise > 0)
    run, rise = simd.select(obtuse, rise, run), simd.select(obtuse, run, rise)
    steep = rise >= run
    run, rise = simd.select(steep, rise + run, run), simd.select(steep, rise - run, rise)
    vote = simd.select(steep, vote << 16, vote)
    for slope in _SLOPES:
        vote = simd.select(rise >= run * slope, vote << 4, vote)
    return simd.select(obtuse, 0, vote), simd.select(obtuse, vote, 0)


@strict_step
def _sum_of_last_13(ones: Any, before: tuple[Any, Any, Any]) -> tuple[Any, tuple[Any, Any, Any]]:
    """Each lane plus the 12 to its left, and the partial sums that the next vector will need."""
    twos = ones + simd.slide(before[0], ones, 15)
    fours = twos + simd.slide(before[1], twos, 14)
    eights = fours + simd.slide(before[2], fours, 12)
    return eights + (simd.slide(before[2], fours, 8) + simd.slide(before[0], ones, 4)), (ones, twos, fours)


@strict_step
def _replace_row(counts: Any, rows: np.ndarray, row: int, windows: np.ndarray, window: int) -> None:
    """Put eight bins' `counts` in the place of the oldest row, and bring the windows' counts up to date."""
    oldest = simd.load(rows, row, LANES)
    simd.store(rows, row, counts)
    even = (counts & _EVEN_BINS) - (oldest & _EVEN_BINS)
    odd = (counts >> 4 & _EVEN_BINS) - (oldest >> 4 & _EVEN_BINS)
    simd.store(windows, window, simd.load(windows, window, LANES) + even)
    simd.store(windows, window + LANES, simd.load(windows, window + LANES, LANES) + odd)


@strict_step
def _vote_along_row(padded: np.ndarray, start: int, stride: int, votes: np.ndarray) -> None:
    for x in range(0, len(votes) // 2, LANES):
        acute, obtuse = _votes(_prewitt(padded, start + x, 1, stride), _prewitt(padded, start + x, stride, 1))
        simd.store(votes, 2 * x, acute)
        simd.store(votes, 2 * x + LANES, obtuse)


@strict_step
def _slide_down(votes: np.ndarray, oldest: np.ndarray, windows: np.ndarray) -> None:
    """Move a row of windows down by one pixel. `votes` starts one vector left of the first window's end."""
    zero = simd.splat(np.int32(0), LANES)
    acute_before = _sum_of_last_13(simd.load(votes, 0, LANES), (zero, zero, zero))[1]
    obtuse_before = _sum_of_last_13(simd.load(votes, LANES, LANES), (zero, zero, zero))[1]
    for at in range(0, len(oldest), 2 * LANES):
        acute, acute_before = _sum_of_last_13(simd.load(votes, at + 2 * LANES, LANES), acute_before)
        obtuse, obtuse_before = _sum_of_last_13(simd.load(votes, at + 3 * LANES, LANES), obtuse_before)
        _replace_row(acute, oldest, at, windows, 2 * at)
        _replace_row(obtuse, oldest, at + LANES, windows, 2 * at + 2 * LANES)


@strict_step
def _store_entropies(windows: np.ndarray, out: np.ndarray, y: int) -> None:
    for x in range(0, out.shape[1], _NATIVE):  # one register a vector, or the logarithms would spill
        at = 4 * (x & -LANES) + x % LANES
        first, second = simd.load(windows, at, _NATIVE), simd.load(windows, at + LANES, _NATIVE)
        third, fourth = simd.load(windows, at + 2 * LANES, _NATIVE), simd.load(windows, at + 3 * LANES, _NATIVE)
        store_clipped(out, y, x, entropy(first, second, third, fourth))


@strict_step
def fill_directionality(padded: np.ndarray, out: np.ndarray) -> None:
    """The entropy, in nats, of the angles of the strong gradients in the window about each pixel."""
    height, width = out.shape
    stride, span = stride_of(width), (width + LANES - 1) // LANES * LANES
    votes, counts = empty_aligned(2 * (span + LANES)), empty_aligned((4 + 2 * WINDOW) * span)
    for at in range(0, len(counts), LANES):
        simd.store(counts, at, simd.splat(np.int32(0), LANES))
    windows, last_rows = counts[: 4 * span], counts[4 * span :]
    for y in range(height + 2 * RADIUS):
        _vote_along_row(padded, (y + TOP_MARGIN - RADIUS) * stride + SIDE_MARGIN + RADIUS - LANES, stride, votes)
        oldest = y % WINDOW * 2 * span
        _slide_down(votes, last_rows[oldest : oldest + 2 * span], windows)
        if y >= 2 * RADIUS:
            _store_entropies(windows, out, y - 2 * RADIUS)


@strict_kernel
def count_directions(entropies: np.ndarray) -> None:
    """Turn a map, 16 or more wide, into e^entropy: how many equally common directions each window holds."""
    height, width = entropies.shape
    for y in range(height):
        last = (y + 1) * width - LANES
        end = exp(simd.load(entropies, last, LANES))
        for at in range(y * width, last, LANES):
            simd.store(entropies, at, exp(simd.load(entropies, at, LANES)))
        simd.store(entropies, last, end)
