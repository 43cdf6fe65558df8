"""What the kernels of Tamura's maps share: a plane with margins to read, and rows to write."""

from typing import Any

import numpy as np

from fastanno.kernels import simd
from fastanno.kernels.jit import strict_step

LANES = 16
#: The side of the window of contrast and directionality, and how far it reaches from its middle.
WINDOW, REACH = 13, 6
#: Pixel (0, 0) is at (MARGIN, MARGIN) of a padded plane: the largest box, and one more to take sums from.
MARGIN = 33


@strict_step
def pad(image: np.ndarray, top: int, left: int, height: int, width: int) -> np.ndarray:
    """A part of an image with what lies around it, or else its edge pixels. Rows are whole vectors."""
    stride = (width + LANES - 1) // LANES * LANES + 5 * LANES
    padded = np.empty((height + 2 * MARGIN, stride), np.float32)
    rows, columns = image.shape
    for y in range(len(padded)):
        row = min(max(top + y - MARGIN, 0), rows - 1)
        for x in range(0, stride, LANES):
            first = left + x - MARGIN
            if 0 <= first <= columns - LANES:
                simd.store(padded, y * stride + x, simd.load(image, row * columns + first, LANES))
            elif first <= 1 - LANES or first >= columns - 1:
                edge = image[row, 0 if first <= 0 else columns - 1]
                simd.store(padded, y * stride + x, simd.splat(edge, LANES))
            else:
                for lane in range(LANES):
                    column = min(max(first + lane, 0), columns - 1)
                    padded[y, np.uintp(x + lane)] = image[row, np.uintp(column)]
    return padded


@strict_step
def put(plane: np.ndarray, y: int, x: int, values: Any) -> None:
    """Write a vector into row `y` from column `x` on, as far as the row goes."""
    width = plane.shape[1]
    if x + LANES <= width:
        simd.store(plane, y * width + x, values)
    else:
        for lane in range(width - x):
            plane[y, np.uintp(x + lane)] = simd.lane(values, lane)


@strict_step
def sum_across_window(values: Any) -> Any:
    """In each lane, the sum of it and the next 12. The last 12 lanes are of no use."""
    twos = values + simd.slide(values, values, 1)
    fours = twos + simd.slide(twos, twos, 2)
    return (fours + simd.slide(fours, fours, 4)) + (
        simd.slide(fours, fours, 8) + simd.slide(values, values, 12)
    )
