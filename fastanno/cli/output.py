"""Results as a table, CSV or JSON Lines, written as they come."""

import csv
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

import typer

from fastanno.cli.options import Format
from fastanno.cli.terminal import printable, terminal
from fastanno.errors import FastannoError
from fastanno.files import replacing
from fastanno.photos.labels.cells import guard_cell

Result = TypeVar("Result")
_FLUSH_SECONDS = 0.1
_WIDEST_PADDING = 60
_ENDINGS = {".csv": Format.csv, ".jsonl": Format.jsonl, ".ndjson": Format.jsonl, ".json": Format.jsonl}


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


def _csv_lines(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[str]:
    writer = csv.writer(_Echo())
    for row in chain([columns], rows):
        yield writer.writerow([guard_cell(value) if isinstance(value, str) else value for value in row])


def _pour(lines: Iterable[str], write: Callable[[bytes], None]) -> None:
    waiting, due = [], 0.0
    for line in lines:
        waiting.append(line)
        if time.monotonic() >= due:
            write("\n".join([*waiting, ""]).encode("utf-8", "surrogateescape"))
            waiting, due = [], time.monotonic() + _FLUSH_SECONDS
    terminal.close()
    write("\n".join([*waiting, ""]).encode("utf-8", "surrogateescape"))


def _writer(stream: BinaryIO, name: object) -> Callable[[bytes], None]:
    on_screen = stream.isatty()

    def write(text: bytes) -> None:
        try:
            with terminal.cleared() if on_screen else nullcontext():
                stream.write(text)
                stream.flush()
        except BrokenPipeError:
            raise typer.Exit from None  # the reader has all that it wants
        except OSError as error:
            raise FastannoError(f"cannot write to {name}: {error.strerror}") from None

    return write


def _close(stream: BinaryIO) -> None:
    with suppress(OSError):  # every write is flushed, so this could only repeat its error
        stream.close()


def emit(results: Iterable[Result], layout: Layout[Result], form: Format | None, output: Path | None) -> None:
    """A file appears only when it is whole."""
    match form or _ENDINGS.get(output.suffix.lower() if output else "", Format.table):
        case Format.jsonl:
            lines: Iterable[str] = map(json.dumps, map(layout.record, results))
        case Format.csv:
            lines = _csv_lines(layout.columns, chain.from_iterable(map(layout.rows, results)))
        case Format.table:
            lines = layout.table(results)
    with ExitStack() as stack:
        stream: BinaryIO = sys.stdout.buffer
        if output:
            stream = stack.enter_context(replacing(output)).open("wb")
            stack.callback(_close, stream)
        _pour(lines, _writer(stream, output or "stdout"))
