"""The feature of Guo et al. (2011): RGB, HSV and gradient histograms."""

from collections.abc import Sequence

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.image.histogram import LENGTH, fill_histogram


def extract(photos: Sequence[np.ndarray]) -> np.ndarray:
    """`(n, 64)` float32: 8 bins each of R, G, B, of H, S, V, then 16 directions. Each block sums to 1."""
    rows = np.empty((len(photos), LENGTH), np.float32)
    for photo, row in zip(photos, rows, strict=True):
        fill_histogram(frozen(photo.reshape(-1)), photo.shape[1], row)
    return rows
