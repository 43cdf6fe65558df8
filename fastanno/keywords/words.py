"""What a keyword is: text, with the levels of a hierarchy joined by "|", as in "People|Marie Curie"."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from fastanno.errors import InputError

LONGEST = 1000  # characters of a word that a person types
LEVEL = "|"
#: A suggestion is written as "fastanno|sky (fastanno)". The root gathers them in a photo manager's tree.
#: The mark stays on when the manager copies the levels into a flat list.
ROOT, MARK = "fastanno", "(fastanno)"
_LATER_PIECE = re.compile(r"[,;/][^,;/]*")  # darktable cuts a keyword at commas, and others at these

_SPACES = re.compile("[\\s\0-\x1f\x7f\u200b\ufeff\ufffe\uffff]+")  # with what XML cannot hold
_SURROGATES = re.compile("[\ud800-\udfff]")
_CACHED = 1 << 16


@lru_cache(maxsize=_CACHED)
def clean(text: str) -> str:
    """`text` in Unicode's form NFC, with spaces trimmed and collapsed in each level, and no empty level."""
    text = unicodedata.normalize("NFC", _SURROGATES.sub("\ufffd", _SPACES.sub(" ", text)))
    return LEVEL.join(filter(None, map(str.strip, text.split(LEVEL))))


@lru_cache(maxsize=_CACHED)
def word_key(word: str) -> str:
    """What two spellings of one word, such as `Sky` and `sky `, have in common."""
    return unicodedata.normalize("NFC", clean(word).casefold())


def keys_of(words: Iterable[str]) -> frozenset[str]:
    return frozenset(map(word_key, words))


def leaf(keyword: str) -> str:
    """The last level."""
    return keyword.rpartition(LEVEL)[2]


def implied(keys: Iterable[str]) -> set[str]:
    """What photo managers write beside these keywords: each hierarchy's ancestors, and its levels alone."""
    found: set[str] = set()
    for key in keys:
        if LEVEL in key:
            levels = key.split(LEVEL)
            found.update(levels, (LEVEL.join(levels[:depth]) for depth in range(2, len(levels))))
    return found


def _marked(level: str) -> str:
    """A level with the mark on every piece that a program might cut it into."""
    if not _LATER_PIECE.search(level):
        return f"{level} {MARK}"
    return MARK + " " + _LATER_PIECE.sub(rf"\g<0> {MARK}", level)


@lru_cache(maxsize=_CACHED)
def as_suggestion(word: str) -> str:
    """A word, marked as fastanno's."""
    return LEVEL.join([ROOT, *map(_marked, clean(word).split(LEVEL))])


@lru_cache(maxsize=_CACHED)
def suggested_word(suggestion: str) -> str:
    """The word that a suggestion, or a flat copy of one, stands for."""
    return clean(suggestion.removeprefix(ROOT + LEVEL).replace(" " + MARK, "").replace(MARK, ""))


@lru_cache(maxsize=_CACHED)
def is_suggestion(keyword: str) -> bool:
    """Whether a keyword is fastanno's: its root, or one that bears its mark."""
    key = word_key(keyword)
    return key == ROOT or MARK in key


def checked_word(word: object) -> str:
    """A word that a person has typed, cleaned."""
    if not isinstance(word, str) or not 0 < len(clean(word[: 2 * LONGEST])) <= LONGEST:
        raise InputError(f"a keyword is text of 1 to {LONGEST:,} characters, not {word!r:.60}")
    if is_suggestion(word):
        raise InputError(f'"{word}" is marked as a suggestion of fastanno. Give the plain word')
    return clean(word)
