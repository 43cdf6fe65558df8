"""A fitted calibrated model, and how its kinds of evidence add up to log-odds."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fastanno.models.calibrated.answers import Answers
from fastanno.models.calibrated.names import Names
from fastanno.models.calibrated.occasions import Circumstance, apply_circumstances
from fastanno.models.calibrated.space import Embedded, Space
from fastanno.models.calibrated.tags.fit import UNKNOWN, Basis, Memory
from fastanno.models.calibrated.tags.predict import Tags, held_out_evidence, held_out_names
from fastanno.models.calibrated.training import positions_of


class Recall(NamedTuple):
    """What predicting a batch without its own labels needs."""

    keys: np.ndarray  # of the batch's photos
    #: From the keys of other learned photos: which of them still have rows, and those rows.
    rows_of: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Fitted(NamedTuple):
    space: Space
    columns: int  # of a row
    word_keys: np.ndarray
    threshold: float
    thresholds: np.ndarray  # (words,) ∞ for those that are not suggested
    names: Names | None = None
    tags: Tags | None = None
    memory: Memory | None = None
    basis: Basis | None = None
    answers: Answers | None = None
    circumstances: tuple[Circumstance, ...] = ()

    def _places(self, recall: Recall | None, count: int) -> np.ndarray:
        """Among the learned photos, of those that are to be held out; else -1."""
        if recall and self.memory and self.basis:
            return positions_of(recall.keys, self.memory.learned.keys)
        return np.full(count, -1)

    def before_answers(self, rows: np.ndarray, embedded: Embedded, recall: Recall | None = None) -> np.ndarray:
        """`(photos, words)` log-odds from names and tags."""
        places = self._places(recall, len(rows))
        if not recall or not len(old := np.flatnonzero(places >= 0)):
            return self._of_new_photos(rows, embedded)
        odds = np.empty((len(rows), len(self.word_keys)), np.float32)
        odds[old] = self._held_out(places[old], rows[old], recall)
        if len(new := np.flatnonzero(places < 0)):
            odds[new] = self._of_new_photos(rows[new], embedded.take(new))
        return odds

    def _of_new_photos(self, rows: np.ndarray, embedded: Embedded) -> np.ndarray:
        shape = len(rows), len(self.word_keys)
        odds = self.names.lines.log_odds(self.names.scores(rows)) if self.names else np.full(shape, UNKNOWN, np.float32)
        if self.tags:
            words = self.tags.words if len(self.tags.words) < shape[1] else slice(None)  # which copies quicker
            odds[:, words] = self.tags.log_odds(embedded, odds[:, words] if self.names else None)
        return odds

    def _held_out(self, places: np.ndarray, own_rows: np.ndarray, recall: Recall) -> np.ndarray:
        """Of the learned photos at some places, each without its near-duplicates."""
        assert self.tags and self.memory and self.basis
        tags, learned = self.tags, self.memory.learned
        photos = np.flatnonzero(np.isin(learned.groups, learned.groups[places]))
        own = positions_of(photos, places)
        rows = own_rows[own]
        if len(mates := np.flatnonzero(own < 0)):
            found, fetched = recall.rows_of(learned.keys[photos[mates]])
            rows[mates[found]] = fetched
            photos, rows = (np.delete(array, mates[~found], axis=0) for array in (photos, rows))
        named = self.names and held_out_names(self.names, rows, tags.words, learned.truth(photos, len(tags.words)))
        inverse, embedded = self.memory.inverse(self.basis), self.space.embed(rows)
        (evidence,) = held_out_evidence(tags, learned, inverse, photos, embedded, named, [learned.groups])
        odds = named[1] if named else np.full((len(rows), len(self.word_keys)), UNKNOWN, np.float32)
        odds[:, tags.words] = tags.calibrated(evidence, bool(named))
        return odds[np.searchsorted(photos, places)]

    def region_gains(self, rows: np.ndarray, words: np.ndarray) -> np.ndarray:
        """`(photos, words)`; 0 without names."""
        if not self.names:
            return np.zeros((len(rows), len(words)), np.float32)
        return self.names.among(words).scores(rows).region_gain

    def add_answers(
        self, odds: np.ndarray, rows: np.ndarray, points: np.ndarray, held_out: np.ndarray | None
    ) -> np.ndarray:
        """`odds`, changed in place. `held_out` are the keys of the photos, if their own answers must not count."""
        if self.answers:
            words = self.answers.words
            odds[:, words] += self.answers.correction(points, odds[:, words], self.region_gains(rows, words), held_out)
        return odds

    def log_odds(self, rows: np.ndarray, circumstances: np.ndarray | None, recall: Recall | None) -> np.ndarray:
        """`(photos, words)`, from all the evidence."""
        embedded = self.space.embed(rows)
        odds = self.add_answers(
            self.before_answers(rows, embedded, recall), rows, embedded.points, recall and recall.keys
        )
        if not self.circumstances or circumstances is None:
            return odds
        own, places = np.zeros(odds.shape, np.int8), self._places(recall, len(rows))
        if self.tags and self.memory and len(old := np.flatnonzero(places >= 0)):
            own[old] = -1
            own[np.ix_(old, self.tags.words)] += 2 * self.memory.learned.truth(places[old], len(self.tags.words))
        return apply_circumstances(self.circumstances, odds, circumstances, own)

    def examples(self, word: int, most: int) -> np.ndarray:
        """`(photos, dimensions)`: the points of some tagged photos that carry a word."""
        if self.tags and (column := positions_of(np.array([word]), self.tags.words)[0]) >= 0:
            return self.tags.examples(column, most)
        return np.zeros((0, len(self.space.gains)), np.float32)

    def withheld_odds(self, words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The keys of the withheld photos, and their `(words, photos)` log-odds as of the last fresh fit."""
        if not (self.memory and self.basis):
            return self.word_keys[:0], np.zeros((len(words), 0), np.float32)
        places = positions_of(self.word_keys[words], self.basis.word_keys)
        odds = np.where(places[:, None] >= 0, self.basis.log_odds[0].T[places], -np.inf)
        return self.memory.learned.keys[self.basis.withheld], odds

    def directions(self, words: np.ndarray) -> np.ndarray:
        """`(words, 3, dimensions)`: where in the space the name, the tags and the answers point for each word."""
        out = np.zeros((len(words), 3, len(self.space.gains)), np.float32)
        if self.names:
            out[:, 0] = self.space.along(self.names.weights(words))
        for at, part in enumerate((self.tags, self.answers), 1):
            if part and ((columns := positions_of(words, part.words)) >= 0).any():
                out[columns >= 0, at] = part.directions(columns[columns >= 0])
        return out
