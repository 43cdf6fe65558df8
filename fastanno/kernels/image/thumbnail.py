"""A photo's mean brightness in each cell of a small grid."""

import numpy as np

from fastanno.kernels.core import simd
from fastanno.kernels.core.jit import kernel, step
from fastanno.kernels.image.groups import Photos

_LANES = 48  # bytes of a row: no photo is narrower


@step
def _fill_thumbnail(rgb: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    """Neighbouring cells may share a line of pixels, so that turning or mirroring the photo only permutes them."""
    height, width, side = rgb.shape[0], rgb.shape[1], len(out)
    for down in range(side):
        top, bottom = down * height // side, height - (side - 1 - down) * height // side
        for start in range(0, 3 * width, _LANES):
            at, columns = min(start, 3 * width - _LANES), simd.splat(np.uint32(0), _LANES)
            for y in range(top, bottom):
                columns += simd.convert(simd.load(rgb, 3 * width * y + at, _LANES), np.uint32)
            simd.store(sums, at, columns)
        for across in range(side):
            left, right = across * width // side, width - (side - 1 - across) * width // side
            total = np.uint32(0)
            for at in range(3 * left, 3 * right):
                total = np.uint32(total + sums[np.uintp(at)])
            out[down, across] = total // np.uint32(3 * (right - left) * (bottom - top))


@kernel
def fill_thumbnails(photos: Photos, sums: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, `(photos, side, side)` uint8. `sums` is uint32 scratch for the bytes of one row of any photo."""
    for photo in range(len(out)):
        _fill_thumbnail(photos[photo], sums, out[photo])
