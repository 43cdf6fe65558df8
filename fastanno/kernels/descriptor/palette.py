"""A soft histogram of a photo's colours in Lab, `(a, b, L)` flat. Bins are interpolated trilinearly."""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.descriptor.feature_maps import LANES, load_map, store_map
from fastanno.kernels.descriptor.layout import HUES, LEVELS, PALETTE

#: Neighbours mostly fall into the same bins. They take turns among so many histograms, lest each wait for the last.
COPIES = 4
_NODES = np.arange(LEVELS, dtype=np.float32)
#: a and b are companded to bin numbers by _SPAN v / (|v| + _KNEE) + grey's bin: most colours in photos are near
#: grey. Grey is below the middle, 4.5, to leave room for strong reds and yellows.
_SPAN, _KNEE, _GREY_A, _GREY_B = 6, 20, 4.4, 4.2
_LAST_BIN = HUES - 1.001  # so that there is always a bin above
_LEAST_SHARE = 1e-5  # added under the root, so that a stray pixel is not magnified
_CORNERS = (0, LEVELS, HUES * LEVELS, (HUES + 1) * LEVELS)


@strict_step
def _chroma_bin(value: Any, grey: float) -> tuple[Any, Any]:
    """The bin below a value of a or b, and the share that goes to the next. Bins are narrowest around grey."""
    place = simd.minimum(simd.maximum(_SPAN * value / (simd.absolute(value) + _KNEE) + grey, 0), _LAST_BIN)
    return simd.floor(place), place - simd.floor(place)


@strict_kernel
def add_colours(
    lab: np.ndarray, start: int, roots: np.ndarray, first: int, count: int, work: np.ndarray, out: np.ndarray
) -> None:
    """Add the colours of `lab` from `start` on, weighted by the squares of `roots` from `first` on.

    `work` is a stack of six channels with room for `count` values, and `out` is `(COPIES, PALETTE)`.
    """
    for x in range(0, count, LANES):
        a, redder = _chroma_bin(load_map(lab, 1, start + x), _GREY_A)
        b, yellower = _chroma_bin(load_map(lab, 2, start + x), _GREY_B)
        weight = load_map(roots, 0, first + x) * load_map(roots, 0, first + x)
        store_map(work, 0, x, weight * (1 - redder) * (1 - yellower))
        store_map(work, 1, x, weight * (1 - redder) * yellower)
        store_map(work, 2, x, weight * redder * (1 - yellower))
        store_map(work, 3, x, weight * redder * yellower)
        store_map(work, 4, x, simd.reinterpret(simd.convert(simd.fma(a, HUES, b) * LEVELS, np.int32), np.float32))
        store_map(work, 5, x, load_map(lab, 0, start + x) * ((LEVELS - 1) / 100))
    nodes, cells = simd.load(_NODES, 0, LEVELS), work[4].view(np.int32)
    for x in range(count):
        shares, cell = simd.maximum(1 - simd.absolute(nodes - work[5, x]), 0), x % COPIES * PALETTE + cells[x]
        for corner in range(4):
            at = cell + _CORNERS[corner]
            simd.store(out, at, simd.fma(shares, work[corner, x], simd.load(out, at, LEVELS)))


@strict_step
def finish_palette(copies: np.ndarray, out: np.ndarray) -> None:
    """Write the fourth roots of the bins' shares."""
    sums = simd.splat(np.float32(0), LEVELS)
    for at in range(0, PALETTE, LEVELS):
        counts = simd.load(copies, at, LEVELS)
        for copy in range(1, COPIES):
            counts += simd.load(copies, copy * PALETTE + at, LEVELS)
        simd.store(out, at, counts)
        sums += counts
    for at in range(0, PALETTE, LEVELS):
        shares = simd.load(out, at, LEVELS) / simd.total(sums)
        simd.store(out, at, simd.sqrt(simd.sqrt(shares + _LEAST_SHARE)))
