"""Bringing a store's photos and rows up to date with its sources, reading only what has changed."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from fastanno.features.table import Feature
from fastanno.library.pipeline.batches import having
from fastanno.library.pipeline.revise import folder_keywords_of, has_labels, union, with_label, with_own
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource, ScanEntry
from fastanno.library.pipeline.tasks import Reading, in_tasks, read_photos
from fastanno.photos.find import find_listed
from fastanno.photos.records import Failure, Found, Label
from fastanno.store.catalogue import Record
from fastanno.store.writer import Writer

#: Work is committed this often, or less often if that would take over a twentieth of the time.
CHECKPOINT_SECONDS = 2.0


class Scan:
    """One pass over folders, photos and label files. `tally` counts what happened to how many photos."""

    def __init__(self, writer: Writer, features: Sequence[Feature], run: Run, tally: Counter[str]) -> None:
        self._writer, self._features, self._run, self._tally = writer, features, run, tally
        self._store, self._before = writer.snapshot, writer.snapshot.catalogue
        self._known = dict(zip(self._before.paths.tolist(), range(len(self._before)), strict=True))
        self._whole = having(self._store, features)
        self._seen = bytearray(len(self._before))
        self._labels: dict[str, Label] = {}
        self._unnamed: set[str] = set()  # read only for the rows that they lack
        self._vanished: dict[int, list[int]] = {}  # by digest
        self._displaced: list[int] = []  # the photos whose content has left its path
        self._exchanged: list[tuple[Found, int, tuple[str, ...]]] = []  # paths that took another's content

    def update(self, sources: Sequence[FileSource], prune: bool) -> None:
        self._run.progress.stage("Looking for photos")
        for label in (label for source in sources for label in source.labels or ()):
            if earlier := self._labels.get(label.path):
                keywords, rejected = (union(earlier.keywords, label.keywords), union(earlier.rejected, label.rejected))
                label = label._replace(keywords=keywords, rejected=rejected)
            self._labels[label.path] = label
        unread = self._unread(sources)
        self._relabel(unread)
        offline = self._add_incomplete(unread)
        self._read(list(unread.values()))

        folders = [source.path for source in sources if os.path.isdir(source.path)]
        scopes = [self._before.below(os.path.join(folder, "")) for folder in folders]
        for photo in self._gone((scopes or [range(len(self._before))]) if prune else scopes):
            self._tally["pruned" if prune else "missing"] += 1
            if prune:
                self._writer.remove(self._before.paths[photo])
                self._displaced.append(photo)
        self._pass_on_labels()
        if unread or self._labels or self._tally:
            self._writer.commit()
        self._run.fail(
            failure for failure in offline if self._writer.snapshot.catalogue.with_path(failure.path) is not None
        )

    def _unread(self, sources: Sequence[FileSource]) -> dict[str, ScanEntry]:
        """The files that are new or changed, or whose rows the store lacks."""
        known, seen, stamps, whole = self._known, self._seen, self._before.stamps.data, self._whole.data
        unread: dict[str, ScanEntry] = {}
        for source in sorted(sources, key=lambda source: source.labels is not None):
            for found, label in source.entries(self._writer.manifest.options):
                photo = known.get(found.path)
                if isinstance(found, Failure):
                    if photo is None or label is None:  # a stored photo can be labelled while it is offline
                        self._run.fail([found])
                elif photo is None:
                    unread.setdefault(found.path, ScanEntry(found))
                elif not seen[photo]:
                    seen[photo] = True
                    if stamps[photo] != found.stamp or not whole[photo]:
                        unread[found.path] = ScanEntry(found)
        return unread

    def _relabel(self, unread: dict[str, ScanEntry]) -> None:
        """Give the stored photos that need no reading their labels."""
        for path, label in self._labels.items():
            if path in self._known and path not in unread:
                before = self._before.record(self._known[path])
                self._put(with_label(before, label.keywords, label.rejected), before)

    def _put(self, record: Record, before: Record | None) -> None:
        if record != before:
            self._writer.put(record)
        if before is None:
            self._tally["added"] += 1
        elif record.path != before.path:
            self._tally["moved"] += 1
        elif (record.digest, {*record.keywords}, record.rejected) != (
            before.digest,
            {*before.keywords},
            before.rejected,
        ):
            self._tally["changed"] += 1

    def _add_incomplete(self, unread: dict[str, ScanEntry]) -> list[Failure]:
        """Add the stored photos that lack rows though no source names them; return those that are offline."""
        paths = [self._before.paths[photo] for photo in np.flatnonzero(~self._whole).tolist() if not self._seen[photo]]
        offline = []
        for found in find_listed(paths):
            if isinstance(found, Failure):
                offline.append(Failure(found.path, f"{found.reason}, and the store lacks its rows for a method"))
            else:
                unread[found.path] = ScanEntry(found)
                self._unnamed.add(found.path)
        return offline

    def _read(self, entries: list[ScanEntry]) -> None:
        if not entries:
            return
        self._run.progress.stage("Reading photos", len(entries))
        task = partial(read_photos, self._store, self._features, keywords=True)
        due = time.monotonic() + CHECKPOINT_SECONDS
        for reading in self._run.map(task, in_tasks(entries)):
            self._keep(reading)
            self._run.fail(reading.failures)
            self._run.progress.advance(len(reading.entries) + len(reading.failures))
            if (now := time.monotonic()) >= due:
                self._writer.commit()
                due = now + max(CHECKPOINT_SECONDS, 20 * (time.monotonic() - now))
        for found, digest, own in self._exchanged:  # all in one commit: half a swap would lose keywords
            self._record(found, digest, own, stored=True)

    def _keep(self, reading: Reading) -> None:
        decoded = np.zeros(len(reading.digests), bool)
        for key, (which, rows) in reading.fresh.items():
            self._writer.add_rows(key, reading.digests[which], rows)
            decoded |= which
        self._tally["decoded"] += int(decoded.sum())
        for (found, _), digest, own, stored in zip(
            reading.entries, reading.digests.tolist(), reading.keywords, reading.stored.tolist(), strict=True
        ):
            assert isinstance(found, Found)
            photo = self._known.get(found.path)
            if stored >= 0 and photo is not None and int(self._before.digests[photo]) != digest:
                self._exchanged.append((found, digest, own))
            else:
                self._record(found, digest, own, stored >= 0)

    def _record(self, found: Found, digest: int, own: tuple[str, ...], stored: bool) -> None:
        before = self._earlier(found, digest, stored)
        if before is None:
            record = Record(found.path, digest, found.stamp, own, own)
        elif found.path in self._unnamed:  # without its source, its folder keywords are not known
            record = before._replace(path=found.path, digest=digest)
        else:
            record = before._replace(path=found.path, digest=digest, stamp=found.stamp)
            if self._writer.manifest.options.get("folder_keywords"):  # a narrower source shows fewer folders
                own = union(own, folder_keywords_of(record))
            record = with_own(record, own)
        label = self._labels.get(found.path)
        if not label and before and before.path in self._labels and not os.path.exists(before.path):
            label = self._labels[before.path]  # written before the photo was moved
        if label:
            record = with_label(record, label.keywords, label.rejected)
        self._put(record, before)

    def _earlier(self, found: Found, digest: int, stored: bool) -> Record | None:
        """The record that this file continues: its own, or that of the file that it was before a move."""
        photo = self._known.get(found.path)
        if photo is not None and int(self._before.digests[photo]) == digest:
            return self._before.record(photo)
        if photo is not None:
            self._displaced.append(photo)
        origins = [self._known[twin] for twin in found.twins if twin in self._known]
        if stored and (vanished := self._vanished_copies(digest)):
            name = os.path.basename(found.path)
            origins.insert(0, max(vanished, key=lambda copy: os.path.basename(self._before.paths[copy]) == name))
            vanished.remove(origins[0])
        for origin in origins:
            self._seen[origin] = True
            self._writer.remove(self._before.paths[origin])
        if not origins and photo is not None and stored and (copies := self._before.copies(digest)):
            photo = copies[0]  # two photos swapped their names
        photo = origins[0] if origins else photo
        return None if photo is None else self._before.record(photo)

    def _pass_on_labels(self) -> None:
        """The labels of content that has left a path go to a copy without any.

        That copy is the photo itself, if it was renamed in a chain, or copied and only later deleted.
        """
        labelled = list(filter(has_labels, map(self._before.record, self._displaced)))
        holders = self._writer.holders([record.digest for record in labelled]) if labelled else {}
        for before in labelled:
            copies = holders[before.digest]
            if copies and not any(map(has_labels, copies)):
                heir = before._replace(path=copies[0].path, stamp=copies[0].stamp)
                self._writer.put(with_own(heir, copies[0].own))

    def _vanished_copies(self, digest: int) -> list[int]:
        if digest not in self._vanished:
            self._vanished[digest] = [copy for copy in self._before.copies(digest) if self._is_gone(copy)]
        return self._vanished[digest]

    def _is_gone(self, photo: int) -> bool:
        """A file that cannot be looked at, for lack of permission or of a network, is not gone."""
        try:
            if not self._seen[photo]:
                os.stat(self._before.paths[photo])
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)
        return False

    def _gone(self, scopes: Sequence[range]) -> list[int]:
        unseen = np.zeros(len(self._before), bool)
        for scope in scopes:
            unseen[scope.start : scope.stop] = True
        return list(filter(self._is_gone, np.flatnonzero(unseen & ~np.frombuffer(self._seen, bool)).tolist()))
