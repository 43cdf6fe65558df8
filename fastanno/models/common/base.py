"""What every model is: scikit-learn's `fit` and `predict_proba`, and what a store needs beside them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from fastanno.errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_WORDS = 20_000
#: What a fitted model saves: numeric arrays, and numbers. Arrays come back read-only and memory-mapped.
State = dict[str, Any]


class Rows(Protocol):
    """An array of one row a photo, or a view of a store that reads only the rows asked for."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, which: Any, /) -> np.ndarray: ...


@dataclass(frozen=True)
class HeldOut:
    """Predictions for some training photos, each made without that photo and its near-duplicates."""

    photos: np.ndarray  # (n,) positions among the training rows
    probabilities: np.ndarray  # (n, words), as from `predict_proba`
    log_relevance: np.ndarray  # (n, words), as from `predict_log_relevance`


class Model(ABC):
    """Learns from rows and their keywords. A row's results never depend on the other rows of its batch.

    Settings are keyword arguments of the constructor. After `fit`, `held_out` holds cross-validated
    predictions; a model restored from its state has none.
    """

    held_out: HeldOut | None = None
    #: The tuned probability from which a word is given; None if the probabilities are not calibrated.
    threshold: float | None = None

    @abstractmethod
    def fit(self, rows: Rows, labels: Any, *, workers: int | None = None) -> Self:
        """Learn from `(n, ...)` rows and an `(n, words)` matrix of 0 and 1, dense or sparse."""

    @abstractmethod
    def predict_proba(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        """`(n, words)` float32 probabilities, for annotation."""

    @abstractmethod
    def predict_log_relevance(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        """`(n, words)` finite float32 log-probabilities, for ranked retrieval."""

    @abstractmethod
    def nearest(
        self, queries: np.ndarray, rows: np.ndarray, count: int, *, workers: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the positions and distances of the nearest of any `rows` by this model's measure.

        Both are `(queries, min(count, len(rows)))`, nearest first; ties go to the earlier row.
        """

    @abstractmethod
    def state(self) -> State:
        """All that predicting needs."""

    @classmethod
    @abstractmethod
    def from_state(cls, state: State) -> Self:
        """The fitted model again. Builds and copies nothing large."""

    @abstractmethod
    def tuned(self) -> dict[str, float]:
        """The settings in force after `fit`, by name, to show to the user."""


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    """A setting, checked against its limits."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}")
    return int(value)


def as_rows(rows: Any, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """`rows` as a finite, contiguous float32 array; each row must have `shape`, or else be a vector."""
    try:
        array = np.ascontiguousarray(rows[:], dtype=np.float32)
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"rows must be an array of numbers: {error}") from None
    if (array.ndim != 2 or not array.shape[1]) if shape is None else array.shape[1:] != shape:
        wanted = ", ".join(map(str, shape)) if shape else "values"
        raise InputError(f"rows must have the shape (photos, {wanted}), not {array.shape}")
    if not np.isfinite(array).all():
        raise InputError("rows must be finite, but hold NaN or infinity")
    return array


def as_labels(labels: Any, photos: int) -> "csr_array":
    """`labels` as a sparse `(photos, words)` matrix of float32 ones, with sorted int32 indices."""
    from scipy.sparse import csr_array  # slow to import, and only fitting needs it

    try:
        matrix = csr_array(labels, dtype=np.float32, copy=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"labels must be a (photos, words) matrix of 0 and 1: {error}") from None
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if matrix.ndim != 2 or matrix.shape[0] != photos:
        raise InputError(f"labels must have the shape ({photos}, words), not {matrix.shape}")
    if not matrix.nnz or (matrix.data != 1).any():
        raise InputError("labels must hold only 0 and 1, and at least one 1")
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix
