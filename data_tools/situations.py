"""The situations that users are in, from no tags to all, and an ablation of the calibrated model. On arrays."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from scipy.sparse import csr_array

from fastanno.library.methods import METHODS
from fastanno.models.calibrated.tags import calibration
from fastanno.models.calibrated.training import Examples, Text, TrainingSet, random_keys
from fastanno.models.common.metrics import Decisions, annotation_scores, one_word_map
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

    def within_training(self) -> "Arrays":
        """With a fifth of the training photos as the queries, so that the test photos choose nothing."""
        queries, rest = np.split(np.random.default_rng(0).permutation(len(self.rows)), [len(self.rows) // 5])
        rows, labels = self.rows, self.labels
        return replace(self, rows=rows[rest], labels=labels[rest], queries=rows[queries], truth=labels[queries])

    def _learn(self, tagged: Examples | None, previous: Any) -> Any:
        model: Any = METHODS[self.method].unfitted(Settings())
        return model.learn(TrainingSet(random_keys(self.labels.shape[1]), self.rows, tagged, None, self.text), previous)

    @cached_property
    def _untagged(self) -> Any:
        return self._learn(None, None).fitted

    def _ours(self, photos: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        if not METHODS[self.method].is_calibrated:
            return METHODS[self.method].unfitted(Settings()).fit(self.rows[photos], labels).predict_log_relevance(
                self.queries
            ), None
        tagged = Examples(self.rows[photos], csr_array(labels.astype(np.float32)), random_keys(len(photos)))
        model = self._learn(tagged if len(photos) else None, self._untagged)
        logs = model.predict_log_relevance(self.queries)
        return logs, np.exp(logs) >= model.fitted.thresholds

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

    def scores(self, size: int | None, sloppy: bool = False, peer: str | None = None) -> Scores:
        """With so many tagged photos; the mean of SEEDS samples, if they are few."""
        predict, outcomes = {None: self._ours, COSINE: self._cosine, LOGISTIC: self._logistic}[peer], []
        for seed in range(SEEDS if size and size <= 2 * FEW else 1):
            random = np.random.default_rng(seed)
            photos = np.sort(random.permutation(np.flatnonzero(self.labels.any(axis=1)))[:size])
            labels = self.labels[photos]
            if sloppy:
                labels = np.eye(labels.shape[1], dtype=bool)[(random.random(labels.shape) * labels).argmax(axis=1)]
            ranks, given = predict(photos, labels)
            five = annotation_scores(ranks, self.truth)
            default = np.nan if given is None else Decisions.count(given, self.truth).micro_f1
            outcomes.append((one_word_map(ranks, self.truth), five.f1, five.micro_f1, default))
        return Scores(*np.mean(outcomes, axis=0).tolist())


def _without(*names: str) -> dict[str, Any]:
    """Makes some calibration features constant."""
    whole = calibration.calibration_features

    def features(*arguments: np.ndarray) -> np.ndarray:
        out = whole(*arguments)
        out[[calibration.FEATURES.index(name) for name in names]] = 0
        return out

    return {"tags.predict.calibration_features": features}


def _without_hubness() -> Callable[..., Any]:
    from fastanno.models.calibrated.tags.voters import fit_voters as whole

    return lambda labels, landmarks, around, groups: whole(
        labels, landmarks, around._replace(similarities=0 * around.similarities), groups
    )


def _stages(named: bool) -> dict[str, dict[str, Any]]:
    """What takes each stage out, by its path under the calibrated model's package."""
    common: dict[str, dict[str, Any]] = {
        "the context vote": _without("context vote"),
        "the visual vote": _without("visual vote"),
        "the learned calibration": {"tags.calibration._LINEAR_PENALTY": 1e9, "tags.calibration._PAIR_PENALTY": 1e9},
        "whitening": {"space._WHITENING": 1e-6},
    }
    if named:
        return common | {
            "regions": {"names._REGION_SHARE": 0, "names._OWN_SPREADS": np.array([1.5, 0.035, 1e-6])},
            "shrinking what names share": {"names._COMMON_AXES": 0},
            "feedback": {"names._FEEDBACK": 0},
            "each word's own line": {"names._OWN_SPREADS": np.full(3, 1e-6)},
        }
    return common | {
        "its quadratic terms": {"tags.calibration._PAIR_PENALTY": 1e9},
        "the score and z-score": _without("score", "z-score"),
        "hubness": {"tags.fit.fit_voters": _without_hubness()},
        "frequency": _without("frequency"),
    }


def ablate(arrays: Arrays, situations: list[str]) -> Iterator[tuple[str, list[Scores]]]:
    """Each stage, and the scores without it, on training photos alone."""
    for stage, changes in {"nothing": {}, **_stages(bool(arrays.text))}.items():
        with ExitStack() as stack:
            for name, value in changes.items():
                stack.enter_context(patch(f"fastanno.models.calibrated.{name}", value))
            within = arrays.within_training()
            yield stage, [within.scores(*SITUATIONS[situation]) for situation in situations]
