"""JPEG XL, through imagecodecs. Unlike a Pillow plugin, it registers nothing in the process."""

from contextlib import suppress
from types import ModuleType

import numpy as np

from fastanno.errors import PhotoError
from fastanno.photos.formats.boxes import read_boxes
from fastanno.photos.formats.containers import Metadata, gather_metadata
from fastanno.photos.sizes import check_size

_CODESTREAM, _CONTAINER = b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"
SIGNATURES = (_CODESTREAM, _CONTAINER)
_SHAPES = (None, (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))  # width to height
_HEADER_BYTES = 64
_LONGEST_BLOCK = 1 << 24


def _codecs() -> ModuleType:
    try:
        import imagecodecs
    except ImportError:
        raise PhotoError('JPEG XL files need the extra "jxl": pip install ".[jxl]" in the source folder') from None
    return imagecodecs


class _Header:
    """The start of the codestream (ISO 18181-1), for what imagecodecs does not tell before it decodes."""

    def __init__(self, data: bytes) -> None:
        if data.startswith(_CONTAINER):
            skipped = {b"jxlc": 0, b"jxlp": 4}  # a part begins with its number
            data = b"".join(box[skipped[kind] :][:_HEADER_BYTES] for kind, box in read_boxes(data) if kind in skipped)
        self._rest = int.from_bytes(data[len(_CODESTREAM) : _HEADER_BYTES], "little")
        self.size = self._size()
        self.depth = self._depth()

    def _take(self, bits: int) -> int:
        self._rest, value = divmod(self._rest, 1 << bits)
        return value

    def _size(self) -> tuple[int, int]:
        is_small = self._take(1)

        def side() -> int:
            return 8 * (1 + self._take(5)) if is_small else 1 + self._take((9, 13, 18, 30)[self._take(2)])

        height, shape = side(), _SHAPES[self._take(3)]
        return height, height * shape[0] // shape[1] if shape else side()

    def _depth(self) -> int:
        """The bits of a sample that is an integer."""
        if self._take(1):  # all is as by default
            return 8
        if self._take(1):
            self._take(3)  # the orientation
            if self._take(1):  # the size to show it at
                self._size()
            if self._take(2):  # a preview or an animation, whose fields come first
                return 16
        choice = self._take(3) >> 1  # after the flag for floating point
        return (8, 10, 12)[choice] if choice < 3 else 1 + self._take(6)


def read_metadata(data: bytes) -> Metadata:
    """The XMP and EXIF boxes, which may be compressed."""
    blocks: dict[bytes, bytes] = {}
    for kind, box in read_boxes(data) if data.startswith(_CONTAINER) else ():
        if kind in (b"xml ", b"Exif"):
            blocks[kind] = bytes(box)
        elif kind == b"brob" and box[:4] in (b"xml ", b"Exif"):
            blocks[bytes(box[:4])] = bytes(_codecs().brotli_decode(box[4:], out=_LONGEST_BLOCK))
    exif = blocks.get(b"Exif", b"")
    return gather_metadata([blocks.get(b"xml ", b"")], b"", exif[4 + int.from_bytes(exif[:4], "big") :])


def original_jpeg(data: bytes) -> bytes | None:
    """The JPEG that the file was packed from without loss, if it was and can still be rebuilt."""
    if data.startswith(_CONTAINER) and any(kind == b"jbrd" for kind, _ in read_boxes(data)):
        check_size(*_Header(data).size)
        with suppress(RuntimeError, ValueError):  # its metadata has been edited since
            return bytes(_codecs().jpegxl_decode_jpeg(data, numthreads=1))
    return None


def decode(data: bytes) -> np.ndarray:
    """The first frame, upright, as uint8 grey or RGB, with any alpha."""
    header = _Header(data)
    check_size(*header.size)
    pixels = _codecs().jpegxl_decode(data, index=0, numthreads=1)
    if pixels.dtype.kind == "f":
        return np.rint(np.nan_to_num(pixels).clip(0, 1) * 255).astype(np.uint8)
    if pixels.dtype == np.uint16:
        return (pixels >> max(header.depth - 8, 0)).astype(np.uint8)
    return pixels if header.depth >= 8 else pixels * (255 // (2**header.depth - 1))
