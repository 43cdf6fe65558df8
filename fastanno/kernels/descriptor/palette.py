"""A soft histogram of a photo's colours in Lab, `(a, b, L)` flat. A colour is spread over eight bins."""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.descriptor.feature_maps import LANES, get, put

LEVELS, HUES = 8, 10  # bins along L, and along each of a and b
PALETTE = HUES * HUES * LEVELS
_NODES = np.arange(LEVELS, dtype=np.float32)
_CORNERS = (0, LEVELS, HUES * LEVELS, (HUES + 1) * LEVELS)


@strict_step
def _bin(value: Any, grey: float) -> tuple[Any, Any]:
    """The bin below a value of a or b, and how far on the next one is. Bins are narrowest around grey."""
    place = simd.minimum(simd.maximum(6 * value / (simd.absolute(value) + 20) + grey, 0), HUES - 1.001)
    return simd.floor(place), place - simd.floor(place)


@strict_kernel
def add_colours(
    lab: np.ndarray, start: int, roots: np.ndarray, first: int, count: int, work: np.ndarray, out: np.ndarray
) -> None:
    """Count the colours of the sheet `lab` from `start` on, by the squares of `roots` from `first` on.

    `work` is a sheet of five planes with room for `count` values.
    """
    for x in range(0, count, LANES):
        a, redder = _bin(get(lab, 1, start + x), 4.4)
        b, yellower = _bin(get(lab, 2, start + x), 4.2)
        weight = get(roots, 0, first + x) * get(roots, 0, first + x)
        put(work, 0, x, weight * (1 - redder) * (1 - yellower))
        put(work, 1, x, weight * (1 - redder) * yellower)
        put(work, 2, x, weight * redder * (1 - yellower))
        put(work, 3, x, weight * redder * yellower)
        put(work, 4, x, simd.fma(a, HUES, b) * LEVELS)
    nodes = simd.load(_NODES, 0, LEVELS)
    for x in range(count):
        level = lab[0, np.uintp(start + x)] * np.float32((LEVELS - 1) / 100)
        shares, cell = simd.maximum(1 - simd.absolute(nodes - level), 0), int(work[4, x])
        for corner in range(4):
            at = cell + _CORNERS[corner]
            simd.store(out, at, simd.fma(shares, work[corner, x], simd.load(out, at, LEVELS)))


@strict_step
def finish_palette(counts: np.ndarray) -> None:
    """Turn the counts into the fourth roots of their shares."""
    sums = simd.splat(np.float32(0), LEVELS)
    for at in range(0, PALETTE, LEVELS):
        sums += simd.load(counts, at, LEVELS)
    for at in range(0, PALETTE, LEVELS):
        shares = simd.load(counts, at, LEVELS) / simd.total(sums)
        simd.store(counts, at, simd.sqrt(simd.sqrt(shares + 1e-5)))  # a stray pixel is not magnified
