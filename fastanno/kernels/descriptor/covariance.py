"""Second-order pooling: the products of local features, summed over a photo, and a root of that matrix.

Without the root a few strong directions, such as that of a large sky, would drown the rest.
"""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.descriptor.feature_maps import LANES, get, put

#: The power of the matrix, and how many halvings below its trace that power holds for.
POWER, OCTAVES = 0.25, 8
#: Matrices are held in the top left of `(SIDE, SIDE)` arrays.
SIDE = 48


@strict_step
def _add_three(sums: tuple[Any, ...], held: tuple[Any, ...], other: Any) -> tuple[Any, ...]:
    """Four of these make a tile: with the three held vectors and one other, just AVX2's 16 registers."""
    return (simd.fma(held[0], other, sums[0]), simd.fma(held[1], other, sums[1]), simd.fma(held[2], other, sums[2]))


@strict_step
def _add_totals(sums: tuple[Any, ...], out: np.ndarray, row: int, column: int) -> None:
    for k in range(3):
        out[np.uintp(row + k), np.uintp(column)] += simd.total(sums[k])


@strict_kernel
def add_products(features: np.ndarray, planes: np.ndarray, count: int, out: np.ndarray) -> None:
    """Add the dot products of the first `count` values of some planes to the lower triangle of `out`.

    A little above the diagonal and past `len(planes)` is written to as well.
    """
    size, zero = len(planes), simd.splat(np.float32(0), LANES)
    for plane in planes:
        put(features, plane, count, zero)
    for column in range(0, size, 4):
        p, q = planes[column], planes[min(column + 1, size - 1)]
        r, s = planes[min(column + 2, size - 1)], planes[min(column + 3, size - 1)]
        for row in range(column, size, 3):
            u, v, w = planes[row], planes[min(row + 1, size - 1)], planes[min(row + 2, size - 1)]
            a = b = c = d = (zero, zero, zero)
            for at in range(0, count, LANES):
                held = get(features, u, at), get(features, v, at), get(features, w, at)
                a, b = _add_three(a, held, get(features, p, at)), _add_three(b, held, get(features, q, at))
                c, d = _add_three(c, held, get(features, r, at)), _add_three(d, held, get(features, s, at))
            _add_totals(a, out, row, column)
            _add_totals(b, out, row, column + 1)
            _add_totals(c, out, row, column + 2)
            _add_totals(d, out, row, column + 3)


@strict_step
def clear(matrix: np.ndarray) -> None:
    for at in range(0, matrix.size, LANES):
        simd.store(matrix, at, simd.splat(np.float32(0), LANES))


@strict_step
def _put_sharper(step: np.ndarray, row: int, column: int, squares: tuple[Any, ...], out: np.ndarray) -> None:
    for k in range(3):
        put(out, row, column + k * LANES, get(step, row, column + k * LANES) * 2 - squares[k])


@strict_step
def _sharpen(step: np.ndarray, size: int, out: np.ndarray) -> None:
    """`out = 2 step − step²`, in tiles of four rows and three vectors."""
    zero = simd.splat(np.float32(0), LANES)
    for row in range(0, size, 4):
        for column in range(0, size, 3 * LANES):
            a = b = c = d = (zero, zero, zero)
            for k in range(size):
                held = get(step, k, column), get(step, k, column + LANES), get(step, k, column + 2 * LANES)
                a, b = _add_three(a, held, step[row, k]), _add_three(b, held, step[row + 1, k])
                c, d = _add_three(c, held, step[row + 2, k]), _add_three(d, held, step[row + 3, k])
            _put_sharper(step, row, column, a, out)
            _put_sharper(step, row + 1, column, b, out)
            _put_sharper(step, row + 2, column, c, out)
            _put_sharper(step, row + 3, column, d, out)


@strict_kernel
def put_root(sums: np.ndarray, size: int, weight: float, work: np.ndarray, out: np.ndarray) -> None:
    """Write the lower triangle of about (sums / weight)^POWER, row by row.

    With M that matrix over its trace, F ← 2F − F² turns M into 1 − (1 − M)^(2^k), which is nearly 1 for the
    eigenvalues above 2^−k and nearly 0 for those below. A weighted sum of these steps is a power, for one
    product an octave. Smaller eigenvalues, which are noise, stay small. `work` is `(3, SIDE, SIDE)`.
    """
    total, trace = work[2], 1e-9
    clear(work)
    for row in range(size):
        trace += sums[row, row]
    for row in range(size):
        for column in range(row + 1):
            work[0, row, column] = work[0, column, row] = sums[row, column] * np.float32(1 / trace)
    height = (trace / weight) ** POWER * (1 - 2**-POWER)
    for octave in range(OCTAVES + 1):
        step = work[octave % 2]
        for at in range(0, size * SIDE, LANES):
            put(total, 0, at, simd.fma(get(step, 0, at), height, get(total, 0, at)))
        if octave < OCTAVES:
            _sharpen(step, size, work[1 - octave % 2])
        height *= 2**-POWER
    for row in range(size):
        for column in range(row + 1):
            out[np.uintp(row * (row + 1) // 2 + column)] = total[row, column]
