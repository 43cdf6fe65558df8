"""What a label file says of each photo."""

import logging
import os
import re
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import chain
from typing import Any

from fastanno.errors import InputError
from fastanno.keywords.words import LEVEL, clean, keys_of, leaf, word_key
from fastanno.photos.disk import read_text
from fastanno.photos.find import photo_paths
from fastanno.photos.labels.cells import CELLS_REMEMBERED, MISSING, TICKS
from fastanno.photos.labels.header import VERDICTS
from fastanno.photos.labels.paths import locate_all
from fastanno.photos.labels.rows import BadLine, Row, json_rows, table_rows, words_in
from fastanno.photos.names import extension
from fastanno.photos.records import Label
from fastanno.photos.tidy import tidy
from fastanno.tuples import maker

MAX_LABEL_BYTES = 2_000_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LATEST = datetime(2200, 1, 1, tzinfo=UTC)  # well before nanoseconds outgrow 64 bits
_new_label, _NO_DECISIONS = maker(Label), tuple(Label._field_defaults.values())

#: By each word's key: its verdict and its spelling.
_Decided = dict[str, tuple[str, str]]


def is_label_name(name: str) -> bool:
    """Whether a file's name or path ends like a label file's."""
    return extension(name) in ("csv", "tsv", "tab", "txt", "jsonl", "ndjson", "json")


def read_labels(path: str | os.PathLike[str], encoding: str | None = None) -> list[Label]:
    """What a label file says of each photo, there or not, in the order of first mention.

    `encoding` is that of a file that is not Unicode.
    """
    return parse_labels(read_text(path, MAX_LABEL_BYTES, encoding), os.fspath(path))


def parse_labels(text: str, path: str) -> list[Label]:
    """What the text of the label file at `path` says."""
    if not text.strip():
        raise InputError(f"{path} is empty")
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it is not plain text. Save it as CSV in UTF-8")
    is_json = "json" in extension(path) or text.lstrip().startswith("{")
    try:
        rows = list(json_rows(text) if is_json else table_rows(text))
        _warn_of_commas(path, [row for row in rows if row[2] and "," in "".join(row[2])])
        located = photo_paths(locate_all([row[1] for row in rows], path))
        if len(set(located)) == len(rows):
            return list(map(_label, located, rows))
        groups: dict[tuple[str, int | None], list[Row]] = defaultdict(list)
        for photo, row in zip(located, rows, strict=True):
            groups[photo, _picture(row)].append(row)
        return [_merged_label(photo, group) for (photo, _), group in groups.items()]
    except BadLine as error:
        raise InputError(f"{path}, line {error.args[0]}: {error.args[1]}") from None


def _label(photo: str, row: Row) -> Label:
    line, _, keywords, columns, _ = row
    if keywords is None or columns.decisions:
        return _merged_label(photo, [row])
    return _new_label((photo, line, _tidy_keywords(keywords, columns.has_copies), *_NO_DECISIONS))


def _merged_label(photo: str, rows: list[Row]) -> Label:
    """Keywords add up. Of two decisions on a word, the later holds: by its time if it has one, else by its line."""
    lists = [keywords for _, _, keywords, _, _ in rows if keywords is not None]
    keywords = _tidy_keywords(tuple(chain(*lists)), rows[0][3].has_copies)
    dated = [(_time(row), _decisions(row)) for row in rows if row[3].decisions]
    times = [time for time, _ in dated if time is not None]
    if len(times) == len(dated):
        dated.sort(key=lambda pair: pair[0] or 0)
    latest = dict(chain.from_iterable(decisions.items() for _, decisions in dated))
    rejected, accepted, cleared = [tuple([word for said, word in latest.values() if said == one]) for one in VERDICTS]
    time = max(times, default=None)
    bulk: tuple[str, ...] = ()
    if any(map(_unseen, rows)):
        seen = {key for row in rows for key in _decisions(row).keys() - _unseen(row)}
        bulk = tuple(word for word in accepted if word_key(word) not in seen)
    return Label(photo, rows[0][0], keywords, rejected, accepted, cleared, bool(lists), time, _picture(rows[0]), bulk)


def _unseen(row: Row) -> frozenset[str]:
    """The keys of a row's words that were accepted in bulk, without looking at the photo."""
    line, _, _, columns, values = row
    if columns.basis is not None and values[columns.basis] == "bulk":
        return frozenset(_decisions(row))
    return keys_of(() if columns.bulk is None else words_in(values[columns.bulk], line))


@lru_cache(maxsize=CELLS_REMEMBERED)
def _tidy_keywords(keywords: tuple[str, ...], has_copies: bool) -> tuple[str, ...]:
    """Tidy, but a hierarchy's last level stays beside it if a person listed both: that says they are one word."""
    kept = tidy(keywords)
    if has_copies or len(kept) == len(keywords):
        return kept
    leaves = {word_key(leaf(keyword)) for keyword in kept if LEVEL in keyword}
    flat = {word_key(keyword): clean(keyword) for keyword in reversed(keywords) if word_key(keyword) in leaves}
    return (*reversed(flat.values()), *kept)


def _decisions(row: Row) -> _Decided:
    line, _, _, columns, values = row
    decisions: _Decided = {}
    for at, verdict in columns.decisions:
        if not (value := values[at]):
            continue
        if value is True or (isinstance(value, str) and value.strip().lower() in TICKS):
            raise BadLine(line, f'"{verdict}" must list words, and holds "{value}". Rename the column, or fill it in')
        # One by one: a decision on a hierarchy says nothing of its levels.
        for word in chain.from_iterable(tidy([word]) for word in words_in(value, line)):
            before, _ = decisions.setdefault(key := word_key(word), (verdict, word))
            if before == "cleared":
                decisions[key] = verdict, word
            elif verdict not in (before, "cleared"):
                raise BadLine(line, f'"{word}" is both accepted and rejected. Take it out of one')
    return decisions


def _time(row: Row) -> int | None:
    """When a row's decisions were made, in nanoseconds since 1970."""
    line, _, _, columns, values = row
    value: Any = None if columns.decided is None else values[columns.decided]
    if not (text := str(value or "").strip()) or text in MISSING:
        return None
    try:
        moment = datetime.fromisoformat(text)
        if _EPOCH <= moment < _LATEST:
            return (moment - _EPOCH) // timedelta(microseconds=1) * 1000
    except (ValueError, TypeError):  # a time with no zone cannot be compared
        pass
    raise BadLine(line, f'"decided" must be a time with its zone, such as 2026-05-01T14:30:00Z, not "{text}"')


def _picture(row: Row) -> int | None:
    """The digest in a row of the review page's download. Other files may mean something else by "picture"."""
    _, _, _, columns, values = row
    text = "" if columns.picture is None else str(values[columns.picture]).strip()
    return int(text, 16) if re.fullmatch("[0-9a-fA-F]{16}", text) else None


def _warn_of_commas(path: str, rows: list[Row]) -> None:
    """Commas never separate keywords, but a cell where nothing else does was perhaps meant that way."""
    plain = [
        (line, cell)
        for line, _, _, columns, values in rows
        if not columns.one_word
        for at in columns.keywords
        if isinstance(cell := values[at], str) and "," in cell and words_in(cell, line) == (cell,)
    ]
    if plain:
        others = f" (the first of {len(plain):,} cells like it)" if len(plain) > 1 else ""
        logging.getLogger(__name__).warning(
            f'{path}, line {plain[0][0]}: "{clean(plain[0][1])}" is one keyword{others}. Separate keywords with ";"'
        )
