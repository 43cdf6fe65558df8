"""Each word's sum of kernel values, and its probability (Yavlinsky et al., equations 1 and 5 to 7).

With the prior of equation 7, p(w|x) is proportional to the sum of kernel values over the photos that carry w.
"""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import LOG2_E, exp, exp2, log
from fastanno.kernels.core.jit import frozen, strict_kernel, strict_step
from fastanno.kernels.tamura.padding import LANES, store_clipped

#: The least log-probability, which is that of a word without photos. Sums of a few stay finite in float32.
NEVER = -1e30
_RUN = 64  # terms that are summed in float32 before they join a float64


@strict_step
def _kernel_sums(distances: np.ndarray, count: int, nearest: np.float32, rates: Any) -> Any:
    """Σ 2^(rate (nearest − distance)) over the first `count` distances, for the rate in each lane."""
    total = simd.splat(0.0, LANES)
    for start in range(0, count, _RUN):
        run = simd.splat(np.float32(0), LANES)
        for at in range(start, min(start + _RUN, count)):
            run += exp2(rates * (nearest - distances[np.uintp(at)]))
        total += simd.convert(run, np.float64)
    return simd.convert(total, np.float32)


@strict_kernel
def _word_log_sums(
    distances: np.ndarray, starts: np.ndarray, photos: np.ndarray, rates: np.ndarray, own: np.ndarray, out: np.ndarray
) -> None:
    """The lanes hold the scales. A word's terms are taken relative to its nearest photo, so none is lost.

    `own` has room for one word's distances.
    """
    for query in range(len(distances)):
        row, nearest_of_all = distances[query], np.float32(np.inf)
        for distance in row:
            nearest_of_all = min(nearest_of_all, distance)
        for word in range(len(starts) - 1):
            nearest, count = np.float32(np.inf), starts[word + 1] - starts[word]
            for at in range(count):
                own[at] = row[np.uintp(photos[np.uintp(starts[word] + at)])]
                nearest = min(nearest, own[at])
            for first in range(0, len(out), LANES):
                rate = simd.load(rates, first, LANES)
                logs = simd.fma(rate, nearest_of_all - nearest, log(_kernel_sums(own, count, nearest, rate * LOG2_E)))
                for lane in range(min(LANES, len(out) - first)):
                    out[first + lane, query, word] = max(simd.lane(logs, lane), NEVER) if nearest < np.inf else NEVER


def word_log_sums(distances: np.ndarray, starts: np.ndarray, photos: np.ndarray, scales: np.ndarray) -> np.ndarray:
    """log Σ exp(−distance / scale) over each word's photos, as `(scales, queries, words)` float32.

    `distances` is `(queries, photos)` float32, infinite for a pair to leave out. Word w's photos are
    `photos[starts[w] : starts[w + 1]]`. Each row's nearest photo is counted as being at distance 0.
    Up to 16 scales take no longer than one.
    """
    rates = np.ones(len(scales) + LANES, np.float32)
    rates[: len(scales)] = 1 / scales
    out = np.empty((len(scales), len(distances), len(starts) - 1), np.float32)
    own = np.empty(np.diff(starts).max(initial=0), np.float32)
    _word_log_sums(frozen(distances), frozen(starts), frozen(photos), rates, own, out)
    return out


@strict_kernel
def fill_softmax(log_sums: np.ndarray, logarithms: bool, out: np.ndarray) -> None:
    """Fill `out`, `(n, words)`, with each row's softmax, exp(x) / Σ exp(x), or with its logarithm."""
    words = log_sums.shape[1]
    row = np.empty(words + LANES, np.float32)
    for query in range(len(log_sums)):
        simd.store(row, words, simd.splat(np.float32(-np.inf), LANES))
        for word in range(words):
            row[word] = log_sums[query, word]
        greatest, total = simd.splat(np.float32(NEVER), LANES), simd.splat(np.float32(0), LANES)
        for at in range(0, words, LANES):
            greatest = simd.maximum(simd.load(row, at, LANES), greatest)
        peak = simd.greatest(greatest)
        for at in range(0, words, LANES):
            total += exp(simd.load(row, at, LANES) - peak)
        log_total = log(simd.splat(simd.total(total), LANES))
        for at in range(0, words, LANES):
            shares = simd.load(row, at, LANES) - peak - log_total
            store_clipped(out, query, at, shares if logarithms else exp(shares))
