"""Spoilt copies of XMP keywords, which programs leave in IPTC and EXIF. They are not words of their own."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from fastanno.keywords.words import LEVEL, is_suggestion, word_key
from fastanno.photos.disk import legacy_text
from fastanno.photos.metadata.iptc import LONGEST_KEYWORD

_CODE_PAGES = (
    *("ascii", "latin-1", "iso8859-2", "mac-roman", "koi8-r", "cp874", "cp932", "gbk", "cp949", "cp950"),
    *(f"cp{number}" for number in range(1250, 1259)),
)
_SEPARATOR = re.compile(r"[,;]")


@lru_cache(maxsize=1 << 14)
def _copies(keyword: str) -> frozenset[str]:
    """The keys of all that a program might make of a keyword: its levels and pieces, in any code page."""
    texts = {keyword, *keyword.split(LEVEL), *(keyword.replace(LEVEL, joint) for joint in "/\\.")}
    texts.update([piece for text in texts for piece in _SEPARATOR.split(text)])
    for text in [text for text in texts if not text.isascii()]:
        text, utf8 = unicodedata.normalize("NFC", text), text.encode(errors="replace")
        texts.update(legacy_text(text.encode(page, "replace")) for page in _CODE_PAGES)
        texts.update(utf8.decode(page, "replace") for page in ("ascii", "latin-1", "cp1252", "mac-roman"))
        texts.add(utf8.decode("ascii", "replace").replace("\ufffd", "?"))
        texts.add(text.encode("latin-1", "replace").decode(errors="replace"))
        # Windows drops the accents that its code page lacks.
        texts.add("".join(c if c.encode("cp1252", "ignore") else unicodedata.normalize("NFD", c)[0] for c in text))
    return frozenset(map(word_key, texts))


def without_junk(entries: Sequence[str], keywords: Sequence[str]) -> list[str]:
    """The `entries` that are whole `keywords` or their levels, and those that are not copies of `keywords` at all."""
    whole = {word_key(level) for keyword in keywords for level in (keyword, *keyword.split(LEVEL))}
    if not keywords or whole.issuperset(map(word_key, entries)):
        return list(entries)
    copies = frozenset().union(*map(_copies, keywords))
    kept = []
    for entry in entries:
        *pieces, last = [key for key in map(word_key, _SEPARATOR.split(entry)) if key] or [""]
        is_cut = len(entry.encode()) >= LONGEST_KEYWORD - 3  # by up to three bytes more, to keep a character whole
        is_copy = last in copies or (is_cut and any(copy.startswith(last) for copy in copies))
        if word_key(entry) in whole or not (is_copy and all(key in copies or is_suggestion(key) for key in pieces)):
            kept.append(entry)
    return kept
