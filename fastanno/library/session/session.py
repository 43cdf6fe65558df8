"""A library under review. The methods in `CALLS` take and return what JSON can hold."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np

from fastanno.errors import FastannoError, InputError
from fastanno.features.pretrained.weights import download_size
from fastanno.features.table import SEMANTIC
from fastanno.files import is_store
from fastanno.library.api import Library
from fastanno.library.commands.review import evidence, suggestions
from fastanno.library.methods import TEXT_METHOD
from fastanno.library.pipeline.sources import shown
from fastanno.library.predictor import Predictor
from fastanno.library.query.limits import within_limits
from fastanno.library.session.activity import Activity
from fastanno.library.session.auditor import Auditor
from fastanno.library.session.finding import by_likeness, by_query
from fastanno.library.session.journal import Change, Journal, confirmed
from fastanno.library.session.pictures import digests_of, folder_tree, ids_of, listing, one_of_each, photos_of
from fastanno.library.session.words import word_table
from fastanno.library.session.work import Work
from fastanno.library.teaching.answered import Answered, originals
from fastanno.parallel import spans
from fastanno.store.manifest import Manifest, read_manifest
from fastanno.store.snapshot import Snapshot

CALLS = {
    *("status", "sample", "words", "folders", "find", "cards", "evidence", "audit"),
    *("screen", "outlook", "rest"),
    *("decide", "revert", "rename", "sidecars", "relearn", "add_semantic"),
}
SCREEN = 12  # photos
_BEST, _MOST_BEST = 120, 7680  # guesses of a ranking: at first, and after asking for more
_PAGE = 20_000  # photos of a list. Firefox cuts off a page at 17 million pixels, and a card may be 800 high
_MOST_AT_ONCE = 500  # cards of a call, and sidecars of a list
_ENOUGH_TAGS = 500  # tagged photos. With fewer, a word's name alone does far better than `fast`
_SEMANTIC_SECONDS = 0.2  # a photo, on one ordinary core
_HEAD_START_SECONDS = 1.5  # that the first screen of an existing store has over indexing
_FRESH_SECONDS = 1.0  # in which a screen's thumbnails do not each look whether the store has changed
_ANY_NAME = "photograph"  # reading one name loads the text model, and the rows that all names are compared on
Json = dict[str, Any]


class Session:
    """Use it in a `with` block, which ends its background work. All methods may be called from any thread."""

    def __init__(self, library: Library, sources: Sequence[str] = ()) -> None:
        if not sources and not is_store(library.store):
            raise InputError(f"there is no store {library.store} yet. Name your photos: fastanno review ~/Pictures")
        if is_store(library.store):
            read_manifest(library.store, or_spare=True).require_collection(library.store)
        library._open(sources)  # a mistyped name is refused before anything starts
        #: Follows the calls that are made within its `watched()`.
        self.activity = Activity(library._progress)
        self._library = Library(library.store, workers=library._workers, progress=self.activity)
        self._sources, self._journal, self._auditor = list(sources), Journal(self._library), Auditor(self._library)
        self._work = Work(library.store, library._workers, library._progress)
        self._starting = threading.Timer(_HEAD_START_SECONDS * is_store(library.store), self._begin)
        self._folders: tuple[object, list[Json]] = None, []
        self._prepared: object = None
        self._refreshing = threading.Lock()
        self._latest: tuple[float, Snapshot] | None = None
        #: Is told of the pictures that will probably be shown next.
        self.expect: Callable[[Iterable[int]], None] = lambda pictures: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._starting.cancel()
        self._work.stop()

    def start(self) -> None:
        """Index what is new, in the background."""
        self._starting.daemon = True
        self._starting.start()

    def _begin(self) -> None:
        """While the person thinks of a word, load what its first screen will need."""
        self._index(self._sources)
        from fastanno.library.teaching.lesson import load_kernels  # which loads Numba

        with suppress(FastannoError), self.activity.watched():
            if method := self._method(self._store()):
                for row in self.words()[:1]:
                    self._library._lesson(row["word"])
            load_kernels()
            if method == TEXT_METHOD and not download_size(SEMANTIC.variant):
                self._library._lesson(_ANY_NAME)

    def _index(self, sources: Sequence[str] = (), methods: Sequence[str] = ()) -> None:
        if sources or os.access(self._library.store, os.W_OK):
            self._work.start(sources, methods)

    def _store(self) -> Snapshot:
        """An empty one until the first `index` has begun."""
        if not is_store(self._library.store):
            return Snapshot(self._library.store, Manifest())
        with self._refreshing:  # several calls follow each decision, and need not all catch up with it
            self._latest = time.monotonic(), (store := self._library._snapshot())
        return store

    def _method(self, store: Snapshot) -> str | None:
        """The default, or while that is still being indexed, the next."""
        return next((name for name in store.manifest.methods if name in store.manifest.fits), None)

    def _predictor(self) -> Predictor:
        return self._library._predictor(self._method(self._store()))

    def status(self) -> Json:
        """`state` changes with the photos or the model, and `revision` also with each decision."""
        store = self._store()
        options = store.manifest.options
        state, has_text = f"{hash(store.state):x}", TEXT_METHOD in store.manifest.methods
        offer, untagged = None, int(np.count_nonzero(~store.catalogue.listed))
        if not has_text and len(store.catalogue):
            seconds = _SEMANTIC_SECONDS * len(store.catalogue) / self._library._workers
            needed = len(store.catalogue) - untagged < min(_ENOUGH_TAGS, untagged)
            offer = {"download": download_size(SEMANTIC.variant), "seconds": seconds, "needed": needed}
        return {
            "photos": len(store.catalogue),
            "untagged": untagged,
            "dated": not np.isnan(store.photos.captures[:, 0]).all(),
            "state": state,
            "revision": f"{state}.{store.revision}",
            "phrases": has_text,
            "has_words": bool(len(store.catalogue.spellings) or options.listed or options.starter_words),
            "offer": offer,
            "work": self._work.state,
            "busy": self.activity.state,
            "error": self._work.error,
        }

    def paths_of(self, picture: int) -> list[str]:
        latest = self._latest  # of the call that named the picture, or of a later one
        catalogue = (latest[1] if latest and time.monotonic() - latest[0] < _FRESH_SECONDS else self._store()).photos
        return [catalogue.paths[photo] for photo in catalogue.copies(picture)] if picture < 1 << 64 else []

    def unseen(self) -> Iterator[tuple[int, str]]:
        """Every picture and its path, once after each change of the photos, and not while they are being indexed."""
        if not self._work.state and self._store().manifest.catalogue != self._prepared:
            self._prepared = self._store().manifest.catalogue
            for span in spans(len(self._store().photos), _MOST_AT_ONCE):
                yield from listing(self._store().photos, span)

    def sample(self, count: int) -> list[str]:
        catalogue = self._store().photos
        return ids_of(catalogue, one_of_each(catalogue, catalogue.digest_order[: min(count, _MOST_AT_ONCE)]))

    def words(self, trust: bool = False) -> list[Json]:
        method = self._method(store := self._store())
        return word_table(store, None if not trust else self._library.info(method=method).per_word if method else [])

    def folders(self) -> list[Json]:
        if self._folders[0] != (store := self._store()).manifest.catalogue:
            self._folders = store.manifest.catalogue, folder_tree(store.photos)
        return self._folders[1]

    def find(
        self,
        query: str = "",
        like: str = "",
        having: str = "",
        folder: str = "",
        after: str = "",
        before: str = "",
        untagged: bool = False,
        start: int = 0,
        best: int = _BEST,
    ) -> Json:
        """The `best` for a query or the nearest to a picture; with neither, all that pass the limits.

        It lists a page of them, from `start`. `more` is a greater `best` that is worth asking for, or 0.
        """
        store, best = self._store(), min(max(best, 1), _MOST_BEST)
        catalogue, folders = store.catalogue, [folder] if folder else []
        allowed = within_limits(catalogue, folders, after or None, before or None)
        allowed &= ~catalogue.listed if untagged else True
        allowed &= Answered.of(catalogue, having).having if having else True
        if like:
            photo = int(photos_of(catalogue, [like])[0])
            photos, has_more = by_likeness(self._library, store, self._method(store), photo, allowed, best)
        elif query.strip():
            photos, has_more = by_query(self._library, store, query, allowed, best)
        else:
            photos, has_more = np.flatnonzero(allowed), False
        photos = one_of_each(catalogue, photos)
        start = start if 0 < start < len(photos) else 0
        self.expect(catalogue.digests[photos[start : start + 120]].tolist())
        return {
            "photos": ids_of(catalogue, photos[start : start + _PAGE]),
            "ranked": bool(like or query.strip()),
            "more": min(4 * best, _MOST_BEST) if has_more and best < _MOST_BEST else 0,
            "start": start,
            "page": _PAGE,
            "total": len(photos),
        }

    def cards(self, photos: list[str], suggest: bool = False) -> list[Json]:
        store = self._store()
        cards = self._cards(store, photos_of(store.catalogue, photos[:_MOST_AT_ONCE]))
        if suggest and self._method(store) and (predictor := self._predictor()).has_words:
            offered = suggestions(
                predictor, photos_of(predictor.store.catalogue, photos[:_MOST_AT_ONCE]), self._library._run()
            )
            for card, some in zip(cards, offered, strict=True):
                card["suggestions"] = [{"word": word, "probability": chance} for word, chance, *_ in some]
        return cards

    def _cards(self, store: Snapshot, photos: np.ndarray) -> list[Json]:
        catalogue, digests = store.catalogue, store.catalogue.digests[photos].tolist()
        verdicts = list(map(catalogue.verdict, photos.tolist()))
        kept = confirmed(store, ((d, word) for d, one in zip(digests, verdicts, strict=True) for word in one.keywords))
        cards = []
        for photo, digest, verdict in zip(photos.tolist(), digests, verdicts, strict=True):
            card: Json = {"id": str(digest), "path": catalogue.paths[photo]}
            card |= {"keywords": verdict.keywords, "rejected": verdict.rejected}
            card["accepted"] = [word for word in verdict.keywords if (digest, word) in kept]
            if (copies := len(catalogue.copies(digest))) > 1:
                card["caption"] = f"{copies} copies"
            with suppress(ValueError, OverflowError, OSError):  # NaN, or a camera's nonsense
                card["taken"] = f"{datetime.fromtimestamp(catalogue.captures[photo, 0], UTC):%Y-%m-%d %H:%M}"
            cards.append(card)
        return cards

    def evidence(self, photo: str, words: list[str]) -> list[Json]:
        """For each word, the nearest photos that have it."""
        predictor = self._predictor()
        catalogue, words = predictor.store.catalogue, words[:SCREEN]
        found = evidence(predictor, int(photos_of(catalogue, [photo])[0]), words)
        return [
            {"word": word, "photos": [{"id": ids_of(catalogue, [at])[0], "path": catalogue.paths[at]} for at in some]}
            for word, some in zip(words, found, strict=True)
        ]

    def audit(self) -> dict[str, list[Json]]:
        """Cards by the kind of finding."""
        return self._auditor.cards(store := self._store(), self._method(store))

    def screen(self, word: str, skipped: Sequence[str] = (), checks: bool = False) -> Json:
        """The next photos to ask about. With `checks`, as many as can be are random checks."""
        lesson = self._library._lesson(word, store := self._store())
        questions = lesson.questions(SCREEN, digests_of(skipped), checks)
        self.expect(lesson.catalogue.digests[lesson.runners_up(4 * SCREEN)].tolist())
        ids = ids_of(lesson.catalogue, [question.photo for question in questions])
        cards = self._cards(store, photos_of(store.catalogue, ids))
        photos = [card | {"check": one.is_check} for card, one in zip(cards, questions, strict=True)]
        return {"word": lesson.said.word, "photos": photos, "outlook": self.outlook(word, skipped)}

    def outlook(self, word: str, without: Sequence[str] = ()) -> Json:
        """The answers so far, and how many more photos the word would now be given."""
        lesson = self._library._lesson(word, self._store())
        said, first = lesson.said, originals(lesson.catalogue)
        counts = {"yes": said.accepted, "no": said.rejected, "having": said.having}
        return {
            "word": said.word,
            "grounded": lesson.is_grounded,
            "settled": lesson.is_settled,
            "levels": [level._asdict() for level in lesson.levels(digests_of(without))],
            **{name: int(np.count_nonzero(mask & first)) for name, mask in counts.items()},
        }

    def rest(self, word: str, without: Sequence[str] = ()) -> Json:
        """The photos that the word would be applied to, surest first."""
        lesson = self._library._lesson(word, self._store())
        photos, levels = lesson.rest(digests_of(without))
        return {"photos": ids_of(lesson.catalogue, photos), "levels": [level._asdict() for level in levels]}

    def decide(self, changes: list[Change], bulk: bool = False) -> int:
        """On the disk when this returns, with a receipt for `revert`."""
        return self._journal.decide(changes, bulk)

    def revert(self, receipt: int) -> int:
        return self._journal.revert(receipt)

    def rename(self, old: str, new: str) -> None:
        """The store has one writer, so indexing makes way."""
        was_indexing = self._work.stop()
        try:
            self._library.rename(old, new)
        finally:
            if was_indexing:
                self._index()

    def sidecars(self, dry_run: bool, short_names: bool = False) -> Json:
        """Write the decisions, and no suggestions."""
        report = self._library.write_xmp(decided=True, dry_run=dry_run, short_names=short_names)
        return {
            "count": len(report.changes),
            "changes": [change._asdict() for change in report.changes[:_MOST_AT_ONCE]],
            "failed": len(report.failures),
            "failures": [{"path": shown(one.path), "reason": one.reason} for one in report.failures[:_MOST_AT_ONCE]],
        }

    def relearn(self) -> None:
        """Fit the model to the decisions made since it was last fitted."""
        store = self._store()
        if not self._work.state and not self._starting.is_alive() and store.revision != store.manifest.revision:
            self._index()

    def add_semantic(self) -> None:
        self._starting.cancel()
        self._index(self._sources, [TEXT_METHOD])
