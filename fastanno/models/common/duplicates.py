"""Which photos are near-duplicates: copies, crops, and the frames of a burst.

Two rows are linked when they are much closer to each other than to the photos around them, and a group is
whatever the links connect. Rows are compared only within the leaves of a few random trees, so the time is
nearly linear.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fastanno.parallel import spans

WIDTH = 128  # wider rows are projected to this many values
#: Linked rows are closer than GAP times the distance from either one to its `burst`-th neighbour, or, however
#: long the burst, than SAME times the distance between two unrelated photos.
GAP, SAME = 0.6, 0.25
#: The longest burst, unless a caller knows better. A tight class of no more rows than this looks like a burst.
BURST = 24
#: In few dimensions strangers come close too. GAP and SAME then shrink, so that a row has no more false links of
#: each kind than this: in d dimensions, the chance of being r times as close as usual is rᵈ.
_FALSE_LINKS = 0.25, 1e-4
_ROUNDING = 1e-6
_ONE_LEAF, _LEAF, TREES = 2048, 512, 4


def sketch_axes(width: int) -> np.ndarray:
    """Random orthonormal `(width, at most WIDTH)` axes, which about keep the ratios of distances."""
    directions = np.random.default_rng(1).standard_normal((width, min(width, WIDTH)))
    return np.linalg.qr(directions)[0].astype(np.float32)


def _sketch(points: np.ndarray) -> np.ndarray:
    """Centred float32 rows of at most WIDTH values."""
    centre = points.mean(axis=0, dtype=np.float64)
    axes = sketch_axes(points.shape[1])
    out = np.empty((len(points), axes.shape[1]), np.float32)
    for span in spans(len(points), 4096):
        out[span] = (points[span] - centre).astype(np.float32) @ axes
    return out


class _Limits(NamedTuple):
    gap: float  # a ratio of squared distances
    same: float  # a squared distance
    burst: int


def _limits(points: np.ndarray, burst: int) -> _Limits:
    parts = (points[span].astype(np.float64) for span in spans(len(points), 4096))
    covariance = np.sum([part.T @ part for part in parts], axis=0) / len(points)
    if not (variance := covariance.trace()):
        return _Limits(0, 0, burst)
    dimensions = variance**2 / np.square(covariance).sum()  # the participation ratio
    gap, same = np.divide(_FALSE_LINKS, (burst, len(points))) ** (1 / dimensions)
    return _Limits(float(min(gap, GAP) ** 2), float(2 * variance * np.clip(same, 1e-4, SAME) ** 2), burst)


def _leaves(points: np.ndarray, shuffle: np.ndarray) -> Iterator[np.ndarray]:
    """The rows of each leaf of a tree that halves them along directions in which they differ much."""
    pending = [shuffle]  # so that each tree parts equal rows differently
    while pending:
        rows = pending.pop()
        if len(rows) <= _LEAF:
            yield rows
            continue
        sample = points[rows[:32]]  # they are still in their random order
        sample -= sample.mean(axis=0)
        direction = (sample @ sample[0]) @ sample
        along = np.concatenate([points[rows[at]] @ direction for at in spans(len(rows), 4096)])
        half, is_lower = len(rows) // 2, np.zeros(len(rows), bool)
        is_lower[np.argpartition(along, half)[:half]] = True  # a mask, since argpartition's order varies with the CPU
        pending += rows[is_lower], rows[~is_lower]


def _links(points: np.ndarray, limits: _Limits) -> tuple[np.ndarray, np.ndarray]:
    """The linked pairs among a few rows."""
    points = points - points.mean(axis=0)
    lengths = np.einsum("ij,ij->i", points, points)
    squares = points @ (-2 * points.T)
    lengths *= 1 - _ROUNDING  # so that equal rows are no farther apart than 0
    squares += lengths
    squares += lengths[:, None]
    neighbour = min(limits.burst, len(points) * 2 // 3)
    radius = np.maximum(limits.gap * np.partition(squares, neighbour, axis=1)[:, neighbour], limits.same)
    first, second = np.divmod(np.flatnonzero(squares <= radius[:, None]), len(points))
    mutual = (first < second) & (squares[first, second] <= radius[second])
    return first[mutual], second[mutual]


def connect(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` rows, the number of its connected component."""
    from scipy.sparse import coo_array  # slow to import, and only fitting needs it
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def _spanning_links(first: np.ndarray, second: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Links that connect the same rows, but number at most `count`."""
    if len(first) <= count:
        return first, second
    groups = connect(first, second, count)
    return np.arange(count), np.unique(groups, return_index=True)[1][groups]


def group_near_duplicates(
    points: np.ndarray, burst: int = BURST, shuffles: Iterable[np.ndarray] | None = None
) -> np.ndarray:
    """`(n,)` group numbers from 0 up, equal for near-duplicates, of `(n, values)` standardised rows.

    `shuffles` are a random order of the rows for each of the TREES. If one more row leaves the others' orders as
    they were, it seldom changes their groups.
    """
    count = len(points)
    if count < 2:
        return np.zeros(count, np.int32)
    random = np.random.default_rng(0)
    points = _sketch(points)
    limits = _limits(points, burst)
    if count <= _ONE_LEAF:
        return connect(*_links(points, limits), count)
    links = [
        rows[np.stack(_spanning_links(*_links(points[rows], limits), len(rows)))]
        for shuffle in shuffles or (random.permutation(count) for _ in range(TREES))
        for rows in _leaves(points, shuffle)
    ]
    first, second = np.concatenate(links, axis=1)
    return connect(first, second, count)
