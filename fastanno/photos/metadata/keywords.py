"""A person's keywords for a photo, from all the places where they can be."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from fastanno.errors import InputError, PhotoError
from fastanno.keywords.places import Kind, Place
from fastanno.keywords.words import is_suggestion, word_key
from fastanno.photos.decode import Photo, blaming_the_file, open_photo
from fastanno.photos.disk import file_text, read_file
from fastanno.photos.formats.containers import JPEG_START, NO_METADATA, Metadata, raw_metadata
from fastanno.photos.metadata.exif import FileSlices
from fastanno.photos.metadata.iptc import KEYWORDS, read_iptc
from fastanno.photos.metadata.junk import without_junk
from fastanno.photos.names import JPEG, RAW, extension
from fastanno.photos.records import Found
from fastanno.photos.sizes import MAX_BYTES
from fastanno.photos.tidy import tidy

if TYPE_CHECKING:
    from fastanno.photos.metadata.xmp.properties import Field


MAX_CAPTION_BYTES = 1_000_000
_JPEG_HEAD_BYTES = 1 << 17  # EXIF takes at most half of this


@blaming_the_file
def read_places(found: Found, photo: Photo | None = None) -> tuple[Place, ...]:
    """What each of a photo's files says, never fastanno's suggestions. `photo` saves reading its file again.

    Raises `PhotoError` if a sidecar cannot be parsed.
    """
    places = [
        place for file, metadata in read_all_metadata(found, photo).items() if (place := embedded_place(file, metadata))
    ]
    return (*places, *places_beside(found)) if found.sidecars or found.folder_keywords else tuple(places)


def read_all_metadata(found: Found, photo: Photo | None = None) -> dict[str, Metadata]:
    """The metadata of the photo's own file, and of each twin that can be read."""
    files = {found.path: photo.metadata if photo else _read_metadata(found.path)}
    for twin in found.twins:
        with suppress(PhotoError):  # the photo itself is readable
            files[twin] = _read_metadata(twin)
    return files


def places_beside(found: Found) -> list[Place]:
    """What a photo's sidecars, captions and folders say."""
    places = []
    for path in found.sidecars:
        if extension(path) == "txt":
            places.append(_plain_place("caption", path, _read_caption(path, found.encoding)))
        else:
            from fastanno.photos.metadata import naming
            from fastanno.photos.metadata.xmp import fields

            if not naming.is_anothers(path, packet := fields.read_sidecar(path), found):
                places.append(fields.sidecar_place(path, packet.lists()))
    if found.folder_keywords:
        places.append(_plain_place("folder", os.path.dirname(found.path), found.folder_keywords))
    return places


def _plain_place(kind: Kind, path: str, entries: Sequence[str]) -> Place:
    keywords = tidy(entries)
    return Place(kind, path, keywords, {kind: frozenset(map(word_key, keywords))})


def embedded_place(path: str, metadata: Metadata) -> Place | None:
    """What all the fields inside one file say, XMP first. None if it has no such field."""
    if metadata is NO_METADATA:
        return None
    by_field: dict[str, list[str]] = {}
    entries: list[str] = []
    for lists in embedded_lists(metadata):
        from fastanno.photos.metadata.xmp import fields

        entries += fields.listed_keywords(lists)
        for field in lists.keys() & fields.NAMES:
            by_field.setdefault(fields.NAMES[field], []).extend(lists[field])
    if metadata.iptc and (iptc := read_iptc(metadata.iptc).get(KEYWORDS)):
        by_field["iptc"] = iptc
    if metadata.windows:
        by_field["windows"] = metadata.windows.decode("utf-16-le", "ignore").split(";")
    for name in "windows", "iptc":  # Unicode first
        if name in by_field:
            by_field[name] = without_junk(by_field[name], entries)
            entries += by_field[name]
    if not by_field:
        return None
    keys = {
        name: frozenset([word_key(one) for one in texts if not is_suggestion(one)]) - {""}
        for name, texts in by_field.items()
    }
    return Place("embedded", path, tidy(entries), keys)


def embedded_lists(metadata: Metadata) -> Iterator["dict[Field, list[str]]"]:
    """The keyword fields of each of a file's XMP packets."""
    for data in metadata.xmp:
        # Most packets have no keywords, and need no parsing. One with a zero byte at its start is not UTF-8.
        if b"ubject" in data or b"TagsList" in data or b"acdsee" in data or b"\0" in data[:4]:
            from fastanno.photos.metadata.xmp.packet import Packet

            with suppress(PhotoError):  # nobody can repair it, and the other fields may be whole
                yield Packet(data).lists()


def _read_metadata(path: str) -> Metadata:
    """Of a RAW file or a JPEG, only the start is read."""
    if extension(path) in RAW:
        return raw_metadata(FileSlices(path))
    if extension(path) in JPEG:
        head = read_file(path, MAX_BYTES, _JPEG_HEAD_BYTES)
        with suppress(PhotoError):  # its metadata is longer
            if head.startswith(JPEG_START):
                return Photo(head).metadata
    return open_photo(path).metadata


def _read_caption(path: str, encoding: str | None) -> list[str]:
    """Keywords on lines of their own, between semicolons or, in a file with no semicolon, between commas."""
    try:
        text = file_text(read_file(path, MAX_CAPTION_BYTES), encoding, path)
    except (InputError, PhotoError) as error:
        raise PhotoError(f"cannot use its caption file {os.path.basename(path)}: {error}") from error
    return re.split(r"[;\r\n]" if ";" in text else r"[,\r\n]", text)
