"""A picture's history and verdict as JSON. docs/store.md gives the layout."""

import json
from collections.abc import Mapping
from typing import Any

from fastanno.keywords.resolve import Verdict
from fastanno.keywords.statements import FileReading, History, PlaceReading, RowReading, Statement
from fastanno.keywords.words import word_key

encode = json.JSONEncoder(separators=(",", ":"), default=sorted, check_circular=False).encode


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
    place: Any = PlaceReading(*saved)
    lists = {
        "keywords": tuple(place.keywords),
        "written": frozenset(place.written),
        "lacking": frozenset(place.lacking),
    }
    return place._replace(fields=_fields(place.fields), added=_fields(place.added), **lists)


def _tuples(saved: Any) -> Any:
    return tuple(map(_tuples, saved)) if isinstance(saved, list) else saved


def _places(saved: Mapping[str, list[Any]]) -> dict[str, PlaceReading]:
    return {name: _place(place) for name, place in saved.items()}


def decode_history(text: str) -> History:
    statements, files, rows, *exempt = json.loads(text)
    return History(
        {source: {word_key(one[2]): Statement(*one) for one in said} for source, said in statements.items()},
        {path: FileReading(one[0], _places(one[1]), _places(one[2]), one[3]) for path, one in files.items()},
        {source: RowReading(*_tuples(one)) for source, one in rows.items()},
        set(exempt),
    )


def decode_verdict(text: str) -> Verdict:
    return Verdict(*map(tuple, json.loads(text)))
