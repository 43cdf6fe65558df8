"""A picture's history and verdict as JSON. docs/store.md gives the layout."""

import json
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from fastanno.keywords.resolve import Verdict
from fastanno.keywords.statements import FileReading, History, PlaceReading, RowReading, Statement
from fastanno.keywords.words import word_key
from fastanno.tuples import maker

encode = json.JSONEncoder(separators=(",", ":"), default=sorted, check_circular=False).encode
_decode_value = json.JSONDecoder().raw_decode
_statement = maker(Statement)

#: How a history shows that a picture has vacated a path, and left a sidecar or a caption there.
LEFT_BEHIND = "]},{},true]"


def mention_of(source: str) -> str:
    """How a history shows that a source has made a statement."""
    return encode(source) + ":[["


def encode_history(history: History) -> str:
    statements = {source: list(said.values()) for source, said in history.statements.items()}
    return encode([statements, history.files, history.rows, *sorted(history.exempt)])


def _fields(saved: Mapping[str, list[str]]) -> dict[str, frozenset[str]]:
    return {name: frozenset(entries) for name, entries in saved.items()}


def _place(saved: list[Any]) -> PlaceReading:
    kind, keywords, fields, replaces, marked, added, written, present, foreign, modified, lacking = saved
    entries = tuple(keywords), _fields(fields), replaces, marked, _fields(added), frozenset(written)
    return PlaceReading(kind, *entries, present, foreign, modified, frozenset(lacking))


def _row(saved: list[Any]) -> RowReading:
    time, file, *lists, decided, copies = saved
    return RowReading._make([time, file, *map(tuple, lists), decided, tuple(map(tuple, copies))])


def _places(saved: Mapping[str, list[Any]]) -> dict[str, PlaceReading]:
    return {name: _place(place) for name, place in saved.items()}


def decode_history(text: str) -> History:
    statements, files, rows, *exempt = _decode_value(text)[0]
    return History(
        {source: {word_key(one[2]): _statement(one) for one in said} for source, said in statements.items()},
        {path: FileReading(one[0], _places(one[1]), _places(one[2]), one[3]) for path, one in files.items()},
        {source: _row(one) for source, one in rows.items()},
        set(exempt),
    )


def decode_latest(history: str) -> int:
    """What `History.latest` would give, from the statements alone."""
    return max([one[0] for said in _decode_value(history, 1)[0].values() for one in said], default=0)


@lru_cache(maxsize=4096)  # many pictures have the same words
def decode_verdict(text: str) -> Verdict:
    return Verdict._make(map(tuple, _decode_value(text)[0]))
