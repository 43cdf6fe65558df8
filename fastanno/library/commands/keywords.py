"""The command `keywords`: people's keywords and rejections, as they are in force."""

import logging
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from fastanno.keywords.renames import Rename
from fastanno.keywords.resolve import resolve, rulings
from fastanno.keywords.statements import FIRST_SIGHT, LABEL, History
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource, shown
from fastanno.library.results import Listing, Origin, PhotoKeywords, PictureKeywords
from fastanno.library.tracking.current import Current
from fastanno.parallel import spans
from fastanno.photos.records import Failure
from fastanno.store.snapshot import Snapshot

_PHOTOS_AT_ONCE = 4096
_EPOCH = datetime.fromtimestamp(0, UTC)
_log = logging.getLogger(__name__)


def _origins(history: History, renames: Sequence[Rename]) -> Iterator[Origin]:
    for source, (time, value, word, origin), _ in rulings(history, renames).values():
        file = history.rows[source].file if source in history.rows else origin
        known = time > max(FIRST_SIGHT.values())
        when = datetime.fromtimestamp(time // 10**9, UTC).isoformat() if known else None
        yield Origin(word, value, "label" if source.startswith(LABEL) else source, shown(file) or None, when)


def _listed(path: str, digest: int, history: History, renames: Sequence[Rename], origins: bool) -> PictureKeywords:
    keywords, accepted, rejected, _ = map(list, resolve(history, renames))
    photo = PictureKeywords(
        shown(path), keywords, rejected, accepted, list(_origins(history, renames)) if origins else []
    )
    after_all = _EPOCH + timedelta(microseconds=-(-max(history.latest(), 1) // 1000))
    photo.picture, photo.decided = f"{digest:016x}", after_all.isoformat()
    return photo


def _of_store(store: Snapshot, origins: bool) -> Iterator[PhotoKeywords]:
    catalogue, renames = store.catalogue, store.renames()
    worded = np.flatnonzero(catalogue.tagged | (catalogue.rejected.lengths > 0))
    for photos in (worded[span] for span in spans(len(worded), _PHOTOS_AT_ONCE)):
        digests = catalogue.digests[photos].tolist()
        histories = store.histories(digests)
        for photo, digest in zip(photos.tolist(), digests, strict=True):
            yield _listed(catalogue.paths[photo], digest, histories[digest], renames, origins)
    if waiting := sum(map(any, store.verdicts_without_photo(np.array(store.spoken_of(), np.uint64)).values())):
        _log.info(
            "Not listed: the words of pruned, replaced or edited pictures (%s). The store keeps them.", f"{waiting:,}"
        )


def _of_files(store: Snapshot, sources: list[FileSource], origins: bool, run: Run) -> Iterator[PhotoKeywords]:
    """With what their files say now, even if that has not been indexed."""
    entries = (entry for source in sources for entry in source.entries(store.manifest.options))
    current = Current(store, (entry.found for entry in entries), run.workers)
    for found in {found.path: found for found in current.photos}.values():
        if (digest := current.picture(found.path)) is not None:
            photo = _listed(found.path, digest, current.ledger[digest], current.ledger.renames, origins)
            if photo.keywords or photo.rejected:
                yield photo
        elif isinstance(found, Failure):
            run.fail([found])


def keywords(
    store: Snapshot, sources: Sequence[FileSource | Snapshot], origins: bool, run: Run
) -> Listing[PhotoKeywords]:
    stores = [source for source in sources or [store] if isinstance(source, Snapshot)]
    listed = [photo for other in stores for photo in _of_store(other, origins)]
    if files := [source for source in sources if isinstance(source, FileSource)]:
        listed += _of_files(store, files, origins, run)
    return Listing(listed, run.failures)
