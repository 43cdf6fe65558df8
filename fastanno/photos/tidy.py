"""A person's keywords, without what programs write beside them."""

from collections.abc import Iterable
from functools import lru_cache

from fastanno.keywords.words import LEVEL, ROOT, clean, implied, is_suggestion, word_key
from fastanno.photos.names import RANK

_DARKTABLE_NOTES = frozenset(("format", "changed", "exported", "printed"))


@lru_cache(maxsize=1 << 16)
def _plain_key(keyword: str) -> str:
    """Its key; or nothing, if it may be a hierarchy or a program's."""
    key = word_key(keyword)
    return "" if LEVEL in key or ROOT in key or "darktable" in key else key


def tidy(keywords: Iterable[str]) -> tuple[str, ...]:
    """One photo's keywords, cleaned, each once, in their first order and spelling.

    Left out are what a hierarchy among them implies, fastanno's suggestions and darktable's bookkeeping.
    """
    cleaned = tuple(map(clean, keywords))
    keys = set(map(_plain_key, cleaned))
    if len(keys) == len(cleaned) and "" not in keys:
        return cleaned
    spellings: dict[str, str] = {}
    for keyword in cleaned:
        if keyword and not is_suggestion(keyword):
            # Under fastanno's root but with no mark, it is one that a person has confirmed by renaming it.
            confirmed = keyword.removeprefix(ROOT + LEVEL)
            spellings.setdefault(word_key(confirmed), confirmed)
    copies = implied(spellings)
    if "darktable" not in copies and "darktable" in spellings and not _DARKTABLE_NOTES.isdisjoint(spellings):
        copies.update(["darktable"], _DARKTABLE_NOTES, RANK)  # only the flat copies have come through
    return tuple([word for key, word in spellings.items() if key not in copies and not key.startswith("darktable|")])
