"""A photo's colour signature: 16 clusters in CIE Lab (Yavlinsky et al., section 3)."""

import math
from collections.abc import Sequence

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.image.kmeans import CLUSTERS, cluster_colours, copy_grid
from fastanno.kernels.image.lab import to_lab
from fastanno.photos.sizes import WORKING_AREA

_SAMPLES = WORKING_AREA / 9  # every third pixel each way, at the working size


def sample_colours(photo: np.ndarray) -> np.ndarray:
    """The `(3, n)` Lab colours of an even grid of pixels."""
    stride = max(round(math.sqrt(photo.shape[0] * photo.shape[1] / _SAMPLES)), 1)
    grid = np.empty(photo[::stride, ::stride].shape, np.uint8)
    copy_grid(frozen(photo), stride, grid)
    return to_lab(grid).reshape(3, -1)


def extract(photos: Sequence[np.ndarray]) -> np.ndarray:
    """`(n, 16, 4)` float32 rows of `(mass, L, a, b)`. With under 16 colours, some clusters have no mass."""
    signatures = np.empty((len(photos), CLUSTERS, 4), np.float32)
    for photo, signature in zip(photos, signatures, strict=True):
        cluster_colours(sample_colours(photo), signature)
    return signatures
