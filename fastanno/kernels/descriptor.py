"""One photo's descriptor: pooled patches, pooled edges at two scales, its palette and its grain."""

from typing import NamedTuple

import numpy as np

from fastanno.kernels import edges, patches, simd
from fastanno.kernels.covariance import add_products, put_root
from fastanno.kernels.edges import DIRECTIONS, EVEN, ODD, RECTIFIED, edge_features, fill_directions
from fastanno.kernels.jit import strict_kernel, strict_step
from fastanno.kernels.palette import PALETTE, fill_palette
from fastanno.kernels.patches import ORDERS, patch_features
from fastanno.kernels.product import GROUP, aligned_zeros
from fastanno.kernels.sheets import LANES, halve, new_sheet, put

_PATCH = np.arange(patches.FEATURES)
_PATCHES, _EVEN, _ODD, _RECTIFIED = (len(s) * (len(s) + 1) // 2 for s in (_PATCH, EVEN, ODD, RECTIFIED))
_SCALE = _EVEN + _ODD + _RECTIFIED
#: The widths of the parts of a descriptor, in order.
PARTS = {
    "patches": _PATCHES,
    "fine edges": _EVEN + _ODD,
    "fine edge magnitudes": _RECTIFIED,
    "coarse edges": _EVEN + _ODD,
    "coarse edge magnitudes": _RECTIFIED,
    "palette": PALETTE + 1,  # and the grain
}
WIDTH = sum(PARTS.values())
_SURVIVING = 0.35


class Workspace(NamedTuple):
    """Sheets for one photo at a time."""

    planes: np.ndarray  # flat: the photo's L, a and b, one straight after the other
    lab: np.ndarray
    half: np.ndarray
    quarter: np.ndarray  # of L alone
    lines: np.ndarray
    terms: np.ndarray
    patches: np.ndarray
    directions: np.ndarray
    cells: np.ndarray
    edges: np.ndarray
    matrices: np.ndarray


def new_workspace(pixels: int, width: int) -> Workspace:
    """Room for photos of up to so many pixels and this width."""
    return Workspace(
        planes=new_sheet(1, 3 * pixels)[0],
        lab=new_sheet(3, pixels),
        half=new_sheet(3, pixels // 4),
        quarter=new_sheet(1, pixels // 16),
        lines=new_sheet(ORDERS, width),
        terms=new_sheet(ORDERS * ORDERS, width // 2),
        patches=new_sheet(patches.FEATURES, pixels // 4),
        directions=new_sheet(DIRECTIONS, pixels // 4),
        cells=new_sheet(DIRECTIONS + 2, max(pixels // 16, DIRECTIONS * LANES)),
        edges=new_sheet(edges.FEATURES, pixels // 16),
        matrices=aligned_zeros((4, GROUP, GROUP)),
    )


@strict_step
def _pool(
    features: np.ndarray, planes: np.ndarray, count: int, weight: float, matrices: np.ndarray, out: np.ndarray
) -> float:
    """Pool some planes into `out`. A `weight` of 0 is taken from the first plane's squares, and returned."""
    sums = matrices[0]
    for row in range(GROUP):
        simd.store(sums, row * GROUP, simd.splat(np.float32(0), GROUP))
    add_products(features, planes, count, sums)
    weight = weight or sums[0, 0]
    put_root(sums, len(planes), weight, matrices[1:], out)
    return weight


@strict_step
def _deviation(sheet: np.ndarray, count: int) -> float:
    """The standard deviation of the first plane, in whole vectors."""
    sums = squares = simd.splat(np.float32(0), 16)
    for at in range(0, count - 15, 16):
        values = simd.load(sheet, at, 16) - sheet[0, 0]
        sums, squares = sums + values, simd.fma(values, values, squares)
    count -= count % 16
    return np.sqrt(max(simd.total(squares) / count - (simd.total(sums) / count) ** 2, 0))


@strict_step
def _grain(lab: np.ndarray, pixels: int, eighth: np.ndarray, places: int) -> float:
    """0 for scenes, whose contrast mostly survives shrinking by eight; up to 4 for noise, whose does not.

    The other parts see no more than 30 pixels at once, and would take noise for foliage or gravel.
    """
    return 4 * max(1 - (_deviation(eighth, places) + 0.02) / (_deviation(lab, pixels) + 0.02) / _SURVIVING, 0)


@strict_kernel
def describe(work: Workspace, height: int, width: int, out: np.ndarray) -> None:
    """Fill `out`, `(WIDTH,)` float32, for the photo in `work.planes`. Its sides are 32 pixels or more."""
    for plane in range(3):
        for at in range(0, height * width, LANES):
            put(work.lab, plane, at, simd.load(work.planes, plane * height * width + at, LANES))
    halve(work.lab, height, width, work.lines, work.half)
    rows, columns = patch_features(work.lab, work.half, height, width, work.lines, work.terms, work.patches)
    _pool(work.patches, _PATCH, rows * columns, 0.0, work.matrices, out)
    fill_palette(work.half, width // 2, work.patches, rows, columns, out[WIDTH - PALETTE - 1 :])
    for scale in range(2):
        part = out[_PATCHES + scale * _SCALE :]
        fill_directions(work.half if scale else work.lab, height >> scale, width >> scale, work.directions)
        rows, columns = (height >> scale) // 2 - 1, (width >> scale) // 2 - 1
        halve(work.directions, rows, columns, work.lines, work.cells)
        count = edge_features(work.cells, rows // 2, columns // 2, work.edges)
        weight = _pool(work.edges, EVEN, count, 0.0, work.matrices, part)
        _pool(work.edges, ODD, count, weight, work.matrices, part[_EVEN:])
        _pool(work.edges, RECTIFIED, count, weight, work.matrices, part[_EVEN + _ODD :])
    halve(work.half[:1], height // 2, width // 2, work.lines, work.quarter)
    halve(work.quarter, height // 4, width // 4, work.lines, work.half)
    out[WIDTH - 1] = _grain(work.lab, height * width, work.half, (height // 8) * (width // 8))
