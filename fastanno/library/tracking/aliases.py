"""One folder can have several paths: through a link, or in other letters on a disk that ignores case."""

import os
from collections.abc import Callable, Iterable
from functools import cached_property

from fastanno.photos.records import Found


def _identity(folder: str) -> tuple[int, int] | None:
    try:
        status = os.stat(folder)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else None  # some shares number nothing


def is_same_file(first: str, second: str) -> bool:
    """Whether two paths differ only in letter case, on a disk that ignores it."""
    return first.casefold() == second.casefold() and (_identity(first) or 0) == _identity(second)


def _folder_of(path: str) -> str:
    return path[: path.rfind(os.sep) + 1]


class Aliases:
    """Gives each folder the path under which a store first met it."""

    def __init__(self, paths: Callable[[], Iterable[str]], folders: Iterable[str]) -> None:
        self._paths, self._roots = paths, [os.path.join(folder, "") for folder in folders]

    @cached_property
    def _usual(self) -> dict[str, str]:
        return {folder: folder for folder in (*map(_folder_of, self._paths()), *self._roots)}

    @cached_property
    def _by_identity(self) -> dict[tuple[int, int] | None, str]:
        return {_identity(folder): folder for folder in reversed(self._usual)}

    def path(self, path: str) -> str:
        if (usual := self._usual.get(folder := _folder_of(path))) is None:
            identity = _identity(folder)
            usual = self._by_identity.setdefault(identity, folder) if identity else folder
            if usual != folder and os.path.realpath(usual).casefold() != os.path.realpath(folder).casefold():
                usual = usual if os.path.exists(usual + path[len(folder) :]) else folder  # a number used twice
            self._usual[folder] = usual
        return path if usual == folder else usual + path[len(folder) :]

    def folder(self, folder: str) -> str:
        return os.path.normpath(self.path(os.path.join(folder, "")))

    def found(self, found: Found) -> Found:
        if (path := self.path(found.path)) == found.path:
            return found
        sidecars, twins = (tuple(map(self.path, paths)) for paths in (found.sidecars, found.twins))
        return found._replace(path=path, sidecars=sidecars, twins=twins)
