"""Bringing some photos' statements up to date with their files, outside `index`: the catalogue is not changed."""

import weakref
from collections.abc import Iterable
from functools import partial

import numpy as np

from fastanno.library.pipeline.sources import ScanEntry, find_named
from fastanno.library.pipeline.tasks import in_tasks, read_photos
from fastanno.library.tracking.aliases import Aliases
from fastanno.library.tracking.tracker import Tracker
from fastanno.parallel import map_threads
from fastanno.photos.records import Failure, Found
from fastanno.store.manifest import FORMAT
from fastanno.store.snapshot import Snapshot
from fastanno.store.writer import Writer


def migrated(store: Snapshot) -> Snapshot:
    """The store in the current format, so that statements can be added to it."""
    if store.manifest.format == FORMAT:
        return store
    with Writer(store.folder) as writer:
        return writer.snapshot


class Current:
    """`ledger` gives what these photos' files say now. Nothing is saved until the caller does so."""

    def __init__(self, store: Snapshot, photos: Iterable[Found | Failure], workers: int) -> None:
        self._store, self._workers = store, workers
        catalogue = store.photos
        unchanged, aliases = np.zeros(len(catalogue), bool), Aliases(catalogue, store.folders)
        read = partial(Current._read, weakref.proxy(self))  # a cycle would keep a catalogue alive for each decision
        self._tracker = Tracker(store, store.manifest.options, unchanged, read)
        self.ledger = self._tracker.ledger
        #: Each photo under the path that the store knows it by, in the order given.
        self.photos: list[Found | Failure] = []
        self._stored: dict[str, int] = {}
        self._failures: dict[str, Failure] = {}
        unread = {}
        for found in photos:
            if (photo := catalogue.with_path(found.path)) is None and isinstance(found, Found):
                photo = catalogue.with_path((found := aliases.found(found)).path)
            self.photos.append(found)
            if photo is not None:
                self._stored[found.path] = int(catalogue.digests[photo])
            if isinstance(found, Found):
                if photo is not None and int(catalogue.stamps[photo]) == found.stamp:
                    unchanged[photo] = True
                else:
                    unread[found.path] = found
        if unread:
            self._read(list(unread.values()))
            for _ in self._tracker.settle():
                pass
        self.photos = [self._failures.get(found.path, found) for found in self.photos]

    @classmethod
    def of_paths(cls, store: Snapshot, paths: Iterable[str], workers: int) -> "Current":
        return cls(store, find_named(paths, store.manifest.options), workers)

    def _read(self, photos: list[Found]) -> None:
        task = partial(read_photos, self._store, (), keywords=True)
        for reading in map_threads(task, in_tasks(map(ScanEntry, photos)), self._workers if len(photos) > 1 else 1):
            self._failures.update((failure.path, failure) for failure in reading.failures)
            for _ in self._tracker.follow(reading):
                pass

    def picture(self, path: str) -> int | None:
        """The digest of what is at a path; or, if that cannot be read, of what the store has there."""
        return self._tracker.now.get(path, self._stored.get(path))

    def save(self) -> None:
        """Save the ledger. An edit's statements also go to its original, which the catalogue still lists.

        A further edit before the next `index` inherits from that original.
        """
        for old, heirs in self._tracker.heirs.items():
            for heir in heirs:
                self.ledger[old].merge(self.ledger[heir])
        self.ledger.save()

    def heir(self, digest: int) -> int:
        """A picture; or the edit that has just taken over its statements."""
        return self._tracker.heirs.get(digest, [digest])[0]
