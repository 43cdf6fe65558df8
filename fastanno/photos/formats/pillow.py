"""Decoding through Pillow: every format and variant but plain JPEG, RAW and JPEG XL.

The calling program opens its own images as before. So no plugin is registered for HEIC, and each format's class is
called directly; and Pillow's limit on pixels, which panoramas pass, gives way to ours only while we decode.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from io import BytesIO
from pkgutil import resolve_name
from types import SimpleNamespace
from typing import Any

import numpy as np
from PIL import Image, ImageFile

from fastanno.errors import PhotoError
from fastanno.photos.formats.boxes import read_boxes
from fastanno.photos.formats.containers import EXIF_PREFIX, Metadata, Parts, gather_metadata
from fastanno.photos.formats.profiles import to_srgb
from fastanno.photos.metadata.exif import read_orientation
from fastanno.photos.sizes import MARGIN, Draft, block_size, check_size, working_size

_SIGNATURES = {
    b"\xff\xd8\xff": "Jpeg",
    b"\x89PNG": "Png",
    b"II": "Tiff",
    b"MM": "Tiff",
    b"RIFF": "WebP",
    b"GIF8": "Gif",
    b"BM": "Bmp",
}
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_BITS_PER_SAMPLE = 258
_THUMBNAIL_SCALES = (MARGIN, 1.5, 1)  # times the working size, in order of preference
_is_decoding, _check_hosts_limit = ContextVar("is_decoding", default=False), Image._decompression_bomb_check


def _check_limit(size: tuple[int, int], **options: Any) -> None:
    """Pillow's decoders call this. Its own switch, `MAX_IMAGE_PIXELS`, would hold for all threads."""
    if _is_decoding.get():
        check_size(size[1], size[0])
    else:
        _check_hosts_limit(size, **options)


Image._decompression_bomb_check = _check_limit  # type: ignore[assignment]


def _lift_avif_limit(image: Any) -> None:
    """Pillow 13.1 passes half of its limit, 45 million pixels, on to libavif. With 0, libavif keeps its own."""
    get_frame = image._decoder.get_frame
    image._decoder = SimpleNamespace(get_frame=lambda frame, *limit: get_frame(frame, *[0] * len(limit)))


def _identify(data: bytes) -> str:
    """The format, as the name of Pillow's class for it begins."""
    for signature, name in _SIGNATURES.items():
        if data.startswith(signature):
            return name
    if data.startswith(b"ftyp", 4):
        brands = data[8 : int.from_bytes(data[:4], "big")]
        if b"avif" in brands or b"avis" in brands:
            return "Avif"
        if brands.startswith(_HEIF_BRANDS):
            return "Heif"
    raise PhotoError("not a photo in a format that fastanno reads")


def _image_class(name: str) -> type[ImageFile.ImageFile]:
    if name != "Heif":
        return resolve_name(f"PIL.{name}ImagePlugin:{name}ImageFile")
    try:
        from pillow_heif import HeifImageFile
    except ImportError:
        raise PhotoError('HEIC files need the extra "heif": pip install ".[heif]" in the source folder') from None
    return HeifImageFile


def _without_packed_text(png: bytes) -> bytes:
    """Pillow refuses a PNG with a text that unpacks to over 1 MB, as an editor's history can."""
    pieces, kept_from, at = [], 0, 8
    while at + 8 <= len(png):
        size, kind = struct.unpack_from(">I4s", png, at)
        if kind in (b"iTXt", b"zTXt"):
            pieces.append(png[kept_from:at])
            kept_from = at + size + 12
        elif kind == b"IEND" or not kind.isalpha():
            break
        at += size + 12
    return b"".join([*pieces, png[kept_from:]])


@contextmanager
def _opened(data: bytes) -> Iterator[ImageFile.ImageFile]:
    name, token = _identify(data), _is_decoding.set(True)
    try:
        with _image_class(name)(BytesIO(_without_packed_text(data) if name == "Png" else data)) as image:
            yield image
    except SyntaxError as error:
        raise PhotoError(f"damaged, or a kind of {name.upper()} that Pillow cannot read") from error
    finally:
        _is_decoding.reset(token)


def _exif(image: Image.Image) -> bytes:
    return (image.info.get("exif") or b"").removeprefix(EXIF_PREFIX)


def read_metadata(data: bytes) -> Metadata:
    """The metadata of an AVIF, HEIC or BMP file."""
    with _opened(data) as image:
        return image_metadata(image)


def image_metadata(image: Image.Image) -> Metadata:
    metadata = gather_metadata([image.info.get("xmp") or b""], b"", _exif(image))
    return metadata._replace(orientation=image.info.get("original_orientation"))


def draft(data: bytes, parts: Parts, area: int) -> Draft:
    """Decode the first frame or its thumbnail, average blocks of it, and make it opaque RGB."""
    with _opened(data) as opened:
        height, width = full_size = opened.height, opened.width
        check_size(height, width)
        drafted = None
        if opened.format == "JPEG":
            block = block_size(height, width, area)
            drafted = opened.draft(None, (width // block, height // block))
        elif opened.format == "HEIF":
            list(read_boxes(data))  # a file that is cut short may still have its thumbnail
            rows, columns = working_size(height, width, area)
            sizes = ((int(columns * scale), int(rows * scale)) for scale in _THUMBNAIL_SCALES)
            drafted = next(filter(None, (opened.draft(None, size) for size in sizes)), None)
        elif opened.format == "AVIF":
            _lift_avif_limit(opened)
        opened.load()  # the TIFF and HEIF decoders turn the photo themselves, and report no orientation
        orientation = read_orientation(_exif(opened)) if parts.metadata is None else parts.orientation
        if drafted:
            return _reduced(opened, full_size, (drafted[1][3], drafted[1][2]), area, orientation)
        return _reduced(opened, (opened.height, opened.width), (opened.height, opened.width), area, orientation)


def draft_pixels(pixels: np.ndarray, area: int) -> Draft:
    """The same for upright uint8 pixels from another decoder."""
    return draft_image(Image.fromarray(pixels), area)


def draft_image(image: Image.Image, area: int) -> Draft:
    """The same for an image that a program has opened or made."""
    check_size(image.height, image.width)
    image.load()  # which may turn it
    size = image.height, image.width
    return _reduced(image, size, size, area, read_orientation(_exif(image)))


def from_array(pixels: np.ndarray) -> Image.Image:
    """Of `(height, width, channels)` uint8, uint16 or float32. Pillow has the last two only in grey."""
    if pixels.dtype != np.uint8:
        pixels = np.asarray(_eight_bit(Image.fromarray(pixels.reshape(len(pixels), -1)))).reshape(pixels.shape)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _reduced(
    image: Image.Image, full_size: tuple[int, int], extent: tuple[float, float], area: int, orientation: int
) -> Draft:
    profile = image.info.get("icc_profile") or b""
    factor = block_size(image.height, image.width, area)
    image = _on_white(_eight_bit(image).reduce(factor))
    if image.mode != "RGB":
        image, profile = to_srgb(image, profile), b""
    return Draft(np.array(image), full_size, (extent[0] / factor, extent[1] / factor), orientation, profile)


def _eight_bit(image: Image.Image) -> Image.Image:
    """In a mode whose pixels can be averaged: 8 bits a channel, no palette, transparency as a channel."""
    if image.mode == "F":
        return Image.fromarray(np.rint(np.nan_to_num(np.asarray(image)).clip(0, 1) * 255).astype(np.uint8))
    if image.mode.startswith("I"):  # `convert` would clip
        bits = getattr(image, "tag_v2", {}).get(_BITS_PER_SAMPLE, (16,))[0]
        levels = np.asarray(image)
        if bits == 32 and levels.min() >= 0 and levels.max() < 1 << 16:  # 16 bits, saved by a script as 32
            bits = 16
        return Image.fromarray((levels >> (bits - 8)).astype(np.uint8))
    if image.has_transparency_data and image.mode not in ("LA", "RGBA"):
        return image.convert("RGBA")
    if image.mode in ("L", "LA", "RGB", "RGBA", "CMYK"):
        return image
    return image.convert("RGB")


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode not in ("LA", "RGBA"):
        return image
    paper = Image.new(image.mode[:-1], image.size, "white")
    paper.paste(image, mask=image)
    return paper
