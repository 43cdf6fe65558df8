"""Changing a store. Nothing is visible until `commit`, and a crash leaves the last commit."""

import logging
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import Timeout

from fastanno.errors import StoreError
from fastanno.files import STORE_FILE, STORE_LOCK, TEMPORARY_SUFFIX, is_store
from fastanno.parallel import spans
from fastanno.store.cache import discard_stale
from fastanno.store.catalogue import Catalogue, Record
from fastanno.store.hdf5 import write_copies, write_file
from fastanno.store.locks import file_lock, has_locks
from fastanno.store.manifest import FORMAT, NAME, Entry, Manifest, mend_manifest, read_manifest, write_manifest
from fastanno.store.shards import ShardSeries
from fastanno.store.snapshot import ALWAYS_VERIFIED_STORE, Snapshot
from fastanno.store.statements.database import PICTURES_AT_ONCE, Database
from fastanno.store.statements.recovery import mend_statements

MAX_PHOTOS = 10_000_000
_log = logging.getLogger(__name__)


class Writer:
    """The one writer of a store, which is made, migrated or mended as need be. Use it in a `with` block.

    Callers change `manifest.methods`, `.fits` and `.options` directly. `snapshot` is the last commit.
    """

    def __init__(self, folder: Path, *, verify: bool = False, may_start_over: bool = False) -> None:
        self.folder, self._verify, self._may_start_over = folder, verify, may_start_over
        self._held = ExitStack()
        self._changes: dict[str, Record | None] = {}
        self._series: dict[str, ShardSeries] = {}

    def __enter__(self) -> Self:
        try:
            self._claim_folder()
            self._held.enter_context(file_lock(self.folder / STORE_LOCK, 0, native=has_locks(self.folder)))
            if not is_store(self.folder):
                write_manifest(self.folder, Manifest())
            self.snapshot, self.statements = Snapshot(self.folder, mend_manifest(self.folder)), Database(self.folder)
            self.manifest = deepcopy(self.snapshot.manifest)
            self._mend(thorough=self._verify or self.snapshot.size <= ALWAYS_VERIFIED_STORE)
        except BaseException as error:
            self._held.close()
            self._explain(error)
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            with suppress(OSError, StoreError):
                self._delete_unused(read_manifest(self.folder))
        finally:
            self._held.close()
        self._explain(error)

    def _claim_folder(self) -> None:
        if is_store(self.folder):
            # A newer, ruined or exported store is not touched.
            read_manifest(self.folder, or_spare=True).require_collection(self.folder)
        elif self.folder.exists() and (
            not self.folder.is_dir()
            or any(not f.name.startswith(STORE_LOCK) and f.suffix != TEMPORARY_SUFFIX for f in self.folder.iterdir())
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
            if file.name not in used and (STORE_FILE.fullmatch(file.name) or file.suffix == TEMPORARY_SUFFIX):
                with suppress(OSError):
                    file.unlink()
        discard_stale(self.folder, manifest.fits.values())

    def _mend(self, *, thorough: bool) -> None:
        """Bring the store to the current format, and drop its damaged files, so that they are made again."""
        manifest = self.manifest
        lost = {name: why for name, file in self.snapshot.files.items() if (why := file.damage(thorough=thorough))}
        sound = next((e for e in (manifest.catalogue, manifest.spare) if e and e.name not in lost), None)
        if manifest.catalogue and not sound:
            name = manifest.catalogue.name
            if not self._may_start_over:
                raise StoreError(
                    f"{self.folder / name} {lost[name]}, and its spare is lost too. They list the store's photos: "
                    "run index again with all the folders and label files that it was made from."
                )
            if not manifest.has_statements:
                _log.warning("Lost with the catalogue: all decisions from reviews. Index their downloads again.")
        for name, why in lost.items():
            _log.warning("%s %s. What it held will be made again.", self.folder / name, why)
        if lost:
            self.snapshot = Snapshot(self.folder, replace(self.snapshot.manifest, catalogue=sound))
        manifest.fits = {m: f for m, f in manifest.fits.items() if not any(e.name in lost for e in f.entries())}
        manifest.features = {k: [s for s in shards if s.name not in lost] for k, shards in manifest.features.items()}
        manifest.folders = list(self.snapshot.folders)
        if self._restore_statements(thorough, has_catalogue=bool(sound)) or lost:
            self.commit(mending=True)

    def _restore_statements(self, thorough: bool, has_catalogue: bool) -> bool:
        """Mend the statements, or make them from the catalogue if they are lost or of format 1. True if made."""
        manifest = self.snapshot.manifest
        whole = mend_statements(self.folder, manifest.revision, thorough=thorough)
        if manifest.format == FORMAT and (whole or not manifest.has_statements):
            return False
        pictures = self.snapshot.with_words()
        batches = spans(len(pictures), PICTURES_AT_ONCE)
        revision = manifest.revision + len(batches) + 1
        if manifest.has_statements:
            # Until the last batch is in, the statements are behind the manifest, and so still count as lost.
            write_manifest(self.folder, replace(manifest, revision=revision))
            for record in map(self.snapshot.photos.record, range(len(self.snapshot.photos))):
                self.put(record._replace(stamp=0))  # what each file said is lost too, so it is read again
            _log.warning(
                "%s and its spare are lost. %s Index a backup made by `fastanno keywords`, if you have one.",
                self.statements.path,
                "The keywords and rejections of the last index are restored from the catalogue. Lost for good are "
                "later decisions, renames, and the keywords of pruned photos."
                if has_catalogue
                else "So is the catalogue: all decisions from reviews are lost for good.",
            )
        for span in batches:
            self.statements.save(self.snapshot.implied_histories(pictures[span]))
        self.statements.save({}, after=revision)
        return True

    def put(self, record: Record) -> None:
        self._changes[record.path] = record

    def remove(self, path: str) -> None:
        self._changes[path] = None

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

    def drop_dead_rows(self, spared: Mapping[str, np.ndarray] | None = None) -> None:
        """Delete the rows that no photo has, but for the digests `spared` of a feature. Call it after a commit."""
        for feature in self.manifest.features:
            shards, positions = self._shards(feature), self.snapshot.positions(feature)
            if spared and feature in spared:
                positions = np.concatenate([positions, shards.positions(spared[feature])])
            shards.drop_dead_rows(positions[positions >= 0])

    def write(self, kind: str, content: Mapping[str, Any]) -> Entry:
        """Write a file for the manifest to name."""
        return write_file(self.folder, kind, content)

    def commit(self, *, mending: bool = False) -> None:
        """The catalogue takes its words from the statements, so save those first."""
        for feature, series in self._series.items():
            series.flush()
            self.manifest.features[feature] = series.entries
        saved = self.snapshot.manifest
        arrived = [record.digest for record in self._changes.values() if record]
        revision, verdicts = self.statements.verdicts(saved.revision, arrived)
        has_other_rows = mending or [*self.manifest.features.items()] != [*saved.features.items()]
        has_moved = saved.catalogue and saved.home != self.snapshot.home
        if has_other_rows or has_moved or self._changes or revision != saved.revision:
            catalogue = self.snapshot.photos.changed(self._changes).with_verdicts(verdicts).compacted()
            self._write_catalogue(catalogue, has_other_rows or not saved.catalogue)
            self.manifest.revision, self._changes = revision, {}
        if repr(self.manifest) != repr(saved):  # the order of the methods counts too
            write_manifest(self.folder, self.manifest)
            self.snapshot = Snapshot(self.folder, deepcopy(self.manifest))
            self._delete_unused(self.manifest)

    def _write_catalogue(self, catalogue: Catalogue, has_other_rows: bool) -> None:
        if len(catalogue) > MAX_PHOTOS:
            raise StoreError(f"a store holds at most {MAX_PHOTOS:,} photos. Index the rest into another.")
        if has_other_rows or not np.array_equal(catalogue.digests, self.snapshot.photos.digests):
            content = catalogue.saved() | self._placement(catalogue)
        else:
            content = catalogue.saved() | self.snapshot.placement
        self.manifest.catalogue, self.manifest.spare = write_copies(self.folder, ["catalogue", "spare"], content)
        self.manifest.home, self.manifest.format = self.snapshot.home, FORMAT

    def _placement(self, catalogue: Catalogue) -> dict[str, np.ndarray]:
        series = [self._shards(feature) for feature in self.manifest.features]
        found = [shards.positions(catalogue.sorted_digests) for shards in series]
        unclaimed = [np.delete(shards.digests, at[at >= 0]) for shards, at in zip(series, found, strict=True)]
        pathless = np.unique(np.concatenate([np.zeros(0, np.uint64), *unclaimed]))
        pathless = pathless[catalogue.with_digests(pathless) < 0]
        rows = np.empty((len(series), len(catalogue) + len(pathless)), np.int64)
        for positions, shards, at in zip(rows, series, found, strict=True):
            positions[catalogue.digest_order] = at
            positions[len(catalogue) :] = shards.positions(pathless) if len(pathless) else ()
        counts = np.array([count for shards in series for count in shards.counts], np.int64)
        return {"rows": rows, "shard_rows": counts, "pathless": pathless}
