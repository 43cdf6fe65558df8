"""From the paths that a label file gives to the paths on disk."""

import os
import unicodedata
from collections.abc import Collection

from fastanno.photos.disk import legacy_text


def _spelling(name: str) -> str:
    """What survives when a name is written on one system and read on another."""
    return unicodedata.normalize("NFC", legacy_text(os.fsencode(name)))


class _Folder:
    """The names in one folder, listed once."""

    def __init__(self, path: str) -> None:
        self.prefix = os.path.join(path, "")
        try:
            self.names = frozenset(os.listdir(path))
        except (OSError, ValueError):
            self.names = frozenset()
        self._spellings: dict[str, str] | None = None
        self._folded: dict[str, list[str]] = {}

    def on_disk(self, name: str) -> str | None:
        """`name` itself, or the one name here that differs only in encoding, normalisation or letter case."""
        if name in self.names:
            return name
        if self._spellings is None:
            self._spellings = {_spelling(real): real for real in sorted(self.names)}
            for spelling, real in self._spellings.items():
                self._folded.setdefault(spelling.casefold(), []).append(real)
        try:
            spelling = _spelling(name)
        except UnicodeEncodeError:
            return None
        similar = self._folded.get(spelling.casefold(), ())
        return self._spellings.get(spelling) or (similar[0] if len(similar) == 1 else None)


class _Locator:
    """Finds paths that are absolute, or relative to one folder."""

    def __init__(self, base: str) -> None:
        self._base = base
        #: How many of the paths had no file.
        self.missed = 0
        self._listed: dict[str, _Folder] = {}  # by absolute path, as asked for
        self._written: dict[str, _Folder] = {}  # by the start of a path, as written

    def _folder(self, path: str) -> _Folder:
        if path not in self._listed:
            parent, name = os.path.split(path)
            real = path
            if name and not os.path.isdir(path):
                above = self._folder(parent)
                real = above.prefix + (above.on_disk(name) or name)
            self._listed[path] = _Folder(real)
        return self._listed[path]

    def locate(self, written: str) -> str:
        """The absolute path."""
        start, separator, name = written.rpartition("/")
        if (folder := self._written.get(start := start + separator)) is None:
            folder = self._written[start] = self._folder(os.path.abspath(os.path.join(self._base, start)))
        if name in folder.names:
            return folder.prefix + name
        if (plain := written.strip().replace("\\", "/")) != written:
            return self.locate(plain)
        real = folder.on_disk(name)
        self.missed += real is None
        return os.path.normpath(folder.prefix + (real or name))


def locate_all(written: Collection[str], label_file: str) -> list[str]:
    """Each path, absolute, and spelled as on disk if it is there.

    They are relative to the label file or, if more of them are found that way, to the current folder.
    """
    best: list[str] = []
    fewest = len(written) + 1
    for base in dict.fromkeys([os.path.dirname(os.path.abspath(label_file)), os.getcwd()]):
        locator = _Locator(base)
        located = list(map(locator.locate, written))
        if locator.missed < fewest:
            best, fewest = located, locator.missed
        if not fewest:
            break
    return best
