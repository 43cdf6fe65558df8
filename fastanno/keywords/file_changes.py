"""Statements from a photo's files: the difference between what each place says and what it said last time."""

import os
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from fastanno.keywords.places import TAGS_LIST_FIELD, Fields, Place
from fastanno.keywords.renames import Rename, name_now
from fastanno.keywords.statements import EARLIER, FIRST_SIGHT, FileReading, History, PlaceReading, Statement
from fastanno.keywords.words import LEVEL, implied, keys_of, leaf, word_key

UNREAD = FileReading(0, 0, {}, {})


class Files(NamedTuple):
    """The files at one path, as just read."""

    path: str
    places: Sequence[Place]
    modified: int
    time: int


def place_name(photo: str, place: Place) -> str:
    """What a place is called among a photo's, whatever the photo's own name: "sidecar.jpg.xmp"."""
    if place.kind == "folder" or place.path == photo:
        return place.kind
    depth = os.path.basename(photo).count(".")
    return ".".join([place.kind, *os.path.basename(place.path).lower().split(".")[depth:]])


def reading_of(place: Place) -> PlaceReading:
    return PlaceReading(place.kind, place.keywords, place.fields, place.replaces, place.marked, {**place.added})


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


def _read_change(
    history: History, before: PlaceReading, place: Place, then: int, now: int, renames: Sequence[Rename]
) -> PlaceReading:
    old, new = ({word_key(word): word for word in one.keywords} for one in (before, place))
    compared, copies = _compared_fields(before, place), implied(new)
    for key, word in new.items():
        gained = _holders(key, place.fields) - _holders(key, before.fields)
        flat_copy = key in implied(old) and not any(key in place.fields[name] for name in gained)
        restored = gained and history.said(place.kind, key) == "no"
        if (key not in old and not flat_copy) or restored:
            history.state(place.kind, Statement(now, "yes", word, place.path))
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
        if holders and not lost and key not in copies:
            kept.setdefault(key, word)
        elif lost and place.kind != "folder" and key not in copies:
            name = name_now(word, then, renames)
            if word_key(name) not in keys_of(name_now(new[other], now, renames) for other in new.keys() - {key}):
                history.state(place.kind, Statement(now, "no", name, place.path))
    written = before.written & kept.keys()
    return reading_of(place)._replace(keywords=tuple(kept.values()), written=written, foreign=before.foreign)


def _read_first(history: History, place: Place, others: Iterable[PlaceReading], now: int | None) -> PlaceReading:
    """A place that was not there. What a program may have copied from the `others` is not news."""
    listed, written = set[str](), set(place.copied)
    for other in others:
        listed |= keys_of(other.keywords)
        written |= other.written
    first, keys = FIRST_SIGHT[place.kind], keys_of(place.keywords)
    for word in place.keywords:
        if (key := word_key(word)) not in written:
            is_news = now and key not in listed and place.kind != "folder"
            history.state(place.kind, Statement(now if now and is_news else first, "yes", word, place.path))
    for key in place.copied - keys - implied(keys):
        history.state(place.kind, Statement(first, "no", key, place.path))
    return reading_of(place)._replace(written=frozenset(written & keys))


def _hide_embedded(history: History, places: Collection[PlaceReading], now: int | None) -> None:
    """A sidecar with a person's own keywords replaces those in the photo, when it is first seen."""
    kept = {word_key(word) for place in places if place.kind == "sidecar" for word in place.keywords}
    for word in (word for place in places if place.kind == "embedded" for word in place.keywords):
        key, embedded = word_key(word), history.statements.get("embedded", {})
        if (
            key not in kept
            and history.said("sidecar", key) != "no"
            and (key not in embedded or embedded[key].time != now)
        ):
            history.state("sidecar", Statement(now or FIRST_SIGHT["sidecar"], "omitted", word))


def last_places(history: History, path: str, places: Sequence[Place] = ()) -> dict[str, PlaceReading]:
    """What a path's places last said, or were made to say by a write that `places` show to have happened."""
    reading = history.files.get(path, UNREAD)
    now = {place_name(path, place): place.fields for place in places}
    return {**reading.places, **{name: one for name, one in reading.expected.items() if now.get(name) == one.fields}}


def is_read(history: History, path: str) -> bool:
    """Whether the picture was at this path when that was last read."""
    return path in history.files and not history.files[path].vacated


def retire_folders(history: History, path: str) -> None:
    """A picture has left a path, so the names of the folders there no longer describe it."""
    if "folder" in (reading := history.files.get(path, UNREAD)).places:
        places = {name: place for name, place in reading.places.items() if name != "folder"}
        history.files[path] = reading._replace(time=max(time.time_ns(), reading.time + 1), places=places)


def move_files(history: History, origin: str, files: Files, strangers: Collection[str]) -> bool:
    """Hand what was read at `origin` on to the picture's new path, unless the files there are an older copy.

    A sidecar that did not come along stays on record at `origin`, so that its keywords are kept. `strangers`
    name the places at the new path that are known not to have come along.
    """
    left, there = history.files.get(origin, UNREAD), history.files.get(files.path, UNREAD)
    if files.modified < left.modified or left is UNREAD:
        retire_folders(history, origin)
        return left is UNREAD
    came = {place_name(files.path, place) for place in files.places}.difference(strangers)
    stay = {
        n: p for n, p in left.places.items() if p.kind in ("sidecar", "caption") and n not in came and not p.foreign
    }
    carried = {name: place for name, place in left.places.items() if name not in stay and not place.foreign}
    own = {name: place for name, place in there.places.items() if place.present}
    history.files[files.path] = left._replace(time=max(left.time, there.time + 1), places=carried | own)
    history.files[origin] = FileReading(max(files.time, left.time + 1), left.modified, stay, {}, vacated=True)
    return True


def _named(files: Files, before: Mapping[str, PlaceReading]) -> dict[str, Place]:
    """Deleting a photo's only keyword takes its field along; a photo that loses several at once was stripped."""
    named = {place_name(files.path, place): place for place in files.places}
    if (own := before.get("embedded")) and own.present and len(own.keywords) <= 1:
        named.setdefault("embedded", Place("embedded", files.path, (), {}))
    return named


def read_files(
    history: History, files: Files, renames: Sequence[Rename], *, known: bool, foreign: Mapping[str, PlaceReading]
) -> None:
    """Add what has changed in a photo's files. Unless the picture was `known` there, nothing new has a time.

    `foreign` are the places that another picture left behind at this path.
    """
    last = history.files.get(files.path, UNREAD)
    if files.time < last.time <= time.time_ns():
        return  # another process has read or written them since
    if not history and not any(place.keywords or place.copied for place in files.places):
        return
    before, now = last_places(history, files.path, files.places), history.next_time(files.time)
    known &= not (EARLIER in before and before[EARLIER].present)
    places: dict[str, PlaceReading] = {}
    for name, place in _named(files, before).items():
        if name in foreign:
            places[name] = foreign[name]._replace(foreign=True)
        elif name in before and before[name].present:
            places[name] = _read_change(history, before[name], place, last.time, now, renames)
        else:
            places[name] = _read_first(history, place, _others(history, before, places), now if known else None)

    places |= {name: gone._replace(present=False) for name, gone in before.items() if name not in places}
    present = [place for place in places.values() if place.present and not place.foreign]
    if any(p.replaces for p in present) and not any(p.replaces and p.present for p in before.values()):
        _hide_embedded(history, present, now if known else None)
    if not is_read(history, files.path) or (places, {}, files.modified) != (last.places, last.expected, last.modified):
        history.files[files.path] = FileReading(max(files.time, last.time + 1), files.modified, places, {})


def _others(history: History, *near: Mapping[str, PlaceReading]) -> list[PlaceReading]:
    """The places of this copy, and of a few more: thousands of identical files must not take quadratic time."""
    copies = [reading.places for reading, _ in zip(history.files.values(), range(8), strict=False)]
    return [place for places in (*near, *copies) for place in places.values()]
