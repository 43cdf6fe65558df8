"""Make a store of any size from seeded crops, mirrors and colour shifts of labelled photos.

    python -m data_tools.large_collection train.csv million.fastanno --photos 1000000 --method mq
    python -m data_tools.large_collection test.csv queries.fastanno --photos 2000 --method mq --no-fit
    fastanno evaluate queries.fastanno --store million.fastanno

No photo is written, only features and keywords. Make the queries from other originals, as here: a variant
of a training photo would find its own siblings.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from data_tools.label_files import one_line_errors
from data_tools.variants import BLOCK, vary_block
from fastanno import Library
from fastanno.errors import InputError, PhotoError
from fastanno.features.table import Feature
from fastanno.keywords.statements import EARLIER, History, Statement
from fastanno.library.pipeline.configure import configure, features_of
from fastanno.parallel import map_threads, spans
from fastanno.photos.decode import load_photo
from fastanno.photos.labels.reader import read_labels
from fastanno.photos.records import Label
from fastanno.settings import Options, Settings
from fastanno.store.catalogue import Record
from fastanno.store.manifest import Manifest, is_store
from fastanno.store.writer import MAX_PHOTOS, Writer

_TASK = 16 * BLOCK  # photos


def _originals(labels: Sequence[Label], area: int, workers: int | None) -> list[np.ndarray]:
    def load(label: Label) -> np.ndarray:
        try:
            return np.ascontiguousarray(load_photo(label.path, area))
        except PhotoError as error:
            raise InputError(f"{label.path}: {error}") from error

    return list(map_threads(load, labels, workers))


def _digests(originals: Sequence[np.ndarray], photos: int, seed: int) -> np.ndarray:
    """One for each variant, from all that decides its pixels."""
    own = np.array([xxh3_64_intdigest(photo.data, seed) for photo in originals], np.uint64)
    return np.resize(own, photos) + np.arange(photos, dtype=np.uint64) * np.uint64(0x9E3779B9_7F4A7C15)


def _rows(feature: Feature, originals: Sequence[np.ndarray], span: slice, seed: int) -> np.ndarray:
    starts = range(span.start, span.stop, BLOCK)
    blocks = (vary_block(originals, start // BLOCK, seed)[: span.stop - start] for start in starts)
    return np.concatenate([feature.extract(block) for block in blocks])


def history_of(label: Label) -> History:
    history = History()
    for word in label.keywords:
        history.state(EARLIER, Statement(0, "yes", word))
    return history


def make_store(
    label_file: Path,
    store: Path,
    photos: int,
    methods: Sequence[str] = ("mq",),
    *,
    tagged: int | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> None:
    """Write a new store with the features of `methods`, which are not yet fitted.

    Photo i is a variant of the label file's photo i modulo their number. The first `tagged` photos (default:
    all) have their original's keywords.
    """
    if not 1 <= photos <= MAX_PHOTOS:
        raise InputError(f"a store holds 1 to {MAX_PHOTOS:,} photos, not {photos:,}")
    if seed < 0 or (tagged or 0) < 0:
        raise InputError("the seed and the number of tagged photos must be 0 or more")
    if is_store(store):
        raise InputError(f"{store} is a store already. Name a new folder.")
    if not (labels := read_labels(label_file)[:photos]):
        raise InputError(f"{label_file} names no photos")
    wanted = Manifest()
    configure(wanted, methods, drop=(), settings=Settings(), options=Options(), reset=False)
    features = features_of(wanted)
    originals = {area: _originals(labels, area, workers) for area in {feature.area for feature in features}}
    digests = _digests(originals[min(originals)], photos, seed)

    def extract(span: slice) -> list[np.ndarray]:
        return [_rows(feature, originals[feature.area], span, seed) for feature in features]

    with Writer(store) as writer:
        writer.manifest.methods = wanted.methods
        tasks = spans(photos, _TASK)
        for span, made in zip(tasks, map_threads(extract, tasks, workers), strict=True):
            for feature, rows in zip(features, made, strict=True):
                writer.add_rows(feature.key, digests[span], rows)
        stem = store.absolute() / "variant-"
        for photo, digest in enumerate(digests.tolist()):
            writer.put(Record(f"{stem}{photo:08}.jpg", digest))
        histories = list(map(history_of, labels))
        for span in spans(photos if tagged is None else min(tagged, photos), 65_536):
            numbered = enumerate(digests[span].tolist(), span.start)
            writer.statements.save({digest: histories[photo % len(labels)] for photo, digest in numbered})
        writer.commit()


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels", type=Path, help="the label file of the originals")
    parser.add_argument("store", type=Path, help="the new store")
    parser.add_argument("--photos", type=int, required=True)
    parser.add_argument("--method", action="append", help="whose features to make; default: mq")
    parser.add_argument("--tagged", type=int, help="how many photos keep their keywords; default: all")
    parser.add_argument("--no-fit", action="store_true", help="leave the methods unfitted, as for queries")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    given = parser.parse_args(arguments)
    with one_line_errors():
        make_store(
            given.labels,
            given.store,
            given.photos,
            given.method or ["mq"],
            tagged=given.tagged,
            seed=given.seed,
            workers=given.workers,
        )
        if not given.no_fit:
            Library(given.store, workers=given.workers).index()


if __name__ == "__main__":
    main()
