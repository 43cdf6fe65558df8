"""How edges lie around each place: eight directions of the gradient, pooled into cells as in SIFT.

The roots of a window of 3×3 cells go through a Fourier transform around the directions and a DCT across the
cells. Each term is then even or odd: mirroring the photo keeps it, or changes only its sign.
"""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import rough_log2
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.descriptor.feature_maps import (
    LANES,
    get,
    get_pairs,
    position_in_photo,
    put,
    root_weight,
    window_cosines,
)

DIRECTIONS = 8  # clockwise from the right
_ANGLES = np.arange(DIRECTIONS) * np.pi / 4
_WAVES = [(np.cos, 0), (np.cos, 2), (np.sin, 1), (np.sin, 2), (np.cos, 1), (np.cos, 4), (np.sin, 3), (np.cos, 3)]
_HARMONICS = np.array(
    [wave(turns * _ANGLES) / np.linalg.norm(wave(turns * _ANGLES)) for wave, turns in _WAVES], np.float32
)

# The planes of the features: four plain ones, then each harmonic's six terms, then their magnitudes.
_PLAIN, _TERMS = 4, 6
_SIGNED, _MAGNITUDES = _PLAIN, _PLAIN + DIRECTIONS * _TERMS
FEATURES = _MAGNITUDES + DIRECTIONS * _TERMS

_HARMONIC, _TERM = np.divmod(np.arange(DIRECTIONS * _TERMS), _TERMS)
_IS_KEPT = (_HARMONIC < 5) | (_TERM < 3)  # the rest is fine in both direction and place, and mostly noise
_IS_ODD = np.isin(_HARMONIC, (3, 4, 7)) != np.isin(_TERM, (2, 4))
#: Sets of planes that are pooled together. Over a photo and its mirror image, even times odd sums to 0.
EVEN = np.r_[:_PLAIN, _SIGNED + np.flatnonzero(_IS_KEPT & ~_IS_ODD)]
ODD = _SIGNED + np.flatnonzero(_IS_KEPT & _IS_ODD)
RECTIFIED = np.r_[:_PLAIN, _SIGNED + _TERMS * np.arange(3), _MAGNITUDES + 1 : _MAGNITUDES + 5 * _TERMS + 3]


@strict_step
def _shares(dx: Any, dy: Any) -> tuple[Any, ...]:
    """A gradient as a sum along the two directions on either side of it; the diagonals still lack √2."""
    left, up, across, along = 0 - dx, 0 - dy, simd.absolute(dx), simd.absolute(dy)
    return (
        simd.maximum(dx - along, 0),
        simd.maximum(simd.minimum(dx, dy), 0),
        simd.maximum(dy - across, 0),
        simd.maximum(simd.minimum(left, dy), 0),
        simd.maximum(left - along, 0),
        simd.maximum(simd.minimum(left, up), 0),
        simd.maximum(up - across, 0),
        simd.maximum(simd.minimum(dx, up), 0),
    )


@strict_step
def _four(lab: np.ndarray, at: int) -> tuple[Any, ...]:
    return get_pairs(lab, 0, at) + get_pairs(lab, 0, at + 2)


@strict_kernel
def fill_directions(lab: np.ndarray, height: int, width: int, out: np.ndarray) -> None:
    """The mean gradient of lightness along each direction, in each 2×2 block of pixels inside the border.

    `out` gets DIRECTIONS planes of `(height // 2 - 1, width // 2 - 1)`.
    """
    columns = width // 2 - 1
    for y in range(height // 2 - 1):
        for x in range(0, columns, LANES):
            at = 2 * (y * width + x)
            above, upper = _four(lab, at), _four(lab, at + width)
            lower, below = _four(lab, at + 2 * width), _four(lab, at + 3 * width)
            a = _shares(upper[2] - upper[0], lower[1] - above[1])
            b = _shares(upper[3] - upper[1], lower[2] - above[2])
            c = _shares(lower[2] - lower[0], below[1] - upper[1])
            d = _shares(lower[3] - lower[1], below[2] - upper[2])
            for k in range(DIRECTIONS):
                put(out, k, y * columns + x, (a[k] + b[k] + (c[k] + d[k])) * (2**-1.5 if k % 2 else 0.25))


@strict_step
def _to_harmonics(cells: np.ndarray, count: int) -> None:
    """Replace the directions by the harmonics of their roots, and put their sum in the plane after them."""
    for at in range(0, count, LANES):
        total = simd.splat(np.float32(0), LANES)
        for k in range(DIRECTIONS):
            total += get(cells, k, at)
            put(cells, DIRECTIONS + 1, k * LANES, simd.sqrt(get(cells, k, at) + 0.02))
        put(cells, DIRECTIONS, at, total)
        for harmonic in range(DIRECTIONS):
            value = simd.splat(np.float32(0), LANES)
            for k in range(DIRECTIONS):
                value = simd.fma(get(cells, DIRECTIONS + 1, k * LANES), _HARMONICS[harmonic, k], value)
            put(cells, harmonic, at, value)


@strict_kernel
def edge_features(cells: np.ndarray, height: int, width: int, out: np.ndarray) -> int:
    """Write FEATURES planes, each value times the root of its window's weight, and return how many windows.

    `cells` holds DIRECTIONS planes of `(height, width)`, which are used up, and has room for two more.
    """
    _to_harmonics(cells, height * width)
    rows, columns = height - 2, width - 2
    for y in range(rows):
        for x in range(0, columns, LANES):
            at, corner = y * columns + x, y * width + x
            energy = window_cosines(cells, DIRECTIONS, corner, width)[0]
            down, aside = position_in_photo(y, x, rows, columns)
            root = root_weight(energy * 0.5, down, aside)
            scale = root * 12 / simd.sqrt(energy + 1)
            put(out, 0, at, root)
            put(out, 1, at, simd.fma(rough_log2(energy + 1), 0.7, -1.8) * root)
            put(out, 2, at, down * root)
            put(out, 3, at, simd.fma(aside, 2, -1) * root)
            for harmonic in range(DIRECTIONS):
                terms = window_cosines(cells, harmonic, corner, width)
                for term in range(_TERMS):
                    value = terms[term] * scale
                    if term == 0:
                        value = value * 0.4 - root * (3.8 if harmonic == 0 else 0.0)
                    put(out, _SIGNED + _TERMS * harmonic + term, at, value)
                    put(out, _MAGNITUDES + _TERMS * harmonic + term, at, simd.absolute(value) * 2 - root * 0.8)
    return rows * columns
