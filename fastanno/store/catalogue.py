"""The table of a store's photos, sorted by path, as columns that can be mapped."""

from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fastanno.store.columns import Ragged, Texts, offsets_of

_KEYWORD_COLUMNS = "keywords", "own", "rejected"


class Record(NamedTuple):
    """One photo. Its rows are filed under `digest`."""

    path: str
    digest: int  # of what decides its pixels
    stamp: int = 0  # of the sizes and dates of its files, when they were last read
    keywords: tuple[str, ...] = ()  # those in force
    own: tuple[str, ...] = ()  # those last read from the photo's own files
    rejected: tuple[str, ...] = ()


def locate(sorted_values: np.ndarray, order: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted value is in the array that `order` sorts into `sorted_values`; -1 if nowhere."""
    if not len(order):
        return np.full(len(wanted), -1, np.int64)
    places = np.minimum(np.searchsorted(sorted_values, wanted), len(order) - 1)
    return np.where(sorted_values[places] == wanted, order[places], -1)


@dataclass(frozen=True)
class Catalogue:
    paths: Texts
    digests: np.ndarray
    stamps: np.ndarray
    digest_order: np.ndarray  # the photos, by digest
    sorted_digests: np.ndarray
    spellings: Texts  # every keyword as it was written; the three columns below index it
    keywords: Ragged
    own: Ragged
    rejected: Ragged

    @classmethod
    def empty(cls) -> "Catalogue":
        numbers, lists = np.zeros(0, np.uint64), Ragged(np.zeros(0, np.int32), offsets_of([]))
        return cls(Texts.of([]), numbers, numbers, np.zeros(0, np.int64), numbers, Texts.of([]), *[lists] * 3)

    @classmethod
    def load(cls, content: Mapping[str, Any]) -> "Catalogue":
        texts = {name: Texts.load(content, name) for name in ("paths", "spellings")}
        lists = {name: Ragged.load(content, name) for name in _KEYWORD_COLUMNS}
        arrays = {name: content[name] for name in ("digests", "stamps", "digest_order", "sorted_digests")}
        columns: dict[str, Any] = {**texts, **lists, **arrays}
        return cls(**columns)

    def saved(self) -> dict[str, np.ndarray]:
        content: dict[str, np.ndarray] = {}
        for name in self.__dataclass_fields__:
            column = getattr(self, name)
            content |= column.saved(name) if isinstance(column, Ragged) else {name: column}
        return content

    def __len__(self) -> int:
        return len(self.digests)

    @cached_property
    def spelled(self) -> list[str]:
        return self.spellings.tolist()

    @property
    def tagged(self) -> np.ndarray:
        return self.keywords.lengths > 0

    def words_of(self, column: Ragged, photo: int) -> tuple[str, ...]:
        return tuple(map(self.spelled.__getitem__, column.cell(photo)))

    def record(self, photo: int) -> Record:
        lists = [self.words_of(column, photo) for column in (self.keywords, self.own, self.rejected)]
        return Record(self.paths[photo], int(self.digests[photo]), int(self.stamps[photo]), *lists)

    def with_path(self, path: str) -> int | None:
        photo = bisect_left(self.paths, path)
        return photo if photo < len(self) and self.paths[photo] == path else None

    def below(self, prefix: str) -> range:
        """The photos whose paths begin with `prefix`."""
        return range(bisect_left(self.paths, prefix), bisect_left(self.paths, prefix + "\U0010ffff"))

    def with_digests(self, digests: np.ndarray) -> np.ndarray:
        """The first photo with each digest; -1 if there is none."""
        return locate(self.sorted_digests, self.digest_order, digests)

    def copies(self, digest: int) -> list[int]:
        """All the photos with a digest."""
        start, stop = (self.sorted_digests.searchsorted(np.uint64(digest), side) for side in ("left", "right"))
        return self.digest_order[start:stop].tolist()

    def changed(self, changes: Mapping[str, Record | None]) -> "Catalogue":
        """A new catalogue, in which each path of `changes` has its record, or is gone."""
        records = [record for record in changes.values() if record]
        paths = self.paths.tolist()
        kept = [photo for photo, path in enumerate(paths) if path not in changes]
        kept += range(len(paths), len(paths) + len(records))
        paths += [record.path for record in records]
        kept.sort(key=paths.__getitem__)
        order = np.array(kept, np.int64)

        numbers = {spelling: number for number, spelling in enumerate(self.spelled)}
        lists = []
        for name in _KEYWORD_COLUMNS:
            old, cells = getattr(self, name), [getattr(record, name) for record in records]
            new = np.array([numbers.setdefault(word, len(numbers)) for word in chain(*cells)], np.int32)
            lengths = np.concatenate([old.lengths, np.fromiter(map(len, cells), np.int64, len(cells))])
            lists.append(Ragged(np.concatenate([old.values, new]), offsets_of(lengths)).take(order))
        spellings, lists = _renumbered(list(numbers), lists)

        digests = np.concatenate([self.digests, np.array([r.digest for r in records], np.uint64)])[order]
        stamps = np.concatenate([self.stamps, np.array([r.stamp for r in records], np.uint64)])[order]
        return _assembled([paths[photo] for photo in kept], digests, stamps, spellings, lists)

    def renamed(self, new_paths: Mapping[int, str]) -> tuple["Catalogue", np.ndarray]:
        """A catalogue in which some photos have other paths, and the number here of each of its photos."""
        paths = self.paths.tolist()
        for photo, path in new_paths.items():
            paths[photo] = path
        order = np.array(sorted(range(len(paths)), key=paths.__getitem__), np.int64)
        lists = [getattr(self, name).take(order) for name in _KEYWORD_COLUMNS]
        return _assembled(sorted(paths), self.digests[order], self.stamps[order], self.spellings, lists), order


def _assembled(
    paths: list[str], digests: np.ndarray, stamps: np.ndarray, spellings: Texts, lists: list[Ragged]
) -> Catalogue:
    by_digest = np.argsort(digests, kind="stable")
    return Catalogue(Texts.of(paths), digests, stamps, by_digest, digests[by_digest], spellings, *lists)


def _renumbered(spellings: list[str], lists: list[Ragged]) -> tuple[Texts, list[Ragged]]:
    """Keep only the spellings in use, sorted."""
    counts = np.bincount(np.concatenate([column.values for column in lists]))
    used = sorted(np.flatnonzero(counts).tolist(), key=spellings.__getitem__)
    numbers = np.zeros(len(spellings), np.int32)
    numbers[used] = np.arange(len(used))
    return Texts.of([spellings[n] for n in used]), [Ragged(numbers[c.values], c.offsets) for c in lists]
