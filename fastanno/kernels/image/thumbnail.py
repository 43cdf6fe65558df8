"""A photo's mean brightness in each cell of a small grid."""

import numpy as np

from fastanno.kernels.core.jit import kernel


@kernel
def fill_thumbnail(rows: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    """Fill the square uint8 `out` from a photo's `(height, 3 × width)` bytes. `sums` is uint32 scratch for one row.

    Neighbouring cells may share a line of pixels, so that turning or mirroring the photo only permutes them.
    """
    height, width, side = len(rows), rows.shape[1] // 3, len(out)
    for down in range(side):
        top, bottom = down * height // side, height - (side - 1 - down) * height // side
        for at in range(3 * width):
            sums[at] = 0
        for y in range(top, bottom):
            row = rows[y]
            for at in range(3 * width):
                sums[at] += row[at]
        for across in range(side):
            left, right = across * width // side, width - (side - 1 - across) * width // side
            cell, total = sums[3 * left : 3 * right], 0
            for at in range(len(cell)):
                total += cell[at]
            out[down, across] = total // (len(cell) * (bottom - top))
