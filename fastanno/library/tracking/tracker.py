"""Which picture each file holds, where it came from, and what its files newly say."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from math import isnan
from typing import NamedTuple

import numpy as np

from fastanno.features.table import THUMBNAIL
from fastanno.keywords.file_changes import (
    Files,
    is_read,
    last_places,
    move_files,
    place_name,
    read_files,
    retire_folders,
)
from fastanno.keywords.places import Place
from fastanno.keywords.statements import History, PlaceReading
from fastanno.library.pipeline.sources import find_named
from fastanno.library.pipeline.tasks import Reading, with_wider_folders
from fastanno.library.tracking.aliases import is_same_file
from fastanno.library.tracking.edits import Edits
from fastanno.library.tracking.ledger import Ledger
from fastanno.library.tracking.vacancies import Vacancies, is_gone
from fastanno.photos.names import JPEG, extension
from fastanno.photos.records import Found
from fastanno.settings import Options
from fastanno.store.catalogue import Record
from fastanno.store.snapshot import Snapshot
from fastanno.store.statements.encoding import LEFT_BEHIND

_KEEP_DIGEST = (*JPEG, "png", "webp")  # editing their keywords never makes a new picture


class Seen(NamedTuple):
    """A file that has just been read."""

    record: Record
    files: Files
    twins: tuple[str, ...]
    thumbnail: np.ndarray | None
    occupant: int | None  # the picture that the catalogue has at this path


class Outcome(NamedTuple):
    """What the catalogue should now say."""

    record: Record
    is_new_path: bool
    vacated: tuple[str, ...] = ()  # the paths that this photo had before


class Tracker:
    """Call `follow` with each reading, and `settle` at the end: a move is known only once all is read.

    `unchanged` marks the store's photos that need no reading. `read` reads more files, and calls `follow`.
    """

    def __init__(
        self, store: Snapshot, options: Options, unchanged: np.ndarray, read: Callable[[list[Found]], None]
    ) -> None:
        self.ledger, self.edits = Ledger(store), Edits(store, unchanged)
        #: The picture at each path that has been read.
        self.now: dict[str, int] = {}
        #: The pictures that took over each one's statements.
        self.heirs = defaultdict[int, list[int]](list)
        self._catalogue, self._options, self._unchanged, self._read = store.photos, options, unchanged, read
        self._store = store
        self._arrivals = defaultdict[int, list[Seen]](list)  # by digest
        self._lookalikes: dict[str, list[int]] = {}  # of the new picture at a path
        self._gone: set[str] = set()

    def picture_at(self, path: str) -> int | None:
        """The digest that the catalogue had at a path before this run."""
        photo = self._catalogue.with_path(path) if len(self._catalogue) else None
        return None if photo is None else int(self._catalogue.digests[photo])

    @cached_property
    def _former(self) -> dict[str, int]:
        """The picture that left a sidecar behind at each path, in an earlier run."""
        store = self._store
        digests = store.statements.digests(LEFT_BEHIND) if store.manifest.has_statements else []
        readings = (
            (digest, *one) for digest, history in store.histories(digests).items() for one in history.files.items()
        )
        return {path: digest for digest, path, reading in readings if reading.vacated and reading.places}

    def _lost_capture(self, record: Record) -> bool:
        """Whether the photo at a path had a capture time, and has none now: it was stripped of its metadata."""
        photo = self._catalogue.with_path(record.path) if isnan(record.capture[0]) and len(self._catalogue) else None
        return photo is not None and not isnan(self._catalogue.captures[photo, 0])

    def follow(self, reading: Reading) -> Iterator[Outcome]:
        """The photos that stay where they were, and those that are simply new. The others wait for `settle`."""
        digests, stored = reading.digests.tolist(), (self._catalogue.with_digests(reading.digests) >= 0).tolist()
        captures = list(map(tuple, reading.captures.tolist()))
        self.ledger.load(digests)
        decoded, rows = reading.fresh.get(THUMBNAIL.key, (np.zeros(0, bool), ()))
        thumbnails = dict(zip(np.flatnonzero(decoded).tolist(), rows, strict=True))
        for at, ((found, _), digest, files) in enumerate(zip(reading.entries, digests, reading.files, strict=True)):
            assert isinstance(found, Found)
            path, has_history, thumbnail = found.path, self.ledger.has_history(digest), thumbnails.get(at)
            record, occupant = Record(path, digest, found.stamp, captures[at]), self.picture_at(path)
            self.now[path] = digest
            lookalikes = (
                [] if occupant == digest else self.edits.originals(path, digest, thumbnail, is_new=not stored[at])
            )
            twins = tuple(twin for twin in found.twins if self.picture_at(twin) is not None)
            is_new = occupant is None and not (stored[at] or has_history or lookalikes)
            is_new = is_new and not (found.sidecars and path in self._former)
            stays = occupant == digest
            if stays and has_history:  # a store that has moved with its photos has their readings under their old paths
                stays = is_read(history := self.ledger[digest], path) or not history.files
            if (stays or is_new) and not twins:
                if has_history or files.places:
                    if self._lost_capture(record):
                        files = files._replace(stripped=True)
                    self._read_files(self.ledger[digest], files, known=not is_new, foreign={})
                yield Outcome(record, is_new)
            else:
                self._lookalikes[path] = lookalikes
                self._arrivals[digest].append(Seen(record, files, twins, thumbnail, occupant))

    def _read_files(self, history: History, files: Files, *, known: bool, foreign: dict[str, PlaceReading]) -> None:
        if self._options.folder_keywords:
            files = with_wider_folders(history, files)
        read_files(history, files, self.ledger.renames, known=known, foreign=foreign)

    def _look_up_old_paths(self) -> None:
        """Learn what has become of each path of the pictures involved, reading those that have changed."""
        asked: set[int | None] = {None}
        while True:
            involved = {*self._arrivals, *(seen.occupant for group in self._arrivals.values() for seen in group)}
            involved.update(*self._lookalikes.values())
            photos = [
                photo for digest in involved - asked if digest is not None for photo in self._catalogue.copies(digest)
            ]
            asked |= involved
            stamps = {
                self._catalogue.paths[p]: int(self._catalogue.stamps[p]) for p in photos if not self._unchanged[p]
            }
            unread = [path for path in stamps if path not in self.now]
            self._gone.update(filter(is_gone, unread))
            there = find_named([path for path in unread if path not in self._gone], self._options)
            changed = [one for one in there if isinstance(one, Found) and stamps.get(one.path, one.stamp) != one.stamp]
            if not changed:
                return
            self._read(changed)

    def _has_left(self, digest: int, path: str) -> bool:
        return path in self._gone or self.now.get(path, digest) != digest

    def _paths_of(self, digest: int) -> list[str]:
        return [self._catalogue.paths[photo] for photo in self._catalogue.copies(digest)]

    def _is_found(self, digest: int) -> bool:
        """Whether some file still holds the picture."""
        return digest in self._arrivals or not all(self._has_left(digest, path) for path in self._paths_of(digest))

    def _is_edit_of_occupant(self, seen: Seen) -> bool:
        if seen.occupant is None or not self.ledger[seen.occupant]:
            return False
        return self.edits.is_edit(seen.occupant, seen.files.path, seen.record.digest, seen.thumbnail, crops=True)

    def _inherit(self, digest: int, group: list[Seen]) -> list[int]:
        """A new picture takes over the statements of one that it is an edit of, unless that is still to be found.

        A JPEG always takes over those of its RAW twin.
        """
        originals = []
        paths = self._paths_of(digest)
        for seen in group if all(self._has_left(digest, path) for path in paths) else ():
            # A known picture that takes a lookalike's name is the next frame of a burst, not an edit.
            if (
                seen.occupant is not None
                and not paths
                and not self._is_found(seen.occupant)
                and self._is_edit_of_occupant(seen)
            ):
                originals.append(seen.occupant)
            elif (
                seen.occupant is not None
                and seen.occupant not in self._arrivals
                and self.edits.is_same(seen.occupant, seen.files.path, digest, seen.thumbnail)
            ):
                originals.append(seen.occupant)  # one of several copies had its metadata edited
            else:
                originals += [old for old in self._lookalikes[seen.files.path] if not self._is_found(old)][:1]
        for old in {*originals, *(self.picture_at(twin) or 0 for seen in group for twin in seen.twins)}:
            self.ledger[digest].merge(self.ledger[old])
            self.heirs[old].append(digest)
        return originals

    def _has_other_capture_time(self, seen: Seen) -> bool:
        """Whether the camera's clock shows that this is not the photo that had its path."""
        photo = self._catalogue.with_path(seen.files.path)
        return photo is not None and abs(self._catalogue.captures[photo, 0] - seen.record.capture[0]) > 0

    def _left_behind(self, seen: Seen) -> dict[str, PlaceReading]:
        """The sidecars and captions here that an earlier picture of this path did not take along."""
        path = seen.files.path
        old = self._former.get(path) if seen.occupant is None and seen.files.places else seen.occupant
        if old is None or old == seen.record.digest:
            return {}
        if seen.occupant is not None and old not in self._arrivals and not self._has_other_capture_time(seen):
            return {}  # this may be that picture, edited past recognition
        before = last_places(self.ledger[old], path, seen.files.places)
        taken = [place.fields for other in self._arrivals.get(old, [])[:8] for place in other.files.places]
        left = {
            name: before[name]
            for place in seen.files.places
            if place.kind in ("sidecar", "caption") and place.keywords and place.fields not in taken
            if (name := place_name(path, place)) in before and before[name].fields == place.fields
        }
        return {} if left and self._is_edit_of_occupant(seen) else left

    def _stayed(self, origin: str, foreign: dict[str, dict[str, PlaceReading]]) -> list[str]:
        """The places that are still at a picture's old path, whether or not another photo has come there."""
        if origin in self.now:
            return list(foreign.get(origin, ()))
        sidecar = Place("sidecar", origin + ".xmp", (), {})
        return [place_name(origin, sidecar)] if origin in self._gone and os.path.exists(sidecar.path) else []

    def _vacancies(self, digest: int, group: list[Seen], originals: list[int]) -> tuple[Vacancies, Vacancies]:
        """The paths that a picture has left: those still in the catalogue, and those only in its history."""
        here = {seen.files.path.casefold(): seen.files.path for seen in group}
        listed = {path: old for old in (digest, *originals) for path in self._paths_of(old)}
        vacant = [
            path
            for path, old in listed.items()
            if self.now.get(path) != digest
            and (self._has_left(old, path) or is_same_file(path, here.get(path.casefold(), "")))
        ]
        readings = self.ledger[digest].files.items()
        forgotten = [
            path for path, one in readings if not one.vacated and path not in listed and self.now.get(path) != digest
        ]
        return Vacancies(vacant), Vacancies(forgotten)

    def settle(self) -> Iterator[Outcome]:
        """The photos that were moved, copied, swapped, edited or replaced."""
        self._look_up_old_paths()
        everyone = [seen for group in self._arrivals.values() for seen in group]
        self.ledger.load([*self._arrivals, *(seen.occupant for seen in everyone if seen.occupant is not None)])
        foreign = {seen.files.path: self._left_behind(seen) for seen in everyone}
        originals = {digest: self._inherit(digest, group) for digest, group in self._arrivals.items()}
        for digest, group in self._arrivals.items():
            history, (vacant, forgotten) = self.ledger[digest], self._vacancies(digest, group, originals[digest])
            # Of several copies, the one that kept its name, or else the one changed last, is the one that moved.
            for seen in sorted(
                group,
                key=lambda one: (not vacant.has_namesake(one.files.path), -max(one.files.dates.values(), default=0)),
            ):
                path = seen.files.path
                known = seen.occupant in (digest, *originals[digest]) or is_read(history, path)
                moved_from = None if seen.occupant in (digest, *originals[digest]) else vacant.take(path)
                origin = moved_from or (None if is_read(history, path) else forgotten.take(path))
                if origin and extension(origin) == extension(path):
                    known |= move_files(history, origin, seen.files, {*foreign[path], *self._stayed(origin, foreign)})
                saved_again = bool(originals[digest]) and not self._paths_of(digest) and extension(path) in _KEEP_DIGEST
                files = seen.files._replace(stripped=saved_again or self._lost_capture(seen.record))
                self._read_files(history, files, known=known, foreign=foreign[path])
                vacated = [old for old in (moved_from, *seen.twins) if old]
                yield Outcome(seen.record, seen.occupant is None, tuple(vacated))
        for seen in everyone:
            if seen.occupant not in (None, seen.record.digest) and seen.occupant in self._arrivals:
                retire_folders(self.ledger[seen.occupant], seen.files.path)
