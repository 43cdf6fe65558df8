"""`fastanno demo`."""

from pathlib import Path
from typing import Annotated

import typer

from fastanno.cli.commands.annotate import ANNOTATIONS, write_page
from fastanno.cli.commands.evaluate import evaluation_layout
from fastanno.cli.commands.index import summarise
from fastanno.cli.options import DEFAULT_STORE, Workers, open_library
from fastanno.cli.output import emit
from fastanno.cli.terminal import say
from fastanno.errors import InputError

_SHOWN = 8
_NOTE = "ABOUT-THIS-DEMO.txt"


def demo(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="A new or empty folder for it.")] = Path(
        "fastanno-demo"
    ),
    photos: Annotated[int, typer.Option(min=8, max=100_000, metavar="N", help="How many scenes to draw.")] = 480,
    workers: Workers = None,
) -> None:
    """Try fastanno on synthetic scenes that it draws itself. Nothing is downloaded."""
    from fastanno.demo.collection import write_collection

    if folder.exists() and not (folder / _NOTE).is_file() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files. Name a new or empty folder for the demo.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _NOTE).write_text("Synthetic scenes, drawn by `fastanno demo`. You can delete this folder.\n")
    untagged = photos // 8
    say(f"Drawing {photos - untagged} tagged and {untagged} untagged synthetic scenes in {folder}.")
    write_collection(folder, photos - untagged, untagged, size=(288, 192), workers=workers)

    store = folder / DEFAULT_STORE
    library = open_library(store, workers)
    say("", f"$ fastanno index {folder / 'train.csv'} {folder / 'test'} --store {store}")
    summarise(library.index(folder / "train.csv", folder / "test"), store)

    say("", f"$ fastanno annotate --store {store} --report {folder / 'review.html'}")
    annotations = library.annotate(review=True)
    emit(list(annotations)[:_SHOWN], ANNOTATIONS, None, None)
    say("...")
    write_page(folder / "review.html", annotations.review(), "Suggested keywords for synthetic scenes", workers)

    say("", f"$ fastanno evaluate {folder / 'test.csv'} --store {store}")
    emit(library.evaluate(folder / "test.csv"), evaluation_layout(3, per_word=False), None, None)
    say(
        "",
        f"To try the app on them: fastanno review --store {store}",
        "These scenes are synthetic, and far easier than real photos. For your own:",
        "",
        "  fastanno review ~/Pictures",
    )
