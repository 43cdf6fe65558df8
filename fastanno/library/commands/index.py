"""The command `index`: mend the store, read what is new, compact, and fit what is out of date."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from fastanno.errors import InputError
from fastanno.library.commands.evaluate import cross_validated
from fastanno.library.commands.info import totals
from fastanno.library.pipeline.configure import features_of
from fastanno.library.pipeline.fit import fit_method
from fastanno.library.pipeline.merge import merge_store
from fastanno.library.pipeline.run import Run
from fastanno.library.pipeline.scan import Scan
from fastanno.library.pipeline.sources import FileSource
from fastanno.library.predictor import Predictor
from fastanno.library.results import IndexReport
from fastanno.library.vocabulary import collection_words
from fastanno.store.manifest import Manifest, require_store
from fastanno.store.snapshot import Snapshot
from fastanno.store.writer import Writer

_ALWAYS_VERIFIED_BYTES = 256 << 20  # of a whole store
_DEAD_ROWS_TOLERATED = 0.25  # of a shard
_log = logging.getLogger(__name__)


def _warn_of_unknown_words(store: Snapshot, left_out: Sequence[str]) -> None:
    if left_out and not any(map(collection_words(store.catalogue)[0].under, left_out)):
        _log.warning('Nothing is left out: no photo has the keyword "%s".', left_out[0])


def index(
    folder: Path,
    sources: Sequence[FileSource | Snapshot],
    configure: Callable[[Manifest], None],
    run: Run,
    *,
    prune: bool,
    verify: bool,
) -> IndexReport:
    if not sources:
        require_store(folder)  # with nothing to add, no store is made
    if not folder.exists():
        configure(Manifest())  # nor if the settings are wrong
    tally: Counter[str] = Counter()
    with Writer(folder) as writer:
        thorough = verify or writer.snapshot.size <= _ALWAYS_VERIFIED_BYTES
        writer.forget_damaged(thorough=thorough, may_start_over=bool(sources))
        configure(writer.manifest)
        features = features_of(writer.manifest)
        for source in sources:
            if isinstance(source, Snapshot):
                merge_store(writer, source, features, tally)
        Scan(writer, features, run, tally).update([s for s in sources if isinstance(s, FileSource)], prune)
        if not len(writer.snapshot.catalogue) and not run.failures and not tally:
            places = [source.path for source in sources if isinstance(source, FileSource)]
            raise InputError(f"found no photos in {', '.join(places) or folder}")

        _warn_of_unknown_words(writer.snapshot, writer.manifest.options.get("leave_out", ()))
        fitted = [name for name in writer.manifest.methods if fit_method(writer, name, run)]
        writer.keep_features([feature.key for feature in features])
        if tally["pruned"] or tally["changed"] or fitted:
            writer.drop_dead_rows(0 if prune else _DEAD_ROWS_TOLERATED)
        writer.commit()

    store = writer.snapshot
    return IndexReport(
        *totals(store),
        **{name: tally[name] for name in ("added", "changed", "moved", "missing", "pruned", "decoded")},
        fitted=[cross_validated(Predictor(store, name), longest=1, min_relevant=2) for name in fitted],
        failures=run.failures,
    )
