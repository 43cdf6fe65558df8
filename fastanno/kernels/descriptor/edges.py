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

# The channels of the features: four basic ones, then each harmonic's terms, then the magnitudes of some of those.
# The last harmonics keep only their first terms: the rest is fine in both direction and place, and mostly noise.
_BASIC, _TERMS, _WHOLE_HARMONICS, _FIRST_TERMS = 4, 6, 5, 3
_KEPT = [
    (harmonic, term)
    for harmonic in range(DIRECTIONS)
    for term in range(_TERMS if harmonic < _WHOLE_HARMONICS else _FIRST_TERMS)
]
_RECTIFIED_TERMS = _KEPT.index((_WHOLE_HARMONICS + 1, 0))
_SIGNED, _MAGNITUDES = _BASIC, _BASIC + len(_KEPT)
FEATURES = _MAGNITUDES + _RECTIFIED_TERMS

# The pooled matrix is not standardised, so these gains and offsets bring each feature near mean 0 and a like spread.
_ENERGY_GAIN, _ENERGY_OFFSET = 0.7, -1.8  # of log2(1 + mean gradient)
_TERM_GAIN = 12  # of terms over √(1 + mean gradient), which removes the window's contrast
_MEAN_GAIN, _MEAN_OFFSET = 0.4, 3.8  # a window's mean is its largest term, and for harmonic 0 always positive
_MAGNITUDE_GAIN, _MAGNITUDE_OFFSET = 2, 0.8
_DETAIL_GAIN = 0.5  # from mean gradient to the detail that `root_weight` takes
_NOISE = 0.02  # added under each root, which is steep at 0

_HARMONIC, _TERM = np.transpose(_KEPT)
_IS_ODD = np.isin(_HARMONIC, (3, 4, 7)) != np.isin(_TERM, (2, 4))
#: Sets of channels that are pooled together. Over a photo and its mirror image, even times odd sums to 0.
EVEN = np.r_[:_BASIC, _SIGNED + np.flatnonzero(~_IS_ODD)]
ODD = _SIGNED + np.flatnonzero(_IS_ODD)
RECTIFIED = np.r_[:_BASIC, _SIGNED + _TERMS * np.arange(3), _MAGNITUDES + 1 : FEATURES]


@strict_step
def _gradient_parts(dx: Any, dy: Any) -> tuple[Any, ...]:
    """How far a gradient goes along each axis; and for each diagonal, the lesser of that for its two axes."""
    right, down = simd.maximum(dx, 0), simd.maximum(dy, 0)
    left, up = right - dx, down - dy
    lower_right, lower_left = simd.minimum(right, down), simd.minimum(left, down)
    upper_left, upper_right = simd.minimum(left, up), simd.minimum(right, up)
    return right, lower_right, down, lower_left, left, upper_left, up, upper_right


@strict_step
def _part_of_block(block: tuple[Any, ...], direction: int) -> Any:
    a, b, c, d = block
    return a[direction] + b[direction] + (c[direction] + d[direction])


@strict_step
def _four_columns(lab: np.ndarray, at: int) -> tuple[Any, ...]:
    return load_even_odd(lab, 0, at) + load_even_odd(lab, 0, at + 2)


@strict_kernel
def fill_directions(lab: np.ndarray, height: int, width: int, out: np.ndarray) -> None:
    """The mean gradient of lightness along each direction, in each 2×2 block of pixels inside the border.

    A gradient is split between its two nearest directions: an axis keeps what the diagonals beside it leave.
    `out` gets DIRECTIONS channels of `(height // 2 - 1, width // 2 - 1)`.
    """
    columns = width // 2 - 1
    for y in range(height // 2 - 1):
        for x in range(0, columns, LANES):
            at = 2 * (y * width + x)
            above, upper = _four_columns(lab, at), _four_columns(lab, at + width)
            lower, below = _four_columns(lab, at + 2 * width), _four_columns(lab, at + 3 * width)
            a = _gradient_parts(upper[2] - upper[0], lower[1] - above[1])
            b = _gradient_parts(upper[3] - upper[1], lower[2] - above[2])
            c = _gradient_parts(lower[2] - lower[0], below[1] - upper[1])
            d = _gradient_parts(lower[3] - lower[1], below[2] - upper[2])
            block = a, b, c, d
            before = _part_of_block(block, DIRECTIONS - 1)
            for axis in range(0, DIRECTIONS, 2):
                after = _part_of_block(block, axis + 1)
                store_map(out, axis, y * columns + x, (_part_of_block(block, axis) - before - after) * 0.25)
                store_map(out, axis + 1, y * columns + x, after * 2**-1.5)
                before = after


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


@strict_step
def _store_terms(terms: tuple[Any, ...], first: int, scale: Any, root: Any, out: np.ndarray, at: int) -> None:
    """One harmonic's terms, which start at `first` among those that are kept."""
    for term in range(len(terms)):
        value = terms[term] * scale
        if term == 0:
            value = value * _MEAN_GAIN - root * (_MEAN_OFFSET if first == 0 else 0.0)
        store_map(out, _SIGNED + first + term, at, value)
        if first < _RECTIFIED_TERMS:
            magnitude = simd.fma(simd.absolute(value), _MAGNITUDE_GAIN, root * -_MAGNITUDE_OFFSET)
            store_map(out, _MAGNITUDES + first + term, at, magnitude)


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
            for harmonic in range(_WHOLE_HARMONICS):
                terms = window_dct(cells, harmonic, corner, width)
                _store_terms(terms, _TERMS * harmonic, scale, root, out, at)
            for later in range(DIRECTIONS - _WHOLE_HARMONICS):
                first_terms = window_dct(cells, _WHOLE_HARMONICS + later, corner, width)[:_FIRST_TERMS]
                _store_terms(first_terms, _TERMS * _WHOLE_HARMONICS + _FIRST_TERMS * later, scale, root, out, at)
    return rows * columns
