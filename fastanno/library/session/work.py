"""Indexing in the background. It has a process of its own, so that no click waits for the interpreter's lock."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from fastanno.errors import FastannoError
from fastanno.files import discard_unfinished
from fastanno.library.api import Library
from fastanno.library.progress import Progress
from fastanno.photos.records import Failure

_NICENESS = 10
_log = logging.getLogger(__name__)


class _Relay(Progress, logging.Handler):
    """Sends each call, and each remark, to the `Work` of the parent process."""

    wants_totals = True

    def __init__(self, pipe: Connection) -> None:
        logging.Handler.__init__(self)
        self._pipe, self._lock = pipe, threading.Lock()

    def send(self, *message: object) -> None:
        with self._lock, suppress(OSError):
            self._pipe.send(message)

    def stage(self, name: str, total: int | None = None) -> None:
        self.send("stage", name, total)

    def advance(self, photos: int) -> None:
        self.send("advance", photos)

    def downloading(self, done: int, total: int) -> None:
        self.send("downloading", done, total)

    def failed(self, failure: Failure) -> None:
        self.send("failed", failure)

    def emit(self, record: logging.LogRecord) -> None:
        self.send("remark", record.levelno, record.getMessage())


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        discard_unfinished()
        os._exit(1)


def _index(pipe: Connection, store: Path, workers: int, sources: Sequence[str], methods: Sequence[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    relay, logger = _Relay(pipe), logging.getLogger("fastanno")
    logger.addHandler(relay)
    logger.setLevel(logging.INFO)  # the parent's logger chooses among them
    try:
        Library(store, workers=workers, progress=relay).index(*sources, methods=methods)
        relay.send("ended", None)
    except (FastannoError, OSError, MemoryError) as error:
        relay.send("ended", str(error) or "out of memory")


class Work:
    """At most one `index` at a time. It may be killed at any point, since a store survives that."""

    def __init__(self, store: Path, workers: int, progress: Progress) -> None:
        self._store, self._workers, self._progress = store, workers, progress
        self._lock = threading.RLock()
        self._running: tuple[Any, threading.Thread] | None = None
        self._unfinished: tuple[Sequence[str], Sequence[str]] = (), ()
        #: `{"stage", "done", "total"}` while it runs.
        self.state: dict[str, Any] | None = None
        #: Why the last one failed.
        self.error: str | None = None

    def start(self, sources: Sequence[str] = (), methods: Sequence[str] = ()) -> None:
        """Index these, and whatever a run that was stopped had been given."""
        with self._lock:
            self.stop()
            self._unfinished = sources or self._unfinished[0], methods or self._unfinished[1]
            context = multiprocessing.get_context("spawn")
            ours, theirs = context.Pipe(duplex=False)
            process = context.Process(target=_index, args=(theirs, self._store, self._workers, *self._unfinished))
            process.daemon = True
            process.start()
            theirs.close()
            self.error = None
            self._stage("Looking for new photos", None)
            self._running = process, threading.Thread(target=self._follow, args=(ours,), daemon=True)
            self._running[1].start()

    def stop(self) -> bool:
        """Returns whether anything was running."""
        with self._lock:
            running, self._running, was_busy = self._running, None, self.state is not None
            if running:
                running[0].kill()
                for each in running:
                    each.join()
            return was_busy

    def _follow(self, pipe: Connection) -> None:
        with pipe, suppress(EOFError, OSError):
            while self.state:
                name, *arguments = pipe.recv()
                getattr(self, f"_{name}")(*arguments)
        if self.state and self._running:
            self._ended("its process was ended, perhaps for lack of memory")
        self.state = None

    def _stage(self, name: str, total: int | None) -> None:
        self.state = {"stage": name, "done": 0, "total": total}

    def _advance(self, photos: int) -> None:
        if self.state:
            self.state["done"] += photos

    def _downloading(self, done: int, total: int) -> None:
        self.state = {"stage": "Downloading the model", "done": done, "total": total}

    def _failed(self, failure: Failure) -> None:
        self._progress.failed(failure)

    def _remark(self, level: int, text: str) -> None:
        _log.log(level, "%s", text)

    def _ended(self, error: str | None) -> None:
        if error:
            self.error = f"Indexing stopped: {error}"
            _log.warning("%s", self.error)
        self._unfinished, self.state = ((), ()), None
