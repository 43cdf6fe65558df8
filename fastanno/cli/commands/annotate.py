"""`fastanno annotate` and `fastanno untag`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from fastanno.cli.destinations import check_destination
from fastanno.cli.options import (
    DEFAULT_STORE,
    DryRun,
    Method,
    Output,
    OutputFormat,
    Report,
    Scheduler,
    Sources,
    Store,
    Workers,
    open_library,
)
from fastanno.cli.output import Layout, aligned, emit
from fastanno.cli.terminal import counted, finish, say, terminal
from fastanno.library.results import Annotation, Review, SidecarChange, SidecarReport


def _annotation_table(annotations: Iterable[Annotation]) -> Iterator[str]:
    rows = ((path, "; ".join(f"{word} {p:.2f}" for word, p in keywords) or None) for path, keywords in annotations)
    return aligned(("path", "keywords"), rows, look_ahead=1)


ANNOTATIONS = Layout[Annotation](
    lambda photo: {"path": photo.path, "keywords": [{"word": word, "probability": p} for word, p in photo.keywords]},
    ("path", "keyword", "probability"),
    lambda photo: [(photo.path, *keyword) for keyword in photo.keywords] or [(photo.path, None, None)],
    _annotation_table,
)
_REMOVAL_COLUMNS = "path", "sidecar", "removed"
_REMOVALS = Layout[SidecarChange](
    lambda change: {column: getattr(change, column) for column in _REMOVAL_COLUMNS},
    _REMOVAL_COLUMNS,
    lambda change: [(change.path, change.sidecar, word) for word in change.removed],
    lambda changes: aligned(_REMOVAL_COLUMNS, ((c.path, c.sidecar, "; ".join(c.removed)) for c in changes)),
)


def write_page(file: Path, review: Review, title: str, workers: int | None) -> None:
    from fastanno.review.report import write_report

    terminal.stage("Making the page", len(review.cards))
    write_report(
        file, review.cards, title=title, threshold=review.threshold, workers=workers, progress=terminal.advance
    )
    terminal.close()
    say(f"Open {file} in a browser to review {counted(len(review.cards), 'photo')}.")


class _Tally:
    """Counts annotations as they pass."""

    def __init__(self) -> None:
        self._photos, self._empty, self._words = 0, 0, Counter[str]()

    def count(self, annotation: Annotation) -> Annotation:
        self._photos += 1
        self._empty += not annotation.keywords
        self._words.update(word for word, _ in annotation.keywords)
        return annotation

    def say(self) -> None:
        if self._photos:
            given = f"{counted(self._words.total(), 'keyword')} of {counted(len(self._words), 'word')}"
            say(f"Annotated {counted(self._photos, 'photo')} with {given}; {self._empty:,} got none.")


def _say_changed(report: SidecarReport, dry_run: bool) -> None:
    terminal.close()
    say(f"{'Would change' if dry_run else 'Changed'} {counted(len(report.changes), 'sidecar')}.")


def annotate(
    sources: Sources = None,
    store: Store = DEFAULT_STORE,
    method: Method = None,
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="Give the N most probable words.")] = None,
    min_probability: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="P", help="Give only words at least this probable.")
    ] = None,
    report: Report = None,
    write_xmp: Annotated[
        bool, typer.Option("--write-xmp", help="Merge the words into XMP sidecars, marked as suggestions.")
    ] = False,
    short_names: Annotated[
        bool, typer.Option("--short-names", help="Name a new sidecar photo.xmp, not photo.jpg.xmp.")
    ] = False,
    dry_run: DryRun = False,
    form: OutputFormat = None,
    output: Output = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
) -> None:
    """Give photos keywords. With no SOURCE: the store's photos that are untagged, or have only decisions.

    By default, fast, deep and semantic give the words above their threshold, and the other methods give five.
    With --report or --write-xmp, the rows are printed only if --format or --output asks for them.

    \b
      fastanno annotate --report review.html
      fastanno annotate ~/Import --top 5 --output keywords.csv
      fastanno annotate --write-xmp --dry-run
    """
    if (dry_run or short_names) and not write_xmp:
        raise typer.BadParameter("--dry-run and --short-names go with --write-xmp")
    check_destination(output, sources or ())
    check_destination(report, [*(sources or ()), output])
    library = open_library(store, workers, scheduler)
    annotations = library.annotate(
        *sources or (), method=method, top=top, min_probability=min_probability, review=bool(report)
    )
    # A closed pipe must not cut the page or the sidecars short.
    results = list(annotations) if report or write_xmp else annotations
    failures = annotations.failures
    if report:
        write_page(report, annotations.review(), "Suggested keywords", workers)
    if write_xmp:
        sidecars = library.write_xmp(results, decided=not sources, short_names=short_names, dry_run=dry_run)
        failures += sidecars.failures
        for change in sidecars.changes if dry_run else ():
            words = [f"+{word}" for word in change.added] + [f"-{word}" for word in change.removed]
            say(f"{change.sidecar}: {' '.join(words)}")
        _say_changed(sidecars, dry_run)
    tally = _Tally()
    if (report or write_xmp) and not form and not output:
        list(map(tally.count, results))
    else:
        emit(map(tally.count, results), ANNOTATIONS, form, output)
    tally.say()
    finish(failures)


def untag(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help="Photos, folders, label files or stores.")],
    dry_run: DryRun = False,
    form: OutputFormat = None,
    output: Output = None,
    workers: Workers = None,
) -> None:
    """Remove fastanno's suggestions from sidecars. A person's keywords stay.

    \b
      fastanno untag ~/Pictures
    """
    check_destination(output, sources)
    report = open_library(DEFAULT_STORE, workers).untag(sources, dry_run=dry_run)
    emit(report.changes, _REMOVALS, form, output)
    _say_changed(report, dry_run)
    finish(report.failures)
