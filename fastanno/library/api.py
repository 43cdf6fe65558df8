"""`Library`: one method for each command."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from fastanno.errors import InputError
from fastanno.files import is_store
from fastanno.library import commands
from fastanno.library.notebook import matrices
from fastanno.library.notebook.matrices import Matrix
from fastanno.library.pipeline.configure import configure
from fastanno.library.pipeline.objects import as_path, each_source, one_photo
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource, Source, open_sources, shown
from fastanno.library.predictor import Predictor, choose_method
from fastanno.library.progress import Progress
from fastanno.library.query.limits import Date, within_limits
from fastanno.library.results import (
    Annotation,
    Decision,
    Evaluations,
    Exported,
    Findings,
    IndexReport,
    Info,
    Listing,
    Match,
    Neighbour,
    PhotoKeywords,
    Ranking,
    Renamed,
    SidecarReport,
)
from fastanno.library.teaching.teacher import Teacher, has_new_answers, teaching_method
from fastanno.library.words.lists import parse_words, read_lines, read_list
from fastanno.parallel import count_workers
from fastanno.photos.disk import check_encoding
from fastanno.settings import Options, Settings
from fastanno.store.manifest import read_manifest
from fastanno.store.snapshot import Snapshot

if TYPE_CHECKING:
    from fastanno.library.commands.annotate import Annotations
    from fastanno.library.teaching.lesson import Lesson

Sources = Source | Iterable[Any]  # also a mapping from paths to keywords
Photos = Any  # sources, PIL images, and arrays of pixels
Names = str | Iterable[str]


def _names(names: Names) -> list[str]:
    given = [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)
    for name in given:
        if not isinstance(name, str):
            raise InputError(f"a keyword or a method's name is text, not {name!r:.60}")
    return given


def _paths(paths: Sources) -> list[str]:
    return [as_path(path, "a folder or a word list") for path in each_source([paths])]


def _require_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not isinstance(count, int | np.integer) or count < 1:
            raise InputError(f"{name} must be at least 1, and a whole number, not {count!r}")


class Library:
    """A store of photos, and what it has learned from their keywords.

    A source is a photo, a folder, a label file, a mapping from paths to keywords, or another store; a
    list of sources serves as well.
    `workers` is the number of threads (default: the usable cores). With the address of a Dask `scheduler`,
    `index`, `annotate`, `evaluate`, `features` and `probabilities` run their tasks on that cluster.

    >>> library = Library("photos.fastanno")
    >>> library.index("~/Pictures")  # doctest: +SKIP
    >>> for path, keywords in library.annotate(top=3):  # doctest: +SKIP
    ...     print(path, keywords)
    """

    def __init__(
        self,
        store: Source,
        *,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        if not as_path(store, "a store"):
            raise InputError("the store's name is empty")
        self.store = Path(os.path.expanduser(store))
        self._workers, self._scheduler = count_workers(workers), scheduler
        self._progress = progress or Progress()
        self._kept: Snapshot | None = None
        self._predictors: dict[str | None, Predictor] = {}
        self._teacher = Teacher()

    def _run(self, *, distributed: bool = False) -> Run:
        return Run(self._workers, self._scheduler if distributed else None, self._progress)

    def _snapshot(self, *, decisions: bool = True) -> Snapshot:
        """The store as it is now. It stays mapped until another commit."""
        store = self._kept if self._kept and self._kept.is_current else Snapshot.open(self.store)
        self._kept = store = store.refreshed() if decisions else store
        return store

    def _collection(self, *, decisions: bool = True) -> Snapshot:
        """For what an exported model cannot do."""
        (store := self._snapshot(decisions=decisions)).require_collection()
        return store

    def _predictor(self, method: str | None, store: Snapshot | None = None) -> Predictor:
        """The method as last committed. It stays loaded until the store changes."""
        store = store or self._snapshot()
        self._predictors = kept = {name: p for name, p in self._predictors.items() if p.store is store}
        if method not in kept:
            kept[method] = Predictor(store, method)
        return kept[method]

    def _encoding(self, given: str | None) -> str | None:
        """Label files and word lists are read in the encoding that the store was last given."""
        if given is None and is_store(self.store):
            return read_manifest(self.store, or_spare=True).options.encoding
        return given

    def _lesson(self, word: str, store: Snapshot | None = None) -> "Lesson":
        store = store or self._collection()
        return self._teacher.lesson(store, partial(self._predictor, store=store), word, self._run())

    def _taught(self, store: Snapshot, method: str | None, word: str) -> Callable[[np.ndarray], np.ndarray] | None:
        """What gives photos' log-probabilities of a word, if there are answers that the method has not learned yet."""
        if choose_method(store, method) == teaching_method(store) and has_new_answers(store, word):
            return lesson.log_probabilities if (lesson := self._lesson(word, store)).is_grounded else None
        return None

    def _open(self, sources: Iterable[Sources], encoding: str | None = None) -> list[FileSource | Snapshot]:
        return open_sources(sources, self._encoding(encoding))

    def _photos(self, sources: tuple[Photos, ...], images: bool = True) -> list[FileSource | Snapshot] | None:
        return open_sources(sources, self._encoding(None), images=images) if sources else None

    def index(
        self,
        *sources: Sources,
        methods: Names = (),
        drop: Names = (),
        bandwidth: float | None = None,
        retrieval_bandwidth: float | None = None,
        neighbours: int | None = None,
        bins: int | None = None,
        rerank: bool | None = None,
        embedding: str | None = None,
        min_count: int | None = None,
        max_share: float | None = None,
        leave_out: Names | None = None,
        leave_out_from: Sources = (),
        words: Names = (),
        words_from: Sources = (),
        starter_words: bool | None = None,
        forget_words: bool = False,
        folder_keywords: bool | None = None,
        captions: bool | None = None,
        encoding: str | None = None,
        reset: bool = False,
        prune: bool = False,
        verify: bool = False,
    ) -> IndexReport:
        """Add photos to the store, and fit its methods. Only the missing work is done.

        The arguments are the options of `fastanno index`. The store keeps what is given for later runs; None
        changes nothing. With no source, the folders of earlier runs are searched again.
        """
        leave_out = None if leave_out is None else _names(leave_out)
        encoding = encoding and check_encoding(encoding)
        for path in _paths(leave_out_from):
            leave_out = [*(leave_out or ()), *read_lines(path, self._encoding(encoding))]
        settings, options = Settings.among(locals()), Options.among(locals())
        entries = [entry for path in _paths(words_from) for entry in read_list(path, self._encoding(encoding))]
        entries += [entry for text in _names(words) for entry in parse_words(text)]
        setup = partial(configure, methods=_names(methods), drop=_names(drop), settings=settings, options=options)
        setup = partial(setup, reset=reset, words=entries, forget_words=forget_words, progress=self._progress)
        opened, self._kept, self._predictors = self._open(sources, encoding), None, {}
        return commands.index.index(
            self.store, opened, setup, self._run(distributed=True), prune=prune, drop=bool(drop), verify=verify
        )

    def keywords(self, *sources: Sources, origins: bool = False) -> Listing[PhotoKeywords]:
        """People's keywords and rejections as they are in force: of the sources' photos, or else of the store's.

        Photos with neither are left out. `origins` adds where each word came from.
        """
        store = self._snapshot() if sources else self._collection()
        return commands.keywords.keywords(store, self._open(sources) if sources else [store], origins, self._run())

    def decide(self, path: Source, accept: Names = (), reject: Names = (), clear: Names = ()) -> None:
        """Say yes or no to some words on a photo, or take that back. It is on the disk when this returns."""
        self.decide_all([Decision(as_path(path, "the photo"), _names(accept), _names(reject), _names(clear))])

    def decide_all(self, decisions: Iterable[Decision], *, bulk: bool = False) -> None:
        """Many decisions, all or none. `bulk` notes that nobody has looked at each photo."""
        commands.decide.decide_all(self._collection(decisions=False), decisions, bulk)

    def next_to_review(self, word: str, count: int = 12) -> Ranking[Match]:
        """The photos whose answers about a word, new or known, would teach most; each with its probability.

        It learns from every decision so far. One photo in six is a random check of those that it would tag.
        """
        _require_counts(count=count)
        lesson = self._lesson(word, store := self._collection())
        asked = {lesson.catalogue.paths[photo]: chance for photo, chance, _ in lesson.questions(count)}
        review = partial(commands.review.review_ranking, store, None, dict.fromkeys(asked, word), [], self._run())
        return Ranking((Match(shown(path), chance) for path, chance in asked.items()), review)

    def rename(self, old: str, new: str) -> Renamed:
        """Rename a word with the words below it, or merge it into another; and fit the methods again."""
        return commands.rename.rename(self.store, old, new, self._run())

    def annotate(
        self,
        *sources: Photos,
        method: str | None = None,
        top: int | None = None,
        min_probability: float | None = None,
        review: bool = False,
    ) -> "Annotations":
        """Iterate over the keywords of the sources' photos, or else of the store's untagged ones.

        With neither `top` nor `min_probability`, a calibrated method uses its tuned threshold, and the others
        give five words. `review` keeps what `Annotations.review` needs, so memory then grows with the photos.
        """
        if top is not None:
            _require_counts(top=top)
        if min_probability is not None and not 0 <= min_probability <= 1:
            raise InputError(f"the least probability must be from 0 to 1, not {min_probability}")
        opened = self._photos(sources, images=not review)
        return commands.annotate.Annotations(
            self._predictor(method), opened, self._run(distributed=True), top, min_probability, review
        )

    def features(self, *sources: Photos, method: str | None = None) -> Matrix:
        """The rows that a method learns from: of the sources' photos, or else of all the store's."""
        return matrices.features(self._snapshot(), method, self._photos(sources), self._run(distributed=True))

    def probabilities(self, *sources: Photos, method: str | None = None) -> Matrix:
        """Every word's probability as `annotate` has it: for the sources' photos, or else for all the store's."""
        return matrices.probabilities(self._predictor(method), self._photos(sources), self._run(distributed=True))

    def export(self, folder: Source, *, method: str | None = None) -> Exported:
        """Write one method's model to a new folder, as a store that lists no photo and cannot be changed."""
        return commands.export.export(self._predictor(method), Path(os.path.expanduser(as_path(folder, "the folder"))))

    def write_xmp(
        self,
        annotations: Iterable[Annotation] = (),
        *,
        decided: bool | None = None,
        short_names: bool = False,
        dry_run: bool = False,
    ) -> SidecarReport:
        """Merge annotations into XMP sidecars, marked as suggestions, together with their photos' decisions.

        `decided` also saves the decisions on all the store's other photos. That is the default with no
        annotations, and with those of a bare `annotate()`. A new sidecar is `photo.jpg.xmp`, or with
        `short_names`, `photo.xmp`.
        """
        if not isinstance(annotations, Iterable):
            raise InputError(f"write_xmp takes what annotate gives, not {type(annotations).__name__}")
        if decided is None:
            decided = (isinstance(annotations, tuple) and not annotations) or (
                isinstance(annotations, commands.annotate.Annotations) and annotations.of_the_store
            )
        return commands.write_xmp.write_xmp(annotations, self._snapshot(), self._run(), decided, short_names, dry_run)

    def untag(self, *sources: Sources, dry_run: bool = False) -> SidecarReport:
        """Remove fastanno's suggestions from the sources' sidecars. The store is not used."""
        return commands.untag.untag(open_sources(sources), self._run(), dry_run)

    def search(
        self,
        *query: Names,
        without: Names = (),
        method: str | None = None,
        top: int = 20,
        since: Date | None = None,
        until: Date | None = None,
        folders: Sources = (),
    ) -> Ranking[Match]:
        """The store's photos that most probably show all the words, and none of `without` or of "-word".

        With `semantic`, what is not a keyword is a phrase. `since` and `until` are years, months or days, such as
        "2024-07", and are both included.
        """
        _require_counts(top=top)
        terms = [term for names in query for term in _names(names)]
        store = self._collection()
        load = partial(self._predictor, method, store)
        limited = (folders := _paths(folders)) or since is not None or until is not None
        allowed = within_limits(store.catalogue, folders, since, until) if limited else None
        taught = partial(self._taught, store, method)
        return commands.search.search(store, method, load, taught, terms, _names(without), allowed, top, self._run())

    def similar(self, photo: Photos, *, method: str | None = None, top: int = 20) -> Ranking[Neighbour]:
        """The store's other photos that are nearest to a photo, a PIL image or an array of pixels."""
        _require_counts(top=top)
        return commands.similar.similar(self._collection(), one_photo(photo), method, top, self._run())

    def evaluate(
        self, *sources: Sources, methods: Names = (), query_words: int = 3, min_relevant: int = 2
    ) -> Evaluations:
        """Score the methods (default: all) on the sources' tagged photos, or else by cross-validation.

        mAP is over every query of up to `query_words` words with at least `min_relevant` relevant photos.
        """
        _require_counts(min_relevant=min_relevant)
        if not 1 <= query_words <= 4:
            raise InputError(f"a query has 1 to 4 words, not {query_words}")
        store, run = Snapshot.open(self.store), self._run(distributed=True)
        names = _names(methods) or list(store.manifest.methods) or [choose_method(store, None)]
        predictors = [Predictor(store, name) for name in dict.fromkeys(names)]
        if sources:
            scores = commands.evaluate.on_sources(predictors, self._open(sources), run, query_words, min_relevant)
        else:
            scores = [
                commands.evaluate.cross_validated(predictor, query_words, min_relevant) for predictor in predictors
            ]
        return Evaluations(scores, run.failures)

    def audit(self, *sources: Sources, method: str | None = None, top: int = 20) -> Findings:
        """Keywords that are probably wrong, probably missing, or in conflict between copies; `top` of each kind.

        They are those of the sources' photos, or else of the store's.
        """
        _require_counts(top=top)
        return commands.audit.audit(
            self._predictor(method, self._collection()), self._photos(sources, images=False), top, self._run()
        )

    def info(self, *, method: str | None = None, verify: bool = False) -> Info:
        """What the store holds, and how well `method` knows each word. `verify` checks every file."""
        return commands.info.describe(Snapshot.open(self.store), method, verify)
