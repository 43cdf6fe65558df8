"""The command `keywords`: people's keywords and rejections, as they are in force."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache

import numpy as np

from fastanno.keywords.renames import Rename
from fastanno.keywords.resolve import Verdict, resolve, rulings
from fastanno.keywords.statements import FIRST_SIGHT, LABEL, History
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource, all_shown, shown
from fastanno.library.results import Listing, Origin, PhotoKeywords, PictureKeywords
from fastanno.library.tracking.current import Current
from fastanno.library.tracking.ledger import Ledger
from fastanno.parallel import spans
from fastanno.photos.records import Failure
from fastanno.store.snapshot import Snapshot
from fastanno.tuples import maker

_PHOTOS_AT_ONCE = 4096
_EPOCH = datetime.fromtimestamp(0, UTC)
_photo = maker(PictureKeywords)
_log = logging.getLogger(__name__)


def _origins(history: History, renames: Sequence[Rename]) -> Iterator[Origin]:
    for source, (time, value, word, origin), _ in rulings(history, renames).values():
        file = history.rows[source].file if source in history.rows else origin
        known = time > max(FIRST_SIGHT.values())
        when = datetime.fromtimestamp(time // 10**9, UTC).isoformat() if known else None
        yield Origin(word, value, "label" if source.startswith(LABEL) else source, shown(file) or None, when)


@lru_cache(maxsize=1024)
def _just_after(time: int) -> str:
    """In ISO 8601, rounded up to a microsecond, so that a backup is not older than what it lists."""
    return (_EPOCH + timedelta(microseconds=-(-max(time, 1) // 1000))).isoformat()


def _listed(path: str, digest: int, verdict: Verdict, latest: int, origins: list[Origin]) -> PictureKeywords:
    photo = _photo((path, list(verdict.keywords), list(verdict.rejected), list(verdict.accepted), origins))
    photo.picture, photo.decided, photo.bulk = f"{digest:016x}", _just_after(latest), list(verdict.bulk)
    return photo


def _from_histories(
    paths: list[str],
    digests: list[int],
    histories: Mapping[int, History] | Ledger,
    renames: list[Rename],
    origins: bool,
) -> Iterator[PictureKeywords]:
    for path, digest in zip(all_shown(paths), digests, strict=True):
        if (history := histories[digest]) and any(verdict := resolve(history, renames)):
            yield _listed(path, digest, verdict, history.latest(), list(_origins(history, renames)) if origins else [])


def _of_store(store: Snapshot, origins: bool) -> Iterator[PhotoKeywords]:
    catalogue, renames = store.catalogue, store.renames()
    worded = np.flatnonzero(catalogue.worded)
    for photos in (worded[span] for span in spans(len(worded), _PHOTOS_AT_ONCE)):
        paths, digests = catalogue.paths.pick(photos), catalogue.digests[photos].tolist()
        if origins or not store.manifest.has_statements:
            yield from _from_histories(paths, digests, store.histories(digests), renames, origins)
        else:
            outcomes = store.statements.outcomes(digests)
            for path, digest in zip(all_shown(paths), digests, strict=True):
                yield _listed(path, digest, *outcomes[digest], [])
    if waiting := sum(map(any, store.verdicts_without_photo(store.spoken_without_photo).values())):
        _log.info(
            "Not listed: the words of pruned, replaced or edited pictures (%s). The store keeps them.", f"{waiting:,}"
        )


def _of_files(store: Snapshot, sources: list[FileSource], origins: bool, run: Run) -> Iterator[PhotoKeywords]:
    """With what their files say now, even if that has not been indexed."""
    entries = (entry for source in sources for entry in source.entries(store.manifest.options))
    current = Current(store, (entry.found for entry in entries), run.workers)
    photos = {found.path: found for found in current.photos}
    pictures = {path: digest for path in photos if (digest := current.picture(path)) is not None}
    run.fail(found for path, found in photos.items() if path not in pictures and isinstance(found, Failure))
    ledger, paths, digests = current.ledger, list(pictures), list(pictures.values())
    for span in spans(len(paths), _PHOTOS_AT_ONCE):
        ledger.load(digests[span])
        yield from _from_histories(paths[span], digests[span], ledger, ledger.renames, origins)


def keywords(
    store: Snapshot, sources: Sequence[FileSource | Snapshot], origins: bool, run: Run
) -> Listing[PhotoKeywords]:
    stores = [source for source in sources if isinstance(source, Snapshot)]
    listed = [photo for other in stores for photo in _of_store(other, origins)]
    if files := [source for source in sources if isinstance(source, FileSource)]:
        listed += _of_files(store, files, origins, run)
    return Listing(listed, run.failures)
