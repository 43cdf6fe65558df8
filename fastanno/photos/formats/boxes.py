"""The top-level boxes of an ISO base media file, which HEIC, AVIF and JPEG XL files are."""

from collections.abc import Iterator

from fastanno.errors import PhotoError
from fastanno.photos.formats.containers import TRUNCATED

_IMAGE_DATA = (b"mdat", b"jxlc", b"jxlp")


def read_boxes(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """The type and content of each box. Raises `PhotoError` if one with image data is cut short."""
    view, at = memoryview(data), 0
    while at + 8 <= len(data):
        size, kind, start = int.from_bytes(data[at : at + 4], "big"), data[at + 4 : at + 8], at + 8
        if size == 1:  # the size follows, in 64 bits
            size, start = int.from_bytes(data[start : start + 8], "big"), start + 8
        end = at + size if size else len(data)
        if end > len(data) and kind in _IMAGE_DATA:
            raise PhotoError(TRUNCATED)
        if end < start:  # a trailer that is not made of boxes
            return
        yield kind, view[start:end]
        at = end
