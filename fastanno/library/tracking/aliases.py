"""One folder can have several paths: through a link, or in other letters on a disk that ignores case."""

import os
from collections.abc import Iterable
from functools import cached_property

from fastanno.photos.records import Found
from fastanno.store.catalogue import Catalogue


def _identity(folder: str) -> tuple[int, int] | None:
    """Its device and inode."""
    try:
        status = os.stat(folder)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else None  # some network shares give every file inode 0


def is_same_file(first: str, second: str) -> bool:
    """Whether two paths differ only in letter case, on a disk that ignores it."""
    return first.casefold() == second.casefold() and (_identity(first) or 0) == _identity(second)


def _folder_of(path: str) -> str:
    return path[: path.rfind(os.sep) + 1]


class Aliases:
    """Gives each folder the path under which a store first met it."""

    def __init__(self, catalogue: Catalogue, folders: Iterable[str]) -> None:
        self._catalogue, self._roots = catalogue, [os.path.join(folder, "") for folder in folders]
        self._usual = {folder: folder for folder in self._roots}

    def _holds_photo(self, folder: str) -> bool:
        """Whether a stored photo lies in the folder itself, and not only below it."""
        catalogue, photos = self._catalogue, self._catalogue.below(folder)
        while photos:
            name, separator, _ = catalogue.paths[photos.start][len(folder) :].partition(os.sep)
            if not separator:
                return True
            photos = range(max(catalogue.below(folder + name + os.sep).stop, photos.start + 1), photos.stop)
        return False

    @cached_property
    def _by_identity(self) -> dict[tuple[int, int] | None, str]:
        folders = dict.fromkeys((*map(_folder_of, self._catalogue.paths.tolist()), *self._roots))
        return {_identity(folder): folder for folder in reversed(folders)}

    def _first_met(self, folder: str, name: str) -> str:
        if self._holds_photo(folder) or not (identity := _identity(folder)):
            return folder
        usual = self._by_identity.setdefault(identity, folder)
        if usual != folder and os.path.realpath(usual).casefold() != os.path.realpath(folder).casefold():
            return usual if os.path.exists(usual + name) else folder  # else two folders share an inode
        return usual

    def path(self, path: str) -> str:
        if (usual := self._usual.get(folder := _folder_of(path))) is None:
            usual = self._usual[folder] = self._first_met(folder, path[len(folder) :])
        return path if usual == folder else usual + path[len(folder) :]

    def folder(self, folder: str) -> str:
        return os.path.normpath(self.path(os.path.join(folder, "")))

    def found(self, found: Found) -> Found:
        if (path := self.path(found.path)) == found.path:
            return found
        sidecars, twins = (tuple(map(self.path, paths)) for paths in (found.sidecars, found.twins))
        return found._replace(path=path, sidecars=sidecars, twins=twins)
