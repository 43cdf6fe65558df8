"""Photos' feature rows and word probabilities, each as one array."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from fastanno.errors import InputError
from fastanno.library.methods import Inputs, method_named
from fastanno.library.notebook.frames import frame
from fastanno.library.pipeline.batches import Batch, Task, map_batches, stored_tasks, tasks_of
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource, all_shown
from fastanno.library.predictor import Predictor, choose_method
from fastanno.photos.records import Failure
from fastanno.store.snapshot import Snapshot

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_BYTES = 8_000_000_000


@dataclass(frozen=True, eq=False)
class Matrix:
    """A row of `values` for each of `paths`. NumPy and scikit-learn take it as an array."""

    values: np.ndarray
    paths: list[str] = field(repr=False)
    words: list[str] | None = field(repr=False)  # of the columns; None for features
    failures: list[Failure]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self.values)

    def to_frame(self) -> "DataFrame":
        """Indexed by path."""
        return frame(self.values.reshape(len(self), prod(self.values.shape[1:])), self.words, self.paths)


def _rows(inputs: Inputs, batch: Batch) -> tuple[list[str], np.ndarray]:
    return batch.paths, batch.rows[inputs]


def _probabilities(predictor: Predictor, batch: Batch) -> tuple[list[str], np.ndarray]:
    return batch.paths, predictor.offers(batch).clip(0)


def _gathered(
    work: Callable[[Batch], tuple[list[str], np.ndarray]],
    store: Snapshot,
    inputs: Inputs,
    sources: Sequence[FileSource | Snapshot] | None,
    words: list[str] | None,
    run: Run,
) -> Matrix:
    tasks: Iterator[Task]
    if sources is None:
        store.require_collection()
        tasks, at_least = stored_tasks(store, np.arange(len(store.catalogue))), len(store.catalogue)
    else:
        tasks, at_least = tasks_of(sources, store, [inputs]), 0
    paths, parts = list[str](), []
    for own_paths, values in map_batches(work, tasks, store, [inputs], run, stage="Reading"):
        paths += own_paths
        parts.append(values)
        if max(len(paths), at_least) * values[0].nbytes > MAX_BYTES:
            raise InputError(f"the matrix would take over {MAX_BYTES / 1e9:g} GB. Ask for a folder at a time.")
    values = np.concatenate(parts or [np.zeros((0, len(words or ())), np.float32)])
    return Matrix(values, all_shown(paths), words, run.failures)


def features(store: Snapshot, method: str | None, sources: Sequence[FileSource | Snapshot] | None, run: Run) -> Matrix:
    name = choose_method(store, method)
    inputs = method_named(name).inputs(store.manifest.methods[name].inside(store.home))
    return _gathered(partial(_rows, inputs), store, inputs, sources, None, run)


def probabilities(predictor: Predictor, sources: Sequence[FileSource | Snapshot] | None, run: Run) -> Matrix:
    predictor.require_words()
    work, words = partial(_probabilities, predictor), list(predictor.vocabulary.words)
    return _gathered(work, predictor.store, predictor.inputs, sources, words, run)
