"""The colour and gradient histograms of Guo et al. (2011), section IV-B.

Each pixel's bins are written to channels, and each bin is then counted by comparing whole vectors.
Colour bins are found in integers, so no pixel depends on rounding.
"""

import math
from typing import Any

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_kernel, strict_step

COLOUR_BINS, DIRECTIONS = 8, 16
LENGTH = 6 * COLOUR_BINS + DIRECTIONS
_LANES, _SUMMED, _RUN = 32, 16, 256  # colours binned, gradients binned and summed, and colours counted at once
_CACHED = 2048  # pixels whose gradients stay in the first-level cache
_NO_BIN = 255
_pick_red, _pick_green, _pick_blue = (simd.shuffler(range(channel, 3 * _LANES, 3)) for channel in range(3))
#: Tangents of the borders between the directions of one quadrant, which are centred on the axes.
_BORDERS = tuple(math.tan(math.radians(11.25 + 22.5 * border)) for border in range(4))


@strict_step
def _eighths(part: Any, whole: Any) -> Any:
    """min(⌊8 part / whole⌋, 7) by long division; 0 where both are 0."""
    whole = simd.maximum(whole, 1)
    quotient = part - part
    for _ in range(3):
        part = part + part
        fits = part >= whole
        part = simd.select(fits, part - whole, part)
        quotient = quotient + quotient + simd.convert(fits, np.int16)
    return quotient


@strict_step
def _hue(red: Any, green: Any, blue: Any, value: Any, chroma: Any) -> Any:
    """Hue, in units of which a whole turn has 6 × chroma."""
    from_red = simd.select(green < blue, green - blue + 6 * chroma, green - blue)
    from_others = simd.select(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    return simd.select(value == red, from_red, from_others)


@strict_step
def _bin_colours(pixels: np.ndarray, bins: np.ndarray, grey: np.ndarray) -> None:
    """Fill the six channels of `bins` for R, G, B, H, S and V, and `grey` with R + G + B."""
    size = bins.shape[1]
    for at in range(0, size, _LANES):
        rgb = simd.load(pixels, 3 * at, 96)
        red = simd.convert(_pick_red(rgb, rgb), np.int16)
        green = simd.convert(_pick_green(rgb, rgb), np.int16)
        blue = simd.convert(_pick_blue(rgb, rgb), np.int16)
        value = simd.maximum(simd.maximum(red, green), blue)
        chroma = value - simd.minimum(simd.minimum(red, green), blue)
        hue = _eighths(_hue(red, green, blue, value, chroma), 6 * chroma)
        simd.store(bins, at, simd.convert(red >> 5, np.uint8))
        simd.store(bins, at + size, simd.convert(green >> 5, np.uint8))
        simd.store(bins, at + 2 * size, simd.convert(blue >> 5, np.uint8))
        simd.store(bins, at + 3 * size, simd.convert(hue, np.uint8))
        simd.store(bins, at + 4 * size, simd.convert(_eighths(chroma, value), np.uint8))
        simd.store(bins, at + 5 * size, simd.convert(value >> 5, np.uint8))
        simd.store(grey, at, red + green + blue)


@strict_step
def _count_colours(bins: np.ndarray, channel: int, pixels: int, out: np.ndarray) -> None:
    """One channel's histogram, as a third of its block."""
    size = bins.shape[1]
    for at in range(pixels, size):
        bins[channel, at] = _NO_BIN
    for wanted in range(COLOUR_BINS):
        count = 0
        for start in range(0, size, 255 * _RUN):  # a byte counts to 255
            counts = simd.splat(np.uint8(0), _RUN)
            for at in range(start, min(start + 255 * _RUN, size), _RUN):
                counts += simd.convert(simd.load(bins, channel * size + at, _RUN) == wanted, np.uint8)
            count += simd.total(simd.convert(counts, np.uint16))
        out[channel * COLOUR_BINS + wanted] = count / (3 * pixels)


@strict_step
def _difference(grey: np.ndarray, at: int, step: int) -> Any:
    return simd.convert(simd.load(grey, at + step, _SUMMED) - simd.load(grey, at - step, _SUMMED), np.float32)


@strict_step
def _bin_gradients(grey: np.ndarray, width: int, directions: np.ndarray, magnitudes: np.ndarray) -> None:
    """Central differences of the rows from the second on. Direction 0 is rightwards, and 4 downwards."""
    for at in range(0, len(directions), _SUMMED):
        dx, dy = _difference(grey, at + width, 1), _difference(grey, at + width, width)
        across, down, direction = simd.absolute(dx), simd.absolute(dy), simd.splat(np.int32(0), _SUMMED)
        for border in _BORDERS:
            direction += simd.convert(down > across * border, np.int32)
        direction = simd.select(dx < 0, 8 - direction, direction)
        simd.store(directions, at, simd.select(dy < 0, 16 - direction, direction) & 15)
        simd.store(magnitudes, at, simd.sqrt(across * across + down * down))


@strict_step
def _drop_edges(directions: np.ndarray, rows: int, width: int) -> None:
    """Leave out the first and last column, and the padding after `rows` rows."""
    for row in range(rows):
        directions[row * width] = directions[row * width + width - 1] = _NO_BIN
    for at in range(rows * width, len(directions)):
        directions[at] = _NO_BIN


@strict_step
def _sum_gradients(directions: np.ndarray, magnitudes: np.ndarray, out: np.ndarray) -> None:
    """The last block: each direction's share of the magnitudes; equal shares in a flat photo."""
    first, total = LENGTH - DIRECTIONS, 0.0
    for place in range(first, LENGTH):
        out[place] = 0
    for start in range(0, len(directions), _CACHED):
        for wanted in range(0, DIRECTIONS, 4):
            a = b = c = d = simd.splat(np.float32(0), _SUMMED)
            for at in range(start, min(start + _CACHED, len(directions)), _SUMMED):
                here, values = simd.load(directions, at, _SUMMED) - wanted, simd.load(magnitudes, at, _SUMMED)
                a, b = a + simd.select(here == 0, values, 0), b + simd.select(here == 1, values, 0)
                c, d = c + simd.select(here == 2, values, 0), d + simd.select(here == 3, values, 0)
            for offset, sums in enumerate((a, b, c, d)):
                out[first + wanted + offset] += simd.total(sums)
    for place in range(first, LENGTH):
        total += out[place]
    for place in range(first, LENGTH):
        out[place] = out[place] / total if total else 1 / DIRECTIONS


@strict_step
def _whole_runs(count: int) -> int:
    return (count + _RUN - 1) // _RUN * _RUN


@strict_kernel
def fill_histogram(rgb: np.ndarray, width: int, out: np.ndarray) -> None:
    """Write to `out` the 64 values of a photo, given as its flat uint8 RGB pixels and its width."""
    count = len(rgb) // 3
    inner_rows = max(count // width - 2, 0)
    pixels, bins = np.empty(3 * _whole_runs(count), np.uint8), np.empty((6, _whole_runs(count)), np.uint8)
    grey = np.empty(_whole_runs(count) + _RUN, np.int16)
    directions = np.empty(_whole_runs(inner_rows * width), np.int32)
    magnitudes = np.empty(len(directions), np.float32)
    for at in range(len(rgb)):
        pixels[at] = rgb[at]
    _bin_colours(pixels, bins, grey)
    for channel in range(6):
        _count_colours(bins, channel, count, out)
    _bin_gradients(grey, width, directions, magnitudes)
    _drop_edges(directions, inner_rows, width)
    _sum_gradients(directions, magnitudes, out)
