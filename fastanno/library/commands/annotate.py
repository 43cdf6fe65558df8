"""The command `annotate`."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from fastanno.errors import InputError
from fastanno.library.commands.review import require_reviewable, review_words
from fastanno.library.notebook.frames import frame
from fastanno.library.pipeline.batches import Batch, Task, map_batches, stored_tasks, tasks_of
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.sources import FileSource, all_shown
from fastanno.library.predictor import Predictor
from fastanno.library.results import Annotation, Keyword, PictureAnnotation, Review
from fastanno.models.common.metrics import WORDS_A_PHOTO, choose_words
from fastanno.store.snapshot import Snapshot

if TYPE_CHECKING:
    from pandas import DataFrame

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Chosen:
    """A batch's best words, photo after photo: `counts[i]` are those of photo `i`."""

    paths: list[str]
    digests: np.ndarray
    words: np.ndarray
    probabilities: np.ndarray
    counts: np.ndarray
    batch: Batch | None  # kept only for a review


def _choose(predictor: Predictor, top: int | None, floor: float | np.ndarray, keep: bool, batch: Batch) -> _Chosen:
    probabilities = predictor.offers(batch)
    words, counts = choose_words(np.where(probabilities >= floor, probabilities, -1), top, 0)
    photos, ranks = np.nonzero(np.arange(counts.max()) < counts[:, None])
    words = words[photos, ranks]
    return _Chosen(batch.paths, batch.digests, words, probabilities[photos, words], counts, batch if keep else None)


class Annotations(Iterator[Annotation]):
    """Each photo's keywords, in input order. The work is done as they are taken, once."""

    def __init__(
        self,
        predictor: Predictor,
        sources: Sequence[FileSource | Snapshot] | None,
        run: Run,
        top: int | None,
        min_probability: float | None,
        review: bool,
    ) -> None:
        predictor.require_words()
        floor: float | np.ndarray = min_probability or 0.0
        if top is None and min_probability is None:
            top = WORDS_A_PHOTO if predictor.threshold is None else None
            floor, min_probability = predictor.thresholds, predictor.threshold
        self._predictor, self._run, self._top, self._floor = predictor, run, top, min_probability or 0.0
        self._kept: list[Batch] | None = [] if review else None
        #: The files that could not be read so far.
        self.failures = run.failures
        #: Whether no source was named.
        self.of_the_store = sources is None

        store, inputs = predictor.store, [predictor.inputs]
        tasks: Iterator[Task]
        if sources is None:
            store.require_collection()
            tasks = stored_tasks(store, untagged := np.flatnonzero(~store.catalogue.listed))
            require_reviewable(len(untagged) if review else 0)
            if_none = f"{store.folder} has no untagged photos. Name the photos to annotate."
        else:
            tasks, if_none = tasks_of(sources, store, inputs), "Found no photos to annotate."
        work = partial(_choose, predictor, top, floor, review)
        chosen = map_batches(work, tasks, store, inputs, run, stage="Annotating", keywords=review)
        self._annotations = self._unpack(chosen, if_none)

    def _unpack(self, batches: Iterator[_Chosen], if_none: str) -> Iterator[Annotation]:
        vocabulary, photos = np.array(self._predictor.vocabulary.words, object), 0
        for chosen in batches:
            photos += len(chosen.paths)
            if self._kept is not None and chosen.batch:
                require_reviewable(photos)
                self._kept.append(chosen.batch)
            # A batch's keywords are made by one call: a Python loop over them takes as long as scoring does.
            pairs = zip(vocabulary[chosen.words].tolist(), chosen.probabilities.tolist(), strict=True)
            keywords = map(tuple.__new__, repeat(Keyword), pairs)
            paths, digests = all_shown(chosen.paths), chosen.digests.tolist()
            for path, digest, count in zip(paths, digests, chosen.counts.tolist(), strict=True):
                annotation = PictureAnnotation(path, list(islice(keywords, count)))
                annotation.digest = digest
                yield annotation
        if not photos and not self.failures:
            _log.warning(if_none)

    def __next__(self) -> Annotation:
        return next(self._annotations)

    def to_frame(self) -> "DataFrame":
        """A row for each photo and word that is yet to be taken. A photo with no word has one row, with its path."""
        no_word: list[Any] = [(None, np.nan)]
        rows = [(path, *keyword) for path, keywords in self for keyword in keywords or no_word]
        return frame(rows, ("path", *Keyword._fields))

    def review(self) -> Review:
        """The photos as cards for the review page. Needs `annotate(..., review=True)`."""
        if self._kept is None:
            raise InputError("these annotations were not kept for a review. Call annotate with review=True")
        for _ in self:
            pass
        return review_words(self._predictor, self._kept, self._run, self._top, self._floor, self.of_the_store)
