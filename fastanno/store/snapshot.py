"""Reading a store. A snapshot takes no lock, and stays as it was whatever a writer does next."""

import os
import secrets
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastanno.keywords.renames import Rename
from fastanno.keywords.resolve import Verdict
from fastanno.keywords.statements import History
from fastanno.store.catalogue import Catalogue, is_among, locate
from fastanno.store.columns import Ragged, offsets_of
from fastanno.store.hdf5 import MappedFile, Resident
from fastanno.store.manifest import Entry, Manifest, read_manifest
from fastanno.store.relocation import paths_after_move
from fastanno.store.statements.database import Database
from fastanno.store.statements.recovery import histories_from

#: Only so much of the shards with wide rows stays in memory. Narrow rows are too cheap to be worth mapping again.
_RESIDENT_BYTES, _WIDE_ROW = 192 << 20, 2048
ALWAYS_VERIFIED_STORE = 256 << 20  # bytes
_LISTED_FOR_ONE_ASKED = 10  # pictures that the statements' file lists in the time that it takes to look one up


class _Saved(NamedTuple):
    """The catalogue's file, with the paths as they are now."""

    catalogue: Catalogue
    rows: np.ndarray  # (features, photos and pathless): positions in the shards
    pathless: np.ndarray  # the sorted digests that have rows, but no photo
    own: Ragged  # in format 1, the keywords of each photo's own files
    folders: list[str]


class Snapshot:
    """A store as one manifest describes it."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest
        self.home = os.path.abspath(folder)
        self._token = secrets.token_hex(8)  # so that a cluster's worker keeps nothing from an earlier command
        self.files = {entry.name: MappedFile(folder, entry) for entry in manifest.entries()}
        self._resident = Resident(_RESIDENT_BYTES)
        self._asked = 0  # pictures without a photo that `verdicts_without_photo` has looked up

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
        """Whether opening the store again would give the same files. A map of a file since cut short is fatal."""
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

    def require_collection(self) -> None:
        self.manifest.require_collection(self.folder)

    def content(self, entry: Entry) -> dict[str, Any]:
        return self.files[entry.name].content

    @cached_property
    def _saved(self) -> _Saved:
        if self.manifest.catalogue is None:
            nothing = np.zeros((len(self.manifest.features), 0), np.int64)
            return _Saved(Catalogue.empty(), nothing, np.zeros(0, np.uint64), Ragged.blank(0), self.manifest.folders)
        content, home, folders = self.content(self.manifest.catalogue), self.manifest.home, self.manifest.folders
        catalogue, rows = Catalogue.load(content), content["rows"]
        pathless = content.get("pathless", np.zeros(0, np.uint64))
        own = Ragged.load(content, "own") if self.manifest.format == 1 else Ragged.blank(len(catalogue))
        if home and home != self.home:
            moved, folders = paths_after_move(catalogue, folders, home, self.home)
            if moved:
                catalogue, order = catalogue.renamed(moved)
                rows, own = np.hstack([rows[:, order], rows[:, len(order) :]]), own.take(order)
        return _Saved(catalogue, rows, pathless, own, folders)

    @property
    def photos(self) -> Catalogue:
        """The catalogue as it was committed. Its words may be out of date, but it is there at once."""
        return self._saved.catalogue

    @property
    def folders(self) -> list[str]:
        """Those that were given to `index`, where they are now."""
        return self._saved.folders

    @property
    def pathless(self) -> np.ndarray:
        """The sorted digests that have a row, but no photo."""
        return self._saved.pathless

    @cached_property
    def statements(self) -> Database:
        return Database(self.folder)

    @cached_property
    def _resolved(self) -> tuple[int, Catalogue]:
        return self._caught_up(self.manifest.revision, self.photos)

    def _caught_up(self, revision: int, catalogue: Catalogue) -> tuple[int, Catalogue]:
        if not self.manifest.has_statements:
            return revision, catalogue
        revision, verdicts = self.statements.verdicts(revision)
        return revision, catalogue.with_verdicts(verdicts)

    @property
    def catalogue(self) -> Catalogue:
        """The photos, with the words that were in force when this was first asked."""
        return self._resolved[1]

    @property
    def revision(self) -> int:
        """Of the statements that `catalogue` shows."""
        return self._resolved[0]

    def refreshed(self) -> "Snapshot":
        """With the decisions made since; this very snapshot if there are none. Photos keep their numbers."""
        if "_resolved" not in vars(self) or (resolved := self._caught_up(*self._resolved))[0] == self.revision:
            return self
        later = object.__new__(Snapshot)
        vars(later).update(vars(self), _resolved=resolved, _token=secrets.token_hex(8))
        vars(later).pop("spoken_without_photo", None)
        return later

    @cached_property
    def spoken_without_photo(self) -> np.ndarray:
        """The sorted digests of the pictures that have statements, but no photo in `catalogue`."""
        catalogue = self.catalogue  # first, so that `refreshed` notices any statement that this lacks
        digests = np.sort(np.array(self.statements.digests() if self.manifest.has_statements else [], np.uint64))
        return digests[catalogue.with_digests(digests) < 0]

    def verdicts_without_photo(self, digests: np.ndarray) -> dict[int, Verdict]:
        """Of those pictures that are not in the catalogue, such as pruned ones, but have statements."""
        strangers = digests[self.photos.with_digests(digests) < 0]
        self._asked += len(strangers)
        if self._asked * _LISTED_FOR_ONE_ASKED >= len(self.photos):  # by now, one list of them all is cheaper
            strangers = strangers[is_among(strangers, self.spoken_without_photo)]
        if not len(strangers) or not self.manifest.has_statements:
            return {}
        return self.statements.verdicts(None, strangers.tolist())[1]

    def renames(self) -> list[Rename]:
        """In order of time."""
        return self.statements.state(self.manifest.revision)[1] if self.manifest.has_statements else []

    def histories(self, digests: Iterable[int]) -> dict[int, History]:
        """Of those pictures that have one, as they are now."""
        if self.manifest.format == 1:
            return self.implied_histories(digests)
        # A new store has statements before its first catalogue.
        return self.statements.histories(digests) if self.manifest.home or self.statements.path.exists() else {}

    def implied_histories(self, digests: Iterable[int]) -> dict[int, History]:
        """Histories made up from the catalogue's words alone, for a store without statements."""
        saved = self.manifest.catalogue.mtime_ns if self.manifest.catalogue else 0
        return histories_from(self.photos, self._saved.own, saved, digests)

    def spoken_of(self) -> list[int]:
        """The pictures that have a history."""
        return self.statements.digests() if self.manifest.has_statements else self.with_words()

    def with_words(self) -> list[int]:
        """The pictures of which the committed catalogue holds any word."""
        lengths = self.photos.keywords.lengths + self.photos.rejected.lengths + self._saved.own.lengths
        return np.unique(self.photos.digests[lengths > 0]).tolist()

    def slots(self, digests: np.ndarray) -> np.ndarray:
        """The first photo with each digest, or -1. Rows that no photo has now are numbered after the photos."""
        slots, pathless = self.photos.with_digests(digests), self._saved.pathless
        if len(pathless):
            others = locate(pathless, len(self.photos) + np.arange(len(pathless)), digests)
            slots = np.where(slots < 0, others, slots)
        return slots

    def _positions(self, feature: str) -> np.ndarray:
        if feature not in self.manifest.features:
            return np.broadcast_to(np.int64(-1), self._saved.rows.shape[1])
        return self._saved.rows[list(self.manifest.features).index(feature)]

    @property
    def placement(self) -> dict[str, np.ndarray]:
        """The catalogue's datasets that say where the rows are."""
        assert self.manifest.catalogue is not None
        counts = self.content(self.manifest.catalogue)["shard_rows"]
        return {"rows": self._saved.rows, "shard_rows": counts, "pathless": self.pathless}

    def positions(self, feature: str) -> np.ndarray:
        """Where each photo's row is in the feature's shards laid end to end; -1 if it has none."""
        return self._positions(feature)[: len(self.photos)]

    def lacks(self, feature: str, slots: np.ndarray) -> np.ndarray:
        """Which of some photos or `slots` have no row of a feature."""
        lacking = slots < 0
        lacking[~lacking] = self._positions(feature)[slots[~lacking]] < 0
        return lacking

    @cached_property
    def _shard_starts(self) -> dict[str, np.ndarray]:
        counts = self.placement["shard_rows"]
        bounds = offsets_of([len(shards) for shards in self.manifest.features.values()])
        return {key: offsets_of(counts[bounds[n] : bounds[n + 1]]) for n, key in enumerate(self.manifest.features)}

    @cached_property
    def _is_large(self) -> bool:
        return self.size > ALWAYS_VERIFIED_STORE

    def _shard_rows(self, shard: Entry, share: float) -> np.ndarray:
        """`share` is that of its rows that will be used."""
        rows = self.files[shard.name].array("rows", share if self._is_large else 1)
        if rows[:1].nbytes >= _WIDE_ROW:
            self._resident.use(self.files[shard.name])
        return rows

    def rows(self, feature: str, photos: np.ndarray) -> np.ndarray:
        """The stored rows of some photos or `slots`, all of which have one. A run of one shard is not copied."""
        shards, starts = self.manifest.features[feature], self._shard_starts[feature]
        positions = self._positions(feature)[photos]
        if not len(positions):
            return self.content(shards[0])["rows"][:0]
        first, last = np.searchsorted(starts, [positions.min(), positions.max()], side="right") - 1
        assert first >= 0
        counts = np.diff(starts)
        rows = self._shard_rows(shards[first], 0 if first < last else len(positions) / counts[first])
        if first == last:
            within = positions - starts[first]
            return rows[within[0] : within[-1] + 1] if (np.diff(within) == 1).all() else rows[within]
        gathered = np.empty((len(positions), *rows.shape[1:]), rows.dtype)
        homes = np.searchsorted(starts, positions, side="right") - 1
        for home in np.flatnonzero(np.bincount(homes)):
            here = np.flatnonzero(homes == home)
            gathered[here] = self._shard_rows(shards[home], len(here) / counts[home])[positions[here] - starts[home]]
        return gathered


@lru_cache(maxsize=4)
def _opened_once(folder: Path, token: str) -> Snapshot:
    return Snapshot.open(folder)
