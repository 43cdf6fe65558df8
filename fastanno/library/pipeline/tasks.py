"""The task that opens photo files, and decodes those whose rows a store lacks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fastanno.errors import PhotoError
from fastanno.features.table import Feature
from fastanno.library.pipeline.sources import ScanEntry
from fastanno.photos.records import Failure, Found
from fastanno.store.snapshot import Snapshot

_TASK_PHOTOS = 64
_LONG_RUN = 2048  # photos, after which tasks are three times as large: each has a fixed cost under the GIL
_TASK_BYTES = 6 << 20


@dataclass
class Reading:
    """The photos of one task that could be read, in order, and the others."""

    entries: list[ScanEntry]
    digests: np.ndarray
    keywords: list[tuple[str, ...]]  # from each photo's own files
    stored: np.ndarray  # the store's photo with the same content, or -1
    fresh: dict[str, tuple[np.ndarray, np.ndarray]]  # by feature: which photos were decoded, and their rows
    failures: list[Failure]


def in_tasks(entries: Iterable[ScanEntry]) -> Iterator[list[ScanEntry]]:
    """Groups that are quick enough to share out evenly, and large enough to be worth handing over."""
    task: list[ScanEntry] = []
    size = 0
    for seen, entry in enumerate(entries):
        task.append(entry)
        size += entry.found.size if isinstance(entry.found, Found) else 0
        if len(task) >= _TASK_PHOTOS * (1 if seen < _LONG_RUN else 3) or size >= _TASK_BYTES:
            yield task
            task, size = [], 0
    if task:
        yield task


def read_photos(store: Snapshot, features: Sequence[Feature], entries: list[ScanEntry], *, keywords: bool) -> Reading:
    from fastanno.photos.decode import open_photo
    from fastanno.photos.metadata.keywords import read_keywords

    failures, opened, own = [], [], []
    for entry in entries:
        found = entry.found
        if isinstance(found, Failure):
            failures.append(found)
            continue
        try:
            photo = open_photo(found.path)
            own.append(read_keywords(found, photo) if keywords else ())
            opened.append((entry, photo))
        except PhotoError as error:
            failures.append(Failure(found.path, str(error)))

    digests = np.array([photo.digest for _, photo in opened], np.uint64)
    stored = store.catalogue.with_digests(digests)
    lacking = {feature: store.lacks(feature.key, stored) for feature in features}

    good = np.ones(len(opened), bool)
    pixels: dict[int, dict[int, np.ndarray]] = {feature.area: {} for feature in features}
    for feature, mask in lacking.items():
        decoded = pixels[feature.area]
        for at in np.flatnonzero(mask & good).tolist():
            try:
                if at not in decoded:
                    decoded[at] = opened[at][1].pixels(feature.area)
            except PhotoError as error:
                good[at] = False
                failures.append(Failure(opened[at][0].found.path, str(error)))

    fresh = {
        feature.key: (mask[good], feature.extract([pixels[feature.area][at] for at in wanted]))
        for feature, mask in lacking.items()
        if (wanted := np.flatnonzero(mask & good).tolist())
    }
    kept = np.flatnonzero(good).tolist()
    return Reading(
        [opened[at][0] for at in kept], digests[good], [own[at] for at in kept], stored[good], fresh, failures
    )
