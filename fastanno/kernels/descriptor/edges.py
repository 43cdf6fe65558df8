"""Local edge features: eight directions of the gradient, pooled into cells as in SIFT.

In each window of 3×3 cells, the square roots of the bins go through a Fourier transform around the directions and a
DCT across the cells. Each term is then even or odd: mirroring the photo keeps it, or changes only its sign.
"""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import rough_log2
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.descriptor.feature_maps import (
    LANES,
    load_even_odd,
    load_map,
    relative_position,
    root_weight,
    store_map,
    window_dct,
)

DIRECTIONS = 8  # clockwise from the right
_ANGLES = np.arange(DIRECTIONS) * np.pi / 4
_WAVES = [(np.cos, 0), (np.cos, 2), (np.sin, 1), (np.sin, 2), (np.cos, 1), (np.cos, 4), (np.sin, 3), (np.cos, 3)]
_HARMONICS = np.array(
    [wave(turns * _ANGLES) / np.linalg.norm(wave(turns * _ANGLES)) for wave, turns in _WAVES], np.float32
)

# The channels of the features: four basic ones, then each harmonic's six terms, then their magnitudes.
_BASIC, _TERMS = 4, 6
_SIGNED, _MAGNITUDES = _BASIC, _BASIC + DIRECTIONS * _TERMS
FEATURES = _MAGNITUDES + DIRECTIONS * _TERMS

# The pooled matrix is not standardised, so these gains and offsets bring each feature near mean 0 and a like spread.
_ENERGY_GAIN, _ENERGY_OFFSET = 0.7, -1.8  # of log2(1 + mean gradient)
_TERM_GAIN = 12  # of terms over √(1 + mean gradient), which removes the window's contrast
_MEAN_GAIN, _MEAN_OFFSET = 0.4, 3.8  # a window's mean is its largest term, and for harmonic 0 always positive
_MAGNITUDE_GAIN, _MAGNITUDE_OFFSET = 2, 0.8
_DETAIL_GAIN = 0.5  # from mean gradient to the detail that `root_weight` takes
_NOISE = 0.02  # added under each root, which is steep at 0

_HARMONIC, _TERM = np.divmod(np.arange(DIRECTIONS * _TERMS), _TERMS)
_IS_KEPT = (_HARMONIC < 5) | (_TERM < 3)  # the rest is fine in both direction and place, and mostly noise
_IS_ODD = np.isin(_HARMONIC, (3, 4, 7)) != np.isin(_TERM, (2, 4))
#: Sets of channels that are pooled together. Over a photo and its mirror image, even times odd sums to 0.
EVEN = np.r_[:_BASIC, _SIGNED + np.flatnonzero(_IS_KEPT & ~_IS_ODD)]
ODD = _SIGNED + np.flatnonzero(_IS_KEPT & _IS_ODD)
RECTIFIED = np.r_[:_BASIC, _SIGNED + _TERMS * np.arange(3), _MAGNITUDES + 1 : _MAGNITUDES + 5 * _TERMS + 3]


@strict_step
def _orientation_bins(dx: Any, dy: Any) -> tuple[Any, ...]:
    """Split a gradient between its two nearest directions. The caller multiplies the diagonal parts by √2."""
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
def _four_columns(lab: np.ndarray, at: int) -> tuple[Any, ...]:
    return load_even_odd(lab, 0, at) + load_even_odd(lab, 0, at + 2)


@strict_kernel
def fill_directions(lab: np.ndarray, height: int, width: int, out: np.ndarray) -> None:
    """The mean gradient of lightness along each direction, in each 2×2 block of pixels inside the border.

    `out` gets DIRECTIONS channels of `(height // 2 - 1, width // 2 - 1)`.
    """
    columns = width // 2 - 1
    for y in range(height // 2 - 1):
        for x in range(0, columns, LANES):
            at = 2 * (y * width + x)
            above, upper = _four_columns(lab, at), _four_columns(lab, at + width)
            lower, below = _four_columns(lab, at + 2 * width), _four_columns(lab, at + 3 * width)
            a = _orientation_bins(upper[2] - upper[0], lower[1] - above[1])
            b = _orientation_bins(upper[3] - upper[1], lower[2] - above[2])
            c = _orientation_bins(lower[2] - lower[0], below[1] - upper[1])
            d = _orientation_bins(lower[3] - lower[1], below[2] - upper[2])
            for k in range(DIRECTIONS):
                store_map(out, k, y * columns + x, (a[k] + b[k] + (c[k] + d[k])) * (2**-1.5 if k % 2 else 0.25))


@strict_step
def _to_harmonics(cells: np.ndarray, count: int) -> None:
    """Replace the directions by the harmonics of their roots, and write their sum to the channel after them."""
    for at in range(0, count, LANES):
        total = simd.splat(np.float32(0), LANES)
        for k in range(DIRECTIONS):
            total += load_map(cells, k, at)
            store_map(cells, DIRECTIONS + 1, k * LANES, simd.sqrt(load_map(cells, k, at) + _NOISE))
        store_map(cells, DIRECTIONS, at, total)
        for harmonic in range(DIRECTIONS):
            value = simd.splat(np.float32(0), LANES)
            for k in range(DIRECTIONS):
                value = simd.fma(load_map(cells, DIRECTIONS + 1, k * LANES), _HARMONICS[harmonic, k], value)
            store_map(cells, harmonic, at, value)


@strict_kernel
def edge_features(cells: np.ndarray, height: int, width: int, out: np.ndarray) -> int:
    """Write FEATURES channels, each value times the root of its window's weight, and return how many windows.

    `cells` holds DIRECTIONS channels of `(height, width)`, which are used up, and has room for two more.
    """
    _to_harmonics(cells, height * width)
    rows, columns = height - 2, width - 2
    for y in range(rows):
        for x in range(0, columns, LANES):
            at, corner = y * columns + x, y * width + x
            energy = window_dct(cells, DIRECTIONS, corner, width)[0]
            down, off_centre = relative_position(y, x, rows, columns)
            root = root_weight(energy * _DETAIL_GAIN, down, off_centre)
            scale = root * _TERM_GAIN / simd.sqrt(energy + 1)
            store_map(out, 0, at, root)
            store_map(out, 1, at, simd.fma(rough_log2(energy + 1), _ENERGY_GAIN, _ENERGY_OFFSET) * root)
            store_map(out, 2, at, down * root)
            store_map(out, 3, at, simd.fma(off_centre, 2, -1) * root)
            for harmonic in range(DIRECTIONS):
                terms = window_dct(cells, harmonic, corner, width)
                for term in range(_TERMS):
                    value = terms[term] * scale
                    if term == 0:
                        value = value * _MEAN_GAIN - root * (_MEAN_OFFSET if harmonic == 0 else 0.0)
                    store_map(out, _SIGNED + _TERMS * harmonic + term, at, value)
                    magnitude = simd.absolute(value) * _MAGNITUDE_GAIN - root * _MAGNITUDE_OFFSET
                    store_map(out, _MAGNITUDES + _TERMS * harmonic + term, at, magnitude)
    return rows * columns
