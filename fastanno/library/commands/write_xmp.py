"""`annotate --write-xmp`: making sidecars say the suggestions, and the keywords that are in force."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from fastanno.errors import InputError, PhotoError
from fastanno.keywords.renames import is_under
from fastanno.keywords.resolve import resolve
from fastanno.keywords.statements import DECISION
from fastanno.keywords.words import word_key
from fastanno.keywords.writes import confirm_write, expect_write, words_to_remove
from fastanno.library.pipeline.objects import is_image_name
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import NEEDS_FILES, all_shown
from fastanno.library.results import Annotation, SidecarChange, SidecarReport
from fastanno.library.tracking.current import Current, migrated
from fastanno.parallel import map_threads, spans
from fastanno.photos.metadata.sidecars import Edit, apply, clear_leftovers, plan_sidecars
from fastanno.photos.records import Failure, Found
from fastanno.store.snapshot import Snapshot
from fastanno.store.statements.encoding import encode, mention_of

_PHOTOS_AT_ONCE = 1024
_WRITERS = 8  # threads, which mostly wait for the disk. Planning holds the GIL, and more threads would slow it


class _Wanted(NamedTuple):
    suggestions: list[str] | None  # None leaves those that are there
    picture: int | None  # that they were made for, if that is known


def planned(plan: Callable[..., list[Edit]], found: Found, **wanted: Any) -> list[Edit] | Failure:
    try:
        return plan(found, **wanted)
    except PhotoError as error:
        return Failure(found.path, str(error))


def _applied(edits: list[Edit] | Failure, dry_run: bool) -> tuple[list[Edit], list[Failure]]:
    if isinstance(edits, Failure):
        return [], [edits]
    done, failures = [], []
    for edit in edits:
        try:
            apply(edit, dry_run=dry_run)
            done.append(edit)
        except PhotoError as error:
            failures.append(Failure(edit.photo, str(error)))
    return done, failures


def apply_all(plans: Iterable[list[Edit] | Failure], run: Run, dry_run: bool) -> Iterator[list[Edit]]:
    """The edits that were made for each photo. The run is told why the others were not."""
    writers = 1 if run.workers == 1 or dry_run else _WRITERS
    for done, failures in map_threads(partial(_applied, dry_run=dry_run), plans, writers):
        run.fail(failures)
        run.progress.advance(1)
        yield done


def change_of(edit: Edit) -> SidecarChange:
    photo, sidecar = all_shown([edit.photo, edit.sidecar])
    return SidecarChange(photo, sidecar, edit.added, edit.removed)


class _Writing:
    def __init__(self, current: Current, run: Run, short_names: bool, dry_run: bool) -> None:
        self._current, self._run, self._short_names, self._dry_run = current, run, short_names, dry_run

    def _plan(self, found: Found, wanted: _Wanted) -> list[Edit] | Failure:
        ledger = self._current.ledger
        history = ledger[self._current.picture(found.path) or 0]
        verdict = resolve(history, ledger.renames)
        rejected, suggestions = set(map(word_key, verdict.rejected)), wanted.suggestions
        return planned(
            plan_sidecars,
            found,
            suggestions=suggestions and [word for word in suggestions if word_key(word) not in rejected],
            keywords=verdict.keywords,
            remove=words_to_remove(history, found.path, verdict, ledger.renames),
            accepted=verdict.accepted,
            bulk=verdict.bulk,
            short_name=self._short_names,
        )

    def write(self, photos: Sequence[tuple[Found, _Wanted]]) -> list[SidecarChange]:
        """What each sidecar will say is saved first, so that no kill can make it pass for a person's change."""
        ledger, run = self._current.ledger, self._run
        digests = [self._current.picture(found.path) or 0 for found, _ in photos]
        ledger.load(digests)
        plans = [self._plan(found, wanted) for found, wanted in photos]
        # Only photos that need an edit go on: in a second run, hardly any do.
        digests, plans = list(compress(digests, plans)), list(filter(None, plans))
        run.progress.advance(len(photos) - len(plans))
        for digest, edits in zip(digests, plans, strict=True):
            for edit in () if isinstance(edits, Failure) else edits:
                if edit.place and ledger[digest]:
                    expect_write(ledger[digest], edit.photo, edit.place)
        ledger.save()
        ledger.load(digests)
        changes: list[SidecarChange] = []
        for digest, done in zip(digests, apply_all(plans, run, self._dry_run), strict=True):
            changes += map(change_of, done)
            if (saved := [edit for edit in done if edit.place]) and not self._dry_run and ledger[digest]:
                dates = {edit.sidecar: os.stat(edit.sidecar).st_mtime_ns for edit in saved}
                confirm_write(ledger[digest], saved[0].photo, [edit.place for edit in saved if edit.place], dates)
        self._current.save()
        return changes


def _renamed_in_files(store: Snapshot) -> np.ndarray:
    """The photos with a renamed word whose own files hold keywords. One that only a label file tags gets no sidecar."""
    catalogue, names = store.catalogue, {rename.new for rename in store.renames()}
    renamed = [at for at, word in enumerate(catalogue.spelled) if any(is_under(word, name) for name in names)]
    photos = catalogue.keywords.cells_holding(renamed)
    kinds = ("sidecar", "embedded") if len(photos) else ()
    pictures = [digest for kind in kinds for digest in store.statements.digests(encode(kind))]
    return photos[np.isin(catalogue.digests[photos], np.array(pictures, np.uint64))]


def _decided(store: Snapshot) -> list[str]:
    """The photos at hand that have a renamed or rejected word or a decision, even one that was taken back."""
    catalogue = store.catalogue
    pictures = store.statements.digests(mention_of(DECISION)) if store.manifest.has_statements else []
    decided = catalogue.rejected.lengths > 0
    decided[catalogue.all_with(np.array(pictures, np.uint64))[0]] = True
    decided[_renamed_in_files(store)] = True
    return list(filter(os.path.exists, catalogue.paths.pick(np.flatnonzero(decided))))


def _path_of(annotation: Annotation) -> str:
    if not hasattr(annotation, "keywords"):
        raise InputError(f"write_xmp takes what annotate gives, not values of type {type(annotation).__name__}")
    if is_image_name(os.fspath(annotation.path)):
        raise InputError(NEEDS_FILES)
    return os.path.abspath(annotation.path)


def write_xmp(
    annotations: Iterable[Annotation], store: Snapshot, run: Run, decided: bool, short_names: bool, dry_run: bool
) -> SidecarReport:
    wanted = {
        _path_of(one): _Wanted([word for word, _ in one.keywords], getattr(one, "digest", None)) for one in annotations
    }
    for path in _decided(store) if decided else ():
        wanted.setdefault(path, _Wanted(None, None))
    run.progress.stage("Editing sidecars", len(wanted))
    clear_leftovers(() if dry_run else wanted)
    keeps_record = not dry_run and not store.manifest.exported and os.access(store.folder, os.W_OK)
    current = Current.of_paths(migrated(store) if keeps_record else store, wanted, run.workers)
    current.ledger.is_read_only = not keeps_record
    run.fail(found for found in current.photos if isinstance(found, Failure))
    photos: dict[str, tuple[Found, _Wanted]] = {}
    for found, one in zip(current.photos, wanted.values(), strict=True):
        if isinstance(found, Failure):
            continue
        if one.picture not in (None, current.picture(found.path)):
            run.fail([Failure(found.path, "it is not the picture that was indexed; run fastanno index first")])
        else:
            photos.setdefault(found.path, (found, one))
    writing, jobs = _Writing(current, run, short_names, dry_run), list(photos.values())
    changes = [change for span in spans(len(jobs), _PHOTOS_AT_ONCE) for change in writing.write(jobs[span])]
    return SidecarReport(changes, run.failures)
