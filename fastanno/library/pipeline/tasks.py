"""The task that opens photo files, and decodes those whose rows a store lacks."""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, compress
from typing import TYPE_CHECKING

import numpy as np

from fastanno.errors import PhotoError
from fastanno.features.table import THUMBNAIL, Feature
from fastanno.keywords.file_changes import Files, last_places
from fastanno.keywords.places import Place
from fastanno.keywords.statements import EARLIER, History
from fastanno.keywords.words import word_key
from fastanno.library.pipeline.objects import InMemory
from fastanno.library.pipeline.rows import Fresh
from fastanno.library.pipeline.sources import ScanEntry
from fastanno.parallel import spans
from fastanno.photos.disk import legacy_text
from fastanno.photos.records import Failure, Found
from fastanno.store.snapshot import Snapshot

if TYPE_CHECKING:
    from fastanno.photos.decode import Photo

_TASK_PHOTOS = 64
_LONG_RUN = 2048  # photos, after which tasks are three times as large: each has a fixed cost under the GIL
_PRETRAINED_TASK_PHOTOS = 16  # about a second of work, so the progress bar moves and stopping loses little
_TASK_BYTES = 6 << 20
#: Photos whose pixels are held at once. With more, glibc returns their memory to the system after each task,
#: and the page faults take a tenth of a small JPEG's time.
_DECODED_AT_ONCE = 8
_TURN_SECONDS = 0.0002  # for each photo: about what opening it and reading its keywords takes from the page cache
_opening = threading.Lock()


@dataclass
class Reading:
    """The photos of one task that could be read, in order, and the others."""

    entries: list[ScanEntry]
    digests: np.ndarray
    files: list[Files]  # with their keywords; empty unless those were asked for
    captures: np.ndarray  # (photos, 3), as in a Record
    slots: np.ndarray  # of the same content in the store, or -1
    fresh: Fresh
    failures: list[Failure]
    time: int  # when the task began


def _dated(found: Found, places: Sequence[Place], began: int) -> Files:
    """A photo's places, each with the date of its file."""
    dates = dict.fromkeys([place.path for place in places], found.modified)
    for path in dates if found.sidecars or found.twins else ():
        with suppress(OSError):
            dates[path] = os.stat(path).st_mtime_ns
    return Files(found.path, places, began, dates)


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


@contextmanager
def _in_turn(photos: int) -> Iterator[None]:
    """Wait until no other thread is opening files; but only briefly, so that all of them read a slow disk.

    Threads that open small files at once pass the GIL to and fro at each system call. Taking turns is quicker.
    """
    has_turn = _opening.acquire(timeout=_TURN_SECONDS * photos)
    try:
        yield
    finally:
        if has_turn:
            _opening.release()


def _decode(photos: Sequence["Photo"], lacking: dict[Feature, np.ndarray]) -> tuple[Fresh, dict[int, str]]:
    """The rows that the photos lack; and why some could not be decoded. Those are left out of the masks."""
    masks = {feature: mask.tolist() for feature, mask in lacking.items() if mask.any()}
    needed = [at for at, lacks in enumerate(map(any, zip(*masks.values(), strict=True))) if lacks]
    areas, reasons = {feature.area for feature in masks}, {}
    rows = defaultdict[Feature, list[np.ndarray]](list)
    for span in spans(len(needed), _PRETRAINED_TASK_PHOTOS if any(one.variant for one in masks) else _DECODED_AT_ONCE):
        pixels = {}
        for at in needed[span]:
            try:
                pixels[at] = photos[at].pixels_at(areas)
            except PhotoError as error:
                reasons[at] = str(error)
        for feature, mask in masks.items():
            if wanted := [sizes[feature.area] for at, sizes in pixels.items() if mask[at]]:
                rows[feature].append(feature.extract(wanted))
    return {one.key: (np.delete(lacking[one], list(reasons)), np.concatenate(rows[one])) for one in rows}, reasons


def read_photos(
    store: Snapshot, features: Sequence[Feature], entries: list[ScanEntry], *, keywords: bool, thumbnails: bool = False
) -> Reading:
    """With `thumbnails`, each photo that has to be decoded gets one too, unless the store has it."""
    from fastanno.photos.decode import open_photo
    from fastanno.photos.metadata.capture import read_capture
    from fastanno.photos.metadata.keywords import read_places

    began, failures, opened = time.time_ns(), [], []
    with _in_turn(len(entries)):
        for entry in entries:
            if isinstance(found := entry.found, Failure):
                failures.append(found)
                continue
            try:
                photo = found.photo if isinstance(found, InMemory) else open_photo(found.path)
                files = _dated(found, read_places(found, photo), began) if keywords else None
                opened.append((entry, photo, files, read_capture(photo)))
            except PhotoError as error:
                failures.append(Failure(found.path, str(error)))

    digests = np.array([photo.digest for _, photo, _, _ in opened], np.uint64)
    slots = store.slots(digests)
    lacking = {feature: store.lacks(feature.key, slots) for feature in features}
    if thumbnails:
        needed = np.any([np.zeros(len(opened), bool), *lacking.values()], axis=0)
        lacking[THUMBNAIL] = needed & store.lacks(THUMBNAIL.key, slots)
    fresh, reasons = _decode([photo for _, photo, _, _ in opened], lacking)
    failures += [Failure(opened[at][0].found.path, reason) for at, reason in reasons.items()]

    good = np.ones(len(opened), bool)
    good[list(reasons)] = False
    kept = list(compress(opened, good.tolist()))
    captures = np.array([*chain.from_iterable(one[3] for one in kept)], float).reshape(-1, 3)  # None becomes NaN
    read = [one[2] for one in kept if one[2]]
    return Reading([one[0] for one in kept], digests[good], read, captures, slots[good], fresh, failures, began)


def with_wider_folders(history: History, files: Files) -> Files:
    """A narrower source shows fewer folders. The photo keeps those of a wider one that are still on its path."""
    before, folder = last_places(history, files.path), os.path.dirname(files.path)
    earlier = [word for name in ("folder", EARLIER) if name in before for word in before[name].keywords]
    on_path = set(map(word_key, legacy_text(os.fsencode(folder)).split(os.sep)))
    shown = [word for place in files.places if place.kind == "folder" for word in place.keywords]
    words = {word_key(word): word for word in (*earlier, *shown) if word in shown or word_key(word) in on_path}
    if not words:
        return files
    place = Place("folder", folder, tuple(words[key] for key in sorted(words)), {"folder": frozenset(words)})
    return files._replace(places=[*(other for other in files.places if other.kind != "folder"), place])
