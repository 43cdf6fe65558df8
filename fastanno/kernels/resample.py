"""Resizing a photo with a separable Lanczos filter (Duchon 1979), as wide as the reduction needs.

Output rows are made four at a time. The vertical pass leaves them interleaved, so that one pixel of all four
rows lies in one vector, and the horizontal pass is then plain multiply-adds too.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from fastanno.kernels.jit import frozen, strict_kernel, strict_step
from fastanno.kernels.simd import convert, fma, load, maximum, minimum, shuffle, splat, store

LOBES = 3
BAND = 4  # output rows made together
LANES = 16
NARROWEST = 6  # pixels that fill a vector
_ZIP_LOW = (0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23)
_ZIP_HIGH = tuple(lane + 8 for lane in _ZIP_LOW)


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
def _add_samples(total: Any, pixels: np.ndarray, position: int, weight: float) -> Any:
    return fma(convert(convert(load(pixels, position, LANES), np.int32), np.float32), weight, total)


@strict_step
def _interleave(band: np.ndarray, position: int, a: Any, b: Any, c: Any, d: Any) -> None:
    """Store a0 b0 c0 d0 a1 b1 c1 d1 and so on."""
    ac_low, ac_high = shuffle(a, c, _ZIP_LOW), shuffle(a, c, _ZIP_HIGH)
    bd_low, bd_high = shuffle(b, d, _ZIP_LOW), shuffle(b, d, _ZIP_HIGH)
    store(band, position, shuffle(ac_low, bd_low, _ZIP_LOW))
    store(band, position + LANES, shuffle(ac_low, bd_low, _ZIP_HIGH))
    store(band, position + 2 * LANES, shuffle(ac_high, bd_high, _ZIP_LOW))
    store(band, position + 3 * LANES, shuffle(ac_high, bd_high, _ZIP_HIGH))


@strict_step
def _filter_down(
    pixels: np.ndarray, starts: np.ndarray, weights: np.ndarray, rows: tuple[int, ...], band: np.ndarray
) -> None:
    """Fill `band` with four output `rows`, still at the full width."""
    stride = 3 * pixels.shape[1]
    top_a, top_b, top_c, top_d = starts[rows[0]], starts[rows[1]], starts[rows[2]], starts[rows[3]]
    for column in range(0, stride, LANES):
        at = min(column, stride - LANES)
        a = b = c = d = splat(np.float32(0), LANES)
        for tap in range(weights.shape[1]):
            a = _add_samples(a, pixels, (top_a + tap) * stride + at, weights[rows[0], tap])
            b = _add_samples(b, pixels, (top_b + tap) * stride + at, weights[rows[1], tap])
            c = _add_samples(c, pixels, (top_c + tap) * stride + at, weights[rows[2], tap])
            d = _add_samples(d, pixels, (top_d + tap) * stride + at, weights[rows[3], tap])
        _interleave(band, BAND * at, a, b, c, d)


@strict_step
def _put_pixels(out: np.ndarray, rows: tuple[int, ...], x: int, total: Any) -> None:
    """Store the pixel at `x` of each of the four rows."""
    levels = convert(convert(minimum(maximum(total, 0), 255), np.int32), np.uint8)
    width = out.shape[1]
    store(out, 3 * (rows[0] * width + x), shuffle(levels, levels, (0, 4, 8)))
    store(out, 3 * (rows[1] * width + x), shuffle(levels, levels, (1, 5, 9)))
    store(out, 3 * (rows[2] * width + x), shuffle(levels, levels, (2, 6, 10)))
    store(out, 3 * (rows[3] * width + x), shuffle(levels, levels, (3, 7, 11)))


@strict_step
def _filter_across(
    band: np.ndarray, starts: np.ndarray, weights: np.ndarray, rows: tuple[int, ...], out: np.ndarray
) -> None:
    """Finish four output `rows`, two pixels at a time so that their sums overlap in the CPU."""
    for left in range(0, len(starts), 2):
        right = min(left + 1, len(starts) - 1)
        a = b = splat(np.float32(0.5), LANES)  # the half rounds
        for tap in range(weights.shape[1]):
            a = fma(load(band, 3 * BAND * (starts[left] + tap), LANES), weights[left, tap], a)
            b = fma(load(band, 3 * BAND * (starts[right] + tap), LANES), weights[right, tap], b)
        _put_pixels(out, rows, left, a)
        _put_pixels(out, rows, right, b)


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
    last = len(out) - 1
    for row in range(0, len(out), BAND):
        rows = row, min(row + 1, last), min(row + 2, last), min(row + 3, last)
        _filter_down(pixels, tops, down, rows, band)
        _filter_across(band, lefts, across, rows, out)


def resize(
    pixels: np.ndarray, size: tuple[int, int], extent: tuple[float, float] | None = None
) -> np.ndarray:
    """`(h, w, 3)` uint8 pixels resized to `size`, which is (height, width).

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
