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
def fill_palette(lab: np.ndarray, height: int, width: int, out: np.ndarray) -> None:
    """Fill `out`, `(a, b, L)` flat, with the fourth roots of the bins' shares of a sheet's pixels.

    A pixel is spread over the eight bins around it, and counts more near the middle of the photo.
    """
    nodes, total = simd.load(_NODES, 0, LEVELS), 0.0
    for at in range(PALETTE):
        out[at] = 0
    for y in range(height):
        for x in range(width):
            at = np.uintp(y * width + x)
            weight = (1.2 - ((2 * y + 1) / height - 1) ** 2) * (1.2 - ((2 * x + 1) / width - 1) ** 2)
            total += weight
            amounts = simd.maximum(1 - simd.absolute(nodes - lab[0, at] * ((LEVELS - 1) / 100)), 0) * weight
            (a, redder), (b, yellower) = _bin(lab[1, at], 4.4), _bin(lab[2, at], 4.2)
            upper = amounts * redder
            lower, cell = amounts - upper, a * HUES + b
            _add(out, cell, lower * (1 - yellower))
            _add(out, cell + 1, lower * yellower)
            _add(out, cell + HUES, upper * (1 - yellower))
            _add(out, cell + HUES + 1, upper * yellower)
    for at in range(0, PALETTE, LEVELS):
        shares = simd.load(out, at, LEVELS) / total
        simd.store(out, at, simd.sqrt(simd.sqrt(shares + 1e-5)))  # one stray pixel is not magnified
