"""A lower bound on the Earth Mover's Distance, and the choice of the pairs that must still be solved.

Along one axis, the best transport pairs off equal quantiles, and costs at least the L1 distance between the
signatures' slices: the sums of the coordinate over each eighth of the mass. By Minkowski's inequality, the
distance in space is at least the Euclidean length of the three axes' costs.
"""

import math

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import frozen, strict_kernel, strict_step
from fastanno.kernels.emd.distance import MAX_CLUSTERS

SLICES = 8
_QUANTILES = np.arange(SLICES + 1) / SLICES
_ROUNDING = 1e-12  # a bound is lowered by this share of the coordinates' size
_BINS, _BINS_A_BANDWIDTH = 256, 4
_BIN_KERNELS = np.exp(-np.arange(_BINS) / _BINS_A_BANDWIDTH)  # the greatest kernel value in each bin


@strict_step
def _slice_axis(signatures: np.ndarray, at: int, axis: int, work: np.ndarray, out: np.ndarray) -> None:
    """Without sorting: the sum over the lowest share t of the mass is the greatest t x − E max(x − X, 0)."""
    clusters = signatures.shape[1]
    for cluster in range(clusters):
        work[cluster] = signatures[at, cluster, axis + 1]
    places, excess = simd.load(work, 0, MAX_CLUSTERS), simd.splat(0.0, MAX_CLUSTERS)
    for cluster in range(clusters):
        excess = simd.fma(simd.maximum(places - work[cluster], 0.0), signatures[at, cluster, 0], excess)
    simd.store(work, MAX_CLUSTERS, excess)
    starts, ends = simd.load(_QUANTILES, 0, SLICES), simd.load(_QUANTILES, 1, SLICES)
    before = through = simd.splat(-np.inf, SLICES)
    for cluster in range(clusters):
        before = simd.maximum(before, starts * work[cluster] - work[MAX_CLUSTERS + cluster])
        through = simd.maximum(through, ends * work[cluster] - work[MAX_CLUSTERS + cluster])
    simd.store(out, (3 * at + axis) * SLICES, through - before)


@strict_kernel
def _slice(signatures: np.ndarray, work: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(signatures)):
        for axis in range(3):
            _slice_axis(signatures, at, axis, work, out)


def slices(signatures: np.ndarray) -> np.ndarray:
    """The read-only `(n, 3, SLICES)` slices of normalised signatures."""
    out = np.empty((len(signatures), 3, SLICES))
    _slice(signatures, np.zeros(2 * MAX_CLUSTERS), out)
    return frozen(out)


@strict_kernel
def _bound(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(a)):
        size = 0.0
        for axis in range(3):
            size += simd.total(simd.absolute(simd.load(a, (3 * i + axis) * SLICES, SLICES)))
        for j in range(len(b)):
            square = 0.0
            for axis in range(3):
                gaps = simd.load(a, (3 * i + axis) * SLICES, SLICES) - simd.load(b, (3 * j + axis) * SLICES, SLICES)
                cost = simd.total(simd.absolute(gaps))
                square += cost * cost
            out[i, j] = max(math.sqrt(square) * (1 - _ROUNDING) - size * _ROUNDING, 0.0)


def lower_bounds(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`(n, m)` float64 bounds, from the slices of `n` and of `m` signatures."""
    out = np.empty((len(a), len(b)))
    _bound(a, b, out)
    return out


@strict_step
def _distance_bin(distance: float, least: float, scale: float) -> int:
    return int(min(max(distance - least, 0.0) * scale, _BINS - 1.0))


@strict_kernel
def mark_needed(
    distances: np.ndarray, solved: np.ndarray, weights: np.ndarray, bandwidth: float, share: float, out: np.ndarray
) -> None:
    """Mark enough unsolved pairs that the rest hold at most `share` of the solved ones' kernel mass.

    `distances` is `(queries, n)`, with lower bounds where not `solved`. A pair's kernel mass is its photo's
    weight times exp(−distance / bandwidth). The pairs with the lowest bounds are marked.
    """
    photos, scale = distances.shape[1], _BINS_A_BANDWIDTH / bandwidth
    binned = np.empty((2, _BINS))  # the weights of the unsolved pairs, and of the solved
    for query in range(len(distances)):
        least = np.inf
        for photo in range(photos):
            least = min(least, distances[query, photo] if solved[query, photo] else np.inf)
        for at in range(_BINS):
            binned[0, at] = binned[1, at] = 0
        for photo in range(photos):
            at = _distance_bin(distances[query, photo], least, scale)
            binned[np.uintp(solved[query, photo]), np.uintp(at)] += weights[photo]
        allowed = 0.0
        for at in range(_BINS - 1):
            allowed += share * binned[1, at] * _BIN_KERNELS[at + 1]
        last = _BINS - 1  # bin 0 is always marked: it also has the bounds below every solved distance
        while last and binned[0, last] * _BIN_KERNELS[last] <= allowed:
            allowed -= binned[0, last] * _BIN_KERNELS[last]
            last -= 1
        for photo in range(photos):
            out[query, photo] = (_distance_bin(distances[query, photo], least, scale) <= last) > solved[query, photo]
