"""Which picture each row of a label file speaks of, and what it newly says."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from xxhash import xxh3_64_intdigest

from fastanno.keywords.label_changes import read_row
from fastanno.keywords.statements import RowReading
from fastanno.keywords.words import keys_of, word_key
from fastanno.library.tracking.tracker import Tracker
from fastanno.parallel import spans
from fastanno.photos.records import Label
from fastanno.store.catalogue import Catalogue
from fastanno.store.snapshot import Snapshot
from fastanno.store.statements.database import PICTURES_AT_ONCE

_log = logging.getLogger(__name__)


class LabelFile(NamedTuple):
    path: str
    labels: Sequence[Label]


def _row_hash(label: Label) -> int:
    return xxh3_64_intdigest(ascii((label.path, *label[2:])).encode())


def _packed(pictures: Mapping[int, int]) -> bytes:
    return np.array(list(pictures.items()), "<u8").tobytes()


def _unpacked(saved: bytes) -> dict[int, int]:
    """The picture of each row's hash."""
    return dict(np.frombuffer(saved, "<u8").reshape(-1, 2).tolist())


def _union(lists: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    return lists[0] if len(lists) == 1 else tuple({word_key(word): word for word in chain(*lists)}.values())


def _differing(labels: Sequence[Label]) -> tuple[tuple[str, ...], ...]:
    if len(labels) == 1 or len({keys_of(label.keywords) for label in labels}) == 1:
        return ()
    return tuple((label.path, *label.keywords) for label in labels)


class _Binding:
    """A label file's rows, by the picture that each names. An unchanged row stays with the one that it first named."""

    def __init__(self, file: LabelFile, saved: bytes) -> None:
        self.file, self.saved = file, saved
        self._before = _unpacked(saved)
        self._after: dict[int, int] = {}
        self.rows = defaultdict[int, list[Label]](list)
        self.changed: set[int] = set()
        self.passed_over: list[int] = []  # the pictures that have since taken an unchanged row's path

    def bind(self, label: Label, digests: list[int]) -> None:
        earlier = self._before.get(key := _row_hash(label))
        if earlier is not None and earlier not in digests:
            self.passed_over += digests[:1] if label.keywords else ()
            digests = [earlier]
        for digest in digests:
            self.rows[digest].append(label)
            self._after[key] = digest
            if digest != earlier:
                self.changed.add(digest)

    def finish(self) -> bytes:
        """The bindings to save for the next reading. A picture that has lost one of its rows counts as changed."""
        self.changed.update(digest for key, digest in self._before.items() if key not in self._after)
        self.changed.intersection_update(self.rows)
        return _packed(self._after)


def merged_label_rows(ours: Mapping[str, bytes], theirs: Mapping[str, bytes]) -> dict[str, bytes]:
    """The rows of label files that either of two stores has bound to a picture."""
    return {file: _packed(_unpacked(rows) | _unpacked(ours.get(file, b""))) for file, rows in theirs.items()}


def read_label_files(files: Sequence[LabelFile], before: Snapshot, after: Catalogue, tracker: Tracker) -> None:
    """Save what the files newly say. `before` is the store without this run's photos, and `after` has them."""
    numbers, digests = after.paths.index, after.digests.data

    def is_live(digest: int) -> bool:
        return bool(after.copies(digest))

    def is_known(digest: int) -> bool:
        return bool(is_live(digest) or before.slots(np.array([digest], np.uint64))[0] >= 0 or tracker.ledger[digest])

    def named(label: Label) -> list[int]:
        """A path that is gone names the picture that it last held."""
        photo = numbers[label.path]
        there = tracker.picture_at(label.path) if photo is None else digests[photo]
        if label.picture is None or label.picture == there or (there is not None and not is_known(label.picture)):
            if there is None:
                return []
            return [there] if photo is not None or is_live(there) else [there, *tracker.heirs.get(there, ())]
        if (
            there
            and not is_live(label.picture)
            and tracker.edits.is_edit(label.picture, label.path, there, None, crops=True)
        ):
            return [there]
        return [label.picture, *tracker.heirs.get(label.picture, ())]

    bindings = []
    for file in files:
        bindings.append(binding := _Binding(file, before.statements.label_rows(file.path).get(file.path, b"")))
        for label in file.labels:
            binding.bind(label, named(label))
        photos = after.with_digests(np.array(binding.passed_over, np.uint64))
        if untagged := np.count_nonzero(~after.tagged[photos[photos >= 0]]):
            _log.warning(
                "%s: other pictures have taken the paths of %s of its rows, whose keywords stay with the first ones. "
                "To give them to the new ones, save the file under another name.",
                file.path,
                f"{untagged:,}",
            )
    kept = {one.file.path: rows for one in bindings if (rows := one.finish()) != one.saved}

    changed, now = sorted(set().union(*(binding.changed for binding in bindings))), time.time_ns()
    known, exists = before.photos.with_digests(np.array(changed, np.uint64)) >= 0, cache(os.path.exists)
    for span in spans(len(changed), PICTURES_AT_ONCE):
        tracker.ledger.save()
        tracker.ledger.load(changed[span])
        for digest, was_known in zip(changed[span], known[span].tolist(), strict=True):
            history = tracker.ledger[digest]
            spared = [word for one in bindings for label in one.rows.get(digest, ()) for word in label.keywords]
            was_known = was_known or history.has_changes()
            for binding in (binding for binding in bindings if digest in binding.changed):
                labels = binding.rows[digest]
                columns = zip(*((one.keywords, one.accepted, one.rejected, one.cleared) for one in labels), strict=True)
                decided = max(label.time or 0 for label in labels)
                read_row(
                    history,
                    RowReading._make([now, binding.file.path, *map(_union, columns), decided, _differing(labels)]),
                    tracker.ledger.renames,
                    known=was_known,
                    lists=any(label.lists for label in labels),
                    bulk=[word for label in labels for word in label.bulk],
                    spared=spared,
                    exists=exists,
                )
    tracker.ledger.save(kept)
