"""Statements from one place in a photo's files: the difference between what it says and what it said last time."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from fastanno.keywords.places import TAGS_LIST_FIELD, Fields, Place
from fastanno.keywords.renames import Rename, name_now
from fastanno.keywords.statements import BULK, DECISION, FIRST_SIGHT, History, PlaceReading, Statement
from fastanno.keywords.words import LEVEL, implied, keys_of, leaf, word_key


class Context(NamedTuple):
    """What reading a place's change needs to know beside the place."""

    then: int  # the time of its last reading
    now: int
    renames: Sequence[Rename]
    beside: Collection[str]  # the keywords of the photo's other places
    spared: Collection[str] = ()  # keys of words whose absence here is no deletion


def reading_of(place: Place, written: frozenset[str] = frozenset(), modified: int = 0) -> PlaceReading:
    said = place.kind, place.keywords, place.fields, place.replaces, place.marked, {**place.added}
    return PlaceReading(*said, written, modified=modified)


def meaning(history: History, kind: str, word: str, then: int, renames: Sequence[Rename]) -> str:
    """Today's name of a word in a file: it means what it did when it was put there."""
    said = history.statements.get(kind, {}).get(word_key(word))
    return name_now(word, said.time if said and said.value == "yes" else then, history.applicable(renames))


def _holders(key: str, fields: Fields) -> set[str]:
    """The fields that hold a keyword, in any of the ways in which they spell one."""
    spellings = key, leaf(key), key.replace(LEVEL, "/")
    return {name for name, entries in fields.items() if not entries.isdisjoint(spellings)}


def _compared_fields(before: PlaceReading, place: Place) -> Fields:
    """The earlier entries whose absence would be a person's deletion.

    Not those that `untag` takes out, nor a whole field that a program has dropped in saving. But a field that
    alone has gone was emptied, if it had one entry or is the one that Immich writes.
    """
    fields = dict(before.fields)
    if before.marked and not place.marked:
        fields = {name: entries - before.added.get(name, frozenset()) for name, entries in fields.items()}
    changed = [name for name, entries in fields.items() if entries != place.fields.get(name, frozenset())]
    emptied = len(changed) == 1 and (changed[0] == TAGS_LIST_FIELD or len(before.keywords) == 1)
    return {name: entries for name, entries in fields.items() if name in place.fields or emptied or not place.keywords}


def _cut_at_commas(old: Iterable[str], new: Collection[str]) -> dict[str, frozenset[str]]:
    """The keys whose pieces are all there now. darktable cuts "Paris, France" in two whenever it saves."""
    there = {*new, *implied(new)}
    pieces = {key: keys_of(key.split(",")) for key in old if "," in key}
    return {key: parts for key, parts in pieces.items() if parts <= there}


def _says_otherwise(history: History, word: str, name: str, place: Place, context: Context) -> bool:
    """Whether deleting `word` only removes one of several names for what is now called `name`."""
    elsewhere = [one.word for source, _, one in history if source not in FIRST_SIGHT and one.value == "yes"]
    return any(
        word_key(other) != word_key(word) and word_key(name_now(other, context.now, context.renames)) == word_key(name)
        for other in (*place.keywords, *context.beside, *elsewhere)
    )


def read_change(history: History, before: PlaceReading, place: Place, context: Context) -> PlaceReading:
    old, new = ({word_key(word): word for word in one.keywords} for one in (before, place))
    compared, copies, cut = _compared_fields(before, place), implied(new), _cut_at_commas(old, new)
    for key, word in new.items():
        gained = _holders(key, place.fields) - _holders(key, before.fields)
        flat_copy = key in implied(old) and not any(key in place.fields[name] for name in gained)
        restored = gained and history.said(place.kind, key) == "no"
        if any(key in pieces for pieces in cut.values()):
            continue
        if (key not in old and not flat_copy) or restored:
            history.state(place.kind, Statement(context.now, "yes", word, place.path))
        elif word != old.get(key, word) and history.said(place.kind, key) == "yes":
            said = history.statements[place.kind][key]
            history.state(place.kind, said._replace(time=said.time + 1, word=word))

    kept = dict(new)
    for key, word in old.items():
        holders = _holders(key, place.fields)
        # A flat copy of one hierarchy must not keep another with the same last level alive.
        if key not in new and leaf(key) in copies | new.keys() - {leaf(key)}:
            holders = set()
        lost = _holders(key, compared) - holders
        if key in cut or (holders and not lost and key not in copies):
            kept.setdefault(key, word)
        elif lost and place.kind != "folder" and key not in copies and key not in context.spared:
            name = meaning(history, place.kind, word, context.then, context.renames)
            if not (context.renames and _says_otherwise(history, word, name, place, context)):
                history.state(place.kind, Statement(context.now, "no", name, place.path))
    written = (before.written & kept.keys()).union(*(pieces - old.keys() for pieces in cut.values()))
    return reading_of(place, written)._replace(keywords=tuple(kept.values()), foreign=before.foreign)


def read_first(
    history: History, place: Place, others: Iterable[PlaceReading], now: int | None, modified: int = 0
) -> PlaceReading:
    """A place that was not there. What a program may have copied from the `others` is not news."""
    listed, written = set[str](), set(place.copied)
    for other in others:
        listed |= keys_of(other.keywords)
        written |= other.written
    first = FIRST_SIGHT[place.kind]
    for word in place.keywords:
        if (key := word_key(word)) not in written:
            is_news = now and key not in listed and place.kind != "folder"
            said = Statement(now if now and is_news else first, "yes", word, place.path)
            if not is_news and (key in place.accepted or key in place.applied):  # by the owner of another store
                history.state(DECISION, said._replace(origin=BULK) if key in place.applied else said)
                written.add(key)
            else:
                history.state(place.kind, said)
    if not written:
        return reading_of(place, modified=modified)
    keys = keys_of(place.keywords)
    for key in place.copied - keys - implied(keys):
        history.state(place.kind, Statement(first, "no", key, place.path))
    return reading_of(place, keys & written, modified)


def read_older(history: History, before: PlaceReading, place: Place) -> PlaceReading:
    """An older copy of the file has taken its place. It deletes nothing, and overrules nothing."""
    reading = read_first(history, place, [before], None)
    lacking = [word for word in before.keywords if word_key(word) not in keys_of(place.keywords)]
    return reading._replace(keywords=(*place.keywords, *lacking), lacking=keys_of(lacking))
