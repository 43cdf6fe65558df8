"""What `knn`, `lattice` and `mq` share: neighbours vote for keywords, and their number is tuned."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from fastanno.errors import InputError
from fastanno.kernels.core.jit import frozen
from fastanno.kernels.scoring.votes import equal_votes, weighted_votes
from fastanno.models.common.base import HeldOut, Model, Rows, State, as_rows, whole_number
from fastanno.models.common.duplicates import group_near_duplicates
from fastanno.models.common.metrics import annotation_scores
from fastanno.models.common.splits import withhold
from fastanno.models.common.word_order import commonest_first
from fastanno.parallel import run_blocks

MAX_NEIGHBOURS = 1000
#: The values of k that are tried. The largest whose F1 is within TOLERANCE of the best is kept.
CHOICES, TOLERANCE = (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50), 0.02
RANKING_NEIGHBOURS = 64  # ranking needs finer scores than a few equal votes give
_SPARE = 32  # neighbours found for a withheld photo in case some are its near-duplicates
_BATCH = 256
#: Tuning withholds the photos that give this many pairs, within the limits, so that its time stays near linear.
_TUNING_PAIRS, _WITHHELD = 200_000_000, (1000, 5000)


def _keyword_table(labels: Any) -> State:
    """Each photo's keywords, commonest first, and each word's smoothed frequency, with ties broken."""
    photos, words = labels.shape
    owners = np.repeat(np.arange(photos), np.diff(labels.indptr))
    counts = np.bincount(labels.indices, minlength=words)
    order = commonest_first(labels)
    ranks = np.argsort(order)
    keywords = order[np.sort(owners * words + ranks[labels.indices]) % words]
    frequency = (counts + 0.5) / (photos + 1) * (1 - 2.0**-22) ** ranks
    return {
        "keyword_starts": frozen(labels.indptr),
        "keywords": frozen(keywords.astype(np.int32)),
        "frequency": frozen(frequency),
    }


def vote_shares(state: State, neighbours: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Fill and return `out`, `(n, words)` float32, from `(n, k)` training photos; −1 casts no vote."""
    floor = (state["frequency"] * (0.1 / MAX_NEIGHBOURS)).astype(np.float32)  # below any one vote
    equal_votes(frozen(neighbours), state["keyword_starts"], state["keywords"], floor, out)
    return out


def _log_weighted_votes(state: State, neighbours: np.ndarray, out: np.ndarray) -> np.ndarray:
    """The neighbour of rank r, from 0, weighs 1 / (r + 2). The words' frequencies weigh as the last does."""
    weights = 1 / (np.arange(neighbours.shape[1] + 1, dtype=np.float32) + 2)
    weights /= weights.sum() * (1 + 1e-4)  # so that rounding cannot pass 1
    floor = (state["frequency"] * weights[-1]).astype(np.float32)
    weighted_votes(frozen(neighbours), weights, state["keyword_starts"], state["keywords"], floor, out)
    return np.log(out, out=out)


def _near_duplicates(rows: np.ndarray, involved: np.ndarray) -> np.ndarray:
    """Each row's group of near-duplicates. Only those of the rows `involved` are filled in."""
    groups, points = np.empty(len(rows), np.int32), rows[involved]
    groups[involved] = group_near_duplicates(points / (np.abs(points).max() or 1))
    return groups


def _outside_group(neighbours: np.ndarray, groups: np.ndarray, photos: np.ndarray) -> np.ndarray:
    """The photos' neighbours, less those of each one's own group, padded with −1."""
    own = groups[neighbours] == groups[photos, None]
    return np.take_along_axis(np.where(own, -1, neighbours), np.argsort(own, axis=1, kind="stable"), axis=1)


class Voting(Model):
    """A word's probability is its share of the equal votes of `neighbours` training photos.

    Between words with equal votes, the one with the nearer voter wins, and then the commoner. Words without a
    vote follow, by frequency. Subclasses say how neighbours are found.
    """

    _state: State | None = None

    def __init__(self, neighbours: int | None = None) -> None:
        self.neighbours = neighbours

    def check_settings(self) -> Self:
        if self.neighbours is not None:
            whole_number("neighbours", self.neighbours, 1, MAX_NEIGHBOURS)
        return self

    @abstractmethod
    def _indexes(self, rows: np.ndarray, workers: int | None) -> Iterator[State]:
        """An index of the training rows for each setting worth trying."""

    @abstractmethod
    def _search(self, state: State, queries: np.ndarray, count: int) -> np.ndarray:
        """`(queries, count)` training photos, nearest first. `count` is at most their number."""

    @abstractmethod
    def _scan(self, queries: np.ndarray, rows: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """`nearest`, on one thread."""

    def fit(self, rows: Rows, labels: Any, *, groups: Any = None, workers: int | None = None) -> Self:
        points = as_rows(rows)
        labels, groups = self._start_fit(points.shape, labels, groups)
        photos, words = labels.shape
        common = _keyword_table(labels) | {"photos": photos, "values": points.shape[1]}
        withheld = withhold(photos, words, most=int(np.clip(_TUNING_PAIRS // photos, *_WITHHELD)))
        truth = labels[withheld].toarray().astype(bool)
        states = (common | index for index in self._indexes(points, workers))
        trials = (
            self._try(state, self._held_out_neighbours(state, points, withheld, groups, workers), truth)
            for state in states
        )
        _, state, found = max(trials, key=lambda trial: trial[0])
        self._state = state
        self.held_out = HeldOut(
            withheld,
            self._normalised(vote_shares(state, found[:, : state["neighbours"]], np.empty(truth.shape, np.float32))),
            _log_weighted_votes(state, found[:, : self._ranking_neighbours()], np.empty(truth.shape, np.float32)),
        )
        return self

    def _held_out_neighbours(
        self, state: State, points: np.ndarray, withheld: np.ndarray, groups: np.ndarray | None, workers: int | None
    ) -> np.ndarray:
        """Each withheld photo's neighbours outside its group and its near-duplicates, padded with −1."""
        count = min(max(int(self.neighbours or 0), RANKING_NEIGHBOURS) + _SPARE, len(points))
        largest_group = 0 if groups is None else int(np.bincount(groups).max())

        def search(at: slice) -> np.ndarray:
            found = self._search(state, points[withheld[at]], min(count + largest_group, len(points)))
            return found if groups is None else _outside_group(found, groups, withheld[at])[:, :count]

        found = np.concatenate(run_blocks(search, len(withheld), _BATCH, workers))
        return _outside_group(found, _near_duplicates(points, np.union1d(withheld, found)), withheld)

    def _try(self, state: State, found: np.ndarray, truth: np.ndarray) -> tuple[float, State, np.ndarray]:
        """An index's best F1 on the withheld photos, its state with k chosen, and their neighbours."""
        count, top = found.shape[1], self._words_a_photo
        choices = [min(int(self.neighbours), count)] if self.neighbours else [k for k in CHOICES if k < count] or [1]
        scores = np.empty(truth.shape, np.float32)
        f1 = {k: annotation_scores(vote_shares(state, found[:, :k], scores), truth, top).f1 for k in choices}
        best = max(f1.values())
        return best, state | {"neighbours": max(k for k in choices if f1[k] >= (1 - TOLERANCE) * best)}, found

    def _ranking_neighbours(self) -> int:
        state = self.state()
        return min(max(state["neighbours"], RANKING_NEIGHBOURS), state["photos"])

    def _checked(self, rows: Any) -> np.ndarray:
        return as_rows(rows, (self.state()["values"],))

    def _predict(self, rows: Any, count: int, score: Callable[..., np.ndarray], workers: int | None) -> np.ndarray:
        state, queries = self.state(), self._checked(rows)
        out = np.empty((len(queries), len(state["frequency"])), np.float32)
        run_blocks(lambda at: score(state, self._search(state, queries[at], count), out[at]), len(out), _BATCH, workers)
        return out

    def predict_proba(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        return self._normalised(self._predict(rows, self.state()["neighbours"], vote_shares, workers))

    def predict_log_relevance(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        return self._predict(rows, self._ranking_neighbours(), _log_weighted_votes, workers)

    def voters(self, rows: Any, *, workers: int | None = None) -> np.ndarray:
        """`(n, neighbours)` positions of the training photos that vote for each row, nearest first."""
        state, queries = self.state(), self._checked(rows)
        count = state["neighbours"]
        parts = run_blocks(lambda at: self._search(state, queries[at], count), len(queries), _BATCH, workers)
        return np.concatenate([np.empty((0, count), np.int64), *parts])

    def nearest(
        self, queries: np.ndarray, rows: np.ndarray, count: int, *, workers: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        queries, rows = self._checked(queries), self._checked(rows)
        if count < 0:
            raise InputError(f"count must be 0 or more, not {count}")
        empty = np.empty((0, min(count, len(rows))), np.float32)
        parts = run_blocks(lambda at: self._scan(queries[at], rows, count), len(queries), _BATCH, workers)
        positions, distances = zip((empty.astype(np.int64), empty), *parts, strict=True)
        return np.concatenate(positions), np.concatenate(distances, dtype=np.float32)

    def state(self) -> State:
        if not self._state:
            raise self._not_fitted()
        return self._state

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls(state["neighbours"])
        model._state = {name: frozen(value) if np.ndim(value) else value for name, value in state.items()}
        return model

    def tuned(self) -> dict[str, float]:
        return {"neighbours": self.state()["neighbours"]}
