"""Word probabilities that a search has computed, kept for the next search.

This is a cache: it is outside the manifest, anyone may add to it or delete it, and a damaged file is dropped.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from fastanno.store.hdf5 import map_file, parse, write_file
from fastanno.store.manifest import Entry

_FOLDER = "cache"
_MOST_SMALL_FILES = 16
_SMALL = 1024  # photos


def _folder(store: Path, model: Entry) -> Path:
    return store / _FOLDER / model.name.removesuffix(".h5")


def _checksums(digests: np.ndarray, by_word: np.ndarray) -> list[int]:
    return [xxh3_64_intdigest(row.data) for row in (*by_word, digests)]


def save_relevance(store: Path, model: Entry, digests: np.ndarray, by_word: np.ndarray) -> None:
    """Keep `(words, photos)` log-probabilities, unless the store is read-only or the disk is full."""
    checksums = np.array(_checksums(digests, by_word), np.uint64)
    with suppress(OSError):
        _folder(store, model).mkdir(parents=True, exist_ok=True)
        content = {"digests": digests, "log_relevance": by_word, "checksums": checksums}
        write_file(_folder(store, model), "relevance", content)


def _read(path: Path, words: list[int]) -> tuple[np.ndarray, np.ndarray] | None:
    with suppress(OSError, ValueError, LookupError, RuntimeError, TypeError):  # h5py, on a damaged file
        if memory := map_file(path)[0]:
            content = parse(memory)
            digests, by_word = content["digests"].copy(), content["log_relevance"][words]
            if _checksums(digests, by_word) == content["checksums"][[*words, -1]].tolist():
                return digests, by_word
    return None


def load_relevance(store: Path, model: Entry, words: list[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The digests in each file, and their `(len(words), photos)` log-probabilities."""
    parts = {path: _read(path, words) for path in sorted(_folder(store, model).glob("*.h5"))}
    small = {path for path, part in parts.items() if part and len(part[0]) < _SMALL}
    for path, part in parts.items():
        if part and (path not in small or len(small) <= _MOST_SMALL_FILES):
            yield part
        else:  # the search makes one good file in the place of these
            with suppress(OSError):
                path.unlink()


def discard_stale(store: Path, models: Iterable[Entry]) -> None:
    for folder in set((store / _FOLDER).glob("model-*")) - {_folder(store, model) for model in models}:
        shutil.rmtree(folder, ignore_errors=True)
