"""Seeded k-means of a photo's colours: k-means++ (Arthur and Vassilvitskii 2007), then Lloyd's rounds."""

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_kernel, strict_step

CLUSTERS = 16
ROUNDS = 12
_BLOCK = 4 * simd.NATIVE_LANES  # points taken at once
_COPIES = 8  # of the sums: neighbouring pixels share a cluster, and would wait for each other's additions
_GOLDEN = 0.6180339887498949  # its multiples modulo 1 are evenly spread, and stand in for random numbers


@strict_kernel
def copy_grid(photo: np.ndarray, stride: int, out: np.ndarray) -> None:
    """`out[:] = photo[::stride, ::stride]` for contiguous RGB. NumPy takes as long as the clustering."""
    for y in range(out.shape[0]):
        for x in range(out.shape[1]):
            pixel = simd.load(photo, 3 * stride * (y * photo.shape[1] + x), 3)
            simd.store(out, 3 * (y * out.shape[1] + x), pixel)


@strict_step
def _lay_out(colours: np.ndarray, by_axis: np.ndarray, points: np.ndarray) -> None:
    """The colours as `(3, padded)`, padded with the first, and as `(1, L, a, b)` padded with 0."""
    count = colours.shape[1]
    for at in range(count):
        points[at, 0] = 1
        for axis in range(3):
            by_axis[axis, at] = points[at, axis + 1] = colours[axis, at]
    for at in range(count, len(points)):
        simd.store(points, 4 * at, simd.splat(np.float32(0), 4))
        for axis in range(3):
            by_axis[axis, at] = colours[axis, 0]


@strict_step
def _draw(weights: np.ndarray, block_totals: np.ndarray, draw: float) -> int:
    """The point at which the running total of `weights` passes the share `draw` of their sum."""
    left = 0.0
    for block in range(len(block_totals)):
        left += block_totals[block]
    left *= draw
    block = 0
    while block < len(block_totals) - 1 and left >= block_totals[block]:
        left -= block_totals[block]
        block += 1
    at = block * _BLOCK
    while at < (block + 1) * _BLOCK - 1 and left >= weights[at]:
        left -= weights[at]
        at += 1
    return at


@strict_step
def _seed(by_axis: np.ndarray, first: int, clusters: np.ndarray) -> None:
    """Draw each centre with odds in proportion to the squared distance from the nearest one so far."""
    size, chosen = by_axis.shape[1], first
    squares, block_totals = np.empty(size, np.float32), np.empty(size // _BLOCK, np.float32)
    for cluster in range(CLUSTERS):
        for axis in range(3):
            clusters[cluster, axis + 1] = by_axis[axis, chosen]
        for at in range(0, size, _BLOCK):
            x = simd.load(by_axis, at, _BLOCK) - by_axis[0, chosen]
            y = simd.load(by_axis, size + at, _BLOCK) - by_axis[1, chosen]
            z = simd.load(by_axis, 2 * size + at, _BLOCK) - by_axis[2, chosen]
            square = simd.fma(x, x, simd.fma(y, y, z * z))
            if cluster:
                square = simd.minimum(square, simd.load(squares, at, _BLOCK))
            simd.store(squares, at, square)
            block_totals[at // _BLOCK] = simd.total(square)
        chosen = _draw(squares, block_totals, (cluster + 1) * _GOLDEN % 1.0)


@strict_step
def _assign(by_axis: np.ndarray, clusters: np.ndarray, terms: np.ndarray, labels: np.ndarray) -> None:
    """Label each point x with the centre c of least |c|² − 2 c·x. The lowest bits of that carry the label."""
    size = by_axis.shape[1]
    for cluster in range(CLUSTERS):
        terms[cluster, 0] = 0
        for axis in range(1, 4):
            terms[cluster, 0] += clusters[cluster, axis] * clusters[cluster, axis]
            terms[cluster, axis] = -2 * clusters[cluster, axis]
    for at in range(0, size, _BLOCK):
        x, y = simd.load(by_axis, at, _BLOCK), simd.load(by_axis, size + at, _BLOCK)
        z = simd.load(by_axis, 2 * size + at, _BLOCK)
        least = simd.splat(np.float32(np.inf), _BLOCK)
        for cluster in range(CLUSTERS):
            score = simd.fma(x, terms[cluster, 1], terms[cluster, 0])
            score = simd.fma(z, terms[cluster, 3], simd.fma(y, terms[cluster, 2], score))
            tagged = simd.reinterpret(score, np.int32) & -CLUSTERS | cluster
            least = simd.minimum(simd.reinterpret(tagged, np.float32), least)
        simd.store(labels, at, simd.reinterpret(least, np.uint32) & (CLUSTERS - 1))


@strict_step
def _move_centres(points: np.ndarray, labels: np.ndarray, sums: np.ndarray, clusters: np.ndarray) -> None:
    """Each cluster's count and mean. One without points stays where it is."""
    for copy in range(_COPIES):
        simd.store(sums, 4 * CLUSTERS * copy, simd.splat(np.float32(0), 64))
    for start in range(0, len(points), _COPIES):
        for copy in range(_COPIES):
            at = 4 * (CLUSTERS * copy + np.intp(labels[np.uintp(start + copy)]))
            simd.store(sums, at, simd.load(sums, at, 4) + simd.load(points, 4 * (start + copy), 4))
    for cluster in range(CLUSTERS):
        total = simd.load(sums, 4 * cluster, 4)
        for copy in range(1, _COPIES):
            total = total + simd.load(sums, 4 * (CLUSTERS * copy + cluster), 4)
        count = simd.lane(total, 0)
        if count > 0:
            simd.store(clusters, 4 * cluster, total / count)
        clusters[cluster, 0] = count


@strict_kernel
def cluster_colours(colours: np.ndarray, clusters: np.ndarray) -> None:
    """Fill `(CLUSTERS, 4)` float32 with the `(share, L, a, b)` of the clusters of `(3, n)` colours."""
    count = colours.shape[1]
    size = -(-count // _BLOCK) * _BLOCK
    by_axis, points = np.empty((3, size), np.float32), np.empty((size, 4), np.float32)
    terms, sums = np.empty((CLUSTERS, 4), np.float32), np.empty((_COPIES * CLUSTERS, 4), np.float32)
    labels = np.empty(size, np.uint32)
    _lay_out(colours, by_axis, points)
    _seed(by_axis, count // 2, clusters)
    for _ in range(ROUNDS):
        _assign(by_axis, clusters, terms, labels)
        _move_centres(points, labels, sums, clusters)
    for cluster in range(CLUSTERS):
        clusters[cluster, 0] /= count
