"""The task that opens photo files, and decodes those whose rows a store lacks."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from math import nan

import numpy as np

from fastanno.errors import PhotoError
from fastanno.features.table import THUMBNAIL, Feature
from fastanno.keywords.file_changes import Files
from fastanno.keywords.places import Place
from fastanno.library.pipeline.objects import InMemory
from fastanno.library.pipeline.rows import Fresh
from fastanno.library.pipeline.sources import ScanEntry
from fastanno.photos.records import Failure, Found
from fastanno.store.snapshot import Snapshot

_TASK_PHOTOS = 64
_LONG_RUN = 2048  # photos, after which tasks are three times as large: each has a fixed cost under the GIL
_PRETRAINED_TASK_PHOTOS = 16  # seconds of work: the progress bar moves, and stopping loses little
_TASK_BYTES = 6 << 20


@dataclass
class Reading:
    """The photos of one task that could be read, in order, and the others."""

    entries: list[ScanEntry]
    digests: np.ndarray
    places: list[tuple[Place, ...]]  # with their keywords; empty unless asked for
    captures: list[tuple[float, float, float]]
    slots: np.ndarray  # of the same content in the store, or -1
    fresh: Fresh
    failures: list[Failure]
    time: int  # when the task began

    def files(self, at: int) -> Files:
        found = self.entries[at].found
        assert isinstance(found, Found)
        dates = dict.fromkeys([place.path for place in self.places[at]], found.modified)
        for path in dates if found.sidecars or found.twins else ():
            with suppress(OSError):
                dates[path] = os.stat(path).st_mtime_ns
        return Files(found.path, self.places[at], self.time, dates)


def in_tasks(entries: Iterable[ScanEntry], features: Iterable[Feature] = ()) -> Iterator[list[ScanEntry]]:
    """Groups that are quick enough to share out evenly, and large enough to be worth handing over."""
    task: list[ScanEntry] = []
    size, slow = 0, any(feature.variant for feature in features)
    for seen, entry in enumerate(entries):
        task.append(entry)
        size += entry.found.size if isinstance(entry.found, Found) else 0
        most = _PRETRAINED_TASK_PHOTOS if slow else _TASK_PHOTOS * (1 if seen < _LONG_RUN else 3)
        if len(task) >= most or size >= _TASK_BYTES:
            yield task
            task, size = [], 0
    if task:
        yield task


def read_photos(
    store: Snapshot, features: Sequence[Feature], entries: list[ScanEntry], *, keywords: bool, thumbnails: bool = False
) -> Reading:
    """With `thumbnails`, each photo that has to be decoded gets one too, unless the store has it."""
    from fastanno.photos.decode import blaming_the_file, open_photo
    from fastanno.photos.metadata.keywords import read_capture, read_places

    places_of, capture_of = blaming_the_file(read_places), blaming_the_file(read_capture)
    began, failures, opened = time.time_ns(), [], []
    for entry in entries:
        if isinstance(found := entry.found, Failure):
            failures.append(found)
            continue
        try:
            photo = found.photo if isinstance(found, InMemory) else open_photo(found.path)
            opened.append((entry, photo, places_of(found, photo) if keywords else (), capture_of(photo)))
        except PhotoError as error:
            failures.append(Failure(found.path, str(error)))

    digests = np.array([photo.digest for _, photo, _, _ in opened], np.uint64)
    slots = store.slots(digests)
    lacking = {feature: store.lacks(feature.key, slots) for feature in features}
    needed = np.any([np.zeros(len(opened), bool), *lacking.values()], axis=0)
    if thumbnails:
        lacking[THUMBNAIL] = needed & store.lacks(THUMBNAIL.key, slots)

    good, pixels = np.ones(len(opened), bool), {}
    areas = {feature.area for feature, mask in lacking.items() if mask.any()}
    for at in np.flatnonzero(needed).tolist():
        try:
            pixels[at] = opened[at][1].pixels_at(areas)
        except PhotoError as error:
            good[at] = False
            failures.append(Failure(opened[at][0].found.path, str(error)))

    fresh = {
        feature.key: (mask[good], feature.extract([pixels[at][feature.area] for at in wanted]))
        for feature, mask in lacking.items()
        if (wanted := np.flatnonzero(mask & good).tolist())
    }
    kept = list(compress(opened, good))
    captures = [(nan if t is None else t, nan if y is None else y, nan if x is None else x) for *_, (t, y, x) in kept]
    places = [one[2] for one in kept]
    return Reading([one[0] for one in kept], digests[good], places, captures, slots[good], fresh, failures, began)
