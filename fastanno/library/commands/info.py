"""The command `info`."""

from fastanno.library.commands.evaluate import held_out_words
from fastanno.library.learning.labels import training_labels
from fastanno.library.methods import DEFAULT_METHOD, TEXT_METHOD, method_named
from fastanno.library.predictor import Predictor, choose_method
from fastanno.library.results import Info, MethodInfo
from fastanno.store.snapshot import Snapshot


def totals(store: Snapshot) -> tuple[int, int, int]:
    """How many photos, tagged photos, and words within the store's limits."""
    name = TEXT_METHOD if TEXT_METHOD in store.manifest.methods else next(iter(store.manifest.methods), DEFAULT_METHOD)
    if store.manifest.exported:
        return 0, 0, len(Predictor(store, name).vocabulary)
    catalogue, method = store.catalogue, method_named(name)
    return len(catalogue), int(catalogue.listed.sum()), len(training_labels(store, method).words)


def _has_learned(store: Snapshot, name: str) -> bool:
    fit = store.manifest.fits.get(name)
    return bool(fit and (not fit.space or Predictor(store, name).has_words))


def describe(store: Snapshot, method: str | None, verify: bool) -> Info:
    for file in store.files.values():
        file.check(thorough=verify)
    manifest = store.manifest
    if manifest.has_statements:
        store.statements.check(thorough=verify)
    details = [
        MethodInfo(
            name, (fit.tuned if (fit := manifest.fits.get(name)) else {}) | settings.given(), _has_learned(store, name)
        )
        for name, settings in manifest.methods.items()
    ]
    chosen = choose_method(store, method) if manifest.methods else None
    per_word = held_out_words(Predictor(store, chosen)) if chosen and _has_learned(store, chosen) else []
    return Info(
        *totals(store), list(manifest.methods), details, manifest.options.given(), manifest.format, store.size, per_word
    )
