"""A store's fitted method, ready to use."""

import logging
import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from fastanno.errors import StoreError
from fastanno.keywords.words import LEVEL, word_key
from fastanno.library.learning.circumstances import circumstances_of
from fastanno.library.learning.job import Job, Saved, made_with, restore
from fastanno.library.learning.labels import MIN_TAGGED, training_labels
from fastanno.library.methods import method_named
from fastanno.library.pipeline.batches import Batch, require_state
from fastanno.library.pipeline.rows import MethodRows
from fastanno.library.pipeline.run import Run
from fastanno.library.progress import Progress
from fastanno.library.words.vocabulary import Vocabulary, collection_words
from fastanno.models.calibrated.logistic import log_sigmoid
from fastanno.models.common.base import Model, as_rows
from fastanno.parallel import count_workers, spans
from fastanno.settings import Settings
from fastanno.store.catalogue import is_among
from fastanno.store.columns import Texts
from fastanno.store.snapshot import Snapshot

if TYPE_CHECKING:
    from fastanno.library.ranking.points import Points
    from fastanno.models.calibrated.fitted import Fitted

_log = logging.getLogger(__name__)


def choose_method(store: Snapshot, name: str | None) -> str:
    """`name`, or the store's default, if the store has that method."""
    if name is None and not store.manifest.methods:
        raise StoreError(f"{store.folder} is empty. Fill it with: fastanno index PHOTOS --store {store.folder}")
    name = name or next(iter(store.manifest.methods))
    method_named(name)
    if name not in store.manifest.methods:
        raise _unfitted(store, name)
    return name


def _unfitted(store: Snapshot, name: str) -> StoreError:
    if store.manifest.exported:
        return StoreError(f'{store.folder} is an exported model, and has no "{name}" that this fastanno can use')
    tagged, method = int(store.catalogue.listed.sum()), method_named(name)
    if method.has_names and name in store.manifest.fits:
        return StoreError(
            f"{store.folder} has no words to give. Name some with: fastanno index --store {store.folder} "
            "and --starter-words, --word WORD or --words-from FILE"
        )
    if tagged < MIN_TAGGED and not method.has_names:
        return StoreError(
            f"{store.folder} has {'only one tagged photo' if tagged else 'no tagged photos'} to learn from. "
            f"Tag some, then run: fastanno index PHOTOS --store {store.folder}. "
            "To do without tags, add: --method semantic --starter-words"
        )
    if name in store.manifest.methods and len(training_labels(store, method).tagged.photos) < MIN_TAGGED <= tagged:
        return StoreError(
            f"{store.folder} has too few words to learn within the limits that were set. "
            f"Lift them with: fastanno index --store {store.folder} --reset"
        )
    return StoreError(
        f'{store.folder} has no "{name}" model yet. Add it with: fastanno index --store {store.folder} --method {name}'
    )


@lru_cache(maxsize=1)
def _last_in_memory(*_key: object) -> list[Saved]:
    return []


def _fit_in_memory(store: Snapshot, name: str, settings: Settings) -> Saved:
    """For a model of an earlier release, or a first index that is not finished. The store may be read-only."""
    if not (kept := _last_in_memory(store.home, store.state, name)):
        if not (job := Job(store, name, settings)).is_possible:
            raise _unfitted(store, name)
        _log.info('Fitting "%s" for this command alone. To keep it: fastanno index --store %s', name, store.folder)
        kept.append(job.run(Run(count_workers(None), None, Progress())))
    return kept[0]


class Predictor:
    """Loads the model itself, and so Numba, only when it is first used. A calibrated one may have no words."""

    def __init__(self, store: Snapshot, name: str | None) -> None:
        self.store, self.name = store, choose_method(store, name)
        self.method, fit = method_named(self.name), store.manifest.fits.get(self.name)
        settings = Settings(**fit.made_with["settings"]) if fit else store.manifest.methods[self.name]
        if not fit and not self.method.is_calibrated:
            raise _unfitted(store, self.name)
        #: None if the model is not one that the store has saved.
        self.fit = fit if fit and fit.made_with == made_with(self.method, settings) else None
        self._in_memory = None if self.fit else _fit_in_memory(store, self.name, settings)
        self.settings = settings
        self.inputs, self.has_names = self.method.inputs(settings.inside(store.home)), self.method.has_names
        self._saved = self._content("model")
        self.vocabulary = Vocabulary(Texts.load(self._saved, "words").tolist())
        self.counts: np.ndarray = self._saved["counts"]
        self.tagged = len(self._saved["digests"])  # photos that it learned from
        self.threshold: float | None = self._saved.get("threshold")
        #: For each word of a calibrated method, the probability from which it is given; ∞ if it cannot be seen.
        self.thresholds: np.ndarray = self._saved.get("thresholds", np.zeros(len(self.vocabulary), np.float32))
        self.uses_folders: bool = self._saved.get("uses_folders", False)
        self.points: Points | None = None  # kept by `stored_points`
        self._loading = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _on_worker, (self.store, self.store.state, self.name)

    def _content(self, part: str) -> dict[str, Any]:
        """Of the fit's file "model", "held_out" or "basis"."""
        if self._in_memory:
            return getattr(self._in_memory, part) or {}
        entry = getattr(self.fit, part)
        return self.store.content(entry) if entry else {}

    @property
    def held_out(self) -> dict[str, Any]:
        """The fields of the model's `HeldOut`, and those photos' `truth`."""
        return self._content("held_out")

    @property
    def exported_scores(self) -> list[str]:
        """In an exported store, which has no `held_out`: each word's `WordScores`, as JSON."""
        return Texts.load(self._saved, "word_scores").tolist()

    @property
    def has_words(self) -> bool:
        return bool(len(self.vocabulary) and self._saved.get("has_evidence", True))

    def require_words(self) -> None:
        if not self.has_words:
            raise _unfitted(self.store, self.name)

    @cached_property
    def _model(self) -> Any:
        return restore(self.method, self._saved)

    @cached_property
    def _whole_model(self) -> Any:
        """With the large part that only photos which it learned from need."""
        return restore(self.method, self._saved, self._content("basis"))

    @property
    def model(self) -> Model:
        with self._loading:
            return self._model

    @property
    def fitted(self) -> "Fitted":
        """The parts of a calibrated model."""
        with self._loading:
            return self._model.fitted

    @property
    def whole_fitted(self) -> "Fitted":
        """With its basis."""
        with self._loading:
            return self._whole_model.fitted

    def circumstance(self, word: int) -> str | None:
        """Whichever of "time", "place" and "folder" helps most to give a word, if any does."""
        kind = self._saved["circumstances"][word] if "circumstances" in self._saved else -1
        return ("time", "place", "folder", None)[kind]

    @cached_property
    def word_of_spelling(self) -> np.ndarray:
        """The model's word for each of the catalogue's spellings, or -1."""
        catalogue = self.store.catalogue
        collection, word_of = collection_words(catalogue)
        numbers = {word_key(word): number for number, word in enumerate(self.vocabulary.words)}
        spelled = zip(catalogue.spelled, word_of.tolist(), strict=True)
        found = [
            numbers.get(word_key(collection.words[at]), -1) if at >= 0 else self.vocabulary.number(s)
            for s, at in spelled
        ]
        return np.array(found, np.int64)

    def spellings_against(self, word: int) -> np.ndarray:
        """Which of the catalogue's spellings rule out a word when they are rejected: its own, and its parents'."""
        key = word_key(self.vocabulary.words[word])
        above = [LEVEL in key and key.startswith(word_key(other) + LEVEL) for other in self.store.catalogue.spelled]
        return (self.word_of_spelling == word) | np.array(above, bool)

    def truth(self, keywords: Sequence[Sequence[str]], parents: bool = True) -> np.ndarray:
        """`(photos, words)`: which words the photos carry. For a calibrated method, also those above them."""
        out = np.zeros((len(keywords), len(self.vocabulary)), bool)
        for row, own in zip(out, keywords, strict=True):
            row[self.vocabulary.numbers(own)] = True
        if parents and self.method.is_calibrated:
            photos, words = np.nonzero(out)
            above = self.vocabulary.parents.take(words)
            out[np.repeat(photos, above.lengths), above.values] = True
        return out

    def _rows_of(self, digests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slots = self.store.slots(digests)
        found = ~np.any([self.store.lacks(feature.key, slots) for feature in self.inputs.features], axis=0)
        return found, MethodRows(self.store, self.inputs, slots[found])[:]

    def log_odds(
        self, rows: np.ndarray, digests: np.ndarray, circumstances: np.ndarray | None, answers: bool = True
    ) -> np.ndarray:
        """By a calibrated method. A photo that it learned from gets the prediction made without that photo."""
        from fastanno.models.calibrated.fitted import Recall
        from fastanno.models.calibrated.space import BATCH

        with self._loading:
            model = self._whole_model if is_among(digests, self._saved["digests"]).any() else self._model
        fitted = model.fitted if answers else model.fitted._replace(answers=None)

        def predict(span: slice) -> np.ndarray:
            around = None if circumstances is None else circumstances[span]
            return fitted.log_odds(as_rows(rows[span]), around, Recall(digests[span], self._rows_of))

        return np.concatenate([predict(span) for span in spans(len(rows), BATCH)])

    def log_probabilities(self, batch: Batch, photos: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Of some photos of a batch, by a calibrated method."""
        around = circumstances_of(batch.captures, batch.paths if self.uses_folders else None)
        return log_sigmoid(self.log_odds(batch.rows[self.inputs][photos], batch.digests[photos], around[photos]))

    def offers(self, batch: Batch) -> np.ndarray:
        """`(photos, words)` probabilities, with -1 for a rejected word."""
        if self.method.is_calibrated:
            probabilities = np.exp(self.log_probabilities(batch))
        else:
            probabilities = self.model.predict_proba(batch.rows[self.inputs], workers=1)
        for at, rejected in enumerate(batch.rejected):
            if rejected:
                probabilities[at, self.vocabulary.ruled_out(rejected)] = -1
        return probabilities

    def learned_from(self, digests: np.ndarray) -> np.ndarray:
        return is_among(digests, self._saved["digests"]) | is_among(digests, self._saved.get("answered", digests[:0]))


@lru_cache(maxsize=4)
def _on_worker(store: Snapshot, state: object, name: str) -> Predictor:
    require_state(store, state)
    return Predictor(store, name)
