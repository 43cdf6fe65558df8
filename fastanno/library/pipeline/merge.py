"""Taking another store's photos, rows and statements into a store. The order of merging does not matter."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from fastanno.features.table import THUMBNAIL, Feature
from fastanno.keywords.renames import Rename, is_under
from fastanno.keywords.words import word_key
from fastanno.library.pipeline.batches import stored_tasks
from fastanno.library.pipeline.rows import having
from fastanno.library.pipeline.sources import find_named
from fastanno.library.tracking.aliases import Aliases
from fastanno.library.tracking.labels import merged_label_rows
from fastanno.parallel import spans
from fastanno.photos.records import Found
from fastanno.store.catalogue import Record
from fastanno.store.snapshot import Snapshot
from fastanno.store.statements.database import PICTURES_AT_ONCE
from fastanno.store.writer import Writer


def _merge_photos(writer: Writer, source: Snapshot, tally: Counter[str]) -> None:
    """Where the two disagree on a path, the disk decides; if it cannot, the store that was written later."""
    ours, theirs = writer.snapshot.photos, source.photos
    known = dict(zip(ours.paths.tolist(), range(len(ours)), strict=True))
    aliases = Aliases(ours, writer.manifest.folders)
    paths = [path if path in known else aliases.path(path) for path in theirs.paths.tolist()]
    shared, mine = known.keys() & paths, writer.snapshot.manifest.catalogue
    is_later = not mine or (source.manifest.catalogue or mine).mtime_ns > mine.mtime_ns

    @cache
    def unshared(digest: int) -> dict[bool, list[str]]:
        """Our other paths of a picture, by whether they are on the disk."""
        found = defaultdict(list)
        for path in (ours.paths[photo] for photo in ours.copies(digest)):
            if path not in shared:
                found[os.path.exists(path)].append(path)
        return found

    def is_truer(record: Record, before: Record) -> bool:
        found = next(find_named([record.path], writer.manifest.options))
        stamp = found.stamp if isinstance(found, Found) else None
        return stamp == record.stamp if stamp in (record.stamp, before.stamp) else is_later

    for photo, (path, stored) in enumerate(zip(paths, (ours.with_digests(theirs.digests) >= 0).tolist(), strict=True)):
        record = theirs.record(photo)._replace(path=path)
        if path in known:
            if (before := ours.record(known[path])).digest != record.digest and is_truer(record, before):
                writer.put(record)
                tally["changed"] += 1
        elif stored and (others := unshared(record.digest)[not (is_there := os.path.exists(path))]):
            if is_there:  # the same photo, after a move
                writer.put(record)
                writer.remove(others.pop())
                tally["moved"] += 1
        else:
            writer.put(record)
            tally["added"] += 1


def _contradicting(some: Sequence[Rename], others: Sequence[Rename]) -> set[int]:
    """The times of those renames whose old word the `others` have given another name."""
    return {
        one.time
        for one in set(some) - set(others)
        for other in set(others) - set(some)
        if is_under(one.old, other.old) or is_under(other.old, one.old)
        if word_key(one.new) != word_key(other.new)
    }


def _merge_statements(writer: Writer, source: Snapshot) -> None:
    """Where two stores have renamed one word differently, each store's own pictures keep its name."""
    database, theirs = writer.statements, set(source.spoken_of())
    our_renames, their_renames = database.state()[1], source.renames()
    foreign_to_them, foreign_to_us = (
        _contradicting(our_renames, their_renames),
        _contradicting(their_renames, our_renames),
    )
    ours = set(database.digests()) if foreign_to_us else set()
    for store, pictures, exempt in (
        (database, sorted(ours - theirs), foreign_to_us),
        (source, sorted(theirs), foreign_to_them),
    ):
        for span in spans(len(pictures), PICTURES_AT_ONCE):
            histories = store.histories(pictures[span])
            for digest, history in histories.items():
                history.exempt |= set() if digest in ours and digest in theirs else exempt
            database.save(histories)
    database.save({}, renames=their_renames)


def merge_store(writer: Writer, source: Snapshot, features: Sequence[Feature], tally: Counter[str]) -> None:
    """No photo is opened."""
    slots = writer.snapshot.slots(source.photos.digests)
    for feature in (*features, THUMBNAIL):
        wanted = having(source, [feature]) & writer.snapshot.lacks(feature.key, slots)
        for task in stored_tasks(source, np.flatnonzero(wanted)):
            writer.add_rows(feature.key, source.photos.digests[task.photos], source.rows(feature.key, task.photos))
    _merge_statements(writer, source)
    if source.manifest.has_statements:
        rows = merged_label_rows(writer.statements.label_rows(), source.statements.label_rows())
        writer.statements.save({}, label_rows=rows)
    _merge_photos(writer, source, tally)
    writer.manifest.folders = sorted({*writer.manifest.folders, *source.folders})
    writer.commit()
