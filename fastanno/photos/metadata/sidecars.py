"""Writing fastanno's suggestions into XMP sidecars, and taking them out again. No photo is ever changed.

A change is first planned, so that the caller can record what the file will say, and then applied.
"""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple

from fastanno.errors import PhotoError
from fastanno.files import discard_abandoned, replacing
from fastanno.keywords.places import Place
from fastanno.keywords.words import LEVEL, implied, leaf, word_key
from fastanno.photos.decode import blaming_the_file
from fastanno.photos.disk import read_file, reason
from fastanno.photos.folders import enclosing_library
from fastanno.photos.formats.containers import Metadata
from fastanno.photos.metadata import copying, editing, naming
from fastanno.photos.metadata.keywords import embedded_lists, embedded_place, places_beside, read_all_metadata
from fastanno.photos.metadata.xmp.fields import MAX_SIDECAR_BYTES, persons_keys, read_sidecar, sidecar_place
from fastanno.photos.metadata.xmp.packet import Packet
from fastanno.photos.metadata.xmp.properties import CREATED, DIGEST
from fastanno.photos.names import extension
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
    described: str  # the photo or its twin: a new sidecar gets its owner, and is no more readable


class _Keywords(NamedTuple):
    lists: editing.Lists
    place: Place
    suggested: dict[str, str]

    @classmethod
    def of(cls, path: str, lists: editing.Lists) -> "_Keywords":
        return cls(lists, sidecar_place(path, lists), editing.suggested(lists))


class _Sidecar:
    """One that is being edited, and what it said before."""

    def __init__(self, path: str, *, exists: bool = True) -> None:
        self.path, self.exists = path, exists
        self.packet = read_sidecar(path) if exists else Packet()
        if not exists:
            self.packet.put(CREATED.tag, "True")
        self.is_only_ours = not exists or copying.is_only_ours(self.packet)
        self._last = before = _Keywords.of(path, self.packet.lists())
        self.lists, self.place, self.suggested = before

    def now(self) -> _Keywords:
        """What it says after the edits so far. The digest of its other properties changes no keyword."""
        lists, last = self.packet.lists(), self._last
        if lists is not last.lists:
            is_same = CREATED in lists and lists | {DIGEST: []} == last.lists | {DIGEST: []}
            self._last = last._replace(lists=lists) if is_same else _Keywords.of(self.path, lists)
        return self._last

    def is_needless(self) -> bool:
        """Whether it would only repeat what the photo's other files say."""
        _, place, suggested = self.now()
        return self.is_only_ours and not suggested and persons_keys(place.keywords) == place.copied


@blaming_the_file
def plan_sidecars(
    found: Found,
    *,
    suggestions: Iterable[str] | None,
    keywords: Iterable[str],
    remove: Iterable[str],
    accepted: Sequence[str] = (),
    bulk: Sequence[str] = (),
    short_name: bool = False,
) -> list[Edit]:
    """The edits that give a photo's sidecars these `suggestions` and a person's `keywords`, and `remove` others.

    With None, the suggestions that are there stay, unless the person has decided on them. A file with no sidecar
    gets `photo.jpg.xmp` (`photo.xmp` with `short_name`), if that would say anything new. `accepted` and `bulk` are
    as in a `Verdict`.
    """
    if library := enclosing_library(found.path):
        raise PhotoError(f"no sidecar is written in {library}, which is another program's library")
    keywords, doomed = tidy(keywords), persons_keys(remove)
    files = read_all_metadata(found)
    sidecars = _sidecars(found, lambda: files)
    embedded, places = _survey(found, files, sidecars)
    if suggestions is None:
        earlier = (sidecar.suggested.items() for sidecar in sidecars)
        suggestions = [word for words in earlier for key, word in words if key not in doomed]
    suggestions = _unsaid(suggestions, keywords)
    new = naming.missing(found, [sidecar.path for sidecar in sidecars], short_name)
    sidecars += [_Sidecar(path, exists=False) for path in new if naming.described(path, found)[-1] in files]
    for sidecar in sidecars:
        wanted = editing.Wanted(
            suggestions, keywords, doomed, embedded, _said_elsewhere(sidecar, places), accepted, bulk
        )
        described = {file: files[file] for file in naming.described(sidecar.path, found) if file in files}
        hierarchical = CREATED in sidecar.lists and any(LEVEL in key for key in embedded)
        inside = (
            next((lists for one in described.values() for lists in embedded_lists(one)), {}) if hierarchical else {}
        )
        editing.write(sidecar.packet, wanted, inside)
        if described and (sidecar.is_only_ours or copying.lacks_copy(sidecar.packet)):
            _copy_metadata(sidecar, described)
    return [edit for sidecar in sidecars if (edit := _edit(sidecar, found, embedded))]


@blaming_the_file
def plan_untag(found: Found) -> list[Edit]:
    """The edits that take out what fastanno added, and delete a sidecar that was made only for that."""
    read = cache(partial(read_all_metadata, found))  # most sidecars can be cleared without opening the photo
    sidecars = _sidecars(found, read)
    embedded, places = _survey(found, read(), sidecars) if any(one.place.copied for one in sidecars) else ({}, [])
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
            if not os.access(os.path.dirname(os.path.realpath(path) if os.path.islink(path) else path), os.W_OK):
                raise PhotoError("its folder is read-only")
            if dry_run:
                return
            if edit.new is None:
                os.remove(path)
            else:
                with replacing(path, like=edit.described) as file:
                    file.write(edit.new)
    except (OSError, PhotoError) as error:
        cause = reason(error) if isinstance(error, OSError) else error
        raise PhotoError(f"cannot write its sidecar {os.path.basename(path)}: {cause}") from error


def clear_leftovers(photos: Iterable[str]) -> None:
    """Delete the temporary files that a killed run has left beside these photos."""
    for folder in set(map(os.path.dirname, photos)):
        discard_abandoned(folder)


def _sidecars(found: Found, read: Callable[[], dict[str, Metadata]]) -> list[_Sidecar]:
    sidecars = list(map(_Sidecar, naming.existing(found)))
    for sidecar in sidecars:
        sidecar.is_only_ours = sidecar.is_only_ours and not copying.is_last_copy(
            sidecar.packet, lambda: read().values()
        )
    return [sidecar for sidecar in sidecars if not naming.is_anothers(sidecar.path, sidecar.packet, found)]


def _survey(found: Found, files: dict[str, Metadata], sidecars: list[_Sidecar]) -> tuple[dict[str, str], list[Place]]:
    """The keywords inside the photo's own files by their keys, and all its places."""
    places = [place for file, metadata in files.items() if (place := embedded_place(file, metadata))]
    embedded = {word_key(word): word for place in places for word in place.keywords}
    captions = tuple(path for path in found.sidecars if extension(path) == "txt")
    places += places_beside(found._replace(sidecars=captions))
    return embedded, [*places, *(sidecar.place for sidecar in sidecars)]


def _copy_metadata(sidecar: _Sidecar, files: dict[str, Metadata]) -> None:
    kind = extension(next(iter(files))) if naming.is_short(sidecar.path) else ""
    # A photo with no metadata needs no copy, unless an earlier one is to be replaced or its kind to be noted.
    needs_copy = not copying.are_bare(files.values()) or DIGEST in sidecar.lists or kind
    if needs_copy and not sidecar.is_needless():
        needed = editing.spellings(persons_keys(sidecar.now().place.keywords), flat=True)
        copy = copying.gather(list(files.values()), lambda entry: word_key(entry) not in needed, kind)
        copying.install(sidecar.packet, copy, replace=sidecar.is_only_ours)


def _said_elsewhere(sidecar: _Sidecar, places: list[Place]) -> frozenset[str]:
    others = (persons_keys(place.keywords) - place.copied for place in places if place.path != sidecar.path)
    return frozenset().union(*others)


def _edit(sidecar: _Sidecar, found: Found, embedded: dict[str, str]) -> Edit | None:
    before, earlier, (lists, after, later) = sidecar.place, sidecar.suggested, sidecar.now()
    had, has = persons_keys(before.keywords), persons_keys(after.keywords)
    is_needless = sidecar.is_needless()
    if (is_needless and not sidecar.exists) or (not is_needless and lists == sidecar.lists):
        return None
    added = [word for word in after.keywords if word_key(word) not in after.copied | had]
    added += [word for key, word in later.items() if key not in earlier]
    kept = {*later, *(has - had)}
    removed = [word for key, word in earlier.items() if key not in kept]
    gone = [word for word in before.keywords if word_key(word) not in has]
    hidden = [word for key, word in embedded.items() if key in after.copied - before.copied - has - had]
    removed += [word for word in gone if word_key(word) not in before.copied - after.copied]
    removed += [] if before.replaces else hidden
    if not added and not removed:
        added, removed = [word for word in after.keywords if word_key(word) not in had], gone
    old = sidecar.packet.data if sidecar.exists else None
    place, new = (None, None) if is_needless else (after, sidecar.packet.to_bytes())
    return Edit(
        sidecar.path,
        tuple(added),
        tuple(removed),
        place,
        old,
        new,
        found.path,
        naming.described(sidecar.path, found)[-1],
    )


def _unsaid(keywords: Iterable[str], persons: Sequence[str]) -> list[str]:
    """Each keyword that neither a person's nor the others already say, in full or by its last level."""
    given = set(map(word_key, persons))
    said = given | implied(given)
    return [one for one in tidy(keywords) if word_key(one) not in said and leaf(word_key(one)) not in given]
