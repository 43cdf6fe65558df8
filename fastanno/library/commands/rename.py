"""The command `rename`."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from fastanno.errors import InputError
from fastanno.keywords.renames import Rename, is_under
from fastanno.keywords.words import checked_word
from fastanno.library.pipeline.fit import fit_method
from fastanno.library.pipeline.run import Run
from fastanno.library.results import Renamed
from fastanno.library.words.listed import listed_words
from fastanno.library.words.vocabulary import Vocabulary
from fastanno.store.catalogue import Catalogue
from fastanno.store.manifest import require_store
from fastanno.store.writer import Writer


def _photos_with(catalogue: Catalogue, word: str) -> int:
    spellings = [at for at, spelling in enumerate(catalogue.spelled) if is_under(spelling, word)]
    holds = np.zeros(len(catalogue), bool)
    for column in catalogue.keywords, catalogue.rejected:
        holds[column.cells_holding(spellings)] = True
    return int(holds.sum())


def rename(folder: Path, old: str, new: str, run: Run) -> Renamed:
    old, new = checked_word(old), checked_word(new)
    require_store(folder)
    with Writer(folder) as writer:
        catalogue, earlier = writer.snapshot.catalogue, writer.snapshot.renames()
        photos, listed = _photos_with(catalogue, old), listed_words(writer.snapshot)
        if not photos and not any(is_under(word, old) for word in listed):
            words = Vocabulary([*catalogue.spelled, *listed])
            nearest = [words.words[at] for term in (old, *words.nearest(old)) for at in words.under(term)[:2]]
            advice = " or ".join(f'"{word}"' for word in list(dict.fromkeys(nearest))[:3])
            advice = f"Did you mean {advice}?" if advice else "fastanno info lists the words."
            raise InputError(f'no photo in {folder} has the keyword "{old}". {advice}')
        merged = not is_under(old, new) and (
            _photos_with(catalogue, new) > 0 or any(is_under(word, new) for word in listed)
        )
        change = Rename(max([time.time_ns(), *(one.time + 1 for one in earlier)]), old, new)
        writer.statements.save({}, renames=[change])
        if left_out := (options := writer.manifest.options).leave_out:
            writer.manifest.options = replace(options, leave_out=left_out if merged else list(map(change.of, left_out)))
        writer.commit()
        for name in writer.manifest.methods:
            fit_method(writer, name, run)
    return Renamed(photos, merged)
