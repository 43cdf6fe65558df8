"""A photo's mean brightness in each cell of a small grid."""

import numpy as np

from fastanno.kernels.core.jit import kernel


@kernel
def fill_thumbnail(rows: np.ndarray, out: np.ndarray) -> None:
    """Fill the square uint8 `out` from a photo's `(height, 3 × width)` bytes.

    Neighbouring cells may share a line of pixels, so that turning or mirroring the photo only permutes them.
    """
    height, width, side = len(rows), rows.shape[1] // 3, len(out)
    sums = np.empty(rows.shape[1], np.uint32)
    for down in range(side):
        top, bottom = down * height // side, height - (side - 1 - down) * height // side
        sums[:] = 0
        for y in range(top, bottom):
            row = rows[y]
            for at in range(len(sums)):
                sums[at] += row[at]
        for across in range(side):
            left, right = across * width // side, width - (side - 1 - across) * width // side
            out[down, across] = sums[3 * left : 3 * right].sum() // np.uint64(3 * (right - left) * (bottom - top))
