"""Keeping what one screen can reuse from the last."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from fastanno.keywords.words import checked_word, word_key
from fastanno.library.methods import method_named
from fastanno.library.pipeline.run import Run
from fastanno.library.predictor import Predictor
from fastanno.library.teaching.answered import Answered
from fastanno.library.teaching.checks import Checks
from fastanno.store.snapshot import Snapshot

if TYPE_CHECKING:
    from fastanno.library.teaching.lesson import Lesson
    from fastanno.library.teaching.prior import Prior


def teaching_method(store: Snapshot) -> str | None:
    """The first method that learns from answers; while that is still being indexed, a later one that is fitted."""
    able = [name for name in store.manifest.methods if method_named(name).is_calibrated]
    return min(able, key=lambda name: name not in store.manifest.fits, default=None)


def has_new_answers(store: Snapshot, word: str) -> bool:
    """Whether a person has decided about a word since the last `index`."""
    if store.revision == store.manifest.revision:
        return False
    now, then = Answered.of(store.catalogue, word), Answered.of(store.photos, word)
    return not (np.array_equal(now.accepted, then.accepted) and np.array_equal(now.rejected, then.rejected))


class Teacher:
    """A word's prior lasts until the next `index`, and its lesson until the next decision."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._prior: tuple[object, Prior] | None = None
        self._lesson: tuple[object, Lesson] | None = None

    def lesson(self, store: Snapshot, load: Callable[[str | None], Predictor], word: str, run: Run) -> "Lesson":
        from fastanno.library.teaching.lesson import Lesson  # these load Numba
        from fastanno.library.teaching.prior import prior_of

        word, method = checked_word(word), teaching_method(store)
        fit = store.home, store.state, method
        with self._lock:
            if not self._lesson or self._lesson[0] != (fit, store.revision, word_key(word)):
                said = Answered.of(store.catalogue, word)
                if not self._prior or self._prior[0] != (fit, said.word):
                    self._prior = (fit, said.word), prior_of(load(method), said.word, run)
                lesson = Lesson(store.catalogue, said, self._prior[1], Checks(store.folder, said.word), run.workers)
                self._lesson = (fit, store.revision, word_key(word)), lesson
            return self._lesson[1]
