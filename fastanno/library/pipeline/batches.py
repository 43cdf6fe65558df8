"""Photos with their feature rows, a batch at a time, whether they come from files or from a store."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from operator import add

import numpy as np

from fastanno.errors import StoreError
from fastanno.features.table import Feature
from fastanno.keywords.file_changes import read_files
from fastanno.keywords.label_changes import read_row
from fastanno.keywords.resolve import Verdict, resolve
from fastanno.keywords.statements import History, RowReading
from fastanno.library.methods import Inputs
from fastanno.library.pipeline.rows import MethodRows, having
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource, ScanEntry
from fastanno.library.pipeline.tasks import Reading, in_tasks, read_photos, with_wider_folders
from fastanno.parallel import Result, spans
from fastanno.photos.records import Failure
from fastanno.store.catalogue import Catalogue
from fastanno.store.columns import Ragged
from fastanno.store.snapshot import Snapshot

_STORED_PHOTOS = 504  # in a task; a multiple of the six rows of a tile of the matrix product
_LOOK_AHEAD_TASKS = 4000  # that are listed to learn a progress bar's total; with more, it has none


@dataclass
class Batch:
    paths: list[str]
    digests: np.ndarray
    keywords: list[tuple[str, ...]]  # empty tuples unless they were asked for
    listed: list[bool]  # as `Catalogue.listed`; only if the keywords were asked for
    rejected: list[tuple[str, ...]]
    captures: np.ndarray  # (photos, 3): seconds, latitude and longitude; NaN where unknown
    rows: dict[Inputs, np.ndarray]


@dataclass(frozen=True)
class Stored:
    """Some photos of a store."""

    store: Snapshot
    photos: np.ndarray
    state: object  # of the store when the photos were numbered

    def __len__(self) -> int:
        return len(self.photos)


Task = list[ScanEntry] | Stored


def require_state(store: Snapshot, state: object) -> None:
    """A cluster's worker opens a store for itself, and may find that a writer came between."""
    if store.state != state:
        raise StoreError(f"{store.folder} was changed while the cluster read it. Run the command again.")


def stored_tasks(store: Snapshot, photos: np.ndarray) -> Iterator[Stored]:
    return (Stored(store, photos[span], store.state) for span in spans(len(photos), _STORED_PHOTOS))


def tasks_of(sources: Sequence[FileSource | Snapshot], store: Snapshot, inputs: Sequence[Inputs]) -> Iterator[Task]:
    """The photos of all sources, in order. Keywords are looked for as `store` was told to."""
    for source in sources:
        if isinstance(source, Snapshot) and len(source.catalogue):
            for feature in _features(inputs):
                if not having(source, [feature]).any():
                    raise StoreError(
                        f'{source.folder} has no rows of the feature "{feature.key}". '
                        f"Add them with: fastanno index --store {source.folder} --method METHOD"
                    )

    def tasks() -> Iterator[Task]:
        files: list[Iterator[ScanEntry]] = []  # sources in a row share their tasks
        for source in sources:
            if isinstance(source, Snapshot):
                yield from in_tasks(chain.from_iterable(files), _features(inputs))
                yield from stored_tasks(source, np.arange(len(source.catalogue)))
                files = []
            else:
                files.append(source.entries(store.manifest.options))
        yield from in_tasks(chain.from_iterable(files), _features(inputs))

    return tasks()


def _features(inputs: Sequence[Inputs]) -> list[Feature]:
    return list(dict.fromkeys(feature for one in inputs for feature in one.features))


def _words(catalogue: Catalogue, column: Ragged, photos: np.ndarray) -> list[tuple[str, ...]]:
    if not column.values.size:
        return [()] * len(photos)
    return [catalogue.words_of(column, photo) for photo in photos.tolist()]


def _rejected(store: Snapshot, digests: np.ndarray) -> list[tuple[str, ...]]:
    """What a person has ruled out for each picture, whether or not `store` has a photo of it now."""
    catalogue, rejected = store.catalogue, dict[int, tuple[str, ...]]()
    if catalogue.rejected.values.size:
        photos = catalogue.with_digests(digests)
        words = _words(catalogue, catalogue.rejected, photos[photos >= 0])
        rejected.update(zip(digests[photos >= 0].tolist(), words, strict=True))
    rejected |= {digest: verdict.rejected for digest, verdict in store.verdicts_without_photo(digests).items()}
    return [rejected.get(digest, ()) for digest in digests.tolist()] if rejected else [()] * len(digests)


def _from_store(ours: Snapshot, task: Stored, inputs: Sequence[Inputs], keywords: bool) -> tuple[Batch, list[Failure]]:
    store, catalogue = task.store, task.store.catalogue
    require_state(store, task.state)
    whole = ~np.any([store.lacks(feature.key, task.photos) for feature in _features(inputs)], axis=0)
    reason = f"{store.folder} has no rows of it for this method; index it while the photo is there"
    failures = [Failure(catalogue.paths[photo], reason) for photo in task.photos[~whole].tolist()]
    photos = task.photos[whole]
    rejected = _words(catalogue, catalogue.rejected, photos)
    if store.home != ours.home:
        rejected = list(map(add, rejected, _rejected(ours, catalogue.digests[photos])))
    return Batch(
        catalogue.paths.pick(photos),
        catalogue.digests[photos],
        _words(catalogue, catalogue.keywords, photos) if keywords else [()] * len(photos),
        (catalogue.keywords.take(photos).lengths > catalogue.accepted.take(photos).lengths).tolist(),
        rejected,
        catalogue.captures[photos],
        {one: MethodRows(store, one, photos)[:] for one in inputs if len(photos)},
    ), failures


def _verdicts(store: Snapshot, reading: Reading) -> list[Verdict]:
    """Each photo's words as they would be if it were indexed now, with its label."""
    digests, renames, verdicts = reading.digests.tolist(), store.renames(), []
    histories = store.histories(digests)
    for digest, (_, label), files in zip(digests, reading.entries, reading.files, strict=True):
        history = histories.pop(digest, None) or History()
        if store.manifest.options.folder_keywords:
            files = with_wider_folders(history, files)
        read_files(history, files, renames, known=files.path in history.files, foreign={})
        if label:
            row = RowReading(
                reading.time, "-", label.keywords, label.accepted, label.rejected, label.cleared, label.time or 0
            )
            read_row(history, row, renames, known=True, lists=label.lists)
        verdicts.append(resolve(history, renames))
    return verdicts


def load_batch(store: Snapshot, inputs: Sequence[Inputs], task: Task, keywords: bool) -> tuple[Batch, list[Failure]]:
    """A file whose content `store` knows is not decoded."""
    if isinstance(task, Stored):
        return _from_store(store, task, inputs, keywords)
    reading = read_photos(store, _features(inputs), task, keywords=keywords)
    if keywords:
        verdicts = _verdicts(store, reading)
        known, rejected = [verdict.keywords for verdict in verdicts], [verdict.rejected for verdict in verdicts]
        listed = [len(verdict.keywords) > len(verdict.accepted) for verdict in verdicts]
    else:
        ruled_out = zip(reading.entries, _rejected(store, reading.digests), strict=True)
        known, listed = [()] * len(reading.entries), [False] * len(reading.entries)
        rejected = [words + entry.label.rejected if entry.label else words for entry, words in ruled_out]
    return Batch(
        [entry.found.path for entry in reading.entries],
        reading.digests,
        known,
        listed,
        rejected,
        reading.captures,
        {one: MethodRows(store, one, reading.slots, reading.fresh)[:] for one in inputs if reading.entries},
    ), reading.failures


def _work(
    work: Callable[[Batch], Result], store: Snapshot, inputs: Sequence[Inputs], keywords: bool, task: Task
) -> tuple[int, list[Result], list[Failure]]:
    batch, failures = load_batch(store, inputs, task, keywords)
    return len(task), [work(batch)] if batch.paths else [], failures


def map_batches(
    work: Callable[[Batch], Result],
    tasks: Iterator[Task],
    store: Snapshot,
    inputs: Sequence[Inputs],
    run: Run,
    *,
    stage: str,
    keywords: bool = False,
) -> Iterator[Result]:
    """Load each task's batch and call `work` on it, on the run's workers."""
    total = None
    if run.progress.wants_totals:
        ahead = list(islice(tasks, _LOOK_AHEAD_TASKS))
        total = sum(map(len, ahead)) if len(ahead) < _LOOK_AHEAD_TASKS else None
        tasks = chain(ahead, tasks)
    run.progress.stage(stage, total)
    for photos, results, failures in run.map(partial(_work, work, store, inputs, keywords), tasks):
        run.fail(failures)
        run.progress.advance(photos)
        yield from results
