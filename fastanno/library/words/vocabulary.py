"""From keywords as people spelled them to the numbered words that a model learns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import chain

import numpy as np

from fastanno.keywords.words import LEVEL, leaf, word_key
from fastanno.store.catalogue import Catalogue
from fastanno.store.columns import Ragged, offsets_of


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

    @cached_property
    def _below(self) -> dict[str, list[int]]:
        below = defaultdict(list)
        for number, word in enumerate(self.words):
            path = word_key(word).split(LEVEL)
            for end in range(1, len(path)):
                below[LEVEL.join(path[:end])].append(number)
        return dict(below)

    def ruled_out(self, rejected: Iterable[str]) -> list[int]:
        """The words among some rejected keywords, and those below them."""
        return [n for word in rejected for n in (*self.numbers([word]), *self._below.get(word_key(word), ()))]

    @cached_property
    def parents(self) -> Ragged:
        """For each word, those above it in its hierarchy that are words too."""
        numbers = {word_key(word): number for number, word in enumerate(self.words)}
        paths = [key.split(LEVEL) for key in numbers]
        above = [[LEVEL.join(path[:end]) for end in range(1, len(path))] for path in paths]
        cells = [[numbers[key] for key in keys if key in numbers] for keys in above]
        return Ragged(np.array([*chain(*cells)], np.int64), offsets_of([*map(len, cells)]))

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
