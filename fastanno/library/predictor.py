"""A store's fitted method, ready to use."""

import threading
from functools import cached_property, lru_cache
from pkgutil import resolve_name
from typing import Any

import numpy as np

from fastanno.errors import StoreError
from fastanno.keywords.words import word_key
from fastanno.library.methods import Method, method_named
from fastanno.library.pipeline.batches import Batch, require_state
from fastanno.library.vocabulary import Vocabulary, collection_words, training_set
from fastanno.models.common.base import Model
from fastanno.settings import Settings
from fastanno.store.columns import Texts
from fastanno.store.snapshot import Snapshot

MIN_TAGGED = 2


def made_with(method: Method, settings: Settings) -> dict[str, Any]:
    """What a saved model must match to be used."""
    features = [feature.key for feature in method.inputs(settings).features]
    return {"version": method.version, "settings": dict(sorted(settings.given().items())), "features": features}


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
    tagged, options = int(store.catalogue.listed.sum()), store.manifest.options
    if tagged < MIN_TAGGED:
        return StoreError(
            f"{store.folder} has {'only one tagged photo' if tagged else 'no tagged photos'} to learn from. "
            f"Tag some, then run: fastanno index PHOTOS --store {store.folder}"
        )
    if name in store.manifest.methods and len(training_set(store.catalogue, options).photos) < MIN_TAGGED:
        return StoreError(
            f"{store.folder} has too few words to learn within the limits that were set. "
            f"Lift them with: fastanno index --store {store.folder} --reset"
        )
    return StoreError(
        f'{store.folder} has no "{name}" model yet. Add it with: fastanno index --store {store.folder} --method {name}'
    )


class Predictor:
    """Loads the model itself, and so Numba, only when it is first used."""

    def __init__(self, store: Snapshot, name: str | None) -> None:
        self.store, self.name = store, choose_method(store, name)
        if self.name not in store.manifest.fits:
            raise _unfitted(store, self.name)
        self.fit = store.manifest.fits[self.name]
        self._method = method_named(self.name)
        settings = Settings(**self.fit.made_with["settings"])
        if self.fit.made_with != made_with(self._method, settings):
            raise StoreError(
                f'the "{self.name}" model of {store.folder} is from another release. '
                f"Renew it with: fastanno index --store {store.folder}"
            )
        self.inputs = self._method.inputs(settings)
        self._saved = store.content(self.fit.model)
        self.vocabulary = Vocabulary(Texts.load(self._saved, "words").tolist())
        self.counts: np.ndarray = self._saved["counts"]
        self.threshold: float | None = self._saved.get("threshold")
        self._loading = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return _on_worker, (self.store, self.store.state, self.name)

    @cached_property
    def _model(self) -> Model:
        state = {name.removeprefix("state/"): v for name, v in self._saved.items() if name.startswith("state/")}
        return resolve_name(self._method.model).from_state(state)

    @property
    def model(self) -> Model:
        with self._loading:
            return self._model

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

    def offers(self, batch: Batch) -> np.ndarray:
        """`(photos, words)` probabilities, with -1 for a rejected word."""
        probabilities = self.model.predict_proba(batch.rows[self.inputs], workers=1)
        for at, rejected in enumerate(batch.rejected):
            if rejected:
                probabilities[at, self.vocabulary.numbers(rejected)] = -1
        return probabilities

    def learned_from(self, digests: np.ndarray) -> np.ndarray:
        return _among(digests, self._saved["digests"])


def _among(values: np.ndarray, sorted_values: np.ndarray) -> np.ndarray:
    return np.searchsorted(sorted_values, values, "right") > np.searchsorted(sorted_values, values, "left")


@lru_cache(maxsize=4)
def _on_worker(store: Snapshot, state: object, name: str) -> Predictor:
    require_state(store, state)
    return Predictor(store, name)
