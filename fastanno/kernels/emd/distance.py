"""The Earth Mover's Distance between signatures (Rubner 1998), with Euclidean ground distance.

Each pair is rounded to a problem in whole numbers, which `simplex` solves exactly. The rounding moves the
distance by at most a known share of the pair's extent: the diagonal of the box round its centres. Pairs are
solved in 32 bits, and again in 64 if that does not certify the distance to within TOLERANCE.
"""

from typing import Any, NamedTuple

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import frozen, strict_kernel, strict_step
from fastanno.kernels.core.product import aligned_zeros
from fastanno.kernels.emd.simplex import LANES, Tableau, run_simplex

#: The simplex has one bit for each cluster of a pair.
MAX_CLUSTERS = 32
MAX_COORDINATE = 1e300
#: A distance is certain to within this share of itself, or else to within 1e-12 of the pair's extent.
TOLERANCE = 5e-5
_LEAST_EXTENT = 1e-290  # anything less would overflow the scale


class Grid(NamedTuple):
    """How finely a pair is rounded."""

    radix: int  # a power of two, at least the clusters of either signature
    cost_steps: float  # in the extent
    mass_steps: int  # in the whole mass
    least_share: float  # of the extent: a shorter distance is not certified


@strict_kernel
def _sort_and_scale(signatures: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(signatures)):
        given, normalised = signatures[at], out[at]
        heaviest, total = 0, 0.0
        for cluster in range(len(given)):
            heaviest = cluster if given[cluster, 0] > given[heaviest, 0] else heaviest
        for cluster in range(len(given)):
            total += given[cluster, 0] / given[heaviest, 0]
        for cluster in range(len(given)):
            centre, place = cluster if given[cluster, 0] > 0 else heaviest, cluster
            while place and normalised[place - 1, 1] > given[centre, 1]:
                for value in range(4):
                    normalised[place, value] = normalised[place - 1, value]
                place -= 1
            normalised[place, 0] = given[cluster, 0] / given[heaviest, 0] / total
            for value in range(1, 4):
                normalised[place, value] = given[centre, value]


def normalise_signatures(signatures: np.ndarray) -> np.ndarray:
    """`(n, k, 4)` signatures as the solver takes them: read-only float64, of unit mass, sorted by L.

    The order makes the north-west corner a good start. A cluster without mass moves onto the heaviest one,
    so that it does not widen the extent.
    """
    out = np.empty(signatures.shape)
    _sort_and_scale(frozen(signatures.astype(np.float64, copy=False)), out)
    return frozen(out)


@strict_step
def _copy_to_lane(signatures: np.ndarray, which: int, clusters: np.ndarray, first: int, lane: int) -> None:
    size = 4 * signatures.shape[1]
    for start in range(0, size, 4):
        for value in range(start, start + 4):
            copied = simd.load(signatures, which * size + value, 1)
            simd.store(clusters, (4 * first + value) * LANES + lane, copied)


@strict_step
def _span(clusters: np.ndarray, axis: int) -> tuple[Any, Any]:
    """The middle and the width of each pair's centres along one axis."""
    low = high = simd.load_row(clusters, axis, LANES)
    for node in range(1, len(clusters)):
        low = simd.minimum(low, simd.load_row(clusters, 4 * node + axis, LANES))
        high = simd.maximum(high, simd.load_row(clusters, 4 * node + axis, LANES))
    return (low + high) * 0.5, high - low


@strict_step
def _scale_centres(clusters: np.ndarray, centres: np.ndarray, steps: float) -> Any:
    """Put each pair's centres about the origin, with an extent of `steps`. Returns the true extent."""
    (x, width), (y, depth), (z, height) = _span(clusters, 1), _span(clusters, 2), _span(clusters, 3)
    side = simd.maximum(simd.maximum(width, depth), simd.maximum(height, _LEAST_EXTENT))
    width, depth, height = width / side, depth / side, height / side  # their squares could overflow
    extent = side * simd.sqrt(simd.maximum(width * width + depth * depth + height * height, 1.0))
    scale = steps / extent
    for node in range(len(clusters)):
        for axis, middle in enumerate((x, y, z)):
            scaled = (simd.load_row(clusters, 4 * node + 1 + axis, LANES) - middle) * scale
            simd.store_row(centres, 3 * node + axis, simd.convert(scaled, centres.dtype.type))
    return extent


@strict_step
def _centre(centres: np.ndarray, node: int) -> tuple[Any, Any, Any]:
    at = 3 * node
    x, y = simd.load_row(centres, at, LANES), simd.load_row(centres, at + 1, LANES)
    return x, y, simd.load_row(centres, at + 2, LANES)


@strict_step
def _round_costs(centres: np.ndarray, costs: np.ndarray, radix: int) -> None:
    n, m = costs.shape[0], costs.shape[1]
    for source in range(n):
        x, y, z = _centre(centres, source)
        sink_number = simd.load_row(costs, 0, LANES) & 0
        for sink in range(m):
            other = _centre(centres, n + sink)
            dx, dy, dz = other[0] - x, other[1] - y, other[2] - z
            length = simd.sqrt(simd.fma(dx, dx, simd.fma(dy, dy, dz * dz)))
            simd.store_row(costs, source * m + sink, simd.convert(length + 0.5, costs.dtype.type) * radix + sink_number)
            sink_number = sink_number + 1


@strict_step
def _round_masses(clusters: np.ndarray, ends: np.ndarray, n: int, grid: Grid) -> None:
    """Round the running totals to whole steps of `radix` units, and perturb them against degeneracy (Orden).

    Every sink gets at least one step. Every source gets one unit more, and the last sink takes those.
    """
    m, whole = len(ends) - n, ends.dtype.type
    supplied = demanded = simd.splat(0.0, LANES)
    for source in range(n):
        supplied = simd.minimum(supplied + simd.load_row(clusters, 4 * source, LANES), 1.0)
        simd.store_row(ends, source, simd.convert(supplied * grid.mass_steps, whole) * grid.radix + (source + 1))
    for sink in range(m):
        demanded = simd.minimum(demanded + simd.load_row(clusters, 4 * (n + sink), LANES), 1.0)
        simd.store_row(
            ends, n + sink, (simd.convert(demanded * (grid.mass_steps - m), whole) + (sink + 1)) * grid.radix
        )
    total = simd.splat(whole(grid.mass_steps * grid.radix + n), LANES)
    simd.store_row(ends, n - 1, total)
    simd.store_row(ends, n + m - 1, total)


@strict_step
def _weighted_potentials(clusters: np.ndarray, potentials: np.ndarray, first: int, stop: int) -> Any:
    total = simd.splat(0.0, LANES)
    for node in range(first, stop):
        potential = simd.convert(simd.load_row(potentials, node, LANES), np.float64)
        total = simd.fma(simd.load_row(clusters, 4 * node, LANES), potential, total)
    return total


@strict_step
def _distances(clusters: np.ndarray, centres: np.ndarray, tableau: Tableau, grid: Grid) -> tuple[Any, Any]:
    """The distance of the pair in each lane, and 1 in each lane where it is not certified."""
    n, nodes = len(tableau.costs), len(clusters)
    extent = _scale_centres(clusters, centres, grid.cost_steps)
    _round_costs(centres, tableau.costs, grid.radix)
    _round_masses(clusters, tableau.ends, n, grid)
    run_simplex(tableau, grid.radix)
    # The dual objective, with the true masses: their rounding counts only where it changed the basis.
    dual = _weighted_potentials(clusters, tableau.potentials, 0, n) - _weighted_potentials(
        clusters, tableau.potentials, n, nodes
    )
    share = simd.maximum(dual / (grid.cost_steps * grid.radix), 0.0)
    return share * extent, simd.convert(share < grid.least_share, np.int64)


@strict_kernel
def _solve_pairs(
    a: np.ndarray,
    b: np.ndarray,
    pairs: np.ndarray,
    out: np.ndarray,
    clusters: np.ndarray,
    centres: np.ndarray,
    tableau: Tableau,
    grid: Grid,
) -> int:
    """Solve `pairs`, LANES at a time. Those not certified move to the front; returns their number."""
    retries = 0
    for start in range(0, len(pairs), LANES):
        count = min(LANES, len(pairs) - start)
        for lane in range(LANES):
            row, column = divmod(pairs[start + min(lane, count - 1)], len(b))
            _copy_to_lane(a, row, clusters, 0, lane)
            _copy_to_lane(b, column, clusters, a.shape[1], lane)
        distances, uncertified = _distances(clusters, centres, tableau, grid)
        for lane in range(count):
            out[pairs[start + lane]] = simd.lane(distances, lane)
            pairs[retries] = pairs[start + lane]
            retries += simd.lane(uncertified, lane)
    return retries


def _grid(clusters: int, bits: int) -> Grid:
    """The finest grid on which nothing overflows `bits`, and which the floats of that size resolve."""
    radix = max(1 << (clusters - 1).bit_length(), 16)
    cost_steps = min(2 ** (bits - 1) // radix**2 - 8, 2**48)
    mass_steps = min(2 ** (bits - 1) // radix - 2, 2**50)
    # A cost is off by under 3 steps. The masses are off by 4 steps a cluster and 1 more in all; a step moves
    # the optimum and the dual objective by at most half the extent each.
    error = 3 / cost_steps + (4 * clusters + 1) / mass_steps
    return Grid(radix, float(cost_steps), mass_steps, error / TOLERANCE)


def _lanes(dtype: Any, *shape: int) -> np.ndarray:
    return aligned_zeros((*shape, LANES * np.dtype(dtype).itemsize // 4)).view(dtype)


def solve_pairs(a: np.ndarray, b: np.ndarray, wanted: np.ndarray, out: np.ndarray) -> None:
    """`out[i, j]` = the distance from `a[i]` to `b[j]`, wherever `wanted[i, j]`.

    `a` and `b` come from `normalise_signatures`; `out` is contiguous float64.
    """
    n, m = a.shape[1], b.shape[1]
    pairs = np.flatnonzero(wanted)
    for bits in (32, 64) if max(n, m) <= 16 else (64,):
        if len(pairs):
            whole = f"int{bits}"
            tableau = Tableau(_lanes(whole, n, m), *_lanes(whole, 4, n + m))
            work = _lanes(np.float64, n + m, 4), _lanes(f"float{bits}", n + m, 3), tableau
            pairs = pairs[: _solve_pairs(a, b, pairs, out.reshape(-1), *work, _grid(max(n, m), bits))]
