"""One method's fit to a store as it is: what it depends on, and the fit itself."""

import json
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest, xxh3_128

from fastanno.features.pretrained.loaded import unload_networks
from fastanno.keywords.words import word_key
from fastanno.library.learning.circumstances import stored_circumstances
from fastanno.library.learning.labels import MIN_TAGGED, Table, training_labels
from fastanno.library.methods import Method, method_named
from fastanno.library.pipeline.rows import MethodRows, having
from fastanno.library.pipeline.run import Run
from fastanno.models.common.base import Model, State
from fastanno.settings import Settings
from fastanno.store.columns import Texts
from fastanno.store.manifest import Fit
from fastanno.store.snapshot import Snapshot

if TYPE_CHECKING:
    from fastanno.models.calibrated.fitted import Fitted
    from fastanno.models.calibrated.training import Examples, Text

_SAMPLE = 5120  # photos from which a space is learned
_OVERLAP = 0.8  # a space is kept while this share of its sample would be chosen again
_QUICK_SAMPLE = 1000  # below this a space costs so little that every fit renews it
_MOSTLY = 0.75  # if this share of so small a store is tagged, it is the sample, and adding a few photos changes nothing
_STATE, _BASIS = "state/", "basis."


class Saved(NamedTuple):
    """A fit, as the contents of its files."""

    model: dict[str, Any]
    held_out: dict[str, Any]
    basis: dict[str, Any] | None  # None also if it is that of the fit before
    tuned: dict[str, float]
    space: str | None = None
    keeps_basis: bool = False


def made_with(method: Method, settings: Settings) -> dict[str, Any]:
    """What a saved model must match to be used."""
    features = [feature.key for feature in method.inputs(settings).features]
    return {"version": method.version, "settings": dict(sorted(settings.given().items())), "features": features}


def stored_state(state: State) -> dict[str, Any]:
    return {_STATE + name: value for name, value in state.items()}


def restore(method: Method, content: dict[str, Any], basis: State | None = None) -> Model:
    state = {name.removeprefix(_STATE): value for name, value in content.items() if name.startswith(_STATE)}
    return resolve_name(method.model).from_state(state | (basis or {}))


class Job:
    def __init__(self, store: Snapshot, name: str, settings: Settings) -> None:
        self.store, self.method, self._settings = store, method_named(name), settings
        self.inputs, self.recipe = self.method.inputs(settings), made_with(self.method, settings)
        self.usable = having(store, self.inputs.features)
        self.labels = training_labels(store, self.method, self.usable)
        before = store.manifest.fits.get(name)
        #: The saved fit, if it was made in the same way.
        self.before: Fit | None = before if before and before.made_with == self.recipe else None

    @cached_property
    def _sample(self) -> np.ndarray:
        """The first pictures in order of digests: a random sample that changes little as the store does."""
        order, digests = self.store.catalogue.digest_order, self.store.catalogue.sorted_digests
        sample = order[self.usable[order] & np.r_[True, digests[1:] != digests[:-1]][: len(order)]][:_SAMPLE]
        tagged = self.labels.tagged.photos
        return tagged if len(sample) < _QUICK_SAMPLE and len(tagged) >= _MOSTLY * len(sample) else sample

    @property
    def has_tags(self) -> bool:
        """Whether there are enough tagged photos to learn from."""
        return len(self.labels.tagged.photos) >= (1 if self.method.has_names else MIN_TAGGED)

    @property
    def is_possible(self) -> bool:
        """A calibrated method learns its space from any photos."""
        return bool(len(self._sample)) if self.method.is_calibrated else self.has_tags

    def _digests(self, photos: np.ndarray) -> np.ndarray:
        return self.store.catalogue.digests[photos]

    @cached_property
    def _circumstances(self) -> list[np.ndarray]:
        """Of the tagged photos, and of the answered ones."""
        return [
            stored_circumstances(self.store.catalogue, one.photos) for one in (self.labels.tagged, self.labels.answered)
        ]

    def _overlap(self, before: Fit) -> float:
        then, now = self.store.files[before.model.name].peek("sample"), self._digests(self._sample)
        return len(np.intersect1d(then, now, assume_unique=True)) / max(len(then), len(now))

    def fingerprint(self, folders: bool) -> str:
        """Of all that the fit depends on, but the sample. Folders count only for a model that uses them."""
        labels, calibrated = self.labels, self.method.is_calibrated
        digest = xxh3_128(json.dumps([self.recipe, labels.words]).encode())
        for array in self._digests(labels.tagged.photos), labels.tagged.offsets, labels.tagged.words:
            digest.update(array.data)
        if calibrated:
            photos = np.r_[labels.tagged.photos, labels.answered.photos]
            around = (
                np.concatenate(self._circumstances)
                if folders
                else stored_circumstances(self.store.catalogue, photos, False)
            )
            digest.update(json.dumps(labels.descriptions, sort_keys=True).encode())
            for array in self._digests(labels.answered.photos), *labels.answered[1:], np.nan_to_num(around):
                digest.update(array.tobytes())
        return digest.hexdigest()

    @property
    def is_done(self) -> bool:
        if not self.before or (self.method.is_calibrated and self._overlap(self.before) < _OVERLAP):
            return False
        return any(self.before.inputs == self.fingerprint(folders) for folders in (False, True))

    def _rows(self, photos: np.ndarray) -> MethodRows:
        return MethodRows(self.store, self.inputs, photos)

    def run(self, run: Run) -> Saved:
        labels, model = self.labels, self.method.unfitted(self._settings)
        labels.require_learnable()
        content: State = {"digests": self._digests(labels.tagged.photos), "counts": labels.counts}
        extra, space, keeps_basis = dict[str, Any](), None, False
        if self.method.is_calibrated:
            extra, space, keeps_basis = self._learn(model, run)
        else:
            model.fit(self._rows(labels.tagged.photos), labels.tagged.matrix(len(labels.words)), workers=run.workers)
        assert model.held_out is not None
        state = model.state()
        basis = {name: state.pop(name) for name in list(state) if name.startswith(_BASIS)}
        content |= extra | {"threshold": model.threshold} | Texts.of(labels.words).saved("words")
        return Saved(
            content | stored_state(state),
            vars(model.held_out) | {"truth": labels.tagged.dense(model.held_out.photos, len(labels.words))},
            None if keeps_basis else basis or None,
            {setting: np.asarray(value).item() for setting, value in model.tuned().items()},
            space,
            keeps_basis,
        )

    def keeps_scores(self, saved: Saved) -> bool:
        """Whether the held-out predictions are those of the fit before, as they are after a small change."""
        if not (saved.keeps_basis and self.before and self.before.held_out):
            return False
        return np.array_equal(
            self.store.content(self.before.held_out)["log_relevance"], saved.held_out["log_relevance"]
        )

    def _previous(self) -> "Fitted | None":
        """The saved model, if its space is to be kept."""
        if not self.before or self._overlap(self.before) < (_OVERLAP if len(self._sample) >= _QUICK_SAMPLE else 1):
            return None
        basis = self.store.content(self.before.basis) if self.before.basis else None
        model: Any = restore(self.method, self.store.content(self.before.model), basis)
        return model.fitted

    def _examples(self, table: Table, circumstances: np.ndarray) -> "Examples":
        from fastanno.models.calibrated.training import Examples

        labels = table.matrix(len(self.labels.words))
        return Examples(self._rows(table.photos), labels, self._digests(table.photos), circumstances)

    def _make_room(self) -> None:
        if len(self._sample) >= _QUICK_SAMPLE:
            unload_networks()

    def _text(self, run: Run) -> "Text":
        from fastanno.library.words.vectors import background, word_vectors
        from fastanno.models.calibrated.training import Text

        store, feature, labels = self.store, self.inputs.features[0], self.labels

        def vectors(words: np.ndarray) -> np.ndarray:
            made = word_vectors(store, feature, [labels.words[word] for word in words], run, labels.descriptions)
            self._make_room()
            return made

        return Text(vectors, lambda: background(store, feature, run))

    def _learn(self, model: Any, run: Run) -> tuple[dict[str, Any], str | None, bool]:
        """Fit a calibrated model. Gives what else to save, its space's name, and whether its basis stays."""
        from fastanno.models.calibrated.occasions import KINDS
        from fastanno.models.calibrated.training import TrainingSet

        self._make_room()
        labels, previous = self.labels, self._previous()
        names = [ascii((word_key(word), labels.descriptions.get(word, ""))).encode() for word in labels.words]
        training = TrainingSet(
            np.array([*map(xxh3_64_intdigest, names)], np.uint64),
            self._rows(self._sample),
            self._examples(labels.tagged, self._circumstances[0]) if self.has_tags else None,
            self._examples(labels.answered, self._circumstances[1]) if len(labels.answered.photos) else None,
            self._text(run) if self.method.has_names else None,
        )
        fitted: Fitted = model.learn(training, previous, workers=run.workers).fitted
        if previous and self.before:
            sample, space = self.store.content(self.before.model)["sample"], self.before.space
        else:
            sample, space = self._digests(self._sample), xxh3_64_hexdigest(fitted.space.axes.data)
        gains = np.zeros((1 + len(KINDS), len(labels.words)))
        for one in fitted.circumstances:
            gains[1 + one.kind, one.words] = one.gains
        extra = {
            "sample": sample,
            "answered": self._digests(labels.answered.photos),
            "thresholds": fitted.thresholds,
            "circumstances": gains.argmax(axis=0) - 1,
            "uses_folders": bool(gains[-1].any()),
            "has_evidence": bool(fitted.names or fitted.tags or fitted.answers),
        }
        return extra, space, bool(previous and previous.basis and fitted.basis is previous.basis)
