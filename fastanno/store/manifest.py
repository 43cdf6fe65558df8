"""The manifest: it names a store's immutable files, and holds its settings."""

import json
import logging
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from fastanno.errors import StoreError
from fastanno.files import SPARE_MANIFEST, STORE_MANIFEST, is_store, replacing, sync_folder
from fastanno.settings import Options, Settings

NAME = STORE_MANIFEST
SPARE = SPARE_MANIFEST
FORMAT = 2
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    """An immutable file of the store."""

    name: str
    size: int
    xxh3: str
    mtime_ns: int


@dataclass(frozen=True)
class Fit:
    """A method's fitted model."""

    model: Entry
    held_out: Entry | None  # None in an exported store
    inputs: str  # a digest of all that it was fitted from
    made_with: dict[str, Any]  # the method's version, its settings and the keys of its features
    tuned: dict[str, float]
    basis: Entry | None = None  # what a calibrated model needs to follow a change, and to hold a photo out
    space: str | None = None  # a digest of that model's space, under which the photos' points are cached

    def entries(self) -> list[Entry]:
        return [entry for entry in (self.model, self.held_out, self.basis) if entry]


@dataclass
class Manifest:
    catalogue: Entry | None = None
    features: dict[str, list[Entry]] = field(default_factory=dict)  # each feature's shards
    methods: dict[str, Settings] = field(default_factory=dict)  # the default first
    fits: dict[str, Fit] = field(default_factory=dict)
    options: Options = field(default_factory=Options)
    spare: Entry | None = None  # a copy of the catalogue, which offline photos cannot make again
    home: str | None = None  # the store's absolute path when the catalogue was written
    folders: list[str] = field(default_factory=list)  # those given to `index`, as they were at `home`
    revision: int = 0  # of the statements, when the catalogue's words were taken from them
    format: int = FORMAT
    exported: bool = False  # whether it is a model alone, which nothing may change

    def require_collection(self, folder: Path) -> None:
        if self.exported:
            raise StoreError(
                f"{folder} is an exported model: it holds no photos, and cannot be changed. It serves annotate and "
                "evaluate on photos that you name, and info. For anything else, use a store of your own."
            )

    @property
    def has_statements(self) -> bool:
        """Whether they are in a file of their own. In format 1, the catalogue holds only their outcome."""
        return self.format > 1 and self.home is not None

    def entries(self) -> list[Entry]:
        shards = [shard for shards in self.features.values() for shard in shards]
        models = [entry for fit in self.fits.values() for entry in fit.entries()]
        return [*filter(None, (self.catalogue, self.spare)), *shards, *models]


def _entry(fields: dict[str, Any]) -> Entry:
    entry = Entry(**fields)
    if Path(entry.name).name != entry.name:
        raise ValueError(f"{entry.name} is outside the store")
    return entry


def require_store(folder: Path) -> None:
    if not is_store(folder):
        raise StoreError(f"there is no store at {folder}. Make one with: fastanno index PHOTOS --store {folder}")


def _read(folder: Path, name: str) -> Manifest | None:
    """None if the file is missing or garbled."""
    try:
        require_store(folder)
        saved = json.loads((folder / name).read_bytes())
        if saved["format"] > FORMAT:
            raise StoreError(
                f"{folder} has store format {saved['format']}, which is newer than this fastanno reads "
                f"({FORMAT}). Upgrade fastanno."
            )
        return Manifest(
            saved["catalogue"] and _entry(saved["catalogue"]),
            {key: [_entry(shard) for shard in shards] for key, shards in saved["features"].items()},
            {name: Settings(**settings) for name, settings in saved["methods"].items()},
            {
                name: Fit(**fit | {part: _entry(fit[part]) for part in ("model", "held_out", "basis") if fit.get(part)})
                for name, fit in saved["fits"].items()
            },
            Options(**saved["options"]),
            saved["spare"] and _entry(saved["spare"]),
            saved["home"] and str(saved["home"]),
            list(map(str, saved.get("folders", ()))),
            int(saved.get("revision", 0)),
            int(saved["format"]),
            bool(saved.get("exported")),
        )
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return None
    except OSError as error:
        raise StoreError(f"cannot read {folder / name}: {error.strerror}") from None


def _spare(folder: Path) -> Manifest:
    """A crash can leave the spare a commit behind, naming a catalogue that is gone."""
    spare = _read(folder, SPARE)
    if spare is None or not (spare.catalogue and (folder / spare.catalogue.name).exists()):
        raise StoreError(f"{folder / NAME} is damaged. Restore it from a backup, or index into a new store.")
    return spare


def read_manifest(folder: Path, *, or_spare: bool = False) -> Manifest:
    if manifest := _read(folder, NAME):
        return manifest
    spare = _spare(folder)
    if or_spare:
        return spare
    raise StoreError(f"{folder / NAME} is missing or damaged. Mend it with: fastanno index --store {folder}")


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Commit: from here on, readers see the new state."""
    sync_folder(folder)  # the files that it names come first
    methods = {name: settings.given() for name, settings in manifest.methods.items()}
    saved = {"format": FORMAT} | asdict(manifest) | {"methods": methods, "options": manifest.options.given()}
    text = json.dumps(saved, indent=1).encode() + b"\n"
    with replacing(folder / SPARE) as spare, replacing(folder / NAME) as main:
        for file in spare, main:
            file.write(text)
            file.flush()  # a full disk must show before either is replaced
    sync_folder(folder)


def mend_manifest(folder: Path) -> Manifest:
    """The manifest, after making it and its spare equal again. Only for the holder of the lock."""
    manifest = _read(folder, NAME)
    if manifest is None:
        write_manifest(folder, manifest := _spare(folder))
        _log.warning("%s was missing or damaged. Its spare has taken its place.", folder / NAME)
    elif manifest != _read(folder, SPARE):
        write_manifest(folder, manifest)
    return manifest
