"""The situations that users are in, from no tags to all. On arrays."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fastanno.library.methods import METHODS
from fastanno.models.calibrated.training import Examples, Text, TrainingSet, random_keys
from fastanno.models.common.metrics import WordCounts, annotation_scores, one_word_map
from fastanno.settings import Settings

FEW, SEEDS = 150, 3
#: How many photos are tagged (None for all), and whether each has only one of its keywords.
SITUATIONS = {"no tags": (0, False), "sloppy": (FEW, True), "few": (FEW, False), "full": (None, False)}
COSINE, LOGISTIC = "cosine", "logistic regression"
_LOGISTIC_C = 10  # of 1, 10 and 100, on training photos the best with all tags, and within 0.015 of the best with few


class Scores(NamedTuple):
    map: float
    f1: float  # with five words a photo
    micro_f1: float  # the same
    default_f1: float  # micro F1 of the words that are given by default; NaN if there is no default


@dataclass
class Arrays:
    """One method's rows. The store of the experiment holds all of `rows`, whichever of them are tagged."""

    method: str
    rows: np.ndarray
    labels: np.ndarray
    queries: np.ndarray
    truth: np.ndarray
    text: Text | None = None

    def _learn(self, tagged: Examples | None, previous: Any) -> Any:
        model: Any = METHODS[self.method].unfitted(Settings())
        return model.learn(TrainingSet(random_keys(self.labels.shape[1]), self.rows, tagged, None, self.text), previous)

    @cached_property
    def _untagged(self) -> Any:
        return self._learn(None, None).fitted

    def calibrated(self, photos: np.ndarray, labels: np.ndarray) -> Any:
        """The calibrated model, when some of the photos are tagged."""
        tagged = Examples(self.rows[photos], csr_array(labels.astype(np.float32)), random_keys(len(photos)))
        return self._learn(tagged if len(photos) else None, self._untagged)

    def _ours(self, photos: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        if not METHODS[self.method].is_calibrated:
            model = METHODS[self.method].unfitted(Settings()).fit(self.rows[photos], labels)
            return model.predict_log_relevance(self.queries), None
        logs = (calibrated := self.calibrated(photos, labels)).predict_log_relevance(self.queries)
        return logs, np.exp(logs) >= calibrated.fitted.thresholds

    def _cosine(self, photos: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, None]:
        assert self.text
        vectors = self.text.vectors(np.arange(labels.shape[1]))
        return self.queries[:, : vectors.shape[1]].astype(np.float32) @ vectors.T, None

    def _logistic(self, photos: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, None]:
        """scikit-learn's, one for each word, on the pooled vector."""
        from sklearn.linear_model import LogisticRegression

        assert self.text
        width, out = self.text.background().shape[1], np.full(self.truth.shape, -99, np.float32)
        rows, queries = (part[:, :width].astype(np.float32) for part in (self.rows[photos], self.queries))
        for word in np.flatnonzero(labels.any(axis=0) & ~labels.all(axis=0)):
            out[:, word] = (
                LogisticRegression(C=_LOGISTIC_C, max_iter=300).fit(rows, labels[:, word]).decision_function(queries)
            )
        return out, None

    def samples(self, size: int | None, sloppy: bool) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """So many tagged photos, and their labels; SEEDS times, if they are few."""
        for seed in range(SEEDS if size and size <= 2 * FEW else 1):
            random = np.random.default_rng(seed)
            photos = np.sort(random.permutation(np.flatnonzero(self.labels.any(axis=1)))[:size])
            labels = self.labels[photos]
            if sloppy:
                labels = np.eye(labels.shape[1], dtype=bool)[(random.random(labels.shape) * labels).argmax(axis=1)]
            yield photos, labels

    def scores(self, size: int | None, sloppy: bool = False, peer: str | None = None) -> Scores:
        """The mean over the `samples`."""
        predict, outcomes = {None: self._ours, COSINE: self._cosine, LOGISTIC: self._logistic}[peer], []
        for photos, labels in self.samples(size, sloppy):
            ranks, given = predict(photos, labels)
            five = annotation_scores(ranks, self.truth)
            default = np.nan if given is None else WordCounts.count(given, self.truth).micro_f1
            outcomes.append((one_word_map(ranks, self.truth), five.f1, five.micro_f1, default))
        return Scores(*np.mean(outcomes, axis=0).tolist())
