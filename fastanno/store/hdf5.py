"""Immutable HDF5 files of contiguous, aligned arrays, read through memory maps."""

import mmap
import os
import secrets
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from xxhash import xxh3_64, xxh3_64_hexdigest

from fastanno.errors import StoreError
from fastanno.files import replacing
from fastanno.store.layout import lay_out
from fastanno.store.manifest import Entry

#: What h5py may raise on a damaged file.
DAMAGE_ERRORS = OSError, ValueError, LookupError, RuntimeError, TypeError
#: A file up to this size is verified whenever it is read; a larger one, only if its date has changed.
ALWAYS_VERIFIED = 96 << 20
_WORTH_VERIFYING = 1 / 16  # of a shard's rows. Or a search would read every shard whole, for a few rows of each


def write_file(folder: Path, kind: str, content: Mapping[str, Any]) -> Entry:
    """Write arrays as datasets and all else as attributes, under a name never used before."""
    return write_copies(folder, [kind], content)[0]


def write_copies(folder: Path, kinds: Sequence[str], content: Mapping[str, Any]) -> list[Entry]:
    """`write_file`, once for each kind."""
    pieces, checksum, entries = lay_out(content), xxh3_64(), []
    for piece in pieces:
        checksum.update(piece)
    for kind in kinds:
        path = folder / f"{kind}-{secrets.token_hex(8)}.h5"
        with replacing(path) as file:
            file.writelines(pieces)
        status = path.stat()
        entries.append(Entry(path.name, status.st_size, checksum.hexdigest(), status.st_mtime_ns))
    return entries


def map_file(path: Path) -> tuple[mmap.mmap | None, os.stat_result]:
    """The map, None for an empty file, stays valid after the file is deleted."""
    with path.open("rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if status.st_size else None, status


def parse(memory: mmap.mmap) -> dict[str, Any]:
    """What `write_file` was given, the arrays as read-only views of `memory`.

    Every command begins with this, and h5py's low-level interface takes half the time.
    """
    with h5py.File(memory, "r") as file:
        content = {name: v.item() if isinstance(v, np.generic) else v for name, v in file.attrs.items()}
        names: list[bytes] = []
        file.id.links.visit(names.append)
        for name in names:
            if isinstance(dataset := h5py.h5o.open(file.id, name), h5py.h5d.DatasetID):
                shape, offset = dataset.shape, dataset.get_offset() or 0  # None if it is empty
                content[name.decode()] = np.frombuffer(memory, dataset.dtype, prod(shape), offset).reshape(shape)
    return content


class MappedFile:
    """A file that the manifest names. It is mapped at once, and checked and parsed on first use."""

    def __init__(self, folder: Path, entry: Entry) -> None:
        self.path, self.entry = folder / entry.name, entry
        self._lock = threading.Lock()
        self._content: dict[str, Any] | None = None
        self._verified, self._used = False, 0.0
        try:
            self._memory, self._status = map_file(self.path)
            self.missing = False
        except FileNotFoundError:
            self.missing = True
        except OSError as error:
            raise StoreError(f"cannot read {self.path}: {error.strerror}") from None

    @property
    def is_untouched(self) -> bool:
        """Whether the file has the size and date that it had when it was mapped."""
        with suppress(OSError):
            now = self.path.stat()
            if not self.missing:
                return (now.st_size, now.st_mtime_ns) == (self._status.st_size, self._status.st_mtime_ns)
        return False

    def damage(self, *, thorough: bool) -> str | None:
        """What is wrong with the file. Unless `thorough`, an unchanged size and date are trusted."""
        if self.missing:
            return "is missing"
        if self._memory is None or len(self._memory) != self.entry.size:
            state = "truncated" if self._status.st_size < self.entry.size else "altered"
            return f"is {state}: it has {self._status.st_size:,} bytes, not {self.entry.size:,}"
        if not self._verified and (thorough or self._status.st_mtime_ns != self.entry.mtime_ns):
            if xxh3_64_hexdigest(self._memory) != self.entry.xxh3:
                return "is altered: its checksum does not match"
            self._verified = True
        return None

    def check(self, *, thorough: bool) -> None:
        if damage := self.damage(thorough=thorough):
            raise StoreError(
                f"{self.path} {damage}. Rebuild it with: fastanno index --store {self.path.parent} --verify"
            )

    def release(self) -> None:
        """Take the file's pages out of this process's memory. They come back when they are read."""
        if not self.missing and self._memory and hasattr(mmap, "MADV_DONTNEED"):
            self._memory.madvise(mmap.MADV_DONTNEED)

    def peek(self, name: str) -> np.ndarray:
        """A copy of one small array. The rest of the file is not verified, unless its date has changed."""
        return self.array(name, 0).copy()

    def array(self, name: str, share: float) -> np.ndarray:
        """One array, of which this share will be used. The file is verified once the shares add up to enough."""
        self._used += share
        if self._used < _WORTH_VERIFYING:
            with suppress(*DAMAGE_ERRORS):
                return self._parsed(thorough=False)[name]
        return self.content[name]

    def _parsed(self, *, thorough: bool) -> dict[str, Any]:
        with self._lock:
            self.check(thorough=thorough)
            assert self._memory is not None
            self._content = self._content or parse(self._memory)
        return self._content

    @property
    def content(self) -> dict[str, Any]:
        return self._parsed(thorough=self.entry.size <= ALWAYS_VERIFIED)


class Resident:
    """The files last read, up to some bytes. The others are released, so a pass over all needs little memory."""

    def __init__(self, most_bytes: int) -> None:
        self._room, self._lock = most_bytes, threading.Lock()
        self._files: dict[MappedFile, None] = {}  # the least recently used first

    def use(self, file: MappedFile) -> None:
        with self._lock:
            self._room -= 0 if file in self._files else file.entry.size
            self._files.pop(file, None)
            while self._room < 0 and self._files:
                del self._files[oldest := next(iter(self._files))]
                self._room += oldest.entry.size
                oldest.release()
            self._files[file] = None
