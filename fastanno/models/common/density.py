"""What kernel density models share: Bayes' rule over the words, and two bandwidths tuned on withheld photos.

A model's kernel is exp(−distance / bandwidth^POWER), for a distance of its own.
"""

from abc import abstractmethod
from collections.abc import Callable
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from fastanno.errors import InputError
from fastanno.kernels.core.jit import frozen
from fastanno.kernels.scoring.logsumexp import fill_softmax, word_log_sums
from fastanno.kernels.search.nearest import smallest
from fastanno.models.common.base import HeldOut, Model, State
from fastanno.models.common.duplicates import group_near_duplicates
from fastanno.models.common.metrics import annotation_scores, average_precisions, find_queries
from fastanno.models.common.splits import merge_groups, withhold
from fastanno.models.common.word_order import commonest_first
from fastanno.parallel import map_threads, run_blocks

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LEAST_BANDWIDTH, GREATEST_BANDWIDTH = 1e-6, 1e6
#: The kernel scales that are tried, in units of the median gap between the nearest photo and the _GAP_RANK-th.
_GRID = 2 ** (np.arange(-11, 5) / 2)
_GAP_RANK = 10
_PILOT = 96  # withheld photos that place the grid
_BLOCK_CELLS = 2_000_000  # distances that a worker holds
_TUNING_CELLS = 2_000_000  # withheld photos × words, for each bandwidth
_FEWEST_WITHHELD = 700

#: Gives new, writable `(len(positions), photos)` float32 distances from some withheld photos to all.
Distances = Callable[[np.ndarray], np.ndarray]
LogSums = Callable[[np.ndarray, float], np.ndarray]


class Curve(NamedTuple):
    """Scores of the withheld photos against bandwidth (the paper's Figure 1). Empty if nothing was tuned."""

    bandwidth: np.ndarray
    precision: np.ndarray
    recall: np.ndarray
    f1: np.ndarray
    mean_average_precision: np.ndarray


def _softmax(log_sums: np.ndarray, *, logarithms: bool) -> np.ndarray:
    out = np.empty_like(log_sums)
    fill_softmax(log_sums, logarithms, out)
    return out


def withheld_for(labels: "csr_array", pairs: int) -> np.ndarray:
    """Photos that give about `pairs` distances. There is a least number, so the time grows linearly."""
    photos, words = labels.shape
    return withhold(photos, words, max(min(pairs // photos, _TUNING_CELLS // words), _FEWEST_WITHHELD))


def _median_gap(distances: np.ndarray) -> float:
    """How much farther the _GAP_RANK-th nearest photo usually is than the nearest; 1 if none is farther."""
    gaps = [np.ptp(near) for row in smallest(distances, _GAP_RANK)[1] if len(near := row[np.isfinite(row)])]
    return float(np.median(wide)) if (wide := [gap for gap in gaps if gap > 0]) else 1.0


def _peak(scores: np.ndarray) -> int:
    """Where noisy scores are best once smoothed. Among equals, the nearest to the middle."""
    smooth = np.convolve(np.pad(scores, 1, mode="edge"), [1, 2, 1], mode="valid")
    best = np.flatnonzero(smooth >= smooth.max() - 1e-9)
    return int(best[np.abs(best - len(scores) // 2).argmin()])


class DensityModel(Model):
    """Kernel density estimation for each word (Yavlinsky et al., section 2).

    `bandwidth` serves annotation and `retrieval_bandwidth` ranked retrieval. One left at None is tuned by
    `fit`: the first for F1 at five words a photo, the second for one-word mean average precision.
    """

    #: 1 if distances have the bandwidth's unit, 2 if they are squares.
    POWER: ClassVar[int]
    #: How many rows one call of `_log_sums` gets at most.
    BATCH: ClassVar[int]

    curve: Curve
    _in_force: tuple[float, ...] = ()  # the two bandwidths
    #: Word w's training photos are `_photos[_word_starts[w] : _word_starts[w + 1]]`.
    _word_starts: np.ndarray
    _photos: np.ndarray

    def __init__(self, bandwidth: float | None = None, retrieval_bandwidth: float | None = None) -> None:
        self.bandwidth = bandwidth
        self.retrieval_bandwidth = retrieval_bandwidth

    def check_settings(self) -> Self:
        for name, given in ("bandwidth", self.bandwidth), ("retrieval_bandwidth", self.retrieval_bandwidth):
            if given is not None and not (isinstance(given, Real) and LEAST_BANDWIDTH <= given <= GREATEST_BANDWIDTH):
                raise InputError(
                    f"{name} must be a number from {LEAST_BANDWIDTH:g} to {GREATEST_BANDWIDTH:g}, not {given!r}. "
                    "Leave it out to have it tuned."
                )
        return self

    @abstractmethod
    def _log_sums(self, rows: np.ndarray, bandwidth: float) -> np.ndarray:
        """`(n, words)` float32 logs of each word's sum of kernel values, less any constant a row."""

    @abstractmethod
    def _as_queries(self, rows: Any) -> np.ndarray:
        """`rows`, checked, as `_log_sums` takes them."""

    @abstractmethod
    def _nearest(
        self, queries: np.ndarray, rows: np.ndarray, count: int, workers: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`nearest`, with its arguments checked."""

    def nearest(
        self, queries: np.ndarray, rows: np.ndarray, count: int, *, workers: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        self._bandwidths()  # refuses an unfitted model
        if count < 0:
            raise InputError(f"count must be 0 or more, not {count}")
        return self._nearest(self._as_queries(queries), self._as_queries(rows), count, workers)

    def _bandwidths(self) -> tuple[float, ...]:
        if not self._in_force:
            raise self._not_fitted()
        return self._in_force

    def _predict(
        self, rows: Any, log_sums: LogSums, bandwidth: float, workers: int | None, *, logarithms: bool
    ) -> np.ndarray:
        queries = self._as_queries(rows)
        out = np.empty((len(queries), len(self._word_starts) - 1), np.float32)

        def predict(span: slice) -> None:
            fill_softmax(log_sums(queries[span], bandwidth), logarithms, out[span])

        run_blocks(predict, len(queries), self.BATCH, workers)
        return out

    def predict_proba(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        """`(n, words)` p(w|x) of equation 1. Each row sums to 1."""
        return self._predict(rows, self._log_sums, self._bandwidths()[0], workers, logarithms=False)

    def predict_log_proba(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        """The logarithms of `predict_proba`, finite also where that rounds to 0."""
        return self._predict(rows, self._log_sums, self._bandwidths()[0], workers, logarithms=True)

    def predict_log_relevance(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        return self._predict(rows, self._log_sums, self._bandwidths()[1], workers, logarithms=True)

    def tuned(self) -> dict[str, float]:
        return dict(zip(("bandwidth", "retrieval_bandwidth"), self._bandwidths(), strict=True))

    def _tune(
        self,
        distances: Distances,
        withheld: np.ndarray,
        points: np.ndarray,
        labels: "csr_array",
        groups: np.ndarray | None,
        workers: int | None,
    ) -> None:
        """Learn the words' photos, the bandwidths, `curve` and `held_out`.

        Near-duplicates are sought among `points`, which has one vector for each training photo.
        """
        by_word = labels.tocsc()
        self._word_starts, self._photos = (frozen(a.astype(np.int32)) for a in (by_word.indptr, by_word.indices))
        order = commonest_first(labels)  # narrow kernels tie many words, and the earlier column wins
        truth, copies = labels[withheld][:, order].astype(bool).toarray(), group_near_duplicates(points)
        bandwidths, log_sums = self._try_bandwidths(distances, withheld, copies, merge_groups(copies, groups), workers)
        queries = list(find_queries(truth, longest=1, min_relevant=2))

        def scores(trial: int) -> tuple[float, ...]:
            sums = log_sums[trial].take(order, axis=1)
            given = annotation_scores(sums, truth, self._words_a_photo)
            ranked = average_precisions(_softmax(sums, logarithms=True), queries).sum() / max(len(queries), 1)
            return bandwidths[trial], given.precision, given.recall, given.f1, ranked

        trials = range(0 if self.bandwidth and self.retrieval_bandwidth else len(_GRID))
        self.curve = Curve(*np.reshape(list(map_threads(scores, trials, workers)), (-1, len(Curve._fields))).T)
        annotation = bandwidths.index(float(self.bandwidth)) if self.bandwidth else _peak(self.curve.f1)
        retrieval = (
            bandwidths.index(float(self.retrieval_bandwidth))
            if self.retrieval_bandwidth
            else _peak(self.curve.mean_average_precision)
        )
        self._in_force = bandwidths[annotation], bandwidths[retrieval]
        self.held_out = HeldOut(
            withheld, _softmax(log_sums[annotation], logarithms=False), _softmax(log_sums[retrieval], logarithms=True)
        )

    def _try_bandwidths(
        self, distances: Distances, withheld: np.ndarray, copies: np.ndarray, groups: np.ndarray, workers: int | None
    ) -> tuple[list[float], np.ndarray]:
        """The grid if a bandwidth is to be tuned, then the user's; and `(bandwidths, n, words)` log-sums."""
        size = min(max(_BLOCK_CELLS // len(groups), 6), 24)
        order = np.random.default_rng(0).permutation(len(withheld))
        blocks = [order[start : start + size] for start in range(0, len(order), size)]
        members, starts = np.argsort(groups), np.r_[0, np.cumsum(np.bincount(groups))].tolist()

        def measure(block: np.ndarray) -> np.ndarray:
            """A withheld photo is infinitely far from its own group."""
            found = distances(withheld[block])
            for row, own in zip(found, groups[withheld[block]].tolist(), strict=True):
                row[members[starts[own] : starts[own + 1]]] = np.inf
            return found

        bandwidths = [float(given) for given in (self.bandwidth, self.retrieval_bandwidth) if given]
        pilot = list(map_threads(measure, blocks[: _PILOT // size], workers))
        if len(bandwidths) < 2:
            distinct = np.unique(copies, return_index=True)[1]  # the gaps within a burst would be tiny
            grid = (_median_gap(np.concatenate([known[:, distinct] for known in pilot])) * _GRID) ** (1 / self.POWER)
            bandwidths = grid.clip(LEAST_BANDWIDTH, GREATEST_BANDWIDTH).tolist() + bandwidths
        scales = np.array(bandwidths) ** self.POWER
        log_sums = np.empty((len(scales), len(withheld), len(self._word_starts) - 1), np.float32)

        def add_up(index: int) -> None:
            known = pilot[index] if index < len(pilot) else measure(blocks[index])
            log_sums[:, blocks[index]] = word_log_sums(known, self._word_starts, self._photos, scales)

        list(map_threads(add_up, range(len(blocks)), workers))
        return bandwidths, log_sums

    def state(self) -> State:
        return {
            "bandwidths": np.array(self._bandwidths()),
            "curve": np.array(self.curve),
            "word_starts": self._word_starts,
            "photos": self._photos,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls()
        model._in_force, model.curve = tuple(state["bandwidths"].tolist()), Curve(*state["curve"])
        model._word_starts, model._photos = frozen(state["word_starts"]), frozen(state["photos"])
        return model
