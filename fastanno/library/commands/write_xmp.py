"""Putting suggested keywords into XMP sidecars, and taking them out again."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from fastanno.errors import PhotoError
from fastanno.keywords.words import word_key
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource, all_shown
from fastanno.library.results import Annotation, SidecarChange, SidecarReport
from fastanno.parallel import map_threads
from fastanno.photos.find import find_listed
from fastanno.photos.metadata.sidecars import Change, remove_keywords, write_keywords
from fastanno.photos.records import Failure, Found
from fastanno.store.catalogue import Catalogue
from fastanno.store.snapshot import Snapshot

Edit = tuple[Found | Failure, Callable[[Found], Change]]


def _apply(edit: Edit) -> SidecarChange | Failure:
    found, change = edit
    if isinstance(found, Failure):
        return found
    try:
        sidecar, added, removed = change(found)
    except PhotoError as error:
        return Failure(found.path, str(error))
    photo, sidecar = all_shown([found.path, sidecar])
    return SidecarChange(photo, sidecar, added, removed)


def _edit(edits: Iterable[Edit], total: int | None, run: Run) -> SidecarReport:
    run.progress.stage("Editing sidecars", total)
    changes = []
    for outcome in map_threads(_apply, edits, run.workers):
        if isinstance(outcome, Failure):
            run.fail([outcome])
        elif outcome.added or outcome.removed:
            changes.append(outcome)
        run.progress.advance(1)
    return SidecarReport(changes, run.failures)


def _confirmed(catalogue: Catalogue, path: str) -> list[str]:
    """The keywords that label files, such as the review page's, have given a photo beyond its own."""
    if (photo := catalogue.with_path(path)) is None:
        return []
    record = catalogue.record(photo)
    own = set(map(word_key, record.own))
    return [keyword for keyword in record.keywords if word_key(keyword) not in own]


def write_xmp(
    annotations: Iterable[Annotation], catalogue: Catalogue, run: Run, short_names: bool, dry_run: bool
) -> SidecarReport:
    """Write the annotations as suggestions, and what only `catalogue` knows of their photos as a person's."""
    words = {os.path.abspath(path): tuple(keyword.word for keyword in keywords) for path, keywords in annotations}
    edits = (
        partial(
            write_keywords, keywords=new, confirmed=_confirmed(catalogue, path), short_name=short_names, dry_run=dry_run
        )
        for path, new in words.items()
    )
    return _edit(zip(find_listed(list(words)), edits, strict=True), len(words), run)


def untag(sources: Sequence[FileSource | Snapshot], run: Run, dry_run: bool) -> SidecarReport:
    photos: dict[str, Found | Failure] = {}
    for source in sources:
        if isinstance(source, Snapshot):
            photos |= {found.path: found for found in find_listed(source.catalogue.paths.tolist())}
        else:
            photos |= {found.path: found for found, _ in source.entries({})}
    remove = partial(remove_keywords, dry_run=dry_run)
    return _edit(((found, remove) for found in photos.values()), len(photos), run)
