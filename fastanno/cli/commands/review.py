"""`fastanno review`."""

import threading
from typing import Annotated

import typer

from fastanno.cli.options import DEFAULT_STORE, Sources, Store, Workers, open_library
from fastanno.cli.terminal import say


def review(
    sources: Sources = None,
    store: Store = DEFAULT_STORE,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", show_default=False, help="Default: any free one.")
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    workers: Workers = None,
) -> None:
    """Keyword your photos in the browser, with an app that learns while you click.

    It indexes what is new meanwhile, and saves each decision at once. Only this machine can reach it.

    \b
      fastanno review ~/Pictures
    """
    import webbrowser

    from fastanno.library.session.session import Session
    from fastanno.review.server import Server

    with Session(open_library(store, workers), sources or ()) as session:
        server = Server(session, port)
        print(server.address, flush=True)
        say("Review your photos at that address. Each decision is saved at once; Ctrl-C stops the app.")
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=(server.address,), daemon=True).start()
        session.start()
        server.run()
