"""What every model is: a scikit-learn classifier, and what a store needs beside that."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np

from fastanno.errors import InputError
from fastanno.models.common.estimator import Estimator
from fastanno.models.common.metrics import WORDS_A_PHOTO, WordCounts, top_words

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_WORDS = 20_000
_MANY_VALUES = 100_000  # of float16; NumPy converts fewer in less time than Numba takes to import
_CUT_CELLS = 250_000  # held-out probabilities that place the cut of `predict`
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
    groups: np.ndarray | None = None  # (n,) equal for photos that were held out together, if the model tells


class Model(Estimator, ABC):
    """Learns from rows and their keywords. A row's results never depend on the other rows of its batch.

    Settings are keyword arguments of the constructor, and `fit` checks them. After `fit`, `held_out` holds
    cross-validated predictions; a model restored from its state has none.
    """

    held_out: HeldOut | None = None
    #: The tuned probability from which a word is given; None if the probabilities are not calibrated.
    threshold: float | None = None
    classes_: np.ndarray  # the sorted classes, or the numbers of the label matrix's columns
    n_features_in_: int
    label_density_: float  # the share of ones in the label matrix
    label_dtype_: np.dtype = np.dtype(bool)
    multilabel_: bool = True  # False if the labels were one class a photo

    def check_settings(self) -> Self:
        """Refuse a setting that `fit` could not use."""
        return self

    def _start_fit(self, shape: tuple[int, ...], labels: Any, groups: Any) -> tuple["csr_array", np.ndarray | None]:
        """Check `fit`'s arguments for rows of `shape`, and note the classes. Gives the matrix and group numbers."""
        self.check_settings()
        if not shape[0]:
            raise InputError("there are no rows to learn from")
        if labels is None:
            raise InputError("fit needs labels: it requires y to be passed, but the target y is None")
        if groups is not None and not (groups := _numbered("groups", groups, shape[0])[1]).any():
            raise InputError("groups must have two different values or more, so that one can be held out")
        given = labels if hasattr(labels, "nnz") else _as_array("labels", labels)
        classes, matrix = _one_hot(given, shape[0]) if given.ndim == 1 else (None, as_labels(given, shape[0]))
        self.classes_ = np.arange(matrix.shape[1]) if classes is None else classes
        self.multilabel_, self.label_dtype_, self.n_features_in_ = classes is None, given.dtype, shape[1]
        self.label_density_ = matrix.nnz / (matrix.shape[0] * matrix.shape[1])
        return matrix, groups

    @property
    def _words_a_photo(self) -> int:
        """How many words each photo is given while tuning: the papers' five, unless that would be all of them."""
        words = len(self.classes_)
        return (
            WORDS_A_PHOTO if self.multilabel_ and words > WORDS_A_PHOTO else max(round(self.label_density_ * words), 1)
        )

    def _normalised(self, probabilities: np.ndarray) -> np.ndarray:
        """Classes exclude each other, so theirs are scaled to a sum of 1. Words' are left alone."""
        return probabilities if self.multilabel_ else probabilities / probabilities.sum(axis=1, keepdims=True)

    def predict(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        """Each row's most probable class; or, after a matrix of labels, an `(n, words)` matrix of 0 and 1.

        Words are given from `threshold` up. A model without one cuts where its held-out photos get as many words
        as the training photos carry.
        """
        probabilities = self.predict_proba(rows, workers=workers)
        if not self.multilabel_:
            return self.classes_[probabilities.argmax(axis=1)]
        if self.threshold is not None:
            return (probabilities >= self.threshold).astype(self.label_dtype_)
        if self.held_out is None:
            return top_words(probabilities)
        known = self.held_out.probabilities
        cut = np.quantile(known[:: known.size // _CUT_CELLS + 1], 1 - self.label_density_)
        return (probabilities >= cut).astype(self.label_dtype_)

    def score(self, rows: Any, labels: Any, *, workers: int | None = None) -> float:
        """The micro-averaged F1 of `predict`. With one class a photo, that is its accuracy."""
        given = self.predict(rows, workers=workers)
        truth = labels.toarray() if hasattr(labels, "nnz") else _as_array("labels", labels)
        if truth.shape != given.shape:
            raise InputError(f"labels must have the shape {given.shape}, not {truth.shape}")
        return WordCounts.count(given != 0, truth != 0).micro_f1 if self.multilabel_ else float(np.mean(given == truth))

    def __sklearn_is_fitted__(self) -> bool:
        try:
            return bool(self.state())
        except InputError:
            return False

    def __getstate__(self) -> tuple[dict[str, Any], State]:
        """Pickled arrays come back writable, and kernels would be compiled anew for them. So go by `state`."""
        public = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return public, dict(self.state()) if self.__sklearn_is_fitted__() else {}

    def __setstate__(self, pickled: tuple[dict[str, Any], State]) -> None:
        public, state = pickled
        vars(self).update(vars(self.from_state(state)) if state else {}, **public)

    @abstractmethod
    def fit(self, rows: Rows, labels: Any, *, groups: Any = None, workers: int | None = None) -> Self:
        """Learn from `(n, ...)` rows, and an `(n, words)` matrix of 0 and 1, dense or sparse, or `(n,)` classes.

        Rows with equal `groups`, such as the photos of one event, are held out together, as near-duplicates are.
        """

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
    if hasattr(rows, "nnz"):
        raise InputError("rows must be dense, not sparse: pass rows.toarray()")
    try:
        array = np.asarray(rows if hasattr(rows, "__array__") else rows[:])
        if array.dtype.kind == "c":
            raise ValueError("Complex data not supported")
        if array.dtype == np.float16 and array.size >= _MANY_VALUES:
            from fastanno.kernels.core.half import to_float32

            array = to_float32(array)
        array = np.ascontiguousarray(array, dtype=np.float32)
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"rows must be an array of numbers: {error}") from None
    if (array.ndim != 2 or not array.shape[1]) if shape is None else array.shape[1:] != shape:
        wanted = ", ".join(map(str, shape)) if shape else "values"
        raise InputError(f"rows must have the shape (photos, {wanted}), not {array.shape}")
    if not np.isfinite(array).all():
        raise InputError("rows must be finite, but hold NaN or infinity")
    return array


def _as_array(name: str, values: Any) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must be an array, but its rows differ in length") from None


def _numbered(name: str, values: Any, photos: int) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct values, and each photo's position among them."""
    array = _as_array(name, values)
    if array.shape != (photos,):
        raise InputError(f"{name} must have the shape ({photos},), not {array.shape}")
    with suppress(TypeError):  # None, or numbers among strings
        distinct, numbers = np.unique(array, return_inverse=True)
        if (distinct == distinct).all():
            return distinct, numbers
    raise InputError(f"{name} must all be of one type that can be sorted, with no None or NaN")


def _one_hot(labels: np.ndarray, photos: int) -> tuple[np.ndarray, "csr_array"]:
    """The classes of one-dimensional labels, and their matrix."""
    from scipy.sparse import csr_array

    classes, numbers = _numbered("labels", labels, photos)
    if classes.dtype.kind == "f" and not (np.isfinite(classes) & (classes == classes.round())).all():
        raise InputError("labels must be classes, not continuous values")
    if classes.dtype.kind == "O" and isinstance(classes[0], list | set):
        raise InputError("labels must be one class a photo, or a matrix: MultiLabelBinarizer makes one from lists")
    return classes, as_labels(csr_array((np.ones(photos), numbers, np.arange(photos + 1))), photos)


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
