"""From keywords as people spelled them to the numbered words that a model learns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from fastanno.errors import InputError
from fastanno.keywords.words import LEVEL, leaf, word_key
from fastanno.models.common.base import MAX_WORDS
from fastanno.settings import Options
from fastanno.store.catalogue import Catalogue


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        """By key; and by its last level alone, where only one word ends in that."""
        numbers = {word_key(word): number for number, word in enumerate(self.words)}
        by_leaf = defaultdict(list)
        for key, number in numbers.items():
            by_leaf[leaf(key)].append(number)
        return {last: ends[0] for last, ends in by_leaf.items() if len(ends) == 1} | numbers

    def number(self, keyword: str) -> int:
        """The word that a keyword is, or -1."""
        return self._numbers.get(word_key(keyword), -1)

    def numbers(self, keywords: Iterable[str]) -> list[int]:
        """The words among some keywords."""
        return [number for number in map(self.number, keywords) if number >= 0]

    def under(self, term: str) -> list[int]:
        """The words that are `term` or lie below it in a hierarchy."""
        levels = LEVEL + word_key(term) + LEVEL
        return [number for number, word in enumerate(self.words) if levels in LEVEL + word_key(word) + LEVEL]

    def nearest(self, term: str) -> list[str]:
        """Words and levels that are spelled much like `term`."""
        levels = {word_key(level): level for word in self.words for level in word.split(LEVEL)}
        return [levels[key] for key in get_close_matches(word_key(term), levels, n=3, cutoff=0.6)]


def _joined(catalogue: Catalogue, keys: list[str]) -> dict[str, str]:
    """The flat words that stand for a hierarchy: a photo has both, and no photo pairs it with another."""
    flat = {key for key in keys if LEVEL not in key}
    shared = {last: number for number, last in enumerate({leaf(key) for key in keys if LEVEL in key} & flat)}
    if not shared:
        return {}
    column = catalogue.keywords
    leaves = np.array([shared.get(leaf(key), -1) for key in keys])[column.values]
    is_flat = np.array([key in flat for key in keys])[column.values]
    pairs = np.repeat(np.arange(len(column)), column.lengths) * len(shared) + leaves
    both = ~is_flat & (leaves >= 0) & np.isin(pairs, pairs[is_flat & (leaves >= 0)])
    hierarchies = {keys[spelling] for spelling in np.unique(column.values[both]).tolist()}
    claims = Counter(map(leaf, hierarchies))
    return {leaf(key): key for key in hierarchies if claims[leaf(key)] == 1}


def collection_words(catalogue: Catalogue) -> tuple[Vocabulary, np.ndarray]:
    """Every word of a store under its commonest spelling, and the word of each spelling (-1 if unused)."""
    uses, keys = np.bincount(catalogue.keywords.values), list(map(word_key, catalogue.spelled))
    spelled: dict[str, str] = {}
    for spelling in sorted(np.flatnonzero(uses).tolist(), key=lambda at: (-uses[at], catalogue.spelled[at])):
        spelled.setdefault(keys[spelling], catalogue.spelled[spelling])
    joined = _joined(catalogue, keys)
    numbers = {key: number for number, key in enumerate(sorted(spelled.keys() - joined.keys()))}
    word_of = [numbers.get(joined.get(key, key), -1) for key in keys]
    return Vocabulary([spelled[key] for key in numbers]), np.array(word_of, np.int64)


@dataclass(frozen=True)
class TrainingSet:
    """What there is to learn from: photos in order of their digests, and their words as a sparse matrix."""

    photos: np.ndarray
    words: list[str]
    offsets: np.ndarray
    numbers: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.numbers, minlength=len(self.words))


def training_set(catalogue: Catalogue, options: Options, usable: np.ndarray | bool = True) -> TrainingSet:
    """The `usable` tagged photos, with the words that pass the store's limits.

    The order depends on content alone, so that renaming photos changes no model.
    """
    vocabulary, word_of = collection_words(catalogue)
    photos = catalogue.digest_order[(usable & catalogue.listed)[catalogue.digest_order]]
    photos = photos[np.unique(catalogue.digests[photos], return_index=True)[1]]  # copies teach once
    keywords = catalogue.keywords.take(photos)
    width = max(len(vocabulary), 1)
    pairs = np.sort(np.repeat(np.arange(len(photos)), keywords.lengths) * width + word_of[keywords.values])
    rows, numbers = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], width)

    counts = np.bincount(numbers, minlength=len(vocabulary))
    learned = (counts >= (options.min_count or 1)) & (counts / max(len(photos), 1) <= (options.max_share or 1))
    for term in options.leave_out or ():
        learned[vocabulary.under(term)] = False
    lengths = np.bincount(rows[learned[numbers]], minlength=len(photos))
    return TrainingSet(
        photos[lengths > 0],
        [vocabulary.words[number] for number in np.flatnonzero(learned)],
        np.concatenate([[0], np.cumsum(lengths[lengths > 0])]),
        (np.cumsum(learned) - 1)[numbers[learned[numbers]]],
    )


def require_learnable(training: TrainingSet) -> None:
    if len(training.words) > MAX_WORDS:
        raise InputError(
            f"the photos have {len(training.words):,} different keywords, and a model learns at most "
            f"{MAX_WORDS:,}. Leave out the rarest with --min-count."
        )
