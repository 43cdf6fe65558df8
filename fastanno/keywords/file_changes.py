"""Statements from all of a photo's files, as places come, go and move with it."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from types import MappingProxyType
from typing import NamedTuple

from fastanno.keywords.place_changes import Context, read_change, read_first, read_older
from fastanno.keywords.places import Place
from fastanno.keywords.renames import Rename
from fastanno.keywords.statements import EARLIER, FIRST_SIGHT, FileReading, History, PlaceReading, Statement
from fastanno.keywords.words import keys_of, word_key

UNREAD = FileReading(0, {}, {})
_MOST_COPIES = 8  # that are compared: thousands of identical files must not take quadratic time
_CLOCK_TICK = 20_000_000  # nanoseconds by which a file's date may lag behind the clock


class Files(NamedTuple):
    """The files at one path, as just read."""

    path: str
    places: Sequence[Place]
    time: int
    dates: Mapping[str, int] = MappingProxyType({})  # of each place's file
    stripped: bool = False  # whether a program seems to have dropped all of the photo's metadata


def place_name(photo: str, place: Place) -> str:
    """What a place is called among a photo's, whatever the photo's own name: "sidecar.jpg.xmp"."""
    if place.kind == "folder" or place.path == photo:
        return place.kind
    depth, name = photo.count(".", photo.rfind(os.sep) + 1), place.path.rpartition(os.sep)[2]
    return f"{place.kind}.{name.lower().split('.', depth)[-1]}"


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
    now = {place_name(path, place): place.fields for place in places} if reading.expected else {}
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
    dates = {place_name(files.path, place): files.dates.get(place.path, 0) for place in files.places}
    came = dates.keys() - set(strangers)
    if left is UNREAD or any(
        dates[name] < left.places[name].modified for name in came & left.places.keys() - {"folder"}
    ):
        retire_folders(history, origin)
        return left is UNREAD
    stay = {
        n: p for n, p in left.places.items() if p.kind in ("sidecar", "caption") and n not in came and not p.foreign
    }
    carried = {name: place for name, place in left.places.items() if name not in stay and not place.foreign}
    own = {name: place for name, place in there.places.items() if place.present}
    history.files[files.path] = left._replace(time=max(left.time, there.time + 1), places=carried | own)
    history.files[origin] = FileReading(max(files.time, left.time + 1), stay, {}, vacated=True)
    return True


def _is_older(before: PlaceReading, date: int, last: FileReading) -> bool:
    """Whether a file is an older copy. An edit is later than the last reading, whatever date the file had then."""
    return 0 < date < min(before.modified, last.time - _CLOCK_TICK)


def _read_place(
    history: History, files: Files, place: Place, before: PlaceReading, now: int, renames: Sequence[Rename]
) -> PlaceReading:
    last = history.files.get(files.path, UNREAD)
    if _is_older(before, files.dates.get(place.path, 0), last):
        return read_older(history, before, place)
    beside = [word for other in files.places if other is not place for word in other.keywords]
    # Deleting all of a photo's keywords cannot be told from stripping it, which must not empty a person's sidecar.
    own = [key for key, said in history.statements.get("sidecar", {}).items() if said.value == "yes"]
    spared = keys_of(beside).intersection(own) if place.kind == "embedded" and not place.fields else ()
    reading = read_change(history, before, place, Context(last.time, now, renames, beside, spared))
    lacking = [word for word in before.keywords if word_key(word) in before.lacking - keys_of(reading.keywords)]
    return reading._replace(
        keywords=(*reading.keywords, *lacking), lacking=keys_of(lacking), modified=files.dates.get(place.path, 0)
    )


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
    named = {place_name(files.path, place): place for place in files.places}
    if (own := before.get("embedded")) and own.present and "embedded" not in named:
        if files.stripped or own.lacking:
            places["embedded"] = own._replace(fields={}, lacking=keys_of(own.keywords))
        else:  # deleting a photo's last keyword takes the field along
            named = {"embedded": Place("embedded", files.path, (), {}), **named}
    for name, place in named.items():
        if name in foreign:
            places[name] = foreign[name]._replace(foreign=True)
        elif name in before and before[name].present:
            places[name] = _read_place(history, files, place, before[name], now, renames)
        else:
            others, date = _others(history, before, places), files.dates.get(place.path, 0)
            places[name] = read_first(history, place, others, now if known else None, date)

    places |= {name: gone._replace(present=False) for name, gone in before.items() if name not in places}
    present = [place for place in places.values() if place.present and not place.foreign]
    hides = len(present) > 1 and any(p.replaces for p in present)
    if hides and not any(p.replaces and p.present for p in before.values()):
        _hide_embedded(history, present, now if known else None)
    if not is_read(history, files.path) or places != last.places or last.expected:
        history.files[files.path] = FileReading(max(files.time, last.time + 1), places, {})


def _others(history: History, *near: Mapping[str, PlaceReading]) -> list[PlaceReading]:
    """The places of this copy, and of a few more."""
    copies = [reading.places for reading in islice(history.files.values(), _MOST_COPIES)]
    return [place for places in (*near, *copies) for place in places.values()]
