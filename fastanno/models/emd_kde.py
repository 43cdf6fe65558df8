"""Density estimation on colour signatures, with the EMD kernel (Yavlinsky et al., equations 4 and 6)."""

from typing import Any, Self

import numpy as np

from fastanno.kernels.core.jit import frozen
from fastanno.kernels.emd.bounds import mark_needed, slices
from fastanno.kernels.emd.distance import solve_pairs
from fastanno.kernels.scoring.logsumexp import word_log_sums
from fastanno.models.common.base import Rows, State
from fastanno.models.common.density import DensityModel, withheld_for
from fastanno.models.emd import all_distances, as_signatures, distances_among, nearest_signatures, solve_lowest

#: Pruning moves no probability by more than this.
PRUNING_ERROR = 0.002
#: In each round, unsolved pairs may hold this share of the solved ones' kernel mass. A loose first round finds
#: most of that mass, so that the last can skip more pairs.
_ROUNDS = (1.0, PRUNING_ERROR)
#: An unsolved distance is guessed at this many times its bound. Any factor from 1 up keeps the guarantee.
_USUAL_SLACK = 1.125
_TUNING_PAIRS = 8_000_000
_GREATEST_VALUE = 1e15  # distances over the least bandwidth stay finite in float32


class EmdKDE(DensityModel):
    """Word probabilities from `(n, k, 4)` signatures as `emd_matrix` takes them, by exp(−EMD / bandwidth).

    `predict_proba` solves only the pairs that their lower bounds cannot rule out: the others hold at most
    PRUNING_ERROR of the kernel mass, so no probability is further than that from the one over all pairs.
    `predict_log_proba` and `predict_log_relevance` solve every pair, since a rare word's may all be far.

    >>> rows = [[[1, 10, 0, 0]], [[1, 20, 0, 0]], [[1, 90, 0, 0]]]
    >>> model = EmdKDE(bandwidth=5).fit(rows, [[1, 0], [1, 0], [0, 1]])
    >>> model.predict_proba([[[1, 15, 0, 0]], [[1, 80, 0, 0]]]).argmax(axis=1).tolist()
    [0, 1]
    """

    INPUT_AXES = 3
    POWER = 1
    BATCH = 8

    _signatures: np.ndarray  # of unit mass, sorted by L
    _slices: np.ndarray
    _keyword_counts: np.ndarray  # float64: how many words' sums a photo's kernel value enters

    def fit(self, rows: Rows, labels: Any, *, groups: Any = None, workers: int | None = None) -> Self:
        signatures = self._as_queries(rows)
        labels, groups = self._start_fit(signatures.shape, labels, groups)
        self._signatures, self._slices = signatures, slices(signatures)
        self._keyword_counts = frozen(np.diff(labels.indptr).astype(np.float64))
        withheld = withheld_for(labels, _TUNING_PAIRS)
        among = distances_among(frozen(signatures[withheld]), workers)  # or each would be solved twice

        def distances(positions: np.ndarray) -> np.ndarray:
            found = np.empty((len(positions), len(signatures)))
            wanted = np.ones(found.shape, bool)
            found[:, withheld], wanted[:, withheld] = among[np.searchsorted(withheld, positions)], False
            solve_pairs(frozen(signatures[positions]), signatures, wanted, found)
            return found.astype(np.float32)

        self._tune(distances, withheld, self._slices.reshape(len(signatures), -1), labels, groups, workers)
        return self

    def _as_queries(self, rows: Any) -> np.ndarray:
        return as_signatures(rows, "rows", _GREATEST_VALUE)

    def _sum_kernels(self, distances: np.ndarray, bandwidth: float) -> np.ndarray:
        gaps = (distances - distances.min(axis=1, keepdims=True)).astype(np.float32)
        return word_log_sums(gaps, self._word_starts, self._photos, np.array([bandwidth]))[0]

    def _log_sums(self, rows: np.ndarray, bandwidth: float) -> np.ndarray:
        return self._sum_kernels(all_distances(rows, self._signatures), bandwidth)

    def pruned_distances(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distances by which normalised signatures are annotated, and which are solved rather than guessed."""
        bandwidth = self._bandwidths()[0]
        distances, solved = solve_lowest(queries, self._signatures, self._slices)
        needed = np.empty_like(solved)
        for share in _ROUNDS:
            mark_needed(distances, solved, self._keyword_counts, bandwidth, share, needed)
            solve_pairs(queries, self._signatures, needed, distances)
            solved |= needed
        return np.where(solved, distances, distances * _USUAL_SLACK), solved

    def _pruned_log_sums(self, rows: np.ndarray, bandwidth: float) -> np.ndarray:
        return self._sum_kernels(self.pruned_distances(rows)[0], bandwidth)

    def predict_proba(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        """`(n, words)` p(w|x) of equation 1, to within PRUNING_ERROR. Each row sums to 1."""
        return self._predict(rows, self._pruned_log_sums, self._bandwidths()[0], workers, logarithms=False)

    def _nearest(
        self, queries: np.ndarray, rows: np.ndarray, count: int, workers: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Distances are Earth Mover's Distances, and the search is exact."""
        return nearest_signatures(queries, rows, count, workers)

    def state(self) -> State:
        return super().state() | {
            "signatures": self._signatures,
            "slices": self._slices,
            "keyword_counts": self._keyword_counts,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = super().from_state(state)
        model._signatures, model._slices = frozen(state["signatures"]), frozen(state["slices"])
        model._keyword_counts = frozen(state["keyword_counts"])
        return model
