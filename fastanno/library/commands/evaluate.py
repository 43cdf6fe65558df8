"""The command `evaluate`: scores on other tagged photos, or on the training photos that were withheld."""

import json
import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from fastanno.errors import InputError
from fastanno.library.pipeline.batches import Batch, map_batches, tasks_of
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource
from fastanno.library.predictor import Predictor
from fastanno.library.results import AtThreshold, Chance, Evaluation, WordScores
from fastanno.models.common.metrics import (
    WORDS_A_PHOTO,
    WordCounts,
    annotation_scores,
    calibration_error,
    chance_decisions,
    retrieval_scores,
    wilson_interval,
)
from fastanno.store.snapshot import Snapshot

MAX_CELLS = 250_000_000  # photos × words
_CHECKED = 5  # scored photos, from different occasions, that must carry a word
_log = logging.getLogger(__name__)


class Predictions(NamedTuple):
    """Each is `(photos, words)`."""

    probabilities: np.ndarray
    log_relevance: np.ndarray
    truth: np.ndarray
    groups: np.ndarray  # (photos,) equal for those of one burst or occasion

    def independent(self, cells: np.ndarray) -> int:
        """How many groups have some of these cells."""
        return len(np.unique(self.groups[cells.any(axis=1)]))


def _per_word(
    predictor: Predictor, made: Predictions, decisions: WordCounts, ranking: dict[int, float]
) -> list[WordScores]:
    """Commonest word first."""
    precision, recall = decisions.word_precision, decisions.word_recall
    photos, words = np.nonzero(made.truth)
    width = max(len(precision), 1)
    occasions = np.bincount(np.unique(made.groups[photos].astype(np.int64) * width + words) % width, minlength=width)
    return [
        WordScores(
            predictor.vocabulary.words[word],
            int(predictor.counts[word]),
            int(decisions.relevant[word]),
            int(decisions.given[word]),
            float(precision[word]) if decisions.given[word] else None,
            float(recall[word]) if decisions.relevant[word] else None,
            ranking.get(word),
            bool(occasions[word] >= _CHECKED),
            bool(np.isfinite(predictor.thresholds[word])),
            predictor.circumstance(word),
        )
        for word in np.argsort(-predictor.counts, kind="stable").tolist()
    ]


def _score(
    predictor: Predictor, made: Predictions, longest: int, min_relevant: int, left_out: int | None
) -> Evaluation:
    """`left_out` is None for cross-validated predictions."""
    five, chance = annotation_scores(made.probabilities, made.truth), chance_decisions(made.truth)
    ranking = retrieval_scores(made.log_relevance, made.truth, longest, min_relevant)
    at_threshold = None
    if predictor.threshold is not None:
        given = made.probabilities >= predictor.thresholds
        sure = WordCounts.count(given, made.truth)
        at_threshold = AtThreshold(
            predictor.threshold,
            sure.micro_precision,
            sure.micro_recall,
            sure.micro_f1,
            calibration_error(made.probabilities, made.truth),
            wilson_interval(sure.micro_precision, made.independent(given)),
            wilson_interval(sure.micro_recall, made.independent(made.truth)),
        )
    share = min(WORDS_A_PHOTO / made.truth.shape[1], 1)
    recalled = round(float((1 - (1 - share) ** chance.relevant).sum()))
    return Evaluation(
        predictor.name,
        five.precision,
        five.recall,
        five.f1,
        five.n_plus,
        five.micro_f1,
        ranking.mean_average_precision,
        ranking.queries,
        photos=len(made.truth),
        left_out=left_out or 0,
        words=int(np.count_nonzero(five.relevant)),
        cross_validated=left_out is None,
        chance=Chance(chance.precision, chance.recall, chance.f1, recalled, chance.micro_f1, ranking.chance),
        at_threshold=at_threshold,
        per_word=_per_word(predictor, made, five, ranking.by_word),
    )


def _held_out(predictor: Predictor) -> Predictions:
    saved = predictor.held_out
    groups = saved["photos"] if saved.get("groups") is None else saved["groups"]
    return Predictions(saved["probabilities"], saved["log_relevance"], saved["truth"].view(bool), groups)


def is_checked(predictor: Predictor) -> bool:
    """Whether any tagged photos were withheld to score it."""
    return bool(len(predictor.held_out["photos"]))


def cross_validated(predictor: Predictor, longest: int, min_relevant: int) -> Evaluation:
    predictor.store.require_collection()
    predictor.require_words()
    if not is_checked(predictor):
        raise InputError(
            f'the accuracy of "{predictor.name}" is unknown: {predictor.store.folder} has no tagged photos to score '
            "it on, and decisions do not count, since the model chose those photos. Name some tagged photos."
        )
    return _score(predictor, _held_out(predictor), longest, min_relevant, None)


def held_out_words(predictor: Predictor) -> list[WordScores]:
    """How each word fared on withheld photos, when given as `annotate` gives it by default."""
    if predictor.store.manifest.exported:
        return [WordScores(**json.loads(word)) for word in predictor.exported_scores]
    made = _held_out(predictor)
    if predictor.threshold is None:
        decisions = annotation_scores(made.probabilities, made.truth)
    else:
        decisions = WordCounts.count(made.probabilities >= predictor.thresholds, made.truth)
    return _per_word(predictor, made, decisions, retrieval_scores(made.log_relevance, made.truth, longest=1).by_word)


def _predict(predictors: Sequence[Predictor], batch: Batch) -> list[tuple[list[str], int, Predictions]]:
    """For each method: the photos that count, how many it learned from, and its predictions."""
    tagged, outcomes = np.array(batch.listed), []  # a photo with only decisions was chosen by the model
    for predictor in predictors:
        learned = tagged & predictor.learned_from(batch.digests)
        counted = np.flatnonzero(tagged & ~learned)
        truth = predictor.truth([batch.keywords[photo] for photo in counted])
        probabilities = log_relevance = np.zeros(truth.shape, np.float32)
        if len(counted) and predictor.method.is_calibrated:
            log_relevance = predictor.log_probabilities(batch, counted)
            probabilities = np.exp(log_relevance)
        elif len(counted):
            rows, model = batch.rows[predictor.inputs][counted], predictor.model
            probabilities = model.predict_proba(rows, workers=1)
            log_relevance = model.predict_log_relevance(rows, workers=1)
        made = Predictions(probabilities, log_relevance, truth, batch.digests[counted])
        outcomes.append(([batch.paths[at] for at in counted], int(learned.sum()), made))
    return outcomes


def on_sources(
    predictors: Sequence[Predictor], sources: Sequence[FileSource | Snapshot], run: Run, longest: int, min_relevant: int
) -> list[Evaluation]:
    store = predictors[0].store
    for predictor in predictors:
        predictor.require_words()
    if store.manifest.exported:
        _log.info("An exported model cannot recognise the photos that it learned from. Any among these flatter it.")
    inputs = [predictor.inputs for predictor in predictors]
    labels_last = sorted(sources, key=lambda s: isinstance(s, FileSource) and s.labels is not None)
    tasks = tasks_of(labels_last, store, inputs)
    batches, cells = [], 0
    for outcomes in map_batches(
        partial(_predict, predictors), tasks, store, inputs, run, stage="Evaluating", keywords=True
    ):
        batches.append(outcomes)
        if (cells := cells + sum(made.truth.size for _, _, made in outcomes)) > MAX_CELLS:
            raise InputError(f"photos × words × methods come to over {MAX_CELLS:,}. Evaluate on fewer photos.")

    evaluations = []
    for at, predictor in enumerate(predictors):
        parts = [outcomes[at] for outcomes in batches]
        left_out = sum(learned for _, learned, _ in parts)
        paths = [path for counted, _, _ in parts for path in counted]
        if not paths:
            raise InputError(
                f'"{predictor.name}" learned from all {left_out:,} of these photos, so they cannot test it. '
                "Name other tagged photos, or no source at all for the cross-validated scores."
                if left_out
                else "found no tagged photos to evaluate on. Name a label file, or photos that have keywords."
            )
        if left_out:
            _log.warning('Not counted: %s of the photos, which "%s" learned from.', f"{left_out:,}", predictor.name)
        once = sorted({path: row for row, path in enumerate(paths)}.values())  # the last mention counts
        made = Predictions(*(np.concatenate(arrays)[once] for arrays in zip(*(part[2] for part in parts), strict=True)))
        made = made._replace(groups=np.unique(made.groups, return_inverse=True)[1])
        if not made.truth.any():
            raise InputError(
                f'none of these photos has a keyword that "{predictor.name}" learned. fastanno info lists its words.'
            )
        evaluations.append(_score(predictor, made, longest, min_relevant, left_out))
    return evaluations
