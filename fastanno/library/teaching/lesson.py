"""One word as it stands after the answers so far: whom to ask next, and what it would tag."""

import os
from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastanno.library.ranking.points import best_first
from fastanno.library.teaching.answered import Answered, originals
from fastanno.library.teaching.checks import Checks
from fastanno.library.teaching.prior import Prior
from fastanno.models.active import BOUNDARY, CANDIDATES, Sample, WordLearner, most_teaching, most_varied, share_interval
from fastanno.models.calibrated.answers import ANCHORS
from fastanno.models.calibrated.logistic import log_sigmoid, sigmoid
from fastanno.parallel import map_threads, run_blocks, spans
from fastanno.photos.disk import outermost_missing
from fastanno.store.catalogue import Catalogue

LEVELS = BOUNDARY, 0.0, 1.5  # the least log-odds that a person can choose for applying a word; the second is usual
_PHOTOS_A_CHECK = 6  # of a screen
_MOST_OF_A_KIND = 256  # yeses, and noes, that are learned from
_EXACT_TERMS = 600_000  # kernel values a screen: the doubtful photos get theirs, and the others an estimate
_TASK_PHOTOS, _SCAN_PHOTOS = 1200, 16_384
_DOUBT, _FEW_IN_DOUBT = 1.5, 6  # log-odds on either side of the boundary; and half a screen
_VARIED_AMONG = 600
_OFFLINE_ROUNDS = 4  # of passing over the folders and files that are missing


class Question(NamedTuple):
    photo: int
    probability: float
    is_check: bool  # drawn at random from the photos that would be tagged


class Level(NamedTuple):
    """The photos that would be tagged above some probability, and the random checks among such photos."""

    photos: int
    checks: int
    right: int
    low: float  # the share of them that are right is in this range, nine times in ten
    high: float


def load_kernels() -> None:
    """Learn from two made-up answers, so that the first real one need not wait for imports or the compiler."""
    points, zeros = np.eye(4, 16, dtype=np.float32), np.zeros(4, np.float32)
    learner, codes = WordLearner(Sample(points, zeros, zeros), np.array([True, False]), 0), points.astype(np.int8)
    learner.similarity_part(codes, zeros, np.arange(4))
    learner.estimated_similarity_part(codes, zeros)


class Lesson:
    def __init__(self, catalogue: Catalogue, said: Answered, prior: Prior, checks: Checks, workers: int) -> None:
        self.catalogue, self.said, self._prior, self._checks, self._workers = catalogue, said, prior, checks, workers
        usable = originals(catalogue) & (prior.points.place >= 0)
        # Digests are as good as random, so their order draws samples that depend on no name and no seed.
        self._shuffled = catalogue.digest_order[usable[catalogue.digest_order]]
        self._open = usable & ~said.having & ~said.rejected
        examples = said.accepted if prior.tags else said.having & ~said.bulk  # tags that the prior lacks count too
        yes, no = (self._most_surprising(mask & usable, sign) for mask, sign in ((examples, -1), (said.rejected, 1)))
        self._answered, self._answers = np.r_[yes, no], np.arange(len(yes) + len(no)) < len(yes)
        self.is_grounded = prior.is_informed or len(yes) > 0

    def _most_surprising(self, mask: np.ndarray, sign: int) -> np.ndarray:
        """Those that the prior expected least; but every random check, since the estimate rests on them."""
        photos = self._shuffled[mask[self._shuffled]]
        surprises = sign * self._prior.offsets[photos] + 1000 * self._are_checks(photos)
        return photos[np.sort(best_first(surprises, _MOST_OF_A_KIND))]

    def _are_checks(self, photos: np.ndarray) -> np.ndarray:
        return np.isin(self.catalogue.digests[photos], self._checks.digests)

    def _sample(self, photos: np.ndarray) -> Sample:
        return Sample(self._prior.points.take(photos), self._prior.offsets[photos], self._prior.gains[photos])

    @cached_property
    def _learner(self) -> WordLearner | None:
        if not len(self._answered):
            return None
        known = self._sample(np.r_[self._answered, self._shuffled[:ANCHORS]])
        return WordLearner(known, self._answers, self._prior.tags)

    def exact_log_odds(self, photos: np.ndarray) -> np.ndarray:
        points, offsets, learner = self._prior.points, self._prior.offsets[photos], self._learner
        if learner is None:
            return offsets
        log_odds, places = learner.line(offsets, self._prior.gains[photos]), points.place[photos]
        starts = np.cumsum([0, *map(len, points.blocks)])
        homes = np.searchsorted(starts, places, side="right") - 1

        def add(span: slice) -> None:
            for home in np.unique(homes[span][places[span] >= 0]).tolist():
                here = span.start + np.flatnonzero(homes[span] == home)
                which = places[here] - starts[home]
                log_odds[here] += learner.similarity_part(points.blocks[home], points.scales[home], which)

        run_blocks(add, len(photos), _TASK_PHOTOS, self._workers)
        return log_odds

    def _estimated_log_odds(self, learner: WordLearner) -> np.ndarray:
        """Of all photos, in one pass over their points."""
        points = self._prior.points
        tasks = [
            (block[span], scales[span])
            for block, scales in zip(points.blocks, points.scales, strict=True)
            for span in spans(len(block), _SCAN_PHOTOS)
        ]
        parts = list(map_threads(lambda task: learner.estimated_similarity_part(*task), tasks, self._workers))
        return learner.line(self._prior.offsets, self._prior.gains) + points.of_photos(parts)

    def log_probabilities(self, photos: np.ndarray) -> np.ndarray:
        """Exact if they are few. Of no account for a photo that has an answer."""
        is_cheap = not self._learner or len(photos) * self._learner.terms <= _EXACT_TERMS
        return log_sigmoid(
            np.where(self._open[photos], self.exact_log_odds(photos), -np.inf) if is_cheap else self.log_odds[photos]
        ).astype(np.float64)

    @cached_property
    def log_odds(self) -> np.ndarray:
        """Of each photo that has no answer; −∞ for the others."""
        photos, learner = np.flatnonzero(self._open), self._learner
        log_odds = np.full(len(self._open), -np.inf, np.float32)
        if learner and len(photos) > (most := _EXACT_TERMS // learner.terms):
            log_odds[photos] = self._estimated_log_odds(learner)[photos]
            photos = np.sort(photos[np.argpartition(np.abs(log_odds[photos] - BOUNDARY), most)[:most]])
        log_odds[photos] = self.exact_log_odds(photos)
        return log_odds

    def rest(self, without: Collection[int] = ()) -> tuple[np.ndarray, list[Level]]:
        """The photos that the word would be applied to, surest first, none by an estimate; and the levels."""
        photos = np.flatnonzero(self._open & ~self._among(without))
        log_odds = self.exact_log_odds(photos)
        likely = best_first(np.where(log_odds >= BOUNDARY, log_odds, -np.inf), len(photos))
        return photos[likely], self._levels(log_odds, without)

    def levels(self, without: Collection[int] = ()) -> list[Level]:
        """Some pictures may be left out, both of those that would be tagged and of the checks."""
        return self._levels(self.log_odds[~self._among(without)], without)

    def _among(self, pictures: Collection[int]) -> np.ndarray:
        mask = np.zeros(len(self._open), bool)
        mask[[photo for picture in pictures for photo in self.catalogue.copies(picture)]] = True
        return mask

    def _levels(self, log_odds: np.ndarray, without: Collection[int]) -> list[Level]:
        """The checks were drawn while the word was being learned, from other sets of photos than it would tag now.

        So each stands only for the photos of its band: those between the same two levels as it, but for its own answer.
        """
        held_out = self._learner.held_out if self._learner else np.zeros(0)
        are_checks = self._are_checks(self._answered) & ~self._among(without)[self._answered]
        groups = log_odds, held_out[are_checks], held_out[are_checks & self._answers]
        counts = np.array([[np.count_nonzero(group >= least) for least in LEVELS] for group in groups])
        bands = -np.diff(counts, append=0)
        return [Level._make([*counts[:, at].tolist(), *share_interval(*bands[:, at:])]) for at in range(len(LEVELS))]

    def _best_at_hand(self, photos: np.ndarray, scores: np.ndarray, count: int) -> np.ndarray:
        """Of some sorted photos, those with the greatest finite scores. Those whose disk is away come last."""
        best, paths, remaining = best_first(scores, count), self.catalogue.paths, scores.copy()
        present = best
        for _ in range(_OFFLINE_ROUNDS):
            if not (absent := [at for at in present.tolist() if not os.path.exists(paths[photos[at]])]):
                break
            for at in absent:
                if np.isfinite(remaining[at]):
                    gone = self.catalogue.below(outermost_missing(paths[photos[at]]) + os.sep)
                    remaining[at] = remaining[slice(*photos.searchsorted([gone.start, gone.stop]))] = -np.inf
            left = np.flatnonzero(np.isfinite(remaining))
            present = left[best_first(remaining[left], count)]
        return photos[np.r_[present, best[~np.isin(best, present)]][:count]]

    def questions(self, count: int, skipped: Collection[int] = (), only_checks: bool = False) -> list[Question]:
        """The photos whose answers would teach most, and a few random checks. `skipped` pictures are left out."""
        askable, checks = self._open & ~self._among(skipped), np.zeros(0, np.int64)
        seed = np.random.default_rng([len(self._answered), len(skipped), count]).bit_generator.random_raw()

        def draw(mask: np.ndarray, count: int) -> np.ndarray:
            photos = np.flatnonzero(mask)
            lots = self.catalogue.digests[photos] * np.uint64(seed | 1)  # multiplicative hashing
            return self._best_at_hand(photos, lots.astype(np.float64), count)

        if not self.is_grounded:
            photos = draw(askable, max(count, _VARIED_AMONG))
            near, seen = photos[:_VARIED_AMONG], self._sample(self._answered).points
            chosen = most_varied(self._sample(near).points, seen, count)
            return self._asked(np.r_[near[chosen], photos[_VARIED_AMONG:]][:count], checks)
        likely, wanted = askable & (self.log_odds >= BOUNDARY), count if only_checks else count // _PHOTOS_A_CHECK
        if wanted and (only_checks or np.count_nonzero(likely) > count):  # fewer can all be looked at before applying
            checks = draw(likely, wanted)
            self._checks.add(self.catalogue.digests[checks].tolist())
            askable[checks] = False
        wanted, photos = count - len(checks), np.flatnonzero(askable)
        photos = self._best_at_hand(photos, -np.abs(self.log_odds[photos] - BOUNDARY), max(wanted, CANDIDATES))
        near, answered = photos[:CANDIDATES], self._sample(self._answered)
        theirs = self.exact_log_odds(self._answered)
        chosen = most_teaching(self._sample(near), self.log_odds[near], answered, theirs, self._prior.tags, wanted)
        return self._asked(np.r_[near[chosen], photos[CANDIDATES:]][:wanted], checks)

    @property
    def is_settled(self) -> bool:
        """Whether it has had some answers, and so few photos are still in doubt that more would teach little."""
        doubtful = np.count_nonzero(np.abs(self.log_odds - BOUNDARY) < _DOUBT)
        return self.is_grounded and len(self._answered) > 0 and bool(doubtful < _FEW_IN_DOUBT)

    def runners_up(self, count: int) -> np.ndarray:
        """The most doubtful photos, of which the next screen will probably show some."""
        return best_first(-np.abs(self.log_odds - BOUNDARY), count)

    def _asked(self, teaching: np.ndarray, checks: np.ndarray) -> list[Question]:
        photos = np.r_[teaching, checks].astype(np.int64)
        chances = sigmoid(self.log_odds[photos]).tolist()
        return [Question(photo, chances[at], at >= len(teaching)) for at, photo in enumerate(photos.tolist())]
