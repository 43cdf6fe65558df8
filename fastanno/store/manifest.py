"""The manifest: the one file of a store that changes. It names all the others."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from fastanno.errors import StoreError
from fastanno.files import replacing, sync_folder

NAME = "fastanno.json"
FORMAT = 1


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
    held_out: Entry
    inputs: str  # a digest of all that it was fitted from
    made_with: dict[str, Any]  # the method's version, its settings and the keys of its features
    tuned: dict[str, float]


@dataclass
class Manifest:
    catalogue: Entry | None = None
    features: dict[str, list[Entry]] = field(default_factory=dict)  # each feature's shards
    methods: dict[str, dict[str, Any]] = field(default_factory=dict)  # the user's settings; the default first
    fits: dict[str, Fit] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)  # where keywords come from, and which are learned

    def entries(self) -> list[Entry]:
        shards = [shard for shards in self.features.values() for shard in shards]
        models = [entry for fit in self.fits.values() for entry in (fit.model, fit.held_out)]
        return ([self.catalogue] if self.catalogue else []) + shards + models


def is_store(path: Path) -> bool:
    return (path / NAME).is_file()


def _entry(fields: dict[str, Any]) -> Entry:
    entry = Entry(**fields)
    if Path(entry.name).name != entry.name:
        raise ValueError(f"{entry.name} is outside the store")
    return entry


def read_manifest(folder: Path) -> Manifest:
    if not is_store(folder):
        raise StoreError(
            f"there is no store at {folder}. Make one with: fastanno index PHOTOS --store {folder}"
        )
    try:
        saved = json.loads((folder / NAME).read_bytes())
        if saved["format"] > FORMAT:
            raise StoreError(
                f"{folder} has store format {saved['format']}, which is newer than this fastanno reads "
                f"({FORMAT}). Upgrade fastanno."
            )
        return Manifest(
            saved["catalogue"] and _entry(saved["catalogue"]),
            {key: [_entry(shard) for shard in shards] for key, shards in saved["features"].items()},
            dict(saved["methods"]),
            {
                name: Fit(**fit | {part: _entry(fit[part]) for part in ("model", "held_out")})
                for name, fit in saved["fits"].items()
            },
            dict(saved["options"]),
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise StoreError(
            f"{folder / NAME} is damaged ({error!r:.80}). Restore it, or index into a new store."
        ) from None


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Commit: from here on, readers see the new state."""
    sync_folder(folder)  # the files that it names come first
    with replacing(folder / NAME) as temporary:
        temporary.write_text(json.dumps({"format": FORMAT} | asdict(manifest), indent=1) + "\n", "ascii")
    sync_folder(folder)
