"""The directories of a TIFF structure, which is also what EXIF data and most RAW files are."""

import os
import struct
from collections.abc import Container

from fastanno.errors import PhotoError
from fastanno.photos.disk import reason

ORIENTATION, XMP, IPTC, PHOTOSHOP, XP_KEYWORDS = 274, 700, 33723, 34377, 40094
HEAD_BYTES = 1 << 16  # the start of a RAW file, which holds most of its metadata
_BYTE_ORDERS = {b"II": "<", b"MM": ">"}
#: By TIFF's type: integers, fractions and offsets. The others are read as bytes.
_ITEM_BYTES = {3: 2, 4: 4, 5: 8, 10: 8, 13: 4, 16: 8, 18: 8}
_BIG_TIFF = 43
_LONGEST_VALUE = 1 << 26


class FileSlices:
    """A file of which only the start is read, and what else is sliced."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._head = self._read(0, HEAD_BYTES)

    def __getitem__(self, span: slice) -> bytes:
        return self._head[span] if span.stop <= HEAD_BYTES else self._read(span.start, span.stop)

    def _read(self, start: int, stop: int) -> bytes:
        try:
            with open(self.path, "rb") as file:
                size = os.fstat(file.fileno()).st_size
                file.seek(min(start, size))
                return file.read(max(min(stop, size) - start, 0))
        except OSError as error:
            raise PhotoError(reason(error)) from error


Sliceable = bytes | FileSlices


def read_tags(tiff: Sliceable, wanted: Container[int], pointer: bytes = b"") -> dict[int, bytes]:
    """The values of the `wanted` tags as stored, or as many as come before any damage.

    They are in the first directory, or in the one that `pointer`, a tag's value, leads to.
    """
    values: dict[int, bytes] = {}
    try:
        head = tiff[0:16]
        order = _BYTE_ORDERS[head[:2]]
        big = struct.unpack_from(order + "H", head, 2)[0] == _BIG_TIFF
        offset, width, counter, counter_width = ("Q", 8, "Q", 8) if big else ("I", 4, "H", 2)
        (start,) = struct.unpack_from(order + offset, head, width)
        if pointer:
            start = int.from_bytes(pointer, "little" if order == "<" else "big")
        (count,) = struct.unpack(order + counter, tiff[start : start + counter_width])
        start += counter_width
        entries = tiff[start : start + min(count, 0xFFFF) * (4 + 2 * width)]
        for tag, kind, items, value in struct.iter_unpack(f"{order}HH{offset}{width}s", entries):
            if tag in wanted and (size := items * _ITEM_BYTES.get(kind, 1)) <= _LONGEST_VALUE:
                (at,) = struct.unpack(order + offset, value)
                values[tag] = value[:size] if size <= width else tiff[at : at + size]
    except (KeyError, OverflowError, ValueError, struct.error):
        pass
    return values


def read_orientation(exif: bytes) -> int:
    """EXIF's orientation, 1 to 8; 1 if there is none."""
    value = read_tags(exif, (ORIENTATION,)).get(ORIENTATION, b"") if exif else b""
    orientation = int.from_bytes(value, "little" if exif[:2] == b"II" else "big")
    return orientation if 1 <= orientation <= 8 else 1
