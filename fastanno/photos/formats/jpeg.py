"""Decoding plain JPEG at a reduced size, and finding the preview that a camera puts after it."""

import re
import struct
from contextlib import suppress

import numpy as np
import simplejpeg

from fastanno.errors import PhotoError
from fastanno.photos.formats.containers import JPEG_START, TRUNCATED, split_jpeg
from fastanno.photos.metadata.exif import read_tags
from fastanno.photos.sizes import can_stand_in

_END = b"\xff\xd9"
_SCAN, _APP2 = 0xDA, 0xE2
_BETWEEN_SCANS = (0xC4, 0xCC, 0xDB, 0xDD, 0xFE)  # tables, the restart interval and comments
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]|\Z")  # in a scan, other bytes after FF are data
# What libjpeg says when pixels are lost. Its other warnings are about harmless oddities.
_LOSSES = ("premature end of data segment", "bad Huffman code", "bad arithmetic code", "instead of RST")
_SURPLUS = re.compile("extraneous bytes before marker 0xd[0-79]")  # the end marker, or a trailer's stray RST
_LAST_ZEROS = 8  # how many zero bytes a scan may really end in

_MP_ENTRIES = 0xB002
_LARGE_THUMBNAIL = 0x01  # the class of an image in Multi-Picture Format. Gain maps and depth maps have others


def _header(data: bytes) -> list[tuple[int, int]]:
    """The marker and the position of each segment, up to the first scan or anything irregular."""
    segments, at = [], 2
    while at + 4 <= len(data) and data[at] == 0xFF:
        segments.append((data[at + 1], at))
        if data[at + 1] == _SCAN:
            break
        at += 2 + 256 * data[at + 2] + data[at + 3]
    return segments


def _end_of_scans(data: bytes) -> int:
    """Where the image data ends: at the first marker that cannot be part of it (ITU T.81, annex B)."""
    marker, at = _header(data)[-1]
    if marker != _SCAN:
        return len(data)
    while at + 5 <= len(data):
        marker, end = data[at + 1], at + 2 + 256 * data[at + 2] + data[at + 3]
        is_scan = marker == _SCAN and end - at == 8 + 2 * data[at + 4]
        if not is_scan and not (marker in _BETWEEN_SCANS and data[end : end + 1] == b"\xff"):
            break
        at = next(_MARKER.finditer(data, min(end, len(data)))).start()
    return at


def closed(data: bytes) -> bytes:
    """The file with an end marker right after its image data. Some cameras and programs leave that out.

    A run of zeros is cut off too: libjpeg would decode what a failed copy leaves as if it were pixels.
    """
    scans = data[: _end_of_scans(data)]
    return scans[: len(scans.rstrip(b"\0")) + _LAST_ZEROS] + _END


def is_whole(data: bytes, channels: int) -> bool:
    """Whether libjpeg finds data for every pixel, and nothing odd but surplus bytes after them."""
    try:
        simplejpeg.decode_jpeg(data, "CMYK" if channels == 4 else "GRAY", min_height=1, min_width=1)
    except (KeyError, ValueError) as error:
        return bool(_SURPLUS.search(str(error)))
    return True


def decode(data: bytes, height: int, width: int) -> np.ndarray | None:
    """The pixels at this size, or None if the file is odd and needs a more lenient decoder."""
    for is_closed in False, True:
        attempt = closed(data) if is_closed else data
        try:
            return simplejpeg.decode_jpeg(attempt, min_height=height, min_width=width)
        except KeyError:  # unusual subsampling
            return None
        except ValueError as error:
            complaint = str(error)
    if "Premature end of JPEG file" in complaint or (_LOSSES[0] in complaint and not data.startswith(attempt)):
        raise PhotoError(TRUNCATED)
    if any(loss in complaint for loss in _LOSSES):
        raise PhotoError(f"damaged: {complaint.removeprefix('Corrupt JPEG data: ')}")
    return None


def _large_thumbnails(data: bytes) -> list[bytes]:
    """Those that the file's Multi-Picture Format index lists (CIPA DC-007), and that are really there."""
    base = next((at + 8 for marker, at in _header(data) if marker == _APP2 and data.startswith(b"MPF\0", at + 4)), 0)
    if not base:
        return []
    index = data[base : base + 0xFFFF]
    entries = read_tags(index, (_MP_ENTRIES,)).get(_MP_ENTRIES, b"")
    layout = "<IIIHH" if index.startswith(b"II") else ">IIIHH"
    return [
        data[base + offset : base + offset + size]
        for kind, size, offset, _, _ in struct.iter_unpack(layout, entries[: len(entries) // 16 * 16])
        if kind >> 16 & 0xFF == _LARGE_THUMBNAIL and data.startswith(JPEG_START, base + offset)
    ]


def find_preview(data: bytes, frame: tuple[int, int, int], area: int) -> tuple[bytes, tuple[int, int, int]] | None:
    """The smallest preview that can stand in for the photo at `area` pixels, and its frame.

    EXIF's thumbnail is never one: editors keep it when they change the photo.
    """
    for preview in sorted(_large_thumbnails(data), key=len):
        with suppress(PhotoError):
            own = split_jpeg(preview).frame
            if own and own[2] == frame[2] and can_stand_in(own[:2], frame[:2], area):
                return preview, own
    return None
