"""Taking another store's photos and rows into a store, without opening any photo."""

import os
from collections import Counter
from collections.abc import Sequence

import numpy as np

from fastanno.features.table import Feature
from fastanno.library.pipeline.batches import having, stored_tasks
from fastanno.library.pipeline.revise import with_label
from fastanno.store.catalogue import Catalogue, Record
from fastanno.store.snapshot import Snapshot
from fastanno.store.writer import Writer


def _elsewhere(record: Record, ours: Catalogue, claimed: set[str]) -> Record | None:
    """The same photo before or after a move: equal content, and just one of the two paths is on the disk."""
    for copy in map(ours.record, ours.copies(record.digest)):
        if copy.path not in claimed and os.path.exists(copy.path) != os.path.exists(record.path):
            claimed.add(copy.path)
            return copy
    return None


def merge_store(writer: Writer, source: Snapshot, features: Sequence[Feature], tally: Counter[str]) -> None:
    """The source's keywords count as a label file's would."""
    ours, theirs = writer.snapshot.catalogue, source.catalogue
    at = ours.with_digests(theirs.digests)
    for feature in features:
        wanted = having(source, [feature]) & writer.snapshot.lacks(feature.key, at)
        for task in stored_tasks(source, np.flatnonzero(wanted)):
            writer.add_rows(feature.key, theirs.digests[task.photos], source.rows(feature.key, task.photos))

    known = {path: photo for photo, path in enumerate(ours.paths.tolist())}
    claimed = known.keys() & theirs.paths.tolist()
    for record, stored in zip(map(theirs.record, range(len(theirs))), (at >= 0).tolist(), strict=True):
        before = ours.record(known[record.path]) if record.path in known else None
        if not before and stored:
            before = _elsewhere(record, ours, claimed)
        if before:
            is_stale = before.path != record.path and os.path.exists(before.path)
            kept = before if is_stale else record._replace(keywords=before.keywords, rejected=before.rejected)
            record = with_label(kept, record.keywords or before.keywords, record.rejected)
        if record == before:
            continue
        writer.put(record)
        if before and before.path != record.path:
            writer.remove(before.path)
            tally["moved"] += 1
        else:
            tally["changed" if before else "added"] += 1
    writer.commit()
