"""Decoding through Pillow: every format and variant but plain JPEG."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import BytesIO

import numpy as np
from PIL import Image, PngImagePlugin, UnidentifiedImageError

from fastanno.errors import PhotoError
from fastanno.photos.formats.containers import EXIF_PREFIX, TRUNCATED, Metadata, Parts, gather_metadata
from fastanno.photos.formats.profiles import to_srgb
from fastanno.photos.metadata.exif import read_orientation
from fastanno.photos.sizes import MAX_PIXELS, Draft, block_size, check_size

_SIGNATURES = {
    b"\xff\xd8\xff": "JPEG",
    b"\x89PNG": "PNG",
    b"II": "TIFF",
    b"MM": "TIFF",
    b"RIFF": "WEBP",
    b"GIF8": "GIF",
    b"BM": "BMP",
}
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_BITS_PER_SAMPLE = 258

# Pillow's own limit, which is global, refuses real panoramas. It warns above this and refuses above twice it.
if Image.MAX_IMAGE_PIXELS is not None:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # an editor's history can exceed 1 MB
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.(Tiff|Jpeg)ImagePlugin")  # odd tags


@cache
def _add_heif() -> None:
    try:
        import pillow_heif
    except ImportError:
        raise PhotoError('HEIC files need the extra "heif": pip install ".[heif]" in the source folder') from None
    pillow_heif.register_heif_opener()


def _identify(data: bytes) -> str:
    """Pillow's name for the format. It is asked for no other, as some of its plugins start programs."""
    for signature, name in _SIGNATURES.items():
        if data.startswith(signature):
            return name
    if data.startswith(b"ftyp", 4):
        brands = data[8 : int.from_bytes(data[:4], "big")]
        if b"avif" in brands or b"avis" in brands:
            return "AVIF"
        if brands.startswith(_HEIF_BRANDS):
            _add_heif()
            return "HEIF"
    raise PhotoError("not a photo in a format that fastanno reads")


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    name = _identify(data)
    try:
        with Image.open(BytesIO(data), formats=[name]) as image:
            yield image
    except PhotoError:
        raise
    except Image.DecompressionBombError as error:
        raise PhotoError(f"too large: the limit is {MAX_PIXELS // 10**6} megapixels") from error
    except MemoryError as error:
        raise PhotoError("too large for the free memory") from error
    except UnidentifiedImageError as error:
        raise PhotoError(f"damaged, or a kind of {name} that Pillow cannot read") from error
    except Exception as error:  # on a damaged file, the decoders raise errors of almost any class
        complaint = " ".join(str(error).split())
        raise PhotoError(TRUNCATED if "truncated" in complaint.lower() else f"damaged: {complaint}") from error


def _exif(image: Image.Image) -> bytes:
    return (image.info.get("exif") or b"").removeprefix(EXIF_PREFIX)


def read_metadata(data: bytes) -> Metadata:
    """The metadata of an AVIF, HEIC or BMP file."""
    with _opened(data) as image:
        return gather_metadata([image.info.get("xmp") or b""], b"", _exif(image))


def draft(data: bytes, parts: Parts, area: int) -> Draft:
    """Decode the first frame, average blocks of it, and make it opaque RGB."""
    with _opened(data) as opened:
        check_size(opened.height, opened.width)
        scale = 1.0
        if parts.frame is not None:
            block = block_size(opened.height, opened.width, area)
            if drafted := opened.draft(None, (opened.width // block, opened.height // block)):
                scale = parts.frame[1] / drafted[1][2]
        opened.load()  # the TIFF and HEIF decoders turn the photo themselves, and report no orientation
        full_size = parts.frame[:2] if parts.frame else (opened.height, opened.width)
        orientation = read_orientation(_exif(opened)) if parts.metadata is None else parts.orientation
        profile = opened.info.get("icc_profile") or b""
        factor = block_size(opened.height, opened.width, area)
        image = _on_white(_eight_bit(opened).reduce(factor))
        if image.mode != "RGB":
            image, profile = to_srgb(image, profile), b""
        return Draft(np.array(image), full_size, scale * factor, orientation, profile)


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
