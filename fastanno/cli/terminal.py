"""Messages and progress bars, on stderr. Bars appear only on a terminal."""

import logging
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Iterator, Sized
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import typer

from fastanno.library.progress import Progress
from fastanno.photos.records import Failure

if TYPE_CHECKING:
    import rich.progress

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MOST_ALIKE = 10


def printable(text: str) -> str:
    """With control characters spelled out, so that a file's name cannot steer the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def _bar(unit: str = "photos") -> "rich.progress.Progress":
    from rich import progress
    from rich.console import Console
    from rich.table import Column
    from rich.text import Text

    class Counts(progress.ProgressColumn):
        def render(self, task: progress.Task) -> Text:
            done = f"{task.completed:,.0f}" + (f"/{task.total:,.0f}" if task.total else "")
            speed = task.speed or 0
            return Text(f"{done}  {speed:,.{int(speed < 10)}f} {unit}/s" if task.completed else "")

    return progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        Counts(Column(no_wrap=True)),  # on starting again, a bar of two lines would erase the line above
        progress.TimeRemainingColumn(table_column=Column(no_wrap=True)),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
        refresh_per_second=5,
    )


class Terminal(Progress):
    def __init__(self) -> None:
        self._bar: rich.progress.Progress | None = None
        self._lock = threading.RLock()

    @property
    def wants_totals(self) -> bool:
        return sys.stderr.isatty()

    def _show(self) -> None:
        if self._bar:
            self._bar.start()
            self._bar.console.show_cursor()  # Ctrl-C leaves no time to bring it back

    def stage(self, name: str, total: int | None = None, unit: str = "photos") -> None:
        with self._lock:
            self.close()
            if sys.stderr.isatty():
                self._bar = _bar("words" if name.endswith("words") else unit)
                self._bar.add_task(name, total=total)
                self._show()

    def advance(self, photos: int) -> None:
        if bar := self._bar:
            bar.advance(bar.task_ids[0], photos)

    def downloading(self, done: int, total: int) -> None:
        with self._lock:
            if not self._bar or self._bar.tasks[0].description != "Downloading":
                self.stage("Downloading", unit="MB")
                if self._bar:  # what an earlier run fetched must not count towards the speed
                    self._bar.reset(self._bar.task_ids[0], total=total / 1e6, completed=done // 10**6)
            if self._bar:
                self._bar.update(self._bar.task_ids[0], completed=done / 1e6)
            if done == total:
                self.close()

    def failed(self, failure: Failure) -> None:
        say(f"{failure.path}: {failure.reason}")

    def close(self) -> None:
        with self._lock:
            if self._bar:
                self._bar.stop()
            self._bar = None

    @contextmanager
    def cleared(self) -> Iterator[None]:
        """Take the bar off the screen while something else is written."""
        with self._lock:
            if self._bar:
                self._bar.stop()
            yield
            self._show()


terminal = Terminal()


def say(*lines: str) -> None:
    with terminal.cleared(), suppress(OSError):
        print(*map(printable, lines), sep="\n", file=sys.stderr, flush=True)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def finish(failures: Sized) -> None:
    """End with status 3 if some files failed. Each has been named already."""
    terminal.close()
    if len(failures):
        say(f"{counted(len(failures), 'file')} had to be left out; the rest are done.")
        raise typer.Exit(3)


class _Remarks(logging.Handler):
    """Says each message once, and only the first few of a kind, as a thousand files may earn the same one."""

    def __init__(self) -> None:
        super().__init__()
        self._kinds: defaultdict[str, set[str]] = defaultdict(set)

    def emit(self, record: logging.LogRecord) -> None:
        alike = self._kinds[str(record.msg)]
        if (message := record.getMessage()) not in alike:
            alike.add(message)
            if len(alike) <= _MOST_ALIKE:
                say(message)

    def sum_up(self) -> None:
        if unsaid := sum(max(len(alike) - _MOST_ALIKE, 0) for alike in self._kinds.values()):
            say(f"Not shown: {counted(unsaid, 'more message')} like those above.")


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    logger, handler = logging.getLogger("fastanno"), _Remarks()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        handler.sum_up()
