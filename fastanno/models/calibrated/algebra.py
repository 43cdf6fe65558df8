"""Large linear algebra in fixed blocks, with BLAS on one thread inside each.

The results are then the same for any number of workers, and no single call keeps Ctrl-C waiting.
LAPACK is about a fifth quicker on one core, but its results change with its threads, and it cannot be interrupted.
"""

from collections.abc import Callable

import numpy as np

from fastanno.parallel import run_blocks, spans

BLOCK = 512


def multiply(left: np.ndarray, right: np.ndarray, workers: int | None) -> np.ndarray:
    """`left @ right`."""
    out = np.empty((len(left), right.shape[1]), left.dtype)
    run_blocks(lambda rows: np.matmul(left[rows], right, out=out[rows]), len(left), BLOCK, workers)
    return out


def _over_triangle(task: Callable[[slice], object], size: int, workers: int | None) -> None:
    """Call `task` on each band of a lower triangle's rows. The longest go first, so that workers end together."""
    bands = spans(size, BLOCK // 2)[::-1]
    run_blocks(lambda one: task(bands[one.start]), len(bands), 1, workers)


def multiply_lower(lower: np.ndarray, right: np.ndarray, workers: int | None) -> np.ndarray:
    """`lower @ right` for a lower triangular matrix."""
    out = np.empty(right.shape, lower.dtype)
    _over_triangle(lambda at: np.matmul(lower[at, : at.stop], right[: at.stop], out=out[at]), len(lower), workers)
    return out


def add_gram(rows: np.ndarray, out: np.ndarray, workers: int | None) -> None:
    """Add `rows.T @ rows` to the blocks of `out` on and below its diagonal."""

    def add(block: slice) -> None:
        out[block, : block.stop] += rows[:, block].T @ rows[:, : block.stop]

    _over_triangle(add, len(out), workers)


def _invert_triangle(lower: np.ndarray) -> np.ndarray:
    """By halves, since NumPy's inverse knows no triangles, and SciPy's takes longer to import than to run."""
    if len(lower) <= 64:
        return np.tril(np.linalg.inv(lower))
    half = len(lower) // 2
    first, second = _invert_triangle(lower[:half, :half]), _invert_triangle(lower[half:, half:])
    return np.block([[first, np.zeros((half, len(second)))], [-second @ lower[half:, :half] @ first, second]])


def invert_factor(matrix: np.ndarray, workers: int | None) -> np.ndarray:
    """Overwrite a positive definite matrix L Lᵀ with L⁻¹. Only its lower triangle is read."""
    size = len(matrix)
    for pivot in spans(size, BLOCK):
        done, rest = slice(0, pivot.start), slice(pivot.stop, size)

        def eliminate(block: slice, pivot: slice = pivot, done: slice = done) -> None:
            rows = slice(pivot.start + block.start, pivot.start + block.stop)
            matrix[rows, pivot] -= matrix[rows, done] @ matrix[pivot, done].T

        run_blocks(eliminate, size - pivot.start, BLOCK // 2, workers)
        inverse = _invert_triangle(np.linalg.cholesky(matrix[pivot, pivot].astype(np.float64)))
        matrix[pivot, pivot], matrix[pivot, rest] = inverse, 0
        matrix[rest, pivot] = multiply(matrix[rest, pivot], matrix[pivot, pivot].T, workers)
        # These rows of L are not needed again, and those above them already belong to L⁻¹.
        left = -matrix[pivot, pivot] @ matrix[pivot, done]

        def substitute(block: slice, pivot: slice = pivot, left: np.ndarray = left) -> None:
            matrix[pivot, block] = left[:, block.start :] @ matrix[block.start : pivot.start, block]

        run_blocks(substitute, pivot.start, BLOCK // 2, workers)
    return matrix


def solve(inverse_factor: np.ndarray, right: np.ndarray, workers: int | None) -> np.ndarray:
    """`(L Lᵀ)⁻¹ @ right` as float32, given L⁻¹."""
    halfway, out = multiply_lower(inverse_factor, right, workers), np.empty(right.shape, np.float32)

    def backward(rows: slice) -> None:
        out[rows] = inverse_factor[rows.start :, rows].T @ halfway[rows.start :]

    run_blocks(backward, len(right), BLOCK // 2, workers)
    return out
