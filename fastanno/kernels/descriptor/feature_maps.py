"""Stacks of feature maps, and the small vector steps on them that the descriptor's kernels share.

A feature map is a one-channel image. A stack is `(channels, capacity)` float32: each row holds one map, flattened,
and then at least PADDING spare values. Heights and widths are passed separately. Kernels work on whole vectors, so
they run past the right edge of a map. What they write there is overwritten by its next row, or never used.
"""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.core.product import aligned_zeros

LANES = simd.NATIVE_LANES
PADDING = 64
_PAIRS = 2 * LANES
_even_lanes, _odd_lanes = (simd.shuffler(range(first, _PAIRS, 2)) for first in (0, 1))
_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)
#: Detail is in units of L. At _HALF_DETAIL a place has half of the full weight, and _LEAST_DETAIL keeps a flat
#: photo's weights above 0.
_LEAST_DETAIL, _HALF_DETAIL = 0.02, 4
_MEAN, _SLOPE, _BEND = 1 / 3, 6**-0.5, 18**-0.5  # scale a DCT of three values so that its first term is their mean
_CENTRE_WEIGHT = 1.2  # the middle of a photo weighs six times as much as the middle of a side


def new_maps(channels: int, places: int) -> np.ndarray:
    """A stack of maps of up to `places` values, an odd number of cache lines apart to avoid conflict misses."""
    return aligned_zeros((channels, ((places + PADDING + 15) // 16 | 1) * 16))


@strict_step
def load_map(maps: np.ndarray, channel: int, at: int) -> Any:
    return simd.load(maps, channel * maps.shape[1] + at, LANES)


@strict_step
def store_map(maps: np.ndarray, channel: int, at: int, values: Any) -> None:
    simd.store(maps, channel * maps.shape[1] + at, values)


@strict_step
def load_even_odd(maps: np.ndarray, channel: int, at: int) -> tuple[Any, Any]:
    """Every second value from `at` on, and every second value from `at + 1` on."""
    both = simd.load(maps, channel * maps.shape[1] + at, _PAIRS)
    return _even_lanes(both, both), _odd_lanes(both, both)


@strict_step
def relative_position(y: int, x: int, height: int, width: int) -> tuple[Any, Any]:
    """How far down a vector of places is, from −1 to 1, and how far from the middle column, from 0 to 1."""
    down = simd.splat(np.float32((2 * y + 1) / height - 1), LANES)
    return down, simd.absolute(simd.fma(simd.load(_LANE_NUMBERS, 0, LANES), 2 / width, (2 * x + 1) / width - 1))


@strict_step
def root_weight(detail: Any, down: Any, off_centre: Any) -> Any:
    """√w, for a place's pooling weight w. Features are stored times √w, so that their products carry w.

    w is a saturating function of the local detail, times a parabola in each direction that favours the centre.
    """
    saliency = (detail + _LEAST_DETAIL) / (detail + _HALF_DETAIL)
    return simd.sqrt(saliency * (_CENTRE_WEIGHT - down * down) * (_CENTRE_WEIGHT - off_centre * off_centre))


@strict_step
def soften(value: Any, knee: float) -> Any:
    """x / √(|x| + knee): a signed square root that is linear below `knee`, where a root would magnify noise."""
    return value / simd.sqrt(simd.absolute(value) + knee)


@strict_step
def _dct3(a: Any, b: Any, c: Any) -> tuple[Any, Any, Any]:
    """The DCT-II of three values, before it is multiplied by _MEAN, _SLOPE and _BEND."""
    return a + c + b, a - c, simd.fma(b, -2, a + c)


@strict_step
def _column_dct(maps: np.ndarray, channel: int, at: int, width: int) -> tuple[Any, Any, Any]:
    return _dct3(
        load_map(maps, channel, at), load_map(maps, channel, at + width), load_map(maps, channel, at + 2 * width)
    )


@strict_step
def window_dct(maps: np.ndarray, channel: int, at: int, width: int) -> tuple[Any, Any, Any, Any, Any, Any]:
    """The low DCT terms of the 3×3 windows whose top left is `at`: the mean, y, x, yy, xy and xx."""
    left, middle = _column_dct(maps, channel, at, width), _column_dct(maps, channel, at + 1, width)
    right = _column_dct(maps, channel, at + 2, width)
    mean, x, xx = _dct3(left[0], middle[0], right[0])
    y, xy, _ = _dct3(left[1], middle[1], right[1])
    yy = _dct3(left[2], middle[2], right[2])[0]
    first_terms = mean * _MEAN**2, y * (_MEAN * _SLOPE), x * (_MEAN * _SLOPE)
    return (*first_terms, yy * (_MEAN * _BEND), xy * _SLOPE**2, xx * (_MEAN * _BEND))


@strict_step
def _blur_down(source: np.ndarray, channel: int, y: int, height: int, width: int, lines: np.ndarray) -> None:
    """Into line `y % 2`, from its second vector on, with its ends repeated."""
    above, below, line = max(2 * y - 1, 0) * width, min(2 * y + 2, height - 1) * width, y % 2
    for x in range(0, width, LANES):
        inner = load_map(source, channel, 2 * y * width + x) + load_map(source, channel, (2 * y + 1) * width + x)
        outer = load_map(source, channel, above + x) + load_map(source, channel, below + x)
        store_map(lines, line, LANES + x, simd.fma(inner, 3, outer))
    lines[line, LANES - 1], lines[line, LANES + width] = lines[line, LANES], lines[line, LANES + width - 1]


@strict_kernel
def halve(source: np.ndarray, height: int, width: int, lines: np.ndarray, out: np.ndarray) -> None:
    """Blur each channel by (1, 3, 3, 1) / 8 each way, repeating its edges, and keep every second place.

    `out` gets as many channels as both stacks have, of `(height // 2, width // 2)`. `lines` has room for two
    rows: one is written a turn ahead, since loads that straddle fresh stores stall.
    """
    for channel in range(min(len(source), len(out))):
        _blur_down(source, channel, 0, height, width, lines)
        for y in range(height // 2):
            if y + 1 < height // 2:
                _blur_down(source, channel, y + 1, height, width, lines)
            for x in range(0, width // 2, LANES):
                a, b = load_even_odd(lines, y % 2, LANES + 2 * x - 1)
                c, d = load_even_odd(lines, y % 2, LANES + 2 * x + 1)
                store_map(out, channel, y * (width // 2) + x, simd.fma(b + c, 3, a + d) * (1 / 64))
