"""What the keyword fields of one packet say together."""

import os
from collections.abc import Callable, Iterable
from functools import lru_cache

from fastanno.errors import PhotoError
from fastanno.keywords.places import HIERARCHY_FIELD, TAGS_LIST_FIELD, Place
from fastanno.keywords.words import LEVEL, is_suggestion, keys_of, leaf, word_key
from fastanno.photos.disk import read_file
from fastanno.photos.metadata.xmp.packet import Packet
from fastanno.photos.metadata.xmp.properties import (
    ACCEPTED,
    ACDSEE,
    ADDED,
    APPLIED,
    CATEGORIES,
    COPIED,
    CREATED,
    HIERARCHY,
    MIRRORED,
    NOTES,
    SUBJECT,
    TAGS_LIST,
    Field,
)
from fastanno.photos.tidy import tidy

MAX_SIDECAR_BYTES = 64_000_000
_STYLE = "darktable|style"


def slashed(keyword: str) -> str:
    """A keyword as TagsList spells it."""
    return keyword.replace(LEVEL, "/")


#: The name of each field that is read, and how those that are also written spell a keyword.
NAMES = {
    SUBJECT: "subject",
    HIERARCHY: HIERARCHY_FIELD,
    TAGS_LIST: TAGS_LIST_FIELD,
    ACDSEE: "acdsee",
    CATEGORIES: "categories",
}
SPELLINGS: dict[Field, Callable[[str], str]] = {SUBJECT: leaf, HIERARCHY: str, TAGS_LIST: slashed}


def persons_keys(entries: Iterable[str]) -> frozenset[str]:
    """The keys of those entries that are not suggestions."""
    return frozenset(filter(None, map(_persons_key, entries)))


@lru_cache(maxsize=1 << 16)
def _persons_key(entry: str) -> str:
    return "" if is_suggestion(entry) else word_key(entry)


def added_keys(lists: dict[Field, list[str]], field: Field) -> frozenset[str]:
    """The keys of the entries that fastanno added to a field, of words that were already somewhere."""
    start = NAMES[field] + ":"
    return persons_keys(note.removeprefix(start) for note in lists.get(ADDED, ()) if note.startswith(start))


def persons_keywords(lists: dict[Field, list[str]]) -> tuple[str, ...]:
    """What the fields say together. An entry that only mirrors a keyword goes when that is deleted."""
    keywords = tidy(listed_keywords(lists))
    if not keywords or (MIRRORED not in lists and ADDED not in lists):
        return keywords
    mirrors = {field: added_keys(lists, field) for field in SPELLINGS}
    mirrors[TAGS_LIST] |= persons_keys(lists.get(MIRRORED, ()))
    copied = persons_keys(lists.get(COPIED, ()))
    for field in SUBJECT, HIERARCHY:  # a copy has no original here, and these two stand in for it
        mirrors[field] -= persons_keys(map(SPELLINGS[field], copied))
    originals = {field: persons_keys(lists[field]) - mirrors.get(field, copied) for field in NAMES if field in lists}
    return tuple(
        keyword
        for keyword in keywords
        if not any(word_key(spell(keyword)) in mirrors[field] for field, spell in SPELLINGS.items())
        or any(keys & keys_of([keyword, SPELLINGS.get(field, str)(keyword)]) for field, keys in originals.items())
    )


def sidecar_place(path: str, lists: dict[Field, list[str]]) -> Place:
    """What a sidecar says. It replaces the photo's keywords if it has its own, unless fastanno made it."""
    fields = {name: persons_keys(lists[field]) for field, name in NAMES.items() if field in lists}
    keywords = persons_keywords(lists) if any(fields.values()) else ()
    if lists.keys().isdisjoint(NOTES):
        return Place("sidecar", path, keywords, fields, bool(keywords))
    copied = persons_keys(lists.get(COPIED, ()))
    replaces = CREATED not in lists and not copied.issuperset(map(word_key, keywords))
    added = {
        NAMES[field]: fields[NAMES[field]] & (added_keys(lists, field) | persons_keys(map(spell, copied)))
        for field, spell in SPELLINGS.items()
        if field in lists
    }
    decided = (persons_keys(lists.get(note, ())) for note in (ACCEPTED, APPLIED))
    return Place("sidecar", path, keywords, fields, replaces, copied, True, added, *decided)


def listed_keywords(lists: dict[Field, list[str]]) -> list[str]:
    """The entries of the three fields, hierarchies first, not yet tidy."""
    hierarchy, subject = lists.get(HIERARCHY, []), lists.get(SUBJECT, [])
    # darktable notes each style that is applied, which would make a keyword of that name pass for a copy.
    if styles := [entry for entry in hierarchy if entry.startswith(_STYLE + LEVEL)]:
        own = set(map(word_key, hierarchy))
        namesakes = {style for style in styles if word_key(leaf(style)) in own}
        hierarchy = [_STYLE if entry in namesakes else entry for entry in hierarchy]
    acdsee = lists.get(CATEGORIES, []) + lists.get(ACDSEE, [])
    if TAGS_LIST not in lists:
        return hierarchy + subject + acdsee
    # "AC/DC" in TagsList is two levels, unless another field knows better.
    known = {word_key(slashed(keyword)) for keyword in (*hierarchy, *subject, *lists.get(MIRRORED, ()))}
    tags = [tag.replace("/", LEVEL) for tag in lists[TAGS_LIST] if word_key(tag) not in known]
    known.update(map(word_key, lists[TAGS_LIST]))
    return hierarchy + tags + subject + [entry for entry in acdsee if word_key(slashed(entry)) not in known]


def read_sidecar(path: str) -> Packet:
    """Parse a sidecar, or say why it cannot be used."""
    try:
        return Packet(read_file(path, MAX_SIDECAR_BYTES))
    except PhotoError as error:
        name = os.path.basename(path)
        raise PhotoError(f"cannot use its sidecar {name}: {error}; repair or remove it") from error
