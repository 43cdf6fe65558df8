"""A store's photos, sorted by path, as columns that can be mapped. Its words follow from the statements."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fastanno.keywords.resolve import Verdict
from fastanno.store.columns import Ragged, Texts, offsets_of

_NO_CAPTURE = (np.nan,) * 3


class Record(NamedTuple):
    """One photo. Its rows and its keywords are filed under `digest`."""

    path: str
    digest: int  # of what decides its pixels
    stamp: int = 0  # of the sizes and dates of its files, when they were last read
    capture: tuple[float, float, float] = _NO_CAPTURE  # seconds, latitude and longitude; NaN where unknown


def sorting(digests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their stable order, and the sorted digests. NumPy's unstable sort is several times quicker, and ties are rare."""
    order = np.argsort(digests)
    ordered = digests[order]
    if (repeats := ordered[1:] == ordered[:-1]).any():
        tied = np.flatnonzero(np.append(repeats, False) | np.append(False, repeats))
        order[tied] = order[tied][np.lexsort((order[tied], ordered[tied]))]
    return order, ordered


def locate(sorted_values: np.ndarray, order: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted value is in the array that `order` sorts into `sorted_values`; -1 if nowhere."""
    if not len(order):
        return np.full(len(wanted), -1, np.int64)
    places = np.minimum(np.searchsorted(sorted_values, wanted), len(order) - 1)
    return np.where(sorted_values[places] == wanted, order[places], -1)


def is_among(values: np.ndarray, sorted_values: np.ndarray) -> np.ndarray:
    """`np.isin`, without sorting again."""
    return sorted_values.searchsorted(values, "right") > sorted_values.searchsorted(values, "left")


@dataclass(frozen=True)
class Catalogue:
    paths: Texts
    digests: np.ndarray
    stamps: np.ndarray
    digest_order: np.ndarray  # the photos, by digest
    sorted_digests: np.ndarray
    captures: np.ndarray  # (photos, 3), as in a Record
    spellings: Texts  # keywords as they were written; the columns below, those of a Verdict, index it
    keywords: Ragged
    accepted: Ragged
    rejected: Ragged
    bulk: Ragged

    @classmethod
    def empty(cls) -> "Catalogue":
        numbers, lists = np.zeros(0, np.uint64), [Ragged.blank(0)] * len(Verdict._fields)
        return _assembled(Texts.of([]), numbers, numbers, np.zeros((0, 3)), Texts.of([]), lists)

    @classmethod
    def load(cls, content: Mapping[str, Any]) -> "Catalogue":
        """Of format 1 too, which lacks some columns."""
        arrays = [content[name] for name in ("digests", "stamps", "digest_order", "sorted_digests")]
        count = len(arrays[0])
        captures = content["captures"] if "captures" in content else np.broadcast_to(np.nan, (count, 3))
        lists = [Ragged.load(content, n) if f"{n}/values" in content else Ragged.blank(count) for n in Verdict._fields]
        columns: list[Any] = [Texts.load(content, "paths"), *arrays, captures, Texts.load(content, "spellings"), *lists]
        return cls(*columns)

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
        """Which photos have a keyword."""
        return self.keywords.lengths > 0

    @property
    def worded(self) -> np.ndarray:
        """Which photos have a keyword or a rejection."""
        return self.tagged | (self.rejected.lengths > 0)

    @property
    def listed(self) -> np.ndarray:
        """Which photos have a keyword from a file or a label. A decision says nothing of a photo's other words."""
        return self.keywords.lengths > self.accepted.lengths

    @property
    def _lists(self) -> list[Ragged]:
        return [getattr(self, name) for name in Verdict._fields]

    def words_of(self, column: Ragged, photo: int) -> tuple[str, ...]:
        return tuple(map(self.spelled.__getitem__, column.cell(photo)))

    def verdict(self, photo: int) -> Verdict:
        return Verdict(*(self.words_of(column, photo) for column in self._lists))

    def record(self, photo: int) -> Record:
        capture = tuple(self.captures[photo].tolist())
        return Record(self.paths[photo], int(self.digests[photo]), int(self.stamps[photo]), capture)

    def with_path(self, path: str) -> int | None:
        return self.paths.index[path]

    def below(self, prefix: str) -> range:
        """The photos whose paths begin with `prefix`."""
        return range(self.paths.index.rank(prefix), self.paths.index.rank(prefix + "\U0010ffff"))

    def with_digests(self, digests: np.ndarray) -> np.ndarray:
        """The first photo with each digest; -1 if there is none."""
        return locate(self.sorted_digests, self.digest_order, digests)

    def copies(self, digest: int) -> list[int]:
        """All the photos with a digest."""
        start, stop = (self.sorted_digests.searchsorted(np.uint64(digest), side) for side in ("left", "right"))
        return self.digest_order[start:stop].tolist()

    def all_with(self, digests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """All the photos with each digest in turn, and how many each has."""
        starts, stops = (self.sorted_digests.searchsorted(digests, side) for side in ("left", "right"))
        counts = stops - starts
        return self.digest_order[np.repeat(starts - offsets_of(counts)[:-1], counts) + np.arange(counts.sum())], counts

    def changed(self, changes: Mapping[str, Record | None]) -> "Catalogue":
        """A new catalogue, in which each path of `changes` has its record and no words yet, or is gone."""
        if not changes:
            return self
        index, records = self.paths.index, sorted(filter(None, changes.values()))
        gone = np.array([photo for photo in map(index.__getitem__, changes) if photo is not None], np.int64)
        places = np.array([index.rank(record.path) for record in records], np.int64)
        order = np.insert(np.arange(len(self)), places, len(self) + np.arange(len(records)))
        order = np.delete(order, gone + places.searchsorted(gone, "right"))

        def extended(column: np.ndarray, values: list[Any]) -> np.ndarray:
            more = np.array(values, column.dtype).reshape(-1, *column.shape[1:])
            return np.concatenate([column, more]).take(order, axis=0)

        return _assembled(
            self.paths.followed_by(Texts.of([record.path for record in records])).take(order),
            extended(self.digests, [record.digest for record in records]),
            extended(self.stamps, [record.stamp for record in records]),
            extended(self.captures, [record.capture for record in records]),
            self.spellings,
            [column.followed_by(Ragged.blank(len(records))).take(order) for column in self._lists],
        )

    def with_verdicts(self, verdicts: Mapping[int, Verdict]) -> "Catalogue":
        """A new catalogue, in which the photos with these digests have these words."""
        photos, counts = self.all_with(np.fromiter(verdicts, np.uint64, len(verdicts)))
        if not len(photos):
            return self
        cells = np.arange(len(self))
        cells[photos] = len(self) + np.repeat(np.arange(len(verdicts)), counts)

        numbers = {spelling: number for number, spelling in enumerate(self.spelled)}
        lists: dict[str, Any] = {}
        for name, old, words in zip(Verdict._fields, self._lists, zip(*verdicts.values(), strict=True), strict=True):
            values = np.array([numbers.setdefault(word, len(numbers)) for word in chain(*words)], np.int32)
            new = Ragged(values, offsets_of(np.fromiter(map(len, words), np.int64, len(words))))
            lists[name] = old.followed_by(new).take(cells) if values.size or old.values.size else old
        return replace(self, spellings=Texts.of(list(numbers)), **lists)

    def compacted(self) -> "Catalogue":
        """With only the spellings in use, sorted."""
        counts = np.bincount(np.concatenate([column.values for column in self._lists]))
        used = sorted(np.flatnonzero(counts).tolist(), key=self.spelled.__getitem__)
        numbers = np.zeros(len(self.spelled), np.int32)
        numbers[used] = np.arange(len(used))
        lists: dict[str, Any] = {
            n: Ragged(numbers[c.values], c.offsets) for n, c in zip(Verdict._fields, self._lists, strict=True)
        }
        return replace(self, spellings=Texts.of([self.spelled[number] for number in used]), **lists)

    def renamed(self, new_paths: Mapping[int, str]) -> tuple["Catalogue", np.ndarray]:
        """A catalogue in which some photos have other paths, and the number here of each of its photos."""
        paths = self.paths.tolist()
        for photo, path in new_paths.items():
            paths[photo] = path
        order = np.array(sorted(range(len(paths)), key=paths.__getitem__), np.int64)
        arrays = self.digests[order], self.stamps[order], self.captures[order]
        lists = [column.take(order) for column in self._lists]
        return _assembled(Texts.of(sorted(paths)), *arrays, self.spellings, lists), order


def _assembled(
    paths: Texts, digests: np.ndarray, stamps: np.ndarray, captures: np.ndarray, words: Texts, lists: list[Ragged]
) -> Catalogue:
    return Catalogue(paths, digests, stamps, *sorting(digests), captures, words, *lists)
