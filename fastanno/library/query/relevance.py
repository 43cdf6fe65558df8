"""The model's word probabilities over a whole store, from its cache."""

import logging

import numpy as np

from fastanno.library.pipeline.rows import MethodRows, having
from fastanno.library.pipeline.run import Run
from fastanno.library.predictor import Predictor
from fastanno.parallel import spans
from fastanno.store.catalogue import locate
from fastanno.store.relevance import load_relevance, save_relevance

_TASK_PHOTOS = 252
_FILE_CELLS = 8_000_000
_log = logging.getLogger(__name__)


def _computed(predictor: Predictor, photos: np.ndarray, run: Run) -> np.ndarray:
    """`(words, photos)` log-probabilities."""

    def predict(span: slice) -> np.ndarray:
        return predictor.model.predict_log_relevance(
            MethodRows(predictor.store, predictor.inputs, photos[span])[:], workers=1
        )

    by_word = np.empty((len(predictor.vocabulary), len(photos)), np.float32)
    tasks = spans(len(photos), _TASK_PHOTOS)
    for span, scores in zip(tasks, run.map(predict, tasks), strict=True):
        by_word[:, span] = scores.T
        run.progress.advance(len(scores))
    return by_word


def log_relevance(predictor: Predictor, words: list[int], run: Run) -> np.ndarray:
    """`(len(words), photos)` for the whole store, from its cache, which this completes; -inf without rows."""
    store, catalogue = predictor.store, predictor.store.catalogue
    parts = [(np.zeros(0, np.uint64), np.zeros((len(words), 0), np.float32))]
    parts += load_relevance(store.folder, predictor.fit.model, words)

    def places() -> np.ndarray:
        digests = np.concatenate([digests for digests, _ in parts])
        order = np.argsort(digests, kind="stable")
        return locate(digests[order], order, catalogue.sorted_digests)

    found = places()
    whole = having(store, predictor.inputs.features)
    if rowless := len(whole) - np.count_nonzero(whole):
        _log.warning(
            'Found only by their own keywords: %s of the photos, which have no rows for "%s". '
            "Index them while they are there.",
            f"{rowless:,}",
            predictor.name,
        )
    lacking = catalogue.digest_order[(found < 0) & whole[catalogue.digest_order]]
    if len(lacking):
        run.progress.stage("Scoring for all searches", len(lacking))
        for span in spans(len(lacking), max(_FILE_CELLS // len(predictor.vocabulary), 2048)):
            digests, by_word = catalogue.digests[lacking[span]], _computed(predictor, lacking[span], run)
            save_relevance(store.folder, predictor.fit.model, digests, by_word)
            parts.append((digests, by_word[words]))
        found = places()
    place_of = np.empty_like(found)
    place_of[catalogue.digest_order] = found
    nowhere = np.full((len(words), 1), -np.inf, np.float32)
    return np.hstack([*(scores for _, scores in parts), nowhere]).take(place_of, axis=1)
