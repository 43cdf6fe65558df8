"""Writing fastanno's suggestions into XMP sidecars, and taking them out again. No photo is ever changed.

A change is first planned, so that the caller can record what the file will say, and then applied.
"""

import os
import threading
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fastanno.errors import PhotoError
from fastanno.files import replacing
from fastanno.keywords.places import Place
from fastanno.keywords.words import implied, leaf, word_key
from fastanno.photos.disk import read_file, reason
from fastanno.photos.folders import enclosing_library
from fastanno.photos.metadata import editing
from fastanno.photos.metadata.fields import MAX_SIDECAR_BYTES, keys_of, read_sidecar, sidecar_place
from fastanno.photos.metadata.keywords import read_places
from fastanno.photos.metadata.old_sidecars import Change as Change
from fastanno.photos.metadata.old_sidecars import remove_keywords as remove_keywords
from fastanno.photos.metadata.old_sidecars import write_keywords as write_keywords
from fastanno.photos.metadata.xmp import NEW_SIDECAR, Packet
from fastanno.photos.names import extension, is_photo_name, stronger_namesakes
from fastanno.photos.records import Found
from fastanno.photos.tidy import tidy

_LOCKS = [threading.Lock() for _ in range(256)]


class Edit(NamedTuple):
    """A planned change of one sidecar."""

    sidecar: str
    added: tuple[str, ...]  # a person's words and suggestions; failing those, keywords that had to be carried
    removed: tuple[str, ...]
    place: Place | None  # what reading it will give afterwards; None if it is deleted
    old: bytes | None  # the file as it was read; None if there was none
    new: bytes | None
    photo: str


class _Sidecar:
    """One that is being edited, and what it said before."""

    def __init__(self, path: str, exists: bool = True) -> None:
        self.path, self.exists = path, exists
        self.packet = read_sidecar(path) if exists else Packet(NEW_SIDECAR)
        self.lists = self.packet.lists()
        self.place = sidecar_place(path, self.lists)


def plan_sidecars(
    found: Found,
    *,
    suggestions: Iterable[str],
    keywords: Iterable[str],
    remove: Iterable[str],
    short_name: bool = False,
) -> list[Edit]:
    """The edits that give a photo's sidecars these `suggestions` and a person's `keywords`, and `remove` others.

    A photo with no sidecar gets `photo.jpg.xmp` (`photo.xmp` with `short_name`), if that would say anything new.
    """
    if library := enclosing_library(found.path):
        raise PhotoError(f"no sidecar is written in {library}, which is another program's library")
    keywords = tidy(keywords)
    sidecars = [_Sidecar(path) for path in _existing(found)]
    embedded, places = _survey(found, sidecars)
    if not sidecars:
        sidecars.append(
            _Sidecar(_short_name(found) if short_name and _owns_stem(found) else found.path + ".xmp", False)
        )
    suggestions, doomed = _unsaid(suggestions, keywords), keys_of(remove)
    for sidecar in sidecars:
        wanted = editing.Wanted(suggestions, keywords, doomed, embedded, _said_elsewhere(sidecar, places))
        editing.write(sidecar.packet, wanted)
    return [edit for sidecar in sidecars if (edit := _edit(sidecar, found, embedded))]


def plan_untag(found: Found) -> list[Edit]:
    """The edits that take out what fastanno added, and delete a sidecar that was made only for that."""
    sidecars = [_Sidecar(path) for path in _existing(found)]
    embedded, places = _survey(found, sidecars) if any(one.place.copied for one in sidecars) else ({}, [])
    for sidecar in sidecars:
        editing.undo(sidecar.packet, embedded, _said_elsewhere(sidecar, places))
    return [edit for sidecar in sidecars if (edit := _edit(sidecar, found, embedded))]


def apply(edit: Edit, *, dry_run: bool = False) -> None:
    """Make the change. Raises `PhotoError` if it cannot be made, or if the file has changed since it was planned."""
    path = edit.sidecar
    try:
        with _LOCKS[hash(path) % len(_LOCKS)]:
            if (read_file(path, MAX_SIDECAR_BYTES) if os.path.lexists(path) else None) != edit.old:
                raise PhotoError("another program has just changed it; try again")
            # Replacing needs only the folder's permission, but a person who protects a file means it.
            if edit.old is not None and not os.access(path, os.W_OK):
                raise PhotoError("it is read-only")
            if not os.access(os.path.dirname(os.path.realpath(path)), os.W_OK):
                raise PhotoError("its folder is read-only")
            if dry_run:
                return
            if edit.new is None:
                os.remove(path)
            else:
                with replacing(path) as temporary:
                    temporary.write_bytes(edit.new)
    except (OSError, PhotoError) as error:
        cause = reason(error) if isinstance(error, OSError) else error
        raise PhotoError(f"cannot write its sidecar {os.path.basename(path)}: {cause}") from error


def _survey(found: Found, sidecars: list[_Sidecar]) -> tuple[dict[str, str], list[Place]]:
    """The keywords inside the photo by their keys, and all its places."""
    places = read_places(found._replace(sidecars=tuple(path for path in found.sidecars if extension(path) == "txt")))
    embedded = {word_key(word): word for place in places if place.kind == "embedded" for word in place.keywords}
    return embedded, [*places, *(sidecar.place for sidecar in sidecars)]


def _said_elsewhere(sidecar: _Sidecar, places: list[Place]) -> frozenset[str]:
    others = (keys_of(place.keywords) - place.copied for place in places if place.path != sidecar.path)
    return frozenset().union(*others)


def _edit(sidecar: _Sidecar, found: Found, embedded: dict[str, str]) -> Edit | None:
    lists = sidecar.packet.lists()
    before, after = sidecar.place, sidecar_place(sidecar.path, lists)
    earlier, later = editing.suggested(sidecar.lists), editing.suggested(lists)
    had, has = keys_of(before.keywords), keys_of(after.keywords)
    is_needless = not later and has == after.copied and sidecar.packet.is_only_ours()
    if not sidecar.exists if is_needless else lists == sidecar.lists:
        return None
    added = [word for word in after.keywords if word_key(word) not in after.copied | had]
    added += [word for key, word in later.items() if key not in earlier]
    kept = {*later, *implied(earlier), *(has - had)}
    removed = [word for key, word in earlier.items() if key not in kept]
    gone = [word for word in before.keywords if word_key(word) not in has]
    hidden = [word for key, word in embedded.items() if key in after.copied - before.copied - has - had]
    removed += [word for word in gone if word_key(word) not in before.copied - after.copied] + hidden
    if not added and not removed:
        added, removed = [word for word in after.keywords if word_key(word) not in had], gone
    old = sidecar.packet.data if sidecar.exists else None
    place, new = (None, None) if is_needless else (after, sidecar.packet.to_bytes())
    return Edit(sidecar.path, tuple(added), tuple(removed), place, old, new, found.path)


def _short_name(found: Found) -> str:
    return os.path.splitext(found.path)[0] + ".xmp"


def _owns_stem(found: Found) -> bool:
    """Whether `photo.xmp` is this photo's, and not that of another with the same stem."""
    if is_photo_name(os.path.splitext(found.path)[0]):  # `a.nef.xmp` is not `a.nef.jpg`'s
        return False
    return not any(os.path.exists(path) for path in stronger_namesakes(found.path) if path not in found.twins)


def _existing(found: Found) -> list[str]:
    """The photo's XMP sidecars, including one that has appeared since it was found."""
    known = [path for path in found.sidecars if extension(path) == "xmp" and os.path.lexists(path)]
    if known:
        return known
    if os.path.lexists(found.path + ".xmp"):
        return [found.path + ".xmp"]
    return [_short_name(found)] if os.path.lexists(_short_name(found)) and _owns_stem(found) else []


def _unsaid(keywords: Iterable[str], persons: Sequence[str]) -> list[str]:
    """Each keyword that neither a person's nor the others already say, in full or by its last level."""
    given = set(map(word_key, persons))
    said = given | implied(given)
    return [one for one in tidy(keywords) if word_key(one) not in said and leaf(word_key(one)) not in given]
