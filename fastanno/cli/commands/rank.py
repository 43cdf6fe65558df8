"""`fastanno search` and `fastanno similar`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fastanno.cli.commands.annotate import write_page
from fastanno.cli.destinations import check_destination
from fastanno.cli.options import DEFAULT_STORE, Method, Output, OutputFormat, Report, Store, Workers, open_library
from fastanno.cli.output import Layout, aligned, emit
from fastanno.library.results import Match, Neighbour

Top = Annotated[int, typer.Option(min=1, metavar="N", help="How many photos to list.")]


def ranking_layout(kind: type[Match | Neighbour]) -> Layout[Any]:
    return Layout(
        lambda photo: photo._asdict(),
        kind._fields,
        lambda photo: [photo],
        lambda photos: aligned(kind._fields, ((path, f"{value:.4g}") for path, value in photos)),
    )


def search(
    query: Annotated[
        list[str] | None, typer.Argument(metavar="QUERY...", help="Words or phrases to find; -word excludes one.")
    ] = None,
    store: Store = DEFAULT_STORE,
    method: Method = None,
    top: Top = 20,
    without: Annotated[list[str] | None, typer.Option(metavar="WORD", help="The same as -word.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only photos taken in or after 2024, 2024-07 or 2024-07-14.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Only photos taken up to the end of this year, month or day.")
    ] = None,
    folder: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Only photos in or below this folder.")
    ] = None,
    report: Report = None,
    form: OutputFormat = None,
    output: Output = None,
    workers: Workers = None,
) -> None:
    """Rank the store's photos, tagged or not, by how probably they show all the words.

    A person's keyword counts as certain, and a parent keyword finds its children. With the method semantic, what
    is not a keyword is a phrase.

    \b
      fastanno search tiger water
      fastanno search "polar bear" -snow --report found.html
      fastanno search "a dog on a beach" --since 2023 --folder ~/Pictures/Holidays
    """
    query = query or []
    if not (query or without or since or until or folder):
        raise typer.BadParameter("give words to find, or a limit of dates or folders")
    for word in query:
        if word.startswith("--"):
            raise typer.BadParameter(f"there is no option {word}")
    check_destination(output)
    check_destination(report, [output])
    matches = open_library(store, workers).search(
        query, without=without or (), method=method, top=top, since=since, until=until, folders=folder or ()
    )
    if report:
        write_page(report, matches.review(), f"Search: {' '.join(query)}", workers)
    emit(matches, ranking_layout(Match), form, output)


def similar(
    photo: Annotated[Path, typer.Argument(metavar="PHOTO", help="Any photo, in the store or not.")],
    store: Store = DEFAULT_STORE,
    method: Method = None,
    top: Top = 20,
    report: Report = None,
    form: OutputFormat = None,
    output: Output = None,
    workers: Workers = None,
) -> None:
    """List the store's other photos that are nearest to a photo, by the method's own distance.

    \b
      fastanno similar IMG_0042.jpg --top 10
    """
    check_destination(output, [photo])
    check_destination(report, [photo, output])
    neighbours = open_library(store, workers).similar(photo, method=method, top=top)
    if report:
        write_page(report, neighbours.review(), f"Similar to {photo.name}", workers)
    emit(neighbours, ranking_layout(Neighbour), form, output)
