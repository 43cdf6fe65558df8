"""Rows to points on a sphere, for the calibrated model. Sums are taken in one fixed order."""

import numpy as np

from fastanno.kernels.core.jit import strict_kernel
from fastanno.kernels.core.tiles import squared_length

_FARTHEST = 1e6  # of standardised values, so that their squares stay finite


@strict_kernel
def standardise(rows: np.ndarray, centre: np.ndarray, scales: np.ndarray, out: np.ndarray) -> None:
    """`out = (rows − centre) × scales`, kept finite."""
    limit = np.float32(_FARTHEST)
    for row in range(len(rows)):
        for column in range(len(centre)):
            value = (rows[row, column] * np.float32(0.5) - centre[column] * np.float32(0.5)) * scales[column]
            out[row, column] = min(max(value + value, -limit), limit)


@strict_kernel
def to_sphere(rows: np.ndarray, points: np.ndarray, gains: np.ndarray, lift: float, lengths: np.ndarray) -> None:
    """Turn the projections of standardised `rows` on orthonormal axes into points, in place.

    Each axis is shrunk by its gain, and the last value, which was 0, becomes `lift`. A point is then divided
    by its length, which goes into `lengths`, and includes the part of the row that the axes miss.
    """
    for row in range(len(rows)):
        point = points[row]
        missed = max(squared_length(rows[row]) - squared_length(point), 0)
        for axis in range(len(gains)):
            point[axis] *= gains[axis]
        point[-1] = lift
        lengths[row, 0] = np.sqrt(squared_length(point) + missed)
        scale = np.float32(1) / lengths[row, 0]
        for axis in range(len(point)):
            point[axis] *= scale
