"""Columns whose cells vary in length, each as two flat arrays."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

_ENCODING = "utf-8", "surrogatepass"  # keeps file names that are not UTF-8
_LONG_RUN = 100  # values, from which copying a slice is quicker than indexing each
_BLOCK = 512  # texts that are decoded together when one of them is looked for


def offsets_of(lengths: Any) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


@dataclass(frozen=True)
class Ragged:
    """Cell `i` is `values[offsets[i] : offsets[i + 1]]`."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def load(cls, content: Mapping[str, Any], name: str) -> Self:
        return cls(content[f"{name}/values"], content[f"{name}/offsets"])

    @staticmethod
    def blank(cells: int) -> "Ragged":
        return Ragged(np.zeros(0, np.int32), np.zeros(cells + 1, np.int64))

    def saved(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}/values": self.values, f"{name}/offsets": self.offsets}

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def _views(self) -> tuple[memoryview, memoryview]:
        return self.values.data, self.offsets.data  # several times quicker than NumPy for one cell

    def cell(self, index: int) -> memoryview:
        values, offsets = self._views
        return values[offsets[index] : offsets[index + 1]]

    def followed_by(self, other: Self) -> Self:
        offsets = np.concatenate([self.offsets, other.offsets[1:] + self.offsets[-1]])
        return type(self)(np.concatenate([self.values, other.values]), offsets)

    def take(self, cells: np.ndarray) -> Self:
        if not len(cells) or not len(self.values):
            return type(self)(self.values[:0], np.zeros(len(cells) + 1, np.int64))
        starts, stops = self.offsets[cells], self.offsets[1:][cells]
        offsets, breaks = offsets_of(stops - starts), np.flatnonzero(starts[1:] != stops[:-1])
        if len(breaks) * _LONG_RUN > offsets[-1]:
            shifts = np.repeat(starts - offsets[:-1], stops - starts)
            return type(self)(self.values[np.arange(offsets[-1]) + shifts], offsets)
        runs = map(slice, starts[np.append(0, breaks + 1)].tolist(), stops[np.append(breaks, -1)].tolist())
        return type(self)(np.concatenate([self.values[run] for run in runs]), offsets)

    def cells_holding(self, values: Sequence[int]) -> np.ndarray:
        """The cells that hold any of `values`, once for each that they hold."""
        return np.searchsorted(self.offsets, np.flatnonzero(np.isin(self.values, values)), side="right") - 1


def _decoded(values: np.ndarray) -> list[str]:
    return str(values.data, *_ENCODING).split("\0")[:-1]


class Texts(Ragged):
    """Strings, each in UTF-8 with a NUL after it."""

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        values = np.frombuffer("\0".join([*texts, ""]).encode(*_ENCODING), np.uint8)
        offsets = np.concatenate([[0], np.flatnonzero(values == 0) + 1])
        if len(offsets) != len(texts) + 1:
            raise ValueError("a path or a keyword holds a NUL character")
        return cls(values, offsets)

    def __getitem__(self, index: int) -> str:
        return str(self.cell(index)[:-1], *_ENCODING)

    def tolist(self) -> list[str]:
        return _decoded(self.values)

    def pick(self, cells: np.ndarray) -> list[str]:
        return self.take(cells).tolist()

    @cached_property
    def index(self) -> "TextIndex":
        """Only for sorted texts."""
        return TextIndex(self)


class TextIndex(dict[str, int | None]):
    """`index[text]` is the number of a text in a sorted column, or None.

    It fills a block at a time, so that one look-up costs little in a column of any size, and many cost as in a dict.
    """

    def __init__(self, texts: Texts) -> None:
        self._texts = Texts(texts.values, texts.offsets)  # not `texts` itself: a cycle would keep its file mapped
        self._starts, self._text_at = range(0, len(texts), _BLOCK), cache(self._texts.__getitem__)
        self._blocks: dict[int, list[str]] = {-1: []}

    def _block_of(self, text: str) -> tuple[int, list[str]]:
        """Where it starts, and its texts."""
        block = bisect_right(self._starts, text, key=self._text_at) - 1
        start = max(block, 0) * _BLOCK
        if block not in self._blocks:
            stop = min(start + _BLOCK, len(self._texts))
            first, last = self._texts.offsets[[start, stop]]
            texts = _decoded(self._texts.values[first:last])
            self.update(zip(texts, range(start, stop), strict=True))
            self._blocks[block] = texts  # last, so that no other thread finds it half entered
        return start, self._blocks[block]

    def __missing__(self, text: str) -> int | None:
        self._block_of(text)
        return self.get(text)

    def rank(self, text: str) -> int:
        """How many texts sort before it."""
        start, texts = self._block_of(text)
        return start + bisect_left(texts, text)
