"""Large stores and folders, made cheaply from a small collection."""

from itertools import cycle
from pathlib import Path

import numpy as np

from fastanno.keywords.label_changes import read_row
from fastanno.keywords.statements import History, RowReading
from fastanno.parallel import spans
from fastanno.store.catalogue import Record
from fastanno.store.statements.database import PICTURES_AT_ONCE
from fastanno.store.writer import Writer


def add_untagged(store, count):
    """Add `count` offline photos that repeat the rows of the store's own."""
    with Writer(store) as writer:
        before = writer.snapshot
        digests = np.random.default_rng(count).integers(2**64, size=count, dtype=np.uint64)
        for span in spans(count, 4096):
            for feature in before.manifest.features:
                originals = np.arange(span.start, span.stop) % len(before.catalogue)
                writer.add_rows(feature, digests[span], before.rows(feature, originals))
        for number, digest in enumerate(digests.tolist()):
            writer.put(Record(f"/archive/{number // 1000:04}/IMG_{number:07}.jpg", digest))
        writer.commit()


def tag(store, labels, count):
    """Give the store's first `count` offline photos the keywords of `labels` in turn, as a label file would."""
    histories = [History() for _ in labels]
    for history, label in zip(histories, labels, strict=True):
        read_row(history, RowReading(1, "/archive/labels.csv", label.keywords, (), (), ()), [], known=False, lists=True)
    with Writer(store) as writer:
        photos = writer.snapshot.photos
        digests = np.sort(photos.digests[photos.below("/archive/")[:count]]).tolist()
        for span in spans(count, PICTURES_AT_ONCE):
            writer.statements.save(dict(zip(digests[span], cycle(histories))))
        writer.commit()


def write_distinct_copies(paths, folder, count):
    """`count` JPEG files, 1,000 a folder. Each differs from its original in two steps of quantisation."""
    originals = [Path(path).read_bytes() for path in paths]
    for number in range(count):
        round_, original = divmod(number, len(originals))
        content = bytearray(originals[original])
        last = content.index(b"\xff\xdb") + 68
        content[last - 1 : last + 1] = 1 + round_ // 200, 1 + round_ % 200
        file = folder / f"{number // 1000:03}" / f"IMG_{number:06}.jpg"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
