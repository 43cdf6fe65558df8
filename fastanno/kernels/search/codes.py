"""Multiple quantization's codes: a row's resolutions, each cut into two bins and packed into a uint64.

A row's resolutions lie end to end as columns. A margin is a column's value less its threshold, and bit i of a
code is set if margin i of its resolution is positive.
"""

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_kernel, strict_step

#: Columns are stored in panels of this many on every CPU, so that a saved model opens anywhere.
PANEL = 64
_LANES = 4 * simd.NATIVE_LANES  # eight registers of float64
PROBED_BITS = 32  # the longest code that `fill_probes` takes
PROBES = 3


@strict_kernel
def fill_margins(rows: np.ndarray, panels: np.ndarray, thresholds: np.ndarray, margins: np.ndarray) -> None:
    """`margins = rows @ matrix − thresholds`, for a float64 matrix stored as `(panels, values, PANEL)`.

    The sums are in float64 and in one fixed order, so that no bit depends on rounding or on the batch.
    """
    values = rows.shape[1]
    for column in range(0, len(thresholds), _LANES):
        first = column // PANEL * values * PANEL + column % PANEL
        for row in range(len(rows)):
            sums = 0.0 - simd.load(thresholds, column, _LANES)
            for value in range(values):
                sums = simd.fma(simd.load(panels, first + value * PANEL, _LANES), rows[row, value], sums)
            simd.store(margins, row * margins.shape[1] + column, simd.convert(sums, np.float32))


@strict_kernel
def fill_codes(margins: np.ndarray, lengths: np.ndarray, codes: np.ndarray) -> None:
    """Pack `(n, len(lengths))` codes. Each row of `margins` has 64 columns from the last code's first."""
    for row in range(len(margins)):
        at = row * margins.shape[1]
        for level in range(len(lengths)):
            ones = np.uint64(0xFFFFFFFF_FFFFFFFF) >> np.uint64(64 - lengths[level])
            codes[row, level] = simd.bitmask(simd.load(margins, at, 64) > 0) & ones
            at += lengths[level]


@strict_step
def _flipped(code: np.uint64, key: int) -> np.uint64:
    return code ^ np.uint64(1) << np.uint64(key % PROBED_BITS)


@strict_kernel
def fill_probes(margins: np.ndarray, lengths: np.ndarray, codes: np.ndarray, probes: np.ndarray) -> None:
    """`probes[row, level]`: the code, the code with its least certain bit flipped, and with the next."""
    places = np.empty(PROBED_BITS, np.uint32)
    for place in range(PROBED_BITS):
        places[place] = place
    lanes, never = simd.load(places, 0, PROBED_BITS), np.uint32(0xFFFFFFFF)
    for row in range(len(margins)):
        at = row * margins.shape[1]
        for level in range(probes.shape[1]):
            sizes = simd.reinterpret(simd.absolute(simd.load(margins, at, PROBED_BITS)), np.uint32)
            keys = simd.select(lanes < lengths[level], sizes & -PROBED_BITS | lanes, never)
            weakest = simd.least(keys)
            probes[row, level, 0] = code = codes[row, level]
            probes[row, level, 1] = _flipped(code, weakest)
            probes[row, level, 2] = _flipped(code, simd.least(simd.select(keys == weakest, never, keys)))
            at += lengths[level]
