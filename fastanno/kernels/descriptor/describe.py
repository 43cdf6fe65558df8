"""One photo's descriptor: pooled patches, pooled edges at two scales, a colour histogram and its noisiness."""

from typing import NamedTuple

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import strict_kernel, strict_step
from fastanno.kernels.core.product import aligned_zeros
from fastanno.kernels.descriptor import edges, patches
from fastanno.kernels.descriptor.covariance import SIDE, add_products, clear, fill_matrix_power, to_fixed_point
from fastanno.kernels.descriptor.edges import DIRECTIONS, EVEN, ODD, RECTIFIED, edge_features, fill_directions
from fastanno.kernels.descriptor.feature_maps import LANES, halve, new_maps
from fastanno.kernels.descriptor.layout import EDGES, PALETTE, PATCHES, WIDTH
from fastanno.kernels.descriptor.palette import COPIES, add_colours, finish_palette
from fastanno.kernels.descriptor.patches import ORDERS, count_patches, patch_features
from fastanno.kernels.image.groups import Photos
from fastanno.kernels.image.lab import fill_lab

_PATCH = np.arange(patches.FEATURES)
_LEAST_KEPT_CONTRAST = 0.35  # shrunk to an eighth, hardly any photograph keeps less of its standard deviation
_MOST_NOISINESS = 4  # far outside the palette's values, which are at most 1
_FLAT_DEVIATION = 0.02  # added to both deviations, so that a flat photo has a ratio of 1
_STRIP = 1536  # patches made at once, so that their features stay in the cache


class Workspace(NamedTuple):
    """Stacks of feature maps for one photo at a time."""

    lab: np.ndarray  # flat: the photo's L, a and b, then a fourth channel as padding
    half: np.ndarray
    quarter: np.ndarray  # of L alone
    lines: np.ndarray
    terms: np.ndarray
    patches: np.ndarray
    directions: np.ndarray
    cells: np.ndarray
    edges: np.ndarray
    units: np.ndarray  # of the channels of `patches` or `edges`, in fixed point
    matrices: np.ndarray
    palettes: np.ndarray


def new_workspace(pixels: int, width: int) -> Workspace:
    """Room for photos of up to so many pixels and this width."""
    return Workspace(
        lab=new_maps(1, 4 * pixels)[0],
        half=new_maps(3, pixels // 4),
        quarter=new_maps(1, pixels // 16),
        lines=new_maps(ORDERS, width),
        terms=new_maps(ORDERS * ORDERS, width // 2),
        patches=new_maps(patches.FEATURES, max(_STRIP, width)),
        directions=new_maps(DIRECTIONS, pixels // 4),
        cells=new_maps(DIRECTIONS + 2, max(pixels // 16, DIRECTIONS * LANES)),
        edges=new_maps(edges.FEATURES, pixels // 16),
        units=aligned_zeros((max(patches.FEATURES, edges.FEATURES),)),
        matrices=aligned_zeros((4, SIDE, SIDE)),
        palettes=aligned_zeros((COPIES, PALETTE)),
    )


@strict_step
def _describe_patches(
    work: Workspace, lab: np.ndarray, height: int, width: int, pooled: np.ndarray, palette: np.ndarray
) -> None:
    """Pool the patches' features, and add each patch's central colour to the histogram, with the patch's weight."""
    (rows, columns), sums = count_patches(height, width), work.matrices[0]
    clear(sums)
    clear(work.palettes)
    step = max(_STRIP // columns, 1)
    for top in range(0, rows, step):
        bottom = min(top + step, rows)
        patch_features(lab, work.half, height, width, (top, bottom), work.lines, work.terms, work.patches)
        for y in range(top, bottom):
            middles = (2 * y + 1) * (width // 2) + 1
            add_colours(work.half, middles, work.patches, (y - top) * columns, columns, work.terms, work.palettes)
        words = to_fixed_point(work.patches, (bottom - top) * columns, work.units)
        add_products(work.patches, work.units, _PATCH, words, sums)
    fill_matrix_power(sums, len(_PATCH), np.float64(sums[0, 0]), work.matrices[1:], pooled)
    finish_palette(work.palettes, palette)


@strict_step
def _describe_edges(work: Workspace, lab: np.ndarray, height: int, width: int, out: np.ndarray) -> None:
    fill_directions(lab, height, width, work.directions)
    rows, columns = height // 2 - 1, width // 2 - 1
    halve(work.directions, rows, columns, work.lines, work.cells)
    count = edge_features(work.cells, rows // 2, columns // 2, work.edges)
    words = to_fixed_point(work.edges, count, work.units)
    sums, weight, start = work.matrices[0], 0.0, 0
    for channels in (EVEN, ODD, RECTIFIED):
        clear(sums)
        add_products(work.edges, work.units, channels, words, sums)
        if start == 0:
            weight = sums[0, 0]  # the first channel holds the roots of the weights
        fill_matrix_power(sums, len(channels), weight, work.matrices[1:], out[start:])
        start += len(channels) * (len(channels) + 1) // 2


@strict_step
def _deviation(maps: np.ndarray, count: int) -> float:
    """The standard deviation of the first channel, in whole vectors."""
    sums = squares = simd.splat(np.float32(0), 16)
    for at in range(0, count - 15, 16):
        values = simd.load(maps, at, 16) - maps[0, 0]
        sums, squares = sums + values, simd.fma(values, values, squares)
    count -= count % 16
    return np.sqrt(max(simd.total(squares) / count - (simd.total(sums) / count) ** 2, 0))


@strict_step
def _noisiness(lab: np.ndarray, pixels: int, eighth: np.ndarray, places: int) -> float:
    """0 for scenes, whose contrast mostly survives shrinking by eight; higher for noise, whose does not.

    The other parts see no more than 30 pixels at once, and would take noise for foliage or gravel.
    """
    kept = (_deviation(eighth, places) + _FLAT_DEVIATION) / (_deviation(lab, pixels) + _FLAT_DEVIATION)
    return _MOST_NOISINESS * max(1 - kept / _LEAST_KEPT_CONTRAST, 0)


@strict_step
def _describe(work: Workspace, rgb: np.ndarray, out: np.ndarray) -> None:
    height, width, _ = rgb.shape
    fill_lab(rgb, work.lab)
    lab = work.lab[: 4 * height * width].reshape(4, height * width)
    halve(lab, height, width, work.lines, work.half)
    _describe_patches(work, lab, height, width, out, out[WIDTH - 1 - PALETTE :])
    for scale in range(2):
        part = out[PATCHES + scale * EDGES :]
        _describe_edges(work, work.half if scale else lab, height >> scale, width >> scale, part)
    halve(work.half, height // 2, width // 2, work.lines, work.quarter)
    halve(work.quarter, height // 4, width // 4, work.lines, work.half)
    out[WIDTH - 1] = _noisiness(lab, height * width, work.half, (height // 8) * (width // 8))


@strict_kernel
def fill_descriptors(arrays: tuple[np.ndarray, ...], photos: Photos, out: np.ndarray) -> None:
    """Fill `out`, `(photos, WIDTH)` float32, for photos whose sides are 32 pixels or more.

    `arrays` are a `Workspace` as a plain tuple, whose type Numba finds sooner, while it holds the GIL.
    """
    work = Workspace(*arrays)
    for photo in range(len(out)):
        _describe(work, photos[photo], out[photo])
