"""Word probabilities of a store's own photos, for ranking them.

Scoring a photo exactly compares it with every landmark, which is too slow for a whole large store after each
change. So a word's log-odds are first estimated from the photos' points, and only the best
are scored exactly. Both are kept for the next command, which then needs no kernel.
"""

import logging
from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from fastanno.library.learning.circumstances import stored_circumstances
from fastanno.library.pipeline.rows import MethodRows, having
from fastanno.library.pipeline.run import Run
from fastanno.library.predictor import Predictor
from fastanno.library.ranking.estimates import estimate
from fastanno.library.ranking.points import best_first, places_in, stored_points
from fastanno.models.calibrated.logistic import SUREST, log_sigmoid
from fastanno.parallel import spans
from fastanno.store.cache import Cache, Part

ALL_EXACT = 2048  # photos in a store that needs no estimate
_SHORTLIST, _SHORTLIST_A_RESULT = 256, 8  # photos that are scored exactly: for each term of a query, or each result
#: So are these untagged ones, whose exact scores cost a quarter as much: at least, as a share of all, and at most.
_UNTAGGED, _UNTAGGED_SHARE, _MOST_UNTAGGED = 1024, 0.01, 2560
_REFINED, _FEWEST_REFINED = 1024, 48  # for a caller that does not ask again: in all, and for each word
_TASK_PHOTOS, _FILE_CELLS = 96, 8_000_000
_log = logging.getLogger(__name__)


def shortlist(estimates: np.ndarray, tagged: np.ndarray, top: int, terms: int) -> np.ndarray:
    """The sorted photos that must be scored exactly, to find the `top` best of all."""
    best = best_first(estimates, max(_SHORTLIST * terms, _SHORTLIST_A_RESULT * top))
    untagged = max(_UNTAGGED, min(int(_UNTAGGED_SHARE * len(estimates)), _MOST_UNTAGGED))
    return np.union1d(best, best_first(np.where(tagged, -np.inf, estimates), untagged))


class _Scorer:
    """Its scores are log-odds for a calibrated method, without circumstances; and else log-probabilities."""

    def __init__(self, predictor: Predictor, words: Sequence[int], run: Run, answers: bool) -> None:
        self._predictor, self._words, self._run, self._answers = predictor, list(words), run, answers
        self._store, self._catalogue = predictor.store, predictor.store.catalogue
        self.usable = having(self._store, predictor.inputs.features)
        self._parts = list(self._cache("scores").load(self._words))

    def _cache(self, kind: str) -> Cache:
        return Cache.of_model(self._store.folder, self._predictor.fit, kind if self._answers else f"plain-{kind}")

    def _computed(self, photos: np.ndarray) -> Part:
        predictor, digests = self._predictor, self._catalogue.digests[photos]
        rows = MethodRows(self._store, predictor.inputs, photos)

        def predict(span: slice) -> np.ndarray:
            if predictor.method.is_calibrated:
                return predictor.log_odds(rows[span], digests[span], None, self._answers)
            return predictor.model.predict_log_relevance(rows[span], workers=1)

        by_word = np.empty((len(predictor.vocabulary), len(photos)), np.float32)
        tasks = spans(len(photos), _TASK_PHOTOS if predictor.method.is_calibrated else 3 * _TASK_PHOTOS)
        for span, scores in zip(tasks, self._run.map(predict, tasks), strict=True):
            by_word[:, span] = scores.T
            self._run.progress.advance(len(scores))
        self._cache("scores").save(Part(digests, by_word))
        return Part(digests, by_word[self._words])

    def exact(self, photos: np.ndarray) -> np.ndarray:
        """`(words, photos)`; −∞ without rows."""
        places = places_in(self._catalogue, self._parts, photos)
        if len(new := photos[(places < 0) & self.usable[photos]]):
            # As they lie on the disk; but the learned ones together, as holding out few costs as much as many.
            rows = self._store.positions(self._predictor.inputs.features[0].key)[new]
            new = new[np.lexsort([rows, self._predictor.learned_from(self._catalogue.digests[new])])]
            self._run.progress.stage("Scoring", len(new))
            size = max(_FILE_CELLS // len(self._predictor.vocabulary), 2048)
            self._parts += [self._computed(new[span]) for span in spans(len(new), size)]
            places = places_in(self._catalogue, self._parts, photos)
        nowhere = np.full((len(self._words), 1), -np.inf, np.float32)
        return np.hstack([*(part.arrays for part in self._parts), nowhere]).take(places, axis=1)

    def estimated(self, refine: bool) -> np.ndarray:
        """`(words, all photos)`."""
        cache, photos = self._cache("estimates"), xxh3_64_intdigest(self._catalogue.digests[self.usable].data)
        keys = [xxh3_64_intdigest(str(word).encode(), photos) for word in self._words]  # for just these photos
        known = dict(pair for part in cache.load([0]) for pair in zip(part.keys.tolist(), part.arrays[0], strict=True))
        if rows := [row for row, key in enumerate(keys) if key not in known]:
            points, words = stored_points(self._predictor, self._run), np.array(self._words)[rows]
            made = estimate(self._predictor, points, words, self._answers, lambda some: self.exact(some)[rows])
            made = made.compress(self.usable, axis=1).clip(-SUREST, SUREST).astype(np.float16)
            known |= zip((keys[row] for row in rows), made, strict=True)
            cache.save(Part(np.array(keys, np.uint64)[rows], [made]))
        out = np.full((len(keys), len(self.usable)), -np.inf, np.float32)
        for row, key in zip(out, keys, strict=True):
            row[self.usable] = known[key]
        if refine:
            most = max(_REFINED // len(out), _FEWEST_REFINED)
            best = np.unique(np.concatenate([best_first(row, most) for row in out]))
            out[:, best] = self.exact(best)
        return out


def log_relevance(
    predictor: Predictor,
    words: Sequence[int],
    run: Run,
    photos: np.ndarray | None = None,
    answers: bool = True,
    refine: bool = True,
) -> np.ndarray:
    """`(words, photos)` log-probabilities; −∞ without rows. A learned photo's are those without its own labels.

    They are exact for the `photos` named. For the whole store they may be estimates: rank by them, and ask again
    for the `shortlist`; or let `refine` make each word's likeliest exact.
    Without `answers`, what was learned from decisions is left out.
    """
    scorer, calibrated = _Scorer(predictor, words, run, answers), predictor.method.is_calibrated
    if photos is not None:
        scores = scorer.exact(photos)
    else:
        photos = np.arange(len(scorer.usable))
        scores = scorer.estimated(refine) if calibrated and scorer.usable.sum() > ALL_EXACT else scorer.exact(photos)
        if rowless := len(photos) - np.count_nonzero(scorer.usable):
            _log.warning(
                'Found only by their own keywords: %s of the photos, which have no rows for "%s". '
                "Index them while they are there.",
                f"{rowless:,}",
                predictor.name,
            )
    if not calibrated:
        return scores
    if any(map(predictor.circumstance, words)):
        from fastanno.models.calibrated.occasions import apply_circumstances

        fitted = tuple(one.among(np.array(words)) for one in predictor.fitted.circumstances)
        around = stored_circumstances(predictor.store.catalogue, photos, predictor.uses_folders)
        scores = apply_circumstances(tuple(one for one in fitted if len(one.words)), scores.T, around).T
    return log_sigmoid(scores)
