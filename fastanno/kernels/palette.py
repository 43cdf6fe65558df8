"""A soft histogram of a photo's colours in Lab."""

import numpy as np

from fastanno.kernels import simd
from fastanno.kernels.jit import strict_kernel, strict_step

LEVELS, HUES = 8, 10  # bins along L, and along each of a and b
PALETTE = HUES * HUES * LEVELS
_NODES = np.arange(LEVELS, dtype=np.float32)


@strict_step
def _bin(value: float, grey: float) -> tuple[int, np.float32]:
    """The bin below a value of a or b, and how far on the next one is. Bins are narrowest around grey."""
    place = min(max(grey + 6 * value / (abs(value) + 20), 0), HUES - 1.001)
    return int(place), np.float32(place - int(place))


@strict_step
def _add(out: np.ndarray, cell: int, amounts: simd.Vector) -> None:
    simd.store(out, cell * LEVELS, simd.load(out, cell * LEVELS, LEVELS) + amounts)


@strict_kernel
def fill_palette(
    halved: np.ndarray, pitch: int, patches: np.ndarray, rows: int, columns: int, out: np.ndarray
) -> None:
    """Fill `out`, `(a, b, L)` flat, with the fourth roots of the bins' shares of every second row of patches.

    A patch's colour is that of its middle in `halved`, whose rows are `pitch` long, and is spread over eight
    bins. Its weight is the square of the first plane of `patches`, which is `(rows, columns)`.
    """
    nodes, total = simd.load(_NODES, 0, LEVELS), 0.0
    for start in range(PALETTE):
        out[start] = 0
    for y in range(0, rows, 2):
        for x in range(columns):
            at, weight = np.uintp((y + 1) * pitch + x + 1), patches[0, np.uintp(y * columns + x)] ** 2
            total += weight
            amounts = (
                simd.maximum(1 - simd.absolute(nodes - halved[0, at] * ((LEVELS - 1) / 100)), 0) * weight
            )
            (a, redder), (b, yellower) = _bin(halved[1, at], 4.4), _bin(halved[2, at], 4.2)
            upper = amounts * redder
            lower, cell = amounts - upper, a * HUES + b
            _add(out, cell, lower * (1 - yellower))
            _add(out, cell + 1, lower * yellower)
            _add(out, cell + HUES, upper * (1 - yellower))
            _add(out, cell + HUES + 1, upper * yellower)
    for start in range(0, PALETTE, LEVELS):
        shares = simd.load(out, start, LEVELS) / total
        simd.store(out, start, simd.sqrt(simd.sqrt(shares + 1e-5)))  # a stray pixel is not magnified
