"""The texts in IPTC's Information Interchange Model (record 2)."""

import codecs
from contextlib import suppress

from fastanno.photos.disk import legacy_text

#: The most bytes that a keyword may have. Writers cut longer ones short.
LONGEST_KEYWORD = 64
_RESOURCE, _IPTC_RESOURCE = b"8BIM", b"\x04\x04"
KEYWORDS = 25
_RECORD, _APPLICATION = 0x1C, 2


def _records(resources: bytes) -> bytes:
    """The IPTC block among Photoshop's image resources. Names and blocks are padded to even lengths."""
    at = 0
    while at + 12 <= len(resources):
        start = at + 6 + (resources[at + 6] + 2) // 2 * 2 + 4
        size = int.from_bytes(resources[start - 4 : start], "big")
        if resources[at + 4 : at + 6] == _IPTC_RESOURCE:
            return resources[start : start + size]
        at = start + size + size % 2
    return b""


def read_iptc(block: bytes) -> dict[int, list[str]]:
    """The texts of each dataset, in bare records, or in Photoshop's resources.

    The record that names the encoding is ignored, as much UTF-8 comes without it.
    """
    records = _records(block) if block.startswith(_RESOURCE) else block
    texts: dict[int, list[str]] = {}
    at = 0
    while at + 5 <= len(records) and records[at] == _RECORD:
        start, size = at + 5, 256 * records[at + 3] + records[at + 4]
        if size >= 0x8000:  # the length of the length
            start += size - 0x8000
            size = int.from_bytes(records[at + 5 : start], "big")
        if records[at + 1] == _APPLICATION:
            texts.setdefault(records[at + 2], []).append(_text(records[start : start + size]))
        at = start + size
    return texts


def _text(data: bytes) -> str:
    if len(data) == LONGEST_KEYWORD:  # perhaps cut in the middle of a character
        with suppress(UnicodeDecodeError):
            return codecs.getincrementaldecoder("utf-8")().decode(data)
    return legacy_text(data)
