"""Second-order pooling with matrix power normalisation: (Σ w f fᵀ / Σ w)^¼ over a photo's local features f.

Without the power a few strong directions, such as that of a large sky, would drown the rest.
"""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.descriptor.feature_maps import LANES, load_map, store_map

#: Eigenvalues are raised to POWER, down to 2^−OCTAVES of the trace. Smaller ones are mostly noise.
POWER, OCTAVES = 0.25, 8
#: Matrices are held in the top left of `(SIDE, SIDE)` arrays.
SIDE = 48
_TILE_WIDTH = 3 * LANES


@strict_step
def _add_three(sums: tuple[Any, ...], rows: tuple[Any, ...], other: Any) -> tuple[Any, ...]:
    """`sums += rows * other`. Four of these are a 3×4 tile, which with its operands fills AVX2's 16 registers."""
    return (simd.fma(rows[0], other, sums[0]), simd.fma(rows[1], other, sums[1]), simd.fma(rows[2], other, sums[2]))


@strict_step
def _add_totals(sums: tuple[Any, ...], out: np.ndarray, row: int, column: int) -> None:
    for k in range(3):
        out[np.uintp(row + k), np.uintp(column)] += simd.total(sums[k])


@strict_kernel
def add_products(features: np.ndarray, channels: np.ndarray, count: int, out: np.ndarray) -> None:
    """Add the dot products of the first `count` values of some channels to the lower triangle of `out`.

    A little above the diagonal and past `len(channels)` is written to as well.
    """
    size, zero = len(channels), simd.splat(np.float32(0), LANES)
    for channel in channels:
        store_map(features, channel, count, zero)
    for column in range(0, size, 4):
        p, q = channels[column], channels[min(column + 1, size - 1)]
        r, s = channels[min(column + 2, size - 1)], channels[min(column + 3, size - 1)]
        for row in range(column, size, 3):
            u, v, w = channels[row], channels[min(row + 1, size - 1)], channels[min(row + 2, size - 1)]
            a = b = c = d = (zero, zero, zero)
            for at in range(0, count, LANES):
                rows = load_map(features, u, at), load_map(features, v, at), load_map(features, w, at)
                a, b = _add_three(a, rows, load_map(features, p, at)), _add_three(b, rows, load_map(features, q, at))
                c, d = _add_three(c, rows, load_map(features, r, at)), _add_three(d, rows, load_map(features, s, at))
            _add_totals(a, out, row, column)
            _add_totals(b, out, row, column + 1)
            _add_totals(c, out, row, column + 2)
            _add_totals(d, out, row, column + 3)


@strict_step
def clear(matrix: np.ndarray) -> None:
    for at in range(0, matrix.size, LANES):
        simd.store(matrix, at, simd.splat(np.float32(0), LANES))


@strict_step
def _store_step_row(matrix: np.ndarray, row: int, column: int, squares: tuple[Any, ...], out: np.ndarray) -> None:
    for k in range(3):
        store_map(out, row, column + k * LANES, load_map(matrix, row, column + k * LANES) * 2 - squares[k])


@strict_step
def _squaring_step(matrix: np.ndarray, size: int, out: np.ndarray) -> None:
    """`out = 2 matrix − step²`, in tiles of four rows and three vectors. Tiles above the diagonal are mirrored."""
    zero = simd.splat(np.float32(0), LANES)
    for row in range(0, size, 4):
        for column in range(0, row + 1, _TILE_WIDTH):
            a = b = c = d = (zero, zero, zero)
            for k in range(size):
                rows = (
                    load_map(matrix, k, column),
                    load_map(matrix, k, column + LANES),
                    load_map(matrix, k, column + 2 * LANES),
                )
                a, b = _add_three(a, rows, matrix[row, k]), _add_three(b, rows, matrix[row + 1, k])
                c, d = _add_three(c, rows, matrix[row + 2, k]), _add_three(d, rows, matrix[row + 3, k])
            _store_step_row(matrix, row, column, a, out)
            _store_step_row(matrix, row + 1, column, b, out)
            _store_step_row(matrix, row + 2, column, c, out)
            _store_step_row(matrix, row + 3, column, d, out)
    for row in range(_TILE_WIDTH, size):
        for column in range(row - row % _TILE_WIDTH):
            out[np.uintp(column), np.uintp(row)] = out[np.uintp(row), np.uintp(column)]


@strict_kernel
def fill_matrix_power(sums: np.ndarray, size: int, weight: float, work: np.ndarray, out: np.ndarray) -> None:
    """Write the lower triangle of about (sums / weight)^POWER, row by row.

    With M that matrix over its trace, k rounds of F ← 2F − F² give F_k = I − (I − M)^(2^k). It maps eigenvalues
    above 2^−k to nearly 1 and those below to nearly 0. So M^p ≈ (1 − 2^−p) Σ 2^(−kp) F_k, a staircase that costs
    one matrix product for each k and no eigendecomposition. `work` is `(3, SIDE, SIDE)`.
    """
    total, trace = work[2], 1e-9
    clear(work)
    for row in range(size):
        trace += sums[row, row]
    for row in range(size):
        for column in range(row + 1):
            work[0, row, column] = work[0, column, row] = sums[row, column] * np.float32(1 / trace)
    coefficient = (trace / weight) ** POWER * (1 - 2**-POWER)
    for octave in range(OCTAVES + 1):
        matrix = work[octave % 2]
        for at in range(0, size * SIDE, LANES):
            store_map(total, 0, at, simd.fma(load_map(matrix, 0, at), coefficient, load_map(total, 0, at)))
        if octave < OCTAVES:
            _squaring_step(matrix, size, work[1 - octave % 2])
        coefficient *= 2**-POWER
    for row in range(size):
        for column in range(row + 1):
            out[np.uintp(row * (row + 1) // 2 + column)] = total[row, column]
