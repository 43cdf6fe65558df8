"""A matrix product in which each result is summed in one fixed order.

BLAS picks its order by the shape of the batch, so a photo's scores would depend on its companions. A matrix is
float32 or, where five digits will do, 16-bit fixed point, which takes half the memory and about half the time.
Importing this module does not import Numba.
"""

import numpy as np

from fastanno.kernels.core.jit import frozen

#: Columns are stored in groups of this many on every CPU, so that a saved model opens anywhere.
GROUP = 64
UNIT = 32_000  # 1 in fixed point
_BAND = 256  # columns whose cache lines all stay in the first-level cache
_LEAST_ROUNDED_DEPTH = 256  # shallower products are quick anyway, and their points may lie too close for rounding


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """float32 zeros that start on a cache line."""
    size = int(np.prod(shape))
    memory = np.zeros(size + 16, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


def row_major(matrix: np.ndarray) -> np.ndarray:
    """`np.ascontiguousarray`. Of a large transposed matrix, a band of columns at a time is several times quicker."""
    if matrix.strides[1] <= matrix.strides[0] or matrix.flags.c_contiguous:
        return np.ascontiguousarray(matrix)
    out = np.empty(matrix.shape, matrix.dtype)
    for start in range(0, matrix.shape[1], _BAND):
        out[:, start : start + _BAND] = matrix[:, start : start + _BAND]
    return out


def _in_groups(matrix: np.ndarray, dtype: type) -> np.ndarray:
    depth, columns = matrix.shape
    packed: np.ndarray = aligned_zeros((-(-columns // GROUP), depth, GROUP)).view(dtype)
    for group, start in enumerate(range(0, columns, GROUP)):
        packed[group, :, : columns - start] = matrix[:, start : start + GROUP]
    return frozen(packed)


def pack(matrix: np.ndarray) -> np.ndarray:
    """A `(depth, columns)` right-hand side as read-only `(groups, depth, GROUP)`, padded with zeros."""
    return _in_groups(matrix, np.float32)


def pack_unit(matrix: np.ndarray) -> np.ndarray:
    """`pack` for columns of at most unit length, in fixed point: each int32 holds the int16 of two rows.

    A product with it is good to about 10⁻⁵, or that share of a row's length if it is over 1. Where fixed point
    would not pay, this is `pack`.
    """
    from fastanno.kernels.core import simd, tiles

    if len(matrix) < _LEAST_ROUNDED_DEPTH or not simd.HAS_PAIRED_DOT:
        return pack(matrix)
    return _in_groups(tiles.fixed_point(matrix.T.astype(np.float32, copy=False))[0].T, np.int32)


def unpack(packed: np.ndarray) -> np.ndarray:
    """A packed matrix as a new float32 `(depth, columns)` array, with its padding."""
    matrix = packed.transpose(1, 0, 2).copy().reshape(packed.shape[1], -1)
    if packed.dtype == np.float32:
        return matrix
    pairs = matrix.view(np.int16).reshape(*matrix.shape, 2)
    return pairs.transpose(0, 2, 1).reshape(2 * len(matrix), -1) / np.float32(UNIT)


def columns_of(packed: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`(columns, depth)`: some columns of a packed matrix, as float32."""
    taken = packed[columns // GROUP, :, columns % GROUP]
    return taken if packed.dtype == np.float32 else taken.view(np.int16) / np.float32(UNIT)


def product(rows: np.ndarray, packed: np.ndarray) -> np.ndarray:
    """`rows @ matrix` as `(n, groups * GROUP)`; the columns past the matrix's own are 0."""
    from fastanno.kernels.core import tiles

    out = aligned_zeros((len(rows), len(packed) * GROUP))
    if packed.dtype == np.float32:
        tiles.add_product(frozen(rows), packed, out)
    else:
        pairs, scales = tiles.fixed_point(rows)
        tiles.add_product(pairs, packed, out.view(np.int32))
        tiles.to_floats(out.view(np.int32), scales)
    return out
