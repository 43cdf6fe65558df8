"""The command `index`: mend the store, read what is new, and fit what is out of date."""

import logging
import os
import shlex
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from fastanno.errors import InputError
from fastanno.features.table import THUMBNAIL
from fastanno.files import is_store
from fastanno.keywords.confusable import confusable
from fastanno.keywords.words import word_key
from fastanno.library.commands.evaluate import cross_validated, is_checked
from fastanno.library.commands.info import totals
from fastanno.library.methods import TEXT_METHOD
from fastanno.library.pipeline.configure import features_of
from fastanno.library.pipeline.fit import fit_method
from fastanno.library.pipeline.merge import merge_store
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.scan import Scan
from fastanno.library.pipeline.sources import FileSource
from fastanno.library.predictor import Predictor
from fastanno.library.ranking.points import stored_points
from fastanno.library.results import IndexReport
from fastanno.library.words.vectors import background, text_features
from fastanno.library.words.vocabulary import collection_words
from fastanno.settings import Options
from fastanno.store.catalogue import Catalogue
from fastanno.store.manifest import Manifest, read_manifest, require_store
from fastanno.store.snapshot import Snapshot
from fastanno.store.writer import Writer

_PAIRS_SHOWN = 5
_PLACED_AHEAD = 8192  # photos, past which the first search should not have to wait for their points
_log = logging.getLogger(__name__)


def _warn_of_unknown_words(catalogue: Catalogue, options: Options) -> None:
    left_out, has_listed_words = options.leave_out, options.listed or options.starter_words
    if left_out and not has_listed_words and not any(map(collection_words(catalogue)[0].under, left_out)):
        _log.warning('Nothing is left out: no photo has the keyword "%s".', left_out[0])


def _point_out_confusable_words(catalogue: Catalogue, known: set[str]) -> None:
    """Each pair is named once: when one of its words is new."""
    if set(map(word_key, catalogue.spelled)) <= known:
        return
    vocabulary, word_of = collection_words(catalogue)
    counts = np.bincount(word_of[catalogue.keywords.values], minlength=len(vocabulary)).tolist()
    pairs = confusable(dict(zip(vocabulary.words, counts, strict=True)))
    if pairs := [pair for pair in pairs if not known.issuperset(map(word_key, pair))]:
        shown = "; ".join(f'"{word}" and "{other}"' for word, other in pairs[:_PAIRS_SHOWN])
        more = f"; and {len(pairs) - _PAIRS_SHOWN:,} more pairs" if len(pairs) > _PAIRS_SHOWN else ""
        _log.info("These may be one word: %s%s. To merge two: fastanno rename %s", shown, more, shlex.join(pairs[0]))


def _drop_rows(writer: Writer, prune: bool) -> None:
    """Those that no method or model needs; with `prune`, also those of pictures that have no photo."""
    needed = [key for fit in writer.manifest.fits.values() for key in fit.made_with["features"]]
    writer.keep_features([THUMBNAIL.key, *needed, *(feature.key for feature in features_of(writer.manifest))])
    if prune:
        # A picture with statements keeps its thumbnail, so that it is known again even after an edit.
        writer.drop_dead_rows({THUMBNAIL.key: np.array(writer.statements.digests(), np.uint64)})


def _forget_moved_folders(writer: Writer) -> None:
    photos, folders = writer.snapshot.photos, writer.manifest.folders
    writer.manifest.folders = [one for one in folders if photos.below(os.path.join(one, "")) or os.path.isdir(one)]


def index(
    folder: Path,
    sources: Sequence[FileSource | Snapshot],
    configure: Callable[[Manifest], None],
    run: Run,
    *,
    prune: bool,
    drop: bool,
    verify: bool,
) -> IndexReport:
    if not sources:
        require_store(folder)  # with nothing to add, no store is made
    if not is_store(folder):
        configure(Manifest())  # nor if the settings are wrong
    tally: Counter[str] = Counter()
    files = [source for source in sources if isinstance(source, FileSource)]
    may_start_over = bool(sources) or any(map(os.path.isdir, read_manifest(folder, or_spare=True).folders))
    with Writer(folder, verify=verify, may_start_over=may_start_over) as writer:
        before = writer.snapshot
        known = set(map(word_key, before.catalogue.spelled))
        configure(writer.manifest)
        features = features_of(writer.manifest)
        for source in sources:
            if isinstance(source, Snapshot):
                merge_store(writer, source, features, tally)
        if TEXT_METHOD in writer.manifest.methods:  # first, so that a half-made store can be searched
            background(writer.snapshot, text_features(writer.manifest)[0], run)
        Scan(writer, features, run, tally, verify).update(files if sources else None, prune)
        if not len(writer.snapshot.photos) and not run.failures and not tally.total() and sources and not prune:
            writer.manifest = before.manifest  # a mistyped folder leaves no method behind
            writer.commit()
            raise InputError(f"found no photos in {', '.join(source.path for source in files) or folder}")
        if tally["moved"] and not prune:
            _forget_moved_folders(writer)
        if not sources and not writer.manifest.folders and writer.manifest == before.manifest:
            _log.info(
                "This store has no folder to search for new photos. Name one, and it is remembered. "
                "A label file is read only when you name it."
            )

        _warn_of_unknown_words(writer.snapshot.catalogue, writer.manifest.options)
        _point_out_confusable_words(writer.snapshot.catalogue, known)
        fitted = [name for name in writer.manifest.methods if fit_method(writer, name, run)]
        if drop or prune:
            _drop_rows(writer, prune)
        writer.commit()

    store = writer.snapshot
    spaces = set() if tally["decoded"] or tally["added"] else {fit.space for fit in before.manifest.fits.values()}
    if len(store.photos) > _PLACED_AHEAD:
        for name in (name for name, fit in store.manifest.fits.items() if fit.space and fit.space not in spaces):
            stored_points(Predictor(store, name), run)
    predictors = [predictor for name in fitted if is_checked(predictor := Predictor(store, name))]
    return IndexReport(
        *totals(store),
        **{name: tally[name] for name in ("added", "changed", "moved", "missing", "pruned", "decoded")},
        fitted=[cross_validated(predictor, longest=1, min_relevant=2) for predictor in predictors],
        failures=run.failures,
    )
