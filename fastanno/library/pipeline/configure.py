"""What `index` was asked for, merged into what a store already does."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from fastanno.errors import FastannoError, InputError
from fastanno.features.pretrained.weights import find_model
from fastanno.features.table import Feature
from fastanno.library.methods import DEFAULT_METHOD, METHODS, TEXT_METHOD, method_named
from fastanno.library.progress import Progress
from fastanno.library.words.listed import with_words
from fastanno.library.words.lists import ListedWord
from fastanno.settings import Options, Settings
from fastanno.store.manifest import Manifest


def _pinned(name: str, settings: Settings, before: Settings, progress: Progress) -> Settings:
    """Record which weights make the rows. If they are not at hand, the rows already stored still serve."""
    if settings.embedding and os.path.isdir(folder := os.path.expanduser(settings.embedding)):
        settings = replace(settings, embedding=os.path.abspath(folder))
    method = method_named(name)
    for feature, earlier in zip(method.inputs(settings).features, method.inputs(before).features, strict=True):
        if feature.variant:
            settings = replace(settings, revision=before.revision)
            with suppress(*[FastannoError] if before.revision and feature.variant == earlier.variant else []):
                find_model(feature.variant, text=name == TEXT_METHOD, downloading=progress.downloading)
                settings = replace(settings, revision=feature.installed_revision())
    return settings


def configure(
    manifest: Manifest,
    methods: Sequence[str],
    drop: Sequence[str],
    settings: Settings,
    options: Options,
    reset: bool,
    words: Sequence[ListedWord] = (),
    forget_words: bool = False,
    progress: Progress | None = None,
) -> None:
    """Settings go to the methods named, or else to all of the store's. They and the options are kept."""
    if unknown := set(drop) - set(manifest.methods):
        raise InputError(
            f'the store has no method "{min(unknown)}" to drop. It has: {", ".join(manifest.methods) or "none"}'
        )
    names = [name for name in dict.fromkeys([*methods, *manifest.methods] or [DEFAULT_METHOD]) if name not in drop]
    if not names:
        raise InputError("a store needs a method: name another with --method when you drop the last")
    addressed = methods or names
    for setting in settings.given():
        if not any(setting in method_named(name).settings for name in addressed):
            takers = ", ".join(name for name, method in METHODS.items() if setting in method.settings)
            raise InputError(f'"{setting}" is a setting of {takers}; not of {", ".join(addressed)}')

    if (words or options.starter_words) and TEXT_METHOD not in names:
        raise InputError(f'only "{TEXT_METHOD}" learns a word from its name. Add: --method {TEXT_METHOD}')
    kept = manifest.options.without_limits() if reset else manifest.options
    kept = replace(kept, listed=None, starter_words=None) if forget_words else kept
    options = with_words(kept | options, words)

    merged = {}
    for name in names:
        method, before = method_named(name), manifest.methods.get(name, Settings())
        merged[name] = Settings() if reset and name in addressed else before
        if name in addressed and (given := {s: v for s, v in settings.given().items() if s in method.settings}):
            merged[name] = replace(merged[name], **given)
            method.unfitted(merged[name])  # a bad value is refused before any photo is read
        merged[name] = _pinned(name, merged[name], before, progress or Progress())
    manifest.methods = merged
    manifest.fits = {name: fit for name, fit in manifest.fits.items() if name in merged}
    manifest.options = options


def features_of(manifest: Manifest) -> list[Feature]:
    """All that the store's methods need."""
    wanted = [method_named(name).inputs(settings).features for name, settings in manifest.methods.items()]
    return list(dict.fromkeys(feature for features in wanted for feature in features))
