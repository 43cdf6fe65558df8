"""Candidates from the inverted index, narrowed by Hamming distance and then ranked by L1 distance.

On a large index most of the time goes to waiting for memory, so each step first asks for what it will read.
"""

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.search.nearest import offer
from fastanno.kernels.search.postings import SPARE_POSTINGS, bucket_of

LINE = 64  # bytes of a cache line, and of one vector of distances or of a coarse row
_FAR = 255  # more than any Hamming distance
_AHEAD = 32  # candidates between fetching a row and using it


@strict_step
def _fetch_buckets(probes: np.ndarray, query: int, starts: np.ndarray) -> None:
    for level in range(probes.shape[1]):
        for probe in range(probes.shape[2]):
            simd.prefetch(starts, level * starts.shape[1] + bucket_of(probes[query, level, probe], starts))


@strict_step
def _look_up(
    probes: np.ndarray, query: int, starts: np.ndarray, row: int, firsts: np.ndarray, sizes: np.ndarray
) -> None:
    """Each probe's list, as a flat position and a size, finest level first."""
    at = len(sizes)
    for level in range(probes.shape[1]):
        for probe in range(probes.shape[2] - 1, -1, -1):
            at -= 1
            bucket = bucket_of(probes[query, level, probe], starts)
            firsts[at] = level * row + starts[level, bucket]
            sizes[at] = starts[level, bucket + 1] - starts[level, bucket]


@strict_step
def _keep_shortest(sizes: np.ndarray, budget: int) -> None:
    """Keep whole the shortest lists that fit the budget. The finest of the others fill what is left."""
    longest, spent = 0, 0
    stride = 1 << 13
    while stride:
        total = 0
        for size in sizes:
            total += size if size <= longest + stride else 0
        if total <= budget:
            longest, spent = longest + stride, total
        stride >>= 1
    for at in range(len(sizes)):
        if sizes[at] > longest:
            sizes[at] = min(sizes[at], budget - spent)
            spent += sizes[at]


@strict_step
def _fetch_lists(firsts: np.ndarray, sizes: np.ndarray, photos: np.ndarray, tags: np.ndarray) -> None:
    for which in range(len(sizes)):
        first, end = firsts[which], firsts[which] + sizes[which]
        if first < end:
            for at in range(first & -16, end, 16):
                simd.prefetch(photos, at)
            for at in range(first & -8, end, 8):
                simd.prefetch(tags, at)


@strict_step
def _read_lists(
    firsts: np.ndarray,
    sizes: np.ndarray,
    photos: np.ndarray,
    tags: np.ndarray,
    code: int,
    found: np.ndarray,
    distances: np.ndarray,
) -> int:
    """Copy the lists' photos to `found`, with their tags' Hamming distances from `code`. Returns how many."""
    count = 0
    for which in range(len(sizes)):
        for offset in range(0, sizes[which], SPARE_POSTINGS):
            at = firsts[which] + offset
            differing = simd.popcount(simd.load(tags, at, SPARE_POSTINGS) ^ code)
            simd.store(distances, count + offset, simd.convert(differing, np.uint8))
            simd.store(found, count + offset, simd.load(photos, at, SPARE_POSTINGS))
        count += sizes[which]
    simd.store(distances, count, simd.splat(np.uint8(_FAR), LINE))
    return count


@strict_step
def _count_within(distances: np.ndarray, count: int, radius: int) -> int:
    total = 0
    for start in range(0, count, 255 * LINE):  # a byte counts to 255
        tally = simd.splat(np.uint8(0), LINE)
        for at in range(start, min(start + 255 * LINE, count), LINE):
            tally += simd.convert(simd.load(distances, at, LINE) <= radius, np.uint8)
        total += simd.total(simd.convert(tally, np.uint16))
    return total


@strict_step
def _radius(distances: np.ndarray, count: int, wanted: int) -> int:
    """The least distance that `wanted` postings do not exceed; 64 if there are too few."""
    low, high = 0, 64
    while low < high:
        middle = (low + high) // 2
        if _count_within(distances, count, middle) >= wanted:
            high = middle
        else:
            low = middle + 1
    return low


@strict_step
def _take_nearest(
    found: np.ndarray, distances: np.ndarray, count: int, wanted: int, seen: np.ndarray, out: np.ndarray, first: int
) -> int:
    """Write the distinct photos within the least radius that holds `wanted` to `out[first:end]`."""
    end, examined, radius = first, 0, -1
    while end - first < wanted and examined < count:
        inner, radius = radius + 1, _radius(distances, count, examined + wanted - (end - first))
        for at in range(0, count, LINE):
            ring = simd.bitmask(simd.load(distances, at, LINE) - inner <= radius - inner)
            while ring:
                photo = found[np.uintp(at + simd.lowest_bit(ring))]
                out[np.uintp(end)] = photo
                ring &= ring - np.uint64(1)
                byte, bit = np.uintp(photo >> 3), 1 << (photo & 7)
                end += seen[byte] & bit == 0
                seen[byte] |= bit
                examined += 1
    for at in range(first, end):
        seen[np.uintp(out[np.uintp(at)] >> 3)] = 0
    return end


@strict_kernel
def fill_shortlists(
    probes: np.ndarray,
    finest: np.ndarray,
    starts: np.ndarray,
    photos: np.ndarray,
    tags: np.ndarray,
    budget: int,
    wanted: int,
    candidates: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """Write query q's candidates to `candidates[bounds[q] : bounds[q + 1]]`.

    Up to `budget` postings are read from the shortest lists of the query's `probes`.
    Of their photos, about `wanted` are kept: those whose tags are nearest to the query's `finest` code.
    """
    lists = probes.shape[1] * probes.shape[2]
    firsts, sizes = np.empty(lists, np.int64), np.empty(lists, np.int32)
    found, distances = np.empty(budget + SPARE_POSTINGS, np.int32), np.empty(budget + LINE, np.uint8)
    seen = np.zeros(photos.shape[1] // 8 + 1, np.uint8)
    bounds[0] = 0
    for query in range(len(probes)):
        _look_up(probes, query, starts, photos.shape[1], firsts, sizes)
        _fetch_buckets(probes, min(query + 1, len(probes) - 1), starts)
        _keep_shortest(sizes, budget)
        _fetch_lists(firsts, sizes, photos, tags)
        count = _read_lists(firsts, sizes, photos, tags, finest[query], found, distances)
        bounds[query + 1] = _take_nearest(found, distances, count, wanted, seen, candidates, bounds[query])


@strict_kernel
def rank_candidates(
    queries: np.ndarray, rows: np.ndarray, candidates: np.ndarray, bounds: np.ndarray, heaps: np.ndarray
) -> None:
    """Offer each query's candidates at their L1 distances. Rows are uint8, padded to whole lines."""
    width, last = rows.shape[1], bounds[len(queries)] - 1
    for query in range(len(queries)):
        for at in range(bounds[query], bounds[query + 1]):
            simd.prefetch(rows, candidates[np.uintp(min(at + _AHEAD, last))] * width)
            photo, distance = candidates[np.uintp(at)], 0
            for value in range(0, width, LINE):
                a, b = (simd.load(queries, query * width + value, LINE), simd.load(rows, photo * width + value, LINE))
                distance += simd.total(simd.convert(simd.maximum(a, b) - simd.minimum(a, b), np.uint32))
            offer(heaps, query, distance << 32 | photo)


@strict_kernel
def rank_exactly(
    queries: np.ndarray, rows: np.ndarray, candidates: np.ndarray, bounds: np.ndarray, heaps: np.ndarray
) -> None:
    """`rank_candidates` for float32 rows, padded to LINE values, that are few enough to stay in the cache."""
    width = rows.shape[1]
    for query in range(len(queries)):
        for at in range(bounds[query], bounds[query + 1]):
            photo, distance = candidates[np.uintp(at)], np.float32(0)
            for value in range(0, width, LINE):
                own = simd.load(queries, query * width + value, LINE)
                distance += simd.total(simd.absolute(own - simd.load(rows, photo * width + value, LINE)))
            offer(heaps, query, np.int64(np.float32(distance).view(np.int32)) << 32 | photo)
