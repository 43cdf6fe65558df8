"""Splitting a photo's file into what decides its pixels, and its metadata."""

import re
import struct
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from fastanno.errors import PhotoError
from fastanno.photos.metadata import exif

TRUNCATED = "truncated: the file ends before the photo does"
EXIF_PREFIX, JPEG_START = b"Exif\0\0", b"\xff\xd8\xff"


class Metadata(NamedTuple):
    """The blocks of a file that hold its metadata."""

    xmp: Sequence[bytes] = ()  # packets
    iptc: bytes = b""  # IIM records, bare or in Photoshop's resources
    windows: bytes = b""  # XPKeywords
    tiff: exif.Sliceable = b""  # the EXIF data
    directories: tuple[bytes, bytes] = (b"", b"")  # the Exif and GPS ones, if each is a TIFF structure of its own
    orientation: int | None = None  # what the file says, if its decoder has reset that in `tiff`


NO_METADATA = Metadata()


class Parts(NamedTuple):
    """A file, taken apart."""

    body: Sequence[bytes | memoryview]  # all that decides the pixels, but for the next two
    orientation: int = 1
    profile: bytes = b""
    metadata: Metadata | None = None  # None if only the format's decoder can find it
    frame: tuple[int, int, int] | None = None  # of a JPEG: height, width, channels


def gather_metadata(xmp: Sequence[bytes], iptc: bytes, exif_data: bytes) -> Metadata:
    """Metadata from a file's XMP, IPTC and EXIF blocks."""
    tags = exif.read_tags(exif_data, (exif.XP_KEYWORDS,)) if exif_data else {}
    return Metadata(xmp, iptc, tags.get(exif.XP_KEYWORDS, b""), exif_data)


def tiff_metadata(tiff: exif.Sliceable) -> Metadata:
    """The metadata of a TIFF file, or of a RAW file that is built like one."""
    tags = exif.read_tags(tiff, (exif.XMP, exif.IPTC, exif.PHOTOSHOP, exif.XP_KEYWORDS))
    iptc = tags.get(exif.IPTC) or tags.get(exif.PHOTOSHOP, b"")
    return Metadata([tags.get(exif.XMP, b"")], iptc, tags.get(exif.XP_KEYWORDS, b""), tiff)


_SCAN, _APP0 = 0xDA, 0xE0
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MARKER = re.compile(rb"\xff[\xc0-\xfe]|\Z")
_FRAME = struct.Struct(">HHB")
_XMP, _MORE_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_PROFILE, _PHOTOSHOP = b"ICC_PROFILE\0", b"Photoshop 3.0\0"


def split_jpeg(data: bytes) -> Parts:
    """Walk the segments before the first scan (ITU T.81, annex B)."""
    view = memoryview(data)
    body, notes, frame = [], [], None
    at = kept_from = 2
    try:
        while True:
            marker = data[at + 1]
            if data[at] != 0xFF or not 0xC0 <= marker < 0xFF:  # padding, or stray bytes that decoders skip
                at = next(_MARKER.finditer(data, at)).start()
                continue
            if marker == _SCAN:
                break
            end = at + 2 + 256 * data[at + 2] + data[at + 3]
            if marker >= _APP0:
                if kept_from < at:
                    body.append(view[kept_from:at])
                if marker != _APP0:
                    notes.append(data[at + 4 : end])
                kept_from = end
            elif marker in _FRAMES:
                frame = _FRAME.unpack_from(data, at + 5)
            at = end
    except (IndexError, struct.error):
        raise PhotoError(TRUNCATED) from None
    if frame is None or 0 in frame:
        raise PhotoError("damaged: the JPEG header gives no size")
    body.append(view[kept_from:])
    return Parts(body, *_read_notes(notes), frame) if notes else Parts(body, 1, b"", NO_METADATA, frame)


def _read_notes(notes: list[bytes]) -> tuple[int, bytes, Metadata]:
    """The orientation, profile and metadata in a JPEG's application segments. Long blocks span several."""
    exif_data, xmp, more_xmp, iptc, profile = b"", [], [], [], []
    for note in notes:
        if note.startswith(_XMP):
            xmp.append(note[len(_XMP) :])
        elif note.startswith(EXIF_PREFIX):
            exif_data = exif_data or note[len(EXIF_PREFIX) :]
        elif note.startswith(_PHOTOSHOP):
            iptc.append(note[len(_PHOTOSHOP) :])
        elif note.startswith(_PROFILE):
            profile.append(note[len(_PROFILE) :])  # its number, their count, the piece
        elif note.startswith(_MORE_XMP):
            more_xmp.append(note[len(_MORE_XMP) + 36 :])  # after a digest and a length: its offset, the piece
    if more_xmp:
        xmp.append(b"".join(piece[4:] for piece in sorted(more_xmp)))
    whole_profile = b"".join([piece[2:] for piece in sorted(profile)])
    return exif.read_orientation(exif_data), whole_profile, gather_metadata(xmp, b"".join(iptc), exif_data)


_PNG_BODY = {b"IHDR", b"PLTE", b"tRNS", b"iCCP", b"IDAT"}
_PNG_TEXTS = (b"XML:com.adobe.xmp\0", b"Raw profile type ")
_LONGEST_TEXT = 1 << 24


def split_png(data: bytes) -> Parts:
    """Walk the chunks. Finding damage is left to the decoder."""
    view = memoryview(data)
    body, blocks = [], {}
    at = 8
    while at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        content = view[at + 8 : at + 8 + size]
        if kind in _PNG_BODY:
            body.append(content)
        elif kind == b"eXIf":
            blocks[b"exif"] = bytes(content)
        elif kind in (b"iTXt", b"zTXt", b"tEXt") and bytes(content[:20]).startswith(_PNG_TEXTS):
            with suppress(ValueError, IndexError, zlib.error):
                blocks.update([_png_block(kind, bytes(content))])
        elif kind == b"IEND" or not kind.isalpha():
            break
        at += size + 12
    exif_data = blocks.get(b"exif", b"").removeprefix(EXIF_PREFIX)
    metadata = gather_metadata([blocks.get(b"xmp", b"")], blocks.get(b"iptc", b""), exif_data)
    return Parts(body, exif.read_orientation(exif_data), b"", metadata)


def _png_block(kind: bytes, content: bytes) -> tuple[bytes, bytes]:
    """The name and bytes of the metadata in a text chunk: XMP, or a block in ImageMagick's hexadecimal."""
    name, text = content.split(b"\0", 1)
    packed = kind == b"zTXt" or (kind == b"iTXt" and text[0] == 1)
    if kind != b"tEXt":
        text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[2]
    if packed:
        text = zlib.decompressobj().decompress(text, _LONGEST_TEXT)
    if name.startswith(b"XML:"):
        return b"xmp", text
    return name.split()[-1].replace(b"APP1", b"exif"), bytes.fromhex(text.split(b"\n", 3)[3].decode())


def split_webp(data: bytes) -> Parts:
    """Walk the RIFF chunks."""
    view = memoryview(data)
    body, blocks = [], {}
    at = 12
    while at + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, at)
        content = view[at + 8 : at + 8 + size]
        if kind in (b"EXIF", b"XMP "):
            blocks[kind] = bytes(content)
        elif kind in (b"VP8 ", b"VP8L", b"ALPH", b"ANMF", b"ICCP"):
            body.append(content)
        elif not kind.strip(b"\0"):
            break
        at += 8 + size + size % 2
    exif_data = blocks.get(b"EXIF", b"").removeprefix(EXIF_PREFIX)
    metadata = gather_metadata([blocks.get(b"XMP ", b"")], b"", exif_data)
    return Parts(body, exif.read_orientation(exif_data), b"", metadata)


_XMP_BOX = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
_FIRST_BOXES = 16


def raw_metadata(raw: exif.Sliceable) -> Metadata:
    """The metadata of a RAW file: in a RAF's JPEG preview, in one of a CR3's boxes, or else as in a TIFF."""
    head = raw[0:92]
    if head.startswith(b"FUJIFILM"):
        start, size = int.from_bytes(head[84:88], "big"), int.from_bytes(head[88:92], "big")
        with suppress(PhotoError):
            return split_jpeg(raw[start : start + min(size, _LONGEST_TEXT)]).metadata or NO_METADATA
    if head.startswith(b"ftyp", 4):
        at, packets = 0, []
        for _ in range(_FIRST_BOXES):
            box = raw[at : at + 24]
            size = int.from_bytes(box[:4], "big")
            if box[4:] == b"uuid" + _XMP_BOX and size > 24:
                packets = [raw[at + 24 : at + min(size, _LONGEST_TEXT)]]
                break
            at += size
        first, camera, gps = (_box(raw[0 : exif.HEAD_BYTES], kind) for kind in (b"CMT1", b"CMT2", b"CMT4"))
        return Metadata(packets, tiff=first, directories=(camera, gps))
    return tiff_metadata(raw)


def _box(data: bytes, kind: bytes) -> bytes:
    """The content of the first box of a kind, however deep it lies."""
    at = data.find(kind, 4)
    return data[at + 4 : at - 4 + int.from_bytes(data[at - 4 : at], "big")] if at > 0 else b""


def split_file(data: bytes) -> Parts:
    """Take a file apart by its content, whatever its name. An unknown format is all body."""
    if data.startswith(JPEG_START):
        return split_jpeg(data)
    if data.startswith(b"\x89PNG"):
        return split_png(data)
    if data.startswith(b"WEBP", 8):
        return split_webp(data)
    if data.startswith(b"GIF8"):
        packet = data.partition(b"\x21\xff\x0bXMP DataXMP")[2].partition(b"\x01\xff\xfe")[0]
        return Parts([data], metadata=Metadata([packet]))
    return Parts([data], metadata=tiff_metadata(data) if data.startswith((b"II", b"MM")) else None)
