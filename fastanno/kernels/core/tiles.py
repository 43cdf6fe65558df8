"""The kernels of `product`: a result is made in tiles that fill the registers, from float32 or from fixed point."""

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import frozen, kernel, step, strict_kernel, strict_step
from fastanno.kernels.core.product import GROUP, UNIT, row_major

#: A tile of the result is TILE_ROWS × PANEL, which fills the vector registers: 24 of 32, or 12 of 16.
PANEL = {16: 64, 8: 16, 4: 8}[simd.NATIVE_LANES]
TILE_ROWS = 6
_DEPTH = 128  # values of a row taken at once: this much of a group stays in the first-level cache
_SUMS = 32  # partial sums of a squared length, the same on every CPU
_LONGEST = 32_767  # of a vector in fixed point, so that no value overflows an int16 and no dot product an int32


@strict_step
def squared_length(row: np.ndarray) -> float:
    whole, sums = len(row) - len(row) % _SUMS, simd.splat(np.float32(0), _SUMS)
    for at in range(0, whole, _SUMS):
        values = simd.load(row, at, _SUMS)
        sums = simd.fma(values, values, sums)
    total = simd.total(sums)
    for at in range(whole, len(row)):
        total += row[at] * row[at]
    return total


@strict_kernel
def _round_rows(rows: np.ndarray, out: np.ndarray, scales: np.ndarray) -> None:
    for row in range(len(rows)):
        scales[row] = max(np.sqrt(squared_length(rows[row])) * (UNIT / _LONGEST), 1)
        factor = np.float32(UNIT) / scales[row]
        for at in range(rows.shape[1]):
            out[row, at] = np.int32(np.rint(rows[row, at] * factor))


def fixed_point(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rows as pairs of int16, and what each was divided by to be short enough."""
    pairs, scales = np.zeros((len(rows), (rows.shape[1] + 1) // 2), np.int32), np.empty(len(rows), np.float32)
    _round_rows(frozen(row_major(rows)), pairs.view(np.int16), scales)
    return pairs, scales


@strict_kernel
def to_floats(sums: np.ndarray, scales: np.ndarray) -> None:
    """Turn fixed-point products into float32, in place."""
    for row in range(len(sums)):
        for at in range(row * sums.shape[1], (row + 1) * sums.shape[1], GROUP):
            values = simd.convert(simd.load(sums, at, GROUP), np.float32) * (scales[row] / UNIT**2)
            simd.store(sums, at, simd.reinterpret(values, np.int32))


@step
def _add_tile(rows: np.ndarray, row: int, packed: np.ndarray, column: int, span: range, out: np.ndarray) -> None:
    """A tile that would pass the last row repeats it."""
    width, last = out.shape[1], len(rows) - 1
    p, q, r = row, min(row + 1, last), min(row + 2, last)
    s, t, u = min(row + 3, last), min(row + 4, last), min(row + 5, last)
    panel = column // GROUP * packed.shape[1] * GROUP + column % GROUP
    # Meanwhile fetch the next group, if any: each tile takes one of the four cache lines of its rows.
    ahead = min(column // GROUP + 1, len(packed) - 1) * packed.shape[1] * GROUP + row // TILE_ROWS % 4 * 16
    a, b = simd.load(out, p * width + column, PANEL), simd.load(out, q * width + column, PANEL)
    c, d = simd.load(out, r * width + column, PANEL), simd.load(out, s * width + column, PANEL)
    e, f = simd.load(out, t * width + column, PANEL), simd.load(out, u * width + column, PANEL)
    for signed in span:
        simd.prefetch(packed, ahead + signed * GROUP)
        right, k = simd.load(packed, panel + signed * GROUP, PANEL), np.uintp(signed)
        a, b = simd.add_dot(right, rows[p, k], a), simd.add_dot(right, rows[q, k], b)
        c, d = simd.add_dot(right, rows[r, k], c), simd.add_dot(right, rows[s, k], d)
        e, f = simd.add_dot(right, rows[t, k], e), simd.add_dot(right, rows[u, k], f)
    simd.store(out, p * width + column, a)
    simd.store(out, q * width + column, b)
    simd.store(out, r * width + column, c)
    simd.store(out, s * width + column, d)
    simd.store(out, t * width + column, e)
    simd.store(out, u * width + column, f)


@kernel
def add_product(rows: np.ndarray, packed: np.ndarray, out: np.ndarray) -> None:
    """`out += rows @ matrix` for `(n, depth)` rows, a packed matrix, and `out` of `(n, groups * GROUP)`.

    Kernels may call it on a few groups at a time, `packed[start:stop]`.
    """
    count, depth = rows.shape
    for start in range(0, depth, _DEPTH):
        span = range(start, min(start + _DEPTH, depth))
        for group in range(0, packed.shape[0] * GROUP, GROUP):
            for row in range(0, count, TILE_ROWS):
                # Innermost: a panel's rows are 256 bytes apart, and alone would evict each other from the cache.
                for column in range(group, group + GROUP, PANEL):
                    _add_tile(rows, row, packed, column, span, out)
