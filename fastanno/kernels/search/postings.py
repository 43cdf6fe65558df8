"""The inverted index from code to photos: a hash table for each level, in three flat arrays.

Bucket b of a level holds the postings `starts[level, b]` to `starts[level, b + 1]` of that level's row of
`photos` and of `tags`. A tag is a 64-bit code of the posting's photo. Each row ends in SPARE_POSTINGS spare postings,
so that whole vectors can be read.
"""

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import frozen, strict_kernel, strict_step
from fastanno.kernels.search.nearest import offer_lanes
from fastanno.parallel import map_threads

SPARE_POSTINGS = 16
_AHEAD = 32  # photos between fetching a bucket and using it


@strict_step
def bucket_of(code: np.uint64, starts: np.ndarray) -> np.intp:
    """Fibonacci hashing, scaled to the number of buckets."""
    mixed = code * np.uint64(0x9E3779B9_7F4A7C15) >> np.uint64(32)
    return np.intp(mixed * np.uint64(starts.shape[-1] - 1) >> np.uint64(32))


@strict_kernel
def _fill_level(
    codes: np.ndarray, photo_tags: np.ndarray, starts: np.ndarray, photos: np.ndarray, tags: np.ndarray
) -> None:
    """Sort one level's photos into buckets by their `codes`, tagged with their `photo_tags`. `starts` is zeros."""
    for code in codes:
        starts[bucket_of(code, starts)] += 1
    for at in range(1, len(starts)):
        starts[at] += starts[at - 1]
    for photo in range(len(codes) - 1, -1, -1):
        soon = starts[bucket_of(codes[max(photo - _AHEAD, 0)], starts)] - 1
        simd.prefetch(photos, soon)
        simd.prefetch(tags, soon)
        bucket = bucket_of(codes[photo], starts)
        starts[bucket] -= 1
        photos[starts[bucket]], tags[starts[bucket]] = photo, photo_tags[photo]


def inverted_index(
    codes: np.ndarray, photo_tags: np.ndarray, buckets: int, workers: int | None = 1
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`starts`, `photos` and `tags` for `(levels, n)` codes. `photo_tags[level, photo]` becomes the tag."""
    levels, count = codes.shape
    starts = np.zeros((levels, buckets + 1), np.int32)
    photos, tags = (
        np.zeros((levels, count + SPARE_POSTINGS), np.int32),
        np.zeros((levels, count + SPARE_POSTINGS), np.uint64),
    )

    def fill(level: int) -> None:
        _fill_level(frozen(codes[level]), frozen(photo_tags[level]), starts[level], photos[level], tags[level])

    list(map_threads(fill, range(levels), workers))
    return frozen(starts), frozen(photos), frozen(tags)


@strict_kernel
def most_shared(codes: np.ndarray, starts: np.ndarray, photos: np.ndarray, tags: np.ndarray, heaps: np.ndarray) -> None:
    """Offer every photo at a distance of the number of the query's `codes` that it does not share.

    This is the search of Guo et al. (2011), section III-C. Each posting's tag must be its own code.
    """
    levels, count = len(starts), photos.shape[1] - SPARE_POSTINGS
    missed = np.empty(count + 64, np.uint8)
    for query in range(len(codes)):
        for photo in range(len(missed)):
            missed[photo] = levels
        for level in range(levels):
            code = codes[query, level]
            bucket = bucket_of(code, starts)
            for at in range(starts[level, bucket], starts[level, bucket + 1]):
                missed[np.uintp(photos[level, np.uintp(at)])] -= tags[level, np.uintp(at)] == code
        for first in range(0, count, 64):
            offer_lanes(heaps, query, simd.convert(simd.load(missed, first, 64), np.int32), first, count)
