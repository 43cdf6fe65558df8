"""Bringing a store's photos, rows and statements up to date with its sources, reading only what has changed."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import cast

import numpy as np

from fastanno.features.table import Feature
from fastanno.keywords.file_changes import retire_folders
from fastanno.keywords.label_changes import forget_misread
from fastanno.library.pipeline.objects import MAPPING
from fastanno.library.pipeline.rows import having
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource, ScanEntry, find_named
from fastanno.library.pipeline.tasks import in_tasks, read_photos
from fastanno.library.tracking.aliases import Aliases
from fastanno.library.tracking.labels import LabelFile, read_label_files
from fastanno.library.tracking.tracker import Outcome, Tracker
from fastanno.library.tracking.vacancies import is_gone
from fastanno.photos.records import Failure, Found
from fastanno.store.catalogue import Catalogue
from fastanno.store.writer import Writer

#: Work is committed this often, or less often if that would take over a twentieth of the time.
CHECKPOINT_SECONDS = 2.0


class Scan:
    """One pass over folders, photos and label files. `tally` counts what happened to how many photos.

    With `verify`, every file is read, even if its size and dates are as they were.
    """

    def __init__(
        self, writer: Writer, features: Sequence[Feature], run: Run, tally: Counter[str], verify: bool
    ) -> None:
        self._writer, self._features, self._run, self._tally = writer, features, run, tally
        self._store, self._before, self._options = writer.snapshot, writer.snapshot.catalogue, writer.manifest.options
        self._known = self._before.paths.index
        self._aliases = Aliases(self._before, writer.manifest.folders)
        self._whole = having(self._store, features)  # the photos that have all their rows
        self._trusted = self._whole & (not verify)  # those that need no reading if their stamps are unchanged
        self._seen, self._unchanged = np.zeros((2, len(self._before)), bool)
        self._unread: dict[str, Found] = {}
        self._tracker = Tracker(self._store, self._options, self._unchanged, self._read)
        self._changed: set[str] = set()
        self._placed: set[str] = set()  # the paths that have arrived, or hold another picture now

    def update(self, sources: Sequence[FileSource] | None, prune: bool) -> None:
        """With None, look again at all the store's folders and photos."""
        began = time.time_ns()
        self._run.progress.stage("Looking for photos")
        named = [self._aliases.folder(source.path) for source in sources or () if os.path.isdir(source.path)]
        remembered = self._writer.manifest.folders
        folders = remembered if sources is None else named
        self._writer.manifest.folders = sorted({*remembered, *named})
        walked = [FileSource(folder) for folder in folders if os.path.isdir(folder)] if sources is None else sources
        for source in sorted(walked, key=lambda source: source.labels is not None):
            self._look(source.entries(self._options))
        offline = self._look_up_others(~self._seen & (sources is None or ~self._trusted))

        if self._unread:
            self._run.progress.stage("Reading photos", len(self._unread))
            self._read(list(self._unread.values()))
            for outcome in self._tracker.settle():
                self._keep(outcome)
        self._note_gone(None if prune and not named else folders, prune)
        self._commit()
        if label_files := [self._label_file(source) for source in walked if source.labels]:
            read_label_files(label_files, self._store, self._writer.snapshot.photos, self._tracker)
            self._commit()
        if self._options.encoding != self._store.manifest.options.encoding:
            self._tracker.ledger.load(touched := self._tracker.ledger.touched)
            for digest in touched:
                forget_misread(self._tracker.ledger[digest], began)
            self._commit()
        self._count_changes()
        self._run.fail(one for one in offline if self._writer.snapshot.photos.with_path(one.path) is not None)

    def _look(self, entries: Iterable[ScanEntry]) -> None:
        """Note the files that are new or changed, or whose rows the store lacks."""
        known, stamps, trusted = self._known, self._before.stamps.data, self._trusted.data
        seen, unchanged = self._seen.data, self._unchanged.data
        failures = []
        for found, label in entries:
            photo = known[found.path]
            if isinstance(found, Failure):
                # A stored photo can be labelled while it is offline, and a download knows its picture.
                if label is None or (photo is None and label.picture is None):
                    failures.append(found)
                continue
            if photo is None:
                photo = known[(found := self._aliases.found(found)).path]
            if photo is None:
                self._unread.setdefault(found.path, found)
            elif not seen[photo]:
                seen[photo], unchanged[photo] = True, trusted[photo] and stamps[photo] == found.stamp
                if not unchanged[photo]:
                    self._unread[found.path] = found
        self._run.fail(failures)

    def _look_up_others(self, wanted: np.ndarray) -> list[Failure]:
        """Look at stored photos that no source names. Returns those that lack rows, and are offline."""
        is_folder, photos = cache(os.path.isdir), np.flatnonzero(wanted)
        paths = self._before.paths.pick(photos)
        found = find_named([path for path in paths if is_folder(path[: path.rfind(os.sep) + 1])], self._options)
        self._look(ScanEntry(one) for one in found if isinstance(one, Found))
        lacking = photos[~self._seen[photos] & ~self._whole[photos]].tolist()
        reason = "it is not there, and the store lacks its rows for a method"
        return [Failure(self._before.paths[photo], reason) for photo in lacking]

    def _read(self, photos: list[Found]) -> None:
        task = partial(read_photos, self._store, self._features, keywords=True, thumbnails=True)
        due = time.monotonic() + CHECKPOINT_SECONDS
        for reading in self._run.map(task, in_tasks(map(ScanEntry, photos), self._features)):
            decoded = np.zeros(len(reading.digests), bool)
            for key, (which, rows) in reading.fresh.items():
                self._writer.add_rows(key, reading.digests[which], rows)
                decoded |= which
            self._tally["decoded"] += int(decoded.sum())
            for outcome in self._tracker.follow(reading):
                self._keep(outcome)
            self._run.fail(reading.failures)
            self._run.progress.advance(len(reading.entries) + len(reading.failures))
            if (now := time.monotonic()) >= due:
                self._commit()
                due = now + max(CHECKPOINT_SECONDS, 20 * (time.monotonic() - now))

    def _commit(self) -> None:
        """Statements first: a file that the catalogue calls unchanged is not read again."""
        self._tracker.ledger.save()
        self._writer.commit()

    def _keep(self, outcome: Outcome) -> None:
        record, is_new_path, vacated = outcome
        self._writer.put(record)
        for path in vacated:
            self._seen[cast(int, self._known[path])] = True
            if path not in self._tracker.now:
                self._writer.remove(path)
        if vacated or is_new_path:
            self._tally["moved" if vacated else "added"] += 1
            self._placed.add(record.path)
        elif self._tracker.picture_at(record.path) != record.digest:
            self._changed.add(record.path)

    def _note_gone(self, folders: Sequence[str] | None, prune: bool) -> None:
        """Count or forget the photos that are gone from some folders, or else from anywhere."""
        sought = np.full(len(self._before), folders is None)
        for folder in folders or ():
            scope = self._before.below(os.path.join(folder, ""))
            sought[scope.start : scope.stop] = True
        gone = [photo for photo in np.flatnonzero(sought & ~self._seen).tolist() if is_gone(self._before.paths[photo])]
        self._tally["pruned" if prune else "missing"] += len(gone)
        if prune:
            self._tracker.ledger.load(self._before.digests[gone].tolist() if self._options.folder_keywords else ())
            for record in map(self._before.record, gone):
                self._writer.remove(record.path)
                if self._options.folder_keywords and len(self._before.copies(record.digest)) > 1:
                    retire_folders(self._tracker.ledger[record.digest], record.path)

    def _label_file(self, source: FileSource) -> LabelFile:
        known, now = self._known, self._tracker.now
        labels = [
            one._replace(path=self._aliases.path(one.path)) if known[one.path] is None and one.path not in now else one
            for one in source.labels or ()
        ]
        return LabelFile(MAPPING if source.path == MAPPING else os.path.realpath(source.path), labels)

    def _count_changes(self) -> None:
        """The photos that are where they were, with other pixels or other words."""
        before, after = self._before, self._writer.snapshot.catalogue
        digests = np.fromiter(self._tracker.ledger.touched, np.uint64)
        olds, news = before.with_digests(digests), after.with_digests(digests)
        changed = []
        for digest, old, new in zip(
            *(column[(olds >= 0) & (news >= 0)].tolist() for column in (digests, olds, news)), strict=True
        ):
            if _words(before, old) != _words(after, new):
                changed.append(digest)
        self._changed.update(after.paths.pick(after.all_with(np.array(changed, np.uint64))[0]))
        self._tally["changed"] += len(self._changed - self._placed)


def _words(catalogue: Catalogue, photo: int) -> list[set[str]]:
    return [set(catalogue.words_of(column, photo)) for column in (catalogue.keywords, catalogue.rejected)]
