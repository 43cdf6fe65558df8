"""Gaussian kernel density estimation for each word (Yavlinsky et al., equations 3 and 5)."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.core.product import GROUP, pack, product
from fastanno.kernels.scoring.gaussian import Training, centre_and_weigh, gaussian_log_sums
from fastanno.kernels.search.nearest import nearest_rows
from fastanno.models.common.base import Rows, State, as_rows
from fastanno.models.common.density import DensityModel, withheld_for
from fastanno.parallel import run_blocks, spans

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_TUNING_PAIRS = 100_000_000
_CHUNK = 4096


def _deviations(rows: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Each column's sample standard deviation, without a float64 copy of all the rows."""
    squares = sum(np.square(rows[span] - centre).sum(axis=0) for span in spans(len(rows), _CHUNK))
    return np.sqrt(squares / max(len(rows) - 1, 1))


def _by_keywords(labels: "csr_array") -> np.ndarray:
    """Photos sorted by their number of words, then by their first words, which helps branch prediction and caching."""
    counts, last = np.diff(labels.indptr), labels.nnz - 1
    firsts = [labels.indices[np.minimum(labels.indptr[:-1] + place, last)] for place in (2, 1, 0)]
    return np.lexsort([*firsts, counts])


class GaussianKDE(DensityModel):
    """Word probabilities from Gaussian kernels on rows of numbers, such as moments or embeddings.

    A bandwidth is the paper's λ: the kernel's width along each column, in standard deviations of that
    column. Columns that do not vary are ignored. Log-probabilities are good to 10⁻³, or to float32's
    last digits where they are below −4000.

    >>> model = GaussianKDE(bandwidth=1).fit([[0.0], [1.0], [5.0]], [[1, 0], [1, 0], [0, 1]])
    >>> model.predict_proba([[0.5], [6.0]]).argmax(axis=1).tolist()
    [0, 1]
    """

    POWER = 2  # of distances |q − t|² / 2
    BATCH = 2 * GROUP

    _centre: np.ndarray
    _weights: np.ndarray  # 1 / standard deviation, or 0
    _training: Training

    def fit(self, rows: Rows, labels: Any, *, groups: Any = None, workers: int | None = None) -> Self:
        rows = as_rows(rows)
        labels, groups = self._start_fit(rows.shape, labels, groups)
        self._centre = frozen(rows.mean(axis=0, dtype=np.float64))
        deviations, varies = _deviations(rows, self._centre), rows.min(axis=0) < rows.max(axis=0)
        self._weights = frozen(np.divide(1, deviations, out=np.zeros_like(deviations), where=varies))
        points = self._points(rows)
        half_squares = (np.einsum("ij,ij->i", points, points, dtype=np.float64) / 2).astype(np.float32)
        packed = pack(-points.T)

        def distances(positions: np.ndarray) -> np.ndarray:
            found = product(points[positions], packed)[:, : len(points)] + half_squares
            found += half_squares[positions, None]
            return np.maximum(found, 0, out=found)

        self._tune(distances, withheld_for(labels, _TUNING_PAIRS), points, labels, groups, workers)
        order = _by_keywords(labels)
        labels, self._photos = labels[order], frozen(np.argsort(order).astype(np.int32)[self._photos])
        starts, words = labels.indptr.astype(np.int32), labels.indices.astype(np.int32)
        arrays = points[order], half_squares[order], starts, words, self._word_starts, self._photos
        self._training = Training(*map(frozen, arrays))
        return self

    def _as_queries(self, rows: Any) -> np.ndarray:
        return as_rows(rows, self._centre.shape)

    def _points(self, rows: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        """Standardised rows."""
        points: np.ndarray = np.empty(rows.shape, dtype)
        centre_and_weigh(frozen(rows), self._centre, self._weights, points)
        return points

    def _log_sums(self, rows: np.ndarray, bandwidth: float) -> np.ndarray:
        return gaussian_log_sums(self._points(rows, np.float64), self._training, bandwidth)

    def _nearest(
        self, queries: np.ndarray, rows: np.ndarray, count: int, workers: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances are Euclidean, in standard deviations."""
        sought, among = self._points(queries), self._points(rows)
        parts = run_blocks(
            lambda span: nearest_rows(sought[span], among, count, euclidean=True), max(len(sought), 1), GROUP, workers
        )
        positions, distances = zip(*parts, strict=True)
        return np.concatenate(positions), np.concatenate(distances)

    def state(self) -> State:
        return super().state() | self._training._asdict() | {"centre": self._centre, "weights": self._weights}

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = super().from_state(state)
        model._centre, model._weights = frozen(state["centre"]), frozen(state["weights"])
        model._training = Training(*(frozen(state[name]) for name in Training._fields))
        return model
