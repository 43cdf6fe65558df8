"""Words that a person has renamed. Files may go on using the old name."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from fastanno.keywords.words import LEVEL, word_key


@lru_cache(maxsize=1 << 16)
def is_under(word: str, parent: str) -> bool:
    """Whether a word is `parent`, or lies below it."""
    return (word_key(word) + LEVEL).startswith(word_key(parent) + LEVEL)


class Rename(NamedTuple):
    time: int
    old: str
    new: str

    def of(self, word: str) -> str:
        """A word's name after this. `Birds` can become `Birds|Wild`, whose own words then stay as they are."""
        if not is_under(word, self.old) or (is_under(word, self.new) and not is_under(self.old, self.new)):
            return word
        return LEVEL.join([self.new, *word.split(LEVEL)[self.old.count(LEVEL) + 1 :]])


def name_at(word: str, time: int, renames: Sequence[Rename]) -> str:
    """What a word meant when it was used at `time`. A rename lapses once another brings its old name back."""
    past = [rename for rename in renames if rename.time <= time]
    for at, rename in enumerate(past):
        if is_under(word, rename.old) and not any(
            is_under(word, later.new) and is_under(later.new, rename.old) for later in past[at + 1 :]
        ):
            word = rename.of(word)
    return word


def name_now(word: str, time: int, renames: Sequence[Rename]) -> str:
    """Today's name of a word that was used at `time`. `renames` are in order of time."""
    if renames:
        word = name_at(word, time, renames)
        for rename in renames:
            word = rename.of(word) if rename.time > time else word
    return word
