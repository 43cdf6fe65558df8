"""The command `export`: a store that holds one fitted method, and no list of photos."""

import json
import logging
import os
import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from fastanno.errors import InputError, StoreError
from fastanno.features.pretrained.hub import WEIGHTS
from fastanno.features.pretrained.weights import FILES, digest_model
from fastanno.library.commands.evaluate import held_out_words
from fastanno.library.learning.job import made_with, stored_state
from fastanno.library.predictor import Predictor
from fastanno.library.results import Exported
from fastanno.models.common.records import to_state
from fastanno.settings import BUNDLED, Options, Settings
from fastanno.store.columns import Texts
from fastanno.store.hdf5 import write_file
from fastanno.store.manifest import Fit, Manifest, write_manifest

_WORDS_NAMED = 5
_log = logging.getLogger(__name__)


def _state(predictor: Predictor) -> dict[str, Any]:
    """Without what recognises a training photo, and without the counts by time, place and folder."""
    if not predictor.method.is_calibrated:
        return predictor.model.state()
    fitted = predictor.fitted
    if answers := fitted.answers:
        answers = answers._replace(keys=answers.keys[:0], own_effects=answers.own_effects[:0])
    return to_state(fitted._replace(memory=None, basis=None, answers=answers, circumstances=()))


def _content(predictor: Predictor) -> dict[str, Any]:
    # A word's scores with its circumstances would flatter a model that lacks them.
    unknown: dict[str, Any] = dict.fromkeys(("precision", "recall", "average_precision", "evidence"))
    unknown |= {"given": 0, "checked": False}
    scores = [asdict(word) | (unknown if word.evidence else {}) for word in held_out_words(predictor)]
    return {
        **Texts.of(predictor.vocabulary.words).saved("words"),
        **Texts.of(list(map(json.dumps, scores))).saved("word_scores"),
        **stored_state(_state(predictor)),
        "counts": predictor.counts,
        "threshold": predictor.threshold,
        "thresholds": predictor.thresholds,
        "digests": np.zeros(0, np.uint64),
    }


def _without_paths(value: Any) -> Any:
    """transformers notes in a model's settings where it was loaded from."""
    if not isinstance(value, dict):
        return value
    return {key: _without_paths(part) for key, part in value.items() if not key.endswith("name_or_path")}


def _bundled(predictor: Predictor, folder: Path) -> Settings:
    """Copy a pretrained model that has no public name, since the recipient could not fetch it."""
    feature = next((feature for feature in predictor.inputs.features if os.path.isabs(feature.variant)), None)
    if feature is None:
        return predictor.settings
    feature.require_revision()
    (target := folder / BUNDLED).mkdir()
    for name in FILES:
        source = Path(feature.variant, name)
        if name == WEIGHTS:
            shutil.copyfile(source, target / name)
        else:
            (target / name).write_text(json.dumps(_without_paths(json.loads(source.read_bytes()))), "ascii")
    return replace(predictor.settings, embedding=BUNDLED, revision=digest_model(target))


def _write(predictor: Predictor, folder: Path) -> None:
    settings, kept = _bundled(predictor, folder), predictor.store.manifest.options
    tuned = predictor.fit.tuned if predictor.fit else {}
    fit = Fit(write_file(folder, "model", _content(predictor)), None, "", made_with(predictor.method, settings), tuned)
    # These say where `evaluate` finds keywords. The other options name words that are not in the vocabulary.
    options = Options(folder_keywords=kept.folder_keywords, captions=kept.captions, encoding=kept.encoding)
    name = predictor.name
    write_manifest(folder, Manifest(methods={name: settings}, fits={name: fit}, options=options, exported=True))


def export(predictor: Predictor, folder: Path) -> Exported:
    predictor.require_words()
    if (existed := os.path.lexists(folder)) and (not folder.is_dir() or os.listdir(folder)):
        raise InputError(f"{folder} is already there. Export to a new or empty folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _write(predictor, folder)
    except BaseException as error:
        for part in [*folder.iterdir()] if folder.is_dir() else []:
            shutil.rmtree(part) if part.is_dir() else part.unlink()
        if not existed and folder.is_dir():
            folder.rmdir()
        if isinstance(error, OSError):
            raise StoreError(f"cannot export to {folder}: {error.strerror or error}") from error
        raise
    words = predictor.vocabulary.words
    if helped := [word for at, word in enumerate(words) if predictor.circumstance(at)]:
        more = f"; and {len(helped) - _WORDS_NAMED:,} more" if len(helped) > _WORDS_NAMED else ""
        _log.warning(
            "Times, places and folders are left out. They helped with these words, which now go by looks alone: %s.",
            "; ".join(helped[:_WORDS_NAMED]) + more,
        )
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return Exported(str(folder), predictor.name, len(words), size, helped)
