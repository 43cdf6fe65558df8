"""A person's keywords for a photo, from all the places where they can be."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

from fastanno.errors import PhotoError
from fastanno.keywords.places import Kind, Place
from fastanno.keywords.words import is_suggestion, word_key
from fastanno.photos.decode import Photo, open_photo
from fastanno.photos.disk import file_text, read_file, reason
from fastanno.photos.formats.containers import NO_METADATA, Metadata, raw_metadata
from fastanno.photos.metadata.capture import Capture, read_capture
from fastanno.photos.metadata.iptc import LONGEST_KEYWORD, read_iptc
from fastanno.photos.names import RAW, extension
from fastanno.photos.records import Found
from fastanno.photos.tidy import tidy

if TYPE_CHECKING:
    from fastanno.photos.metadata.fields import Statement

__all__ = ["Capture", "read_capture", "read_places"]

MAX_CAPTION_BYTES = 1_000_000


def read_places(found: Found, photo: Photo | None = None) -> tuple[Place, ...]:
    """What each of a photo's files says, never fastanno's suggestions. `photo` saves reading its file again.

    Raises `PhotoError` if a sidecar cannot be parsed.
    """
    places = []
    if place := embedded_place(found.path, photo.metadata if photo else _read_metadata(found.path)):
        places.append(place)
    for twin in found.twins:
        with suppress(PhotoError):  # the photo itself is readable
            if place := embedded_place(twin, _read_metadata(twin)):
                places.append(place)
    for path in found.sidecars:
        if extension(path) == "txt":
            places.append(_plain_place("caption", path, _read_caption(path)))
        else:
            from fastanno.photos.metadata import fields

            places.append(fields.sidecar_place(path, fields.read_sidecar(path).lists()))
    if found.folder_keywords:
        places.append(_plain_place("folder", os.path.dirname(found.path), found.folder_keywords))
    return tuple(places)


def _plain_place(kind: Kind, path: str, entries: Sequence[str]) -> Place:
    keywords = tidy(entries)
    return Place(kind, path, keywords, {kind: frozenset(map(word_key, keywords))})


def embedded_place(path: str, metadata: Metadata) -> Place | None:
    """What all the fields inside one file say, XMP first. None if it has no such field."""
    if metadata is NO_METADATA:
        return None
    by_field: dict[str, list[str]] = {}
    entries: list[str] = []
    for packet in metadata.xmp:
        if b"ubject" in packet or b"TagsList" in packet:  # most packets have no keywords, and need no parsing
            from fastanno.photos.metadata import fields, xmp

            with suppress(PhotoError):  # nobody can repair it, and the other fields may be whole
                lists = xmp.Packet(packet).lists()
                entries += fields.listed_keywords(lists)
                for field in lists.keys() & fields.NAMES:
                    by_field.setdefault(fields.NAMES[field], []).extend(lists[field])
    if metadata.iptc and (iptc := read_iptc(metadata.iptc)):
        by_field["iptc"] = [keyword for keyword in iptc if not _is_cut_short(keyword, entries)]
        entries += by_field["iptc"]
    if metadata.windows:
        by_field["windows"] = metadata.windows.decode("utf-16-le", "ignore").split(";")
        entries += by_field["windows"]
    if not by_field:
        return None
    keys = {
        name: frozenset([word_key(one) for one in texts if not is_suggestion(one)]) - {""}
        for name, texts in by_field.items()
    }
    return Place("embedded", path, tidy(entries), keys)


def read_keywords(found: Found, photo: Photo | None = None) -> tuple[str, ...]:
    """A person's keywords, never fastanno's suggestions. `photo` saves reading its file again.

    Raises `PhotoError` if a sidecar cannot be parsed.
    """
    statements = []
    extras = list(found.folder_keywords)
    for path in found.sidecars:
        if extension(path) == "txt":
            extras += _read_caption(path)
        else:
            from fastanno.photos.metadata import fields

            statements.append(fields.read_statement(fields.read_sidecar(path)))
    keywords = settle(statements, found, photo) + extras
    return tidy(keywords) if keywords else ()


def settle(statements: Sequence["Statement"], found: Found, photo: Photo | None = None) -> list[str]:
    """The keywords of a photo's sidecars and, unless one of those decides, of its own files. Not yet tidy."""
    keywords: list[str] = []
    deleted: set[str] = set()
    decided = False
    for statement in statements:
        keywords += statement.keywords
        deleted |= statement.deleted
        decided |= statement.decides
    if decided:
        return keywords
    embedded = _embedded(photo.metadata if photo else _read_metadata(found.path))
    for twin in found.twins:
        with suppress(PhotoError):  # the photo itself is readable
            embedded += _embedded(_read_metadata(twin))
    if deleted:
        embedded = [keyword for keyword in tidy(embedded) if word_key(keyword) not in deleted]
    return keywords + embedded


def _embedded(metadata: Metadata) -> list[str]:
    """All the fields inside one file, XMP first."""
    keywords: list[str] = []
    if metadata is NO_METADATA:
        return keywords
    for packet in metadata.xmp:
        if b"ubject" in packet or b"TagsList" in packet:  # most packets have no keywords, and need no parsing
            from fastanno.photos.metadata import fields, xmp

            with suppress(PhotoError):  # nobody can repair it, and the other fields may be whole
                keywords += fields.listed_keywords(xmp.Packet(packet).lists())
    if metadata.iptc:
        keywords += [keyword for keyword in read_iptc(metadata.iptc) if not _is_cut_short(keyword, keywords)]
    if metadata.windows:
        keywords += metadata.windows.decode("utf-16-le", "ignore").split(";")
    return keywords


def _is_cut_short(keyword: str, whole: list[str]) -> bool:
    """Whether IPTC's limit has cut this from one of the `whole` keywords, and with it perhaps our mark."""
    return len(keyword.encode()) >= LONGEST_KEYWORD - 3 and any(one.startswith(keyword[:-3]) for one in whole)


class _FileSlices:
    """A file that is read only where it is sliced."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def __getitem__(self, span: slice) -> bytes:
        self._file.seek(span.start)
        return self._file.read(span.stop - span.start)


def _read_metadata(path: str) -> Metadata:
    if extension(path) not in RAW:
        return open_photo(path).metadata
    try:
        with open(path, "rb") as file:
            return raw_metadata(_FileSlices(file))
    except OSError as error:
        raise PhotoError(reason(error)) from error


def _read_caption(path: str) -> list[str]:
    """Keywords on lines of their own, between semicolons or, in a file with no semicolon, between commas."""
    try:
        text = file_text(read_file(path, MAX_CAPTION_BYTES))
    except PhotoError as error:
        raise PhotoError(f"cannot use its caption file {os.path.basename(path)}: {error}") from error
    return re.split(r"[;\r\n]" if ";" in text else r"[,\r\n]", text)
