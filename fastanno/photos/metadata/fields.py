"""What the three XMP fields of one packet say together."""

import os
from typing import NamedTuple

from fastanno.errors import PhotoError
from fastanno.keywords.words import LEVEL, leaf, word_key
from fastanno.photos.disk import read_file
from fastanno.photos.metadata.xmp import COPIED, CREATED, HIERARCHY, MIRRORED, SUBJECT, TAGS_LIST, Field, Packet
from fastanno.photos.tidy import tidy

MAX_SIDECAR_BYTES = 64_000_000
_STYLE = "darktable|style"


class Statement(NamedTuple):
    """What one sidecar says of a person's keywords."""

    keywords: tuple[str, ...]
    decides: bool  # whether they replace those in the photo
    deleted: frozenset[str] = frozenset()  # keys of those copied from the photo, and then deleted here


def slashed(keyword: str) -> str:
    """A keyword as TagsList spells it."""
    return keyword.replace(LEVEL, "/")


def listed_keywords(lists: dict[Field, list[str]]) -> list[str]:
    """The entries of the three fields, hierarchies first, not yet tidy."""
    hierarchy, subject = lists.get(HIERARCHY, []), lists.get(SUBJECT, [])
    # darktable notes each style that is applied, which would make a keyword of that name pass for a copy.
    if styles := [entry for entry in hierarchy if entry.startswith(_STYLE + LEVEL)]:
        own = set(map(word_key, hierarchy))
        namesakes = {style for style in styles if word_key(leaf(style)) in own}
        hierarchy = [_STYLE if entry in namesakes else entry for entry in hierarchy]
    if TAGS_LIST not in lists:
        return hierarchy + subject
    # "AC/DC" in TagsList is two levels, unless another field knows better.
    known = {word_key(slashed(keyword)) for keyword in (*hierarchy, *subject, *lists.get(MIRRORED, ()))}
    tags = [tag.replace("/", LEVEL) for tag in lists[TAGS_LIST] if word_key(tag) not in known]
    return hierarchy + tags + subject


def read_statement(packet: Packet) -> Statement:
    """A sidecar decides if it has keywords that did not come from elsewhere, unless fastanno made it."""
    lists = packet.lists()
    keywords = tidy(listed_keywords(lists))
    if COPIED not in lists and CREATED not in lists:
        return Statement(keywords, bool(keywords))
    copied = frozenset(map(word_key, lists.get(COPIED, ())))
    own = tuple(keyword for keyword in keywords if word_key(keyword) not in copied)
    if own and CREATED not in lists:
        return Statement(keywords, True)
    return Statement(own, False, copied.difference(map(word_key, keywords)))


def read_sidecar(path: str) -> Packet:
    """Parse a sidecar, or say why it cannot be used."""
    try:
        return Packet(read_file(path, MAX_SIDECAR_BYTES))
    except PhotoError as error:
        name = os.path.basename(path)
        raise PhotoError(f"cannot use its sidecar {name}: {error}; repair or remove it") from error
