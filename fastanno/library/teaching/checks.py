"""Which pictures were asked about as random checks of a word. It is a cache: without it, new checks are drawn."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_hexdigest

from fastanno.keywords.words import word_key
from fastanno.store.cache import CACHE_FOLDER


class Checks:
    def __init__(self, store: Path, word: str) -> None:
        self._file = store / CACHE_FOLDER / "checks" / xxh3_64_hexdigest(word_key(word).encode())
        self.digests = np.zeros(0, np.uint64)
        with suppress(OSError):
            self.digests = np.fromfile(self._file, "<u8")

    def add(self, digests: Iterable[int]) -> None:
        if len(new := np.setdiff1d(np.array(list(digests), np.uint64), self.digests)):
            self.digests = np.r_[self.digests, new]
            with suppress(OSError):
                self._file.parent.mkdir(parents=True, exist_ok=True)
                with self._file.open("ab") as file:
                    file.write(new.astype("<u8").tobytes())
