"""The arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fastanno.cli.terminal import terminal
from fastanno.errors import InputError
from fastanno.library.methods import METHODS, method_named

if TYPE_CHECKING:
    from fastanno.library.api import Library

DEFAULT_STORE = "photos.fastanno"


class Format(StrEnum):
    table = "table"
    csv = "csv"
    jsonl = "jsonl"


def _known_methods(given: str | list[str] | None) -> str | list[str] | None:
    for name in [given] if isinstance(given, str) else given or ():
        try:
            method_named(name)
        except InputError as error:
            raise typer.BadParameter(str(error)) from None
    return given


def method_option(text: str, name: str = "--method") -> typer.models.OptionInfo:
    return typer.Option(name, metavar="NAME", help=text, callback=_known_methods, autocompletion=lambda: list(METHODS))


Sources = Annotated[
    list[str] | None,
    typer.Argument(metavar="[SOURCE]...", help="Photos, folders, label files (CSV, TSV, JSON Lines) or stores."),
]
Store = Annotated[str, typer.Option(metavar="DIR", envvar="FASTANNO_STORE", help="The store's folder.")]
Method = Annotated[str | None, method_option("The method to use. Default: the first one last named to index.")]
Workers = Annotated[int | None, typer.Option(min=1, metavar="N", help="Threads. Default: the usable cores.")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, which must see the same files.")
]
OutputFormat = Annotated[
    Format | None,
    typer.Option(
        "--format",
        metavar="FORMAT",
        case_sensitive=False,
        help="table, csv or jsonl. Default: as --output ends, or table.",
    ),
]
Output = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the results here, not to stdout.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page for reviewing the results.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say which sidecars would change, and change none.")]


def open_library(store: str | Path, workers: int | None = None, scheduler: str | None = None) -> "Library":
    from fastanno.library.api import Library  # --help needs none of it

    return Library(store, workers=workers, scheduler=scheduler, progress=terminal)
