"""From a photo's file to upright sRGB pixels at the working size."""

import os
from collections.abc import Iterable

import numpy as np
import simplejpeg
import xxhash

from fastanno.errors import PhotoError
from fastanno.photos.disk import read_file
from fastanno.photos.formats.containers import TRUNCATED, Metadata, Parts, raw_metadata, split_file, split_jpeg
from fastanno.photos.names import RAW, extension
from fastanno.photos.sizes import MAX_BYTES, WORKING_AREA, Draft, block_size, check_size, draft_area, working_size

_END_OF_JPEG = b"\xff\xd9"
# What libjpeg says when pixels are lost. Its other warnings are about harmless oddities.
_LOSSES = ("premature end of data segment", "bad Huffman code", "bad arithmetic code", "instead of RST")


class Photo:
    """A photo's file, read but not yet decoded."""

    __slots__ = ("_data", "_is_raw", "_parts")

    def __init__(self, data: bytes, *, is_raw: bool = False) -> None:
        if not data:
            raise PhotoError("the file is empty")
        self._data, self._parts = data, split_file(data)
        self._is_raw = is_raw and self._parts.frame is None

    @property
    def digest(self) -> int:
        """64 bits that stand for the pixels. Editing a JPEG's, PNG's or WebP's keywords keeps them."""
        hasher = xxhash.xxh3_64(self._parts.profile, seed=self._parts.orientation)
        for piece in self._parts.body:
            hasher.update(piece)
        return hasher.intdigest()

    @property
    def metadata(self) -> Metadata:
        """The blocks that may hold embedded keywords."""
        if self._parts.metadata is not None:
            return self._parts.metadata
        if self._is_raw:
            return raw_metadata(self._data)
        from fastanno.photos.formats import pillow

        return pillow.read_metadata(self._data)

    def pixels(self, area: int = WORKING_AREA) -> np.ndarray:
        """Decode to `(h, w, 3)` uint8 upright sRGB of about `area` pixels."""
        return self.pixels_at([area])[area]

    def pixels_at(self, areas: Iterable[int]) -> dict[int, np.ndarray]:
        """What `pixels` gives for each area. All areas up to four times the working area share one decode."""
        drafts: dict[int, Draft] = {}
        pixels = {}
        for area in set(areas):
            if (base := draft_area(area)) not in drafts:
                drafts[base] = _draft_raw(self._data, base) if self._is_raw else _draft(self._data, self._parts, base)
            pixels[area] = _finish(drafts[base], area)
        return pixels


def open_photo(path: str | os.PathLike[str]) -> Photo:
    """Read a photo's file. This and all that a `Photo` does raise `PhotoError` with the reason."""
    return Photo(read_file(path, MAX_BYTES), is_raw=extension(os.fspath(path)) in RAW)


def load_photo(path: str | os.PathLike[str], area: int = WORKING_AREA) -> np.ndarray:
    """A photo as `(h, w, 3)` uint8 upright sRGB of about `area` pixels, with no side under 32."""
    return open_photo(path).pixels(area)


def _draft(data: bytes, parts: Parts, area: int) -> Draft:
    if parts.frame is not None:
        height, width, channels = parts.frame
        check_size(height, width)
        block = block_size(height, width, area)
        factor = 8 if block >= 8 else 4 if block >= 4 else 2 if block >= 2 else 1  # libjpeg's quick scales
        if channels == 3 or (channels == 1 and not parts.profile):
            pixels = _decode_jpeg(data, -(-height // factor), -(-width // factor))
            if pixels is not None:
                return Draft(pixels, (height, width), factor, parts.orientation, parts.profile)
    from fastanno.photos.formats import pillow

    return pillow.draft(data, parts, area)


def _decode_jpeg(data: bytes, height: int, width: int) -> np.ndarray | None:
    """The pixels at this size, or None if the file is odd and needs a more lenient decoder."""
    try:
        return simplejpeg.decode_jpeg(data, min_height=height, min_width=width)
    except KeyError:  # unusual subsampling
        return None
    except ValueError as error:
        complaint = str(error)
    if "Premature end of JPEG file" in complaint:
        try:  # some cameras and programs leave out only the end marker
            return simplejpeg.decode_jpeg(data + _END_OF_JPEG, min_height=height, min_width=width)
        except ValueError:
            raise PhotoError(TRUNCATED) from None
    if any(loss in complaint for loss in _LOSSES):
        raise PhotoError(f"damaged: {complaint.removeprefix('Corrupt JPEG data: ')}")
    return None


def _draft_raw(data: bytes, area: int) -> Draft:
    from fastanno.photos.formats.raw import read_preview

    preview, orientation = read_preview(data)
    if isinstance(preview, np.ndarray):
        return Draft(preview, (preview.shape[0], preview.shape[1]), orientation=orientation)
    return _draft(preview, split_jpeg(preview), area)._replace(orientation=orientation)


def _finish(draft: Draft, area: int) -> np.ndarray:
    """Resize first, so that converting and turning have little to do."""
    pixels, (height, width), factor, orientation, profile = draft
    size = working_size(height, width, area)
    if pixels.shape[:2] != size:
        from fastanno.kernels.image.resample import resize

        pixels = resize(pixels, size, (height / factor, width / factor))
    if profile:
        from fastanno.photos.formats.profiles import rgb_to_srgb

        pixels = rgb_to_srgb(pixels, profile)
    return pixels if orientation == 1 else _turn_upright(pixels, orientation)


def _turn_upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    whole = pixels.view("V3")[..., 0]  # NumPy moves whole pixels much faster than their channels
    if orientation >= 5:
        whole = whole.T
    rows, columns = -1 if orientation in (3, 4, 7, 8) else 1, -1 if orientation in (2, 3, 6, 7) else 1
    return whole[::rows, ::columns].copy().view(np.uint8).reshape(*whole.shape, 3)
