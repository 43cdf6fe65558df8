"""A picture's history and verdict as JSON. docs/store.md gives the layout."""

import json
from collections.abc import Mapping
from typing import Any

from fastanno.keywords.resolve import Verdict
from fastanno.keywords.statements import FileReading, History, PlaceReading, RowReading, Statement
from fastanno.keywords.words import word_key

encode = json.JSONEncoder(separators=(",", ":"), default=sorted, check_circular=False).encode


def encode_history(history: History) -> str:
    statements = {source: list(said.values()) for source, said in history.statements.items()}
    return encode([statements, history.files, history.rows])


def _fields(saved: Mapping[str, list[str]]) -> dict[str, frozenset[str]]:
    return {name: frozenset(entries) for name, entries in saved.items()}


def _places(saved: Mapping[str, list[Any]]) -> dict[str, PlaceReading]:
    return {
        name: PlaceReading(kind, tuple(words), _fields(held), replaces, marked, _fields(added), frozenset(ours), *flags)
        for name, (kind, words, held, replaces, marked, added, ours, *flags) in saved.items()
    }


def decode_history(text: str) -> History:
    statements, files, rows = json.loads(text)
    return History(
        {source: {word_key(one[2]): Statement(*one) for one in said} for source, said in statements.items()},
        {path: FileReading(one[0], one[1], _places(one[2]), _places(one[3]), one[4]) for path, one in files.items()},
        {source: RowReading._make([*one[:2], *map(tuple, one[2:])]) for source, one in rows.items()},
    )


def decode_verdict(text: str) -> Verdict:
    return Verdict(*map(tuple, json.loads(text)))
