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
    tsv = "tsv"
    json = "json"
    jsonl = "jsonl"


#: A file with such a name must be in its own format to be of any use.
_UNWRITTEN = (
    *(".parquet", ".pq", ".feather", ".arrow", ".orc", ".avro", ".h5", ".hdf5", ".npy", ".npz", ".pkl", ".pickle"),
    *(".xlsx", ".xlsm", ".xls", ".ods", ".numbers", ".docx", ".pdf", ".db", ".sqlite", ".sqlite3"),
    *(".html", ".htm", ".xml", ".xmp", ".yaml", ".yml", ".toml", ".gz", ".bz2", ".xz", ".zst", ".zip"),
)


def _writable_format(output: Path | None) -> Path | None:
    if output and output.suffix.lower() in _UNWRITTEN:
        raise InputError(
            f"cannot write {output}: --output makes no {output.suffix} files. "
            "End its name in .csv, which spreadsheets and data frames read, or in .tsv, .json, .jsonl or .txt."
        )
    return output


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
Method = Annotated[str | None, method_option("The method to use. Default: the store's first, as info lists them.")]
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
        help="table, csv, tsv, json or jsonl. Default: as --output ends, or table.",
    ),
]
Output = Annotated[
    Path | None, typer.Option(metavar="FILE", callback=_writable_format, help="Write the results here, not to stdout.")
]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Also write a page for reviewing the results.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Say which sidecars would change, and change none.")]


def open_library(store: str | Path, workers: int | None = None, scheduler: str | None = None) -> "Library":
    from fastanno.library.api import Library  # --help needs none of it

    return Library(store, workers=workers, scheduler=scheduler, progress=terminal)
