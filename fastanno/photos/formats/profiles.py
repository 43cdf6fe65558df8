"""Converting colours from a photo's ICC profile to sRGB. A profile that cannot be used is ignored."""

from functools import lru_cache
from io import BytesIO

import numpy as np
from PIL import Image, ImageCms


@lru_cache(maxsize=64)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """The conversion from pixels of a Pillow mode. None if there is none, or if the profile is sRGB."""
    try:
        transform = ImageCms.buildTransform(BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    if mode == "RGB":
        colours = (np.indices((6, 6, 6)).reshape(3, 36, 6).T * 51).astype(np.uint8)
        converted = np.asarray(transform.apply(Image.fromarray(colours)), np.int16)
        if np.abs(converted - colours).max() <= 1:
            return None
    return transform


def to_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    """A grey or CMYK image as sRGB."""
    transform = _transform(profile, image.mode) if profile else None
    return transform.apply(image) if transform else image.convert("RGB")


def rgb_to_srgb(pixels: np.ndarray, profile: bytes) -> np.ndarray:
    """`(h, w, 3)` uint8 pixels as sRGB."""
    transform = _transform(profile, "RGB")
    return np.array(transform.apply(Image.fromarray(pixels))) if transform else pixels
