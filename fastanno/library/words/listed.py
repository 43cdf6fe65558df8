"""The words that a store is to learn although no photo may have them: those given to `index`, and starter words."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib.resources import files

from fastanno.errors import InputError
from fastanno.keywords.renames import name_now
from fastanno.keywords.words import LEVEL, leaf, word_key
from fastanno.library.words.lists import ListedWord, parse_list
from fastanno.library.words.vocabulary import Vocabulary, collection_words
from fastanno.models.common.base import MAX_WORDS
from fastanno.settings import Options
from fastanno.store.snapshot import Snapshot


@cache
def starter_words() -> list[ListedWord]:
    """Each is described, by its own name if that is clear enough: its headings would only blur it."""
    entries = parse_list(files(__package__).joinpath("starter.txt").read_text("utf-8"), "the starter words")
    return [ListedWord(word, description or leaf(word)) for word, description in entries]


def with_words(options: Options, entries: Iterable[ListedWord]) -> Options:
    """The options with more listed words. Each has the time when it was first listed, so that it follows renames."""
    words = {word_key(word): [word, description, when] for word, description, when in options.listed or ()}
    now = time.time_ns()
    for word, description in entries:
        kept = words.setdefault(word_key(word), [word, "", now])
        kept[1] = description or kept[1]
    if len(words) > MAX_WORDS:
        raise InputError(f"that makes {len(words):,} listed words, and a model learns at most {MAX_WORDS:,}")
    return replace(options, listed=list(words.values()) or None)


def _singular(word: str) -> str:
    return word_key(leaf(word)).removesuffix("s")


def listed_words(store: Snapshot) -> dict[str, str]:
    """Each with its description or "", under today's name, and spelled as the photos have it if they do."""
    options = store.manifest.options
    if not options.listed and not options.starter_words:
        return {}
    collection, renames = collection_words(store.catalogue)[0], store.renames()
    spelled = {word_key(word): word for word in collection.words}
    given = [ListedWord(name_now(word, when, renames), description) for word, description, when in options.listed or ()]
    leaves = Counter(map(leaf, {word_key(word) for word, _ in given}))
    listed: dict[str, str] = {}
    for word, description in given:
        key = word_key(word)
        if key not in spelled and leaves[leaf(key)] == 1:  # "heron" and "Birds|Heron" are then one word
            same = collection.number(leaf(word))
            if same >= 0 and (LEVEL not in word or LEVEL not in collection.words[same]):
                word = collection.words[same]
        word = spelled.setdefault(word_key(word), word)
        listed[word] = description or listed.get(word, "")

    if options.starter_words:
        starters = {word_key(w := name_now(word, 0, renames)): ListedWord(w, text) for word, text in starter_words()}
        taken = {_singular(word) for key, word in spelled.items() if key not in starters}
        for key, (word, description) in starters.items():
            if key in spelled or _singular(word) not in taken:  # a person's own word for the thing comes first
                word = spelled.get(key, word)
                listed[word] = listed.get(word) or description

    words = Vocabulary(list(listed))
    left_out = {words.words[at] for term in options.leave_out or () for at in words.under(term)}
    return {word: description for word, description in listed.items() if word not in left_out}
