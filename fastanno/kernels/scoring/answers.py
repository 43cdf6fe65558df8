"""What a person's answers about one word add to each photo's log-odds."""

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import exp
from fastanno.kernels.core.jit import kernel, step
from fastanno.kernels.core.tiles import TILE_ROWS, add_product

_BATCH = 8 * TILE_ROWS  # points that are widened at once, and then stay in cache
_LANES = 16
_AHEAD = 4096  # bytes: the processor's own prefetching stops at the end of each page


@step
def _widen(code: np.ndarray, row: np.ndarray) -> None:
    for at in range(len(row)):
        row[at] = code[at]


@step
def _weighted_kernels(dots: np.ndarray, scale: np.float32, sharpness: np.float32, weights: np.ndarray) -> np.float32:
    total, unrelated = simd.splat(np.float32(0), _LANES), np.exp(-sharpness)
    for at in range(0, len(weights), _LANES):
        kernels = exp(simd.fma(simd.load(dots, at, _LANES), scale * sharpness, -sharpness)) - unrelated
        total = simd.fma(kernels, simd.load(weights, at, _LANES), total)
    return simd.total(total)


@kernel
def dot_products(codes: np.ndarray, scales: np.ndarray, direction: np.ndarray, out: np.ndarray) -> None:
    """`out = (codes @ direction) * scales`, for int8 `codes` whose width is a multiple of 64."""
    width = codes.shape[1]
    for point in range(len(codes)):
        total = simd.splat(np.float32(0), 64)
        for at in range(0, width, 64):
            simd.prefetch(codes, point * width + at + _AHEAD)
            code = simd.convert(simd.load(codes, point * width + at, 64), np.float32)
            total = simd.fma(code, simd.load(direction, at, 64), total)
        out[point] = simd.total(total) * scales[point]


@kernel
def kernel_sums(
    codes: np.ndarray,
    scales: np.ndarray,
    which: np.ndarray,
    answered: np.ndarray,
    weights: np.ndarray,
    sharpness: float,
    out: np.ndarray,
) -> None:
    """Σⱼ weights[j] (exp(γ (x · answered j − 1)) − exp(−γ)) for each x of `codes[which] * scales[which]`.

    `codes` are int8, `answered` is a packed `(dimensions, k)` matrix, and `weights` is padded to match it.
    """
    rows = np.empty((_BATCH, codes.shape[1]), np.float32)
    dots = np.empty((_BATCH, len(weights)), np.float32)
    for start in range(0, len(which), _BATCH):
        count = min(_BATCH, len(which) - start)
        for at in range(count):
            _widen(codes[which[start + at]], rows[at])
        dots[:] = 0
        add_product(rows[:count], answered, dots[:count])
        for at in range(count):
            out[start + at] = _weighted_kernels(dots[at], scales[which[start + at]], np.float32(sharpness), weights)
