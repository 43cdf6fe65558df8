"""The vectors of words and phrases, kept so that a text goes through its model once.

This is a cache: it is outside the manifest, anyone may add to it or delete it, and a damaged vector is passed over.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from fastanno.store.cache import CACHE_FOLDER, files_in
from fastanno.store.hdf5 import DAMAGE_ERRORS, map_file, parse, write_file

_MOST_FILES = 16  # then they are merged


def _folder(store: Path, revision: str) -> Path:
    return store / CACHE_FOLDER / f"texts-{xxh3_64_intdigest(revision.encode()):016x}"


def _checksum(key: int, vector: np.ndarray) -> int:
    return xxh3_64_intdigest(vector.tobytes(), seed=key)


def _read(paths: Iterable[Path], wanted: np.ndarray | None = None) -> dict[int, np.ndarray]:
    found = {}
    for path in paths:
        with suppress(*DAMAGE_ERRORS):
            if memory := map_file(path)[0]:
                content = parse(memory)
                which = slice(None) if wanted is None else np.isin(content["keys"], wanted)
                keys, checksums = content["keys"][which].tolist(), content["checksums"][which].tolist()
                for key, vector, checksum in zip(keys, content["vectors"][which], checksums, strict=True):
                    if _checksum(key, vector) == checksum:
                        found[key] = vector
    return found


def load_vectors(store: Path, revision: str, keys: Iterable[int]) -> dict[int, np.ndarray]:
    """Those that are kept, of the model with these weights. A key is a digest of a text."""
    return _read(files_in(_folder(store, revision), "*.h5"), np.fromiter(keys, np.uint64))


def save_vectors(store: Path, revision: str, vectors: Mapping[int, np.ndarray]) -> None:
    """Keep more, unless the store is read-only or the disk is full."""
    folder = _folder(store, revision)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        files = files_in(folder, "*.h5")
        merged = files if len(files) >= _MOST_FILES else []
        vectors = {**_read(merged), **vectors}
        keys, checksums = np.array([(key, _checksum(key, vector)) for key, vector in vectors.items()], np.uint64).T
        write_file(folder, "texts", {"keys": keys, "vectors": np.stack([*vectors.values()]), "checksums": checksums})
        for path in merged:
            path.unlink(missing_ok=True)
