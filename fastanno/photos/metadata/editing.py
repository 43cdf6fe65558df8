"""Changing the keywords of one sidecar in memory, with notes of what is only a copy."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from fastanno.keywords.words import LEVEL, MARK, as_suggestion, implied, is_suggestion, suggested_word, word_key
from fastanno.photos.metadata.fields import (
    NAMES,
    NOTES,
    SPELLINGS,
    added_keys,
    keys_of,
    listed_keywords,
    persons_keywords,
    slashed,
)
from fastanno.photos.metadata.xmp import ADDED, COPIED, CREATED, ECHOES, MIRRORED, SUBJECT, TAGS_LIST, Field, Packet
from fastanno.photos.tidy import tidy

Lists = dict[Field, list[str]]


class Wanted(NamedTuple):
    """What a sidecar is to say."""

    suggestions: Sequence[str]  # without the mark
    keywords: Sequence[str]
    remove: frozenset[str]  # keys
    embedded: dict[str, str]  # the keywords inside the photo, by their keys
    elsewhere: frozenset[str]  # keys of the keywords that the photo's other files have as their own


def suggested(lists: Lists) -> dict[str, str]:
    """The suggested words, by their keys."""
    words = [suggested_word(entry) for entry in listed_keywords(lists) if MARK in word_key(entry)]
    return {word_key(word): word for word in words}


def write(packet: Packet, wanted: Wanted) -> None:
    """Make the packet say what is wanted. The person's other words stay."""
    lists = packet.lists()
    in_force = {word_key(keyword): keyword for keyword in wanted.keywords}
    copied = {word_key(keyword): keyword for keyword in lists.get(COPIED, ())}
    here = {word_key(keyword): keyword for keyword in persons_keywords(lists)}
    outdated = (keys_of(tidy(listed_keywords(lists))) - here.keys()) | (copied.keys() - wanted.elsewhere)
    doomed = (wanted.remove | outdated) - in_force.keys()
    words = {key: word for key, word in here.items() if key not in doomed} | in_force
    remove_words(packet, doomed, words)

    own = here.keys() - copied.keys()
    notes = {key: word for key, word in (copied | in_force).items() if key in wanted.elsewhere and key not in own}
    hidden: Collection[str] = doomed
    if own and CREATED not in lists and words.keys() <= notes.keys():
        hidden = wanted.embedded.keys() - words.keys()  # it no longer replaces what is in the photo
    notes |= {key: word for key, word in wanted.embedded.items() if key in hidden}

    if wanted.suggestions or not words.keys() <= here.keys() or not lists.keys().isdisjoint(NOTES):
        _fill(packet, lists, words.values(), here.keys() | notes.keys(), wanted.suggestions)
    else:
        remove_suggestions(packet)
    _set(packet, COPIED, lists.get(COPIED, []), list(notes.values()))


def _fill(
    packet: Packet, before: Lists, words: Iterable[str], said: Collection[str], suggestions: Sequence[str]
) -> None:
    """Put the words and then the suggestions into each field. Words that were `said` already are only mirrored."""
    marked = list(map(as_suggestion, suggestions))
    if suggested(before).keys() == set(map(word_key, suggestions)):
        marked = [as_suggestion(word) for word in suggested(before).values()]
    lists = packet.lists()
    notes, mirrored = [], []
    for field, spell in SPELLINGS.items():
        name, entries = NAMES[field], lists.get(field, [])
        present, earlier = keys_of(entries), added_keys(before, field)
        lacking = {word_key(spell(word)): word for word in words if word_key(spell(word)) not in present}
        new = [spell(word) for word in lacking.values()]
        ours = list(dict.fromkeys(map(spell, marked)))
        if new or sorted(filter(is_suggestion, entries)) != sorted(ours):
            packet.remove(field, is_suggestion)
            packet.add(field, new + ours)
        if CREATED not in before:
            if (new or ours or entries) and (field not in before or name in before.get(ADDED, ())):
                notes.append(name)
            notes += [f"{name}:{entry}" for entry in entries if word_key(entry) in earlier]
            notes += [f"{name}:{spell(word)}" for word in lacking.values() if word_key(word) in said]
        if field == TAGS_LIST:
            mirrored = [entry for entry in before.get(MIRRORED, ()) if word_key(entry) in present] + new
    if suggested(before).keys() - set(map(word_key, suggestions)):
        _remove_echoes(packet, is_suggestion)
    _set(packet, MIRRORED, before.get(MIRRORED, []), mirrored)
    _set(packet, ADDED, before.get(ADDED, []), notes)


def _set(packet: Packet, field: Field, old: list[str], new: list[str]) -> None:
    if sorted(old) != sorted(new):
        packet.remove(field, lambda _: True)
        packet.add(field, new)


def remove_words(packet: Packet, doomed: Collection[str], kept: Collection[str]) -> None:
    """Take words out of every field, with the ancestors and flat copies that no `kept` word needs. All are keys."""
    if not doomed:
        return
    gone = {*doomed, *implied(doomed)}
    gone |= set(map(slashed, gone))
    trees = {LEVEL.join(key.split(LEVEL)[:depth]) for key in kept for depth in range(1, key.count(LEVEL) + 2)}
    trees |= set(map(slashed, trees))
    flat = trees | implied(kept)
    for field in NAMES:
        unwanted = gone - (flat if field == SUBJECT else trees)
        packet.remove(field, lambda entry: word_key(entry) in unwanted)  # noqa: B023
    _remove_echoes(packet, lambda entry: word_key(entry) in gone and word_key(entry) not in flat)


def _remove_echoes(packet: Packet, unwanted: Callable[[str], bool]) -> None:
    for field in ECHOES:
        packet.remove(field, unwanted)
    packet.remove_categories(unwanted)


def remove_suggestions(packet: Packet) -> None:
    """From every field, also those that a manager has copied them to."""
    for field in NAMES:
        packet.remove(field, is_suggestion)
    _remove_echoes(packet, is_suggestion)


def undo(packet: Packet, embedded: Collection[str], elsewhere: Collection[str]) -> None:
    """Take out what fastanno added, as far as that loses no keyword and brings back none that was deleted."""
    remove_suggestions(packet)
    lists = packet.lists()
    here, copied = keys_of(persons_keywords(lists)), keys_of(lists.get(COPIED, ()))
    own = here - copied
    outdated = (keys_of(tidy(listed_keywords(lists))) - here) | copied.difference(elsewhere)
    remove_words(packet, outdated, here - outdated)
    if CREATED in lists or (not own and (copied - here).intersection(embedded)):
        return  # managers take it for the whole truth, so it needs its copies
    # A sidecar with keywords of its own hides those in the photo, so it keeps its copies of them.
    needed = copied.intersection(embedded) & here if own else frozenset()
    if ADDED not in lists:  # only the copies are noted, and the mirrors in TagsList
        remove_words(packet, copied - needed, own | needed)
        if keys_of(lists.get(TAGS_LIST, ())) <= keys_of(lists.get(MIRRORED, ())):
            packet.remove(TAGS_LIST, lambda _: True)
    for field, spell in SPELLINGS.items():
        added = added_keys(lists, field) - keys_of(map(spell, needed))
        # Some programs read only one field, so one that fastanno began goes whole or stays whole.
        if added and (NAMES[field] not in lists[ADDED] or keys_of(lists.get(field, ())) <= added):
            packet.remove(field, lambda entry: word_key(entry) in added)  # noqa: B023
    for field in NOTES:
        packet.remove(field, lambda _: True)
