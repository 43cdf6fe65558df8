"""Changing a store. Nothing is visible until `commit`, and a crash leaves the last commit."""

import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout

from fastanno.errors import StoreError
from fastanno.files import TEMPORARY_SUFFIX
from fastanno.store.catalogue import Record
from fastanno.store.hdf5 import FILE_NAME, write_file
from fastanno.store.manifest import NAME, Entry, Manifest, is_store, mend_manifest, read_manifest, write_manifest
from fastanno.store.relevance import discard_stale
from fastanno.store.shards import ShardSeries
from fastanno.store.snapshot import Snapshot

MAX_PHOTOS = 10_000_000
_LOCK = "fastanno.lock"
_log = logging.getLogger(__name__)


class Writer:
    """The one writer of a store, which is made if it is not there. Use it in a `with` block.

    Callers change `manifest.methods`, `.fits` and `.options` directly. `snapshot` is the last commit.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = FileLock(folder / _LOCK, timeout=0)
        self._changes: dict[str, Record | None] = {}
        self._series: dict[str, ShardSeries] = {}

    def __enter__(self) -> Self:
        try:
            self._claim_folder()
            self._lock.acquire()
            if not is_store(self.folder):
                write_manifest(self.folder, Manifest())
            self.snapshot = Snapshot(self.folder, mend_manifest(self.folder))
        except BaseException as error:
            self._lock.release()
            self._explain(error)
            raise
        self.manifest = deepcopy(self.snapshot.manifest)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            with suppress(OSError, StoreError):
                self._delete_unused(read_manifest(self.folder))
        finally:
            self._lock.release()
        self._explain(error)

    def _claim_folder(self) -> None:
        if is_store(self.folder):
            read_manifest(self.folder, or_spare=True)  # a newer or ruined store is not touched
        elif self.folder.exists() and (
            not self.folder.is_dir()
            or any(f.name != _LOCK and f.suffix != TEMPORARY_SUFFIX for f in self.folder.iterdir())
        ):
            raise StoreError(
                f"{self.folder} is not a store (it has no {NAME}) and is not an empty folder. "
                "Name a new or empty folder as the store."
            )
        self.folder.mkdir(parents=True, exist_ok=True)

    def _explain(self, error: BaseException | None) -> None:
        if isinstance(error, Timeout):
            raise StoreError(f"another fastanno is writing to {self.folder}. Wait until it has finished.") from None
        if isinstance(error, OSError) and error.strerror:
            intact = " What was saved before is intact." if os.path.exists(self.folder / NAME) else ""
            raise StoreError(f"cannot write to {self.folder}: {error.strerror}.{intact}") from error

    def _delete_unused(self, manifest: Manifest) -> None:
        """Readers keep their maps of these files. Windows refuses meanwhile, and a later run tries again."""
        used = {entry.name for entry in manifest.entries()}
        for file in self.folder.iterdir():
            if file.name not in used and (FILE_NAME.fullmatch(file.name) or file.suffix == TEMPORARY_SUFFIX):
                with suppress(OSError):
                    file.unlink()
        discard_stale(self.folder, [fit.model for fit in manifest.fits.values()])

    def forget_damaged(self, *, thorough: bool, may_start_over: bool) -> None:
        """Drop the files that are missing or altered, so that what they held counts as not yet made."""
        manifest = self.manifest
        lost = {name: why for name, file in self.snapshot.files.items() if (why := file.damage(thorough=thorough))}
        if not lost:
            return
        sound = next((e for e in (manifest.catalogue, manifest.spare) if e and e.name not in lost), None)
        if manifest.catalogue and not sound and not may_start_over:
            name = manifest.catalogue.name
            raise StoreError(
                f"{self.folder / name} {lost[name]}, and its spare is lost too. They list the store's photos "
                "and keywords: run index again with all the folders and label files that it was made from."
            )
        for name, why in lost.items():
            _log.warning("%s %s. What it held will be made again.", self.folder / name, why)
        self.snapshot = Snapshot(self.folder, replace(self.snapshot.manifest, catalogue=sound))
        manifest.fits = {m: f for m, f in manifest.fits.items() if not {f.model.name, f.held_out.name} & set(lost)}
        manifest.features = {k: [s for s in shards if s.name not in lost] for k, shards in manifest.features.items()}
        self.commit(mending=True)

    def put(self, record: Record) -> None:
        self._changes[record.path] = record

    def remove(self, path: str) -> None:
        self._changes[path] = None

    def holders(self, digests: Iterable[int]) -> dict[int, list[Record]]:
        """The photos that will have each digest after the next commit."""
        saved = self.snapshot.catalogue
        holders = {
            digest: [r for r in map(saved.record, saved.copies(digest)) if r.path not in self._changes]
            for digest in digests
        }
        for record in self._changes.values():
            if record and record.digest in holders:
                holders[record.digest].append(record)
        return holders

    def _shards(self, feature: str) -> ShardSeries:
        if feature not in self._series:
            self._series[feature] = ShardSeries(self.folder, self.manifest.features.setdefault(feature, []))
        return self._series[feature]

    def add_rows(self, feature: str, digests: np.ndarray, rows: np.ndarray) -> None:
        """File one row of a feature under each uint64 digest."""
        self._shards(feature).add(digests, rows)

    def keep_features(self, features: Iterable[str]) -> None:
        self.manifest.features = {key: self.manifest.features[key] for key in self.manifest.features if key in features}
        self._series = {key: series for key, series in self._series.items() if key in features}

    def drop_dead_rows(self, tolerated: float) -> None:
        """Compact away the rows of photos that have changed or gone. Call it right after a commit."""
        for feature in self.manifest.features:
            positions = self.snapshot.positions(feature)
            self._shards(feature).drop_dead_rows(positions[positions >= 0], tolerated)

    def write(self, kind: str, content: Mapping[str, Any]) -> Entry:
        """Write a file for the manifest to name."""
        return write_file(self.folder, kind, content)

    def commit(self, *, mending: bool = False) -> None:
        for feature, series in self._series.items():
            series.flush()
            self.manifest.features[feature] = series.entries
        saved = self.snapshot.manifest
        if (
            mending
            or self._changes
            or [*self.manifest.features.items()] != [*saved.features.items()]
            or (saved.catalogue and saved.home != self.snapshot.home)
        ):
            self._write_catalogue()
        if repr(self.manifest) != repr(saved):  # the order of the methods counts too
            write_manifest(self.folder, self.manifest)
            self.snapshot = Snapshot(self.folder, deepcopy(self.manifest))
            self._delete_unused(self.manifest)

    def _write_catalogue(self) -> None:
        catalogue = self.snapshot.catalogue.changed(self._changes)
        if len(catalogue) > MAX_PHOTOS:
            raise StoreError(f"a store holds at most {MAX_PHOTOS:,} photos. Index the rest into another.")
        series = [self._shards(feature) for feature in self.manifest.features]
        rows = np.empty((len(series), len(catalogue)), np.int64)
        for positions, shards in zip(rows, series, strict=True):
            positions[catalogue.digest_order] = shards.positions(catalogue.sorted_digests)
        counts = np.array([count for shards in series for count in shards.counts], np.int64)
        content = catalogue.saved() | {"rows": rows, "shard_rows": counts}
        self.manifest.catalogue = self.write("catalogue", content)
        self.manifest.spare, self.manifest.home = self.write("spare", content), self.snapshot.home
        self._changes = {}
