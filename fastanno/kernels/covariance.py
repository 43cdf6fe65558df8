"""Second-order pooling: the products of local features, summed over a photo, and a root of that matrix.

Without the root a few strong directions, such as that of a large sky, would drown the rest.
"""

from typing import Any

import numpy as np

from fastanno.kernels import simd
from fastanno.kernels.jit import strict_kernel, strict_step
from fastanno.kernels.sheets import LANES, get, put

#: The power of the matrix, and how many halvings below its trace that power holds for.
POWER, OCTAVES = 0.25, 8
#: Matrices are held in the top left of `(SIDE, SIDE)` arrays.
SIDE = 48


@strict_step
def _add_four(sums: tuple[Any, ...], left: tuple[Any, ...], right: Any) -> tuple[Any, ...]:
    a, b = simd.fma(left[0], right, sums[0]), simd.fma(left[1], right, sums[1])
    return a, b, simd.fma(left[2], right, sums[2]), simd.fma(left[3], right, sums[3])


@strict_step
def _add_totals(sums: tuple[Any, ...], out: np.ndarray, row: int, column: int) -> None:
    for k in range(4):
        out[np.uintp(row), np.uintp(column + k)] += simd.total(sums[k])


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
            a = b = c = (zero, zero, zero, zero)
            for at in range(0, count, LANES):
                left = (
                    get(features, p, at),
                    get(features, q, at),
                    get(features, r, at),
                    get(features, s, at),
                )
                a = _add_four(a, left, get(features, u, at))
                b = _add_four(b, left, get(features, v, at))
                c = _add_four(c, left, get(features, w, at))
            _add_totals(a, out, row, column)
            _add_totals(b, out, row + 1, column)
            _add_totals(c, out, row + 2, column)


@strict_step
def clear(matrix: np.ndarray) -> None:
    for at in range(0, matrix.size, LANES):
        simd.store(matrix, at, simd.splat(np.float32(0), LANES))


@strict_step
def _put_sharper(step: np.ndarray, row: int, column: int, squares: tuple[Any, ...], out: np.ndarray) -> None:
    for k in range(4):
        put(out, row + k, column, get(step, row + k, column) * 2 - squares[k])


@strict_step
def _sharpen(step: np.ndarray, size: int, out: np.ndarray) -> None:
    """`out = 2 step − step²`, in tiles of four rows and three vectors."""
    zero = simd.splat(np.float32(0), LANES)
    for row in range(0, size, 4):
        for column in range(0, size, 3 * LANES):
            a = b = c = (zero, zero, zero, zero)
            for k in range(size):
                left = step[row, k], step[row + 1, k], step[row + 2, k], step[row + 3, k]
                a = _add_four(a, left, get(step, k, column))
                b = _add_four(b, left, get(step, k, column + LANES))
                c = _add_four(c, left, get(step, k, column + 2 * LANES))
            _put_sharper(step, row, column, a, out)
            _put_sharper(step, row, column + LANES, b, out)
            _put_sharper(step, row, column + 2 * LANES, c, out)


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
