"""What a method says of one word before any answer: from the tagged photos, or from the word's name."""

from functools import partial
from typing import NamedTuple

import numpy as np

from fastanno.errors import InputError
from fastanno.keywords.renames import is_under
from fastanno.keywords.words import word_key
from fastanno.library.pipeline.rows import MethodRows
from fastanno.library.pipeline.run import Run
from fastanno.library.predictor import Predictor
from fastanno.library.ranking.points import Points, best_first, stored_points
from fastanno.library.ranking.scores import log_relevance
from fastanno.library.words.vectors import background, word_vectors
from fastanno.models.calibrated.names import read_names
from fastanno.models.calibrated.space import read_batches
from fastanno.models.calibrated.tags.fit import UNKNOWN
from fastanno.models.calibrated.training import Text

_SAMPLE = 2048  # random photos, among which a new name finds its best matches
_READ, _READ_AT_RANDOM = 2048, 256  # photos on whose rows a name is read: the likeliest, and some others
_SUREST = 30.0  # log-odds


class Prior(NamedTuple):
    points: Points
    offsets: np.ndarray  # each photo's log-odds
    gains: np.ndarray  # and the region gain of the word's name
    tags: int  # the tagged photos that the offsets were learned from
    is_informed: bool


class _Name:
    """A word's name, read on the likeliest photos' rows. `number` is the word's in the model, or -1."""

    def __init__(self, predictor: Predictor, points: Points, word: str, number: int, run: Run) -> None:
        store, fitted, feature = predictor.store, predictor.fitted, predictor.inputs.features[0]
        order = store.catalogue.digest_order
        self._points, self._space, self._workers = points, fitted.space, run.workers
        self._rows = partial(MethodRows, store, predictor.inputs)
        self._sample = order[points.place[order] >= 0][:_SAMPLE]
        text = Text(lambda _: word_vectors(store, feature, [word], run), partial(background, store, feature, run))
        sample = self._rows(np.sort(self._sample))
        names = read_names(text, fitted.space, sample, fitted.names, np.array([number]), run.workers)
        shared = (fitted.names or names).lines.shared
        self._names = names._replace(lines=names.lines._replace(shared=shared))

    def estimates(self) -> np.ndarray:
        """From the points alone, in no particular unit."""
        direction = self._space.along(self._names.weights(np.array([0])))
        return self._points.dot(direction)[0] * self._points.of_photos(self._points.lengths)

    def read(self, estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Log-odds and region gains. Those of the photos that are not read are straight lines in `estimates`."""

        def read_batch(rows: np.ndarray) -> np.ndarray:
            scores = self._names.scores(rows)
            return np.hstack([self._names.lines.log_odds(scores), scores.region_gain])

        best = best_first(np.where(self._points.place >= 0, estimates, -np.inf), _READ)
        known, design = np.union1d(best, self._sample[:_READ_AT_RANDOM]), np.c_[estimates, np.ones(len(estimates))]
        exact = np.concatenate(read_batches(self._rows(known), read_batch, self._workers))
        values = design @ np.linalg.lstsq(design[known], exact, rcond=None)[0]
        values[known] = exact
        return values[:, 0].astype(np.float32), values[:, 1].astype(np.float32)


def prior_of(predictor: Predictor, word: str, run: Run) -> Prior:
    if not predictor.method.is_calibrated:
        raise InputError(
            f'learning from answers needs the method "fast", "deep" or "semantic", not "{predictor.name}". '
            f"Add one with: fastanno index --store {predictor.store.folder} --method fast"
        )
    points, known = stored_points(predictor, run), predictor.vocabulary.words
    same = [at for at, one in enumerate(known) if word_key(one) == word_key(word)]
    words = same or [at for at, one in enumerate(known) if is_under(one, word)]
    tags, gains = int(predictor.counts[words].sum()), np.zeros(len(points.place), np.float32)
    name = _Name(predictor, points, word, same[0] if same else -1, run) if predictor.has_names else None
    if words and (name or (tags and predictor.fitted.tags)):
        logs = log_relevance(predictor, words, run, answers=False).max(axis=0).clip(-_SUREST, -np.exp(-_SUREST))
        offsets = (logs - np.log(-np.expm1(logs))).astype(np.float32)
        return Prior(points, offsets, name.read(offsets)[1] if name else gains, tags, True)
    if name:
        return Prior(points, *name.read(name.estimates()), 0, True)
    return Prior(points, gains + UNKNOWN, gains, 0, False)
