"""The colour and fine texture of 6×6 patches, at every second pixel of every fourth row.

A patch's texture is the 14 lowest terms of the DCT of its lightness, divided by their length. A patch and its
mirror image have the same features: terms that would change sign are those of the patch mirrored so that its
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
    load_even_odd,
    load_map,
    relative_position,
    root_weight,
    soften,
    store_map,
    window_dct,
)

ORDERS = 5
#: The terms, by their frequencies (across, down). The first two are the slopes, downwards and sideways.
_TERMS = [(across, order - across) for order in range(1, ORDERS) for across in range(order + 1)]
TERMS = len(_TERMS)
_PLACES = np.array([ORDERS * down + across for across, down in _TERMS])
_WHITENING = 0.7  # photos' spectra fall with frequency; this power of it evens the terms out
_GAINS = np.array([(across + down) ** _WHITENING for across, down in _TERMS], np.float32)
_IS_ODD = np.array([across % 2 for across, _ in _TERMS])
_SIGNED = np.array([0, 2, 3, 4, 5, 6, 7, 8])  # the terms whose sign is kept too

# The channels of the features.
_BASIC, _COLOUR_GRADIENT, _MAGNITUDES = 0, 7, 14
_SIGNS = _MAGNITUDES + TERMS
FEATURES = _SIGNS + len(_SIGNED)

#: In units of Lab: values much below the first are noise, and so are gradients of colour much below the second.
_NOISE, _COLOUR_NOISE = 1.0, 0.3
# The pooled matrix is not standardised, so these gains and offsets bring each feature near mean 0 and a like spread.
_LIGHTNESS_GAIN, _LIGHTNESS_OFFSET = 1 / 30, -1.6
_CHROMA_GAIN = 0.25  # of the signed roots of a and b
_CONTRAST_GAIN, _CONTRAST_OFFSET = 0.46, -0.9  # of log2(contrast + _NOISE / 2)
_MAGNITUDE_GAIN, _MAGNITUDE_OFFSET, _SIGNED_GAIN = 4, -0.7, 2  # of the normalised DCT terms
_STEEPNESS_GAIN, _STEEPNESS_OFFSET = 1.2, 0.9  # of the root of the length of a colour's gradient
_VERTICAL_GAIN, _JOINT_GAIN = 0.7, 0.5  # of a colour's vertical gradient, and of ∇a · ∇b
_DETAIL_GAIN = 0.25  # from contrast to the detail that `root_weight` takes
_C1, _C2, _C3, _C4, _C5 = (math.cos(k * math.pi / 12) / 18**0.5 for k in range(1, 6))


@strict_step
def count_patches(height: int, width: int) -> tuple[int, int]:
    """Rows and columns. They start at the second pixel, where the halved channels line up with them."""
    return (height - 3) // 4, (width - 5) // 2


@strict_step
def _store_dct6(maps: np.ndarray, channel: int, at: int, values: tuple[Any, ...]) -> None:
    """Write the first five terms of the DCT-II of six values into five channels. The first is their mean."""
    a, b, c, d, e, f = values
    store_map(maps, channel, at, (a + f + (b + e) + (c + d)) * (1 / 6))
    store_map(maps, channel + 1, at, simd.fma(a - f, _C1, simd.fma(b - e, _C3, (c - d) * _C5)))
    store_map(maps, channel + 2, at, (a + f - (c + d)) * _C2)
    store_map(maps, channel + 3, at, (a - f - (b - e) - (c - d)) * _C3)
    store_map(maps, channel + 4, at, simd.fma(b + e, -2, a + f + (c + d)) * _C4)


@strict_step
def _transform_row(lab: np.ndarray, top: int, width: int, columns: int, lines: np.ndarray, terms: np.ndarray) -> None:
    """The DCT of a row of patches: down the columns into `lines`, then across into `terms`."""
    for x in range(0, width, LANES):
        at = top * width + x
        upper = load_map(lab, 0, at), load_map(lab, 0, at + width), load_map(lab, 0, at + 2 * width)
        lower = load_map(lab, 0, at + 3 * width), load_map(lab, 0, at + 4 * width), load_map(lab, 0, at + 5 * width)
        _store_dct6(lines, 0, x, upper + lower)
    for down in range(ORDERS):
        for x in range(0, columns, LANES):
            at = 2 * x + 1
            values = load_even_odd(lines, down, at) + load_even_odd(lines, down, at + 2)
            _store_dct6(terms, ORDERS * down, x, values + load_even_odd(lines, down, at + 4))


@strict_step
def _ac_norm(terms: np.ndarray, x: int) -> Any:
    """A patch's contrast: the length of its whitened DCT terms, without the mean."""
    squares = simd.splat(np.float32(0), LANES)
    for term in range(TERMS):
        value = load_map(terms, _PLACES[term], x) * _GAINS[term]
        squares = simd.fma(value, value, squares)
    return simd.sqrt(squares)


@strict_step
def _store_texture(terms: np.ndarray, x: int, scale: Any, root: Any, out: np.ndarray, at: int) -> None:
    mirrored = simd.select(load_map(terms, 1, x) < 0, 0 - scale, scale)
    for term in range(TERMS):
        value = simd.absolute(load_map(terms, _PLACES[term], x)) * scale
        store_map(
            out, _MAGNITUDES + term, at, simd.fma(value, _MAGNITUDE_GAIN * _GAINS[term], _MAGNITUDE_OFFSET) * root
        )
    for place in range(len(_SIGNED)):
        term = _SIGNED[place]
        value = load_map(terms, _PLACES[term], x) * (mirrored if _IS_ODD[term] else scale)
        store_map(out, _SIGNS + place, at, value * (_SIGNED_GAIN * _GAINS[term]) * root)


@strict_step
def _store_colour_gradient(
    colour: tuple[Any, ...], slope: tuple[Any, Any], root: Any, out: np.ndarray, channel: int, at: int
) -> None:
    """For c = a or b, softened roots of |∇c|, of ∇c · ∇L and of ∂c/∂y."""
    y, x = colour[1], colour[2]
    steepness = simd.sqrt(simd.sqrt(y * y + x * x + _COLOUR_NOISE**2))
    store_map(out, channel, at, (steepness - _STEEPNESS_OFFSET) * _STEEPNESS_GAIN * root)
    store_map(out, channel + 1, at, soften(y * slope[0] + x * slope[1], _COLOUR_NOISE) * root)
    store_map(out, channel + 2, at, soften(y, _COLOUR_NOISE) * _VERTICAL_GAIN * root)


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
    """Write FEATURES channels for a strip of rows of patches, each value times the root of its weight.

    `lab` holds L, a and b of `(height, width)`, and `halved` the same at half that size. `lines` and `terms`
    have room for ORDERS and ORDERS² rows.
    """
    rows, columns = count_patches(height, width)
    for y in range(*strip):
        _transform_row(lab, 4 * y + 1, width, columns, lines, terms)
        for x in range(0, columns, LANES):
            at, corner = (y - strip[0]) * columns + x, 2 * y * (width // 2) + x
            contrast = _ac_norm(terms, x)
            down, off_centre = relative_position(y, x, rows, columns)
            root, scale = root_weight(contrast * _DETAIL_GAIN, down, off_centre), 1 / (contrast + _NOISE)
            a, b = (window_dct(halved, 1, corner, width // 2), window_dct(halved, 2, corner, width // 2))
            store_map(out, _BASIC, at, root)
            store_map(out, _BASIC + 1, at, simd.fma(load_map(terms, 0, x), _LIGHTNESS_GAIN, _LIGHTNESS_OFFSET) * root)
            store_map(out, _BASIC + 2, at, soften(a[0], _NOISE) * _CHROMA_GAIN * root)
            store_map(out, _BASIC + 3, at, soften(b[0], _NOISE) * _CHROMA_GAIN * root)
            log_contrast = rough_log2(contrast + _NOISE / 2)
            store_map(out, _BASIC + 4, at, simd.fma(log_contrast, _CONTRAST_GAIN, _CONTRAST_OFFSET) * root)
            store_map(out, _BASIC + 5, at, down * root)
            store_map(out, _BASIC + 6, at, simd.fma(off_centre, 2, -1) * root)
            slope = load_map(terms, ORDERS, x) * scale, load_map(terms, 1, x) * scale
            _store_colour_gradient(a, slope, root, out, _COLOUR_GRADIENT, at)
            _store_colour_gradient(b, slope, root, out, _COLOUR_GRADIENT + 3, at)
            store_map(out, _COLOUR_GRADIENT + 6, at, soften(a[1] * b[1] + a[2] * b[2], _NOISE) * _JOINT_GAIN * root)
            _store_texture(terms, x, scale, root, out, at)
