"""One feature's shards while a store is written: adding rows, merging small shards, dropping dead rows."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastanno.store.catalogue import locate, sorting
from fastanno.store.hdf5 import MappedFile, write_file
from fastanno.store.manifest import Entry

FULL_BYTES = 32 << 20
FULL_ROWS = 65_536


class _Shard(NamedTuple):
    entry: Entry
    digests: np.ndarray


class ShardSeries:
    """Full shards, then a tail of ever smaller ones, then rows that wait in memory.

    A new shard absorbs the last ones unless they are over twice its size, so many small runs leave a number
    of shards, and of rewrites of each row, that grows only with the logarithm of the rows.
    """

    def __init__(self, folder: Path, entries: list[Entry]) -> None:
        self._folder = folder
        self._shards = [_Shard(entry, MappedFile(folder, entry).peek("digests")) for entry in entries]
        self._waiting: list[tuple[np.ndarray, np.ndarray]] = []

    def _content(self, entry: Entry) -> dict[str, np.ndarray]:
        return MappedFile(self._folder, entry).content

    @property
    def entries(self) -> list[Entry]:
        return [shard.entry for shard in self._shards]

    @property
    def counts(self) -> list[int]:
        return [len(shard.digests) for shard in self._shards]

    def _waiting_rows(self) -> int:
        return sum(len(digests) for digests, _ in self._waiting)

    def _full(self) -> int:
        return min(FULL_ROWS, max(FULL_BYTES // self._waiting[0][1][0].nbytes, 1))

    def _tail(self) -> list[int]:
        """The sizes of the shards after the last full one, from the end."""
        full, sizes = self._full(), self.counts[::-1]
        return sizes[: next((at for at, size in enumerate(sizes) if size >= full), len(sizes))]

    def _write(self, absorbed: int) -> None:
        kept = len(self._shards) - absorbed
        parts = [(shard.digests, self._content(shard.entry)["rows"]) for shard in self._shards[kept:]]
        parts, self._waiting = parts + self._waiting, []
        digests, rows = np.concatenate([part[0] for part in parts]), [part[1] for part in parts]
        entry = write_file(self._folder, "shard", {"digests": digests, "rows": rows})
        self._shards[kept:] = [_Shard(entry, digests)]

    def add(self, digests: np.ndarray, rows: np.ndarray) -> None:
        if len(digests):
            self._waiting.append((digests, rows))
            if sum(tail := self._tail()) + self._waiting_rows() >= self._full():
                self._write(absorbed=len(tail))

    def flush(self) -> None:
        if self._waiting:
            size, absorbed, tail = self._waiting_rows(), 0, self._tail()
            while absorbed < len(tail) and tail[absorbed] <= 2 * size:
                size, absorbed = size + tail[absorbed], absorbed + 1
            self._write(absorbed)

    @property
    def digests(self) -> np.ndarray:
        """Of the rows in the written shards laid end to end."""
        return np.concatenate([np.zeros(0, np.uint64), *(shard.digests for shard in self._shards)])

    def positions(self, digests: np.ndarray) -> np.ndarray:
        """Where each digest's first row is; -1 if it has none."""
        order, filed = sorting(self.digests)
        return locate(filed, order, digests)

    def drop_dead_rows(self, live: np.ndarray) -> None:
        """Rewrite each shard that has a row outside the `live` positions."""
        alive = np.zeros(sum(self.counts), bool)
        alive[live] = True
        masks = np.split(alive, np.cumsum(self.counts)[:-1]) if self._shards else []
        wasteful = {s.entry: mask for s, mask in zip(self._shards, masks, strict=True) if not mask.all()}
        self._shards = [shard for shard in self._shards if shard.entry not in wasteful]
        for entry, mask in wasteful.items():
            content = self._content(entry)
            self.add(content["digests"][mask], content["rows"][mask])
