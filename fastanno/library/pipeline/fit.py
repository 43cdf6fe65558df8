"""Fitting a store's methods, unless nothing that they depend on has changed."""

import logging
from itertools import compress

import numpy as np

from fastanno.library.learning.job import Job, Saved
from fastanno.library.learning.labels import MIN_TAGGED
from fastanno.library.pipeline.run import Run
from fastanno.store.columns import Texts
from fastanno.store.manifest import Fit
from fastanno.store.writer import Writer

_WORDS_SHOWN = 8
_log = logging.getLogger(__name__)


def _keeps_old_model(job: Job, name: str) -> bool:
    """Whether most of the model's training photos lack rows now, or all are gone: a new fit would be worse."""
    store, teaching = job.store, len(job.labels.tagged.photos)
    if name not in store.manifest.fits:
        return False
    photos = store.catalogue.with_digests(store.files[store.manifest.fits[name].model.name].peek("digests"))
    kept = photos[photos >= 0]
    rowless = np.count_nonzero(store.catalogue.listed[kept] & ~job.usable[kept])
    return bool(rowless > teaching or max(len(kept), teaching) < MIN_TAGGED <= len(photos))


def _report_unseen(job: Job, saved: Saved, name: str) -> None:
    """Name the words that a calibrated model no longer suggests, or never did."""
    hidden = {job.labels.words[word] for word in np.flatnonzero(np.isinf(saved.model.get("thresholds", [])))}
    if hidden and job.before:
        before = job.store.content(job.before.model)
        hidden -= set(compress(Texts.load(before, "words").tolist(), np.isinf(before["thresholds"])))
    if hidden:
        words = ", ".join(f'"{word}"' for word in sorted(hidden)[:_WORDS_SHOWN])
        more = f" and {len(hidden) - _WORDS_SHOWN:,} more" if len(hidden) > _WORDS_SHOWN else ""
        _log.info('Not suggested, as "%s" cannot see them: %s%s. Reviewing a word brings it back.', name, words, more)


def fit_method(writer: Writer, name: str, run: Run) -> bool:
    """Bring one method's model up to date, commit it, and say whether it was fitted."""
    writer.commit()
    job = Job(writer.snapshot, name, writer.manifest.methods[name])
    if _keeps_old_model(job, name):
        _log.info('"%s" keeps its model: the photos that it learned from are not here to learn from again.', name)
        return False
    if not job.has_tags and not job.method.has_names and not len(job.labels.answered.photos):
        listed = np.count_nonzero(job.usable & job.store.catalogue.listed)
        _log.info(
            'Too few tagged photos for "%s" to learn from: it has %d, and needs %d%s. The features are stored.',
            name,
            len(job.labels.tagged.photos),
            MIN_TAGGED,
            " with words inside the limits set" if listed >= MIN_TAGGED else "",
        )
    if not job.is_possible:
        writer.manifest.fits.pop(name, None)
        writer.commit()
        return False
    if job.is_done:
        return False

    run.progress.stage(f"Fitting {name}")
    saved = job.run(run)
    _report_unseen(job, saved, name)
    kept = job.before.basis if job.before and saved.keeps_basis else None
    writer.manifest.fits[name] = Fit(
        writer.write("model", saved.model),
        job.before.held_out if job.before and job.keeps_scores(saved) else writer.write("held-out", saved.held_out),
        job.fingerprint(saved.model.get("uses_folders", False)),
        job.recipe,
        saved.tuned,
        writer.write("basis", saved.basis) if saved.basis else kept,
        saved.space,
    )
    writer.commit()
    return True
