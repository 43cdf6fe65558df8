"""From a photo's file to upright sRGB pixels at the working size."""

import os
from base64 import b64encode
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps
from typing import ParamSpec, TypeVar

import numpy as np
import simplejpeg
import xxhash

from fastanno.errors import PhotoError
from fastanno.photos.disk import read_file
from fastanno.photos.formats import jpeg, jxl
from fastanno.photos.formats.containers import TRUNCATED, Metadata, Parts, raw_metadata, split_file, split_jpeg
from fastanno.photos.names import RAW, extension
from fastanno.photos.sizes import MAX_BYTES, WORKING_AREA, Draft, block_size, check_size, draft_area, working_size

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_THUMBNAIL_QUALITY = 72


def blaming_the_file(read: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """`read`, raising only `PhotoError`. On a damaged file, decoders raise errors of almost any class."""

    @wraps(read)
    def guarded(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return read(*arguments, **options)
        except PhotoError:
            raise
        except MemoryError as error:
            raise PhotoError("too large for the free memory") from error
        except Exception as error:
            complaint = " ".join(str(error).split()) or type(error).__name__
            raise PhotoError(TRUNCATED if "truncated" in complaint.lower() else f"damaged: {complaint}") from error

    return guarded


class Photo:
    """A photo's file, read but not yet decoded."""

    __slots__ = ("_data", "_is_raw", "_parts")

    @blaming_the_file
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
    @blaming_the_file
    def metadata(self) -> Metadata:
        """The blocks that may hold embedded keywords."""
        if self._parts.metadata is not None:
            return self._parts.metadata
        if self._is_raw:
            return raw_metadata(self._data)
        if self._data.startswith(jxl.SIGNATURES):
            return jxl.read_metadata(self._data)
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
            for decoded_for in draft_area(area), area:  # the second only if a preview is too small
                if decoded_for not in drafts:
                    drafts[decoded_for] = self._draft(decoded_for)
                if drafts[decoded_for].serves(area):
                    break
            pixels[area] = _finish(drafts[decoded_for], area)
        return pixels

    @blaming_the_file
    def _draft(self, area: int) -> Draft:
        return _draft_raw(self._data, area) if self._is_raw else _draft(self._data, self._parts, area)


@blaming_the_file
def open_photo(path: str | os.PathLike[str]) -> Photo:
    """Read a photo's file. This and all that a `Photo` does raise `PhotoError` with the reason."""
    return Photo(read_file(path, MAX_BYTES), is_raw=extension(os.fspath(path)) in RAW)


def load_photo(path: str | os.PathLike[str], area: int = WORKING_AREA) -> np.ndarray:
    """A photo as `(h, w, 3)` uint8 upright sRGB of about `area` pixels, with no side under 32."""
    return open_photo(path).pixels(area)


def thumbnail_text(path: str, area: int) -> str:
    """A small JPEG of a photo in base64, for a page. Empty if the photo is offline or unreadable."""
    try:
        pixels = load_photo(path, area)
    except PhotoError:
        return ""
    return b64encode(simplejpeg.encode_jpeg(pixels, _THUMBNAIL_QUALITY, colorsubsampling="420")).decode()


def _draft(data: bytes, parts: Parts, area: int) -> Draft:
    if parts.frame is not None:
        return _draft_preview(data, parts, parts.frame, area) or _draft_jpeg(data, parts, parts.frame, area)
    from fastanno.photos.formats import pillow

    if not data.startswith(jxl.SIGNATURES):
        return pillow.draft(data, parts, area)
    if original := jxl.original_jpeg(data):
        return _draft(original, split_jpeg(original), area)
    return pillow.draft_pixels(jxl.decode(data), area)


def _draft_jpeg(data: bytes, parts: Parts, frame: tuple[int, int, int], area: int) -> Draft:
    height, width, channels = frame
    check_size(height, width)
    block = block_size(height, width, area)
    factor = 8 if block >= 8 else 4 if block >= 4 else 2 if block >= 2 else 1  # libjpeg's quick scales
    if channels == 3 or (channels == 1 and not parts.profile):
        pixels = jpeg.decode(data, -(-height // factor), -(-width // factor))
        if pixels is not None:
            return Draft(pixels, (height, width), (height / factor, width / factor), parts.orientation, parts.profile)
    from fastanno.photos.formats import pillow

    try:
        return pillow.draft(data, parts, area)
    except OSError:
        if not jpeg.is_whole(closed := jpeg.closed(data), channels):  # Pillow would fill in what is missing
            raise
        return pillow.draft(closed, parts, area)


def _draft_preview(data: bytes, parts: Parts, frame: tuple[int, int, int], area: int) -> Draft | None:
    """From a camera's preview, which is stored as the photo is: unturned, and in its colour space."""
    if block_size(frame[0], frame[1], area) > 1 and (found := jpeg.find_preview(data, frame, area)):
        with suppress(PhotoError, OSError):  # the photo itself may be whole
            return _draft_jpeg(found[0], parts, found[1], area)._replace(full_size=frame[:2])
    return None


def _draft_raw(data: bytes, area: int) -> Draft:
    from fastanno.photos.formats.raw import read_preview

    preview, orientation = read_preview(data)
    if isinstance(preview, np.ndarray):
        size = preview.shape[0], preview.shape[1]
        return Draft(preview, size, size, orientation)
    return _draft(preview, split_jpeg(preview), area)._replace(orientation=orientation)


def _finish(draft: Draft, area: int) -> np.ndarray:
    """Resize first, so that converting and turning have little to do."""
    pixels, (height, width), extent, orientation, profile = draft
    size = working_size(height, width, area)
    if pixels.shape[:2] != size:
        from fastanno.kernels.image.resample import resize

        pixels = resize(pixels, size, extent)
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
