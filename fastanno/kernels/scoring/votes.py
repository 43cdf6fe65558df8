"""Neighbours give their keywords to a query (Guo et al. 2011, section IV-C).

`neighbours` is `(queries, k)`, nearest first; a row may end in −1s. Photo p's keywords are
`keywords[starts[p] : starts[p + 1]]`. `out` is `(queries, words)`.
"""

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_kernel, strict_step

_TIE_BREAK = 2.0**-22  # the least relative change that float32 always keeps


@strict_step
def _prepare(
    neighbours: np.ndarray, query: int, starts: np.ndarray, keywords: np.ndarray, floor: np.ndarray, out: np.ndarray
) -> None:
    """Start the query's scores at `floor`, and fetch the keywords of the queries that follow."""
    last = len(neighbours) - 1
    for rank in range(neighbours.shape[1]):
        simd.prefetch(starts, neighbours[min(query + 2, last), rank])
        simd.prefetch(keywords, starts[neighbours[min(query + 1, last), rank]])
    for word in range(len(floor)):
        out[query, word] = floor[word]


@strict_kernel
def equal_votes(
    neighbours: np.ndarray, starts: np.ndarray, keywords: np.ndarray, floor: np.ndarray, out: np.ndarray
) -> None:
    """Each word's share of the k votes, or its `floor` if it has none.

    Ties are broken by a few units of the last place, in favour of the word with the nearer voter. Shares are raised,
    so that 2 votes of 5 still reach 0.4, except that nothing exceeds 1.
    """
    k = neighbours.shape[1]
    votes, voted = np.zeros(len(floor), np.int32), np.empty(len(floor) + 1, np.int32)
    tied = np.zeros(k + 1, np.int32)  # how many words have each number of votes
    for query in range(len(neighbours)):
        _prepare(neighbours, query, starts, keywords, floor, out)
        count = 0
        for rank in range(k):
            photo = neighbours[query, rank]
            if photo >= 0:
                for at in range(starts[photo], starts[photo + 1]):
                    voted[count] = keywords[at]
                    count += int(votes[keywords[at]] == 0)
                    votes[keywords[at]] += 1
        for at in range(count):
            tied[votes[voted[at]]] += 1
        unanimous = tied[k]
        for at in range(count):
            word = voted[at]
            given = votes[word]
            steps = tied[given] - unanimous * (given == k)
            votes[word] = 0
            tied[given] -= 1
            out[query, word] = given / k * (1 + steps * _TIE_BREAK)


@strict_kernel
def weighted_votes(
    neighbours: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    keywords: np.ndarray,
    floor: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each word's `floor` plus the `weights`, by rank, of the neighbours that carry it."""
    for query in range(len(neighbours)):
        _prepare(neighbours, query, starts, keywords, floor, out)
        for rank in range(neighbours.shape[1]):
            photo = neighbours[query, rank]
            if photo >= 0:
                for at in range(starts[photo], starts[photo + 1]):
                    out[query, keywords[at]] += weights[rank]
