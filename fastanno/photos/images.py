"""Photos that are in memory: Pillow's images, and arrays of pixels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image
from xxhash import xxh3_128_digest

from fastanno.errors import InputError, PhotoError
from fastanno.photos.decode import Photo, blaming_the_file
from fastanno.photos.formats import pillow
from fastanno.photos.formats.containers import Parts
from fastanno.photos.sizes import WORKING_AREA, Draft

_OVERSHOOT = 0.25  # resizing and sharpening take floats a little past 0 and 1; standardising takes them far past
_SHAPES = "(height, width), (height, width, channels) or (photos, height, width, channels), with 1 to 4 channels"


class MemoryPhoto(Photo):
    """It keeps a reduced copy, so the caller may close the image or reuse its buffer at once."""

    __slots__ = ("_reduced",)

    @blaming_the_file
    def __init__(self, image: Image.Image) -> None:
        if not image.width or not image.height:
            raise PhotoError("the image has no pixels")
        self._reduced = draft = pillow.draft_image(image, WORKING_AREA)
        body = repr(draft.full_size).encode(), xxh3_128_digest(draft.pixels.data)
        self._parts = Parts(body, draft.orientation, draft.profile, pillow.image_metadata(image))

    def _draft(self, area: int) -> Draft:
        return self._reduced


def _levels(pixels: np.ndarray) -> np.ndarray:
    """As one of the types that files have: uint8, uint16 or float32."""
    if pixels.dtype.kind == "u" and pixels.dtype.itemsize <= 2:
        return pixels
    least, most, is_whole = pixels.min(), pixels.max(), pixels.dtype.kind in "iu"
    if not (least >= 0 and most <= 255 if is_whole else least >= -_OVERSHOOT and most <= 1 + _OVERSHOOT):
        raise InputError(
            f"an array of {pixels.dtype} pixels must lie from 0 to {255 if is_whole else 1}, and this one has "
            f"{least:g} to {most:g}. Undo any normalisation, or convert it to uint8"
        )
    return pixels.astype(np.uint8 if is_whole else np.float32)


def images_of(array: Any) -> Iterator[Image.Image]:
    """The one or more pictures in anything that NumPy can read. Channels are grey or RGB, then perhaps alpha."""
    try:
        pixels = np.asarray(array)
    except (TypeError, ValueError, RuntimeError) as error:  # such as a tensor on a GPU
        raise InputError(f"cannot read the {type(array).__name__} as an array: {error}") from None
    if pixels.dtype.kind not in "buif":
        raise InputError(f"an array of pixels must hold numbers, not {pixels.dtype}")
    batch = pixels[None, ..., None] if pixels.ndim == 2 else pixels[None] if pixels.ndim == 3 else pixels
    if batch.ndim != 4 or not 1 <= batch.shape[3] <= 4 or 0 in batch.shape[1:]:
        raise InputError(f"an array of pixels must be {_SHAPES}, not {pixels.shape}. Put the channels last")
    return map(pillow.from_array, map(_levels, batch))
