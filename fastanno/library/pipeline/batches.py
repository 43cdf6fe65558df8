"""Photos with their feature rows, a batch at a time, whether they come from files or from a store."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice

import numpy as np

from fastanno.errors import StoreError
from fastanno.features.table import Feature
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource, ScanEntry
from fastanno.library.pipeline.tasks import Reading, in_tasks, read_photos
from fastanno.parallel import Result, spans
from fastanno.photos.records import Failure
from fastanno.store.snapshot import Snapshot

_STORED_PHOTOS = 504
_LOOK_AHEAD_TASKS = 4000


@dataclass
class Batch:
    paths: list[str]
    digests: np.ndarray
    keywords: list[tuple[str, ...]]  # empty tuples unless they were asked for
    rejected: list[tuple[str, ...]]
    rows: dict[str, np.ndarray]  # by feature key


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


def having(store: Snapshot, features: Iterable[Feature]) -> np.ndarray:
    """Which of a store's photos have a row of each feature."""
    return np.all([store.positions(feature.key) >= 0 for feature in features], axis=0)


def stored_tasks(store: Snapshot, photos: np.ndarray) -> Iterator[Stored]:
    return (Stored(store, photos[span], store.state) for span in spans(len(photos), _STORED_PHOTOS))


def tasks_of(sources: Sequence[FileSource | Snapshot], store: Snapshot, features: Sequence[Feature]) -> Iterator[Task]:
    """The photos of all sources, in order. Keywords are looked for as `store` was told to."""
    for source in sources:
        if isinstance(source, Snapshot) and len(source.catalogue):
            for feature in features:
                if not having(source, [feature]).any():
                    raise StoreError(
                        f'{source.folder} has no rows of the feature "{feature.key}". '
                        f"Add them with: fastanno index --store {source.folder} --method METHOD"
                    )

    def tasks() -> Iterator[Task]:
        files: list[Iterator[ScanEntry]] = []  # sources in a row share their tasks
        for source in sources:
            if isinstance(source, Snapshot):
                yield from in_tasks(chain.from_iterable(files))
                yield from stored_tasks(source, np.arange(len(source.catalogue)))
                files = []
            else:
                files.append(source.entries(store.manifest.options))
        yield from in_tasks(chain.from_iterable(files))

    return tasks()


def _from_store(task: Stored, features: Sequence[Feature], keywords: bool) -> tuple[Batch, list[Failure]]:
    store, catalogue = task.store, task.store.catalogue
    require_state(store, task.state)
    whole = ~np.any([store.lacks(feature.key, task.photos) for feature in features], axis=0)
    reason = f"{store.folder} has no rows of it for this method; index it while the photo is there"
    failures = [Failure(catalogue.paths[photo], reason) for photo in task.photos[~whole].tolist()]
    photos = task.photos[whole]
    numbers = photos.tolist()
    nothing: list[tuple[str, ...]] = [()] * len(numbers)
    return Batch(
        [catalogue.paths[photo] for photo in numbers],
        catalogue.digests[photos],
        [catalogue.words_of(catalogue.keywords, photo) for photo in numbers] if keywords else nothing,
        [catalogue.words_of(catalogue.rejected, photo) for photo in numbers]
        if catalogue.rejected.values.size
        else nothing,
        {feature.key: store.rows(feature.key, photos) for feature in features if numbers},
    ), failures


def _rows(store: Snapshot, key: str, reading: Reading) -> np.ndarray:
    if key not in reading.fresh:
        return store.rows(key, reading.stored)
    decoded, fresh = reading.fresh[key]
    if decoded.all():
        return fresh
    rows = np.empty((len(decoded), *fresh.shape[1:]), fresh.dtype)
    rows[decoded], rows[~decoded] = fresh, store.rows(key, reading.stored[~decoded])
    return rows


def load_batch(store: Snapshot, features: Sequence[Feature], task: Task, keywords: bool) -> tuple[Batch, list[Failure]]:
    """A file whose content `store` knows is not decoded."""
    if isinstance(task, Stored):
        return _from_store(task, features, keywords)
    reading = read_photos(store, features, task, keywords=keywords)
    labels = [entry.label for entry in reading.entries]
    return Batch(
        [entry.found.path for entry in reading.entries],
        reading.digests,
        [(label and label.keywords) or own for label, own in zip(labels, reading.keywords, strict=True)],
        [label.rejected if label else () for label in labels],
        {feature.key: _rows(store, feature.key, reading) for feature in features if labels},
    ), reading.failures


def _work(
    work: Callable[[Batch], Result], store: Snapshot, features: Sequence[Feature], keywords: bool, task: Task
) -> tuple[int, list[Result], list[Failure]]:
    batch, failures = load_batch(store, features, task, keywords)
    return len(task), [work(batch)] if batch.paths else [], failures


def map_batches(
    work: Callable[[Batch], Result],
    tasks: Iterator[Task],
    store: Snapshot,
    features: Sequence[Feature],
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
    for photos, results, failures in run.map(partial(_work, work, store, features, keywords), tasks):
        run.fail(failures)
        run.progress.advance(photos)
        yield from results
