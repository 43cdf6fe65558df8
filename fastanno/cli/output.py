"""Results as a table, CSV or JSON Lines, written as they come."""

import csv
import errno
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

import typer

from fastanno.cli.destinations import check_replaceable, remember_result
from fastanno.cli.options import Format
from fastanno.cli.terminal import printable, terminal
from fastanno.errors import FastannoError
from fastanno.files import is_device, replacing
from fastanno.photos.labels.cells import guard_cell

Result = TypeVar("Result")
_FLUSH_SECONDS = 0.1
_WIDEST_PADDING = 60
_ENDINGS = {f".{form}": form for form in Format} | {".ndjson": Format.jsonl}


@dataclass(frozen=True)
class Layout(Generic[Result]):
    """How one kind of result looks in each format."""

    record: Callable[[Result], dict[str, Any]]
    columns: Sequence[str]
    rows: Callable[[Result], Iterable[Sequence[Any]]]
    table: Callable[[Iterable[Result]], Iterable[str]]


def cell(value: Any) -> str:
    """For a table."""
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else printable(str(value))


def aligned(header: Sequence[str], rows: Iterable[Sequence[Any]], look_ahead: int | None = None) -> Iterator[str]:
    """Lines of padded columns. A stream is measured by its first `look_ahead` rows, then widens."""
    cells = ([cell(value) for value in row] for row in rows)
    first = list(islice(cells, look_ahead))
    if not first:
        return
    widths = [min(max(map(len, column)), _WIDEST_PADDING) for column in zip(header, *first, strict=True)]
    for row in chain([header], first, cells):
        widths = [max(width, min(len(text), _WIDEST_PADDING)) for width, text in zip(widths, row, strict=True)]
        yield "  ".join(map(str.ljust, row, widths)).rstrip()


class _Echo:
    def write(self, line: str) -> str:
        return line[:-2]


def _csv_lines(columns: Sequence[str], rows: Iterable[Sequence[Any]], delimiter: str) -> Iterator[str]:
    writer = csv.writer(_Echo(), delimiter=delimiter)
    for row in chain([columns], rows):
        yield writer.writerow([guard_cell(value) if isinstance(value, str) else value for value in row])


def _json_lines(records: Iterable[dict[str, Any]]) -> Iterator[str]:
    """One array, with an object on each line."""
    line, ending = "[", ""
    for record in records:
        yield line + ending
        line, ending = json.dumps(record), ","
    yield from (line, "]")


def _pour(lines: Iterable[str], write: Callable[[bytes], None]) -> None:
    waiting, due = [], 0.0
    for line in lines:
        waiting.append(line)
        if time.monotonic() >= due:
            write("\n".join([*waiting, ""]).encode("utf-8", "surrogateescape"))
            waiting, due = [], time.monotonic() + _FLUSH_SECONDS
    terminal.close()
    write("\n".join([*waiting, ""]).encode("utf-8", "surrogateescape"))


def _writer(stream: BinaryIO, output: Path | None) -> Callable[[bytes], None]:
    on_screen = stream.isatty()

    def write(text: bytes) -> None:
        try:
            with terminal.cleared() if on_screen else nullcontext():
                stream.write(text)
                stream.flush()
        except OSError as error:
            if isinstance(error, BrokenPipeError) or (error.errno == errno.EINVAL and not output):  # Windows' way
                raise typer.Exit from None  # the reader has closed the pipe: it has all that it wants
            raise FastannoError(f"cannot write to {output or 'stdout'}: {error.strerror}") from None

    return write


def emit(results: Iterable[Result], layout: Layout[Result], form: Format | None, output: Path | None) -> None:
    """A file appears only when it is whole."""
    match form := form or _ENDINGS.get(output.suffix.lower() if output else "", Format.table):
        case Format.jsonl:
            lines: Iterable[str] = map(json.dumps, map(layout.record, results))
        case Format.json:
            lines = _json_lines(map(layout.record, results))
        case Format.csv | Format.tsv:
            rows = chain.from_iterable(map(layout.rows, results))
            lines = _csv_lines(layout.columns, rows, "," if form is Format.csv else "\t")
        case Format.table:
            lines = layout.table(results)
    if not output:
        _pour(lines, _writer(sys.stdout.buffer, None))
        return
    with replacing(output) as stream:
        _pour(lines, _writer(stream, output))
        if not is_device(temporary := Path(stream.name)):
            check_replaceable(output)  # again: it may have been corrected while the command ran
            remember_result(temporary)
