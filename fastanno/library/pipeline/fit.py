"""Fitting a store's methods to its tagged photos, unless nothing that they depend on has changed."""

import json
import logging

import numpy as np
from xxhash import xxh3_128

from fastanno.library.methods import method_named
from fastanno.library.pipeline.batches import having
from fastanno.library.pipeline.run import Run
from fastanno.library.predictor import MIN_TAGGED, Inputs, StoredRows, made_with
from fastanno.library.vocabulary import require_learnable, training_set
from fastanno.store.columns import Texts
from fastanno.store.manifest import Fit
from fastanno.store.writer import Writer

_log = logging.getLogger(__name__)


def fit_method(writer: Writer, name: str, run: Run) -> bool:
    """Bring one method's model up to date, commit it, and say whether it was fitted."""
    store, method, settings = writer.snapshot, method_named(name), writer.manifest.methods[name]
    inputs, recipe = Inputs(method, settings), made_with(method, settings)
    usable = having(store, inputs.features) & store.catalogue.tagged
    training = training_set(store.catalogue, writer.manifest.options, usable)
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
    model = method.unfitted(settings).fit(StoredRows(inputs, store, training.photos), labels, workers=run.workers)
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
