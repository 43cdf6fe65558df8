"""Resizing a photo with a separable Lanczos filter (Duchon 1979), as wide as the reduction needs.

Output rows are made four at a time. The vertical pass leaves them interleaved, so that one pixel of all four
rows lies in one vector, and the horizontal pass is then plain multiply-adds too.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from fastanno.kernels.core.jit import frozen, strict_kernel, strict_step
from fastanno.kernels.core.simd import convert, fma, load, maximum, minimum, reinterpret, shuffler, splat, store

LOBES = 3
BAND = 4  # output rows made together
LANES = 16
NARROWEST = 6  # pixels that fill a vector
_zip_low, _zip_high = (shuffler(first + at // 2 + at % 2 * LANES for at in range(LANES)) for first in (0, LANES // 2))
# Where each row's bytes are in a block that is ordered by channel, then row, then column.
_row_0, _row_1, _row_2, _row_3 = (
    shuffler(16 * channel + 4 * row + column for column in range(4) for channel in range(3)) for row in range(4)
)


@lru_cache(maxsize=1024)
def _filter(count: int, extent: float, wanted: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of `wanted` outputs that together span `extent` of `count` inputs: its first input
    `(wanted,)` and its weights `(wanted, taps)`, sinc(x) sinc(x / 3) scaled to a sum of one."""
    pitch = extent / wanted
    stretch = max(pitch, 1.0)
    taps = min(count, int(np.ceil(2 * LOBES * stretch)))
    centres = (np.arange(wanted) + 0.5) * pitch - 0.5
    starts = (np.floor(centres - LOBES * stretch).astype(np.int64) + 1).clip(0, count - taps)
    x = (starts[:, None] + np.arange(taps) - centres[:, None]) / stretch
    weights = np.sinc(x) * np.sinc(x / LOBES) * (np.abs(x) < LOBES)
    return frozen(starts), frozen((weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))


@strict_step
def _weight(weights: np.ndarray, output: int, tap: int) -> float:
    return weights[np.uint64(output), np.uint64(tap)]  # unsigned, so not checked for counting from the end


@strict_step
def _samples(source: np.ndarray, position: int) -> Any:
    return convert(load(source, position, LANES), np.float32)


@strict_step
def _filter_four(
    source: np.ndarray, at: int, stride: int, starts: np.ndarray, weights: np.ndarray, first: int, bias: float
) -> tuple[Any, Any, Any, Any]:
    """`bias` plus the four outputs from `first` on. Input i is the vector at `at + i * stride`."""
    start_a, start_b, start_c, start_d = starts[first], starts[first + 1], starts[first + 2], starts[first + 3]
    a = b = c = d = splat(np.float32(bias), LANES)
    for tap in range(weights.shape[1]):
        a = fma(_samples(source, (start_a + tap) * stride + at), _weight(weights, first, tap), a)
        b = fma(_samples(source, (start_b + tap) * stride + at), _weight(weights, first + 1, tap), b)
        c = fma(_samples(source, (start_c + tap) * stride + at), _weight(weights, first + 2, tap), c)
        d = fma(_samples(source, (start_d + tap) * stride + at), _weight(weights, first + 3, tap), d)
    return a, b, c, d


@strict_step
def _store_zipped(band: np.ndarray, position: int, a: Any, b: Any, c: Any, d: Any) -> None:
    """Store a0 b0 c0 d0 a1 b1 c1 d1 and so on."""
    ac_low, ac_high = _zip_low(a, c), _zip_high(a, c)
    bd_low, bd_high = _zip_low(b, d), _zip_high(b, d)
    store(band, position, _zip_low(ac_low, bd_low))
    store(band, position + LANES, _zip_high(ac_low, bd_low))
    store(band, position + 2 * LANES, _zip_low(ac_high, bd_high))
    store(band, position + 3 * LANES, _zip_high(ac_high, bd_high))


@strict_step
def _filter_down(pixels: np.ndarray, tops: np.ndarray, weights: np.ndarray, y: int, band: np.ndarray) -> None:
    """Fill `band` with the four output rows from `y`, still at the full width."""
    stride = 3 * pixels.shape[1]
    for column in range(0, stride, LANES):
        at = min(column, stride - LANES)
        _store_zipped(band, BAND * at, *_filter_four(pixels, at, stride, tops, weights, y, 0))


@strict_step
def _levels(total: Any) -> Any:
    return convert(minimum(maximum(total, 0), 255), np.int32)


@strict_step
def _put_block(out: np.ndarray, y: int, x: int, a: Any, b: Any, c: Any, d: Any) -> None:
    """Store 4×4 pixels, given column by column."""
    packed = reinterpret(_levels(a) | _levels(b) << 8 | _levels(c) << 16 | _levels(d) << 24, np.uint8)
    upper = _row_0(packed, packed), _row_1(packed, packed)
    rows = (*upper, _row_2(packed, packed), _row_3(packed, packed))
    for row in range(BAND):
        store(out, 3 * ((y + row) * out.shape[1] + x), rows[row])


@strict_step
def _filter_across(band: np.ndarray, lefts: np.ndarray, weights: np.ndarray, y: int, out: np.ndarray) -> None:
    """Finish the four output rows from `y`, four pixels at a time."""
    for column in range(0, len(lefts), 4):
        x = min(column, len(lefts) - 4)
        _put_block(out, y, x, *_filter_four(band, 0, 3 * BAND, lefts, weights, x, 0.5))  # the half rounds


@strict_kernel
def _resample(
    pixels: np.ndarray,
    tops: np.ndarray,
    down: np.ndarray,
    lefts: np.ndarray,
    across: np.ndarray,
    band: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(0, len(out), BAND):
        y = min(row, len(out) - BAND)
        _filter_down(pixels, tops, down, y, band)
        _filter_across(band, lefts, across, y, out)


def resize(pixels: np.ndarray, size: tuple[int, int], extent: tuple[float, float] | None = None) -> np.ndarray:
    """`(h, w, 3)` uint8 pixels resized to `size`, a height and width of at least 4.

    `extent` is the photo's exact height and width in these pixels, if a reduction has rounded them up.
    """
    height, width = extent or pixels.shape[:2]
    if pixels.shape[1] < NARROWEST:
        pixels, width = pixels.repeat(NARROWEST, axis=1), width * NARROWEST
    out = np.empty((*size, 3), np.uint8)
    band = np.zeros(3 * BAND * pixels.shape[1] + LANES, np.float32)
    down, across = _filter(pixels.shape[0], height, size[0]), _filter(pixels.shape[1], width, size[1])
    _resample(frozen(pixels), *down, *across, band, out)
    return out
