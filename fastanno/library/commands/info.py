"""The command `info`."""

from fastanno.library.commands.evaluate import held_out_words
from fastanno.library.methods import TEXT_METHOD
from fastanno.library.predictor import Predictor, choose_method
from fastanno.library.results import Info, MethodInfo
from fastanno.library.vocabulary import training_set
from fastanno.library.words.listed import listed_words
from fastanno.store.snapshot import Snapshot


def totals(store: Snapshot) -> tuple[int, int, int]:
    """How many photos, tagged photos, and words within the store's limits."""
    catalogue = store.catalogue
    training = training_set(catalogue, store.manifest.options)
    listed = listed_words(store) if TEXT_METHOD in store.manifest.methods else ()
    return len(catalogue), int(catalogue.tagged.sum()), len({*training.words, *listed})


def describe(store: Snapshot, method: str | None, verify: bool) -> Info:
    for file in store.files.values():
        file.check(thorough=verify)
    manifest = store.manifest
    if manifest.has_statements:
        store.statements.check(thorough=verify)
    details = [
        MethodInfo(
            name, (fit.tuned if (fit := manifest.fits.get(name)) else {}) | settings.given(), name in manifest.fits
        )
        for name, settings in manifest.methods.items()
    ]
    chosen = choose_method(store, method) if manifest.methods else None
    per_word = held_out_words(Predictor(store, chosen)) if chosen in manifest.fits else []
    return Info(
        *totals(store), list(manifest.methods), details, manifest.options.given(), manifest.format, store.size, per_word
    )
