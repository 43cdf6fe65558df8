"""Large stores and folders, made cheaply from a small collection."""

from pathlib import Path

import numpy as np

from fastanno.parallel import spans
from fastanno.store.catalogue import Record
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
