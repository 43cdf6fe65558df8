"""A method's rows, put together from stored and freshly made rows of its features."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from fastanno.features.table import Feature
from fastanno.library.methods import Inputs
from fastanno.store.snapshot import Snapshot

#: By feature key: which of a task's photos were decoded for it, and their rows.
Fresh = Mapping[str, tuple[np.ndarray, np.ndarray]]


def having(store: Snapshot, features: Iterable[Feature]) -> np.ndarray:
    """Which of a store's photos have a row of each feature."""
    return np.all([store.positions(feature.key) >= 0 for feature in features], axis=0)


class MethodRows:
    """The rows of some of a store's photos, which are read when they are asked for: `rows[:]` gives all."""

    def __init__(self, store: Snapshot, inputs: Inputs, photos: np.ndarray, fresh: Fresh | None = None) -> None:
        self._store, self._inputs, self._photos, self._fresh = store, inputs, photos, fresh or {}

    def __len__(self) -> int:
        return len(self._photos)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self[:1].shape[1:]

    @cached_property
    def dtype(self) -> np.dtype:
        return self[:1].dtype

    def _feature(self, key: str, which: Any) -> np.ndarray:
        if key not in self._fresh:
            return self._store.rows(key, self._photos[which])
        decoded, fresh = self._fresh[key]
        if decoded.all():
            return fresh[which]
        rows = np.empty((len(decoded), *fresh.shape[1:]), fresh.dtype)
        rows[decoded], rows[~decoded] = fresh, self._store.rows(key, self._photos[~decoded])
        return rows[which]

    def __getitem__(self, which: Any, /) -> np.ndarray:
        parts = [self._feature(feature.key, which) for feature in self._inputs.features]
        return (parts[0] if len(parts) == 1 else np.hstack(parts))[:, slice(*self._inputs.columns or (None,))]
