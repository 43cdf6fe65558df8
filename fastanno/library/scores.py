"""Word probabilities of a store's own photos, for ranking them.

Scoring a photo exactly compares it with every landmark, which is too slow for a whole large store after each
change. So a word's log-odds are first estimated as a linear function of the photos' points, and only the best
are scored exactly. Both are kept for the next command, which then needs no kernel.
"""

import logging
from collections.abc import Sequence

import numpy as np

from fastanno.library.learning.circumstances import stored_circumstances
from fastanno.library.pipeline.rows import MethodRows, having
from fastanno.library.pipeline.run import Run
from fastanno.library.points import Points, places_in
from fastanno.library.points import stored_points as stored_points
from fastanno.library.predictor import Predictor
from fastanno.models.calibrated.logistic import log_sigmoid
from fastanno.parallel import spans
from fastanno.store.cache import Cache, Part

ALL_EXACT = 2048  # photos in a store that needs no estimate
#: Photos that are scored exactly: this many for each term of a query, or for each result, or this share of all up
#: to a limit. Among 80,000, that found 19 of the best 20 on average, and none that it missed scored 0.005 more.
_SHORTLIST, _SHORTLIST_A_RESULT, _SHORTLIST_SHARE, _LONGEST_SHARE = 384, 8, 1 / 32, 2560
_REFINED = 1024  # for a caller that does not ask again
#: An estimate is fitted to the exact log-odds of so many random photos, and of the best along each direction.
_RANDOM, _BEST = 48, 48
_TASK_PHOTOS, _FILE_CELLS = 96, 8_000_000
_log = logging.getLogger(__name__)


def best_first(scores: np.ndarray, top: int) -> np.ndarray:
    """The positions of the `top` greatest finite scores; the earlier wins a tie."""
    bar = np.partition(scores, -top)[-top] if top < len(scores) else -np.inf
    candidates = np.flatnonzero((scores >= bar) & np.isfinite(scores))
    return candidates[np.argsort(-scores[candidates], kind="stable")[:top]]


def shortlist(estimates: np.ndarray, top: int, terms: int) -> np.ndarray:
    """The sorted photos that must be scored exactly, to find the `top` best of all."""
    share = min(int(_SHORTLIST_SHARE * len(estimates)), _LONGEST_SHARE)
    return np.sort(best_first(estimates, max(_SHORTLIST * terms, _SHORTLIST_A_RESULT * top, share)))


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
        places, order = places_in(self._catalogue, self._parts), self._catalogue.digest_order
        lacking = np.zeros(len(places), bool)
        lacking[photos] = (places[photos] < 0) & self.usable[photos]
        if len(new := order[lacking[order]]):
            # Holding out a batch costs much the same however few of its photos need it, so keep those together.
            new = new[np.argsort(self._predictor.learned_from(self._catalogue.digests[new]), kind="stable")]
            self._run.progress.stage("Scoring", len(new))
            size = max(_FILE_CELLS // len(self._predictor.vocabulary), 2048)
            self._parts += [self._computed(new[span]) for span in spans(len(new), size)]
            places = places_in(self._catalogue, self._parts)
        nowhere = np.full((len(self._words), 1), -np.inf, np.float32)
        return np.hstack([*(part.arrays for part in self._parts), nowhere]).take(places[photos], axis=1)

    def _fit_estimates(self, points: Points, rows: list[int]) -> np.ndarray:
        """`(rows, dimensions + 1)`: for some of the words, the weights of a point and the intercept."""
        directions = self._predictor.fitted.directions(np.array(self._words)[rows])
        directions[:, -1] *= self._answers
        order, most = self._catalogue.digest_order, max(_BEST // len(rows), 16)
        random, samples = order[self.usable[order]][:_RANDOM], []
        for own in directions:
            along = np.where(self.usable, points.dot(own[own.any(axis=1)]), -np.inf)
            samples.append(np.unique(np.concatenate([random, *(best_first(values, most) for values in along)])))
        everyone, out = np.unique(np.concatenate(samples)), []
        for own, photos, scores in zip(directions, samples, self.exact(everyone)[rows], strict=True):
            design = np.c_[points.take(photos) @ own.T, np.ones(len(photos))]
            weights = np.linalg.lstsq(design, scores[everyone.searchsorted(photos)], rcond=1e-6)[0]
            out.append(np.r_[weights[:-1] @ own, weights[-1]])
        return np.array(out, np.float32)

    def estimated(self, refine: bool) -> np.ndarray:
        """`(words, all photos)`."""
        points, cache = stored_points(self._predictor, self._run), self._cache("estimates")
        known = {
            word: row for part in cache.load([0]) for word, row in zip(part.keys.tolist(), part.arrays[0], strict=True)
        }
        if rows := [row for row, word in enumerate(self._words) if word not in known]:
            words, fitted = np.array(self._words)[rows], self._fit_estimates(points, rows)
            known |= zip(words.tolist(), fitted, strict=True)
            cache.save(Part(words, [fitted]))
        weights = np.array([known[word] for word in self._words])
        out = np.where(self.usable, points.dot(weights[:, :-1]) + weights[:, -1:], -np.inf)
        if refine:
            best = np.unique(np.concatenate([best_first(row, max(_REFINED // len(out), _BEST)) for row in out]))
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
