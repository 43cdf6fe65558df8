"""`fastanno keywords` and `fastanno rename`."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import typer

from fastanno.cli.destinations import check_destination
from fastanno.cli.options import DEFAULT_STORE, Output, OutputFormat, Sources, Store, Workers, open_library
from fastanno.cli.output import Layout, aligned, emit
from fastanno.cli.terminal import counted, finish, say, terminal
from fastanno.library.results import Origin, PhotoKeywords
from fastanno.photos.labels.cells import join_cell

_COLUMNS = "path", "keywords", "rejected", "accepted", "picture", "decided", "bulk"


def _told(origin: Origin) -> str:
    return f"{origin.word}: {origin.value}, " + " ".join(filter(None, (origin.source, origin.file, origin.time)))


def _layout(origins: bool) -> Layout[PhotoKeywords]:
    def record(photo: PhotoKeywords) -> dict[str, Any]:
        sources = {"sources": [origin._asdict() for origin in photo.sources]} if origins else {}
        return {column: getattr(photo, column) for column in _COLUMNS} | sources

    def rows(photo: PhotoKeywords) -> list[list[str]]:
        sources = ["; ".join(map(_told, photo.sources))] if origins else []
        cells = [getattr(photo, column) for column in _COLUMNS]
        return [[*(cell if isinstance(cell, str) else join_cell(cell) for cell in cells), *sources]]

    def table(photos: Iterable[PhotoKeywords]) -> Iterator[str]:
        if origins:
            return aligned(("path", *Origin._fields), ((one.path, *origin) for one in photos for origin in one.sources))
        cells = ((one.path, "; ".join(one.keywords) or None, "; ".join(one.rejected) or None) for one in photos)
        return aligned(_COLUMNS[:3], cells)

    return Layout(record, (*_COLUMNS, "sources") if origins else _COLUMNS, rows, table)


def keywords(
    sources: Sources = None,
    store: Store = DEFAULT_STORE,
    origins: Annotated[bool, typer.Option("--origins", help="Also say where each word came from, and when.")] = False,
    form: OutputFormat = None,
    output: Output = None,
    workers: Workers = None,
) -> None:
    """List people's keywords and rejections, as they are in force. With no SOURCE: of the whole store.

    As CSV or JSON Lines the list is a label file, and so a backup that index reads.

    \b
      fastanno keywords --output backup.jsonl
      fastanno keywords IMG_0042.jpg --origins
    """
    check_destination(output, sources or ())
    photos = open_library(store, workers).keywords(*sources or (), origins=origins)
    emit(photos, _layout(origins), form, output)
    if not photos and not photos.failures:
        say("None of these photos has a keyword or a rejection.")
    finish(photos.failures)


def rename(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A keyword, or the parent of several.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new name. If that is in use, the two are merged.")],
    store: Store = DEFAULT_STORE,
    workers: Workers = None,
) -> None:
    """Rename or merge a word, with the words below it and its rejections.

    Files that still say OLD go on counting as NEW. No photo or sidecar is changed.

    \b
      fastanno rename snwo snow
      fastanno rename dog "Animals|Dogs"
    """
    photos, merged = open_library(store, workers).rename(old, new)
    terminal.close()
    change = f'Merged "{old}" into' if merged else f'Renamed "{old}" to'
    where = f"on {counted(photos, 'photo')}" if photos else "in the list of words. No photo had it"
    say(f'{change} "{new}" {where}.')
