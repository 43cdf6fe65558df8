"""Lanczos resizing as two dense float64 matrices."""

import numpy as np


def _matrix(count, extent, wanted):
    pitch = extent / wanted
    matrix = np.zeros((wanted, count))
    for output in range(wanted):
        for source in range(count):
            x = ((source + 0.5) - (output + 0.5) * pitch) / max(pitch, 1)
            matrix[output, source] = np.sinc(x) * np.sinc(x / 3) if abs(x) < 3 else 0
    return matrix / matrix.sum(axis=1, keepdims=True)


def resize(pixels, size, extent=None):
    """Unrounded levels from 0 to 255."""
    extent = extent or pixels.shape[:2]
    down, across = (_matrix(pixels.shape[axis], extent[axis], size[axis]) for axis in (0, 1))
    return np.einsum("yi,ijc,xj->yxc", down, pixels, across, optimize=True).clip(0, 255)
