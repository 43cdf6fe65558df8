"""Second-order pooling with matrix power normalisation: (Σ w f fᵀ / Σ w)^¼ over a photo's local features f.

Without the power a few strong directions, such as that of a large sky, would drown the rest.
"""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import ROUNDER
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.core.tiles import squared_length
from fastanno.kernels.core.transpose import load_columns
from fastanno.kernels.descriptor.feature_maps import LANES, PADDING, load_map, store_map

#: Eigenvalues are raised to POWER, down to 2^−OCTAVES of the trace. Smaller ones are mostly noise.
POWER, OCTAVES = 0.25, 8
#: Matrices are held in the top left of `(SIDE, SIDE)` arrays.
SIDE = 48
_TOTAL = 2  # the last of the matrices that `fill_matrix_power` works in
_WORD: Any = np.int32 if simd.HAS_PAIRED_DOT else np.float32
_LONGEST, _FINEST = 32_760, 1e-12  # a channel's length in its units, which fits an int16; and a unit for zeros


@strict_kernel
def to_fixed_point(features: np.ndarray, count: int, units: np.ndarray) -> int:
    """Round the first `count` values of each channel to int16, in place, two to a word. Return how many words.

    Each channel gets the finest of `units` with which no dot product can overflow. On a CPU that would gain
    nothing, a word stays one float.
    """
    whole = (count + PADDING - 1) // PADDING * PADDING
    for channel in range(len(features)):
        for at in range(count, count + PADDING, LANES):
            store_map(features, channel, at, simd.splat(np.float32(0), LANES))
        units[channel] = 1
        if simd.HAS_PAIRED_DOT:
            units[channel] = np.sqrt(squared_length(features[channel, :whole])) / _LONGEST + _FINEST
            scale = np.float32(1) / units[channel]
            for at in range(0, count, 2 * LANES):
                low = simd.reinterpret(simd.fma(load_map(features, channel, at), scale, ROUNDER), np.int32)
                high = simd.reinterpret(simd.fma(load_map(features, channel, at + LANES), scale, ROUNDER), np.int32)
                store_map(features, channel, at // 2, simd.reinterpret(low & 0xFFFF | high << 16, np.float32))
    return (count + 2 * LANES - 1) // (2 * LANES) * LANES if simd.HAS_PAIRED_DOT else count


@strict_step
def _add_three(sums: tuple[Any, ...], rows: tuple[Any, ...], other: Any) -> tuple[Any, ...]:
    """`sums += rows * other`: one column of a tile that is held in registers."""
    a, b, c = sums
    return simd.add_dot(rows[0], other, a), simd.add_dot(rows[1], other, b), simd.add_dot(rows[2], other, c)


@strict_step
def _three_from(channels: np.ndarray, first: int) -> tuple[int, int, int]:
    last = len(channels) - 1
    return channels[first], channels[min(first + 1, last)], channels[min(first + 2, last)]


@strict_step
def _words(features: np.ndarray, channel: int, at: int) -> Any:
    return simd.reinterpret(load_map(features, channel, at), _WORD)


@strict_step
def _add_totals(
    sums: tuple[Any, ...], units: tuple[Any, ...], unit: Any, out: np.ndarray, row: int, column: int
) -> None:
    for k in range(3):
        out[np.uintp(row + k), np.uintp(column)] += np.float32(simd.total(sums[k])) * units[k] * unit


@strict_kernel
def add_products(features: np.ndarray, units: np.ndarray, channels: np.ndarray, words: int, out: np.ndarray) -> None:
    """Add the dot products of some channels, after `to_fixed_point`, to the lower triangle of `out`.

    A little above the diagonal and past `len(channels)` is written to as well.
    """
    zero = simd.splat(_WORD(0), LANES)
    for column in range(0, len(channels), 3):
        p, q, r = _three_from(channels, column)
        for row in range(column, len(channels), 3):
            u, v, w = _three_from(channels, row)
            a = b = c = (zero, zero, zero)
            for at in range(0, words, LANES):
                rows = _words(features, u, at), _words(features, v, at), _words(features, w, at)
                a, b = _add_three(a, rows, _words(features, p, at)), _add_three(b, rows, _words(features, q, at))
                c = _add_three(c, rows, _words(features, r, at))
            of_rows = units[u], units[v], units[w]
            _add_totals(a, of_rows, units[p], out, row, column)
            _add_totals(b, of_rows, units[q], out, row, column + 1)
            _add_totals(c, of_rows, units[r], out, row, column + 2)


@strict_step
def clear(matrix: np.ndarray) -> None:
    for at in range(0, matrix.size, LANES):
        simd.store(matrix, at, simd.splat(np.float32(0), LANES))


@strict_step
def _finish_row(
    work: np.ndarray, step: int, row: int, columns: tuple[int, ...], squares: tuple[Any, ...], coefficient: float
) -> None:
    for k in range(3):
        at = row * SIDE + columns[k]
        values = load_map(work, step % 2, at) * 2 - squares[k]
        store_map(work, 1 - step % 2, at, values)
        store_map(work, _TOTAL, at, simd.fma(values, coefficient, load_map(work, _TOTAL, at)))


@strict_step
def _count_blocks(size: int) -> tuple[int, int]:
    """How many vectors a row has, and how many of those are computed: from the diagonal on, wrapping around.

    Just over half of them meet every pair of a row and a column once. The rest are mirrored.
    """
    blocks = max((size + LANES - 1) // LANES, 3)
    return blocks, blocks // 6 * 3 + 3


@strict_step
def _mirror(work: np.ndarray, matrix: int, size: int) -> None:
    blocks, computed = _count_blocks(size)
    for row in range(0, size, 4):
        for block in range(row // LANES + computed, row // LANES + blocks):
            column = _wrapped(block, blocks)
            rows = load_columns(work, (matrix * SIDE + column) * SIDE + row, SIDE)
            for k in range(4):
                store_map(work, matrix, (row + k) * SIDE + column, rows[k])


@strict_step
def _wrapped(block: int, blocks: int) -> int:
    return (block if block < blocks else block - blocks) * LANES


@strict_step
def _squaring_step(work: np.ndarray, step: int, size: int, coefficient: float) -> None:
    """F ← 2F − F² from one of the first two matrices to the other, and add it to the total, times `coefficient`."""
    zero, (blocks, computed), matrix = simd.splat(np.float32(0), LANES), _count_blocks(size), step % 2
    for row in range(0, size, 4):
        for block in range(row // LANES, row // LANES + computed, 3):
            p, q, r = _wrapped(block, blocks), _wrapped(block + 1, blocks), _wrapped(block + 2, blocks)
            a = b = c = d = (zero, zero, zero)
            for at in range(0, size * SIDE, SIDE):
                rows = load_map(work, matrix, at + p), load_map(work, matrix, at + q), load_map(work, matrix, at + r)
                a = _add_three(a, rows, work[matrix, np.uintp(at + row)])
                b = _add_three(b, rows, work[matrix, np.uintp(at + row + 1)])
                c = _add_three(c, rows, work[matrix, np.uintp(at + row + 2)])
                d = _add_three(d, rows, work[matrix, np.uintp(at + row + 3)])
            _finish_row(work, step, row, (p, q, r), a, coefficient)
            _finish_row(work, step, row + 1, (p, q, r), b, coefficient)
            _finish_row(work, step, row + 2, (p, q, r), c, coefficient)
            _finish_row(work, step, row + 3, (p, q, r), d, coefficient)
    _mirror(work, 1 - matrix, size)


@strict_kernel
def fill_matrix_power(sums: np.ndarray, size: int, weight: float, work: np.ndarray, out: np.ndarray) -> None:
    """Write the lower triangle of about (sums / weight)^POWER, row by row.

    With M that matrix over its trace, k rounds of F ← 2F − F² give F_k = I − (I − M)^(2^k). It maps eigenvalues
    above 2^−k to nearly 1 and those below to nearly 0. So M^p ≈ (1 − 2^−p) Σ 2^(−kp) F_k, a staircase that costs
    one matrix product for each k and no eigendecomposition. `work` is `(3, SIDE, SIDE)`.
    """
    flat, trace = work.reshape(3, SIDE * SIDE), 1e-9
    clear(work)
    for row in range(size):
        trace += sums[row, row]
    for row in range(size):
        for column in range(row + 1):
            work[0, row, column] = work[0, column, row] = sums[row, column] * np.float32(1 / trace)
    coefficient = (trace / weight) ** POWER * (1 - 2**-POWER)
    for at in range(0, size * SIDE, LANES):
        store_map(flat, _TOTAL, at, load_map(flat, 0, at) * coefficient)
    for step in range(OCTAVES):
        coefficient *= 2**-POWER
        _squaring_step(flat, step, size, coefficient)
    _mirror(flat, _TOTAL, size)
    for row in range(size):
        for column in range(row + 1):
            out[np.uintp(row * (row + 1) // 2 + column)] = work[_TOTAL, row, column]
