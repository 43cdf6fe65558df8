"""Exact nearest neighbours: the few smallest of many distances, and scans of rows by L1 or L2.

A candidate is one int64 key, its distance above its position, so the earlier position wins a tie. A query's
best keys so far are a max-heap, whose root is the key to beat.
"""

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import frozen, strict_kernel, strict_step
from fastanno.kernels.core.product import aligned_zeros

#: The key of a heap's empty place. Its distance is float32 infinity, and more than any count of bits.
NO_KEY = 0x7F800000_FFFFFFFF
POSITION_MASK = 0xFFFFFFFF
_TILE = 64  # rows compared with a query at once


def empty_heaps(queries: int, count: int) -> np.ndarray:
    """`(queries, count)` heaps that hold nothing yet."""
    return np.full((queries, count), NO_KEY, np.int64)


def ranked(heaps: np.ndarray, dtype: type = np.float32) -> tuple[np.ndarray, np.ndarray]:
    """The positions and distances in full heaps, nearest first. `dtype` is np.float32 or np.int32."""
    keys = np.sort(heaps, axis=1)
    return keys & POSITION_MASK, (keys >> 32).astype(np.int32).view(dtype)


@strict_step
def offer(heaps: np.ndarray, query: int, key: int | np.int64) -> None:
    """Keep `key` in the query's heap, in place of the root, if it is smaller."""
    if key >= heaps[query, 0]:
        return
    size, place, child = np.uintp(heaps.shape[1]), np.uintp(0), np.uintp(1)
    while child < size:
        sibling = min(child + np.uintp(1), size - np.uintp(1))
        child += np.uintp(heaps[query, sibling] > heaps[query, child])
        if heaps[query, child] <= key:
            break
        heaps[query, place] = heaps[query, child]
        place, child = child, child + child + np.uintp(1)
    heaps[query, place] = key


@strict_step
def offer_lanes(heaps: np.ndarray, query: int, distances: simd.Vector, first: int, end: int) -> None:
    """Offer a vector of integer distances, of the positions from `first` on that are before `end`."""
    close_enough = simd.bitmask(distances <= heaps[query, 0] >> 32)
    while close_enough:
        lane = simd.lowest_bit(close_enough)
        close_enough &= close_enough - np.uint64(1)
        if first + lane < end:
            offer(heaps, query, np.int64(simd.lane(distances, lane)) << 32 | first + lane)


@strict_kernel
def _keep_smallest(bits: np.ndarray, heaps: np.ndarray) -> None:
    for query in range(bits.shape[0]):
        for position in range(bits.shape[1]):
            offer(heaps, query, np.int64(bits[query, position] & 0x7FFFFFFF) << 32 | position)


def smallest(distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions and values of the `count` least of each row of non-negative `(queries, n)` distances."""
    heaps = empty_heaps(len(distances), min(count, distances.shape[1]))
    if heaps.size:
        _keep_smallest(frozen(np.asarray(distances, np.float32)).view(np.int32), heaps)
    return ranked(heaps)


@strict_step
def _transpose(rows: np.ndarray, first: int, tile: np.ndarray) -> None:
    for row in range(min(_TILE, len(rows) - first)):
        for value in range(rows.shape[1]):
            tile[value * _TILE + row] = rows[np.uintp(first + row), value]


@strict_step
def _tile_distances(queries: np.ndarray, query: int, tile: np.ndarray, squared: bool) -> simd.Vector:
    sums = simd.splat(np.float32(0), _TILE)
    for value in range(queries.shape[1]):
        gaps = simd.load(tile, value * _TILE, _TILE) - queries[query, value]
        if squared:
            sums = simd.fma(gaps, gaps, sums)
        else:
            sums += simd.absolute(gaps)
    return sums


@strict_kernel
def _scan_rows(queries: np.ndarray, rows: np.ndarray, squared: bool, tile: np.ndarray, heaps: np.ndarray) -> None:
    for first in range(0, len(rows), _TILE):
        _transpose(rows, first, tile)
        for query in range(len(queries)):
            distances = _tile_distances(queries, query, tile, squared)
            offer_lanes(heaps, query, simd.reinterpret(distances, np.int32), first, len(rows))


def nearest_rows(
    queries: np.ndarray, rows: np.ndarray, count: int, *, euclidean: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Positions and L1 (or Euclidean) distances of each query's nearest rows, nearest first.

    `queries` is `(q, d)` and `rows` `(n, d)`, both finite float32; the results are `(q, min(count, n))`.
    """
    heaps = empty_heaps(len(queries), min(count, len(rows)))
    if heaps.size:
        _scan_rows(frozen(queries), frozen(rows), euclidean, aligned_zeros((rows.shape[1] * _TILE,)), heaps)
    positions, distances = ranked(heaps)
    return positions, np.sqrt(distances) if euclidean else distances
