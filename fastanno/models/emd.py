"""Earth Mover's Distances between colour signatures: all of them, or the nearest few."""

from typing import Any

import numpy as np

from fastanno.errors import InputError
from fastanno.kernels.emd.bounds import lower_bounds, slices
from fastanno.kernels.emd.distance import MAX_CLUSTERS, MAX_COORDINATE, TOLERANCE, normalise_signatures, solve_pairs
from fastanno.kernels.search.nearest import smallest
from fastanno.parallel import map_threads, run_blocks, spans

PAIRS_A_TASK = 1 << 15
_FIRST_SOLVES = 16  # of a query's lowest bounds, to learn how near its neighbours are


def as_signatures(signatures: Any, name: str, limit: float = MAX_COORDINATE) -> np.ndarray:
    """`(n, k, 4)` signatures, checked and normalised. No value may be further from 0 than `limit`."""
    try:
        array = np.asarray(signatures[:]).astype(np.float64, casting="same_kind", copy=False)
    except (TypeError, ValueError, IndexError, KeyError) as error:
        raise InputError(f"{name} must be an array of real numbers: {error}") from None
    if array.ndim != 3 or array.shape[2] != 4 or not array.shape[1]:
        raise InputError(f"{name} must have the shape (n, clusters, 4), with rows (mass, L, a, b), not {array.shape}")
    if array.shape[1] > MAX_CLUSTERS:
        raise InputError(
            f"{name} has {array.shape[1]} clusters a signature, and the most is {MAX_CLUSTERS}: merge some"
        )
    if not (-limit <= array.min(initial=0) and array.max(initial=0) <= limit):
        array = np.where(array[:, :, :1] == 0, 0, array)  # k-means may leave an empty cluster's centre NaN
        if len(wrong := np.argwhere(~(np.abs(array) <= limit))):
            at = wrong[0]
            raise InputError(f"{name}[{at[0]}] holds {array[*at]}: values must be finite, and within ±{limit:g}")
    masses = array[:, :, 0]
    if masses.min(initial=0) < 0:
        raise InputError(f"{name}[{np.argwhere(masses < 0)[0, 0]}] has a negative mass: masses must be 0 or more")
    if not (totals := np.einsum("nk->n", masses)).all():
        raise InputError(f"{name}[{totals.argmin()}] has only zero masses: at least one must be above 0")
    return normalise_signatures(array)


def all_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The `(n, m)` float64 distances between normalised signatures, on one thread."""
    distances = np.empty((len(a), len(b)))
    solve_pairs(a, b, np.ones(distances.shape, bool), distances)
    return distances


def distances_among(signatures: np.ndarray, workers: int | None) -> np.ndarray:
    """The symmetric `(n, n)` distances among normalised signatures, with each pair solved once."""
    order = np.arange(len(signatures))
    upper = np.zeros((len(order), len(order)))

    def fill(span: slice) -> None:
        solve_pairs(signatures[span], signatures, order[span, None] < order, upper[span])

    run_blocks(fill, len(order), PAIRS_A_TASK // len(order) + 1, workers)
    return upper + upper.T


def emd_matrix(a: Any, b: Any, *, workers: int | None = None) -> np.ndarray:
    """The Earth Mover's Distance from each signature of `a` to each of `b`, as `(n, m)` float64.

    `a` is `(n, k, 4)` and `b` is `(m, l, 4)`, with rows `(mass, L, a, b)` and at most 32 clusters. Each
    signature's masses are scaled to sum to 1; some may be 0, and their centres are ignored. The ground
    distance is Euclidean.

    Every result is the optimum, certified to within 5e-5 of itself or else 1e-12 of the diagonal of the box
    round the pair's centres. It is usually good to 1e-6.

    >>> emd_matrix([[[1, 50, 0, 0]]], [[[1, 50, 3, 4], [1, 65, 0, 0]]]).round(4)
    array([[10.]])
    """
    a, b = as_signatures(a, "a"), as_signatures(b, "b")
    try:
        distances = np.empty((len(a), len(b)))
    except MemoryError:
        raise InputError(f"{len(a):,} × {len(b):,} distances do not fit in memory: pass part of a") from None

    def fill(tile: tuple[slice, slice]) -> None:
        distances[tile] = all_distances(a[tile[0]], b[tile[1]])

    width = min(max(len(b), 1), 1024)  # so many signatures stay in the second-level cache
    tiles = ((rows, columns) for rows in spans(len(a), PAIRS_A_TASK // width) for columns in spans(len(b), width))
    for _ in map_threads(fill, tiles, workers):
        pass
    return distances


def solve_lowest(a: np.ndarray, b: np.ndarray, b_slices: np.ndarray, count: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """`(n, m)` lower bounds, with over `count` of each row's lowest solved; and which those are."""
    distances = lower_bounds(slices(a), b_slices)
    solved = np.zeros(distances.shape, bool)
    np.put_along_axis(solved, smallest(distances, count + _FIRST_SOLVES)[0], True, axis=1)
    solve_pairs(a, b, solved, distances)
    return distances, solved


def nearest_signatures(
    queries: np.ndarray, rows: np.ndarray, count: int, workers: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The positions and float32 distances of each query's `count` nearest rows, exactly. Both are normalised."""
    count = min(count, len(rows))
    positions = np.empty((len(queries), count), np.int64)
    nearest = np.empty((len(queries), count), np.float32)
    row_slices = slices(rows)

    def search(block: slice) -> None:
        distances, solved = solve_lowest(queries[block], rows, row_slices, count)
        reach = smallest(np.where(solved, distances, np.inf), count)[1][:, -1:]
        solve_pairs(queries[block], rows, ~solved & (distances <= reach * (1 + 2 * TOLERANCE)), distances)
        positions[block], nearest[block] = smallest(distances, count)

    if count:
        run_blocks(search, len(queries), 8 * PAIRS_A_TASK // len(rows) + 1, workers)
    return positions, nearest
