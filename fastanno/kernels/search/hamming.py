"""Nearest bit strings by Hamming distance, in one vectorised popcount scan."""

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import frozen, strict_kernel, strict_step
from fastanno.kernels.core.product import aligned_zeros
from fastanno.kernels.search.nearest import empty_heaps, offer_lanes, ranked

_GROUP = 32  # codes that lie side by side, one in each lane
_LINE_WORDS = 8
_CACHED_WORDS = 2048  # this much of the codes stays in the first-level cache while the queries pass
_AHEAD_WORDS = 1024


def interleave(codes: np.ndarray) -> np.ndarray:
    """`(n, words)` uint64 codes as read-only `(groups, words, 32)`, padded with zeros, for scanning."""
    count, words = codes.shape
    whole, rest = divmod(count, _GROUP)
    groups = aligned_zeros((whole + bool(rest), words, 2 * _GROUP)).view(np.uint64)
    groups[:whole] = codes[: whole * _GROUP].reshape(whole, _GROUP, words).transpose(0, 2, 1)
    groups[whole:, :, :rest] = codes[whole * _GROUP :].T
    return frozen(groups)


@strict_step
def _differing_bits(queries: np.ndarray, query: int, groups: np.ndarray, group: int) -> simd.Vector:
    words = queries.shape[1]
    counts = simd.splat(np.uint64(0), _GROUP)
    for word in range(words):
        counts += simd.popcount(simd.load(groups, (group * words + word) * _GROUP, _GROUP) ^ queries[query, word])
    return simd.convert(counts, np.int32)


@strict_kernel
def _scan_codes(queries: np.ndarray, groups: np.ndarray, photos: int, heaps: np.ndarray) -> None:
    size = _GROUP * queries.shape[1]
    stride = max(_CACHED_WORDS // size, 1)
    for start in range(0, len(groups), stride):
        for query in range(len(queries)):
            for group in range(start, min(start + stride, len(groups))):
                if query == 0:  # the first to pass fetches what lies ahead
                    for at in range(group * size, (group + 1) * size, _LINE_WORDS):
                        simd.prefetch(groups, at + _AHEAD_WORDS)
                offer_lanes(heaps, query, _differing_bits(queries, query, groups, group), group * _GROUP, photos)


def nearest_codes(queries: np.ndarray, groups: np.ndarray, photos: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Positions and Hamming distances of the nearest of `photos` interleaved codes, nearest first.

    `queries` is `(q, words)` uint64; the results are `(q, min(count, photos))`.
    """
    heaps = empty_heaps(len(queries), min(count, photos))
    if heaps.size:
        _scan_codes(frozen(queries), groups, photos, heaps)
    return ranked(heaps, np.int32)
