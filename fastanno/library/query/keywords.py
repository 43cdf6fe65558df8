"""What a keyword in a query stands for, among the model's words and the catalogue's spellings."""

from collections import defaultdict
from functools import reduce

import numpy as np

from fastanno.errors import InputError
from fastanno.library.predictor import Predictor
from fastanno.library.words.vocabulary import Vocabulary, collection_words
from fastanno.store.snapshot import Snapshot

_ALMOST_CERTAIN = -1e-7  # so that a person's keyword ranks above the surest guess


class Keywords:
    """`predictor` is None while the store has no model yet."""

    def __init__(self, store: Snapshot, predictor: Predictor | None) -> None:
        self._store, self._predictor = store, predictor
        self._vocabulary, self._word_of = collection_words(store.catalogue)
        self.learned = predictor.vocabulary if predictor else Vocabulary([])

    def knows(self, term: str) -> bool:
        return bool(self._vocabulary.under(term) or self.learned.under(term))

    def unknown(self, term: str) -> InputError:
        message = f'no photo in {self._store.folder} has the keyword "{term}".'
        nearest = Vocabulary(self._vocabulary.words + self.learned.words).nearest(term)
        names = " or ".join(f'"{word}"' for word in nearest)
        advice = f"Did you mean {names}?" if nearest else "fastanno info lists the words."
        if len(term.split()) > 1 and all(map(self.knows, term.split())):
            advice = "To search for several words, give each by itself."
        if "semantic" in self._store.manifest.methods:
            return InputError(f"{message} {advice} For any word or phrase, search with --method semantic")
        command = f"fastanno index --store {self._store.folder} --method semantic"
        return InputError(f"{message} {advice} To search for any word or phrase, first run: {command}")

    def given(self, term: str) -> np.ndarray:
        """Which photos a person has given the term, or a word below it."""
        marked = np.zeros(len(self._store.catalogue), bool)
        spellings = np.flatnonzero(np.isin(self._word_of, self._vocabulary.under(term))).tolist()
        marked[self._store.catalogue.keywords.cells_holding(spellings)] = True
        return marked

    def guess(self, term: str, scores: dict[int, np.ndarray], photos: np.ndarray) -> np.ndarray:
        """The log-probability of the term or a word below it, from those of the model's words for some photos.

        The papers' methods share one unit of probability among all words, so theirs add up. A calibrated word
        includes those below it, and is independent of the others.
        """
        total, words = np.full(len(photos), -np.inf), self.learned.under(term)
        if not self._predictor:
            return total
        is_calibrated, families = self._predictor.method.is_calibrated, defaultdict(list)
        for word in words:
            above = self.learned.parents.cell(word) if is_calibrated else ()
            families[next((parent for parent in above if parent in words), word)].append(word)
        for at, family in enumerate(families.values()):
            guesses = (self._unless_rejected(scores[w], self._predictor.spellings_against(w), photos) for w in family)
            guess = reduce(np.maximum, guesses)
            if at and is_calibrated:
                with np.errstate(divide="ignore"):
                    guess += np.log1p(-np.exp(np.minimum(total, 0)))  # it, and none of the earlier ones
            total = np.logaddexp(total, guess) if at else guess
        return total

    def settle(self, term: str, guess: np.ndarray, photos: np.ndarray) -> np.ndarray:
        """A guess for some photos, overruled where a person has given or rejected the term."""
        spellings = Vocabulary(self._store.catalogue.spelled)
        same = np.arange(len(spellings)) == spellings.number(term)
        guess = np.minimum(self._unless_rejected(guess, same, photos), _ALMOST_CERTAIN)
        return np.where(self.given(term)[photos], 0, guess)

    def _unless_rejected(self, guess: np.ndarray, spellings: np.ndarray, photos: np.ndarray) -> np.ndarray:
        rejecting = self._store.catalogue.rejected.cells_holding(np.flatnonzero(spellings).tolist())
        return np.where(np.isin(photos, rejecting), -np.inf, guess.astype(np.float64))
