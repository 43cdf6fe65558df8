"""How a person tags, whatever the photo shows: how many keywords they give, and which sets of them."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from fastanno.models.calibrated.fitted import Fitted

_UNSEEN_SET = 0.5  # photos, added to the count of every set of keywords


class Habits(NamedTuple):
    word_keys: np.ndarray  # random numbers; a set of words is known by the exclusive or of theirs
    sets: np.ndarray  # of the tagged photos, sorted
    lengths: np.ndarray  # their numbers of keywords

    @classmethod
    def of(cls, fitted: "Fitted") -> "Habits":
        if not (fitted.memory and fitted.tags):
            return cls(fitted.word_keys, np.zeros(0, np.uint64), np.zeros(0, int))
        learned = fitted.memory.learned
        running = np.bitwise_xor.accumulate(np.r_[np.uint64(0), fitted.word_keys[fitted.tags.words[learned.words]]])
        sets = running[learned.starts[1:]] ^ running[learned.starts[:-1]]
        return cls(fitted.word_keys, np.sort(sets), np.diff(learned.starts))

    def room(self, others: np.ndarray) -> np.ndarray:
        """The log-odds of one more keyword on a photo that has so many `others`."""
        photos = np.bincount(self.lengths, minlength=others.max(initial=0) + 2) + 1
        return np.where(others > 0, np.log(photos[others + 1] / photos[others]), 0)

    def _count(self, sets: np.ndarray) -> np.ndarray:
        return self.sets.searchsorted(sets, "right") - self.sets.searchsorted(sets)

    def company(self, carried: np.ndarray, learned: np.ndarray, photos: np.ndarray, words: np.ndarray) -> np.ndarray:
        """For some cells of `carried`: the log-odds of the word among the photos with just the same other keywords.

        A photo that was `learned` does not count for itself.
        """
        own = np.bitwise_xor.reduce(carried * self.word_keys, axis=1)[photos]
        same, changed = (self._count(own) - learned[photos]).clip(0), self._count(own ^ self.word_keys[words])
        return np.log((same + _UNSEEN_SET) / (changed + _UNSEEN_SET)) * np.where(carried[photos, words], 1, -1)
