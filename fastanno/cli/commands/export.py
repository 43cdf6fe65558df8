"""`fastanno export`."""

from typing import Annotated

import typer

from fastanno.cli.options import DEFAULT_STORE, Method, Store, open_library
from fastanno.cli.terminal import counted, say, terminal


def export(
    folder: Annotated[str, typer.Argument(metavar="FOLDER", help="A new or empty folder.")],
    store: Store = DEFAULT_STORE,
    method: Method = None,
) -> None:
    """Write one method's model as a store to give away, with no paths, dates, places or decisions.

    It still holds every word, and the features of training photos with their keywords. Someone who has one of your
    photos can tell that it was learned from, and how you tagged it.

    \b
      fastanno export birds.fastanno
      fastanno annotate new-photos --store birds.fastanno
    """
    done = open_library(store).export(folder, method=method)
    terminal.close()
    say(f'Exported "{done.method}" to {done.folder}: {counted(done.words, "word")}, {done.bytes / 1e6:,.1f} MB.')
    say("It names no photo, but reveals your words, and whether a photo that someone already has was learned from.")
