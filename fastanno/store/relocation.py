"""Finding a store's photos after they were moved or copied together with it, as on an external disk."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import NamedTuple

import numpy as np

from fastanno.errors import PhotoError
from fastanno.files import is_store
from fastanno.store.catalogue import Catalogue

_SAMPLES = 16
_ABSENT_SHARE = 0.1  # of the photos, which may have been deleted since the last `index`; a backup lacks more


class _Move(NamedTuple):
    """From one folder to another. Both end in their system's separator."""

    old: str
    new: str

    def of(self, path: str) -> str:
        return self.new + path[len(self.old) :].replace(self.old[-1], os.sep)


def _candidates(catalogue: Catalogue, move: _Move, settled: range) -> Iterator[np.ndarray]:
    """The photos of each file or folder in `move.old` that has a namesake in `move.new`."""
    names, photos = _names(move.new), catalogue.below(move.old)
    start = photos.start
    while start < photos.stop:
        name, separator, _ = catalogue.paths[start][len(move.old) :].partition(move.old[-1])
        stop = max(catalogue.below(move.old + name + separator).stop if separator else 0, start + 1)
        if name in names and start not in settled:
            yield np.arange(start, stop)
        start = stop


def _any_is_there(catalogue: Catalogue, path_of: Callable[[str], str], photos: np.ndarray) -> bool:
    """Whether, for any of a sample of the photos, the file at `path_of` its path has its digest."""
    from fastanno.photos.decode import open_photo

    for photo in photos[:: len(photos) // _SAMPLES + 1].tolist():
        with suppress(PhotoError):
            if open_photo(path_of(catalogue.paths[photo])).digest == int(catalogue.digests[photo]):
                return True
    return False


def _names(folder: str) -> set[str]:
    with suppress(OSError, ValueError):
        return set(os.listdir(folder))
    return set()


def _came_along(catalogue: Catalogue, move: _Move, photos: np.ndarray, was_copied: bool) -> bool:
    """Whether the store travelled with these photos, rather than to a backup of them."""
    if not _any_is_there(catalogue, move.of, photos):
        return False
    listed = cache(_names)

    def is_listed(path: str) -> bool:
        folder, name = os.path.split(path)
        return name in listed(folder)

    paths = [catalogue.paths[photo] for photo in photos.tolist()]
    absent = [path for path in paths if not is_listed(move.of(path))]
    if _any_is_there(catalogue, str, photos):  # the originals are still at hand
        return was_copied and not any(map(is_listed, absent))
    return len(absent) <= _ABSENT_SHARE * len(paths)


def paths_after_move(catalogue: Catalogue, folders: list[str], home: str, now: str) -> tuple[dict[int, str], list[str]]:
    """The new paths of the photos that came along when a store written at `home` is opened at `now`; and `folders`.

    Each folder above `home` is paired with the one as far above `now`. The two may be of different systems.
    """
    old, separator = (PurePosixPath(home), "/") if home.startswith("/") else (PureWindowsPath(home), "\\")
    moved: dict[int, str] = {}
    settled, was_copied = range(0), is_store(Path(home))
    for before, after in zip(old.parents, Path(now).parents, strict=False):
        move = _Move(str(before).rstrip(separator) + separator, os.path.join(after, ""))
        if os.path.realpath(move.old) == os.path.realpath(move.new):  # also one folder under two names
            break
        groups = list(_candidates(catalogue, move, settled))
        if groups and _came_along(catalogue, move, photos := np.concatenate(groups), was_copied):
            taken = {catalogue.paths[photo] for photo in catalogue.below(move.new)}
            paths = ((photo, move.of(catalogue.paths[photo])) for photo in photos.tolist())
            moved |= {photo: path for photo, path in paths if path not in taken}
            folders = [_folder_after(catalogue, move, moved, folder) for folder in folders]
        settled = catalogue.below(move.old)
    return moved, folders


def _folder_after(catalogue: Catalogue, move: _Move, moved: dict[int, str], folder: str) -> str:
    inside = folder.rstrip(move.old[-1]) + move.old[-1]
    if inside.startswith(move.old) and any(photo in moved for photo in catalogue.below(inside)):
        return os.path.normpath(move.of(inside))
    return folder
