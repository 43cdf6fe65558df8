"""What is worked out from a model and kept for later commands: word probabilities, and the photos' points.

This is a cache: it is outside the manifest, anyone may add to it or delete it, and a damaged file is dropped.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from fastanno.store.hdf5 import DAMAGE_ERRORS, map_file, parse, write_file
from fastanno.store.manifest import Fit

CACHE_FOLDER = "cache"
_MOST_SMALL_FILES = 16
_SMALL = 1024  # keys


class Part(NamedTuple):
    """One file: some keys, such as digests, and arrays with an entry for each."""

    keys: np.ndarray
    arrays: list[np.ndarray] | np.ndarray


def _of_model(fit: Fit) -> str:
    return fit.model.name.removesuffix(".h5")


def _of_space(fit: Fit) -> str:
    return f"space-{fit.space}"


def _checksums(arrays: Iterable[np.ndarray]) -> list[int]:
    return [xxh3_64_intdigest(np.ascontiguousarray(array).data) for array in arrays]


def files_in(folder: Path, pattern: str) -> list[Path]:
    """Sorted. A folder of the cache may be deleted at any moment, also while it is listed."""
    with suppress(OSError):
        return sorted(folder.glob(pattern))
    return []


class Cache(NamedTuple):
    """The files of one kind. With no folder, nothing is kept."""

    folder: Path | None
    kind: str

    @classmethod
    def of_model(cls, store: Path, fit: Fit | None, kind: str) -> "Cache":
        return cls(store / CACHE_FOLDER / _of_model(fit) if fit else None, kind)

    @classmethod
    def of_space(cls, store: Path, fit: Fit | None, kind: str) -> "Cache":
        return cls(store / CACHE_FOLDER / _of_space(fit) if fit else None, kind)

    def save(self, part: Part) -> Part:
        """Keep it, unless the store is read-only or the disk is full. Returns it, mapped if it was kept.

        Its arrays are a list, or the rows of one matrix.
        """
        arrays = part.arrays
        content = {"matrix": arrays} if isinstance(arrays, np.ndarray) else {str(at): a for at, a in enumerate(arrays)}
        content |= {"keys": part.keys, "checksums": np.array(_checksums([*arrays, part.keys]), np.uint64)}
        if self.folder:
            with suppress(OSError):
                self.folder.mkdir(parents=True, exist_ok=True)
                name = write_file(self.folder, self.kind, content).name
                return _read(self.folder / name, range(len(arrays))) or part
        return part

    def load(self, wanted: Sequence[int]) -> Iterator[Part]:
        """Each file's keys and its `wanted` arrays."""
        paths = files_in(self.folder, f"{self.kind}-*.h5") if self.folder else []
        parts = {path: _read(path, wanted) for path in paths}
        small = {path for path, part in parts.items() if part and len(part.keys) < _SMALL}
        for path, part in parts.items():
            if part and (path not in small or len(small) <= _MOST_SMALL_FILES):
                yield part
            else:  # the caller makes one good file in the place of these
                with suppress(OSError):
                    path.unlink()


def _read(path: Path, wanted: Sequence[int]) -> Part | None:
    with suppress(*DAMAGE_ERRORS):
        if memory := map_file(path)[0]:
            content = parse(memory)
            arrays = [content["matrix"][at] if "matrix" in content else content[str(at)] for at in wanted]
            if _checksums([*arrays, content["keys"]]) == content["checksums"][[*wanted, -1]].tolist():
                return Part(content["keys"], arrays)
    return None


def discard_stale(store: Path, fits: Iterable[Fit]) -> None:
    current = {name for fit in fits for name in (_of_model(fit), _of_space(fit))}
    for folder in files_in(store / CACHE_FOLDER, "model-*") + files_in(store / CACHE_FOLDER, "space-*"):
        if folder.name not in current:
            shutil.rmtree(folder, ignore_errors=True)
