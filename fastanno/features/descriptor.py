"""The fixed descriptor of colour and texture that `fast` learns from."""

from collections.abc import Sequence
from threading import local

import numpy as np

from fastanno.kernels.core.half import to_float16
from fastanno.kernels.descriptor.describe import Workspace, fill_descriptors, new_workspace
from fastanno.kernels.descriptor.layout import WIDTH
from fastanno.kernels.image.groups import in_groups
from fastanno.photos.sizes import require_sides

_USUAL_PIXELS, _USUAL_WIDTH = 26_000, 1024
_thread = local()


def _workspace(pixels: int, width: int) -> Workspace:
    """Each thread keeps one for photos of the working size: fresh memory takes longer than a photo does."""
    if pixels > _USUAL_PIXELS or width > _USUAL_WIDTH:
        return new_workspace(pixels, width)
    if not hasattr(_thread, "work"):
        _thread.work = new_workspace(_USUAL_PIXELS, _USUAL_WIDTH)
    return _thread.work


def extract(photos: Sequence[np.ndarray]) -> np.ndarray:
    """`(n, WIDTH)` float16, for `(height, width, 3)` uint8 sRGB photos of about the working size."""
    rows = np.empty((len(photos), WIDTH), np.float32)
    for photo in photos:
        require_sides(photo)
    for group, at in in_groups(photos):
        work = _workspace(max([photo.size for photo in group]) // 3, max([photo.shape[1] for photo in group]))
        fill_descriptors(tuple(work), group, rows[at])
    return to_float16(rows)
