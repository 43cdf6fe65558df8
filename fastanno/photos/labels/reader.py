"""Reading label files: CSV, TSV and JSON Lines, as spreadsheets, scripts and fastanno itself write them."""

import csv
import io
import json
import logging
import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from fastanno.errors import InputError, PhotoError
from fastanno.photos.disk import file_text, read_file
from fastanno.photos.find import photo_paths
from fastanno.photos.labels.cells import unguard_cell
from fastanno.photos.labels.header import Columns, find_columns, split_cell
from fastanno.photos.labels.paths import locate_all
from fastanno.photos.names import extension, is_photo_name
from fastanno.photos.records import Label
from fastanno.photos.tidy import tidy

MAX_LABEL_BYTES = 2_000_000_000
_DELIMITERS = ",\t;"
_TITLE_LINES = 50  # how far down the header may be

#: Line, path as written, keywords, rejected words.
Row = tuple[int, str, tuple[str, ...], tuple[str, ...]]


class _BadLine(Exception):
    """Carries a line's number and what is wrong with it."""


def is_label_name(name: str) -> bool:
    """Whether a file's name or path ends like a label file's."""
    return extension(name) in ("csv", "tsv", "tab", "txt", "jsonl", "ndjson", "json")


def read_labels(path: str | os.PathLike[str]) -> list[Label]:
    """What a label file says of each photo, there or not, in the order of first mention."""
    path = os.fspath(path)
    try:
        text = file_text(read_file(path, MAX_LABEL_BYTES))
    except PhotoError as error:
        raise InputError(f"{path}: {error}") from error
    if not text.strip():
        raise InputError(f"{path} is empty")
    if "\0" in text:
        raise InputError(f"{path} holds NUL bytes, so it is not plain text. Save it as CSV in UTF-8")
    is_json = "json" in extension(path) or text.lstrip().startswith("{")
    try:
        rows = list(_json_rows(text) if is_json else _table_rows(text))
    except _BadLine as error:
        raise InputError(f"{path}, line {error.args[0]}: {error.args[1]}") from None
    _warn_of_commas(path, rows)

    located = photo_paths(locate_all([row[1] for row in rows], path))
    if len(set(located)) < len(rows):
        located, rows = _merge(located, rows)
    return [
        Label(photo, line, tidy(keywords), rejected and tidy(rejected))
        for photo, (line, _, keywords, rejected) in zip(located, rows, strict=True)
    ]


def _merge(located: list[str], rows: list[Row]) -> tuple[list[str], list[Row]]:
    """One row for each photo."""
    groups: dict[str, list[Row]] = defaultdict(list)
    for photo, row in zip(located, rows, strict=True):
        groups[photo].append(row)
    merged = []
    for group in groups.values():
        lines, written, keywords, rejected = zip(*group, strict=True)
        merged.append((lines[0], written[0], tuple(chain(*keywords)), tuple(chain(*rejected))))
    return list(groups), merged


def _warn_of_commas(path: str, rows: list[Row]) -> None:
    """Commas never separate keywords, but a file where nothing else does was probably meant that way."""
    sample = [(line, words) for line, _, keywords, _ in rows[:1000] if (words := tidy(keywords))]
    listy = [(line, words[0]) for line, words in sample if "," in words[0]]
    if 4 * len(listy) > len(sample) and all(len(words) == 1 for _, words in sample):
        logging.getLogger(__name__).warning(
            f'{path}, line {listy[0][0]}: "{listy[0][1]}" is one keyword. Separate keywords with ";"'
        )


def _check_keywords_are_named(columns: Columns, line: int) -> None:
    if columns.unknown and not columns.keywords and not columns.rejected:
        others = ", ".join(map(repr, columns.unknown[:8]))
        raise _BadLine(line, f'none of {others} is known to hold keywords. Name the right one "keywords"')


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
                if columns.keywords or columns.rejected:
                    return delimiter, number, columns, cells
                bare = delimiter, number, columns, cells
                break
        first_cells = [(len(cells[0]), one) for one, cells in splits if cells and is_photo_name(cells[0].strip())]
        if first_cells and not line.startswith("#"):
            if bare or any(map(str.strip, lines[: number - 1])):
                break  # under a header that is not understood, any column might hold the keywords
            return min(first_cells)[1], number - 1, Columns(0, (1,)), []
    if bare is None:
        raise _BadLine(1, 'found no column of photos. Begin the file with the header "path,keywords"')
    _check_keywords_are_named(bare[2], bare[1])
    return bare


def _table_rows(text: str) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    line = 1
    try:
        delimiter, skipped, columns, header = _find_layout(list(islice(lines, _TITLE_LINES)))
        lines.seek(0)
        reader = csv.reader(islice(lines, skipped, None), delimiter=delimiter, skipinitialspace=True, strict=True)
        width = len(header) or 2
        line = skipped + 1
        for cells in reader:
            if len(cells) != width:
                cells = _fit_row(cells, width, columns, delimiter, line)
            written = unguard_cell(cells[columns.path])
            keywords: tuple[str, ...] = ()
            rejected: tuple[str, ...] = ()
            for at in columns.keywords:
                keywords += (unguard_cell(cells[at]),) if columns.one_word else split_cell(cells[at])
            for at in columns.rejected:
                rejected += split_cell(cells[at])
            if not written.strip():
                if tidy(keywords):
                    raise _BadLine(line, "keywords with no path. Give every row its photo's path")
            elif ("." in written and written[0] != "#") or not _is_remark(cells, header, written, keywords):
                yield line, written, keywords, rejected
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise _BadLine(line, f"cannot read the row ({error}). Check its quotation marks") from None


def _is_remark(cells: list[str], header: list[str], written: str, keywords: tuple[str, ...]) -> bool:
    """Whether a row is a comment, the header again, or a footer such as "Total"."""
    return not is_photo_name(written) and (written[0] == "#" or cells == header or not any(keywords))


def _fit_row(cells: list[str], width: int, columns: Columns, delimiter: str, line: int) -> list[str]:
    """A row with as many cells as the header. Keywords in the last column may run on, unless after commas."""
    if len(cells) < width or not "".join(cells[width:]).strip() or cells[0].startswith("#"):
        return [*cells, *[""] * width][:width]
    if delimiter == "," or width - 1 not in columns.keywords:
        raise _BadLine(
            line,
            f'{len(cells)} cells where {width} are expected. Separate keywords with ";", '
            f"and put a cell that holds {delimiter!r} in quotation marks",
        )
    return [*cells[: width - 1], ";".join(cells[width - 1 :])]


def _json_rows(text: str) -> Iterator[Row]:
    # Numbers stay text, and NaN is how a data frame says null.
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode
    is_array = text.lstrip().startswith("[")
    layouts: dict[tuple[str, ...], Columns] = {}
    keywords: tuple[str, ...]
    rejected: tuple[str, ...]
    for line, source in enumerate([text] if is_array else io.StringIO(text, newline=""), 1):
        try:
            records = decode(source) if is_array else [decode(source.strip())] if source.strip() else []
        except (json.JSONDecodeError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            line += getattr(error, "lineno", 1) - 1
            raise _BadLine(line, f"not JSON ({cause}). Give each photo one object, on one line") from None
        for record in records:
            keys = tuple(record) if isinstance(record, dict) else ()
            if keys not in layouts:
                if (found := find_columns(keys)) is None:
                    raise _BadLine(line, 'expected an object such as {"path": "a.jpg", "keywords": ["sky"]}')
                layouts[keys] = found
            columns, values = layouts[keys], list(record.values())
            if not isinstance(written := values[columns.path], str) or not written.strip():
                raise _BadLine(line, f'"{keys[columns.path]}" must be the path of a photo')
            keywords = rejected = ()
            for at in columns.keywords:
                keywords += _json_words(values[at], line)
            for at in columns.rejected:
                rejected += _json_words(values[at], line)
            yield line, written, keywords, rejected
    if not any(columns.keywords or columns.rejected for columns in layouts.values()):
        for columns in layouts.values():
            _check_keywords_are_named(columns, 1)


def _json_words(value: Any, line: int) -> tuple[str, ...]:
    """Keywords from a list of texts, a list of `annotate`'s objects, one text, or null."""
    if value is None or isinstance(value, str):
        return split_cell(value or "")
    if isinstance(value, list):
        words: list[Any] = [item.get("word") if isinstance(item, dict) else item for item in value]
        if all(isinstance(word, str) for word in words):
            return tuple(words)
    raise _BadLine(line, 'keywords must be a list such as ["sky", "sea"]')
