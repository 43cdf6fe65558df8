"""What `index` was asked for, merged into what a store already does."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from fastanno.errors import FastannoError, InputError
from fastanno.features.table import Feature
from fastanno.library.methods import DEFAULT_METHOD, METHODS, method_named
from fastanno.store.manifest import Manifest


def check_options(options: Mapping[str, Any]) -> None:
    if options.get("min_count", 1) < 1:
        raise InputError(f"the least count of a word must be 1 or more, not {options['min_count']}")
    if not 0 < options.get("max_share", 1) <= 1:
        raise InputError(f"the greatest share must be above 0 and at most 1, not {options['max_share']}")


def _pin_embedding(name: str, settings: dict[str, Any], before: Mapping[str, Any]) -> None:
    """Record which weights make the rows. If they are not at hand, the rows already stored still serve."""
    if os.path.isdir(settings.get("embedding", "")):
        settings["embedding"] = os.path.abspath(settings["embedding"])
    same = "revision" in before and settings.get("embedding") == before.get("embedding")
    for feature in method_named(name).features_for(settings):
        if feature.variant:
            settings["revision"] = before.get("revision")
            with suppress(*[FastannoError] if same else []):
                settings["revision"] = feature.installed_revision()


def configure(
    manifest: Manifest,
    methods: Sequence[str],
    drop: Sequence[str],
    settings: Mapping[str, Any],
    options: Mapping[str, Any],
    reset: bool,
) -> None:
    """Settings go to the methods named, or else to all of the store's. They and the options are kept."""
    if unknown := set(drop) - set(manifest.methods):
        raise InputError(f'the store has no method "{min(unknown)}" to drop')
    names = [name for name in dict.fromkeys([*methods, *manifest.methods] or [DEFAULT_METHOD]) if name not in drop]
    if not names:
        raise InputError("a store needs a method: name another with --method when you drop the last")
    addressed = methods or names
    for setting in settings:
        if not any(setting in method_named(name).settings for name in addressed):
            takers = ", ".join(name for name, method in METHODS.items() if setting in method.settings)
            raise InputError(f'"{setting}" is a setting of {takers}; not of {", ".join(addressed)}')

    merged = {}
    for name in names:
        method, before = method_named(name), manifest.methods.get(name, {})
        merged[name] = {} if reset and name in addressed else dict(before)
        if name in addressed and (given := {s: value for s, value in settings.items() if s in method.settings}):
            merged[name] |= given
            method.unfitted(merged[name])  # a bad value is refused before any photo is read
        _pin_embedding(name, merged[name], before)
    manifest.methods = merged
    manifest.fits = {name: fit for name, fit in manifest.fits.items() if name in merged}
    manifest.options = ({} if reset else manifest.options) | dict(options)


def features_of(manifest: Manifest) -> list[Feature]:
    """All that the store's methods need."""
    wanted = [method_named(name).features_for(settings) for name, settings in manifest.methods.items()]
    return list(dict.fromkeys(feature for features in wanted for feature in features))
