"""Changing the keywords of one sidecar in memory, with notes of what is only a copy."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from fastanno.keywords.words import LEVEL, MARK, as_suggestion, implied, is_suggestion, suggested_word, word_key
from fastanno.photos.metadata.xmp.fields import (
    NAMES,
    SPELLINGS,
    added_keys,
    listed_keywords,
    persons_keys,
    persons_keywords,
    slashed,
)
from fastanno.photos.metadata.xmp.packet import Packet
from fastanno.photos.metadata.xmp.properties import (
    ACCEPTED,
    ADDED,
    APPLIED,
    CATEGORIES,
    COPIED,
    CREATED,
    HIERARCHY,
    MIRRORED,
    NOTES,
    TAGS_LIST,
    Field,
)
from fastanno.photos.tidy import tidy

Lists = dict[Field, list[str]]
_WAS_EMPTY = " was empty"


class Wanted(NamedTuple):
    """What a sidecar is to say."""

    suggestions: Sequence[str]  # without the mark
    keywords: Sequence[str]
    remove: frozenset[str]  # keys
    embedded: dict[str, str]  # the keywords inside the photo, by their keys
    elsewhere: frozenset[str]  # keys of the keywords that the photo's other files have as their own
    accepted: Sequence[str] = ()  # those of the keywords that are only decisions
    bulk: Sequence[str] = ()  # those of these that were made in bulk


def suggested(lists: Lists) -> dict[str, str]:
    """The suggested words, by their keys."""
    entries = [suggested_word(entry) for entry in listed_keywords(lists) if MARK in word_key(entry)]
    words = dict(zip(map(word_key, entries), entries, strict=True))
    flat_copies = implied(words)
    return {key: word for key, word in words.items() if key not in flat_copies}


def _outdated(lists: Lists, here: Collection[str], elsewhere: Collection[str]) -> frozenset[str]:
    """The keys of mirrors and copies whose originals have been deleted."""
    mirrors = persons_keys(lists.get(MIRRORED, ())) - persons_keys(map(slashed, here))
    return (
        persons_keys(tidy(listed_keywords(lists))).difference(here)
        | mirrors
        | persons_keys(lists.get(COPIED, ())).difference(elsewhere)
    )


def write(packet: Packet, wanted: Wanted, inside: Lists) -> None:
    """Make the packet say what is wanted. The person's other words stay.

    `inside` has the photo's own entries, whose ancestors and flat copies are carried with their words.
    """
    lists = packet.lists()
    in_force = {word_key(keyword): keyword for keyword in wanted.keywords}
    copied = {word_key(keyword): keyword for keyword in lists.get(COPIED, ())}
    here = {word_key(keyword): keyword for keyword in persons_keywords(lists)}
    doomed = (wanted.remove | _outdated(lists, here, wanted.elsewhere)) - in_force.keys()
    words = {key: word for key, word in here.items() if key not in doomed} | in_force
    remove_words(packet, doomed, words)

    own = here.keys() - copied.keys()
    notes = {key: word for key, word in (copied | in_force).items() if key in wanted.elsewhere and key not in own}
    hidden: Collection[str] = doomed
    if own and CREATED not in lists and words.keys() <= notes.keys():
        hidden = wanted.embedded.keys() - words.keys()  # it no longer replaces what is in the photo
    notes |= {key: word for key, word in wanted.embedded.items() if key in hidden}

    if wanted.suggestions or notes or not words.keys() <= here.keys() or not lists.keys().isdisjoint(NOTES):
        beside = spellings(words, flat=True) - persons_keys(words) - persons_keys(map(slashed, words))
        for field in SPELLINGS.keys() & inside if CREATED in lists else ():
            lacking = beside - persons_keys(lists.get(field, ())) - persons_keys(map(SPELLINGS[field], words))
            packet.add(field, dict.fromkeys(entry for entry in inside[field] if word_key(entry) in lacking))
        _fill(packet, lists, words.values(), here.keys() | notes.keys(), wanted.suggestions)
        _set(packet, ACCEPTED, lists.get(ACCEPTED, []), [word for word in wanted.accepted if word not in wanted.bulk])
        _set(packet, APPLIED, lists.get(APPLIED, []), list(wanted.bulk))
    else:
        remove_suggestions(packet)
    _set(packet, COPIED, lists.get(COPIED, []), list(notes.values()))


def _fill(
    packet: Packet, before: Lists, words: Iterable[str], said: Collection[str], suggestions: Sequence[str]
) -> None:
    """Put the words and then the suggestions into each field. Words that were `said` already are only mirrored."""
    spelled = suggested(before)  # another letter case is no change
    marked = [as_suggestion(spelled.get(word_key(word), word)) for word in suggestions]
    lists = packet.lists()
    notes, mirrored = [], []
    for field, spell in SPELLINGS.items():
        name, entries = NAMES[field], lists.get(field, [])
        present, earlier = persons_keys(entries), added_keys(before, field)
        lacking = {word_key(spell(word)): word for word in words if word_key(spell(word)) not in present}
        new = [spell(word) for word in lacking.values()]
        ours = list(dict.fromkeys(map(spell, marked)))
        if new or sorted(filter(is_suggestion, entries)) != sorted(ours):
            if entries:
                packet.remove(field, is_suggestion, keep_empty=bool(new or ours) or _was_empty(before, field))
            packet.add(field, new + ours)
        if CREATED not in before:
            if (new or ours or entries) and (field not in before or name in before.get(ADDED, ())):
                notes.append(name)
            if _was_empty(before, field):
                notes.append(name + _WAS_EMPTY)
            notes += [f"{name}:{entry}" for entry in entries if word_key(entry) in earlier]
            notes += [f"{name}:{spell(word)}" for word in lacking.values() if word_key(word) in said]
        if field == TAGS_LIST:
            mirrored = [entry for entry in before.get(MIRRORED, ()) if word_key(entry) in present] + new
    if spelled.keys() - set(map(word_key, suggestions)):
        remove_suggestions(packet, but=SPELLINGS)
    _set(packet, MIRRORED, before.get(MIRRORED, []), mirrored)
    _set(packet, ADDED, before.get(ADDED, []), notes)


def _was_empty(lists: Lists, field: Field) -> bool:
    """Whether the person's program left the field with no items."""
    return lists.get(field) == [] or NAMES[field] + _WAS_EMPTY in lists.get(ADDED, ())


def _set(packet: Packet, field: Field, old: list[str], new: list[str]) -> None:
    if sorted(old) != sorted(new):
        packet.discard(field.tag)
        packet.add(field, new)


def spellings(keys: Collection[str], *, flat: bool) -> set[str]:
    """The keys of the entries that these words need: with their ancestors and, in a `flat` field, their levels."""
    trees = {LEVEL.join(key.split(LEVEL)[:depth]) for key in keys for depth in range(1, key.count(LEVEL) + 2)}
    return trees | set(map(slashed, trees)) | (implied(keys) if flat else set())


def _remove(packet: Packet, lists: Lists, field: Field, keys: Collection[str]) -> None:
    keep_empty = field in SPELLINGS and _was_empty(lists, field)
    packet.remove(field, lambda entry: word_key(entry) in keys, keep_empty=keep_empty)


def remove_words(packet: Packet, doomed: Collection[str], kept: Collection[str]) -> None:
    """Take words out of every field, with the ancestors and flat copies that no `kept` word needs. All are keys."""
    if doomed:
        lists, gone = packet.lists(), spellings(doomed, flat=True)
        for field in lists.keys() - NOTES:
            _remove(packet, lists, field, gone - spellings(kept, flat=field not in (HIERARCHY, TAGS_LIST, CATEGORIES)))


def remove_suggestions(packet: Packet, but: Collection[Field] = ()) -> None:
    """From every field, also those that a manager has copied them to."""
    lists = packet.lists()
    for field in lists.keys() - {*NOTES, *but}:
        packet.remove(field, is_suggestion, keep_empty=field in SPELLINGS and _was_empty(lists, field))


def undo(packet: Packet, embedded: Collection[str], elsewhere: Collection[str]) -> None:
    """Take out what fastanno added, as far as that loses no keyword and brings back none that was deleted."""
    remove_suggestions(packet)
    lists = packet.lists()
    here, copied = persons_keys(persons_keywords(lists)), persons_keys(lists.get(COPIED, ()))
    own, notes = here - copied, lists.get(ADDED, [])
    outdated = _outdated(lists, here, elsewhere)
    remove_words(packet, outdated, here - outdated)
    if CREATED in lists or (not own and (copied - here).intersection(embedded)):
        _set(
            packet, COPIED, lists.get(COPIED, []), [one for one in lists.get(COPIED, ()) if word_key(one) in elsewhere]
        )
        return  # managers take it for the whole truth, so it needs its copies
    # A sidecar with keywords of its own hides those in the photo, so it keeps its copies of them.
    needed = copied.intersection(embedded) & here if own else frozenset()
    remove_words(packet, copied - needed, own | needed)
    lists = packet.lists()
    for field, spell in SPELLINGS.items():
        name, entries, added = NAMES[field], persons_keys(lists.get(field, ())), added_keys(lists, field)
        began = name in notes
        if field == TAGS_LIST and not any(note.startswith(name) for note in notes):  # Mirrored is all that is known
            added, began = persons_keys(lists.get(MIRRORED, ())), True
        added -= persons_keys(map(spell, needed))
        if not began or entries <= added:  # some programs read only one field, so a new one goes or stays whole
            _remove(packet, lists, field, added)
    packet.discard(*(field.tag for field in NOTES))
