"""Writing fastanno's suggestions into XMP sidecars, and taking them out again. No photo is ever changed."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fastanno.errors import PhotoError
from fastanno.files import replacing
from fastanno.keywords.words import MARK, as_suggestion, implied, is_suggestion, leaf, suggested_word, word_key
from fastanno.photos.disk import reason
from fastanno.photos.metadata.fields import listed_keywords, read_sidecar, read_statement, slashed
from fastanno.photos.metadata.keywords import settle
from fastanno.photos.metadata.xmp import (
    COPIED,
    ECHOES,
    HIERARCHY,
    MIRRORED,
    NEW_SIDECAR,
    SUBJECT,
    TAGS_LIST,
    Field,
    Packet,
)
from fastanno.photos.names import extension, is_photo_name, stronger_namesakes
from fastanno.photos.records import Found
from fastanno.photos.tidy import tidy

#: How each field spells a keyword.
_SPELLINGS: dict[Field, Callable[[str], str]] = {SUBJECT: leaf, HIERARCHY: str, TAGS_LIST: slashed}
_LOCKS = [threading.Lock() for _ in range(256)]


class Change(NamedTuple):
    """What was done to a photo's sidecar, or would be. Both lists are empty if nothing was."""

    sidecar: str
    added: tuple[str, ...]  # confirmed words and suggestions; failing those, keywords that had to be carried
    removed: tuple[str, ...]


def write_keywords(
    found: Found,
    keywords: Iterable[str],
    *,
    confirmed: Sequence[str] = (),
    short_name: bool = False,
    dry_run: bool = False,
) -> Change:
    """Replace fastanno's suggestions for a photo with `keywords`, but for those that a person has given it.

    They go into each sidecar that it has, or else into a new `photo.jpg.xmp` (`photo.xmp` with `short_name`).
    So do the `confirmed` words, unmarked: a person's keywords that none of the photo's files has yet.
    """
    with _lock(found):
        packets = {path: read_sidecar(path) for path in _existing(found)}
        persons = tidy(settle([read_statement(packet) for packet in packets.values()], found))
        confirmed = _unsaid(confirmed, persons)
        suggestions = list(map(as_suggestion, _unsaid(keywords, [*persons, *confirmed])))
        if not packets:
            path = _short_name(found) if short_name and _owns_stem(found) else found.path + ".xmp"
            packets[path] = Packet(NEW_SIDECAR)
        return _update(packets, suggestions, persons, confirmed, dry_run)


def remove_keywords(found: Found, *, dry_run: bool = False) -> Change:
    """Remove fastanno's suggestions from a photo's sidecars, and a sidecar that was made only for them."""
    with _lock(found):
        packets = {path: read_sidecar(path) for path in _existing(found)}
        return _update(packets, [], (), (), dry_run) if packets else Change(found.path + ".xmp", (), ())


def _short_name(found: Found) -> str:
    return os.path.splitext(found.path)[0] + ".xmp"


def _lock(found: Found) -> threading.Lock:
    return _LOCKS[hash(_short_name(found)) % len(_LOCKS)]


def _owns_stem(found: Found) -> bool:
    """Whether `photo.xmp` is this photo's, and not that of another with the same stem."""
    if is_photo_name(os.path.splitext(found.path)[0]):  # `a.nef.xmp` is not `a.nef.jpg`'s
        return False
    return not any(os.path.exists(path) for path in stronger_namesakes(found.path) if path not in found.twins)


def _existing(found: Found) -> list[str]:
    """The photo's XMP sidecars, including one that has appeared since it was found."""
    known = [path for path in found.sidecars if extension(path) == "xmp" and os.path.lexists(path)]
    if known:
        return known
    if os.path.lexists(found.path + ".xmp"):
        return [found.path + ".xmp"]
    return [_short_name(found)] if os.path.lexists(_short_name(found)) and _owns_stem(found) else []


def _unsaid(keywords: Iterable[str], persons: Sequence[str]) -> list[str]:
    """Each keyword that neither a person's nor the others already say, in full or by its last level."""
    given = set(map(word_key, persons))
    said = given | implied(given)
    return [one for one in tidy(keywords) if word_key(one) not in said and leaf(word_key(one)) not in given]


def _update(
    packets: dict[str, Packet], suggestions: list[str], persons: Sequence[str], confirmed: Sequence[str], dry_run: bool
) -> Change:
    changes = {path: _edit(packet, suggestions, persons, confirmed) for path, packet in packets.items()}
    changed = [path for path, (added, removed) in changes.items() if added or removed]
    for path in changed:
        _save(path, packets[path], dry_run)
    added, removed = (tuple(dict.fromkeys(word for path in changed for word in changes[path][side])) for side in (0, 1))
    return Change(next(iter(changed or packets)), added, removed)


def _edit(
    packet: Packet, suggestions: list[str], persons: Sequence[str], confirmed: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Make `suggestions` the only ones in the packet. Returns the words added and removed."""
    lists = packet.lists()
    earlier, wanted = _words_of(listed_keywords(lists)), _words_of(suggestions)
    kept = {*wanted, *implied(earlier), *map(word_key, confirmed)}
    added = [*confirmed, *(word for key, word in wanted.items() if key not in earlier)]
    removed = [word for key, word in earlier.items() if key not in kept]
    for field in lists.keys() & {*_SPELLINGS, *ECHOES}:
        packet.remove(field, is_suggestion)
    packet.remove_categories(is_suggestion)
    carried = _carry(packet, persons, confirmed) if suggestions or confirmed else []
    for field, spell in _SPELLINGS.items():
        packet.add(field, dict.fromkeys(map(spell, suggestions)))
    return added if added or removed else carried, removed


def _words_of(entries: list[str]) -> dict[str, str]:
    """The suggested words among some entries, by their keys."""
    words = [suggested_word(entry) for entry in entries if MARK in word_key(entry)]
    return {word_key(word): word for word in words}


def _carry(packet: Packet, persons: Sequence[str], confirmed: Sequence[str]) -> list[str]:
    """Put a person's keywords into each field that lacks them, note which are copies, and return those."""
    lists = packet.lists()
    entries = listed_keywords(lists)
    here = set(map(word_key, [*entries, *tidy(entries)]))
    noted = set(map(word_key, lists.get(COPIED, ())))
    packet.add(COPIED, [keyword for keyword in persons if word_key(keyword) not in here | noted])

    # A mirror of a keyword that has since been deleted from the other fields follows it.
    stale = set(map(word_key, lists.get(MIRRORED, ()))) - {word_key(slashed(key)) for key in here}
    for field in TAGS_LIST, MIRRORED:
        packet.remove(field, lambda entry: word_key(entry) in stale)

    lists = packet.lists()
    carried: dict[str, None] = {}
    for field, spell in _SPELLINGS.items():
        present = set(map(word_key, lists.get(field, ())))
        lacking = [keyword for keyword in (*persons, *confirmed) if word_key(spell(keyword)) not in present]
        spelled = list(dict.fromkeys(map(spell, lacking)))
        packet.add(field, spelled)
        if field == TAGS_LIST:
            packet.add(MIRRORED, spelled)
        carried.update(dict.fromkeys(lacking))
    return list(carried)


def _save(path: str, packet: Packet, dry_run: bool) -> None:
    name = os.path.basename(path)
    # Replacing needs only the folder's permission, but a person who protects a file means it.
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise PhotoError(f"cannot write its sidecar {name}: it is read-only")
    if dry_run:
        return
    try:
        if packet.is_as_new():
            os.remove(path)
        else:
            with replacing(path) as temporary:
                temporary.write_bytes(packet.to_bytes())
    except OSError as error:
        raise PhotoError(f"cannot write its sidecar {name}: {reason(error)}") from error
