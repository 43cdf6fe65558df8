"""Tamura's texture maps of an image of any size."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from fastanno.errors import InputError
from fastanno.kernels.core.jit import frozen
from fastanno.kernels.tamura.maps import all_within, fill_maps, tamura_maps
from fastanno.parallel import count_workers, map_threads, spans

#: A tile's work stays in the second-level cache. Its sides are whole blocks of the contrast kernel,
#: so the result is the same as in one piece.
_TILE_HEIGHT, _TILE_WIDTH = 208, 377
_DARKEST, _LIGHTEST = -10, 110  # resampling overshoots a little


def _as_lightness(lightness: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(lightness)
    except ValueError as error:
        raise InputError(f"lightness must be a (height, width) array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"lightness must hold real numbers, not {array.dtype}")
    if array.ndim != 2 or not array.size:
        raise InputError(f"lightness must have the shape (height, width), each 1 or more, not {array.shape}")
    with np.errstate(over="ignore"):
        image = frozen(array.astype(np.float32, copy=False))
    if not all_within(image, _DARKEST, _LIGHTEST):
        raise InputError(f"lightness must be CIE L, from 0 to 100, but runs from {array.min():g} to {array.max():g}")
    return image


def tamura(lightness: ArrayLike, *, workers: int | None = None) -> np.ndarray:
    """`(3, height, width)` float32 coarseness, contrast and directionality of `(height, width)` CIE L.

    Coarseness is 1 to 5, contrast is in units of L, and directionality is an entropy of 0 to ln 16. The
    image continues past its edges with its edge pixels.

    >>> tamura([[50.0]]).ravel().tolist()
    [1.0, 0.0, 0.0]
    """
    image, workers = _as_lightness(lightness), count_workers(workers)
    height, width = image.shape
    if height <= _TILE_HEIGHT and width <= _TILE_WIDTH:
        return tamura_maps(image)
    maps = np.empty((3, height, width), np.float32)

    def fill(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        part = np.empty_like(maps[:, rows, columns])
        fill_maps(image, rows.start, columns.start, part)
        maps[:, rows, columns] = part

    for _ in map_threads(fill, product(spans(height, _TILE_HEIGHT), spans(width, _TILE_WIDTH)), workers):
        pass
    return maps
