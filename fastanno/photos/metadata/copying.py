"""The copy of a photo's other metadata in a sidecar that fastanno made.

Photo managers take a sidecar for the whole truth, so one without the photo's rating or caption would hide them.
"""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

import xxhash

from fastanno.errors import PhotoError
from fastanno.photos.formats.containers import Metadata
from fastanno.photos.metadata.xmp.packet import Packet, Value
from fastanno.photos.metadata.xmp.properties import (
    ACDSEE,
    CATEGORIES,
    CREATED,
    DIGEST,
    ECHOES,
    FOR_EXTENSION,
    HIERARCHY,
    NOTES,
    SUBJECT,
    TAGS_LIST,
    tag_of,
)

#: A longer text is an embedded picture, such as a phone's depth map.
LONGEST_VALUE = 65_536
_KEYWORDS = {field.tag for field in (SUBJECT, HIERARCHY, TAGS_LIST, *NOTES)}
_ORIENTATION, _DARKTABLE, _CAMERA_RAW = tag_of("tiff:Orientation"), tag_of("darktable:"), tag_of("crs:")
_LEFT_OUT = {FOR_EXTENSION, tag_of("xmpNote:HasExtendedXMP")}
_as_json = json.JSONEncoder(sort_keys=True).encode


def _digest(values: dict[str, Value]) -> str:
    return xxhash.xxh3_64_hexdigest(_as_json(values).encode())


def is_only_ours(packet: Packet) -> bool:
    """Whether fastanno made it, and nothing but its keywords has been changed since."""
    if not packet.text(CREATED.tag):
        return False
    values, digest = packet.values(_KEYWORDS), packet.text(DIGEST.tag)
    return digest == _digest(values) if digest else not values


def is_last_copy(packet: Packet, read: Callable[[], Iterable[Metadata]]) -> bool:
    """Whether it holds a copy of several properties, and the photo has since been stripped of all its metadata."""
    has_copy = len(packet.values(_KEYWORDS).keys() - _LEFT_OUT) > 1
    return has_copy and are_bare(read())


def are_bare(files: Iterable[Metadata]) -> bool:
    """Whether they have no metadata at all."""
    return not any(any(one.xmp) or one.iptc or one.tiff or any(one.directories) for one in files)


def lacks_copy(packet: Packet) -> bool:
    """Whether fastanno made it, and has never copied the photo's metadata into it."""
    return bool(packet.text(CREATED.tag)) and not packet.text(DIGEST.tag)


def gather(files: Sequence[Metadata], unwanted: Callable[[str], bool], for_extension: str = "") -> Packet:
    """All that the `files` say, the earlier winning: XMP, then IPTC, then EXIF. `unwanted` keywords are left out.

    `for_extension` is the kind of file that it describes, if the sidecar's name does not say so.
    """
    copy, present = Packet(), _KEYWORDS | _LEFT_OUT
    if for_extension:
        copy.put(FOR_EXTENSION, for_extension.upper())
    for metadata in files:
        properties = []
        if metadata.iptc or metadata.tiff:
            from fastanno.photos.metadata.mapping import ARRAYS, mapped

            properties = list(mapped(metadata))
        turns = any(name == "tiff:Orientation" for name, _ in properties)  # EXIF's is the one that counts
        for data in filter(None, metadata.xmp):
            with suppress(PhotoError):  # no manager can read it either
                packet = Packet(data)
                tags = _worth_copying(packet.values(present), bool(for_extension)) - {_ORIENTATION if turns else ""}
                copy.take(packet, tags)
                present |= tags
        for name, value in properties:
            if (tag := tag_of(name)) not in present:
                copy.put(tag, value, ARRAYS.get(name, ""))
                present.add(tag)
    for field in ACDSEE, CATEGORIES, *ECHOES:
        if field.tag in present:
            copy.remove(field, unwanted)
    return copy


def _worth_copying(values: dict[str, Value], is_short_name: bool) -> set[str]:
    """Without empty values, pictures, and the edits of an exported photo, which darktable would apply again."""
    applied = [_DARKTABLE]
    if is_short_name and str(values.get(_CAMERA_RAW + "AlreadyApplied")).lower() == "true":
        applied.append(_CAMERA_RAW)
    return {
        tag
        for tag, value in values.items()
        if any(value)
        and len(value) <= LONGEST_VALUE
        and (not tag.startswith(tuple(applied)) or tag == _DARKTABLE + "colorlabels")
    }


def install(packet: Packet, copy: Packet, *, replace: bool) -> None:
    """Put the copy into a sidecar: in place of all its other properties, or only where it has none."""
    values, old = copy.values(_KEYWORDS), packet.values(_KEYWORDS)
    digest = _digest(values)
    if replace and old != values:
        packet.discard(*old)
        old = {}
    packet.take(copy, values.keys() - old.keys())
    if packet.text(DIGEST.tag) != digest:
        packet.discard(DIGEST.tag)
        packet.put(DIGEST.tag, digest)
