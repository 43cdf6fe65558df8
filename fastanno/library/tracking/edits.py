"""Which of a store's pictures a new one may be an edit of, and whether it is."""

import os
from collections import defaultdict
from contextlib import suppress
from functools import cached_property

import numpy as np

from fastanno.errors import PhotoError
from fastanno.features.likeness import fingerprints, is_edit, orientations
from fastanno.features.table import THUMBNAIL
from fastanno.library.pipeline.configure import features_of
from fastanno.library.pipeline.rows import having
from fastanno.parallel import spans
from fastanno.store.snapshot import Snapshot

_MOST_NAMESAKES = 64  # pictures of one file name that are compared; cameras use a name again every 10,000 photos
#: Without a thumbnail, an edit's row must be within _NEARER times the least distance of _STRANGERS other photos.
_STRANGERS, _NEARER = 200, 0.5


def _stem(path: str) -> str:
    return path[path.rfind(os.sep) + 1 : path.rfind(".")].lower()


def _pixels(path: str) -> np.ndarray:
    from fastanno.photos.decode import load_photo

    return load_photo(path)


class Edits:
    """Only pictures with words are looked for, and not among the photos known to be `unchanged`."""

    def __init__(self, store: Snapshot, unchanged: np.ndarray) -> None:
        self._store, self._unchanged = store, unchanged

    @cached_property
    def _worded(self) -> np.ndarray:
        return np.flatnonzero(self._store.catalogue.worded & ~self._unchanged)

    @cached_property
    def _index(self) -> dict[str | int, list[int]]:
        """Pictures by the stem of their name, and by the fingerprint of their thumbnail, which outlives pruning."""
        index, store = defaultdict[str | int, list[int]](list), self._store
        for photo, digest in zip(self._worded.tolist(), store.photos.digests[self._worded].tolist(), strict=True):
            index[_stem(store.photos.paths[photo])].append(digest)
        digests = np.concatenate([store.photos.digests[self._worded], store.pathless])
        digests = digests[~store.lacks(THUMBNAIL.key, store.slots(digests))]
        for some in (digests[span] for span in spans(len(digests), 4096)):
            keys = fingerprints(store.rows(THUMBNAIL.key, store.slots(some)))
            for digest, key in zip(some.tolist(), keys.tolist(), strict=True):
                index[key].append(digest)
        return index

    def _stored(self, digest: int) -> np.ndarray | None:
        slots = self._store.slots(np.array([digest], np.uint64))
        return None if self._store.lacks(THUMBNAIL.key, slots)[0] else self._store.rows(THUMBNAIL.key, slots)[0]

    def originals(self, path: str, digest: int, thumbnail: np.ndarray | None, *, is_new: bool) -> list[int]:
        """The pictures that this may be an edit of: by an equal thumbnail or, if it is new, by a like name and look."""
        if not self._index:
            return []
        thumbnail = self._stored(digest) if thumbnail is None else thumbnail
        equal = [] if thumbnail is None else self._index.get(int(fingerprints(thumbnail[None])[0]), [])
        olds = dict.fromkeys(equal[:_MOST_NAMESAKES] + self._index.get(_stem(path), [])[: _MOST_NAMESAKES * is_new])
        return [old for old in olds if old != digest and self.is_edit(old, path, digest, thumbnail, crops=False)]

    def _thumbnail(self, path: str, digest: int, made: np.ndarray | None) -> np.ndarray:
        thumbnail = self._stored(digest) if made is None else made
        return THUMBNAIL.extract([_pixels(path)])[0] if thumbnail is None else thumbnail

    def is_same(self, old: int, path: str, digest: int, thumbnail: np.ndarray | None) -> bool:
        """Whether the picture at `path` differs from `old` only in its metadata or orientation."""
        with suppress(PhotoError):
            if (before := self._stored(old)) is not None:
                return any(
                    np.array_equal(before, one) for one in orientations(self._thumbnail(path, digest, thumbnail))
                )
        return False

    def is_edit(self, old: int, path: str, digest: int, thumbnail: np.ndarray | None, *, crops: bool) -> bool:
        """Whether the picture at `path` is the picture `old`, edited."""
        try:
            if (before := self._stored(old)) is None:
                return self._has_nearest_row(old, path)
            return is_edit(before, self._thumbnail(path, digest, thumbnail), crops=crops)
        except PhotoError:
            return False

    def _has_nearest_row(self, old: int, path: str) -> bool:
        """A picture from a store of format 1 has no thumbnail, so it is judged by the row of a feature."""
        store = self._store
        slots = store.slots(np.array([old], np.uint64))
        for feature in features_of(store.manifest):
            if not feature.variant and not store.lacks(feature.key, slots)[0]:
                others = np.flatnonzero(having(store, [feature]) & (store.photos.digests != old))[:_STRANGERS]
                turned = feature.extract([np.ascontiguousarray(one) for one in orientations(_pixels(path))])
                row = store.rows(feature.key, slots).astype(np.float32)
                new, strangers = (
                    np.abs(rows - row).reshape(len(rows), row.size).sum(axis=1)
                    for rows in (turned, store.rows(feature.key, others))
                )
                return bool(new.min() <= (_NEARER * strangers.min() if len(others) else 0))
        return False
