"""The rows of a label file: CSV, TSV and JSON Lines, as spreadsheets, scripts and fastanno itself write them."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from fastanno.photos.labels.cells import MISSING, split_cell, unguard_cell
from fastanno.photos.labels.header import Columns, find_columns
from fastanno.photos.names import is_photo_name

_DELIMITERS = ",\t;"
_JSON_VALUE = re.compile(r"[^\s,\ufeff]|\Z")  # files that were joined have byte order marks inside
_TITLE_LINES = 50  # how far down the header may be

#: Line, path as written, keywords (None if the row has no place for any), the columns, and all its values.
Row = tuple[int, str, tuple[str, ...] | None, Columns, Sequence[Any]]


class BadLine(Exception):
    """Carries a line's number and what is wrong with it."""


def _check_keywords_are_named(columns: Columns, line: int) -> None:
    if columns.unknown and not columns.has_words:
        others = ", ".join(map(repr, columns.unknown[:8]))
        raise BadLine(line, f'none of {others} is known to hold keywords. Name the right one "keywords"')


def _find_layout(lines: list[str]) -> tuple[str, int, Columns, list[str]]:
    """The delimiter, the number of lines before the first photo, the columns, and the header if any."""
    bare = None  # a header with no column of keywords, which may yet turn out to be a title
    for number, line in enumerate(lines, 1):
        splits = [
            (delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            for delimiter in _DELIMITERS
        ]
        for delimiter, cells in sorted(splits, key=lambda split: -len(split[1])):
            if columns := find_columns(cells):
                if columns.has_words:
                    return delimiter, number, columns, cells
                bare = delimiter, number, columns, cells
                break
        first_cells = [(len(cells[0]), one) for one, cells in splits if cells and is_photo_name(cells[0].strip())]
        if first_cells and not line.startswith("#"):
            if bare or any(map(str.strip, lines[: number - 1])):
                break  # under a header that is not understood, any column might hold the keywords
            return min(first_cells)[1], number - 1, Columns(0, (1,)), []
    if bare is None:
        raise BadLine(1, 'found no column of photos. Begin the file with the header "path,keywords"')
    _check_keywords_are_named(bare[2], bare[1])
    return bare


def table_rows(text: str) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    line = 1
    try:
        delimiter, skipped, columns, header = _find_layout(list(islice(lines, _TITLE_LINES)))
        lines.seek(0)
        reader = csv.reader(islice(lines, skipped, None), delimiter=delimiter, skipinitialspace=True, strict=True)
        width = len(header) or 2
        line, path_at, keywords_at, one_word = skipped + 1, columns.path, columns.keywords, columns.one_word
        for cells in reader:
            lists = keywords_at and (header or len(cells) > 1)
            if len(cells) != width:
                cells = _fit_row(cells, width, columns, delimiter, line)
            written = unguard_cell(cells[path_at])
            keywords: tuple[str, ...] = ()
            for at in keywords_at:
                keywords += (unguard_cell(cells[at]),) if one_word else split_cell(cells[at])
            if ("." in written and written[0] != "#") or _names_a_photo(cells, header, columns, keywords, line):
                yield line, written, keywords if lists else None, columns, tuple(cells)
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise BadLine(line, f"cannot read the row ({error}). Check its quotation marks") from None


def _names_a_photo(cells: list[str], header: list[str], columns: Columns, keywords: tuple[str, ...], line: int) -> bool:
    """False for an empty row, a comment, the header again, or a footer such as "Total"."""
    written = cells[columns.path].strip()
    says = "".join([*keywords, *(word for at, _ in columns.decisions for word in split_cell(cells[at]))]).strip()
    if says and (not written or written in MISSING):
        raise BadLine(line, "keywords with no path. Give every row its photo's path")
    return is_photo_name(written) or (bool(says) and written[0] != "#" and cells != header)


def _fit_row(cells: list[str], width: int, columns: Columns, delimiter: str, line: int) -> list[str]:
    """A row with as many cells as the header. Keywords in the last column may run on, unless after commas."""
    if len(cells) < width or not "".join(cells[width:]).strip() or cells[0].startswith("#"):
        return [*cells, *[""] * width][:width]
    if delimiter == "," or width - 1 not in columns.keywords:
        raise BadLine(
            line,
            f'{len(cells)} cells where {width} are expected. Separate keywords with ";", '
            f"and put a cell that holds {delimiter!r} in quotation marks",
        )
    return [*cells[: width - 1], ";".join(cells[width - 1 :])]


def _json_values(text: str) -> Iterator[tuple[int, Any]]:
    """The items of one array, or values that follow one another, each with its line."""
    # Numbers stay text, and NaN is how a data frame says null.
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).raw_decode
    text = text if "\n" in text else text.replace("\r", "\n")
    at, end, line, counted = 0, len(text.rstrip()), 1, 0
    if text.lstrip().startswith("["):
        if text[end - 1] != "]":
            raise BadLine(text.count("\n", 0, end) + 1, 'not JSON (the array has no closing "]")')
        at, end = text.index("[") + 1, end - 1
    while (at := next(_JSON_VALUE.finditer(text, at)).start()) < end:
        line, counted = line + text.count("\n", counted, at), at
        try:
            value, at = decode(text, at)
        except (json.JSONDecodeError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            raise BadLine(line, f"not JSON ({cause}). Give each photo one object, on one line") from None
        yield line, value


def json_rows(text: str) -> Iterator[Row]:
    layouts: dict[tuple[str, ...], Columns] = {}
    for line, record in _json_values(text):
        keys = tuple(record) if isinstance(record, dict) else ()
        if keys not in layouts:
            if (found := find_columns(keys)) is None:
                raise BadLine(line, 'expected an object such as {"path": "a.jpg", "keywords": ["sky"]}')
            layouts[keys] = found
        columns, values = layouts[keys], tuple(record.values())
        if not isinstance(written := values[columns.path], str) or not written.strip():
            raise BadLine(line, f'"{keys[columns.path]}" must be the path of a photo')
        keywords: tuple[str, ...] = ()
        for at in columns.keywords:
            keywords += words_in(values[at], line)
        yield line, written, keywords if columns.keywords else None, columns, values
    if not any(columns.has_words for columns in layouts.values()):
        for columns in layouts.values():
            _check_keywords_are_named(columns, 1)


def words_in(value: Any, line: int) -> tuple[str, ...]:
    """Keywords from a list of texts, a list of `annotate`'s objects, one text, or null."""
    if value is None or isinstance(value, str):
        return split_cell(value or "")
    if isinstance(value, list):
        words: list[Any] = [item.get("word") if isinstance(item, dict) else item for item in value if item is not None]
        if all(isinstance(word, str) for word in words):
            return tuple(words)
    raise BadLine(line, 'keywords must be a list such as ["sky", "sea"]')
