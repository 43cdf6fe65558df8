"""What a SOURCE stands for: photo files, each perhaps with a label, images in memory, or the photos of a store."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count, groupby, repeat
from pathlib import Path
from typing import Any, NamedTuple

from fastanno.errors import InputError
from fastanno.files import is_store
from fastanno.library.pipeline.objects import MAPPING, each_source, is_path, is_pixels, labels_of, pictures_in
from fastanno.photos.find import find_listed, find_photos
from fastanno.photos.labels.reader import is_label_name, read_labels
from fastanno.photos.names import is_photo_name
from fastanno.photos.records import Failure, Found, Label
from fastanno.settings import Options
from fastanno.store.snapshot import Snapshot
from fastanno.tuples import maker

Source = str | os.PathLike[str]
NEEDS_FILES = (
    "an image or array in memory has no file, so it cannot be indexed, evaluated, reviewed or given a sidecar. "
    "Save it, and name the file. Only annotate, similar, features and probabilities take it as it is"
)
_MANY_PHOTOS = 50  # from here on, listing their folders is quicker than asking after each one's sidecars


class ScanEntry(NamedTuple):
    """A photo on disk or why it is not there, and what a label file says of it."""

    found: Found | Failure
    label: Label | None = None


def find_named(paths: Iterable[str], options: Options) -> Iterator[Found | Failure]:
    return find_listed(paths, captions=bool(options.captions), encoding=options.encoding)


@dataclass(frozen=True)
class FileSource:
    """A folder, a photo, a label file or mapping, images in memory, or many photos of which `path` is the first."""

    path: str
    labels: list[Label] | None = None
    photos: list[str] | None = None
    images: list[Found | Failure] | None = None

    def entries(self, options: Options) -> Iterator[ScanEntry]:
        """Its photos, with keywords looked for where a store's `options` say."""
        if self.images is not None:
            return map(ScanEntry, self.images)
        if self.photos:
            return map(ScanEntry, find_named(self.photos, options))
        if self.labels is not None:
            return map(self._labelled, find_named([label.path for label in self.labels], options), self.labels)
        folders, captions = bool(options.folder_keywords), bool(options.captions)
        found = find_photos(self.path, folder_keywords=folders, captions=captions, encoding=options.encoding)
        return map(maker(ScanEntry), zip(found, repeat(None)))

    def _labelled(self, found: Found | Failure, label: Label) -> ScanEntry:
        if isinstance(found, Failure):
            place = f"{shown(self.path)}, line {label.line}; paths are relative to the label file"
            if self.path == MAPPING:
                place = f"entry {label.line} of the labels; paths are relative to the current folder"
            found = Failure(found.path, f"{found.reason} ({place})")
        return ScanEntry(found, label)


def _open(source: Source, encoding: str | None) -> FileSource | Snapshot:
    if not os.fspath(source):
        raise InputError("a source is empty: name a photo, a folder, a label file or a store")
    path = Path(os.path.abspath(os.path.expanduser(source)))
    if not os.path.exists(path):
        raise InputError(f"{source}: there is no such file or folder")
    if is_store(path):
        return Snapshot.open(Path(shown(str(path))))
    if path.is_dir() or is_photo_name(path.name):
        return FileSource(str(path))
    if is_label_name(path.name):
        return FileSource(str(path), read_labels(os.path.expanduser(source), encoding))
    raise InputError(f"{source} is not a photo, a folder, a label file (.csv, .tsv, .jsonl) or a store")


def _open_paths(paths: Iterable[Source], encoding: str | None) -> Iterator[FileSource | Snapshot]:
    for are_photos, group in groupby(paths, lambda source: is_photo_name(os.fspath(source)) and os.path.isfile(source)):
        run = list(group)
        if are_photos and len(run) >= _MANY_PHOTOS:
            photos = list(map(os.path.abspath, run))
            yield FileSource(photos[0], photos=photos)
        else:
            yield from (_open(source, encoding) for source in run)


def open_sources(
    sources: Iterable[Any], encoding: str | None = None, *, images: bool = False
) -> list[FileSource | Snapshot]:
    """Check every source and read the labels, before any work begins. `images` allows photos that have no file."""
    opened: list[FileSource | Snapshot] = []
    mappings, numbers, labels = list[Any](), count(), list[Label]()
    for are_paths, group in groupby(each_source(sources), is_path):
        if are_paths:
            opened += _open_paths(group, encoding)
            continue
        for source in group:
            if not is_pixels(source):
                opened += [] if mappings else [FileSource(MAPPING, labels)]
                mappings.append(source)
            elif images:
                opened.append(FileSource("<images>", images=list(pictures_in(source, numbers))))
            else:
                raise InputError(NEEDS_FILES)
    labels += labels_of(mappings)  # together they are one source, in the place of the first
    return opened


def all_shown(paths: Iterable[str]) -> list[str]:
    """Absolute paths as results give them: relative to the current folder if they lie in it."""
    here = os.path.join(os.getcwd(), "")
    return [path.removeprefix(here) for path in paths]


def shown(path: str) -> str:
    return all_shown([path])[0]
