"""Columns whose cells vary in length, each as two flat arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

_ENCODING = "utf-8", "surrogatepass"  # keeps file names that are not UTF-8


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

    def followed_by(self, other: "Ragged") -> "Ragged":
        offsets = np.concatenate([self.offsets, other.offsets[1:] + self.offsets[-1]])
        return Ragged(np.concatenate([self.values, other.values]), offsets)

    def take(self, cells: np.ndarray) -> "Ragged":
        lengths = self.offsets[cells + 1] - self.offsets[cells]
        offsets = offsets_of(lengths)
        shifts = np.repeat(self.offsets[cells] - offsets[:-1], lengths)
        return Ragged(self.values[np.arange(offsets[-1]) + shifts], offsets)

    def cells_holding(self, values: Sequence[int]) -> np.ndarray:
        """The cells that hold any of `values`, once for each that they hold."""
        return np.searchsorted(self.offsets, np.flatnonzero(np.isin(self.values, values)), side="right") - 1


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
        return str(self.values.data, *_ENCODING).split("\0")[:-1]
