"""Fitting a store's methods to its tagged photos, unless nothing that they depend on has changed."""

import json
import logging

import numpy as np
from xxhash import xxh3_128

from fastanno.library.methods import method_named
from fastanno.library.pipeline.rows import MethodRows, having
from fastanno.library.pipeline.run import Run
from fastanno.library.predictor import MIN_TAGGED, made_with
from fastanno.library.vocabulary import require_learnable, training_set
from fastanno.store.columns import Texts
from fastanno.store.manifest import Fit
from fastanno.store.snapshot import Snapshot
from fastanno.store.writer import Writer

_log = logging.getLogger(__name__)


def _outlasts(store: Snapshot, name: str, usable: np.ndarray, teaching: int) -> bool:
    """Whether a method's model should stay, since its successor would lack photos rather than keywords."""
    if name not in store.manifest.fits:
        return False
    photos = store.catalogue.with_digests(store.content(store.manifest.fits[name].model)["digests"])
    kept = photos[photos >= 0]
    rowless = np.count_nonzero(store.catalogue.listed[kept] & ~usable[kept])
    return bool(rowless > teaching or (len(kept) < MIN_TAGGED and teaching < MIN_TAGGED))


def fit_method(writer: Writer, name: str, run: Run) -> bool:
    """Bring one method's model up to date, commit it, and say whether it was fitted."""
    store, method, settings = writer.snapshot, method_named(name), writer.manifest.methods[name]
    inputs, recipe = method.inputs(settings), made_with(method, settings)
    usable = having(store, inputs.features) & store.catalogue.listed
    training = training_set(store.catalogue, writer.manifest.options, usable)
    if _outlasts(store, name, usable, len(training.photos)):
        _log.info('"%s" keeps its model: the photos that it learned from are not here to learn from again.', name)
        return False
    if len(training.photos) < MIN_TAGGED:
        _log.info(
            'Too few tagged photos for "%s" to learn from: it has %d, and needs %d%s. The features are stored.',
            name,
            len(training.photos),
            MIN_TAGGED,
            " with words inside the limits set" if usable.sum() >= MIN_TAGGED else "",
        )
        writer.manifest.fits.pop(name, None)
        writer.commit()
        return False
    require_learnable(training)

    digests = store.catalogue.digests[training.photos]
    fingerprint = xxh3_128(json.dumps([recipe, training.words]).encode())
    for array in digests, training.offsets, training.numbers:
        fingerprint.update(array.data)
    if name in writer.manifest.fits and writer.manifest.fits[name].inputs == fingerprint.hexdigest():
        return False

    from scipy.sparse import csr_array  # slow to import

    run.progress.stage(f"Fitting {name}")
    shape = len(training.photos), len(training.words)
    labels = csr_array((np.ones(len(training.numbers), np.float32), training.numbers, training.offsets), shape)
    model = method.unfitted(settings).fit(MethodRows(store, inputs, training.photos), labels, workers=run.workers)
    assert model.held_out is not None

    saved = {"digests": digests, "counts": training.counts, "threshold": model.threshold}
    saved |= Texts.of(training.words).saved("words") | {f"state/{k}": v for k, v in model.state().items()}
    held_out = vars(model.held_out) | {"truth": labels[model.held_out.photos].astype(np.uint8).toarray()}
    writer.manifest.fits[name] = Fit(
        writer.write("model", saved),
        writer.write("held-out", held_out),
        fingerprint.hexdigest(),
        recipe,
        {setting: np.asarray(value).item() for setting, value in model.tuned().items()},
    )
    writer.commit()
    return True
