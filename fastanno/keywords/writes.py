"""What fastanno writes into a sidecar is not news: it is recorded as that sidecar's last reading."""

import time
from collections.abc import Mapping, Sequence

from fastanno.keywords.file_changes import UNREAD, last_places, place_name
from fastanno.keywords.place_changes import meaning, reading_of
from fastanno.keywords.places import Place
from fastanno.keywords.renames import Rename
from fastanno.keywords.resolve import Verdict
from fastanno.keywords.statements import FileReading, History
from fastanno.keywords.words import keys_of, word_key


def words_to_remove(history: History, path: str, verdict: Verdict, renames: Sequence[Rename]) -> list[str]:
    """What a photo's sidecars should not say: rejected words, old names, another picture's, and what is void."""
    reading = history.files.get(path, UNREAD)
    places = [place for place in reading.places.values() if place.present]
    in_force, rejected = keys_of(verdict.keywords), keys_of(verdict.rejected)
    own = {word_key(word) for place in places if place.kind == "embedded" for word in place.keywords}
    remove = list(verdict.rejected)
    for place in places:
        for word in place.keywords:
            key, name = word_key(word), word_key(meaning(history, place.kind, word, reading.time, renames))
            is_void = name in in_force | rejected or (key not in own and (place.foreign or key in place.written))
            if key not in in_force | rejected and is_void:
                remove.append(word)
    return remove


def expect_write(history: History, path: str, place: Place) -> None:
    """Note what fastanno is about to make a sidecar say, so that it is not taken for a person's change."""
    reading, name = history.files.get(path, UNREAD), place_name(path, place)
    before = reading.places.get(name)
    own = keys_of(before.keywords) - before.written if before and before.present and not before.foreign else set()
    after = reading_of(place, keys_of(place.keywords) - own)
    expected = {**reading.expected, name: after}
    history.files[path] = reading._replace(time=max(time.time_ns(), reading.time + 1), expected=expected)


def confirm_write(history: History, path: str, places: Sequence[Place], dates: Mapping[str, int]) -> None:
    """The sidecars now say `places`, and have these dates."""
    if (reading := history.files.get(path, UNREAD)).expected:
        now = last_places(history, path, places)
        for name, date in ((place_name(path, place), dates[place.path]) for place in places):
            now[name] = now[name]._replace(modified=date)
        history.files[path] = FileReading(max(time.time_ns(), reading.time + 1), now, {})
