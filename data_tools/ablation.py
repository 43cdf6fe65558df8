"""What each stage of the calibrated model adds: its scores with and without that stage, on training photos alone."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from data_tools.situations import SITUATIONS, Arrays
from fastanno.models.calibrated.tags import calibration
from fastanno.models.calibrated.tags.voters import Neighbourhoods, fit_voters
from fastanno.models.common.metrics import WordCounts, annotation_scores, retrieval_scores

#: How many photos are tagged (None for all), and whether each has only one of its keywords.
TAGGINGS = {"sloppy": SITUATIONS["sloppy"], "1,500 sloppy": (1500, True), "full": SITUATIONS["full"]}
_RESAMPLES = 400
Changes = dict[str, Any]  # new values, by their paths under the calibrated model's package


class Gain(NamedTuple):
    """A score with a stage less that without it, and its standard error by a paired bootstrap over the words."""

    value: float
    error: float


def _by_word(arrays: Arrays, size: int | None, sloppy: bool) -> np.ndarray:
    """`(6, words)`: average precision; precision and recall with five words a photo; and the default output's
    correct, given and relevant photos.

    The untagged photos are scored or, with all tags, each photo by the prediction that was made without it.
    """
    outcomes = []
    for tagged, labels in arrays.samples(size and min(size, len(arrays.rows) // 2), sloppy):
        model = arrays.calibrated(tagged, labels)
        if size is None:
            logs, truth = model.held_out.log_relevance, labels[model.held_out.photos]
        else:
            logs, truth = (
                model.predict_log_relevance(np.delete(arrays.rows, tagged, 0)),
                np.delete(arrays.labels, tagged, 0),
            )
        ranking = retrieval_scores(logs, truth, longest=1).by_word
        counts = WordCounts.count(np.exp(logs) >= model.fitted.thresholds, truth)
        precisions = [ranking.get(word, np.nan) for word in range(truth.shape[1])]
        five = annotation_scores(logs, truth)
        shares = np.where(five.relevant > 0, [five.word_precision, five.word_recall], np.nan)
        outcomes.append(np.array([precisions, *shares, counts.correct, counts.given, counts.relevant]))
    return np.mean(outcomes, axis=0)


def _scores(by_word: np.ndarray) -> np.ndarray:
    """The one-word mAP, the F1 of five words and the default output's micro F1, of the words along the last axis."""
    ranking, precision, recall = np.nanmean(by_word[:3], axis=-1)
    correct, given, relevant = by_word[3:].sum(axis=-1)
    return np.array([ranking, 2 * precision * recall / (precision + recall), 2 * correct / (given + relevant)])


def _gains(whole: np.ndarray, without: np.ndarray) -> list[Gain]:
    words = np.random.default_rng(0).integers(whole.shape[1], size=(_RESAMPLES, whole.shape[1]))
    errors = (_scores(whole[:, words]) - _scores(without[:, words])).std(axis=1)
    return list(map(Gain, (_scores(whole) - _scores(without)).tolist(), errors.tolist()))


def _constant(*names: str) -> Changes:
    """Takes some features from the calibration."""
    whole = calibration.calibration_features

    def features(*arguments: np.ndarray) -> np.ndarray:
        out = whole(*arguments)
        out[[calibration.FEATURES.index(name) for name in names]] = 0
        return out

    return {"tags.predict.calibration_features": features}


def _without_hubness(labels: Any, landmarks: np.ndarray, around: Neighbourhoods, groups: int) -> Any:
    return fit_voters(labels, landmarks, around._replace(similarities=0 * around.similarities), groups)


def _stages(named: bool) -> dict[str, Changes]:
    """What takes each stage out: those of the names, or else those of the tagged photos."""
    of_tags: dict[str, Changes] = {
        "whitening": {"space._WHITENING": 1e-6},
        "the context vote": _constant("context vote"),
        "the visual vote": _constant("visual vote"),
        "hubness": {"tags.fit.fit_voters": _without_hubness},
        "the learned calibration": {"tags.calibration._LINEAR_PENALTY": 1e9, "tags.calibration._PAIR_PENALTY": 1e9},
        "its quadratic terms": {"tags.calibration._PAIR_PENALTY": 1e9},
        "the score": _constant("score"),
        "the z-score": _constant("z-score"),
        "the word's frequency": _constant("frequency"),
    }
    of_names: dict[str, Changes] = {
        "regions": {"names.REGION_SHARE": 0, "names._OWN_SPREADS": np.array([1.5, 0.035, 1e-6])},
        "shrinking what names share": {"names._COMMON_AXES": 0},
        "feedback": {"names._FEEDBACK": 0},
        "each word's own line": {"names._OWN_SPREADS": np.full(3, 1e-6)},
    }
    return of_names if named else of_tags


def ablate(arrays: Arrays) -> Iterator[tuple[str, list[list[Gain]]]]:
    """Each stage, and what it adds with each of the TAGGINGS to each of the `_scores`."""
    whole = [_by_word(arrays, *tagging) for tagging in TAGGINGS.values()]
    for stage, changes in _stages(bool(arrays.text)).items():
        with ExitStack() as stack:
            for name, value in changes.items():
                stack.enter_context(patch(f"fastanno.models.calibrated.{name}", value))
            before_tags = any(name.startswith(("space.", "names.")) for name in changes)
            changed = replace(arrays) if before_tags else arrays  # a copy learns its space and names again
            without = [_by_word(changed, *tagging) for tagging in TAGGINGS.values()]
        yield stage, list(map(_gains, whole, without))
