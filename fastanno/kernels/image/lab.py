"""sRGB to CIE L*a*b* under D65, to within 0.005. Greys get a = b = 0 exactly."""

from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.exponential import polynomial
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.image.groups import writable

_LANES = 4 * simd.NATIVE_LANES
_BYTES = 3 * _LANES
# Pixels are split into channels in two steps, because AVX2 shuffles bytes only within 16: first each 16 bytes get
# four pixels, and then each int32 gets one byte of those and three zeros.
_PADDED_BYTES = 4 * _LANES
_spread_pixels = simd.shuffler(word // 4 * 3 + min(word % 4, 2) for word in range(_LANES))
_pick_red, _pick_green, _pick_blue = (
    simd.shuffler(
        _PADDED_BYTES if at % 4 else at // 16 * 16 + at % 16 // 4 * 3 + channel for at in range(_PADDED_BYTES)
    )
    for channel in range(3)
)

# The shares of red and blue in X/Xn, Y/Yn and Z/Zn. Green has the rest.
_X, _Y, _Z = (0.4339499, 0.1898403), (0.2126729, 0.0721750), (0.0177566, 0.8727755)

# Minimax polynomials for sRGB's power curve on the levels 11 to 255, and for x^(−2/3) on [0.89, 1.11].
_CURVE = (
    *(1.54343501e-18, -1.57900417e-15, 6.99037426e-13, -1.89937502e-10),
    *(5.14743246e-08, 7.46833007e-06, 0.000138581359, 0.000852897883),
)
_CORRECTION = (0.461248521, -2.34528539, 4.82387219, -5.12352934, 3.18369406)
_INVERSE_ROOT_BITS = 0x54A21D2A


@strict_step
def _linear(levels: Any) -> Any:
    """Undo sRGB's transfer curve."""
    level = simd.convert(simd.reinterpret(levels, np.int32), np.float32)
    return simd.select(level > 10, polynomial(level, _CURVE), level * (1 / (255 * 12.92)))


@strict_step
def _cube_root(x: Any) -> Any:
    """x y² (x y³)^(−2/3), where y is a guess at x^(−1/3), good to 3.5%, from a third of x's bits."""
    bits = simd.fma(simd.convert(simd.reinterpret(x, np.int32), np.float32), -1 / 3, _INVERSE_ROOT_BITS)
    y = simd.reinterpret(simd.convert(bits, np.int32), np.float32)
    guess = x * y * y
    return guess * polynomial(guess * y, _CORRECTION)


@strict_step
def _response(red: Any, green: Any, blue: Any, shares: tuple[float, float]) -> Any:
    """CIE's f of one of X/Xn, Y/Yn and Z/Zn, less its value for black."""
    t = simd.fma(red - green, shares[0], simd.fma(blue - green, shares[1], green))
    return simd.select(t > 216 / 24389, _cube_root(t) - 4 / 29, t * (841 / 108))


@strict_kernel
def fill_lab(rgb: np.ndarray, lab: np.ndarray) -> None:
    """Fill the start of `lab` with the three channels of a photo of 64 pixels or more."""
    pixels = rgb.size // 3
    for start in range(0, pixels, _LANES):
        at = min(start, pixels - _LANES)
        words = simd.reinterpret(simd.load(rgb, 3 * at, _BYTES), np.int32)
        levels = simd.reinterpret(_spread_pixels(words, words), np.uint8)
        zero = simd.splat(np.uint8(0), _PADDED_BYTES)
        red = _linear(_pick_red(levels, zero))
        green = _linear(_pick_green(levels, zero))
        blue = _linear(_pick_blue(levels, zero))
        y = _response(red, green, blue, _Y)
        simd.store(lab, at, simd.minimum(116 * y, 100))
        simd.store(lab, at + pixels, 500 * (_response(red, green, blue, _X) - y))
        simd.store(lab, at + 2 * pixels, 200 * (y - _response(red, green, blue, _Z)))


def to_lab(rgb: np.ndarray) -> np.ndarray:
    """`(3, height, width)` float32 L, a and b of `(height, width, 3)` uint8 sRGB."""
    height, width, _ = rgb.shape
    lab = np.empty((3, height, width), np.float32)
    if height * width >= _LANES:
        fill_lab(writable(rgb), lab)
    else:
        lab[:] = to_lab(np.tile(rgb, (1, _LANES, 1)))[:, :, :width]
    return lab
