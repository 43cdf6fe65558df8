"""Reading a store. A snapshot takes no lock, and stays as it was whatever a writer does next."""

import os
import secrets
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from fastanno.store.catalogue import Catalogue
from fastanno.store.columns import offsets_of
from fastanno.store.hdf5 import MappedFile
from fastanno.store.manifest import Entry, Manifest, read_manifest
from fastanno.store.relocation import paths_after_move


class Snapshot:
    """A store as one manifest describes it."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest
        self.home = os.path.abspath(folder)
        self._token = secrets.token_hex(8)  # so that a worker keeps nothing from an earlier command
        self.files = {entry.name: MappedFile(folder, entry) for entry in manifest.entries()}

    @classmethod
    def open(cls, folder: Path) -> "Snapshot":
        manifest = read_manifest(folder)
        while True:
            snapshot = cls(folder, manifest)
            if not any(file.missing for file in snapshot.files.values()):
                return snapshot
            if (manifest := read_manifest(folder)) == snapshot.manifest:
                return snapshot  # lost, not replaced by a writer just now: reading it will say so

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker opens the store for itself, and finds it in this state or a later one."""
        return _opened_once, (Path(self.home), self._token)

    @property
    def is_current(self) -> bool:
        """Whether opening the store again would give the same. A map of a file since cut short is fatal."""
        return (
            self.home == os.path.abspath(self.folder)
            and repr(self.manifest) == repr(read_manifest(self.folder))  # the order of the methods counts too
            and all(file.is_untouched for file in self.files.values())
        )

    @cached_property
    def state(self) -> tuple[Entry | None, ...]:
        """Equal for two snapshots of a store only if they hold the same photos and models."""
        return self.manifest.catalogue, *(fit.model for fit in self.manifest.fits.values())

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(file.entry.size for file in self.files.values())

    def content(self, entry: Entry) -> dict[str, Any]:
        return self.files[entry.name].content

    @cached_property
    def _photos(self) -> tuple[Catalogue, np.ndarray]:
        """The catalogue, with the paths as they are now, and each feature's positions."""
        if self.manifest.catalogue is None:
            return Catalogue.empty(), np.zeros((len(self.manifest.features), 0), np.int64)
        content, home = self.content(self.manifest.catalogue), self.manifest.home
        catalogue = Catalogue.load(content)
        if home and home != self.home and (moved := paths_after_move(catalogue, home, self.home)):
            catalogue, order = catalogue.renamed(moved)
            return catalogue, content["rows"][:, order]
        return catalogue, content["rows"]

    @property
    def catalogue(self) -> Catalogue:
        return self._photos[0]

    def positions(self, feature: str) -> np.ndarray:
        """Where each photo's row is in the feature's shards laid end to end; -1 if it has none."""
        if feature not in self.manifest.features:
            return np.broadcast_to(np.int64(-1), len(self.catalogue))
        return self._photos[1][list(self.manifest.features).index(feature)]

    def lacks(self, feature: str, photos: np.ndarray) -> np.ndarray:
        """Which of `photos` have no row of a feature. -1 stands for a photo that the store does not have."""
        lacking = photos < 0
        lacking[~lacking] = self.positions(feature)[photos[~lacking]] < 0
        return lacking

    @cached_property
    def _shard_starts(self) -> dict[str, np.ndarray]:
        assert self.manifest.catalogue is not None
        counts = self.content(self.manifest.catalogue)["shard_rows"]
        bounds = offsets_of([len(shards) for shards in self.manifest.features.values()])
        return {key: offsets_of(counts[bounds[n] : bounds[n + 1]]) for n, key in enumerate(self.manifest.features)}

    def rows(self, feature: str, photos: np.ndarray) -> np.ndarray:
        """The stored rows of some photos, all of which have one. A run of one shard is not copied."""
        shards, starts = self.manifest.features[feature], self._shard_starts[feature]
        positions = self.positions(feature)[photos]
        if not len(positions):
            return self.content(shards[0])["rows"][:0]
        first, last = np.searchsorted(starts, [positions.min(), positions.max()], side="right") - 1
        assert first >= 0
        rows = self.content(shards[first])["rows"]
        if first == last:
            within = positions - starts[first]
            return rows[within[0] : within[-1] + 1] if (np.diff(within) == 1).all() else rows[within]
        gathered = np.empty((len(positions), *rows.shape[1:]), rows.dtype)
        homes = np.searchsorted(starts, positions, side="right") - 1
        for home in np.flatnonzero(np.bincount(homes)):
            here = np.flatnonzero(homes == home)
            gathered[here] = self.content(shards[home])["rows"][positions[here] - starts[home]]
        return gathered


@lru_cache(maxsize=4)
def _opened_once(folder: Path, token: str) -> Snapshot:
    return Snapshot.open(folder)
