"""What the descriptor's kernels share: sheets of planes, and small steps on vectors of neighbouring places.

A sheet is `(planes, capacity)` float32. Each row holds one flat plane, whose height and width are passed
beside it, and then at least SLACK values more. Kernels work on whole vectors, so they run past the end of a
plane's row into values that mean nothing. What they write there is overwritten by the next row, or ignored.
"""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.core.product import aligned_zeros

LANES = simd.NATIVE_LANES
SLACK = 64
_PAIRS = 2 * LANES
_EVEN, _ODD = tuple(range(0, _PAIRS, 2)), tuple(range(1, _PAIRS, 2))
_COUNTING = np.arange(LANES, dtype=np.float32)


def new_sheet(planes: int, places: int) -> np.ndarray:
    """A sheet for planes of up to `places` values. Rows are an odd number of cache lines apart."""
    return aligned_zeros((planes, ((places + SLACK + 15) // 16 | 1) * 16))


@strict_step
def get(sheet: np.ndarray, plane: int, at: int) -> Any:
    return simd.load(sheet, plane * sheet.shape[1] + at, LANES)


@strict_step
def put(sheet: np.ndarray, plane: int, at: int, values: Any) -> None:
    simd.store(sheet, plane * sheet.shape[1] + at, values)


@strict_step
def get_pairs(sheet: np.ndarray, plane: int, at: int) -> tuple[Any, Any]:
    """Every second value from `at` on, and every second value from `at + 1` on."""
    both = simd.load(sheet, plane * sheet.shape[1] + at, _PAIRS)
    return simd.shuffle(both, both, _EVEN), simd.shuffle(both, both, _ODD)


@strict_step
def position_in_photo(y: int, x: int, height: int, width: int) -> tuple[Any, Any]:
    """How far down a vector of places is, from −1 to 1, and how far from the middle column, from 0 to 1."""
    down = simd.splat(np.float32((2 * y + 1) / height - 1), LANES)
    return down, simd.absolute(simd.fma(simd.load(_COUNTING, 0, LANES), 2 / width, (2 * x + 1) / width - 1))


@strict_step
def root_weight(detail: Any, down: Any, aside: Any) -> Any:
    """The root of how much a place counts: more if it has detail, and more near the middle."""
    return simd.sqrt((detail + 0.02) / (detail + 4) * (1.2 - down * down) * (1.2 - aside * aside))


@strict_step
def soften(value: Any, knee: float) -> Any:
    """Like a signed square root, but straight below `knee`, where a root would magnify noise."""
    return value / simd.sqrt(simd.absolute(value) + knee)


@strict_step
def _cosines(a: Any, b: Any, c: Any) -> tuple[Any, Any, Any]:
    """The DCT-II of three values, scaled so that its first term is their mean."""
    return (a + c + b) * (1 / 3), (a - c) * 6**-0.5, (a + c - b - b) * 18**-0.5


@strict_step
def _column(sheet: np.ndarray, plane: int, at: int, width: int) -> tuple[Any, Any, Any]:
    return _cosines(get(sheet, plane, at), get(sheet, plane, at + width), get(sheet, plane, at + 2 * width))


@strict_step
def window_cosines(sheet: np.ndarray, plane: int, at: int, width: int) -> tuple[Any, Any, Any, Any, Any, Any]:
    """The low DCT terms of the 3×3 windows whose top left is `at`: the mean, y, x, yy, xy and xx."""
    left, middle = _column(sheet, plane, at, width), _column(sheet, plane, at + 1, width)
    right = _column(sheet, plane, at + 2, width)
    mean, x, xx = _cosines(left[0], middle[0], right[0])
    y, xy, _ = _cosines(left[1], middle[1], right[1])
    return mean, y, x, _cosines(left[2], middle[2], right[2])[0], xy, xx


@strict_kernel
def halve(source: np.ndarray, height: int, width: int, line: np.ndarray, out: np.ndarray) -> None:
    """Blur each plane by (1, 3, 3, 1) / 8 each way, repeating its edges, and keep every second place.

    `out` gets as many planes as both sheets have, of `(height // 2, width // 2)`. `line` has room
    for one row.
    """
    for plane in range(min(len(source), len(out))):
        for y in range(height // 2):
            above, below = max(2 * y - 1, 0) * width, min(2 * y + 2, height - 1) * width
            for x in range(0, width, LANES):
                inner = get(source, plane, 2 * y * width + x) + get(source, plane, (2 * y + 1) * width + x)
                outer = get(source, plane, above + x) + get(source, plane, below + x)
                put(line, 0, LANES + x, simd.fma(inner, 3, outer))
            line[0, LANES - 1], line[0, LANES + width] = line[0, LANES], line[0, LANES + width - 1]
            for x in range(0, width // 2, LANES):
                a, b = get_pairs(line, 0, LANES + 2 * x - 1)
                c, d = get_pairs(line, 0, LANES + 2 * x + 1)
                put(out, plane, y * (width // 2) + x, simd.fma(b + c, 3, a + d) * (1 / 64))
