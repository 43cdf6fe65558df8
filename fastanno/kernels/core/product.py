"""A float32 matrix product in which each result is summed in one fixed order.

BLAS picks its order by the shape of the batch, so a photo's scores would depend on its companions.
"""

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import frozen, kernel, step

#: A tile of the result is TILE_ROWS × PANEL, which fills the vector registers: 24 of 32, or 12 of 16.
PANEL = {16: 64, 8: 16, 4: 8}[simd.NATIVE_LANES]
TILE_ROWS = 6
#: Columns are stored in groups of this many on every CPU, so that a saved model opens anywhere.
GROUP = 64
_DEPTH = 128  # values of a row taken at once: this much of a panel stays in the first-level cache


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """float32 zeros that start on a cache line."""
    size = int(np.prod(shape))
    memory = np.zeros(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


def pack(matrix: np.ndarray) -> np.ndarray:
    """A `(depth, columns)` right-hand side as read-only `(groups, depth, GROUP)`, padded with zeros."""
    depth, columns = matrix.shape
    packed = aligned_zeros((-(-columns // GROUP), depth, GROUP))
    for group, start in enumerate(range(0, columns, GROUP)):
        packed[group, :, : columns - start] = matrix[:, start : start + GROUP]
    return frozen(packed)


def unpack(packed: np.ndarray) -> np.ndarray:
    """A packed matrix as a new `(depth, columns and their padding)` array."""
    return packed.transpose(1, 0, 2).copy().reshape(packed.shape[1], -1)


@step
def _add_row(rows: np.ndarray, row: int, packed: np.ndarray, column: int, span: range, out: np.ndarray) -> None:
    at = row * out.shape[1] + column
    panel = column // GROUP * packed.shape[1] * GROUP + column % GROUP
    sums = simd.load(out, at, PANEL)
    for k in span:
        sums = simd.fma(simd.load(packed, panel + k * GROUP, PANEL), rows[row, np.uintp(k)], sums)
    simd.store(out, at, sums)


@step
def _add_tile(rows: np.ndarray, row: int, packed: np.ndarray, column: int, span: range, out: np.ndarray) -> None:
    width = out.shape[1]
    at = row * width + column
    panel = column // GROUP * packed.shape[1] * GROUP + column % GROUP
    # Meanwhile fetch the next group's panel, if any: each tile takes one of the four cache lines of its rows.
    ahead = min(column // GROUP + 1, len(packed) - 1) * packed.shape[1] * GROUP + row // TILE_ROWS % 4 * 16
    a, b = simd.load(out, at, PANEL), simd.load(out, at + width, PANEL)
    c, d = simd.load(out, at + 2 * width, PANEL), simd.load(out, at + 3 * width, PANEL)
    e, f = simd.load(out, at + 4 * width, PANEL), simd.load(out, at + 5 * width, PANEL)
    for signed in span:
        simd.prefetch(packed, ahead + signed * GROUP)
        right, k = simd.load(packed, panel + signed * GROUP, PANEL), np.uintp(signed)
        a, b = simd.fma(right, rows[row, k], a), simd.fma(right, rows[row + 1, k], b)
        c, d = simd.fma(right, rows[row + 2, k], c), simd.fma(right, rows[row + 3, k], d)
        e, f = simd.fma(right, rows[row + 4, k], e), simd.fma(right, rows[row + 5, k], f)
    simd.store(out, at, a)
    simd.store(out, at + width, b)
    simd.store(out, at + 2 * width, c)
    simd.store(out, at + 3 * width, d)
    simd.store(out, at + 4 * width, e)
    simd.store(out, at + 5 * width, f)


@kernel
def add_product(rows: np.ndarray, packed: np.ndarray, out: np.ndarray) -> None:
    """`out += rows @ matrix` for `(n, depth)` rows, a packed matrix, and `out` of `(n, groups * GROUP)`.

    Kernels may call it on a few groups at a time, `packed[start:stop]`.
    """
    count, depth = rows.shape
    whole = count - count % TILE_ROWS
    for start in range(0, depth, _DEPTH):
        span = range(start, min(start + _DEPTH, depth))
        for column in range(0, packed.shape[0] * GROUP, PANEL):
            for row in range(0, whole, TILE_ROWS):
                _add_tile(rows, row, packed, column, span, out)
            for row in range(whole, count):
                _add_row(rows, row, packed, column, span, out)


def product(rows: np.ndarray, packed: np.ndarray) -> np.ndarray:
    """`rows @ matrix` as `(n, groups * GROUP)`; the columns past the matrix's own are 0."""
    out = aligned_zeros((len(rows), len(packed) * GROUP))
    add_product(frozen(rows), packed, out)
    return out
