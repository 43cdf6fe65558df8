"""The program `fastanno`: its commands, and how it ends."""

import gc
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

import fastanno
from fastanno.cli.commands import annotate, audit, demo, evaluate, export, index, info, keywords, rank, review
from fastanno.cli.terminal import logging_to_stderr, say, terminal
from fastanno.errors import FastannoError
from fastanno.files import discard_unfinished

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(review.review)
app.command()(index.index)
app.command()(annotate.annotate)
app.command(context_settings={"ignore_unknown_options": True})(rank.search)  # so that -word is a word
app.command()(rank.similar)
app.command()(evaluate.evaluate)
app.command()(audit.audit)
app.command()(keywords.keywords)
app.command()(keywords.rename)
app.command()(annotate.untag)
app.command()(info.info)
app.command()(export.export)
app.command()(demo.demo)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fastanno {fastanno.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Learn a photo collection's own keywords from its tagged photos, and give them to the rest.

    \b
      fastanno demo
      fastanno review ~/Pictures
      fastanno annotate --output keywords.csv

    Exit status: 0 done; 1 failed; 2 wrong usage; 3 done, but some files could not be read.
    """


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status.

    With no `arguments`, Typer takes the process's own, and on Windows expands their wildcards as a shell would.
    """
    try:
        with logging_to_stderr():
            app(arguments, prog_name="fastanno")
    except SystemExit as end:
        return int(end.code or 0)
    except FastannoError as error:
        say(f"Error: {error}")
    except OSError as error:
        say(f"Error: {error.filename}: {error.strerror}" if error.filename else f"Error: {error.strerror or error}")
    except MemoryError:
        say("Error: out of memory. Try fewer --workers, or fewer photos at a time.")
    finally:
        terminal.close()
    return 1


def _leave(status: int) -> NoReturn:
    """At once: waiting for threads and unloading the compiler take long, and a store survives any stop."""
    discard_unfinished()
    with suppress(OSError, RuntimeError):
        sys.stdout.flush()
    os._exit(status)


def _interrupted(*_: object) -> NoReturn:
    with suppress(OSError):
        os.write(sys.stderr.fileno(), b"\nStopped.\n")
    _leave(130)


def tune_process() -> None:
    """Settings that suit the command, and that a library must not impose on its host."""
    gc.set_threshold(300_000)  # importing Numba makes many objects and no garbage
    # Tasks free and take a few megabytes over and over. glibc returns them to the system each time, and the
    # page faults cost as much as decoding, until it has seen one larger block freed (see mallopt(3)).
    bytes(30 << 20)
    warnings.filterwarnings("ignore", module=r"PIL\.")  # about odd tags, and without the file's name
    for name in "distributed.client", "distributed.batched", "tornado.application", "concurrent.futures":
        logging.getLogger(name).disabled = True  # they log tracebacks when a cluster closes, which is reported once


def main() -> NoReturn:
    for name in "stdout", "stderr":
        if getattr(sys, name) is None:  # closed by the caller
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    signal.signal(signal.SIGINT, _interrupted)
    tune_process()
    _leave(run())
