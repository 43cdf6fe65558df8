"""The colour and fine texture of 6×6 patches, at every second pixel of every fourth row.

A patch's texture is the 14 lowest terms of the DCT of its lightness, divided by their length. A patch and its
mirror image have the same features: terms that would change sign are those of the patch turned so that its
left side is the lighter.
"""

import math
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
    soften,
    window_cosines,
)

ORDERS = 5
#: The terms, by their frequencies (across, down). The first two are the slopes, downwards and sideways.
_TERMS = [(across, order - across) for order in range(1, ORDERS) for across in range(order + 1)]
TERMS = len(_TERMS)
_PLACES = np.array([ORDERS * down + across for across, down in _TERMS])
_GAINS = np.array([(across + down) ** 0.7 for across, down in _TERMS], np.float32)
_TURNS = np.array([across % 2 for across, _ in _TERMS])
_SIGNED = np.array([0, 2, 3, 4, 5, 6, 7, 8])  # the terms whose sign is kept too

# The planes of the features.
_PLAIN, _COLOUR_CHANGE, _MAGNITUDES = 0, 7, 14
_SIGNS = _MAGNITUDES + TERMS
FEATURES = _SIGNS + len(_SIGNED)

#: Lightness that varies by much less than this is noise, and so is a change of colour much below this.
_FAINT, _FAINT_COLOUR = 1.0, 0.3
_C1, _C2, _C3, _C4, _C5 = (math.cos(k * math.pi / 12) / 18**0.5 for k in range(1, 6))


@strict_step
def count_patches(height: int, width: int) -> tuple[int, int]:
    """Rows and columns. They start at the second pixel, where the halved planes line up with them."""
    return (height - 3) // 4, (width - 5) // 2


@strict_step
def _put_cosines(sheet: np.ndarray, plane: int, at: int, values: tuple[Any, ...]) -> None:
    """Write the first five terms of the DCT-II of six values into five planes. The first is their mean."""
    a, b, c, d, e, f = values
    put(sheet, plane, at, (a + f + (b + e) + (c + d)) * (1 / 6))
    put(sheet, plane + 1, at, simd.fma(a - f, _C1, simd.fma(b - e, _C3, (c - d) * _C5)))
    put(sheet, plane + 2, at, (a + f - (c + d)) * _C2)
    put(sheet, plane + 3, at, (a - f - (b - e) - (c - d)) * _C3)
    put(sheet, plane + 4, at, simd.fma(b + e, -2, a + f + (c + d)) * _C4)


@strict_step
def _transform_row(lab: np.ndarray, top: int, width: int, columns: int, lines: np.ndarray, terms: np.ndarray) -> None:
    """The DCT of a row of patches: down the columns into `lines`, then across into `terms`."""
    for x in range(0, width, LANES):
        at = top * width + x
        upper = get(lab, 0, at), get(lab, 0, at + width), get(lab, 0, at + 2 * width)
        lower = get(lab, 0, at + 3 * width), get(lab, 0, at + 4 * width), get(lab, 0, at + 5 * width)
        _put_cosines(lines, 0, x, upper + lower)
    for down in range(ORDERS):
        for x in range(0, columns, LANES):
            at = 2 * x + 1
            values = get_pairs(lines, down, at) + get_pairs(lines, down, at + 2)
            _put_cosines(terms, ORDERS * down, x, values + get_pairs(lines, down, at + 4))


@strict_step
def _contrast(terms: np.ndarray, x: int) -> Any:
    squares = simd.splat(np.float32(0), LANES)
    for term in range(TERMS):
        value = get(terms, _PLACES[term], x) * _GAINS[term]
        squares = simd.fma(value, value, squares)
    return simd.sqrt(squares)


@strict_step
def _put_texture(terms: np.ndarray, x: int, scale: Any, root: Any, out: np.ndarray, at: int) -> None:
    turned = simd.select(get(terms, 1, x) < 0, 0 - scale, scale)
    for term in range(TERMS):
        value = simd.absolute(get(terms, _PLACES[term], x)) * scale
        put(out, _MAGNITUDES + term, at, simd.fma(value, 4 * _GAINS[term], -0.7) * root)
    for place in range(len(_SIGNED)):
        term = _SIGNED[place]
        value = get(terms, _PLACES[term], x) * (turned if _TURNS[term] else scale)
        put(out, _SIGNS + place, at, value * (2 * _GAINS[term]) * root)


@strict_step
def _put_colour_change(
    colour: tuple[Any, ...], slope: tuple[Any, Any], root: Any, out: np.ndarray, plane: int, at: int
) -> None:
    """How steeply a or b changes; how it changes where lightness rises; and how it changes downwards."""
    y, x = colour[1], colour[2]
    put(out, plane, at, (simd.sqrt(simd.sqrt(y * y + x * x + _FAINT_COLOUR**2)) - 0.9) * 1.2 * root)
    put(out, plane + 1, at, soften(y * slope[0] + x * slope[1], _FAINT_COLOUR) * root)
    put(out, plane + 2, at, soften(y, _FAINT_COLOUR) * 0.7 * root)


@strict_kernel
def patch_features(
    lab: np.ndarray,
    halved: np.ndarray,
    height: int,
    width: int,
    strip: tuple[int, int],
    lines: np.ndarray,
    terms: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write FEATURES planes for a strip of rows of patches, each value times the root of its weight.

    `lab` holds L, a and b of `(height, width)`, and `halved` the same at half that size. `lines` and `terms`
    have room for ORDERS and ORDERS² rows.
    """
    rows, columns = count_patches(height, width)
    for y in range(*strip):
        _transform_row(lab, 4 * y + 1, width, columns, lines, terms)
        for x in range(0, columns, LANES):
            at, corner = (y - strip[0]) * columns + x, 2 * y * (width // 2) + x
            contrast = _contrast(terms, x)
            down, aside = position_in_photo(y, x, rows, columns)
            root, scale = root_weight(contrast * 0.25, down, aside), 1 / (contrast + _FAINT)
            a, b = (window_cosines(halved, 1, corner, width // 2), window_cosines(halved, 2, corner, width // 2))
            put(out, _PLAIN, at, root)
            put(out, _PLAIN + 1, at, simd.fma(get(terms, 0, x), 1 / 30, -1.6) * root)
            put(out, _PLAIN + 2, at, soften(a[0], 1.0) * 0.25 * root)
            put(out, _PLAIN + 3, at, soften(b[0], 1.0) * 0.25 * root)
            put(out, _PLAIN + 4, at, simd.fma(rough_log2(contrast + 0.5), 0.46, -0.9) * root)
            put(out, _PLAIN + 5, at, down * root)
            put(out, _PLAIN + 6, at, simd.fma(aside, 2, -1) * root)
            slope = get(terms, ORDERS, x) * scale, get(terms, 1, x) * scale
            _put_colour_change(a, slope, root, out, _COLOUR_CHANGE, at)
            _put_colour_change(b, slope, root, out, _COLOUR_CHANGE + 3, at)
            put(out, _COLOUR_CHANGE + 6, at, soften(a[1] * b[1] + a[2] * b[2], 1.0) * 0.5 * root)
            _put_texture(terms, x, scale, root, out, at)
