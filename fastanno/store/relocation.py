"""Finding a store's photos after they were moved or copied together with it, as on an external disk."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

import numpy as np

from fastanno.errors import PhotoError
from fastanno.store.catalogue import Catalogue

_SAMPLES = 16


class _Move(NamedTuple):
    """From one folder to another. Both end in their system's separator."""

    old: str
    new: str

    def of(self, path: str) -> str:
        return self.new + path[len(self.old) :].replace(self.old[-1], os.sep)


def _candidates(catalogue: Catalogue, move: _Move, settled: range) -> Iterator[np.ndarray]:
    """The photos of each file or folder in `move.old` that has a namesake in `move.new`."""
    names: set[str] = set()
    with suppress(OSError):
        names = set(os.listdir(move.new))
    photos = catalogue.below(move.old)
    start = photos.start
    while start < photos.stop:
        name, separator, _ = catalogue.paths[start][len(move.old) :].partition(move.old[-1])
        stop = max(catalogue.below(move.old + name + separator).stop if separator else 0, start + 1)
        if name in names and start not in settled:
            yield np.arange(start, stop)
        start = stop


def _any_is_there(catalogue: Catalogue, move: _Move, photos: np.ndarray) -> bool:
    """Whether one of a sample finds its own content at its new path. Names alone would mislead."""
    from fastanno.photos.decode import open_photo

    for photo in photos[:: len(photos) // _SAMPLES + 1].tolist():
        with suppress(PhotoError):
            if open_photo(move.of(catalogue.paths[photo])).digest == int(catalogue.digests[photo]):
                return True
    return False


def paths_after_move(catalogue: Catalogue, home: str, now: str) -> dict[int, str]:
    """The new paths of the photos that came along, when a store written at `home` is opened at `now`.

    Each folder above `home` is paired with the one as far above `now`. The two may be of different systems.
    """
    old, separator = (PurePosixPath(home), "/") if home.startswith("/") else (PureWindowsPath(home), "\\")
    moved: dict[int, str] = {}
    settled = range(0)
    for before, after in zip(old.parents, Path(now).parents, strict=False):
        move = _Move(str(before).rstrip(separator) + separator, os.path.join(after, ""))
        if os.path.realpath(move.old) == os.path.realpath(move.new):  # also one folder under two names
            break
        groups = list(_candidates(catalogue, move, settled))
        if groups and _any_is_there(catalogue, move, photos := np.concatenate(groups)):
            taken = {catalogue.paths[photo] for photo in catalogue.below(move.new)}
            paths = ((photo, move.of(catalogue.paths[photo])) for photo in photos.tolist())
            moved |= {photo: path for photo, path in paths if path not in taken}
        settled = catalogue.below(move.old)
    return moved
