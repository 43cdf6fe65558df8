"""The paths that pictures have left."""

import os
from collections import defaultdict
from collections.abc import Iterable


def is_gone(path: str) -> bool:
    """A file that cannot be looked at, for lack of permission or of a network, is not gone."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


class Vacancies:
    """The paths that a picture has left. Each is given out once, to a file of the same name if there is one."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name = defaultdict[str, list[str]](list)
        for path in sorted(paths, reverse=True):
            self._by_name[os.path.basename(path)].append(path)

    def has_namesake(self, path: str) -> bool:
        return os.path.basename(path) in self._by_name

    def take(self, path: str) -> str | None:
        if not self._by_name:
            return None
        name = os.path.basename(path) if self.has_namesake(path) else next(reversed(self._by_name))
        taken = self._by_name[name].pop()
        if not self._by_name[name]:
            del self._by_name[name]
        return taken
