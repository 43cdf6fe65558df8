"""How far the app's slow calls have come, so that the page can show it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastanno.library.progress import Progress
from fastanno.photos.records import Failure


class Activity(Progress):
    """The stage of each thread that is being `watched`. Downloads and failures go on to `outer`."""

    def __init__(self, outer: Progress) -> None:
        self._outer, self._stages = outer, dict[int, dict[str, Any] | None]()

    @contextmanager
    def watched(self) -> Iterator[None]:
        self._stages[threading.get_ident()] = None
        try:
            yield
        finally:
            del self._stages[threading.get_ident()]

    @property
    def state(self) -> dict[str, Any] | None:
        """`{"stage", "done", "total"}` of the latest call with an unfinished stage."""
        stages = filter(None, reversed(list(self._stages.values())))
        return next((dict(one) for one in stages if one["done"] != one["total"]), None)

    @property
    def wants_totals(self) -> bool:
        return True

    def stage(self, name: str, total: int | None = None) -> None:
        if threading.get_ident() in self._stages:
            self._stages[threading.get_ident()] = {"stage": name, "done": 0, "total": total}

    def advance(self, photos: int) -> None:
        if stage := self._stages.get(threading.get_ident()):
            stage["done"] += photos

    def downloading(self, done: int, total: int) -> None:
        self._outer.downloading(done, total)

    def failed(self, failure: Failure) -> None:
        self._outer.failed(failure)
